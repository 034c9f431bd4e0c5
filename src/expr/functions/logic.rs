//! AND, OR, NOT and the tests for null.

use std::sync::Arc;

use arrow::array::{Array, AsArray, BooleanArray, UInt64Array};
use arrow::buffer::BooleanBuffer;
use arrow::compute::{self, and_kleene, or_kleene};
use arrow::datatypes::DataType::{Boolean, Null};

use super::coerce::widen;
use super::{Draft, describe};
use crate::expr::operand::Operand;
use crate::expr::rows::Rows;
use crate::expr::{Bound, Operator};
use crate::{Error, Result};

pub(in crate::expr) fn predicate(bound: Bound) -> Result<Bound> {
    match bound.data_type() {
        Boolean | Null => Ok(widen(bound, &Boolean)),
        _ => Err(Error::Spec(format!(
            "a test must be true or false, but this is {}. Compare it with something",
            describe([&bound])
        ))),
    }
}

/// A test's result for each row, of which only those in `needed` count, and only they can fail.
pub(super) fn test_where(
    test: &Bound,
    rows: &Rows,
    needed: &BooleanBuffer,
) -> Result<BooleanArray> {
    let on = |rows: &Rows| test.run(rows)?.into_array(rows.len());
    if !test.may_fail() || !needed.has_false() {
        return Ok(on(rows)?.as_boolean().clone());
    }
    let mut places = vec![0; rows.len()];
    needed.set_indices().zip(0..).for_each(|(row, place)| places[row] = place);
    let places = UInt64Array::new(places.into(), Some(needed.clone().into()));
    Ok(compute::take(&on(&rows.choose(needed))?, &places, None)?.as_boolean().clone())
}

/// The rows that are `wanted`, and so not null.
pub(super) fn rows_that_are(wanted: bool, results: &BooleanArray) -> BooleanBuffer {
    let matching = if wanted { results.values().clone() } else { !results.values() };
    results.nulls().map_or_else(|| matching.clone(), |nulls| &matching & nulls.inner())
}

/// AND and OR. A part cannot fail on a row that the parts before it have decided.
pub(super) fn connect(mut draft: Draft) -> Result<Bound> {
    draft.arguments = draft.arguments.into_iter().map(predicate).collect::<Result<_>>()?;
    let is_or = draft.operator == Operator::Or;
    let combine = if is_or { or_kleene } else { and_kleene };
    Ok(draft.infallible().lazy(Boolean, move |tests, rows| {
        let mut so_far = test_where(&tests[0], rows, &BooleanBuffer::new_set(rows.len()))?;
        for test in &tests[1..] {
            so_far = combine(&so_far, &test_where(test, rows, &!&rows_that_are(is_or, &so_far))?)?;
        }
        Ok(Operand::column(Arc::new(so_far)))
    }))
}

pub(super) fn not(mut draft: Draft) -> Result<Bound> {
    draft.arguments[0] = predicate(draft.arguments[0].clone())?;
    let kernel =
        |values: &[Operand]| Ok(Arc::new(compute::not(values[0].array.as_boolean())?) as _);
    Ok(draft.infallible().eager(Boolean, kernel))
}

pub(super) fn is_null(draft: Draft) -> Result<Bound> {
    let test =
        if draft.operator == Operator::IsNull { compute::is_null } else { compute::is_not_null };
    Ok(draft.infallible().eager(Boolean, move |values| Ok(Arc::new(test(&values[0].array)?))))
}
