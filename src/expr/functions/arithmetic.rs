//! Arithmetic on numbers. Integers and decimals are exact, or raise.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, ArrowNativeTypeOp, ArrowPrimitiveType, AsArray, Datum, Decimal128Array,
    PrimitiveArray, downcast_primitive_array, new_empty_array, new_null_array,
};
use arrow::compute::kernels::numeric;
use arrow::compute::try_binary;
use arrow::datatypes::DataType::{self, *};
use arrow::datatypes::{
    DECIMAL128_MAX_PRECISION, DECIMAL256_MAX_PRECISION, Decimal128Type, Decimal256Type,
};
use arrow::error::ArrowError;

use super::coerce::adapt_in_kind;
use super::draft::overflow;
use super::{Draft, temporal};
use crate::Result;
use crate::expr::operand::Operand;
use crate::expr::{Arithmetic, Bound, Operator};
use crate::types::common_type;

type ArrowKernel = fn(&dyn Datum, &dyn Datum) -> Result<ArrayRef, ArrowError>;

pub(super) fn bind(mut draft: Draft) -> Result<Bound> {
    let Operator::Arithmetic(operation) = draft.operator else {
        return Err(draft.mismatch("an operator"));
    };
    if draft.data_type(0).is_temporal() || draft.data_type(1).is_temporal() {
        return temporal::arithmetic(draft, operation);
    }
    if (0..2).map(|side| draft.data_type(side)).any(|side| !side.is_numeric() && !side.is_null()) {
        return Err(draft.mismatch("numbers, dates or times"));
    }
    for (side, other) in [(1, 0), (0, 1)] {
        let (literal, other) = (&draft.arguments[side], &draft.arguments[other]);
        if !other.is_literal() && !other.data_type().is_decimal() {
            let adapted = adapt_in_kind(literal, other.data_type());
            draft.arguments[side] = adapted.unwrap_or_else(|| literal.clone());
        }
    }
    let common = common_type(draft.data_type(0), draft.data_type(1)).unwrap_or(Float64);
    let are_integers = !draft.data_type(0).is_decimal() && !draft.data_type(1).is_decimal();
    match (&common, operation) {
        (Float16 | Float32, _) => in_floats(draft, operation, Float32),
        (Float64, _) | (_, Arithmetic::Divide) => in_floats(draft, operation, Float64),
        (_, Arithmetic::IntegerDivide) if !are_integers => in_floats(draft, operation, Float64),
        (decimal, _) if decimal.is_decimal() => in_decimals(draft, operation),
        _ => {
            let integer = if common.is_null() { Int64 } else { common };
            (0..2).for_each(|side| draft.widen(side, &integer));
            by_arrow(draft, operation)
        }
    }
}

/// Float arithmetic rounds by its nature, so its arguments may be rounded too.
fn in_floats(mut draft: Draft, operation: Arithmetic, float: DataType) -> Result<Bound> {
    let floats = draft.arguments.into_iter().map(|side| side.cast(&float, false));
    draft.arguments = floats.collect::<Result<_>>()?;
    by_arrow(draft.infallible(), operation)
}

/// The result has 38 digits at most, unless an argument or its scale needs more.
fn in_decimals(mut draft: Draft, operation: Arithmetic) -> Result<Bound> {
    let sizes = [0, 1].map(|side| decimal_size(draft.data_type(side)));
    let scales = sizes.iter().map(|(_, scale)| i16::from(*scale).abs());
    let is_wide = sizes.iter().any(|(digits, _)| *digits > DECIMAL128_MAX_PRECISION)
        || (operation == Arithmetic::Multiply && scales.sum::<i16>() > 38);
    for (side, (digits, scale)) in sizes.into_iter().enumerate() {
        draft.widen(side, &if is_wide { Decimal256 } else { Decimal128 }(digits, scale));
    }
    if operation != Arithmetic::IntegerDivide {
        return by_arrow(draft, operation);
    }
    // These are a signed integer and a uint64. Arrow would divide them to further places.
    let whole = Decimal128(20, 0);
    Ok(draft.eager(whole.clone(), move |values| {
        let [a, b] = Operand::arrays(values)?;
        let [a, b] = [&a, &b].map(|side| side.as_primitive::<Decimal128Type>());
        let quotients: Decimal128Array = try_binary(a, b, i128::div_checked)?;
        Ok(Arc::new(quotients.with_data_type(whole.clone())))
    }))
}

