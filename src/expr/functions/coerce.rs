//! How values of different types meet: a literal gives way, and the rest find a common type.

use arrow::datatypes::DataType::{self, *};
use arrow::datatypes::TimeUnit;

use super::clock::{Clock, parse_moment};
use super::{Draft, describe};
use crate::expr::{Bound, Operator};
use crate::types::{cast_exactly, common_type};
use crate::value::Value;
use crate::{Error, Result};

/// The same values as another type, in a plain layout. One that would change is an error.
pub(super) fn widen(bound: Bound, to: &DataType) -> Bound {
    if bound.field.data_type() == to {
        return bound;
    }
    let from = bound.data_type();
    let is_sure = from == to || from.is_null();
    let (column, target) = (bound.field.name().clone(), to.clone());
    let draft = Draft::new(Operator::Function("widen".into()), vec![bound]);
    let draft = if is_sure { draft.infallible() } else { draft };
    draft.eager(to.clone(), move |values| cast_exactly(&values[0].array, &target, &column))
}

/// A number that was written out, or any other constant, as `to` if that holds it exactly.
/// A computed number keeps its type, so that a CAST has its effect.
pub(super) fn adapt(constant: &Bound, to: &DataType) -> Option<Bound> {
    if constant.data_type().is_numeric() && !constant.is_literal() {
        return None;
    }
    let value = constant.value()?;
    let value = moment(&value, to).unwrap_or(value);
    value.exactly_as(to).map(Bound::constant)
}

/// As [`adapt`], where the type is also the result's: `1.0` stays a decimal beside an integer.
pub(super) fn adapt_in_kind(constant: &Bound, to: &DataType) -> Option<Bound> {
    let from = constant.data_type();
    let changes_kind = from.is_floating() || (from.is_decimal() && !to.is_floating());
    adapt(constant, to).filter(|_| !changes_kind)
}

/// A date, a timestamp or its text as a timestamp that can meet one of `beside`: without a zone of
/// its own, it is read on the clocks of that type's zone.
pub(super) fn moment(value: &Value, beside: &DataType) -> Option<Value> {
    let zone = match beside {
        Timestamp(_, zone) => zone.as_deref(),
        Date32 | Date64 => None,
        _ => return None,
    };
    let text = match value {
        Value::Text(_) | Value::Date(_) | Value::Timestamp { zone: None, .. } => value.to_string(),
        _ => return None,
    };
    let (wall, own_zone) = parse_moment(&text)?;
    if own_zone.is_some() && zone.is_none() {
        return None;
    }
    let is_coarse = wall.and_utc().timestamp_subsec_nanos() % 1000 == 0;
    let unit = if is_coarse { TimeUnit::Microsecond } else { TimeUnit::Nanosecond };
    let clock = Clock::new(unit, own_zone.or(zone)).ok()?;
    let ticks = clock.instant(clock.ticks(wall)?)?;
    Some(Value::Timestamp { ticks, unit, zone: zone.map(String::from) })
}

/// Brings the `chosen` arguments to their common type, and returns it.
pub(super) fn unify(draft: &mut Draft, chosen: &[usize]) -> Result<DataType> {
    // Columns come first, so that a constant only widens the type if it must.
    let mut order = chosen.to_vec();
    order.sort_by_key(|&argument| {
        let bound = &draft.arguments[argument];
        (bound.as_constant().is_some(), bound.is_literal(), bound.data_type().is_string())
    });
    let (mut common, mut decisive) = (Null, order[0]);
    for &argument in &order {
        let bound = &draft.arguments[argument];
        if let Some(adapted) = adapt_in_kind(bound, &common) {
            draft.arguments[argument] = adapted;
            continue;
        }
        let Some(wider) = common_type(&common, bound.data_type()) else {
            return Err(Error::Spec(format!(
                "{} mixes {}, which have no common type. CAST one of them",
                draft.name(),
                describe([&draft.arguments[decisive], bound])
            )));
        };
        if wider != common {
            (common, decisive) = (wider, argument);
        }
    }
    chosen.iter().for_each(|&argument| draft.widen(argument, &common));
    Ok(common)
}
