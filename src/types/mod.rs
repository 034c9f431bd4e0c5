//! The common type of several columns, and casts that lose nothing.

mod cast;
mod common;
mod digits;
mod enums;
mod literal;
mod name;
mod parse;

use arrow::array::{ArrayRef, AsArray};
use arrow::compute::take;
use arrow::datatypes::DataType;

pub use cast::{cast_exactly, cast_rounding};
pub use common::common_type;
pub use enums::{ENUM_NOTE, enum_lacks};
pub use name::type_name;
pub use parse::{parse_bytes, parse_intervals};

use crate::Result;

/// The type of the values behind a dictionary or run-end encoding; any other type as it is.
pub fn decoded_type(data_type: &DataType) -> &DataType {
    match data_type {
        DataType::Dictionary(_, values) => decoded_type(values),
        DataType::RunEndEncoded(_, values) => decoded_type(values.data_type()),
        plain => plain,
    }
}

/// The array as its [`decoded_type`].
pub fn decode(array: &ArrayRef) -> Result<ArrayRef> {
    match array.data_type() {
        DataType::Dictionary(..) => {
            let dictionary = array.as_any_dictionary();
            decode(&take(dictionary.values(), dictionary.keys(), None)?)
        }
        DataType::RunEndEncoded(_, values) => {
            decode(&arrow::compute::cast(array, values.data_type())?)
        }
        _ => Ok(array.clone()),
    }
}
