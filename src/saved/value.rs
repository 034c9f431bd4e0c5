//! Keys and fills in a saved spec. Whatever JSON, or a tool that rewrites it, could blur has its
//! type spelled out and its digits in a string.

use arrow::array::timezone::Tz;
use arrow::datatypes::TimeUnit;
use chrono::NaiveDate;
use serde_json::json;

use super::Json;
use super::reader::{Fields, Part};
use crate::Result;
use crate::value::Value;

/// Every JSON reader keeps integers below this exactly.
const SAFE_INTEGER: u128 = 1 << 53;

const UNITS: [(&str, TimeUnit); 4] = [
    ("s", TimeUnit::Second),
    ("ms", TimeUnit::Millisecond),
    ("us", TimeUnit::Microsecond),
    ("ns", TimeUnit::Nanosecond),
];

pub fn write(value: &Value) -> Json {
    let unit_name = |unit| UNITS.iter().find(|(_, known)| known == unit).map(|(name, _)| name);
    match value {
        Value::Null => Json::Null,
        Value::Boolean(flag) => json!(flag),
        Value::Text(text) => json!(text),
        Value::Integer(number) if number.unsigned_abs() < SAFE_INTEGER => json!(number),
        Value::Integer(number) => json!({"type": "integer", "value": number.to_string()}),
        Value::Float(number) => json!({"type": "float", "value": format!("{number:?}")}),
        Value::Decimal { digits, scale } => {
            json!({"type": "decimal", "digits": digits.to_string(), "scale": scale})
        }
        Value::Bytes(bytes) => json!({"type": "bytes", "hex": hex::encode(bytes)}),
        Value::Date(days) => match date_text(*days) {
            Some(text) => json!({"type": "date", "value": text}),
            None => json!({"type": "date", "days": days}),
        },
        Value::Time(nanoseconds) => json!({"type": "time", "nanoseconds": nanoseconds.to_string()}),
        Value::Timestamp { ticks, unit, zone } => json!({
            "type": "timestamp", "ticks": ticks.to_string(), "unit": unit_name(unit), "zone": zone
        }),
        Value::Duration { ticks, unit } => {
            json!({"type": "duration", "ticks": ticks.to_string(), "unit": unit_name(unit)})
        }
        Value::Interval { months, days, nanoseconds } => json!({
            "type": "interval", "months": months, "days": days,
            "nanoseconds": nanoseconds.to_string()
        }),
    }
}

pub fn read(part: Part) -> Result<Value> {
    match &part.json {
        Json::Null => Ok(Value::Null),
        Json::Bool(flag) => Ok(Value::Boolean(*flag)),
        Json::String(_) => part.text().map(Value::Text),
        Json::Object(_) => part.object(|fields| {
            let value = read_typed(fields)?;
            value.to_array().map(|_| value).map_err(|error| fields.error(error))
        }),
        _ => part.read("a string, a whole number, or an object with a \"type\"", |json| {
            json.as_number()?.as_i128().map(Value::Integer)
        }),
    }
}

fn read_typed(fields: &mut Fields) -> Result<Value> {
    let kind = fields.required("type")?;
    Ok(match kind.json.as_str().unwrap_or_default() {
        "integer" => Value::Integer(fields.required("value")?.digits()?),
        "float" => Value::Float(
            fields.required("value")?.parsed("a number in a string", |text| text.parse().ok())?,
        ),
        "decimal" => {
            let digits = fields.required("digits")?.digits()?;
            Value::Decimal { digits, scale: fields.required("scale")?.number()? }
        }
        "bytes" => Value::Bytes(
            fields.required("hex")?.parsed("pairs of hex digits", |text| hex::decode(text).ok())?,
        ),
        "date" => match fields.optional("days", Part::number)? {
            Some(days) => Value::Date(days),
            None => read_date(&fields.required("value")?)?,
        },
        "time" => Value::Time(fields.required("nanoseconds")?.digits()?),
        "timestamp" => Value::Timestamp {
            ticks: fields.required("ticks")?.digits()?,
            unit: read_unit(&fields.required("unit")?)?,
            zone: fields.optional("zone", read_zone)?,
        },
        "duration" => Value::Duration {
            ticks: fields.required("ticks")?.digits()?,
            unit: read_unit(&fields.required("unit")?)?,
        },
        "interval" => Value::Interval {
            months: fields.required("months")?.number()?,
            days: fields.required("days")?.number()?,
            nanoseconds: fields.required("nanoseconds")?.digits()?,
        },
        _ => {
            return Err(kind.expected(
                "integer, float, decimal, bytes, date, time, timestamp, duration or interval",
            ));
        }
    })
}

fn read_zone(part: Part) -> Result<String> {
    part.parsed("a known time zone", |zone| zone.parse::<Tz>().ok().map(|_| zone.to_owned()))
}

fn read_unit(part: &Part) -> Result<TimeUnit> {
    let unit = |name: &str| UNITS.iter().find(|(known, _)| *known == name).map(|(_, unit)| *unit);
    part.parsed("s, ms, us or ns", unit)
}

/// `2020-01-02`, for the years that have four digits.
pub fn date_text(days: i32) -> Option<String> {
    NaiveDate::from_epoch_days(days).map(|date| date.to_string()).filter(|text| text.len() == 10)
}

pub fn read_date(part: &Part) -> Result<Value> {
    part.parsed("a date such as \"2020-01-02\"", |text| {
        let days = text.parse::<NaiveDate>().ok()?.to_epoch_days();
        (date_text(days)? == text).then_some(Value::Date(days))
    })
}
