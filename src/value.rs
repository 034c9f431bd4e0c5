//! One value as a caller writes it: a listed key, a fill or a literal.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BinaryArray, BooleanArray, Date32Array, Decimal256Array,
    Float64Array, Int64Array, IntervalMonthDayNanoArray, NullArray, StringArray,
    Time64NanosecondArray, UInt64Array, downcast_integer_array, downcast_run_array,
};
use arrow::compute::cast;
use arrow::datatypes::*;

use crate::{Error, Result};

pub(crate) const NANOS_PER_SECOND: i64 = 1_000_000_000;
pub(crate) const NANOS_PER_DAY: i64 = 86_400 * NANOS_PER_SECOND;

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
    pub fn from_array(array: &dyn Array, row: usize) -> Result<Self> {
        use DataType::*;
        let Some((array, row)) = locate(array, row) else { return Ok(Self::Null) };
        macro_rules! at {
            ($type:ty) => {
                array.as_primitive::<$type>().value(row)
            };
        }
        let decimal = |digits: i256, scale: &i8| Self::Decimal { digits, scale: *scale };
        let interval = |months, days, nanoseconds| Self::Interval { months, days, nanoseconds };
        let ticks = || array.to_data().buffer::<i64>(0)[row];
        Ok(match array.data_type() {
            Boolean => Self::Boolean(array.as_boolean().value(row)),
            Float16 => Self::Float(at!(Float16Type).into()),
            Float32 => Self::Float(at!(Float32Type).into()),
            Float64 => Self::Float(at!(Float64Type)),
            Decimal32(_, scale) => decimal(at!(Decimal32Type).into(), scale),
            Decimal64(_, scale) => decimal(at!(Decimal64Type).into(), scale),
            Decimal128(_, scale) => decimal(i256::from_i128(at!(Decimal128Type)), scale),
            Decimal256(_, scale) => decimal(at!(Decimal256Type), scale),
            Utf8 => Self::Text(array.as_string::<i32>().value(row).into()),
            LargeUtf8 => Self::Text(array.as_string::<i64>().value(row).into()),
            Utf8View => Self::Text(array.as_string_view().value(row).into()),
            Binary => Self::Bytes(array.as_binary::<i32>().value(row).into()),
            LargeBinary => Self::Bytes(array.as_binary::<i64>().value(row).into()),
            BinaryView => Self::Bytes(array.as_binary_view().value(row).into()),
            FixedSizeBinary(_) => Self::Bytes(array.as_fixed_size_binary().value(row).into()),
            Date32 => Self::Date(at!(Date32Type)),
            Date64 => Self::from_date64(at!(Date64Type)),
            Time32(unit) => {
                Self::Time(i64::from(array.to_data().buffer::<i32>(0)[row]) * nanos_per(*unit))
            }
            Time64(unit) => Self::Time(ticks().saturating_mul(nanos_per(*unit))),
            Timestamp(unit, zone) => {
                let zone = zone.as_deref().map(String::from);
                Self::Timestamp { ticks: ticks(), unit: *unit, zone }
            }
            Duration(unit) => Self::Duration { ticks: ticks(), unit: *unit },
            Interval(IntervalUnit::YearMonth) => interval(at!(IntervalYearMonthType), 0, 0),
            Interval(IntervalUnit::DayTime) => {
                let value = at!(IntervalDayTimeType);
                interval(0, value.days, i64::from(value.milliseconds) * 1_000_000)
            }
            Interval(IntervalUnit::MonthDayNano) => {
                let value = at!(IntervalMonthDayNanoType);
                interval(value.months, value.days, value.nanoseconds)
            }
            _ => downcast_integer_array!(
                array => Self::Integer(array.value(row).into()),
                _ => return Err(Error::Spec(String::from(
                    "a nested value stands where a single number, text or time is needed. Use \
                     one of its parts"
                ))),
            ),
        })
    }

    /// Arrow does not enforce that these are whole days.
    fn from_date64(milliseconds: i64) -> Self {
        const DAY: i64 = NANOS_PER_DAY / 1_000_000;
        match i32::try_from(milliseconds / DAY) {
            Ok(days) if milliseconds % DAY == 0 => Self::Date(days),
            _ => Self::Timestamp { ticks: milliseconds, unit: TimeUnit::Millisecond, zone: None },
        }
    }

    /// An array of this one value, in its own natural type.
    pub fn to_array(&self) -> Result<ArrayRef> {
        let ticks_as = |ticks: i64, to: DataType| cast(&Int64Array::from(vec![ticks]), &to);
        Ok(match *self {
            Self::Null => Arc::new(NullArray::new(1)),
            Self::Boolean(value) => Arc::new(BooleanArray::from(vec![value])),
            Self::Integer(value) => match (i64::try_from(value), u64::try_from(value)) {
                (Ok(value), _) => Arc::new(Int64Array::from(vec![value])),
                (_, Ok(value)) => Arc::new(UInt64Array::from(vec![value])),
                _ => decimal_array(i256::from_i128(value), 0)?,
            },
            Self::Float(value) => Arc::new(Float64Array::from(vec![value])),
            Self::Decimal { digits, scale } => decimal_array(digits, scale)?,
            Self::Text(ref text) => Arc::new(StringArray::from_iter_values([text])),
            Self::Bytes(ref bytes) => Arc::new(BinaryArray::from_iter_values([bytes])),
            Self::Date(days) => Arc::new(Date32Array::from(vec![days])),
            Self::Time(nanoseconds) => Arc::new(Time64NanosecondArray::from(vec![nanoseconds])),
            Self::Timestamp { ticks, unit, ref zone } => {
                ticks_as(ticks, DataType::Timestamp(unit, zone.as_deref().map(Arc::from)))?
            }
            Self::Duration { ticks, unit } => ticks_as(ticks, DataType::Duration(unit))?,
            Self::Interval { months, days, nanoseconds } => {
                let value = IntervalMonthDayNano::new(months, days, nanoseconds);
                Arc::new(IntervalMonthDayNanoArray::from(vec![value]))
            }
        })
    }
}

