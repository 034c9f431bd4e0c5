//! Expressions that are ready to run.

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::FieldRef;

use crate::Result;
use crate::value::Value;

/// An expression with its columns found and its types checked.
#[derive(Clone, Debug, PartialEq)]
pub struct Bound {
    /// For a plain column, the input's own field with its metadata.
    pub field: FieldRef,
    position: usize,
}

impl Bound {
    /// The column at `position` of the batches that it will evaluate.
    pub fn column(position: usize, field: FieldRef) -> Self {
        Self { field, position }
    }

    pub(super) fn literal(_value: &Value) -> Result<Self> {
        todo!()
    }

    /// The expression as a test: it must be boolean, and then evaluates to a plain `BooleanArray`.
    pub fn into_predicate(self) -> Result<Self> {
        Ok(self)
    }

    /// One value for each row, of exactly the field's type.
    pub fn evaluate(&self, batch: &RecordBatch) -> Result<ArrayRef> {
        Ok(batch.column(self.position).clone())
    }

    /// The position of the column, if the expression is nothing else.
    pub fn as_column(&self) -> Option<usize> {
        Some(self.position)
    }

    /// The positions of the columns that it reads.
    pub fn columns(&self) -> Vec<usize> {
        vec![self.position]
    }
}
