//! The ways out of mistakes that habits from other libraries lead to.

use crate::expr::{Aggregate, Binder, Bound, Expr};
use crate::{Error, Result};

pub fn with_hint(error: Error, hint: &str) -> Error {
    Error::Spec(format!(
        "{error}{} {hint}",
        if error.to_string().ends_with('?') { "" } else { "." }
    ))
}

/// Binds one of `on`, `index` or `values`, where a plain string may have been meant as SQL.
pub fn bind_column(binder: &Binder, expr: &Expr) -> Result<Bound> {
    binder.bind(expr).map_err(|error| match expr {
        Expr::Column(name) if name.contains('(') && !binder.names().contains(name) => {
            with_hint(error, &format!("To calculate it, write pv.expr({name:?})"))
        }
        _ => error,
    })
}

/// The call that an aggregate's name stands for.
pub fn named_call(name: &str, value: Option<&Expr>) -> Result<Aggregate<Expr>> {
    Aggregate::named(name, value.cloned()).map_err(|error| match name {
        "nunique" | "count_distinct" => with_hint(error, "Did you mean \"n_unique\"?"),
        "size" => with_hint(error, "Did you mean \"len\"?"),
        _ => error,
    })
}