/// The digits and scale of the narrowest decimal that holds an integer or a decimal.
pub(super) fn decimal_size(data_type: &DataType) -> (u8, i8) {
    match common_type(data_type, &Decimal128(1, 0)) {
        Some(Decimal128(digits, scale) | Decimal256(digits, scale)) => (digits, scale),
        _ => (DECIMAL256_MAX_PRECISION, 0),
    }
}

/// Finishes with Arrow's kernel, which also decides the result's type.
pub(super) fn by_arrow(draft: Draft, operation: Arithmetic) -> Result<Bound> {
    let kernel: ArrowKernel = match operation {
        Arithmetic::Add => numeric::add,
        Arithmetic::Subtract => numeric::sub,
        Arithmetic::Multiply => numeric::mul,
        Arithmetic::Divide | Arithmetic::IntegerDivide => numeric::div,
        Arithmetic::Remainder => numeric::rem,
    };
    let [left, right] = [0, 1].map(|side| new_empty_array(draft.data_type(side)));
    let sample = kernel(&left, &right).map_err(|_| draft.mismatch("types that have a result"))?;
    Ok(draft.eager(sample.data_type().clone(), move |values| {
        check_digits(kernel(&values[0], &values[1])?)
    }))
}

/// Arrow checks a decimal against its storage, which holds a little more than its type does.
pub(super) fn check_digits(result: ArrayRef) -> Result<ArrayRef> {
    let checked = match *result.data_type() {
        Decimal128(digits @ DECIMAL128_MAX_PRECISION, _) => {
            result.as_primitive::<Decimal128Type>().validate_decimal_precision(digits)
        }
        Decimal256(digits @ DECIMAL256_MAX_PRECISION, _) => {
            result.as_primitive::<Decimal256Type>().validate_decimal_precision(digits)
        }
        _ => Ok(()),
    };
    Ok(checked.map(|()| result).map_err(|_| overflow())?)
}

pub(super) fn negate(draft: Draft) -> Result<Bound> {
    signed(draft, |array| match array.data_type().is_unsigned_integer() {
        true => Ok(numeric::sub(&numeric::sub(array, array)?, array)?),
        false => Ok(numeric::neg(array)?),
    })
}

pub(super) fn abs(draft: Draft) -> Result<Bound> {
    fn of<T: ArrowPrimitiveType>(array: &PrimitiveArray<T>) -> Result<ArrayRef> {
        // In this order -0.0 is below 0.0.
        let magnitude =
            |x: T::Native| if x.is_lt(T::Native::ZERO) { x.neg_checked() } else { Ok(x) };
        Ok(Arc::new(
            array.try_unary::<_, T, _>(magnitude)?.with_data_type(array.data_type().clone()),
        ))
    }
    signed(draft, |array| downcast_primitive_array!(array => of(array), _ => Ok(array.clone())))
}

fn signed(draft: Draft, kernel: fn(&ArrayRef) -> Result<ArrayRef>) -> Result<Bound> {
    let data_type = draft.data_type(0).clone();
    match data_type {
        Null => Ok(Bound::constant(new_null_array(&Int64, 1))),
        Interval(_) if draft.operator != Operator::Negate => Err(draft.mismatch("a number")),
        _ if data_type.is_numeric() || matches!(data_type, Duration(_) | Interval(_)) => {
            Ok(draft.eager(data_type, move |values| kernel(&values[0].array)))
        }
        _ => Err(draft.mismatch("a number")),
    }
}
