//! The type that holds the values of two others.

use std::sync::Arc;

use arrow::datatypes::DataType::{self, *};
use arrow::datatypes::{
    DECIMAL128_MAX_PRECISION, DECIMAL256_MAX_PRECISION, Field, FieldRef, IntervalUnit, TimeUnit,
};

use super::decoded_type;

/// The type that holds the values of both, if there is one. It may still lack the digits or the
/// range for a particular value, which [`cast_exactly`](super::cast_exactly) then reports.
pub fn common_type(left: &DataType, right: &DataType) -> Option<DataType> {
    if left == right {
        return Some(left.clone());
    }
    match (decoded_type(left), decoded_type(right)) {
        (left, right) if left == right => Some(left.clone()),
        (left, right) => ordered(left, right).or_else(|| ordered(right, left)),
    }
}

/// Knows each mix of two different types in at least one of its two orders.
fn ordered(left: &DataType, right: &DataType) -> Option<DataType> {
    Some(match (left, right) {
        (Null, other) => other.clone(),
        (Boolean, number) if number.is_integer() || number.is_floating() => number.clone(),
        (Float16, Float32) => Float32,
        (Float16 | Float32 | Float64, number) if number.is_numeric() => Float64,
        _ if left.is_integer() && right.is_integer() => integers(left, right)?,

        (Utf8 | Utf8View, LargeUtf8) => LargeUtf8,
        (Utf8, Utf8View) => Utf8View,
        (Binary | BinaryView | FixedSizeBinary(_), LargeBinary) => LargeBinary,
        (Binary | FixedSizeBinary(_), BinaryView) => BinaryView,
        (FixedSizeBinary(_), Binary | FixedSizeBinary(_)) => Binary,

        (Date32, Date64 | Timestamp(_, None)) => right.clone(),
        (Date64, Timestamp(unit, None)) => Timestamp(TimeUnit::Millisecond.max(*unit), None),
        (Timestamp(a, zone), Timestamp(b, other)) if zone == other => {
            Timestamp(*a.max(b), zone.clone())
        }
        (Timestamp(a, Some(_)), Timestamp(b, Some(_))) => Timestamp(*a.max(b), Some("UTC".into())),
        (Time32(a) | Time64(a), Time32(b) | Time64(b)) if a < b => right.clone(),
        (Duration(a), Duration(b)) => Duration(*a.max(b)),
        (Interval(_), Interval(_)) => Interval(IntervalUnit::MonthDayNano),

        _ if left.is_nested() => nested(left, right)?,
        _ => decimals(left, right)?,
    })
}

fn integers(left: &DataType, right: &DataType) -> Option<DataType> {
    let (left_width, right_width) = (left.primitive_width()?, right.primitive_width()?);
    if left.is_signed_integer() == right.is_signed_integer() {
        return Some(if left_width > right_width { left } else { right }.clone());
    }
    left.is_signed_integer().then(|| match left_width.max(2 * right_width) {
        2 => Int16,
        4 => Int32,
        8 => Int64,
        _ => Decimal128(20, 0),
    })
}

fn decimals(left: &DataType, right: &DataType) -> Option<DataType> {
    let ((left_whole, left_scale), (right_whole, right_scale)) =
        (digit_counts(left)?, digit_counts(right)?);
    let scale = left_scale.max(right_scale);
    let precision = left_whole.max(right_whole) + i16::from(scale);
    let precision = precision.clamp(1, DECIMAL256_MAX_PRECISION.into()) as u8;
    Some(match (left, right) {
        (Boolean, decimal) | (decimal, Boolean)
            if digit_counts(decimal).is_some_and(|(whole, scale)| whole > 0 && scale >= 0) =>
        {
            decimal.clone()
        }
        (Decimal256(..), _) | (_, Decimal256(..)) => Decimal256(precision, scale),
        _ if precision > DECIMAL128_MAX_PRECISION => Decimal256(precision, scale),
        _ => Decimal128(precision, scale),
    })
}

/// How many digits an exact number has before and after its point.
pub(super) fn digit_counts(data_type: &DataType) -> Option<(i16, i8)> {
    Some(match *data_type {
        Boolean => (1, 0),
        Int8 | UInt8 => (3, 0),
        Int16 | UInt16 => (5, 0),
        Int32 | UInt32 => (10, 0),
        Int64 => (19, 0),
        UInt64 => (20, 0),
        Decimal32(precision, scale)
        | Decimal64(precision, scale)
        | Decimal128(precision, scale)
        | Decimal256(precision, scale) => (i16::from(precision) - i16::from(scale), scale),
        _ => return None,
    })
}

fn nested(left: &DataType, right: &DataType) -> Option<DataType> {
    match (left, right) {
        (Struct(left), Struct(right)) if left.len() == right.len() => {
            let member = |field: &FieldRef| common_field(field, right.find(field.name())?.1);
            let all_in_left = right.iter().all(|field| left.find(field.name()).is_some());
            left.iter().map(member).collect::<Option<_>>().filter(|_| all_in_left).map(Struct)
        }
        (Map(left, left_sorted), Map(right, right_sorted)) => {
            Some(Map(common_field(left, right)?, *left_sorted && *right_sorted))
        }
        _ => {
            let item = common_field(list_item(left)?, list_item(right)?)?;
            Some(match (left, right) {
                (FixedSizeList(_, size), FixedSizeList(_, other)) if size == other => {
                    FixedSizeList(item, *size)
                }
                (LargeList(_) | LargeListView(_), _) | (_, LargeList(_) | LargeListView(_)) => {
                    LargeList(item)
                }
                _ => List(item),
            })
        }
    }
}

pub(super) fn list_item(data_type: &DataType) -> Option<&FieldRef> {
    match data_type {
        List(item) | LargeList(item) | ListView(item) | LargeListView(item) => Some(item),
        FixedSizeList(item, _) => Some(item),
        _ => None,
    }
}

fn common_field(left: &FieldRef, right: &FieldRef) -> Option<FieldRef> {
    let field = Field::new(
        left.name(),
        common_type(left.data_type(), right.data_type())?,
        left.is_nullable() || right.is_nullable(),
    );
    Some(Arc::new(match left.metadata() == right.metadata() {
        true => field.with_metadata(left.metadata().clone()),
        false => field,
    }))
}
