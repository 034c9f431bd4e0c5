//! What pandas leaves unsaid: the type of a column without values, and whether NaN means null.

use arrow::datatypes::{DECIMAL128_MAX_PRECISION, DataType, Field, Schema};

use super::{Named, PivotSpec, Rule};
use crate::expr::{Binder, Bound, Expr, Operator};
use crate::types::decoded_type;
use crate::value::Value;

impl PivotSpec {
    /// An `on` column of the null type could be of any, so it takes that of its listed keys.
    pub(super) fn typed_on(&self, binder: &Binder) -> Vec<Named> {
        let typed = |(position, on): (usize, &Named)| {
            let example = self.listed_values(position).find(|value| **value != Value::Null);
            let is_untyped = || binder.bind(&on.expr).is_ok_and(|on| is_null_typed(&on));
            let cast = example.filter(|_| is_untyped()).and_then(|key| cast_like(&on.expr, key));
            Named { expr: cast.unwrap_or_else(|| on.expr.clone()), name: on.name.clone() }
        };
        self.on.iter().enumerate().map(typed).collect()
    }

    /// The spec with null for each listed NaN, if that changes it. A NaN stays where its column
    /// `keeps_nan`, or where null is listed too.
    pub fn with_nan_as_null(&self, input: &Schema, keeps_nan: fn(&Field) -> bool) -> Option<Self> {
        let is_nan = |value: &Value| matches!(value, Value::Float(number) if number.is_nan());
        let mut changed = None;
        for (at, on) in self.on.iter().enumerate() {
            let stays = || {
                let bound = Binder::new(input).bind(&on.expr);
                bound.is_ok_and(|on| keeps_nan(&on.field))
                    || self.listed_values(at).any(|value| *value == Value::Null)
            };
            if !self.listed_values(at).any(is_nan) || stays() {
                continue;
            }
            for entry in changed.get_or_insert_with(|| self.clone()).on_columns.iter_mut().flatten()
            {
                if let Rule::Key(key) = &mut entry.rule
                    && key.get(at).is_some_and(is_nan)
                {
                    key[at] = Value::Null;
                }
            }
        }
        changed
    }
}

pub fn is_null_typed(bound: &Bound) -> bool {
    decoded_type(bound.field.data_type()).is_null()
}

/// `expr`, which is of the null type, as a type that holds `example` and others like it.
pub fn cast_like(expr: &Expr, example: &Value) -> Option<Expr> {
    let to = match example.to_array().ok()?.data_type() {
        DataType::Decimal128(_, scale) => DataType::Decimal128(DECIMAL128_MAX_PRECISION, *scale),
        other => other.clone(),
    };
    Some(Expr::call(Operator::Cast { to, or_null: false }, vec![expr.clone()]))
}
