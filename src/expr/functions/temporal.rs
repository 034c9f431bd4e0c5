//! Arithmetic on dates and times, and AT TIME ZONE.

use std::sync::Arc;

use arrow::array::{ArrayRef, ArrowNativeTypeOp, AsArray, Date32Array, Int64Array, new_null_array};
use arrow::compute::try_binary;
use arrow::datatypes::DataType::{self, *};
use arrow::datatypes::{
    Date32Type, Int64Type, IntervalMonthDayNano, IntervalMonthDayNanoType, IntervalUnit, TimeUnit,
};
use chrono::Months;

use super::Draft;
use super::arithmetic::by_arrow;
use super::calendar::{TIMESTAMP, clock_of, widen_date};
use super::clock::{Clock, map, ticks, typed};
use super::coerce::{adapt, unify};
use super::draft::overflow;
use crate::Result;
use crate::expr::Arithmetic::{self, Add, Multiply, Subtract};
use crate::expr::operand::Operand;
use crate::expr::{Bound, number};
use crate::value::{Value, nanos_per};

const INTERVAL: DataType = Interval(IntervalUnit::MonthDayNano);

pub(super) fn arithmetic(mut draft: Draft, operation: Arithmetic) -> Result<Bound> {
    // What is moved or scaled comes first.
    let rank = |data_type: &DataType| match data_type {
        Date32 | Date64 | Timestamp(..) => 3,
        Duration(_) => 2,
        other => u8::from(other.is_temporal()),
    };
    if matches!(operation, Add | Multiply) && rank(draft.data_type(0)) < rank(draft.data_type(1)) {
        draft.arguments.swap(0, 1);
    }
    // Text that is added is an interval, and text that is taken away may also be a time.
    if draft.data_type(1).is_string()
        && !adds_bare_number_to_date(&draft)
        && let Some(typed) = adapt(&draft.arguments[1], draft.data_type(0))
            .or_else(|| adapt(&draft.arguments[1], &INTERVAL))
    {
        draft.arguments[1] = typed;
    }
    match (draft.data_type(0).clone(), operation, draft.data_type(1).clone()) {
        (Null, _, other) | (other, _, Null) => Ok(Bound::constant(new_null_array(&other, 1))),
        (Date32 | Date64, Add | Subtract, days) if days.is_integer() => add_days(draft, operation),
        (Date32 | Date64, Subtract, Date32 | Date64) => days_between(draft),
        (Date32 | Date64 | Timestamp(..), Subtract, Date32 | Date64 | Timestamp(..))
        | (Duration(_), Add | Subtract, Duration(_)) => {
            unify(&mut draft, &[0, 1])?;
            by_arrow(draft, operation)
        }
        (Date32 | Date64 | Timestamp(..), Add | Subtract, Duration(unit)) => {
            let unit = refine(&mut draft, unit);
            draft.widen(1, &Duration(unit));
            by_arrow(draft, operation)
        }
        (Date32 | Date64 | Timestamp(..), Add | Subtract, Interval(_)) => shift(draft, operation),
        (duration @ Duration(_), Add | Subtract, Interval(_))
            if let Some(length) = adapt(&draft.arguments[1], &duration) =>
        {
            draft.arguments[1] = length;
            by_arrow(draft, operation)
        }
        (Interval(_), Add | Subtract, Interval(_)) => {
            (0..2).for_each(|side| draft.widen(side, &INTERVAL));
            by_arrow(draft, operation)
        }
        (Interval(_), Multiply, factor) if factor.is_integer() => {
            draft.widen(0, &INTERVAL);
            draft.widen(1, &Int64);
            by_arrow(draft, operation)
        }
        (duration @ Duration(_), Multiply, factor) if factor.is_integer() => {
            draft.widen(1, &Int64);
            Ok(draft.eager(duration.clone(), move |values| {
                let [lengths, factors] = Operand::arrays(values)?;
                typed(
                    try_binary(&ticks(&lengths)?, &ticks(&factors)?, i64::mul_checked)?,
                    &duration,
                )
            }))
        }
        _ => {
            Err(draft.mismatch("numbers, a date with days, or times with intervals or each other"))
        }
    }
}

/// `day + '1'` would add a second, where a day is more likely meant.
fn adds_bare_number_to_date(draft: &Draft) -> bool {
    matches!(draft.data_type(0), Date32 | Date64)
        && matches!(draft.arguments[1].value(), Some(Value::Text(text)) if number(text.trim()).is_some())
}

