//! Expressions as SQL text. It follows DuckDB, because that text names unaliased columns.

use std::collections::HashSet;
use std::fmt::{self, Display, Formatter};
use std::sync::LazyLock;

use arrow::datatypes::{DataType, TimeUnit};

use super::{Arithmetic, Call, Comparison, Expr, Operator};
use crate::value::Value;

/// The words that DuckDB quotes when they are names.
static KEYWORDS: LazyLock<HashSet<&str>> =
    LazyLock::new(|| include_str!("keywords.txt").split_whitespace().collect());

/// The SQL name of each type that CAST takes, decimals aside.
pub static TYPE_NAMES: LazyLock<[(&str, DataType); 21]> = LazyLock::new(|| {
    use DataType::*;
    [
        ("BOOLEAN", Boolean),
        ("TINYINT", Int8),
        ("SMALLINT", Int16),
        ("INTEGER", Int32),
        ("BIGINT", Int64),
        ("UTINYINT", UInt8),
        ("USMALLINT", UInt16),
        ("UINTEGER", UInt32),
        ("UBIGINT", UInt64),
        ("FLOAT", Float32),
        ("DOUBLE", Float64),
        ("VARCHAR", Utf8),
        ("BLOB", Binary),
        ("DATE", Date32),
        ("TIME", Time64(TimeUnit::Microsecond)),
        ("TIMESTAMP_S", Timestamp(TimeUnit::Second, None)),
        ("TIMESTAMP_MS", Timestamp(TimeUnit::Millisecond, None)),
        ("TIMESTAMP", Timestamp(TimeUnit::Microsecond, None)),
        ("TIMESTAMP_NS", Timestamp(TimeUnit::Nanosecond, None)),
        ("TIMESTAMPTZ", Timestamp(TimeUnit::Microsecond, Some("UTC".into()))),
        ("INTERVAL", Interval(arrow::datatypes::IntervalUnit::MonthDayNano)),
    ]
});

/// A name as SQL writes it: in double quotes unless it is a plain word.
pub struct Quoted<'a>(pub &'a str);

impl Display for Quoted<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let name = self.0;
        let is_word = name.starts_with(|c: char| !c.is_ascii_digit())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if is_word && !KEYWORDS.contains(name.to_ascii_lowercase().as_str()) {
            f.write_str(name)
        } else {
            write!(f, "\"{}\"", name.replace('"', "\"\""))
        }
    }
}

impl Display for Expr {
    #[recursive::recursive]
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Column(name) => Quoted(name).fmt(f),
            Self::Identifier(identifier) => match &identifier.table {
                Some(table) => write!(f, "{}.{}", Quoted(table), Quoted(&identifier.name)),
                None => Quoted(&identifier.name).fmt(f),
            },
            Self::Literal(value) => write_literal(f, value),
            Self::Call(call) => call.fmt(f),
            Self::Aggregate(call) => call.to_call().fmt(f),
        }
    }
}

impl Display for Call {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match (&self.operator, self.arguments.as_slice()) {
            (Operator::Negate, [value]) => write!(f, "(-({value}))"),
            (Operator::Not, [value]) => write!(f, "(NOT {value})"),
            (test @ (Operator::IsNull | Operator::IsNotNull), [value]) => {
                write!(f, "({value} {})", test.symbol())
            }
            (Operator::In, [value, list @ ..]) => {
                write!(f, "({value} IN ({}))", Joined(list, ", "))
            }
            (Operator::Between, [value, low, high]) => {
                write!(f, "({value} BETWEEN {low} AND {high})")
            }
            (Operator::Case, [branches @ .., otherwise]) => {
                f.write_str("CASE ")?;
                for [test, result] in branches.as_chunks().0 {
                    write!(f, " WHEN ({test}) THEN ({result})")?;
                }
                write!(f, " ELSE {otherwise} END")
            }
            (cast @ Operator::Cast { to, .. }, [value]) => {
                write!(f, "{}({value} AS {})", cast.symbol(), sql_type(to))
            }
            (Operator::Function(name), all) if name == "coalesce" => {
                write!(f, "COALESCE({})", Joined(all, ", "))
            }
            (Operator::Function(name), all) => write!(f, "{}({})", Quoted(name), Joined(all, ", ")),
            (Operator::Aggregate { name, distinct, filtered }, all) => {
                let (arguments, test) = all.split_at(all.len().saturating_sub(*filtered as usize));
                let distinct = if *distinct { "DISTINCT " } else { "" };
                write!(f, "{}({distinct}{})", Quoted(name), Joined(arguments, ", "))?;
                test.iter().try_for_each(|test| write!(f, " FILTER (WHERE {test})"))
            }
            (infix, all) => write!(f, "({})", Joined(all, &format!(" {} ", infix.symbol()))),
        }
    }
}

