//! `pv.unpivot`, once Python has turned its options into columns and labels.

use pyo3::prelude::*;

use super::frames::{Data, PySchema, PySource, released};
use crate::table::Source;
use crate::unpivot::{DropNulls, NameColumn, Order, UnpivotSpec, ValueColumn};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(unpivot, module)?)
}

#[derive(FromPyObject)]
struct Layout {
    index: Vec<usize>,
    names: Vec<(String, Vec<Option<String>>)>,
    values: Vec<(String, Vec<Option<usize>>)>,
}

/// With `collect`, a stream is read whole and unpivoted as a table. With `lazy`, the result is a
/// stream.
#[pyfunction]
#[expect(clippy::too_many_arguments, reason = "Python passes them by keyword")]
#[pyo3(signature = (source, layout, *, types, drop_nulls, by_row, collect, lazy))]
fn unpivot(
    py: Python<'_>,
    source: PySource,
    layout: Layout,
    types: Option<PySchema>,
    drop_nulls: Option<&str>,
    by_row: bool,
    collect: bool,
    lazy: bool,
) -> PyResult<Data> {
    let Layout { index, names, values } = layout;
    let spec = UnpivotSpec {
        index,
        names: names.into_iter().map(|(name, labels)| NameColumn { name, labels }).collect(),
        values: values.into_iter().map(|(name, sources)| ValueColumn { name, sources }).collect(),
        types: types.map_or(Vec::new(), |schema| schema.0.fields().to_vec()),
        drop_nulls: match drop_nulls {
            None => DropNulls::Never,
            Some("any") => DropNulls::Any,
            Some(_) => DropNulls::All,
        },
        order: if by_row { Order::Rows } else { Order::Columns },
    };
    released(py, || {
        let input = if collect { Source::Table(source.0.into_table()?) } else { source.0 };
        let unpivot = spec.bind(&input)?;
        Ok(if lazy { unpivot.stream(input).into() } else { unpivot.run(input)?.into() })
    })
}
