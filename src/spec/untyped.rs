//! A column of the null type, as pandas gives for an object column without values, could be of
//! any type. So it takes that of the listed keys or of the fill.

use arrow::datatypes::{DECIMAL128_MAX_PRECISION, DataType};

use super::{Named, PivotSpec};
use crate::expr::{Binder, Bound, Expr, Operator};
use crate::types::decoded_type;
use crate::value::Value;

impl PivotSpec {
    pub(super) fn typed_on(&self, binder: &Binder) -> Vec<Named> {
        let typed = |(position, on): (usize, &Named)| {
            let example = self.listed_values(position).find(|value| **value != Value::Null);
            let is_untyped = || binder.bind(&on.expr).is_ok_and(|on| is_null_typed(&on));
            let cast = example.filter(|_| is_untyped()).and_then(|key| cast_like(&on.expr, key));
            Named { expr: cast.unwrap_or_else(|| on.expr.clone()), name: on.name.clone() }
        };
        self.on.iter().enumerate().map(typed).collect()
    }
}

pub fn is_null_typed(bound: &Bound) -> bool {
    decoded_type(bound.field.data_type()).is_null()
}

pub fn cast_like(expr: &Expr, example: &Value) -> Option<Expr> {
    let to = match example.to_array().ok()?.data_type() {
        DataType::Decimal128(_, scale) => DataType::Decimal128(DECIMAL128_MAX_PRECISION, *scale),
        other => other.clone(),
    };
    Some(Expr::call(Operator::Cast { to, or_null: false }, vec![expr.clone()]))
}
