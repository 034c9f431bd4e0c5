//! Instants, and what the clocks of a zone show at them.

use arrow::array::timezone::Tz;
use arrow::array::{Array, ArrayRef, AsArray, Date32Array, Decimal128Array, Int64Array};
use arrow::compute::cast;
use arrow::datatypes::DataType::{self, *};
use arrow::datatypes::{Date32Type, Int64Type, IntervalMonthDayNanoType, IntervalUnit, TimeUnit};
use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime, Offset, TimeZone};

use super::draft::overflow;
use crate::value::{NANOS_PER_DAY, NANOS_PER_SECOND, nanos, nanos_per};
use crate::{Error, Result};

const SECONDS_PER_DAY: i64 = 86_400;

/// Reads ticks of one unit in one zone. A *wall* time is what that zone's clocks show, counted as
/// if it were UTC.
#[derive(Clone, Copy)]
pub(super) struct Clock {
    pub unit: TimeUnit,
    /// `None` where wall times are the instants: without a zone, and in UTC.
    zone: Option<Tz>,
}

impl Clock {
    pub fn new(unit: TimeUnit, zone: Option<&str>) -> Result<Self> {
        let zone = zone.filter(|zone| !matches!(*zone, "UTC" | "+00:00")).map(|zone| {
            zone.parse().map_err(|_| {
                Error::Spec(format!(
                    "there is no time zone \"{zone}\". Write it as 'Europe/Paris', 'UTC' or '+02:00'"
                ))
            })
        });
        Ok(Self { unit, zone: zone.transpose()? })
    }

    /// The clock of a date or a timestamp. A date's [`ticks`] are seconds.
    pub fn of(data_type: &DataType) -> Option<Result<Self>> {
        match data_type {
            Date32 => Some(Self::new(TimeUnit::Second, None)),
            Date64 => Some(Self::new(TimeUnit::Millisecond, None)),
            Timestamp(unit, zone) => Some(Self::new(*unit, zone.as_deref())),
            _ => None,
        }
    }

    pub fn per_second(self) -> i64 {
        NANOS_PER_SECOND / nanos_per(self.unit)
    }

    pub fn per_day(self) -> i64 {
        self.per_second() * SECONDS_PER_DAY
    }

    pub fn wall(self, instant: i64) -> Option<i64> {
        let Some(zone) = self.zone else { return Some(instant) };
        let offset = zone.offset_from_utc_datetime(&self.date_time(instant)?);
        instant.checked_add(self.offset(&offset))
    }

    /// As in DuckDB, a repeated time is its second pass, and a skipped one lies past the gap.
    pub fn instant(self, wall: i64) -> Option<i64> {
        self.instants(wall).map(|(_, last)| last)
    }

    /// The first and the last instant at which the clocks show `wall`.
    pub fn instants(self, wall: i64) -> Option<(i64, i64)> {
        let Some(zone) = self.zone else { return Some((wall, wall)) };
        let shown = self.date_time(wall)?;
        let offsets = zone.offset_from_local_datetime(&shown);
        let (first, last) = offsets.earliest().zip(offsets.latest()).or_else(|| {
            let day_before = shown.checked_sub_days(chrono::Days::new(1))?;
            let before_gap = zone.offset_from_utc_datetime(&day_before);
            Some((before_gap, before_gap))
        })?;
        wall.checked_sub(self.offset(&first)).zip(wall.checked_sub(self.offset(&last)))
    }

    pub fn date_time(self, ticks: i64) -> Option<NaiveDateTime> {
        let fraction = ticks.rem_euclid(self.per_second()) * nanos_per(self.unit);
        let seconds = ticks.div_euclid(self.per_second());
        Some(DateTime::from_timestamp(seconds, fraction as u32)?.naive_utc())
    }

    pub fn ticks(self, time: NaiveDateTime) -> Option<i64> {
        let fraction = i64::from(time.and_utc().timestamp_subsec_nanos()) / nanos_per(self.unit);
        let whole = i128::from(time.and_utc().timestamp()) * i128::from(self.per_second());
        (whole + i128::from(fraction)).try_into().ok()
    }

