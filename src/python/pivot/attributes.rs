//! From a spec back to Python's keyword options.

use std::any::Any;
use std::collections::HashSet;

use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyAttributeError;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict, PyList, PyTuple};

use super::arguments::{Expr, PyNames, Top};
use super::scalar::to_python;
use crate::spec::{Agg, Choice, Fill, Listed, Named, Names, PivotSpec, Rule, Setting};
use crate::value::Value;

type Object<'py> = Bound<'py, PyAny>;

/// One option, as a new object that `options::set` takes. Columns and aggregates come as lists.
pub fn get<'py>(py: Python<'py>, spec: &PivotSpec, option: &str) -> PyResult<Option<Object<'py>>> {
    match option {
        "on" => match &spec.top {
            Some(top) => Some(Top { on: spec.on.clone(), top: top.clone() }.into_bound_py_any(py)),
            None => (!spec.on.is_empty()).then(|| columns(py, &spec.on)),
        },
        "index" => spec.index.as_ref().map(|index| columns(py, index)),
        "values" => spec.values.as_ref().map(|values| columns(py, values)),
        "agg" => agg(py, &spec.agg),
        "on_columns" => spec.on_columns.as_ref().map(|listed| on_columns(py, listed)),
        "unlisted" => spec.unlisted.map(|unlisted| choice(py, unlisted)),
        "fill" => spec.fill.as_ref().map(|fill| match fill {
            Fill::Value(value) => to_python(py, value),
            Fill::List(values) => list(py, values.iter().map(|value| to_python(py, value))),
        }),
        "sort" => Some(choice(py, spec.sort)),
        "names" => names(py, &spec.names),
        "totals" => Some(choice(py, spec.totals)),
        "subtotals" => Some(choice(py, spec.subtotals)),
        "normalize" => spec.normalize.map(|normalize| choice(py, normalize)),
        "extra_names" => (spec.extra_names.renamed().next())
            .map(|_| spec.extra_names.renamed().into_py_dict(py).map(Bound::into_any)),
        "portable" => Some(choice(py, spec.portable)),
        _ => Some(Err(PyAttributeError::new_err(option.to_owned()))),
    }
    .transpose()
}

pub fn column<'py>(py: Python<'py>, named: &Named) -> PyResult<Object<'py>> {
    match named.as_column() {
        Some(name) => name.into_bound_py_any(py),
        None => Expr::from(named.clone()).into_bound_py_any(py),
    }
}

pub fn columns<'py>(py: Python<'py>, all: &[Named]) -> PyResult<Object<'py>> {
    list(py, all.iter().map(|named| column(py, named)))
}

fn list<'py>(
    py: Python<'py>,
    items: impl Iterator<Item = PyResult<Object<'py>>>,
) -> PyResult<Object<'py>> {
    PyList::new(py, items.collect::<PyResult<Vec<_>>>()?).map(Bound::into_any)
}

fn choice(py: Python<'_>, choice: impl Choice) -> PyResult<Object<'_>> {
    match choice.setting() {
        Setting::Flag(flag) => flag.into_bound_py_any(py),
        Setting::Word(word) => word.into_bound_py_any(py),
    }
}

fn agg<'py>(py: Python<'py>, agg: &Agg) -> Option<PyResult<Object<'py>>> {
    match agg {
        Agg::None => None,
        Agg::Functions(names) => Some(names.into_bound_py_any(py)),
        Agg::Measures(measures) => {
            let texts = measures.iter().map(|measure| (&measure.name, measure.expr.to_string()));
            Some(texts.into_py_dict(py).map(Bound::into_any))
        }
    }
}

/// A dict if the labels need one, else a list, in which a predicate's label is its alias. Labels that
/// repeat also give a list, since a dict would lose entries.
fn on_columns<'py>(py: Python<'py>, listed: &[Listed]) -> PyResult<Object<'py>> {
    let is_key = |entry: &&Listed| matches!(entry.rule, Rule::Key(_));
    let is_labelled = |entry: &Listed| entry.label.is_some();
    let needs_dict = listed.iter().filter(is_key).any(is_labelled)
        || (!listed.is_empty() && listed.iter().all(is_labelled));
    let labels = || listed.iter().map(Listed::written_label).collect::<Result<HashSet<_>, _>>();
    let is_dict = needs_dict && labels()?.len() == listed.len();
    let item = |entry: &Listed| match &entry.rule {
        Rule::Predicate(expr) => {
            let name = entry.label.clone().filter(|_| !is_dict);
            let name = name.unwrap_or_else(|| expr.default_name());
            Expr::from(Named { expr: expr.clone(), name }).into_bound_py_any(py)
        }
        Rule::Key(values) if values.len() == 1 => to_python(py, &values[0]),
        Rule::Key(values) => key(py, values).map(Bound::into_any),
    };
    if !is_dict {
        return list(py, listed.iter().map(item));
    }
    let dict = PyDict::new(py);
    for entry in listed {
        dict.set_item(entry.written_label()?, item(entry)?)?;
    }
    Ok(dict.into_any())
}

pub fn key<'py>(py: Python<'py>, values: &[Value]) -> PyResult<Bound<'py, PyTuple>> {
    PyTuple::new(py, values.iter().map(|value| to_python(py, value)).collect::<PyResult<Vec<_>>>()?)
}

fn names<'py>(py: Python<'py>, names: &Names) -> Option<PyResult<Object<'py>>> {
    match names {
        Names::Default => None,
        Names::Template(template) => Some(template.into_bound_py_any(py)),
        Names::Function(function) => (&**function as &dyn Any)
            .downcast_ref::<PyNames>()
            .map(|function| Ok(function.0.bind(py).clone())),
    }
}
