//! A sparse result on its way to SciPy.

use pyo3::prelude::*;

use crate::Result;
use crate::pivot::{Pivot, Sparse};
use crate::python::frames::{Data, Memory, to_numpy};

/// The index keys, the column names, and of a CSR matrix: the values with their type, the columns
/// as int32 and the rows' starts as int64.
#[derive(IntoPyObject)]
pub struct SparseParts(Data, Vec<String>, (String, Memory), Memory, Memory);

impl SparseParts {
    pub fn of(pivot: &Pivot) -> Result<Self> {
        let Sparse { rows, columns, row_starts, column_indices, values } = pivot.sparse()?;
        let values = to_numpy(&values.data_type().clone(), vec![values])?;
        Ok(Self(
            rows.into(),
            columns,
            values,
            Memory(column_indices.into()),
            Memory(row_starts.into()),
        ))
    }
}
