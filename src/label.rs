//! Values as text, for column names and error messages.

use arrow::array::Array;

use crate::Result;

/// The label of each value of an array of any type and layout. Null is `null`.
pub fn labels(_array: &dyn Array) -> Result<Vec<String>> {
    todo!()
}

/// The value at `row` as an error message shows it: its label, with text quoted and cut short.
pub fn show(_array: &dyn Array, _row: usize) -> String {
    todo!()
}
