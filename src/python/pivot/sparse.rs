//! A sparse result on its way to SciPy.

use pyo3::prelude::*;
use pyo3::types::PyList;

use crate::Result;
use crate::pivot::{Pivot, Sparse};
use crate::python::frames::{Data, Memory, to_numpy};

/// The index keys, the column names, and of a CSR matrix: the values with their type, the columns
/// as int32 and the rows' starts as int64.
#[derive(IntoPyObject)]
pub struct SparseParts(Data, Names, (String, Memory), Memory, Memory);

/// There may be millions, so Ctrl-C is answered while they are converted.
struct Names(Vec<String>);

impl<'py> IntoPyObject<'py> for Names {
    type Target = PyList;
    type Output = Bound<'py, PyList>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        let list = PyList::empty(py);
        self.0
            .into_iter()
            .try_for_each(|name| py.check_signals().and_then(|()| list.append(name)))?;
        Ok(list)
    }
}

impl SparseParts {
    pub fn of(pivot: &Pivot) -> Result<Self> {
        let Sparse { rows, columns, row_starts, column_indices, values } = pivot.sparse()?;
        let values = to_numpy(&values.data_type().clone(), vec![values])?;
        Ok(Self(
            rows.into(),
            Names(columns),
            values,
            Memory(column_indices.into()),
            Memory(row_starts.into()),
        ))
    }
}
