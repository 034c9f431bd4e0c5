//! Aggregate calls and their names.

use super::{Bound, Call, Expr, Operator, Place, functions};
use crate::aggregate::Function;
use crate::value::Value;
use crate::{Error, Result};

/// The aggregates that the keyword API takes by name.
const KEYWORDS: &str =
    "len, count, n_unique, sum, mean, min, max, median, var, std, first, last, any, all, list";

/// Each function under all its names, the usual one first.
static NAMES: [(Function, &[&str]); 21] = [
    (Function::Len, &["count_star", "len"]),
    (Function::Count, &["count", "n_unique"]),
    (Function::Sum, &["sum", "fsum", "kahan_sum", "sumkahan"]),
    (Function::Mean, &["avg", "mean", "favg"]),
    (Function::Min, &["min"]),
    (Function::Max, &["max"]),
    (Function::Quantile(0.5), &["median"]),
    (Function::Quantile(f64::NAN), &["quantile_cont"]),
    (Function::Variance { sample: true }, &["var_samp", "variance", "var"]),
    (Function::Variance { sample: false }, &["var_pop"]),
    (Function::Deviation { sample: true }, &["stddev_samp", "stddev", "std"]),
    (Function::Deviation { sample: false }, &["stddev_pop"]),
    (Function::First, &["first", "arbitrary"]),
    (Function::Last, &["last"]),
    (Function::AnyValue, &["any_value"]),
    (Function::ArgMin, &["arg_min", "argmin", "min_by"]),
    (Function::ArgMax, &["arg_max", "argmax", "max_by"]),
    (Function::Any, &["bool_or", "any", "logical_or", "boolor_agg"]),
    (Function::All, &["bool_and", "all", "every", "logical_and", "booland_agg"]),
    (Function::List, &["list", "array_agg"]),
    (Function::StringAgg(String::new()), &["string_agg", "group_concat", "listagg"]),
];

/// One aggregate call, over written ([`Expr`]) or bound ([`Bound`]) expressions.
#[derive(Clone, Debug, PartialEq)]
pub struct Aggregate<E> {
    pub function: Function,
    pub arguments: Vec<E>,
    pub distinct: bool,
    /// Boolean. Only rows where it is true count.
    pub filter: Option<E>,
}

/// Whether `name`, in lower case, is an aggregate's.
pub fn is_aggregate_name(name: &str) -> bool {
    function_named(name).is_some()
}

pub(super) fn aggregate_names() -> impl Iterator<Item = &'static str> {
    NAMES.iter().flat_map(|(_, names)| names.iter().copied())
}

fn function_named(name: &str) -> Option<&'static Function> {
    NAMES.iter().find(|(_, names)| names.contains(&name)).map(|(function, _)| function)
}

impl Aggregate<Expr> {
    /// The call that a name such as `sum` or `n_unique` stands for, on `value`. `len` ignores it.
    pub fn named(name: &str, value: Option<Expr>) -> Result<Self> {
        let known = name.trim().to_lowercase();
        let arguments = match (function_named(&known), value) {
            (None, _) => {
                return Err(Error::Spec(format!(
                    "there is no aggregate \"{name}\". Choose one of {KEYWORDS}; or give an \
                     expression, as in agg={{\"name\": \"sum(a) / sum(b)\"}}"
                )));
            }
            (Some(Function::Len), _) => None,
            (_, value) => value,
        };
        Self::written(&known, arguments.as_slice(), false, None)
    }

    /// The call that `name(arguments)` stands for.
    pub(super) fn written(
        name: &str,
        arguments: &[Expr],
        distinct: bool,
        filter: Option<&Expr>,
    ) -> Result<Self> {
        let takes = |what: &str| Error::Spec(format!("{name} takes {what}"));
        let function = function_named(name)
            .ok_or_else(|| Error::Spec(format!("there is no aggregate \"{name}\"")))?;
        let (function, arguments) = match (function, arguments) {
            (Function::Len, []) => (Function::Len, arguments),
            (Function::Len, _) => return Err(takes("no argument. To count values, use count")),
            (Function::Quantile(_), _) if name != "median" => {
                let fraction = arguments.get(1).filter(|_| arguments.len() == 2).and_then(fraction);
                let fraction = fraction.ok_or_else(|| takes("a value and a number from 0 to 1"))?;
                (Function::Quantile(fraction), &arguments[..1])
            }
            (Function::StringAgg(_), [_]) => (Function::StringAgg(",".into()), arguments),
            (Function::StringAgg(_), _) => match arguments {
                [_, Expr::Literal(separator)] if let Value::Text(separator) = &**separator => {
                    (Function::StringAgg(separator.clone()), &arguments[..1])
                }
                _ => return Err(takes("a value and a separator in single quotes")),
            },
            (Function::ArgMin | Function::ArgMax, [_, _]) => (function.clone(), arguments),
            (Function::ArgMin | Function::ArgMax, _) => {
                return Err(takes("a value and the column to rank it by"));
            }
            (_, [_]) => (function.clone(), arguments),
            _ => return Err(takes("one value column")),
        };
        let distinct = distinct || name == "n_unique";
        Ok(Self { function, arguments: arguments.to_vec(), distinct, filter: filter.cloned() })
    }

    /// The call as text writes it.
    pub(super) fn to_call(&self) -> Call {
        let usual = NAMES.iter().find(|(function, _)| *function == self.function);
        let (name, parameter) = match (&self.function, usual) {
            (Function::StringAgg(text), _) => ("string_agg", Some(Value::Text(text.clone()))),
            (_, Some((_, names))) => (names[0], None),
            (Function::Quantile(at), None) => ("quantile_cont", Some(Value::Float(*at))),
            (_, None) => ("single", None),
        };
        let mut arguments = self.arguments.clone();
        arguments.extend(parameter.map(Expr::literal).into_iter().chain(self.filter.clone()));
        let (distinct, filtered) = (self.distinct, self.filter.is_some());
        let operator = Operator::Aggregate { name: name.into(), distinct, filtered };
        Call { operator, arguments, place: Place::default() }
    }
}

impl Aggregate<Bound> {
    /// Leaves out the rows that fail `test`, as well as those that fail its own filter.
    pub fn restrict(&mut self, test: Bound) -> Result<()> {
        self.filter = Some(match self.filter.take() {
            Some(own) => functions::bind(&Operator::And, vec![test, own])?,
            None => test,
        });
        Ok(())
    }
}

fn fraction(expr: &Expr) -> Option<f64> {
    let Expr::Literal(_) = expr else { return None };
    expr.to_string().parse().ok().filter(|fraction| (0.0..=1.0).contains(fraction))
}
