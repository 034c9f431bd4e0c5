//! The order of values, exact across types: -0.0 is 0.0, and all NaNs are one greatest value.

use std::cmp::Ordering;
use std::sync::Arc;

use arrow::array::{Array, ArrowPrimitiveType, AsArray, BooleanArray, make_comparator};
use arrow::buffer::BooleanBuffer;
use arrow::compute::kernels::cmp;
use arrow::compute::{SortOptions, cast};
use arrow::datatypes::DataType::{self, *};
use arrow::datatypes::{DECIMAL256_MAX_PRECISION, Float32Type, Float64Type, i256};

use super::clock::nanoseconds;
use crate::arrays::canonical_floats;
use crate::expr::operand::Operand;
use crate::types::{cast_exactly, common_type};
use crate::value::Value;
use crate::{Error, Result};

/// Every comparison is one of these, with its sides swapped or its result negated.
#[derive(Clone, Copy)]
pub(super) enum Relation {
    Equal,
    Less,
}

/// Whether `left` is in that relation to `right`. Fails for types that have no order in common.
pub(super) fn relate(relation: Relation, left: &Operand, right: &Operand) -> Result<BooleanArray> {
    let is_length = |data_type: &DataType| matches!(data_type, Duration(_) | Interval(_));
    match (left.data_type(), right.data_type()) {
        (Null, _) | (_, Null) => Ok(BooleanArray::new_null(Operand::count([left, right]))),
        (Float64, Float64) => Ok(floats::<Float64Type>(relation, left, right)),
        (Float32, Float32) => Ok(floats::<Float32Type>(relation, left, right)),
        (Float16, Float16) => relate_as(&Float32, relation, left, right),
        (a, b) if a == b && a.is_nested() => {
            let options = SortOptions { descending: false, nulls_first: false };
            let (a, b) = (canonical_floats(&left.array)?, canonical_floats(&right.array)?);
            let order = make_comparator(&a, &b, options)?;
            Ok(by_order(relation, left, right, order))
        }
        (a, b) if a == b && !matches!(a, Interval(_)) => Ok(match relation {
            Relation::Equal => cmp::eq(left, right)?,
            Relation::Less => cmp::lt(left, right)?,
        }),
        (a, b) => match common_type(a, b) {
            Some(Float64 | Decimal256(DECIMAL256_MAX_PRECISION, _))
                if !is_exact_as_float(a) || !is_exact_as_float(b) =>
            {
                numbers(relation, left, right)
            }
            Some(common) if !common.is_temporal() => relate_as(&common, relation, left, right),
            // The finer unit may lack the range, as nanoseconds do for the year 9999.
            common if common.is_some() || (is_length(a) && is_length(b)) => {
                let exact =
                    |side: &Operand| nanoseconds(&side.array).map(|n| side.with(Arc::new(n)));
                relate(relation, &exact(left)?, &exact(right)?)
            }
            _ => Err(Error::Spec(format!("{a} and {b} cannot be compared"))),
        },
    }
}

fn relate_as(to: &DataType, relation: Relation, a: &Operand, b: &Operand) -> Result<BooleanArray> {
    let widened = |side: &Operand| cast_exactly(&side.array, to, "").map(|array| side.with(array));
    relate(relation, &widened(a)?, &widened(b)?)
}

fn is_exact_as_float(data_type: &DataType) -> bool {
    !data_type.is_decimal() && !matches!(data_type, Int64 | UInt64)
}

fn floats<T>(relation: Relation, left: &Operand, right: &Operand) -> BooleanArray
where
    T: ArrowPrimitiveType<Native: Into<f64>>,
{
    let is_nan = |value: T::Native| value.into().is_nan();
    let bits = match relation {
        Relation::Equal => pairs::<T>(left, right, |a, b| (a == b) | (is_nan(a) & is_nan(b))),
        Relation::Less => pairs::<T>(left, right, |a, b| (a < b) | (!is_nan(a) & is_nan(b))),
    };
    BooleanArray::new(bits, Operand::nulls([left, right]))
}

