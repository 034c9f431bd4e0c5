//! Reads intervals and bytes as their labels write them, which Arrow's own casts do not.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, IntervalMonthDayNanoArray};
use arrow::compute::cast;
use arrow::compute::kernels::cast_utils::{
    IntervalParseConfig, IntervalUnit, parse_interval_month_day_nano_config,
};
use arrow::datatypes::{DataType, IntervalMonthDayNano};

use crate::Result;

/// Reads `2 days 3 hours` or `2 days 03:00:00`. As in DuckDB, a bare number is seconds.
pub(super) fn parse_interval(text: &str) -> Option<IntervalMonthDayNano> {
    let text = text.trim();
    let (counts, last) = text.split_at(text.rfind(' ').map_or(0, |space| space + 1));
    let parse = |text: &str| {
        parse_interval_month_day_nano_config(text, IntervalParseConfig::new(IntervalUnit::Second))
    };
    let Some((hours, rest)) = last.split_once(':') else { return parse(text).ok() };
    let (minutes, seconds) = rest.split_once(':').unwrap_or((rest, "0"));
    let sign = if hours.starts_with('-') { "-" } else { "" };
    parse(&format!("{counts}{hours} hours {sign}{minutes} minutes {sign}{seconds} seconds")).ok()
}

/// Each text as an interval, or null if it is none.
pub fn parse_intervals(texts: &ArrayRef) -> Result<ArrayRef> {
    let texts = cast(texts, &DataType::LargeUtf8)?;
    let intervals = texts.as_string::<i64>().iter().map(|text| parse_interval(text?));
    Ok(Arc::new(intervals.collect::<IntervalMonthDayNanoArray>()))
}

/// `\xFF` is that byte, and all else stands for itself.
pub fn parse_bytes(text: &str) -> Vec<u8> {
    let mut pieces = text.split("\\x");
    let mut bytes = Vec::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        match piece.split_at_checked(2).map(|(digits, rest)| (hex::decode(digits), rest)) {
            Some((Ok(byte), rest)) => bytes.extend(byte.into_iter().chain(rest.bytes())),
            _ => bytes.extend("\\x".bytes().chain(piece.bytes())),
        }
    }
    bytes
}
