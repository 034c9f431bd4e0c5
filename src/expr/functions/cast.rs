//! CAST and TRY_CAST. They round as DuckDB does; a value out of range or unreadable is never kept.

use arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, Int64Array, LargeBinaryArray, new_null_array,
};
use arrow::compute::{can_cast_types, cast, nullif};
use arrow::datatypes::DataType::{self, *};
use arrow::datatypes::{Date32Type, Float32Type, Float64Type, IntervalUnit, TimeUnit};

use super::clock::{Clock, parse_moment, ticks, typed};
use super::coerce::widen;
use super::strings::{Strings, build};
use super::{Draft, describe};
use crate::expr::display::sql_type;
use crate::expr::operand::Operand;
use crate::expr::{Bound, Operator};
use crate::label::{label, show};
use crate::types::{parse_bytes, parse_intervals};
use crate::value::{nanos, nanos_per};
use crate::{Error, Result};

pub(super) fn bind(mut draft: Draft) -> Result<Bound> {
    let Operator::Cast { to, or_null } = draft.operator.clone() else {
        return Err(draft.mismatch("a type"));
    };
    let from = draft.data_type(0).clone();
    let to = match (&from, to) {
        (Timestamp(_, zone @ Some(_)), Timestamp(unit, Some(_))) => Timestamp(unit, zone.clone()),
        (_, to) => to,
    };
    if from == to && !draft.arguments[0].is_literal() {
        return Ok(widen(draft.arguments.swap_remove(0), &to));
    }
    let (source, target) = (describe(&draft.arguments), sql_type(&to));
    if !is_castable(&from, &to) {
        return Err(Error::Spec(format!(
            "{source} cannot be cast to {target}. Choose another type"
        )));
    }
    let never_fails = or_null || to.is_string() || (to == Float64 && from.is_numeric());
    let draft = if never_fails { draft.infallible() } else { draft };
    Ok(draft.eager(to.clone(), move |values| {
        let (array, result) = (&values[0].array, convert(&values[0].array, &to)?);
        if or_null || result.logical_null_count() == array.logical_null_count() {
            return Ok(result);
        }
        let row = (0..array.len()).find(|&row| result.is_null(row) && array.is_valid(row));
        let value = format!("the value {} of {source}", show(array, row.unwrap_or(0)));
        Err(match from.is_string() {
            true => Error::Spec(format!(
                "{value} cannot be read as {target}. Correct it, or use TRY_CAST to get null"
            )),
            false => Error::Precision(format!(
                "{value} does not fit {target}. Choose a wider type, or use TRY_CAST to get null"
            )),
        })
    }))
}

fn is_castable(from: &DataType, to: &DataType) -> bool {
    let is_number = |data_type: &DataType| data_type.is_numeric() || *data_type == Boolean;
    match (from, to) {
        _ if from.is_null() || to.is_string() || (is_number(from) && is_number(to)) => true,
        (Date32 | Date64 | Timestamp(..), Date32 | Date64 | Timestamp(..))
        | (Timestamp(..), Time64(_)) => true,
        // Arrow would hand out the ticks or the bytes.
        _ if !from.is_string() && (from.is_temporal() != to.is_temporal() || is_number(from)) => {
            false
        }
        _ => from.is_nested() == to.is_nested() && can_cast_types(from, to),
    }
}

/// A value that `to` cannot hold becomes null.
fn convert(array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    let from = array.data_type();
    let through = |step: &DataType| convert(&cast(array, step)?, to);
    match (from, to) {
        _ if from == to => Ok(array.clone()),
        (Null, _) => Ok(new_null_array(to, array.len())),
        _ if to.is_string() && !(from.is_string() || from.is_integer()) => {
            build(to, array.len(), array.logical_nulls(), |row, out| {
                label(array, row).map(|label| out.push_str(&label))
            })
        }
        _ if from.is_string() => from_text(array, to),
        (Boolean, _) if to.is_decimal() => through(&Int8),
        (_, Boolean) if from.is_decimal() => through(&Float64),
        (Float16 | Float32, _) if to.is_integer() => through(&Float64),
        (Float64, _) if to.is_integer() => {
            let floats = array.as_primitive::<Float64Type>();
            Ok(cast(&floats.unary::<_, Float64Type>(f64::round_ties_even), to)?)
        }
        (Float64 | Decimal256(..), Float32) => {
            let (wide, narrow) = (cast(array, &Float64)?, cast(array, to)?);
            let (before, after) =
                (wide.as_primitive::<Float64Type>(), narrow.as_primitive::<Float32Type>());
            let overflowed = |a: f64, b: f32| a.is_finite() && !b.is_finite();
            Ok(nullif(&narrow, &BooleanArray::from_binary(before, after, overflowed))?)
        }
        // Arrow rounds to a scale, but truncates to an integer.
        (Decimal256(_, 1..), _) if to.is_integer() => through(&Decimal256(76, 0)),
        (Decimal32(_, 1..) | Decimal64(_, 1..) | Decimal128(_, 1..), _) if to.is_integer() => {
            through(&Decimal128(38, 0))
        }
        _ => match Clock::of(from) {
            Some(clock) => from_moment(array, clock?, to),
            None => Ok(cast(array, to)?),
        },
    }
}