fn pairs<T: ArrowPrimitiveType>(
    left: &Operand,
    right: &Operand,
    test: impl Fn(T::Native, T::Native) -> bool,
) -> BooleanBuffer {
    let [a, b] = [left, right].map(|side| &side.array.as_primitive::<T>().values()[..]);
    match (left.is_scalar, right.is_scalar) {
        (true, false) => BooleanBuffer::collect_bool(b.len(), |row| test(a[0], b[row])),
        (false, true) => BooleanBuffer::collect_bool(a.len(), |row| test(a[row], b[0])),
        _ => BooleanBuffer::collect_bool(a.len(), |row| test(a[row], b[row])),
    }
}

fn by_order(
    relation: Relation,
    left: &Operand,
    right: &Operand,
    order: impl Fn(usize, usize) -> Ordering,
) -> BooleanArray {
    let wanted = match relation {
        Relation::Equal => Ordering::Equal,
        Relation::Less => Ordering::Less,
    };
    let test = |row| order(left.index(row), right.index(row)) == wanted;
    let bits = BooleanBuffer::collect_bool(Operand::count([left, right]), test);
    BooleanArray::new(bits, Operand::nulls([left, right]))
}

/// Numbers that no one type holds. Floats decide, unless they are too close to be trusted.
fn numbers(relation: Relation, left: &Operand, right: &Operand) -> Result<BooleanArray> {
    const DOUBT: f64 = 1e-14;
    let (near_left, near_right) = (cast(&left.array, &Float64)?, cast(&right.array, &Float64)?);
    let [a, b] = [&near_left, &near_right].map(|near| near.as_primitive::<Float64Type>().values());
    let has_decimal = left.data_type().is_decimal() || right.data_type().is_decimal();
    let exact_below = if has_decimal { 0.0 } else { 2f64.powi(f64::MANTISSA_DIGITS as i32) };
    Ok(by_order(relation, left, right, |i, j| {
        let (a, b) = (a[i], b[j]);
        let in_doubt = a.abs() >= exact_below && (a - b).abs() <= DOUBT * a.abs();
        let exactly = || Exact::at(&left.array, i)?.order(Exact::at(&right.array, j)?);
        let known = in_doubt.then(exactly).flatten().or(a.partial_cmp(&b));
        known.unwrap_or_else(|| a.is_nan().cmp(&b.is_nan()))
    }))
}

/// A finite number of any type, as `digits * 2^twos * 5^fives`.
#[derive(Clone, Copy)]
struct Exact {
    digits: i256,
    twos: i32,
    fives: i32,
}

impl Exact {
    fn at(array: &dyn Array, row: usize) -> Option<Self> {
        let (digits, twos, fives) = match Value::from_array(array, row).ok()? {
            Value::Integer(value) => (i256::from_i128(value), 0, 0),
            Value::Decimal { digits, scale } => (digits, -i32::from(scale), -i32::from(scale)),
            // What is this close to an integer or a decimal is zero, or else a normal float.
            Value::Float(value) if value.is_normal() => {
                let twos = (value.to_bits() >> 52 & 0x7ff) as i32 - 1075;
                (i256::from_i128((value / 2f64.powi(twos)) as i128), twos, 0)
            }
            _ => return None,
        };
        Some(Self { digits, twos, fives })
    }

    /// `None` if the numbers are too large to be brought to whole numbers of one unit.
    fn order(self, other: Self) -> Option<Ordering> {
        let (twos, fives) = (self.twos.min(other.twos), self.fives.min(other.fives));
        let power = |base, exponent: i32| i256::from_i128(base).checked_pow(exponent as u32);
        let whole = |number: Self| {
            let digits = number.digits.checked_mul(power(2, number.twos - twos)?)?;
            digits.checked_mul(power(5, number.fives - fives)?)
        };
        Some(whole(self)?.cmp(&whole(other)?))
    }
}