    /// The wall time of each date or timestamp.
    pub fn walls(self, moments: &ArrayRef) -> Result<Int64Array> {
        let instants = ticks(moments)?;
        if self.zone.is_none() { Ok(instants) } else { map(&instants, |at| self.wall(at)) }
    }

    /// The day of each date or timestamp.
    pub fn days(self, moments: &ArrayRef) -> Result<Date32Array> {
        /// A constant divisor is several times faster.
        fn floor<const PER_SECOND: i64>(walls: &Int64Array) -> Result<Date32Array> {
            let day = |wall: i64| wall.div_euclid(PER_SECOND * SECONDS_PER_DAY);
            Ok(walls.try_unary(|wall| day(wall).try_into().map_err(|_| overflow()))?)
        }
        if let Some(days) = moments.as_primitive_opt::<Date32Type>() {
            return Ok(days.clone());
        }
        let walls = self.walls(moments)?;
        match self.unit {
            TimeUnit::Second => floor::<1>(&walls),
            TimeUnit::Millisecond => floor::<1_000>(&walls),
            TimeUnit::Microsecond => floor::<1_000_000>(&walls),
            TimeUnit::Nanosecond => floor::<1_000_000_000>(&walls),
        }
    }

    fn offset(self, offset: &impl Offset) -> i64 {
        i64::from(offset.fix().local_minus_utc()) * self.per_second()
    }
}

/// Maps the values that are not null. `None` is an overflow.
pub(super) fn map(ticks: &Int64Array, each: impl Fn(i64) -> Option<i64>) -> Result<Int64Array> {
    Ok(ticks.try_unary(|ticks| each(ticks).ok_or_else(overflow))?)
}

/// The numbers that stand for dates, times or durations: seconds for a date32.
pub(super) fn ticks(array: &ArrayRef) -> Result<Int64Array> {
    Ok(match array.as_primitive_opt::<Date32Type>() {
        Some(days) => days.unary(|day| i64::from(day) * SECONDS_PER_DAY),
        None => cast(array, &Int64)?.as_primitive::<Int64Type>().clone(),
    })
}

/// Ticks as a temporal type of 64 bits.
pub(super) fn typed(ticks: Int64Array, to: &DataType) -> Result<ArrayRef> {
    Ok(cast(&ticks, to)?)
}

/// Any temporal values as nanoseconds, which cannot overflow. A month has 30 days, as in DuckDB.
pub(super) fn nanoseconds(array: &ArrayRef) -> Result<Decimal128Array> {
    let unit = match array.data_type() {
        Timestamp(unit, _) | Time32(unit) | Time64(unit) | Duration(unit) => *unit,
        Date32 => TimeUnit::Second,
        Date64 => TimeUnit::Millisecond,
        _ => {
            let intervals = cast(array, &Interval(IntervalUnit::MonthDayNano))?;
            return Ok(intervals.as_primitive::<IntervalMonthDayNanoType>().unary(|interval| {
                let days = i128::from(interval.months) * 30 + i128::from(interval.days);
                days * i128::from(NANOS_PER_DAY) + i128::from(interval.nanoseconds)
            }));
        }
    };
    Ok(ticks(array)?.unary(|ticks| nanos(ticks, unit)))
}

/// Reads a date, perhaps with a time and then perhaps a zone, as leniently as DuckDB does.
pub(super) fn parse_moment(text: &str) -> Option<(NaiveDateTime, Option<&str>)> {
    let mut dates = ["%Y-%m-%d", "%Y/%m/%d"].into_iter();
    let (date, rest) =
        dates.find_map(|format| NaiveDate::parse_and_remainder(text.trim(), format).ok())?;
    if rest.is_empty() {
        return Some((date.into(), None));
    }
    let rest = rest.strip_prefix([' ', 'T'])?;
    let mut times = ["%H:%M:%S%.f", "%H:%M"].into_iter();
    let (time, zone) =
        times.find_map(|format| NaiveTime::parse_and_remainder(rest, format).ok())?;
    let zone = match zone.trim_start() {
        "" => None,
        "Z" | "z" => Some("UTC"),
        zone => Some(zone.parse::<Tz>().ok().map(|_| zone)?),
    };
    Some((date.and_time(time), zone))
}
