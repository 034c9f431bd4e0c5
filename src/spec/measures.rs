//! A pivot's measures: what `values` and `agg` make.

use super::defaults::counts_rows;
use super::hints::{bind_column, named_call, with_hint};
use super::naming::MeasureName;
use super::problems::{Problems, repeats};
use super::untyped::{cast_like, is_null_typed};
use super::{Agg, Columns, Fill, Measure, Named, PivotSpec, Plan, portable, reports};
use crate::aggregate::Function;
use crate::expr::{Aggregate, Binder, Bound, Expr, Quoted, is_aggregate_name};
use crate::value::Value;
use crate::{Error, Result};

const LEAVE_OUT: &str = "To leave a column out, name the others in values=";

type Calls = Vec<Aggregate<Bound>>;

/// A measure before it is bound.
pub struct Written<'a> {
    pub name: MeasureName,
    recipe: Recipe<'a>,
}

enum Recipe<'a> {
    Single(&'a Expr),
    Function(&'a str, Option<&'a Expr>),
    /// With the measure's name.
    Expression(&'a Expr, &'a str),
}

/// The measures of a spec, value by value and then aggregate by aggregate.
pub fn list<'a>(spec: &'a PivotSpec, problems: &mut Problems) -> Vec<Written<'a>> {
    let values = spec.values.as_deref().unwrap_or_default();
    for name in repeats(values.iter().map(|value| value.name.as_str())) {
        problems.add(format!("values: \"{name}\" is given twice. Give it once"));
    }
    if values.is_empty() && spec.agg.needs_values() {
        problems.add(if spec.values.is_none() {
            "values: index and values are both left out. Give one or both, or count rows with \
             agg=\"len\""
        } else {
            "values: there is no column to take cells from. Name one, or count rows with \
             agg=\"len\""
        });
    }
    let (written, agg_names): (Vec<_>, Vec<_>) = match &spec.agg {
        Agg::None => return values.iter().map(single).collect(),
        Agg::Functions(names) => {
            let any_value = Expr::literal(Value::Null);
            for name in names {
                problems.keep("agg", named_call(name, Some(&any_value)));
            }
            (applied(names, values), names.iter().collect())
        }
        Agg::Measures(measures) => {
            for value in values.iter().filter(|value| value.expr.column_name().is_none()) {
                problems.add(format!(
                    "values: a dict of measures reads the input's own columns, so it cannot see \
                     {value}. Write that calculation inside its aggregates"
                ));
            }
            measures.iter().map(|measure| (expression(measure), &measure.name)).unzip()
        }
    };
    if agg_names.is_empty() {
        problems.add("agg: it is empty. Give at least one aggregate, or leave it out");
    }
    for name in repeats(agg_names.into_iter().map(String::as_str)) {
        problems.add(format!("agg: \"{name}\" is given twice. Give it once"));
    }
    written
}

fn single(value: &Named) -> Written<'_> {
    let name = MeasureName::new(&value.name, &value.name, "");
    Written { name, recipe: Recipe::Single(&value.expr) }
}

fn expression(measure: &Named) -> Written<'_> {
    let Named { expr, name } = measure;
    Written { name: MeasureName::new(name, name, name), recipe: Recipe::Expression(expr, name) }
}

/// Each function on each value, named by what varies.
fn applied<'a>(functions: &'a [String], values: &'a [Named]) -> Vec<Written<'a>> {
    let apply = |function: &'a String, value: Option<&'a Named>| {
        let column = value.map_or("", |value| &value.name);
        let name = match (values.len(), functions.len()) {
            (1.., 1) => column.to_owned(),
            (0 | 1, _) => function.clone(),
            _ => format!("{column}_{function}"),
        };
        let recipe = Recipe::Function(function, value.map(|value| &value.expr));
        Written { name: MeasureName::new(&name, column, function), recipe }
    };
    if values.is_empty() {
        return functions.iter().filter(|f| counts_rows(f)).map(|f| apply(f, None)).collect();
    }
    values.iter().flat_map(|value| functions.iter().map(move |f| apply(f, Some(value)))).collect()
}

/// Gives `plan` its measures and calls, and the ranking of its keys.
pub fn bind(
    spec: &PivotSpec,
    binder: &Binder,
    written: &[Written],
    plan: &mut Plan,
    problems: &mut Problems,
) {
    let mut unusable = foldhash::HashSet::default();
    for value in spec.values.iter().flatten() {
        if problems.keep("values", bind_column(binder, &value.expr)).is_none() {
            unusable.insert(&value.name);
        }
    }
    for measure in written.iter().filter(|measure| !unusable.contains(&measure.name.value)) {
        let name = measure.name.name.clone();
        let bound = measure.recipe.bind(binder, spec.fill.as_ref(), &mut plan.calls);
        let Some(expr) = problems.keep(&measure.context(), bound) else { continue };
        let fill = (spec.fill.as_ref())
            .and_then(|fill| problems.keep("fill", fill.bind(&name, &plan.unfilled_field(&expr))));
        plan.measures.push(Measure::new(name, expr, fill));
    }
    if let Some(top) = &spec.top {
        let by =
            top.by.as_ref().map_or(Recipe::Function("len", None), |by| Recipe::Expression(by, ""));
        if let Some(by) = problems.keep("pv.top, by", by.bind(binder, None, &mut plan.calls)) {
            plan.columns = Columns::Top { count: top.count, by };
        }
    }
    reports::check(spec, plan, problems);
    if spec.portable {
        portable::check_aggregated(plan, problems);
    }
}

impl Written<'_> {
    fn context(&self) -> String {
        match self.recipe {
            Recipe::Single(_) => "values".to_owned(),
            Recipe::Function(..) => "agg".to_owned(),
            Recipe::Expression(..) => format!("agg, in \"{}\"", self.name.name),
        }
    }
}

impl Recipe<'_> {
    fn bind(&self, binder: &Binder, fill: Option<&Fill>, calls: &mut Calls) -> Result<Bound> {
        let expr = self.to_expr(binder)?;
        let bound = match self {
            Self::Expression(..) => binder.bind_measure(&expr, calls)?,
            _ => {
                // Bound apart, since looking for each among thousands of calls is quadratic.
                let mut own = Vec::new();
                let bound = binder.bind_measure(&expr, &mut own);
                let field = bound.map_err(|error| with_hint(error, LEAVE_OUT))?.field;
                calls.append(&mut own);
                Bound::column(calls.len() - 1, field)
            }
        };
        let typed = match fill {
            Some(Fill::Value(fill)) if is_null_typed(&bound) => cast_like(&expr, fill),
            _ => None,
        };
        typed.map_or(Ok(bound), |typed| binder.bind_measure(&typed, calls))
    }

    fn to_expr(&self, binder: &Binder) -> Result<Expr> {
        let call = match *self {
            Self::Expression(expr, name) => {
                let is_column = |name| binder.names().contains(name);
                return match expr.column_name() {
                    Some(word) if is_aggregate_name(word) && !is_column(word) => {
                        let column = Quoted(if is_column(name) { name } else { "x" });
                        Err(Error::Spec(format!(
                            "\"{word}\" needs a column here. Write it as SQL: {word}({column})"
                        )))
                    }
                    _ => Ok(expr.clone()),
                };
            }
            Self::Function(name, value) => named_call(name, value)?,
            Self::Single(value) => Aggregate {
                function: Function::Single,
                arguments: vec![value.clone()],
                distinct: false,
                filter: None,
            },
        };
        Ok(Expr::Aggregate(Box::new(call)))
    }
}
