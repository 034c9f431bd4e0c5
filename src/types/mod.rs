//! The common type of several columns, and casts that lose nothing.

use arrow::array::ArrayRef;
use arrow::datatypes::DataType;

use crate::Result;

/// The type that holds the values of both, if there is one.
pub fn common_type(_left: &DataType, _right: &DataType) -> Option<DataType> {
    todo!()
}

/// Casts to a [`common_type`]. A value that would not read back the same is a precision error
/// that names it and `column`.
pub fn cast_exactly(_array: &ArrayRef, _to: &DataType, _column: &str) -> Result<ArrayRef> {
    todo!()
}

/// The type of the values behind a dictionary or run-end encoding; any other type as it is.
pub fn decoded_type(_data_type: &DataType) -> &DataType {
    todo!()
}

/// The array as its [`decoded_type`].
pub fn decode(_array: &ArrayRef) -> Result<ArrayRef> {
    todo!()
}
