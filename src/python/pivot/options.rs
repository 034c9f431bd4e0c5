//! From Python's keyword options to a spec.

use std::sync::Arc;

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyFrozenSet, PyList, PyMapping, PySet, PyString, PyTuple};

use super::arguments::{self, PyNames};
use super::scalar::to_value;
use crate::expr::Expr;
use crate::spec::{
    Agg, Choice, ExtraNames, Fill, Listed, Named, Names, PivotSpec, Rule, Setting, Top,
};
use crate::syntax::parse_expression;
use crate::value::Value;
use crate::{Error, Result};

type Object<'py> = Bound<'py, PyAny>;

/// Sets one option. `None` is its default.
pub fn set(spec: &mut PivotSpec, option: &str, value: &Object) -> Result<()> {
    match option {
        "on" => (spec.on, spec.top) = on(value)?,
        "index" => spec.index = optional(value, |value| columns(option, value))?,
        "values" => spec.values = optional(value, |value| columns(option, value))?,
        "agg" => spec.agg = optional(value, agg)?.unwrap_or_default(),
        "on_columns" => spec.on_columns = optional(value, on_columns)?,
        "unlisted" => spec.unlisted = choice(option, value)?,
        "fill" => spec.fill = fill(value)?,
        "sort" => spec.sort = choice(option, value)?.unwrap_or_default(),
        "names" => spec.names = optional(value, names)?.unwrap_or_default(),
        "totals" => spec.totals = choice(option, value)?.unwrap_or_default(),
        "subtotals" => spec.subtotals = choice(option, value)?.unwrap_or_default(),
        "normalize" if matches!(value.extract(), Ok(false)) => spec.normalize = None,
        "normalize" => spec.normalize = choice(option, value)?,
        "extra_names" => spec.extra_names = optional(value, extra_names)?.unwrap_or_default(),
        "portable" => spec.portable = choice(option, value)?.unwrap_or_default(),
        _ => return Err(unknown(option).into()),
    }
    Ok(())
}

fn unknown(option: &str) -> PyErr {
    let way_out = match option {
        "limits" | "progress" | "output" => "Pass it to transform or fit",
        _ => "It takes those of pv.pivot, and portable",
    };
    PyTypeError::new_err(format!("a spec has no option '{option}'. {way_out}"))
}

pub fn optional<'py, T>(
    value: &Object<'py>,
    read: impl FnOnce(&Object<'py>) -> Result<T>,
) -> Result<Option<T>> {
    (!value.is_none()).then(|| read(value)).transpose()
}

pub fn expected(option: &str, what: &str, given: &Object) -> Error {
    let given: String = format!("{given:?}").chars().take(200).collect();
    Error::Spec(format!("{option} takes {what}, not {given}"))
}

fn choice<C: Choice>(option: &str, value: &Object) -> Result<Option<C>> {
    optional(value, |value| {
        let word = value.cast::<PyString>().ok().and_then(|word| word.to_str().ok());
        let setting = word.map(Setting::Word).or_else(|| value.extract().ok().map(Setting::Flag));
        C::choose(setting).ok_or_else(|| expected(option, &C::choices(), value))
    })
}

/// The items of a list or other ordered collection. `None` for a single thing, such as a string.
fn items<'py>(option: &str, value: &Object<'py>) -> Result<Option<Vec<Object<'py>>>> {
    if value.is_instance_of::<PyString>() || value.is_instance_of::<PyBytes>() {
        return Ok(None);
    }
    if value.is_instance_of::<PySet>() || value.is_instance_of::<PyFrozenSet>() {
        return Err(Error::Spec(format!("{option}: a set has no order. Pass sorted(...) of it")));
    }
    Ok(value.try_iter().ok().map(Iterator::collect::<PyResult<_>>).transpose()?)
}

/// The entries of a dict or other mapping, with each key as text. `None` for anything else.
fn entries<'py>(value: &Object<'py>) -> Result<Option<Vec<(String, Object<'py>)>>> {
    let Ok(mapping) = value.cast::<PyMapping>() else { return Ok(None) };
    let entry = |entry: Object<'py>| {
        let (key, value): (Object, Object) = entry.extract()?;
        Ok((name(&key)?, value))
    };
    mapping.items()?.iter().map(entry).collect::<Result<_>>().map(Some)
}

/// The name of the column that pandas labels `label`.
fn name(label: &Object) -> Result<String> {
    if label.is_instance_of::<PyString>() {
        return label.extract().map_err(|_| expected("a name", "valid Unicode text", label));
    }
    let frames = label.py().import("pivotry._frames")?;
    Ok(frames.call_method1("column_name", (label,))?.extract()?)
}

fn on(value: &Object) -> Result<(Vec<Named>, Option<Top>)> {
    let listed = match value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>() {
        true if value.len()? == 1 => &value.get_item(0)?,
        _ => value,
    };
    Ok(match listed.cast::<arguments::Top>() {
        Ok(top) => (top.get().on.clone(), Some(top.get().top.clone())),
        Err(_) => (optional(value, |value| columns("on", value))?.unwrap_or_default(), None),
    })
}

