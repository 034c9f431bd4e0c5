//! Comparisons, and the functions that are made of them.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BooleanArray, new_empty_array};
use arrow::compute::kernels::zip::zip;
use arrow::compute::{self, and_kleene};
use arrow::datatypes::DataType::Boolean;

use super::coerce::{adapt, moment, unify};
use super::logic::rows_that_are;
use super::order::{Relation, relate};
use super::{Draft, describe};
use crate::expr::operand::Operand;
use crate::expr::{Bound, Comparison, Operator, number};
use crate::value::Value;
use crate::{Error, Result};

pub(super) fn bind(mut draft: Draft) -> Result<Bound> {
    let Operator::Compare(test) = draft.operator else { return Err(draft.mismatch("a test")) };
    align(&mut draft, test)?;
    Ok(draft
        .infallible()
        .eager(Boolean, move |values| Ok(Arc::new(compare(test, &values[0], &values[1])?))))
}

pub(super) fn between(mut draft: Draft) -> Result<Bound> {
    align(&mut draft, Comparison::Less)?;
    Ok(draft.infallible().eager(Boolean, |values| {
        let count = Operand::count(values);
        let above = compare_all(Comparison::GreaterOrEqual, &values[0], &values[1], count)?;
        let below = compare_all(Comparison::LessOrEqual, &values[0], &values[2], count)?;
        Ok(Arc::new(and_kleene(&above, &below)?))
    }))
}

pub(super) fn nullif(mut draft: Draft) -> Result<Bound> {
    align(&mut draft, Comparison::Equal)?;
    let data_type = draft.data_type(0).clone();
    Ok(draft.infallible().eager(data_type, |values| {
        let equal = compare(Comparison::Equal, &values[0], &values[1])?;
        let value = values[0].clone().into_array(equal.len())?;
        Ok(compute::nullif(&value, &equal)?)
    }))
}

/// `least` and `greatest`, which skip nulls.
pub(super) fn extreme(mut draft: Draft) -> Result<Bound> {
    let all: Vec<_> = (0..draft.arguments.len()).collect();
    let data_type = unify(&mut draft, &all)?;
    let beats = if draft.name() == "least" { Comparison::Less } else { Comparison::Greater };
    check_comparable(&draft.arguments[0], &draft.arguments[0])?;
    Ok(draft.infallible().eager(data_type, move |values| {
        let mut best: ArrayRef = values[0].clone().into_array(Operand::count(values))?;
        for value in &values[1..] {
            let better = compare(beats, value, &Operand::column(best.clone()))?;
            let better = &rows_that_are(true, &better) | compute::is_null(&best)?.values();
            best = zip(&BooleanArray::from(better), value, &best)?;
        }
        Ok(best)
    }))
}

/// Readies the first argument to be compared with each of the others.
pub(super) fn align(draft: &mut Draft, test: Comparison) -> Result<()> {
    let Some((value, others)) = draft.arguments.split_first_mut() else { return Ok(()) };
    let decisive = others.iter().find(|other| !other.data_type().is_null());
    if let Some(other) = decisive
        && value.as_constant().is_some()
        && (other.as_constant().is_none() || value.data_type().is_string())
        // NULLIF returns its first argument, so a number must stay as it is.
        && !(matches!(draft.operator, Operator::Function(_)) && value.data_type().is_numeric())
    {
        give_way(value, other, test);
    }
    for other in others {
        give_way(other, value, test);
        if other.data_type() != value.data_type() || value.data_type().is_nested() {
            check_comparable(value, other)?;
        }
    }
    Ok(())
}

/// A constant takes the other side's type if that holds it, and else one that compares with it.
fn give_way(constant: &mut Bound, other: &Bound, test: Comparison) {
    use Comparison::{Distinct, Equal, NotDistinct, NotEqual};
    let to = other.data_type();
    if constant.data_type() == to {
        return;
    }
    let comparable = || {
        let value = match constant.value()? {
            Value::Text(text) if to.is_numeric() => number(text.trim())?,
            Value::Text(_) if *to == Boolean => constant.clone().cast(to, false).ok()?.value()?,
            // Text has another order than numbers, so only equality can be meant.
            number @ (Value::Integer(_) | Value::Decimal { .. })
                if to.is_string() && matches!(test, Equal | NotEqual | Distinct | NotDistinct) =>
            {
                return Value::Text(number.to_string()).exactly_as(to).map(Bound::constant);
            }
            value => moment(&value, to)?,
        };
        Bound::literal(&value).ok()
    };
    if let Some(adapted) = adapt(constant, to).or_else(comparable) {
        *constant = adapted;
    }
}

fn check_comparable(left: &Bound, right: &Bound) -> Result<()> {
    let empty = |bound: &Bound| Operand::column(new_empty_array(bound.data_type()));
    relate(Relation::Less, &empty(left), &empty(right)).map(drop).map_err(|_| {
        let sides = describe([left, right]);
        Error::Spec(format!("{sides} cannot be compared. Correct the value, or CAST one side"))
    })
}

/// As [`compare`], with `count` results even if both sides are scalars.
pub(super) fn compare_all(
    test: Comparison,
    left: &Operand,
    right: &Operand,
    count: usize,
) -> Result<BooleanArray> {
    let array = Arc::new(compare(test, left, right)?);
    let results = Operand { array, is_scalar: left.is_scalar && right.is_scalar };
    Ok(results.into_array(count)?.as_boolean().clone())
}

fn compare(test: Comparison, left: &Operand, right: &Operand) -> Result<BooleanArray> {
    let negated = |results: Result<BooleanArray>| Ok(compute::not(&results?)?);
    match test {
        Comparison::Equal => relate(Relation::Equal, left, right),
        Comparison::Less => relate(Relation::Less, left, right),
        Comparison::Greater => relate(Relation::Less, right, left),
        Comparison::NotEqual => negated(relate(Relation::Equal, left, right)),
        Comparison::GreaterOrEqual => negated(relate(Relation::Less, left, right)),
        Comparison::LessOrEqual => negated(relate(Relation::Less, right, left)),
        Comparison::Distinct => negated(compare(Comparison::NotDistinct, left, right)),
        Comparison::NotDistinct => {
            let equal = rows_that_are(true, &relate(Relation::Equal, left, right)?);
            let nulls = |side: &Operand| {
                side.with(Arc::new(compute::is_null(&side.array)?)).into_array(equal.len())
            };
            let both_null =
                nulls(left)?.as_boolean().values() & nulls(right)?.as_boolean().values();
            Ok((&equal | &both_null).into())
        }
    }
}
