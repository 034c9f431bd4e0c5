//! Columns to dense codes.

use arrow::array::ArrayRef;
use arrow::datatypes::DataType;

use crate::Result;

/// Whether a column of this type can be a key.
pub fn is_groupable(_data_type: &DataType) -> bool {
    todo!()
}

/// Numbers the distinct combinations of some columns from 0, in first-seen order. Null is a key,
/// all NaNs are one key, and so are -0.0 and 0.0. It takes any type and layout.
pub struct Grouper {}

impl Grouper {
    pub fn new(_types: &[DataType]) -> Result<Self> {
        todo!()
    }

    /// The code of each of the first `rows` rows.
    pub fn codes(&mut self, _columns: &[ArrayRef], _rows: usize) -> Result<Vec<u32>> {
        todo!()
    }

    pub fn count(&self) -> usize {
        todo!()
    }
}