/// Makes the first argument a timestamp of `unit` or a finer one, which it returns.
fn refine(draft: &mut Draft, unit: TimeUnit) -> TimeUnit {
    let (unit, zone) = match draft.data_type(0) {
        Timestamp(own, zone) => (unit.max(*own), zone.clone()),
        _ => (unit.max(TimeUnit::Microsecond), None),
    };
    draft.widen(0, &Timestamp(unit, zone));
    unit
}

fn add_days(mut draft: Draft, operation: Arithmetic) -> Result<Bound> {
    draft.widen(0, &Date32);
    draft.widen(1, &Int64);
    let step = if operation == Add { i64::checked_add } else { i64::checked_sub };
    Ok(draft.eager(Date32, move |values| {
        let [dates, days] = Operand::arrays(values)?;
        let each = |date: i32, days| step(date.into(), days)?.try_into().ok();
        let (dates, days) = (dates.as_primitive::<Date32Type>(), days.as_primitive::<Int64Type>());
        let moved: Date32Array = try_binary(dates, days, |a, b| each(a, b).ok_or_else(overflow))?;
        Ok(Arc::new(moved))
    }))
}

fn days_between(mut draft: Draft) -> Result<Bound> {
    (0..2).for_each(|side| draft.widen(side, &Date32));
    Ok(draft.eager(Int64, |values| {
        let [ends, starts] = Operand::arrays(values)?;
        let [ends, starts] = [&ends, &starts].map(|dates| dates.as_primitive::<Date32Type>());
        let days: Int64Array = try_binary(ends, starts, |a, b| Ok(i64::from(a) - i64::from(b)))?;
        Ok(Arc::new(days))
    }))
}

/// Months and days move the wall time, and the rest of the interval moves the instant.
fn shift(mut draft: Draft, operation: Arithmetic) -> Result<Bound> {
    refine(&mut draft, TimeUnit::Microsecond);
    draft.widen(1, &INTERVAL);
    let (clock, result) = (clock_of(&draft, 0)?, draft.data_type(0).clone());
    let each = move |instant, by: IntervalMonthDayNano| {
        let by = if operation == Add { by } else { by.checked_neg()? };
        let tick = nanos_per(clock.unit);
        let rest = (by.nanoseconds % tick == 0).then_some(by.nanoseconds / tick)?;
        shift_days(clock, instant, by.months, by.days)?.checked_add(rest)
    };
    Ok(draft.eager(result.clone(), move |values| {
        let [moments, intervals] = Operand::arrays(values)?;
        let intervals = intervals.as_primitive::<IntervalMonthDayNanoType>();
        let moved =
            try_binary(&ticks(&moments)?, intervals, |a, b| each(a, b).ok_or_else(overflow));
        typed(moved?, &result)
    }))
}

fn shift_days(clock: Clock, instant: i64, months: i32, days: i32) -> Option<i64> {
    let by = Months::new(months.unsigned_abs());
    let wall = match (months, clock.wall(instant)?) {
        (0, _) if days == 0 => return Some(instant),
        (0, wall) => wall,
        (1.., wall) => clock.ticks(clock.date_time(wall)?.checked_add_months(by)?)?,
        (_, wall) => clock.ticks(clock.date_time(wall)?.checked_sub_months(by)?)?,
    };
    clock.instant(wall.checked_add(clock.per_day().checked_mul(days.into())?)?)
}

/// A zoned time becomes the naive time that the zone's clocks show, and a naive one the reverse.
pub(super) fn at_time_zone(mut draft: Draft) -> Result<Bound> {
    if let Some(null) = draft.null_result(&TIMESTAMP) {
        return Ok(null);
    }
    widen_date(&mut draft, 1);
    let zone = zone_name(&draft.constant_text(0, "zone")?.unwrap_or_default());
    let clock = Clock::new(clock_of(&draft, 1)?.unit, Some(&zone))?;
    let is_zoned = matches!(draft.data_type(1), Timestamp(_, Some(_)));
    let result = Timestamp(clock.unit, (!is_zoned).then(|| zone.into()));
    let convert = if is_zoned { Clock::wall } else { Clock::instant };
    Ok(draft.eager(result.clone(), move |values| -> Result<ArrayRef> {
        typed(map(&ticks(&values[1].array)?, |ticks| convert(clock, ticks))?, &result)
    }))
}

/// The zone's name as Arrow spells it, whatever its case.
fn zone_name(written: &str) -> String {
    let mut known = chrono_tz::TZ_VARIANTS.iter().map(|zone| zone.name());
    known.find(|name| name.eq_ignore_ascii_case(written.trim())).unwrap_or(written).to_owned()
}
