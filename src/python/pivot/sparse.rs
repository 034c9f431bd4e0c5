//! A sparse result on its way to SciPy.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int32Array, Int64Array, RecordBatch};
use pyo3::prelude::*;

use crate::pivot::{Pivot, Sparse};
use crate::python::frames::Data;
use crate::types::decode;
use crate::{Result, Table};

/// The index keys, the column names, and the three arrays of a CSR matrix as tables of one column.
#[derive(IntoPyObject)]
pub struct SparseParts(Data, Vec<String>, Data, Data, Data);

impl SparseParts {
    pub fn of(pivot: &Pivot) -> Result<Self> {
        let Sparse { rows, columns, row_starts, column_indices, values } = pivot.sparse()?;
        let table = |array: ArrayRef| -> Result<Data> {
            Ok(Table::from(RecordBatch::try_from_iter([("", array)])?).into())
        };
        Ok(Self(
            rows.into(),
            columns,
            table(decode(&values)?)?,
            table(Arc::new(Int32Array::from(column_indices)))?,
            table(Arc::new(Int64Array::from(row_starts)))?,
        ))
    }
}
