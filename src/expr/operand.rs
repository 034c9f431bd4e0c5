//! The values that kernels take and give.

use arrow::array::{Array, ArrayRef, Datum, UInt64Array};
use arrow::buffer::NullBuffer;
use arrow::compute::take;
use arrow::datatypes::DataType;

use crate::Result;

/// A value for each row, or one value for all.
#[derive(Clone)]
pub(super) struct Operand {
    pub array: ArrayRef,
    pub is_scalar: bool,
}

impl Operand {
    pub fn column(array: ArrayRef) -> Self {
        Self { array, is_scalar: false }
    }

    pub fn scalar(array: ArrayRef) -> Self {
        Self { array, is_scalar: true }
    }

    /// How many values a kernel gives for these operands.
    pub fn count<'a>(operands: impl IntoIterator<Item = &'a Self>) -> usize {
        operands.into_iter().find(|operand| !operand.is_scalar).map_or(1, |one| one.array.len())
    }

    /// The rows where any of these operands is null.
    pub fn nulls<'a>(operands: impl IntoIterator<Item = &'a Self> + Copy) -> Option<NullBuffer> {
        let each = operands.into_iter().filter_map(|operand| {
            let nulls = operand.array.logical_nulls().filter(|nulls| nulls.null_count() > 0)?;
            Some(if operand.is_scalar {
                NullBuffer::new_null(Self::count(operands))
            } else {
                nulls
            })
        });
        each.reduce(|a, b| (a.inner() & b.inner()).into())
    }

    /// The first two operands as arrays of one length.
    pub fn arrays(operands: &[Self]) -> Result<[ArrayRef; 2]> {
        let array = |side: usize| operands[side].clone().into_array(Self::count(operands));
        Ok([array(0)?, array(1)?])
    }

    pub fn data_type(&self) -> &DataType {
        self.array.data_type()
    }

    /// Where in the array the value of `row` is.
    pub fn index(&self, row: usize) -> usize {
        if self.is_scalar { 0 } else { row }
    }

    /// Other values for the same rows.
    pub fn with(&self, array: ArrayRef) -> Self {
        Self { array, is_scalar: self.is_scalar }
    }

    pub fn slice(&self, start: usize, count: usize) -> Self {
        if self.is_scalar { self.clone() } else { self.with(self.array.slice(start, count)) }
    }

    pub fn into_array(self, count: usize) -> Result<ArrayRef> {
        if !self.is_scalar || count == 1 {
            return Ok(self.array);
        }
        Ok(take(&self.array, &UInt64Array::from_value(0, count), None)?)
    }
}

impl Datum for Operand {
    fn get(&self) -> (&dyn Array, bool) {
        (&self.array, self.is_scalar)
    }
}
