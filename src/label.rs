//! Values as text, for column names and error messages.

use std::fmt::{self, Display, Formatter};

use arrow::array::timezone::Tz;
use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::{DataType, Decimal256Type, DecimalType};
use chrono::{DateTime, Datelike, NaiveDate, Offset, TimeZone};
use half::f16;

use crate::Result;
use crate::value::{NANOS_PER_DAY, NANOS_PER_SECOND, Value, locate, nanos};

/// An error message shows at most this many characters of a value.
const SHOWN_CHARACTERS: usize = 80;

/// The label of each value of an array of any type and layout. Null is `null`.
pub fn labels(array: &dyn Array) -> Result<Vec<String>> {
    (0..array.len())
        .map(|row| crate::interrupt::check_at(row).and_then(|()| label(array, row)))
        .collect()
}

/// The label of the value at `row`.
pub fn label(array: &dyn Array, row: usize) -> Result<String> {
    text(array, row, false)
}

/// The value at `row` as an error message shows it: its label, with text quoted and cut short.
pub fn show(array: &dyn Array, row: usize) -> String {
    let mut shown = text(array, row, true).unwrap_or_else(|error| error.to_string());
    if let Some((end, _)) = shown.char_indices().nth(SHOWN_CHARACTERS) {
        shown.replace_range(end.., "...");
    }
    shown
}

/// As [`show`], for a value that the caller wrote.
pub fn show_value(value: &Value) -> String {
    value.to_array().map_or_else(|_| format!("{value:?}"), |array| show(&array, 0))
}

/// Text inside a nested value is quoted, so that `['a, b']` and `['a', 'b']` stay distinct.
fn text(array: &dyn Array, row: usize, quoted: bool) -> Result<String> {
    let Some((array, row)) = locate(array, row) else { return Ok("null".into()) };
    let list =
        |items: ArrayRef| joined("[", (0..items.len()).map(|item| text(&items, item, true)), "]");
    match array.data_type() {
        DataType::List(_) => list(array.as_list::<i32>().value(row)),
        DataType::LargeList(_) => list(array.as_list::<i64>().value(row)),
        DataType::ListView(_) => list(array.as_list_view::<i32>().value(row)),
        DataType::LargeListView(_) => list(array.as_list_view::<i64>().value(row)),
        DataType::FixedSizeList(..) => list(array.as_fixed_size_list().value(row)),
        DataType::Struct(fields) => {
            let members = fields.iter().zip(array.as_struct().columns());
            joined("{", members.map(|(field, values)| member(field.name(), values, row)), "}")
        }
        DataType::Map(..) => {
            let entries = array.as_map().value(row);
            let entry = |at| member(&text(entries.column(0), at, true)?, entries.column(1), at);
            joined("{", (0..entries.len()).map(entry), "}")
        }
        DataType::Union(fields, _) => {
            let union = array.as_union();
            let chosen = fields.iter().filter(|(id, _)| *id == union.type_id(row));
            joined("{", chosen.map(|(_, field)| member(field.name(), &union.value(row), 0)), "}")
        }
        data_type => Ok(match Value::from_array(array, row)? {
            Value::Float(value) => Value::Float(shortest(value, data_type)).to_string(),
            value @ (Value::Text(_) | Value::Bytes(_)) if quoted => {
                format!("{:?}", value.to_string())
            }
            Value::Text(text) => text,
            value => value.to_string(),
        }),
    }
}

fn member(name: &str, values: &dyn Array, row: usize) -> Result<String> {
    Ok(format!("{name}: {}", text(values, row, true)?))
}

fn joined(open: &str, parts: impl Iterator<Item = Result<String>>, close: &str) -> Result<String> {
    Ok(format!("{open}{}{close}", parts.collect::<Result<Vec<_>>>()?.join(", ")))
}

/// The float with the fewest digits that a column of `float_type` stores as it stores `value`.
pub(crate) fn shortest(value: f64, float_type: &DataType) -> f64 {
    match float_type {
        DataType::Float32 => (value as f32).to_string().parse().ok(),
        DataType::Float16 => (0..5)
            .filter_map(|places| format!("{value:.places$e}").parse().ok())
            .find(|&short| f16::from_f64(short) == f16::from_f64(value)),
        _ => None,
    }
    .unwrap_or(value)
}