fn decimal_array(digits: i256, scale: i8) -> Result<ArrayRef> {
    let length = digits.to_string().trim_start_matches('-').len();
    let precision = (length as u8).max(scale.max(0) as u8);
    let array = Decimal256Array::from(vec![digits]).with_precision_and_scale(precision, scale)?;
    Ok(match precision <= DECIMAL128_MAX_PRECISION {
        true => cast(&array, &DataType::Decimal128(precision, scale))?,
        false => Arc::new(array),
    })
}

/// The plain array and row behind any dictionary or run-end encoding. `None` for a null.
pub(crate) fn locate(array: &dyn Array, row: usize) -> Option<(&dyn Array, usize)> {
    match array.data_type() {
        _ if array.is_null(row) => None,
        DataType::Null => None,
        DataType::Dictionary(..) => {
            let dictionary = array.as_any_dictionary();
            let keys = dictionary.keys();
            let key = downcast_integer_array!(keys => keys.value(row).as_usize(), _ => return None);
            locate(dictionary.values(), key)
        }
        _ => downcast_run_array!(
            array => locate(array.values(), array.get_physical_index(row)),
            _ => Some((array, row)),
        ),
    }
}

pub(crate) fn nanos_per(unit: TimeUnit) -> i64 {
    match unit {
        TimeUnit::Second => NANOS_PER_SECOND,
        TimeUnit::Millisecond => 1_000_000,
        TimeUnit::Microsecond => 1_000,
        TimeUnit::Nanosecond => 1,
    }
}

/// Ticks of any unit as nanoseconds, which cannot overflow.
pub(crate) fn nanos(ticks: i64, unit: TimeUnit) -> i128 {
    i128::from(ticks) * i128::from(nanos_per(unit))
}
