//! Literals and type names.

use arrow::datatypes::{DECIMAL128_MAX_PRECISION, DECIMAL256_MAX_PRECISION, DataType};
use sqlparser::ast::{self, ExactNumberInfo};

use crate::expr::{self, TYPE_NAMES};
use crate::value::Value;

/// The value, or what is wrong with it.
pub(super) fn literal(written: &ast::Value) -> Result<Value, String> {
    match written {
        ast::Value::Null => Ok(Value::Null),
        ast::Value::Boolean(value) => Ok(Value::Boolean(*value)),
        ast::Value::Number(digits, false) => number(digits),
        ast::Value::SingleQuotedString(text) => Ok(Value::Text(text.clone())),
        ast::Value::DollarQuotedString(text) => Ok(Value::Text(text.value.clone())),
        other => Err(format!("the literal {other} is not supported")),
    }
}

pub(super) fn number(written: &str) -> Result<Value, String> {
    expr::number(&written.replace('_', ""))
        .ok_or_else(|| format!("the number {written} is too long or too large"))
}

/// The type, or what is wrong with it.
pub(super) fn data_type(written: &ast::DataType) -> Result<DataType, String> {
    use ast::DataType::{Dec, Decimal, Numeric};
    if let Decimal(size) | Numeric(size) | Dec(size) = written {
        return decimal(size).ok_or_else(|| {
            format!("{written} needs 1 to 76 digits, and a scale that is no greater")
        });
    }
    let text = written.to_string().to_uppercase();
    let name = match text.as_str() {
        "BOOL" | "LOGICAL" => "BOOLEAN",
        "INT1" => "TINYINT",
        "INT2" | "INT16" | "SHORT" => "SMALLINT",
        "INT" | "INT4" | "INT32" | "SIGNED" => "INTEGER",
        "INT8" | "INT64" | "LONG" => "BIGINT",
        "UINT8" => "UTINYINT",
        "UINT16" => "USMALLINT",
        "UINT32" => "UINTEGER",
        "UINT64" => "UBIGINT",
        "HUGEINT" | "INT128" => return Ok(DataType::Decimal128(DECIMAL128_MAX_PRECISION, 0)),
        "REAL" | "FLOAT4" => "FLOAT",
        "FLOAT8" | "DOUBLE PRECISION" => "DOUBLE",
        text if is_text_type(text) => "VARCHAR",
        "BYTEA" | "BINARY" | "VARBINARY" => "BLOB",
        "TIMESTAMP(0)" => "TIMESTAMP_S",
        "TIMESTAMP(3)" => "TIMESTAMP_MS",
        "DATETIME" | "TIMESTAMP(6)" | "TIMESTAMP_US" | "TIMESTAMP WITHOUT TIME ZONE" => "TIMESTAMP",
        "TIMESTAMP(9)" => "TIMESTAMP_NS",
        "TIMESTAMP WITH TIME ZONE" => "TIMESTAMPTZ",
        name => name,
    };
    let found = TYPE_NAMES.iter().find(|(known, _)| *known == name);
    found.map(|(_, data_type)| data_type.clone()).ok_or_else(|| {
        let known: Vec<_> = TYPE_NAMES.iter().map(|(name, _)| *name).collect();
        format!("the type {written} is not supported. Use {} or DECIMAL(p, s)", known.join(", "))
    })
}

/// As in DuckDB, a length has no effect.
fn is_text_type(name: &str) -> bool {
    matches!(
        name.split_once('(').map_or(name, |(name, _length)| name),
        "VARCHAR"
            | "TEXT"
            | "STRING"
            | "BPCHAR"
            | "CHAR"
            | "CHARACTER"
            | "CHAR VARYING"
            | "CHARACTER VARYING"
    )
}

fn decimal(size: &ExactNumberInfo) -> Option<DataType> {
    let (digits, scale) = match *size {
        ExactNumberInfo::None => (18, 3),
        ExactNumberInfo::Precision(digits) => (digits, 0),
        ExactNumberInfo::PrecisionAndScale(digits, scale) => (digits, scale),
    };
    let digits = u8::try_from(digits).ok()?;
    let scale =
        i8::try_from(scale).ok().filter(|s| (0..=digits.into()).contains(&i16::from(*s)))?;
    match digits {
        1..=DECIMAL128_MAX_PRECISION => Some(DataType::Decimal128(digits, scale)),
        39..=DECIMAL256_MAX_PRECISION => Some(DataType::Decimal256(digits, scale)),
        _ => None,
    }
}