pub fn columns(option: &str, value: &Object) -> Result<Vec<Named>> {
    let refuse = |given| expected(option, "a column, a pv.expr or a list of them", given);
    let column = |item: &Object| match item.cast::<arguments::Expr>() {
        Ok(expr) => Ok(expr.get().named.clone()),
        Err(_) if item.is_instance_of::<arguments::Top>() => Err(Error::Spec(format!(
            "{option}: pv.top can only be the whole of on, as in on=pv.top([\"a\", \"b\"], 5)"
        ))),
        Err(_) if is_label(item) => name(item).map(Named::column),
        Err(_) => Err(refuse(value)),
    };
    if value.get_type().name()? == "Series" {
        return Err(Error::Spec(format!(
            "{option} takes the names of columns, not a Series. Add it to the table as a column"
        )));
    }
    match items(option, value)? {
        Some(_) if value.is_instance_of::<PyDict>() => Err(refuse(value)),
        Some(items) => items.iter().map(column).collect(),
        None => Ok(vec![column(value)?]),
    }
}

fn is_label(item: &Object) -> bool {
    item.is_instance_of::<PyString>()
        || item.is_instance_of::<PyTuple>()
        || (!item.is_none() && to_value("", item).is_ok())
}

/// SQL text or a `pv.expr`.
pub fn expression(option: &str, value: &Object) -> Result<Expr> {
    if let Ok(expr) = value.cast::<arguments::Expr>() {
        return Ok(expr.get().named.expr.clone());
    }
    let what = "SQL text such as \"sum(amount)\"";
    let text: String = value.extract().map_err(|_| expected(option, what, value))?;
    Ok(parse_expression(&text)?.expr)
}

fn agg(value: &Object) -> Result<Agg> {
    let function = |name: &Object| {
        let what = "a name such as \"sum\", a list of names, or a dict of SQL expressions";
        name.extract().map_err(|_| expected("agg", what, name))
    };
    if value.is_instance_of::<PyString>() {
        return Ok(Agg::Functions(vec![function(value)?]));
    }
    if let Some(measures) = entries(value)? {
        let measure = |(name, text)| Ok(Named { name, expr: expression("a dict in agg", &text)? });
        return measures.into_iter().map(measure).collect::<Result<_>>().map(Agg::Measures);
    }
    let names = items("agg", value)?.unwrap_or_else(|| vec![value.clone()]);
    names.iter().map(function).collect::<Result<_>>().map(Agg::Functions)
}

fn on_columns(value: &Object) -> Result<Vec<Listed>> {
    if let Some(entries) = entries(value)? {
        return entries.into_iter().map(|(label, entry)| listed(Some(label), &entry)).collect();
    }
    let items = items("on_columns", value)?
        .ok_or_else(|| expected("on_columns", "a list of keys, or a dict of them", value))?;
    items.iter().map(|entry| listed(None, entry)).collect()
}

fn listed(label: Option<String>, entry: &Object) -> Result<Listed> {
    if let Ok(predicate) = entry.cast::<arguments::Expr>() {
        let Named { expr, name } = predicate.get().named.clone();
        return Ok(Listed { label: label.or(Some(name)), rule: Rule::Predicate(expr) });
    }
    // pyarrow's interval is a named tuple, but one value.
    let is_several = entry.is_instance_of::<PyList>()
        || (entry.is_instance_of::<PyTuple>() && entry.get_type().name()? != "MonthDayNano");
    let parts = if is_several { entry.extract()? } else { vec![entry.clone()] };
    let key = parts.iter().map(|part| to_value("on_columns", part));
    Ok(Listed { label, rule: Rule::Key(key.collect::<Result<_>>()?) })
}

fn fill(value: &Object) -> Result<Option<Fill>> {
    if let Ok(list) = value.cast::<PyList>() {
        let values = list.iter().map(|item| to_value("fill", &item));
        return values.collect::<Result<_>>().map(Fill::List).map(Some);
    }
    let value = to_value("fill", value)?;
    Ok((value != Value::Null).then_some(Fill::Value(value)))
}

fn names(value: &Object) -> Result<Names> {
    if value.is_callable() {
        return Ok(Names::Function(Arc::new(PyNames(value.clone().unbind()))));
    }
    let what = "a template such as \"{measure}_{label}\", or a function";
    value.extract().map(Names::Template).map_err(|_| expected("names", what, value))
}

fn extra_names(value: &Object) -> Result<ExtraNames> {
    let refuse = || expected("extra_names", "a dict such as {\"Total\": \"All\"}", value);
    let mut extra = ExtraNames::default();
    for (default, name) in entries(value)?.ok_or_else(refuse)? {
        extra.rename(&default, name.extract().map_err(|_| refuse())?)?;
    }
    Ok(extra)
}
