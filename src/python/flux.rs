//! `pivotry.flux.pivot`.

use pyo3::prelude::*;

use super::frames::{Data, PyTable, released};
use crate::Table;
use crate::flux::FluxPivot;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(flux_pivot, module)?)
}

/// An output table: which result it lies in, and its first row and the one past its last.
type Span = (usize, usize, usize);

#[pyfunction]
fn flux_pivot(
    py: Python<'_>,
    tables: Vec<PyTable>,
    row_key: Vec<String>,
    column_key: Vec<String>,
    value_column: String,
    group_key: Vec<String>,
) -> PyResult<(Vec<Data>, Vec<Span>)> {
    let tables: Vec<Table> = tables.into_iter().map(|table| table.0).collect();
    let pivot = FluxPivot { row_key, column_key, value_column, group_key };
    let outputs = released(py, || pivot.run(&tables))?;
    Ok((
        outputs.batches.into_iter().map(|batch| Table::from(batch).into()).collect(),
        outputs.tables.into_iter().map(|(batch, rows)| (batch, rows.start, rows.end)).collect(),
    ))
}
