//! Casts that name the value that they cannot carry over.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, StructArray, UInt64Array, make_array, make_comparator,
    new_null_array,
};
use arrow::compute::{SortOptions, can_cast_types, cast, nullif, take};
use arrow::datatypes::DataType::{self, *};
use arrow::datatypes::{FieldRef, Float64Type, IntervalUnit};

use super::common::{digit_counts, list_item};
use super::{common_type, decode, decoded_type, parse_intervals, type_name};
use crate::label::show;
use crate::value::Value;
use crate::{Error, Result};

/// Casts to a [`common_type`]. A value that would not read back the same is a precision error
/// that names it and `column`.
pub fn cast_exactly(array: &ArrayRef, to: &DataType, column: &str) -> Result<ArrayRef> {
    Cast { column, exact: true }.array(array, to)
}

/// Casts as a caller asked: a value may be rounded, but one that is out of range or unreadable is
/// an error that names it and `column`, never a null.
pub fn cast_rounding(array: &ArrayRef, to: &DataType, column: &str) -> Result<ArrayRef> {
    Cast { column, exact: false }.array(array, to)
}

struct Cast<'a> {
    column: &'a str,
    exact: bool,
}

impl Cast<'_> {
    fn array(&self, array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
        if array.data_type() == to {
            return Ok(array.clone());
        }
        if array.logical_null_count() == array.len() {
            return Ok(new_null_array(to, array.len()));
        }
        let (array, plain) = (decode(array)?, decoded_type(to));
        match (array.data_type(), to) {
            (from, _) if from == to => Ok(array),
            _ if plain != to => Ok(cast(&self.array(&array, plain)?, to)?),
            (Struct(_), Struct(_)) => self.members(array.as_struct(), to),
            (Map(..), Map(entries, _)) => self.items(&array, entries, to),
            (from, _) => match (list_item(from), list_item(to)) {
                (Some(from), Some(item)) => {
                    let lists = cast(&array, &LargeList(from.clone()))?;
                    self.scalars(&self.items(&lists, item, &LargeList(item.clone()))?, to)
                }
                _ => self.scalars(&array, to),
            },
        }
    }

    fn members(&self, array: &StructArray, to: &DataType) -> Result<ArrayRef> {
        let refused = || self.unsupported(array.data_type(), to);
        let Struct(fields) = to else { return Err(refused()) };
        // What lies under a null is no value, so it must not fail the cast.
        let absent = BooleanArray::from_iter((0..array.len()).map(|row| array.is_null(row)));
        let member = |field: &FieldRef| {
            let values = array.column_by_name(field.name()).ok_or_else(refused)?;
            self.array(&nullif(values, &absent)?, field.data_type())
        };
        let members = fields.iter().map(member).collect::<Result<_>>()?;
        let nulls = array.nulls().cloned();
        Ok(Arc::new(StructArray::try_new_with_length(fields.clone(), members, nulls, array.len())?))
    }

    fn items(&self, lists: &ArrayRef, item: &FieldRef, to: &DataType) -> Result<ArrayRef> {
        // Taking every row leaves behind the items that no row refers to.
        let lists = take(lists, &UInt64Array::from_iter_values(0..lists.len() as u64), None)?;
        let lists = lists.to_data();
        let items = self.array(&make_array(lists.child_data()[0].clone()), item.data_type())?;
        let lists = lists.into_builder().data_type(to.clone()).child_data(vec![items.to_data()]);
        Ok(make_array(lists.build()?))
    }

    fn scalars(&self, array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
        let from = array.data_type();
        if *from == Boolean && to.is_decimal() {
            return self.scalars(&cast(array, &Int8)?, to);
        }
        if !can_cast_types(from, to) {
            return Err(self.unsupported(from, to));
        }
        let result = match to {
            Interval(IntervalUnit::MonthDayNano) if from.is_string() => parse_intervals(array)?,
            _ => cast(array, to)?,
        };
        let lost = if result.null_count() > array.null_count() {
            (0..array.len()).find(|&row| result.is_null(row) && array.is_valid(row))
        } else if self.exact {
            first_changed(array, &result)?
        } else {
            None
        };
        lost.map_or(Ok(result), |row| Err(self.lost(array, row, to)))
    }

    fn lost(&self, array: &dyn Array, row: usize, to: &DataType) -> Error {
        let (value, column, from) = (show(array, row), self.column, array.data_type());
        let subject = format!("the value {value} of column \"{column}\" ({})", type_name(from));
        let to = type_name(to);
        match self.exact {
            true => Error::Precision(format!(
                "{subject} cannot be held exactly as {to}. Choose a type that holds it, or accept \
                 the loss, with dtypes= or a CAST"
            )),
            false if from.is_string() => Error::Spec(format!(
                "{subject} cannot be read as {to}. Correct it, or choose another type"
            )),
            false => Error::Precision(format!("{subject} does not fit {to}. Choose a wider type")),
        }
    }

    fn unsupported(&self, from: &DataType, to: &DataType) -> Error {
        let (column, from, to) = (self.column, type_name(from), type_name(to));
        Error::Spec(format!(
            "column \"{column}\" ({from}) cannot be cast to {to}. Choose another type"
        ))
    }
}

/// The first row that a cast rounded.
fn first_changed(before: &ArrayRef, after: &ArrayRef) -> Result<Option<usize>> {
    let (from, to) = (before.data_type(), after.data_type());
    if let (Some((whole, scale)), Float64) = (digit_counts(from), to) {
        return Ok(first_rounded_to_float(before, after, whole + i16::from(scale), scale));
    }
    if common_type(from, to).as_ref() == Some(to) {
        return Ok(None);
    }
    let back = cast(after, from)?;
    let compare = make_comparator(before, &back, SortOptions::default())?;
    Ok((0..before.len()).find(|&row| compare(row, row).is_ne()))
}

fn first_rounded_to_float(
    exact: &ArrayRef,
    floats: &ArrayRef,
    precision: i16,
    scale: i8,
) -> Option<usize> {
    /// A float64 keeps any number of this many digits.
    const KEPT_DIGITS: i16 = 15;
    let is_integer = exact.data_type().is_integer();
    let surely_kept = match is_integer {
        true => 2f64.powi(f64::MANTISSA_DIGITS as i32),
        false => 10f64.powi(i32::from(KEPT_DIGITS) - i32::from(scale)),
    };
    let floats = floats.as_primitive::<Float64Type>().values();
    let in_doubt = |float: &f64| float.abs() >= surely_kept;
    if precision <= KEPT_DIGITS || !floats.iter().fold(false, |any, float| any | in_doubt(float)) {
        return None;
    }
    (0..floats.len()).filter(|&row| in_doubt(&floats[row])).find(|&row| {
        match Value::from_array(exact, row) {
            Ok(Value::Null) => false,
            Ok(Value::Integer(value)) => floats[row] as i128 != value,
            value => value.ok().and_then(|value| value.digits()?.to_float()).is_none(),
        }
    })
}
