//! A spec, and what can be done with one.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Fields, Schema};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::{PyLimits, attributes, options};
use crate::pivot::Pivot;
use crate::python::frames::{Data, PySchema, PySource, released};
use crate::spec::{PivotSpec, Rule};
use crate::table::Source;
use crate::value::Value;
use crate::{Limits, Result};

#[pyclass(frozen, module = "pivotry._native")]
#[derive(Default)]
pub struct Spec {
    pub spec: PivotSpec,
    pub extra: Arc<serde_json::Map<String, serde_json::Value>>,
}

impl Spec {
    fn with(&self, spec: PivotSpec) -> Self {
        Self { spec, extra: self.extra.clone() }
    }
}

#[pymethods]
impl Spec {
    #[new]
    fn new(options: &Bound<'_, PyDict>) -> Result<Self> {
        Self::default().replace(options)
    }

    fn replace(&self, options: &Bound<'_, PyDict>) -> Result<Self> {
        let mut spec = self.spec.clone();
        for (option, value) in options {
            options::set(&mut spec, option.extract()?, &value)?;
        }
        if (&spec.on, &spec.top) != (&self.spec.on, &self.spec.top)
            && !options.contains("on_columns")?
        {
            spec.on_columns = None;
        }
        Ok(self.with(spec))
    }

    fn option<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Option<Bound<'py, PyAny>>> {
        attributes::get(py, &self.spec, name)
    }

    /// The spec as it runs on a frame with these columns, the positions of those that it reads,
    /// and whether all that it names are there.
    fn select(
        &self,
        names: Vec<String>,
        levels: usize,
        is_pandas: bool,
    ) -> (Self, Vec<usize>, bool) {
        let columns = Schema::new(names.into_iter().map(untyped).collect::<Fields>());
        let mut selection = self.spec.select(&columns, levels);
        if is_pandas {
            read_nan_as_null(&mut selection.spec);
        }
        (self.with(selection.spec), selection.positions, selection.is_complete)
    }

    /// Raises the spec's problems. The `unread` columns are there to be suggested in a message.
    fn check(&self, schema: PySchema, unread: Vec<String>) -> Result<()> {
        let fields = schema.0.fields().iter().cloned().chain(unread.into_iter().map(untyped));
        self.spec.bind(&Arc::new(Schema::new(fields.collect::<Fields>()))).map(drop)
    }

    fn pivot(&self, py: Python<'_>, input: PySource, limits: PyLimits) -> PyResult<Data> {
        released(py, || run(&self.spec, input.0, limits.0)?.result()).map(Data::from)
    }
}

/// Reads all of `input` into a new pivot.
fn run(spec: &PivotSpec, input: Source, limits: Limits) -> Result<Pivot> {
    let mut pivot = Pivot::new(spec.bind_within(input.schema(), &limits)?, limits)?;
    pivot.update(input)?;
    Ok(pivot)
}

fn untyped(name: String) -> Arc<Field> {
    Arc::new(Field::new(name, DataType::Null, true))
}

/// pandas writes a missing key as NaN. A list that has `None` too tells the two apart.
fn read_nan_as_null(spec: &mut PivotSpec) {
    let keys = spec.on_columns.iter_mut().flatten().flat_map(|listed| match &mut listed.rule {
        Rule::Key(values) => values.as_mut_slice(),
        Rule::Predicate(_) => &mut [],
    });
    let mut nans = Vec::new();
    for value in keys {
        match value {
            Value::Null => return,
            Value::Float(number) if number.is_nan() => nans.push(value),
            _ => {}
        }
    }
    nans.into_iter().for_each(|nan| *nan = Value::Null);
}
