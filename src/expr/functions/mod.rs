//! Operators and scalar functions. Each checks its arguments' types and picks its kernel.

mod arithmetic;
mod branches;
mod calendar;
mod cast;
mod clock;
mod coerce;
mod compare;
mod day_table;
mod draft;
mod logic;
mod membership;
mod order;
mod pattern;
mod rounding;
mod strftime;
mod strings;
mod temporal;
mod text;

use std::ops::RangeInclusive;

use arrow::datatypes::DataType;
use draft::Draft;
pub(super) use draft::describe;
pub(super) use logic::predicate;

use super::aggregate::aggregate_names;
use super::{Bound, Operator};
use crate::{Error, Result};

type Builder = fn(Draft) -> Result<Bound>;

const MANY: usize = usize::MAX;

/// Each function's names, how many arguments it takes, and how it is bound. The parts of a date,
/// such as `year`, are functions too.
static FUNCTIONS: &[(&[&str], RangeInclusive<usize>, Builder)] = &[
    (&["coalesce"], 1..=MANY, branches::coalesce),
    (&["if"], 3..=3, branches::case),
    (&["nullif"], 2..=2, compare::nullif),
    (&["least", "greatest"], 1..=MANY, compare::extreme),
    (&["abs"], 1..=1, arithmetic::abs),
    (&["round"], 1..=2, rounding::bind),
    (&["floor", "ceil", "ceiling"], 1..=1, rounding::bind),
    (&["lower", "lcase"], 1..=1, text::lower),
    (&["upper", "ucase"], 1..=1, text::upper),
    (&["length", "char_length"], 1..=1, text::length),
    (&["substr", "substring"], 2..=3, text::substring),
    (&["trim", "ltrim", "rtrim"], 1..=2, text::trim),
    (&["replace"], 3..=3, text::replace),
    (&["concat"], 1..=MANY, text::concat),
    (&["like_escape", "ilike_escape"], 3..=3, pattern::like),
    (&["regexp_replace"], 3..=4, pattern::regexp_replace),
    (&["regexp_extract"], 2..=4, pattern::regexp_extract),
    (&["date"], 1..=1, |mut draft| draft.arguments.remove(0).cast(&DataType::Date32, false)),
    (&["date_part", "datepart"], 2..=2, calendar::date_part),
    (&["date_trunc", "datetrunc"], 2..=2, calendar::date_trunc),
    (&["strftime"], 2..=2, strftime::bind),
    (&["timezone"], 2..=2, temporal::at_time_zone),
];

/// Refuses a function that is not known, whatever its arguments.
pub(super) fn check(operator: &Operator) -> Result<()> {
    signature(operator).map(drop)
}

fn signature(operator: &Operator) -> Result<(RangeInclusive<usize>, Builder)> {
    Ok(match operator {
        Operator::Arithmetic(_) => (2..=2, arithmetic::bind),
        Operator::Negate => (1..=1, arithmetic::negate),
        Operator::Compare(_) => (2..=2, compare::bind),
        Operator::And | Operator::Or => (1..=MANY, logic::connect),
        Operator::Not => (1..=1, logic::not),
        Operator::IsNull | Operator::IsNotNull => (1..=1, logic::is_null),
        Operator::In => (2..=MANY, membership::bind),
        Operator::Between => (3..=3, compare::between),
        Operator::Like { .. } => (2..=2, pattern::like),
        Operator::Concat => (2..=2, text::concat),
        Operator::Case => (3..=MANY, branches::case),
        Operator::Cast { .. } => (1..=1, cast::bind),
        Operator::Function(name) | Operator::Aggregate { name, .. } => function(name)?,
    })
}

pub(super) fn bind(operator: &Operator, arguments: Vec<Bound>) -> Result<Bound> {
    let (counts, builder) = signature(operator)?;
    if !counts.contains(&arguments.len()) {
        let wanted = match counts.into_inner() {
            (1, 1) => "1 argument".to_owned(),
            (least, MANY) => format!("{least} or more arguments"),
            (least, most) if least == most => format!("{least} arguments"),
            (least, most) => format!("{least} to {most} arguments"),
        };
        let (name, given) = (operator.symbol(), arguments.len());
        return Err(Error::Spec(format!("{name} takes {wanted}, not {given}")));
    }
    builder(Draft::new(operator.clone(), arguments))
}

fn function(name: &str) -> Result<(RangeInclusive<usize>, Builder)> {
    if let Some((_, counts, builder)) = FUNCTIONS.iter().find(|(names, ..)| names.contains(&name)) {
        return Ok((counts.clone(), *builder));
    }
    if calendar::part_names().any(|part| part == name) {
        return Ok((1..=1, calendar::date_part));
    }
    let known = FUNCTIONS.iter().flat_map(|(names, ..)| names.iter().copied());
    let known = known.chain(calendar::part_names()).chain(aggregate_names());
    let nearest = known.map(|known| (strsim::osa_distance(name, known), known)).min();
    let hint = match nearest {
        Some((distance, nearest)) if distance <= name.len().div_ceil(3) => {
            format!("Did you mean {nearest}? If not, compute")
        }
        _ => "Compute".to_owned(),
    };
    Err(Error::Spec(format!(
        "the function {name} is not supported. {hint} it in DuckDB or polars, and pass in the result"
    )))
}
