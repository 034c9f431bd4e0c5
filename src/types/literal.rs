//! One value as another type, when that type holds it exactly.

use arrow::array::timezone::Tz;
use arrow::array::{ArrayRef, new_null_array};
use arrow::compute::kernels::cast_utils::{string_to_datetime, string_to_time_nanoseconds};
use arrow::datatypes::{DataType, TimeUnit, i256};
use chrono::{DateTime, FixedOffset, TimeZone, Utc};

use super::common::digit_counts;
use super::digits::Digits;
use super::parse::{parse_bytes, parse_interval};
use super::{cast_rounding, decoded_type};
use crate::label::shortest;
use crate::value::{NANOS_PER_DAY, NANOS_PER_SECOND, Value, nanos, nanos_per};

impl Value {
    /// An array of this one value as `data_type`, or `None` if that type cannot hold it exactly.
    /// `2005.0` is the integer 2005, and `"2020-01-02"` is that date. Text is read as any type, but
    /// nothing else becomes text, and a boolean is no number.
    pub fn exactly_as(&self, data_type: &DataType) -> Option<ArrayRef> {
        if *self == Self::Null {
            return Some(new_null_array(data_type, 1));
        }
        let array = self.converted(decoded_type(data_type))?.to_array().ok()?;
        cast_rounding(&array, data_type, "").ok()
    }

    /// The same value in the kind and unit of `to`, so that only its range is left to check.
    fn converted(&self, to: &DataType) -> Option<Self> {
        use DataType::*;
        Some(match (self, to) {
            (Self::Boolean(_), Boolean) => self.clone(),
            (Self::Text(text), Boolean) => Self::Boolean(text.trim().to_lowercase().parse().ok()?),
            (Self::Text(_), Utf8 | LargeUtf8 | Utf8View) => self.clone(),
            (Self::Text(text), _) if is_bytes(to) => Self::Bytes(parse_bytes(text)),
            (Self::Bytes(_), _) if is_bytes(to) => self.clone(),
            (_, Float16 | Float32 | Float64) => Self::Float(self.float(to)?),
            _ if to.is_integer() => Self::Integer(self.digits()?.at_scale(0)?.to_i128()?),
            _ if to.is_numeric() => {
                let (_, scale) = digit_counts(to)?;
                Self::Decimal { digits: self.digits()?.at_scale(scale)?, scale }
            }
            (_, Date32 | Date64) => {
                Self::Date(whole(self.instant(None)?, NANOS_PER_DAY)?.try_into().ok()?)
            }
            (_, Timestamp(unit, zone)) => Self::Timestamp {
                ticks: ticks(self.instant(zone.as_deref())?, *unit)?,
                unit: *unit,
                zone: zone.as_deref().map(String::from),
            },
            (Self::Text(text), Time32(_) | Time64(_)) => {
                Self::Time(string_to_time_nanoseconds(text.trim()).ok()?).converted(to)?
            }
            (Self::Time(time), Time32(unit) | Time64(unit)) => {
                ticks((*time).into(), *unit).map(|_| self.clone())?
            }
            (Self::Text(text), Duration(_) | Interval(_)) => {
                let parts = parse_interval(text)?;
                let (months, days, nanoseconds) = (parts.months, parts.days, parts.nanoseconds);
                Self::Interval { months, days, nanoseconds }.converted(to)?
            }
            (_, Duration(unit)) => {
                Self::Duration { ticks: ticks(self.length()?, *unit)?, unit: *unit }
            }
            (Self::Interval { .. }, Interval(_)) => self.clone(),
            (Self::Duration { .. }, Interval(_)) => {
                let (length, day) = (self.length()?, i128::from(NANOS_PER_DAY));
                let days = (length / day).try_into().ok()?;
                Self::Interval { months: 0, days, nanoseconds: (length % day) as i64 }
            }
            _ => return None,
        })
    }

    pub(super) fn digits(&self) -> Option<Digits> {
        match self {
            Self::Integer(value) => Some(Digits::new(i256::from_i128(*value), 0)),
            Self::Decimal { digits, scale } => Some(Digits::new(*digits, (*scale).into())),
            Self::Float(value) => Digits::of_float(*value),
            Self::Text(text) => Digits::parse(text.trim()),
            _ => None,
        }
    }

    /// A narrow float holds the value that it stores, and the one that it prints as.
    fn float(&self, to: &DataType) -> Option<f64> {
        let value = match (self, self.digits()) {
            (Self::Float(value), _) => *value,
            (_, Some(digits)) => digits.to_float()?,
            (Self::Text(word), None) if !word.contains(char::is_numeric) => {
                word.trim().parse().ok()?
            }
            _ => return None,
        };
        let stored = match to {
            DataType::Float16 => half::f16::from_f64(value).into(),
            DataType::Float32 => (value as f32).into(),
            _ => value,
        };
        let prints_the_same = value.fract() != 0.0 && shortest(stored, to) == value;
        (stored == value || value.is_nan() || prints_the_same).then_some(stored)
    }

    /// Nanoseconds since 1970. A time without a zone is read on the clocks of `zone`, and one
    /// with a zone has no meaning without.
    fn instant(&self, zone: Option<&str>) -> Option<i128> {
        let (instant, is_zoned) = match self {
            Self::Date(days) => (i128::from(*days) * i128::from(NANOS_PER_DAY), false),
            Self::Timestamp { ticks, unit, zone } => (nanos(*ticks, *unit), zone.is_some()),
            Self::Text(text) => {
                let in_utc = string_to_datetime(&Utc, text.trim()).ok()?;
                let elsewhere =
                    string_to_datetime(&FixedOffset::east_opt(60)?, text.trim()).ok()?;
                (since_1970(&in_utc), in_utc == elsewhere)
            }
            _ => return None,
        };
        match (is_zoned, zone) {
            (true, None) => None,
            (false, Some(zone)) => {
                let second = i128::from(NANOS_PER_SECOND);
                let wall = DateTime::from_timestamp(instant.div_euclid(second) as i64, 0)?;
                let local = zone.parse::<Tz>().ok()?.from_local_datetime(&wall.naive_utc());
                Some(since_1970(&local.single()?) + instant.rem_euclid(second))
            }
            _ => Some(instant),
        }
    }

    /// In nanoseconds. Months have none.
    fn length(&self) -> Option<i128> {
        match *self {
            Self::Duration { ticks, unit } => Some(nanos(ticks, unit)),
            Self::Interval { months: 0, days, nanoseconds } => {
                Some(i128::from(days) * i128::from(NANOS_PER_DAY) + i128::from(nanoseconds))
            }
            _ => None,
        }
    }
}

fn is_bytes(data_type: &DataType) -> bool {
    use DataType::{Binary, BinaryView, FixedSizeBinary, LargeBinary};
    matches!(data_type, Binary | LargeBinary | BinaryView | FixedSizeBinary(_))
}

fn since_1970(time: &DateTime<impl TimeZone>) -> i128 {
    nanos(time.timestamp(), TimeUnit::Second) + i128::from(time.timestamp_subsec_nanos())
}

fn ticks(nanoseconds: i128, unit: TimeUnit) -> Option<i64> {
    whole(nanoseconds, nanos_per(unit))
}

fn whole(nanoseconds: i128, step: i64) -> Option<i64> {
    let step = i128::from(step);
    (nanoseconds % step == 0).then(|| (nanoseconds / step).try_into().ok())?
}
