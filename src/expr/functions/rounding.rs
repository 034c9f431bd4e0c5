//! `round`, `floor` and `ceil`.

use std::sync::Arc;

use arrow::array::{ArrayRef, ArrowNativeTypeOp, AsArray};
use arrow::compute::cast;
use arrow::datatypes::DataType::{self, *};
use arrow::datatypes::{
    ArrowNativeType, DECIMAL128_MAX_PRECISION, Decimal128Type, Decimal256Type, DecimalType,
    Float64Type,
};

use super::Draft;
use super::arithmetic::{check_digits, decimal_size};
use super::draft::overflow;
use crate::Result;
use crate::expr::Bound;

#[derive(Clone, Copy)]
enum Direction {
    Down,
    Up,
    /// A half goes away from zero.
    Nearest,
}

pub(super) fn bind(draft: Draft) -> Result<Bound> {
    let direction = match draft.name() {
        "floor" => Direction::Down,
        "round" => Direction::Nearest,
        _ => Direction::Up,
    };
    if let Some(null) = draft.null_result(&Float64) {
        return Ok(null);
    }
    // Beyond this, every number is either kept or zero.
    let places = draft.constant_integer(1, "places")?.unwrap_or(0).clamp(-400, 400) as i32;
    match draft.data_type(0).clone() {
        float if float.is_floating() => Ok(floats(draft, float, direction, places)),
        exact if exact.is_numeric() => Ok(exact_numbers(draft, exact, direction, places)),
        _ => Err(draft.mismatch("a number")),
    }
}

fn floats(draft: Draft, float: DataType, direction: Direction, places: i32) -> Bound {
    let factor = 10f64.powf(places.abs().into());
    let round = move |value: f64| {
        let rounded = match direction {
            Direction::Down => value.floor(),
            Direction::Up => value.ceil(),
            Direction::Nearest if places >= 0 => nearest(value, factor),
            Direction::Nearest if factor.is_infinite() && value.is_finite() => 0.0,
            Direction::Nearest => (value / factor).round() * factor,
        };
        if rounded.is_finite() { rounded } else { value }
    };
    draft.infallible().eager(float.clone(), move |values| {
        let wide = cast(&values[0].array, &Float64)?;
        Ok(cast(&wide.as_primitive::<Float64Type>().unary::<_, Float64Type>(round), &float)?)
    })
}

/// The nearest multiple of `1 / factor`.
fn nearest(value: f64, factor: f64) -> f64 {
    let scaled = value * factor;
    if scaled.abs() >= 2f64.powi(f64::MANTISSA_DIGITS as i32) {
        return value;
    }
    // The float 2.675 is a little less than that, though its product rounds up to 267.5.
    let is_short_of_half =
        scaled.fract().abs() == 0.5 && value.mul_add(factor, -scaled) * value < 0.0;
    (if is_short_of_half { scaled.trunc() } else { scaled.round() }) / factor
}

fn exact_numbers(mut draft: Draft, exact: DataType, direction: Direction, places: i32) -> Bound {
    let (digits, scale) = decimal_size(&exact);
    let Ok(dropped @ 1..) = u32::try_from(i32::from(scale) - places) else {
        draft.widen(0, &exact);
        return draft.arguments.swap_remove(0);
    };
    let is_wide = digits > DECIMAL128_MAX_PRECISION;
    let (decimal, most): (_, u8) = match is_wide {
        true => (Decimal256 as fn(u8, i8) -> DataType, Decimal256Type::MAX_PRECISION),
        false => (Decimal128 as fn(u8, i8) -> DataType, Decimal128Type::MAX_PRECISION),
    };
    // Rounding 99 to tens needs one more digit.
    let rounded = decimal(most.min(digits + u8::from(scale == 0)), places.max(0) as i8);
    let result = if exact.is_integer() { exact } else { rounded.clone() };
    let rescale = if is_wide { rescale::<Decimal256Type> } else { rescale::<Decimal128Type> };
    let zeros = (-places).max(0) as u32;
    draft.eager(result.clone(), move |values| {
        let decimals = cast(&values[0].array, &decimal(digits, scale))?;
        let decimals = check_digits(rescale(&decimals, &rounded, direction, dropped, zeros)?)?;
        let narrowed = cast(&decimals, &result)?;
        if narrowed.null_count() > decimals.null_count() {
            return Err(overflow().into());
        }
        Ok(narrowed)
    })
}

/// Rounds away the last `dropped` digits, and appends `zeros`.
fn rescale<T: DecimalType>(
    decimals: &ArrayRef,
    to: &DataType,
    direction: Direction,
    dropped: u32,
    zeros: u32,
) -> Result<ArrayRef> {
    let (zero, one, ten) = (T::Native::ZERO, T::Native::ONE, T::Native::usize_as(10));
    let (divisor, factor) = (ten.pow_checked(dropped).ok(), ten.pow_wrapping(zeros));
    let rounded = decimals.as_primitive::<T>().try_unary::<_, T, _>(|value| {
        let Some(divisor) = divisor else { return Ok(zero) };
        let (quotient, rest) = (value.div_wrapping(divisor), value.mod_wrapping(divisor));
        let (sign, rest) =
            if rest < zero { (one.neg_wrapping(), rest.neg_wrapping()) } else { (one, rest) };
        let goes_outward = match direction {
            Direction::Down => sign < zero,
            Direction::Up => sign > zero && rest > zero,
            Direction::Nearest => rest >= divisor.sub_wrapping(rest),
        };
        quotient.add_wrapping(if goes_outward { sign } else { zero }).mul_checked(factor)
    })?;
    Ok(Arc::new(rounded.with_data_type(to.clone())))
}
