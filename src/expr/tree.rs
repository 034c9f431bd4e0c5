//! Expressions as written.

use arrow::datatypes::{DECIMAL256_MAX_PRECISION, DataType, i256};

use super::{Aggregate, Place};
use crate::Result;
use crate::value::Value;

/// The deepest expression that the parser accepts. A chain of ANDs or of ORs is one level.
pub const MAX_DEPTH: usize = 1000;

/// An expression as written. It displays as DuckDB prints it, which parses back to the same meaning.
#[derive(Clone, Debug, PartialEq)]
pub enum Expr {
    /// A column by its exact name, as the keyword API gives it.
    Column(String),
    /// A column as text names it.
    Identifier(Box<Identifier>),
    Literal(Box<Value>),
    Call(Box<Call>),
    /// An aggregate as the keyword API gives it. In text it is an [`Operator::Aggregate`].
    Aggregate(Box<Aggregate<Expr>>),
}

/// A name that matches exactly, else ignoring case if that is unambiguous.
#[derive(Clone, Debug, PartialEq)]
pub struct Identifier {
    /// The `t` of `t.a`.
    pub table: Option<String>,
    pub name: String,
    /// Whether it may be a string instead, as a word in double quotes may in LiveQL.
    pub or_text: bool,
    pub place: Place,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub operator: Operator,
    pub arguments: Vec<Expr>,
    pub place: Place,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Operator {
    Arithmetic(Arithmetic),
    Negate,
    Compare(Comparison),
    /// Of two or more arguments.
    And,
    Or,
    Not,
    IsNull,
    IsNotNull,
    /// The value, then the list.
    In,
    /// The value, then the two ends.
    Between,
    Like {
        ignore_case: bool,
        negated: bool,
    },
    Concat,
    /// Each test followed by its result, then the result of ELSE.
    Case,
    Cast {
        to: DataType,
        /// TRY_CAST, which gives null where CAST fails.
        or_null: bool,
    },
    /// A scalar function, by its name in lower case.
    Function(String),
    /// An aggregate, by its name in lower case. If it is filtered, the test is the last argument.
    Aggregate {
        name: String,
        distinct: bool,
        filtered: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    IntegerDivide,
    Remainder,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Distinct,
    NotDistinct,
}

impl Expr {
    pub fn literal(value: Value) -> Self {
        Self::Literal(Box::new(value))
    }

    pub fn identifier(name: impl Into<String>, place: Place) -> Self {
        Self::Identifier(Box::new(Identifier {
            table: None,
            name: name.into(),
            or_text: false,
            place,
        }))
    }

    /// A call that stands where its first argument does.
    pub fn call(operator: Operator, arguments: Vec<Self>) -> Self {
        let place = arguments.first().map(Self::place).unwrap_or_default();
        Self::Call(Box::new(Call { operator, arguments, place }))
    }

    /// Where it was written. A literal does not keep its place.
    pub fn place(&self) -> Place {
        match self {
            Self::Identifier(identifier) => identifier.place.clone(),
            Self::Call(call) => call.place.clone(),
            _ => Place::default(),
        }
    }

    /// The name of the column as written, if the expression is nothing else.
    pub fn column_name(&self) -> Option<&str> {
        match self {
            Self::Column(name) => Some(name),
            Self::Identifier(identifier) => Some(&identifier.name),
            _ => None,
        }
    }

    /// The name of its result when it has no alias: a column's own, else its SQL text.
    pub fn default_name(&self) -> String {
        self.column_name().map_or_else(|| self.to_string(), str::to_owned)
    }

    /// The names, as written, of the columns that it uses. A name may come more than once.
    pub fn column_names(&self) -> impl Iterator<Item = &str> {
        self.walk().filter_map(Self::column_name)
    }

    pub fn is_aggregate(&self) -> bool {
        match self {
            Self::Call(call) => matches!(call.operator, Operator::Aggregate { .. }),
            other => matches!(other, Self::Aggregate(_)),
        }
    }

    pub fn has_aggregate(&self) -> bool {
        self.walk().any(Self::is_aggregate)
    }

    /// The expression and all its parts, from the outside in and from left to right.
    pub fn walk(&self) -> impl Iterator<Item = &Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let next = pending.pop()?;
            match next {
                Self::Call(call) => pending.extend(call.arguments.iter().rev()),
                Self::Aggregate(call) => {
                    pending.extend(call.arguments.iter().chain(&call.filter).rev());
                }
                _ => {}
            }
            Some(next)
        })
    }

    /// Replaces each outermost part for which `replacement` gives an expression.
    pub fn rewrite(
        mut self,
        mut replacement: impl FnMut(&Self) -> Result<Option<Self>>,
    ) -> Result<Self> {
        let mut pending = vec![&mut self];
        while let Some(next) = pending.pop() {
            match (replacement(next)?, next) {
                (Some(new), next) => *next = new,
                (None, Self::Call(call)) => pending.extend(call.arguments.iter_mut().rev()),
                (None, Self::Aggregate(call)) => {
                    pending.extend(call.arguments.iter_mut().chain(&mut call.filter).rev());
                }
                _ => {}
            }
        }
        Ok(self)
    }
}

/// The literal that `text` is: an integer; a decimal if it has a point; a float if an exponent.
pub fn number(text: &str) -> Option<Value> {
    if text.contains(['e', 'E']) {
        return text.parse().ok().filter(|value: &f64| value.is_finite()).map(Value::Float);
    }
    if let Ok(integer) = text.parse() {
        return Some(Value::Integer(integer));
    }
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let length = whole.trim_start_matches(['-', '0']).len() + fraction.len();
    if length > DECIMAL256_MAX_PRECISION.into() || !fraction.bytes().all(|c| c.is_ascii_digit()) {
        return None;
    }
    let digits = i256::from_string(&format!("{whole}{fraction}"))?;
    Some(Value::Decimal { digits, scale: fraction.len() as i8 })
}
