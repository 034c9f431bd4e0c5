//! The parts of dates and times, and truncation to them, on the clocks of the column's own zone.

use std::sync::Arc;

use arrow::array::{ArrayRef, ArrowNativeTypeOp, AsArray, Int64Array};
use arrow::compute::try_binary;
use arrow::datatypes::DataType::{self, *};
use arrow::datatypes::{Float64Type, Int64Type, TimeUnit};
use chrono::{Datelike, Days, NaiveDate, Weekday};

use super::Draft;
use super::clock::{Clock, nanoseconds, ticks, typed};
use super::day_table::DayTable;
use super::draft::overflow;
use crate::expr::Bound;
use crate::value::{NANOS_PER_SECOND, nanos_per};
use crate::{Error, Result};

pub(super) const TIMESTAMP: DataType = Timestamp(TimeUnit::Microsecond, None);

const MINUTE: i64 = 60 * NANOS_PER_SECOND;
const HOUR: i64 = 60 * MINUTE;

#[derive(Clone, Copy)]
enum Part {
    /// Its number, and the day on which it began.
    OfDate(fn(NaiveDate) -> i32, fn(NaiveDate) -> Option<NaiveDate>),
    /// Its length, and the length of what it is counted within, in nanoseconds.
    OfTime(i64, i64),
    /// Seconds since 1970.
    Epoch,
}

use Part::{Epoch, OfDate, OfTime};

static PARTS: &[(&[&str], Part)] = &[
    (&["millennium"], OfDate(|d| ordinal(d.year(), 1000), |d| first_of_years(d, 1000))),
    (&["century"], OfDate(|d| ordinal(d.year(), 100), |d| first_of_years(d, 100))),
    (&["decade"], OfDate(|d| d.year() / 10, |d| first_of_years(d, 10))),
    (&["year"], OfDate(|d| d.year(), |d| d.with_ordinal(1))),
    (
        &["isoyear"],
        OfDate(
            |d| d.iso_week().year(),
            |d| NaiveDate::from_isoywd_opt(d.iso_week().year(), 1, Weekday::Mon),
        ),
    ),
    (
        &["quarter"],
        OfDate(|d| d.quarter() as i32, |d| d.with_day(1)?.with_month0(d.month0() / 3 * 3)),
    ),
    (&["month"], OfDate(|d| d.month() as i32, |d| d.with_day(1))),
    (
        &["week", "weekofyear"],
        OfDate(
            |d| d.iso_week().week() as i32,
            |d| d.checked_sub_days(Days::new(d.weekday().num_days_from_monday().into())),
        ),
    ),
    (&["day", "dayofmonth"], OfDate(|d| d.day() as i32, Some)),
    (&["dayofweek", "dow", "weekday"], OfDate(|d| d.weekday().num_days_from_sunday() as i32, Some)),
    (&["isodow"], OfDate(|d| d.weekday().number_from_monday() as i32, Some)),
    (&["dayofyear", "doy"], OfDate(|d| d.ordinal() as i32, Some)),
    (&["hour"], OfTime(HOUR, 24 * HOUR)),
    (&["minute"], OfTime(MINUTE, HOUR)),
    (&["second"], OfTime(NANOS_PER_SECOND, MINUTE)),
    (&["millisecond"], OfTime(1_000_000, MINUTE)),
    (&["microsecond"], OfTime(1_000, MINUTE)),
    (&["epoch"], Epoch),
];

/// There is no century 0.
fn ordinal(year: i32, length: i32) -> i32 {
    if year > 0 { (year - 1) / length + 1 } else { year / length - 1 }
}

fn first_of_years(date: NaiveDate, length: i32) -> Option<NaiveDate> {
    NaiveDate::from_yo_opt(date.year() / length * length, 1)
}

pub(super) fn part_names() -> impl Iterator<Item = &'static str> {
    PARTS.iter().flat_map(|(names, _)| names.iter().copied())
}

/// The part that the first of two arguments names, or else the function itself.
fn part(draft: &Draft) -> Result<Part> {
    let written = if draft.arguments.len() == 2 { draft.constant_text(0, "part")? } else { None };
    let written = written.unwrap_or_else(|| draft.name().to_owned());
    let name = written.trim().to_lowercase();
    let singular = name.strip_suffix('s').unwrap_or(&name);
    let found = PARTS.iter().find(|(names, _)| names.contains(&singular));
    found.map(|(_, part)| *part).ok_or_else(|| {
        let known: Vec<_> = PARTS.iter().map(|(names, _)| names[0]).collect();
        Error::Spec(format!("a date has no part \"{written}\". Use one of {}", known.join(", ")))
    })
}

