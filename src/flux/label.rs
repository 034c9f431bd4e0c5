//! Column keys as Flux writes them.

use arrow::array::{Array, ArrayRef};
use arrow::datatypes::DataType;

use crate::Result;
use crate::label::{clock, date, label, shortest, show, split_day};
use crate::types::decoded_type;
use crate::value::{Value, nanos};

pub(super) fn key_label(key: &[ArrayRef], row: usize) -> Result<String> {
    Ok(key.iter().map(|column| part(column, row)).collect::<Result<Vec<_>>>()?.join("_"))
}

pub(super) fn show_key(key: &[ArrayRef], row: usize) -> String {
    format!("({})", key.iter().map(|column| show(column, row)).collect::<Vec<_>>().join(", "))
}

fn part(column: &dyn Array, row: usize) -> Result<String> {
    let data_type = decoded_type(column.data_type());
    if !data_type.is_floating() && !matches!(data_type, DataType::Timestamp(..)) {
        return label(column, row);
    }
    Ok(match Value::from_array(column, row)? {
        Value::Float(value) => float(shortest(value, data_type)),
        Value::Timestamp { ticks, unit, .. } => {
            let (days, time) = split_day(nanos(ticks, unit));
            let clock = clock(time);
            let (seconds, fraction) = clock.split_once('.').unwrap_or((&clock, ""));
            format!("{}T{seconds}.{fraction:0<9}Z", date(days))
        }
        null => null.to_string(),
    })
}

fn float(value: f64) -> String {
    let text = format!("{:E}", value + 0.0);
    match text.split_once('E').map(|(digits, exponent)| (digits, exponent.parse::<i32>())) {
        Some((digits, Ok(exponent))) => format!("{digits}E{exponent:+03}"),
        _ if value.is_nan() => text,
        _ if value > 0.0 => "+Inf".into(),
        _ => "-Inf".into(),
    }
}