impl Operator {
    /// How SQL spells it.
    pub(super) fn symbol(&self) -> &str {
        match self {
            Self::Arithmetic(Arithmetic::Add) => "+",
            Self::Arithmetic(Arithmetic::Subtract) | Self::Negate => "-",
            Self::Arithmetic(Arithmetic::Multiply) => "*",
            Self::Arithmetic(Arithmetic::Divide) => "/",
            Self::Arithmetic(Arithmetic::IntegerDivide) => "//",
            Self::Arithmetic(Arithmetic::Remainder) => "%",
            Self::Compare(Comparison::Equal) => "=",
            Self::Compare(Comparison::NotEqual) => "!=",
            Self::Compare(Comparison::Less) => "<",
            Self::Compare(Comparison::LessOrEqual) => "<=",
            Self::Compare(Comparison::Greater) => ">",
            Self::Compare(Comparison::GreaterOrEqual) => ">=",
            Self::Compare(Comparison::Distinct) => "IS DISTINCT FROM",
            Self::Compare(Comparison::NotDistinct) => "IS NOT DISTINCT FROM",
            Self::And => "AND",
            Self::Or => "OR",
            Self::Not => "NOT",
            Self::IsNull => "IS NULL",
            Self::IsNotNull => "IS NOT NULL",
            Self::In => "IN",
            Self::Between => "BETWEEN",
            Self::Like { ignore_case: false, negated: false } => "~~",
            Self::Like { ignore_case: false, negated: true } => "!~~",
            Self::Like { ignore_case: true, negated: false } => "~~*",
            Self::Like { ignore_case: true, negated: true } => "!~~*",
            Self::Concat => "||",
            Self::Case => "CASE",
            Self::Cast { or_null: false, .. } => "CAST",
            Self::Cast { or_null: true, .. } => "TRY_CAST",
            Self::Function(name) | Self::Aggregate { name, .. } => name,
        }
    }
}

struct Joined<'a>(&'a [Expr], &'a str);

impl Display for Joined<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut separator = "";
        self.0
            .iter()
            .try_for_each(|item| write!(f, "{}{item}", std::mem::replace(&mut separator, self.1)))
    }
}

/// The SQL name of a type, or Arrow's if it has none.
pub(super) fn sql_type(data_type: &DataType) -> String {
    match (data_type, TYPE_NAMES.iter().find(|(_, known)| known == data_type)) {
        (_, Some((name, _))) => (*name).to_owned(),
        (DataType::Decimal128(digits, scale) | DataType::Decimal256(digits, scale), _) => {
            format!("DECIMAL({digits}, {scale})")
        }
        _ => data_type.to_string(),
    }
}

fn write_literal(f: &mut Formatter<'_>, value: &Value) -> fmt::Result {
    match value {
        Value::Null => f.write_str("NULL"),
        Value::Boolean(value) => value.fmt(f),
        Value::Integer(value) => value.fmt(f),
        Value::Float(value) if value.is_finite() => write!(f, "{value:e}"),
        Value::Text(text) => write!(f, "'{}'", text.replace('\'', "''")),
        Value::Decimal { scale: 1.., .. } => value.fmt(f),
        Value::Decimal { .. } => write!(f, "{value}."),
        _ => match value.to_array() {
            Ok(array) => write!(f, "CAST('{value}' AS {})", sql_type(array.data_type())),
            Err(_) => write!(f, "{value:?}"),
        },
    }
}
