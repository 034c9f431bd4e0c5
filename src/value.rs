//! One value as a caller writes it: a listed key, a fill or a literal.

use arrow::array::{Array, ArrayRef};
use arrow::datatypes::{DataType, TimeUnit, i256};

use crate::Result;

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Null,
    Boolean(bool),
    Integer(i128),
    Float(f64),
    Decimal {
        digits: i256,
        scale: i8,
    },
    Text(String),
    Bytes(Vec<u8>),
    /// Days since 1970-01-01.
    Date(i32),
    /// Nanoseconds since midnight.
    Time(i64),
    /// Ticks since 1970-01-01, in UTC if there is a zone.
    Timestamp {
        ticks: i64,
        unit: TimeUnit,
        zone: Option<String>,
    },
    Duration {
        ticks: i64,
        unit: TimeUnit,
    },
    Interval {
        months: i32,
        days: i32,
        nanoseconds: i64,
    },
}

impl Value {
    /// The value at `row`, in any layout. Fails for a nested type.
    pub fn from_array(_array: &dyn Array, _row: usize) -> Result<Self> {
        todo!()
    }

    /// An array of this one value, in its own natural type.
    pub fn to_array(&self) -> Result<ArrayRef> {
        todo!()
    }

    /// An array of this one value as `data_type`, or `None` if that type cannot hold it exactly.
    /// `2005.0` is the integer 2005, and `"2020-01-02"` is that date.
    pub fn exactly_as(&self, _data_type: &DataType) -> Option<ArrayRef> {
        todo!()
    }
}
