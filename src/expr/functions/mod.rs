//! Operators and scalar functions.

use super::{Bound, Operator};
use crate::Result;

pub(super) fn bind(_operator: &Operator, _arguments: Vec<Bound>) -> Result<Bound> {
    todo!()
}

pub(super) fn describe(arguments: &[Bound]) -> String {
    let each =
        arguments.iter().map(|a| format!("\"{}\" ({})", a.field.name(), a.field.data_type()));
    each.collect::<Vec<_>>().join(" and ")
}