/// What has no zone gets the wall time of what has one.
fn from_moment(array: &ArrayRef, clock: Clock, to: &DataType) -> Result<ArrayRef> {
    let instants = ticks(array)?;
    match to {
        Time64(unit) => {
            let time = |wall: i64| wall.rem_euclid(clock.per_day()) * nanos_per(clock.unit);
            typed(instants.unary_opt(|at| Some(time(clock.wall(at)?) / nanos_per(*unit))), to)
        }
        Timestamp(unit, zone) => {
            let keeps_instant =
                zone.is_some() && matches!(array.data_type(), Timestamp(_, Some(_)));
            let reader = Clock::new(*unit, zone.as_deref().filter(|_| !keeps_instant))?;
            let tick = i128::from(nanos_per(*unit));
            let nearest = |at: i64| {
                let exact = nanos(if keeps_instant { at } else { clock.wall(at)? }, clock.unit);
                reader.instant(((exact + exact.signum() * (tick / 2)) / tick).try_into().ok()?)
            };
            typed(instants.unary_opt(nearest), to)
        }
        _ => {
            let per_day = clock.per_day();
            let day = |at| clock.wall(at)?.div_euclid(per_day).try_into().ok();
            Ok(cast(&instants.unary_opt::<_, Date32Type>(day), to)?)
        }
    }
}

fn from_text(array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    let operand = Operand::column(array.clone());
    let texts = Strings::of(&operand);
    match to {
        Date32 | Date64 | Timestamp(..) => return moments_from_text(&texts, array.len(), to),
        Interval(IntervalUnit::MonthDayNano) => return parse_intervals(array),
        _ if to.is_string() => return Ok(cast(array, to)?),
        _ if to.is_binary() => {
            let read = |row| array.is_valid(row).then(|| parse_bytes(texts.get(row)));
            return Ok(cast(&(0..array.len()).map(read).collect::<LargeBinaryArray>(), to)?);
        }
        _ => {}
    }
    let trimmed = build(&LargeUtf8, array.len(), array.nulls().cloned(), |row, out| {
        out.push_str(texts.get(row).trim());
        Ok(())
    })?;
    let plain = cast(&trimmed, to)?;
    if to.is_integer() && plain.null_count() > array.null_count() {
        // Some may have a fraction, which is rounded.
        return Ok(cast(&cast(&trimmed, &Decimal128(38, 0))?, to)?);
    }
    Ok(plain)
}

/// Text is read to the microsecond at least, so that a coarser unit rounds as a timestamp would.
fn moments_from_text(texts: &Strings, count: usize, to: &DataType) -> Result<ArrayRef> {
    let (unit, zone) = match to {
        Timestamp(unit, zone) => (TimeUnit::Microsecond.max(*unit), zone.clone()),
        _ => (TimeUnit::Microsecond, None),
    };
    let clock = Clock::new(unit, zone.as_deref())?;
    let read = |row| {
        let (wall, written) = parse_moment(texts.get(row))?;
        let own =
            written.filter(|_| zone.is_some()).and_then(|own| Clock::new(unit, Some(own)).ok());
        own.unwrap_or(clock).instant(clock.ticks(wall)?)
    };
    let ticks: Int64Array = (0..count).map(read).collect();
    convert(&typed(ticks, &Timestamp(unit, zone))?, to)
}