/// A value's label.
impl Display for Value {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("null"),
            Self::Boolean(value) => value.fmt(f),
            Self::Integer(value) => value.fmt(f),
            Self::Float(value) => f.write_str(&python_repr(*value)),
            Self::Decimal { digits, scale } => {
                f.write_str(&Decimal256Type::format_decimal(*digits, u8::MAX, *scale))
            }
            Self::Text(text) => f.write_str(text),
            Self::Bytes(bytes) => bytes.iter().try_for_each(|&byte| match byte {
                b' '..=b'~' if byte != b'\\' => write!(f, "{}", char::from(byte)),
                _ => write!(f, "\\x{byte:02X}"),
            }),
            Self::Date(days) => f.write_str(&date((*days).into())),
            Self::Time(nanoseconds) => f.write_str(&clock(*nanoseconds)),
            Self::Timestamp { ticks, unit, zone } => {
                f.write_str(&timestamp(nanos(*ticks, *unit), zone.as_deref()))
            }
            Self::Duration { ticks, unit } => {
                let (length, day) = (nanos(*ticks, *unit), i128::from(NANOS_PER_DAY));
                f.write_str(&interval(0, (length / day) as i64, (length % day) as i64))
            }
            Self::Interval { months, days, nanoseconds } => {
                f.write_str(&interval((*months).into(), (*days).into(), *nanoseconds))
            }
        }
    }
}

/// As Python's `repr`, except that -0.0 is `0.0`, since the two are one key.
fn python_repr(value: f64) -> String {
    // Rust changes to an exponent at the same magnitudes as Python.
    let text = format!("{:?}", value + 0.0).to_lowercase();
    match text.split_once('e').map(|(digits, exponent)| (digits, exponent.parse::<i32>())) {
        Some((digits, Ok(exponent))) => format!("{digits}e{exponent:+03}"),
        _ => text,
    }
}

/// Days since 1970 as `2020-01-02`.
pub(crate) fn date(days: i64) -> String {
    // The calendar repeats every 400 years, which brings any day into chrono's range.
    const CYCLE: i64 = 146_097;
    let date = NaiveDate::from_epoch_days(days.rem_euclid(CYCLE) as i32).unwrap_or_default();
    let year = i64::from(date.year()) + 400 * days.div_euclid(CYCLE);
    format!("{}{:04}-{:02}-{:02}", sign(year), year.abs(), date.month(), date.day())
}

/// `03:04:05.12`, with as much of a fraction as it needs.
pub(crate) fn clock(nanoseconds: i64) -> String {
    let seconds = (nanoseconds / NANOS_PER_SECOND).abs();
    let fraction = format!(".{:09}", (nanoseconds % NANOS_PER_SECOND).abs());
    let (hours, minutes, seconds) = (seconds / 3600, seconds / 60 % 60, seconds % 60);
    let fraction = fraction.trim_end_matches(['0', '.']);
    format!("{}{hours:02}:{minutes:02}:{seconds:02}{fraction}", sign(nanoseconds))
}

/// Nanoseconds since 1970 as days, and nanoseconds into the day.
pub(crate) fn split_day(instant: i128) -> (i64, i64) {
    let day = i128::from(NANOS_PER_DAY);
    (instant.div_euclid(day) as i64, instant.rem_euclid(day) as i64)
}

fn timestamp(instant: i128, zone: Option<&str>) -> String {
    let offset = zone.map(|zone| utc_offset(instant, zone).unwrap_or(0));
    let (days, time) = split_day(instant + i128::from(offset.unwrap_or(0)));
    let suffix = offset.map_or(String::new(), |offset| {
        let sign = if offset < 0 { '-' } else { '+' };
        format!("{sign}{}", clock(offset.abs()).trim_end_matches(":00"))
    });
    format!("{} {}{suffix}", date(days), clock(time))
}

/// In nanoseconds. `None` for an unknown zone or a year beyond its rules, which are shown in UTC.
fn utc_offset(instant: i128, zone: &str) -> Option<i64> {
    let seconds = instant.div_euclid(NANOS_PER_SECOND.into()) as i64;
    let utc = DateTime::from_timestamp(seconds, 0)?.naive_utc();
    let offset = zone.parse::<Tz>().ok()?.offset_from_utc_datetime(&utc).fix();
    Some(i64::from(offset.local_minus_utc()) * NANOS_PER_SECOND)
}

fn interval(months: i64, days: i64, nanoseconds: i64) -> String {
    let mut parts: Vec<String> = [(months / 12, "year"), (months % 12, "month"), (days, "day")]
        .into_iter()
        .filter(|(count, _)| *count != 0)
        .map(|(count, unit)| format!("{count} {unit}{}", if count.abs() == 1 { "" } else { "s" }))
        .collect();
    if nanoseconds != 0 || parts.is_empty() {
        parts.push(clock(nanoseconds));
    }
    parts.join(" ")
}

fn sign(number: i64) -> &'static str {
    if number < 0 { "-" } else { "" }
}