/// The clock of an argument that must be a date or a timestamp.
pub(super) fn clock_of(draft: &Draft, argument: usize) -> Result<Clock> {
    Clock::of(draft.data_type(argument)).ok_or_else(|| draft.mismatch("a date or a timestamp"))?
}

/// Makes a timestamp of an argument that is a date.
pub(super) fn widen_date(draft: &mut Draft, argument: usize) {
    if matches!(draft.data_type(argument), Date32 | Date64) {
        draft.widen(argument, &TIMESTAMP);
    }
}

/// `date_part('year', x)` and `year(x)`.
pub(super) fn date_part(draft: Draft) -> Result<Bound> {
    if let Some(null) = draft.null_result(&Int64) {
        return Ok(null);
    }
    let last = draft.arguments.len() - 1;
    Ok(match (part(&draft)?, draft.data_type(last)) {
        (Epoch, data_type) if data_type.is_temporal() => draft.eager(Float64, move |values| {
            let second = i128::from(NANOS_PER_SECOND);
            let seconds = |n: i128| (n / second) as f64 + (n % second) as f64 / second as f64;
            Ok(Arc::new(nanoseconds(&values[last].array)?.unary::<_, Float64Type>(seconds)))
        }),
        (OfDate(number, _), _) => {
            let (clock, table) = (clock_of(&draft, last)?, DayTable::default());
            draft.eager(Int64, move |values| {
                each_day(clock, &table, &values[last].array, |date| Some(number(date).into()))
            })
        }
        (OfTime(length, within), data_type) => {
            let clock = match data_type {
                Time32(unit) | Time64(unit) => Clock::new(*unit, None)?,
                _ => clock_of(&draft, last)?,
            };
            let tick = nanos_per(clock.unit);
            draft.eager(Int64, move |values| {
                // A day's nanoseconds are exact as floats, which divide faster.
                let (period, length) = (within / tick, length as f64);
                let number = |wall: i64| ((wall.rem_euclid(period) * tick) as f64 / length) as i64;
                Ok(Arc::new(clock.walls(&values[last].array)?.unary::<_, Int64Type>(number)))
            })
        }
        _ => return Err(draft.mismatch("a date or a time")),
    })
}

/// As in DuckDB, a date gives a timestamp.
pub(super) fn date_trunc(mut draft: Draft) -> Result<Bound> {
    if let Some(null) = draft.null_result(&TIMESTAMP) {
        return Ok(null);
    }
    widen_date(&mut draft, 1);
    let (part, clock, result) = (part(&draft)?, clock_of(&draft, 1)?, draft.data_type(1).clone());
    let table = DayTable::default();
    Ok(draft.eager(result.clone(), move |values| {
        typed(truncate(part, clock, &table, &values[1].array)?, &result)
    }))
}

fn truncate(part: Part, clock: Clock, table: &DayTable, moments: &ArrayRef) -> Result<Int64Array> {
    let length = match part {
        OfTime(length, _) => length,
        Epoch => NANOS_PER_SECOND,
        OfDate(_, start) => {
            let starts = each_day(clock, table, moments, |date| {
                clock.instants(clock.ticks(start(date)?.into())?).map(|(first, _)| first)
            })?;
            return Ok(starts.as_primitive().clone());
        }
    };
    // Going back from the instant keeps apart the two passes of an hour that repeats.
    let length = (length / nanos_per(clock.unit)).max(1);
    let (instants, walls) = (ticks(moments)?, clock.walls(moments)?);
    let start = |instant: i64, wall: i64| instant.sub_checked(wall.rem_euclid(length));
    Ok(try_binary(&instants, &walls, start)?)
}

fn each_day(
    clock: Clock,
    table: &DayTable,
    moments: &ArrayRef,
    compute: impl Fn(NaiveDate) -> Option<i64>,
) -> Result<ArrayRef> {
    table.look_up(&clock.days(moments)?, |days| {
        let each = |day| NaiveDate::from_epoch_days(day).and_then(&compute).ok_or_else(overflow);
        Ok(Arc::new(days.try_unary::<_, Int64Type, _>(each)?))
    })
}
