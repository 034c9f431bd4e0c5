//! A spec, and what can be done with one.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, FieldRef, Fields, Schema};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::sparse::SparseParts;
use super::{PyLimits, attributes, options};
use crate::pivot::Pivot;
use crate::python::frames::{Data, PySchema, PySource, dtype, released};
use crate::saved::{Json, SavedSpec};
use crate::spec::PivotSpec;
use crate::{Limits, Result};

#[pyclass(frozen, module = "pivotry._native")]
#[derive(Default)]
pub struct Spec(pub SavedSpec);

impl Spec {
    pub fn with(&self, spec: PivotSpec) -> Self {
        Self(SavedSpec { spec, extra: self.0.extra.clone(), annotated: self.0.annotated.clone() })
    }
}

#[pymethods]
impl Spec {
    #[new]
    fn new(options: &Bound<'_, PyDict>) -> Result<Self> {
        Self::default().replace(options)
    }

    fn replace(&self, options: &Bound<'_, PyDict>) -> Result<Self> {
        let (old, mut spec) = (&self.0.spec, self.0.spec.clone());
        for (option, value) in options {
            options::set(&mut spec, option.extract()?, &value)?;
        }
        if (&spec.on, &spec.top) != (&old.on, &old.top) && !options.contains("on_columns")? {
            spec.on_columns = None;
        }
        Ok(self.with(spec))
    }

    fn option<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Option<Bound<'py, PyAny>>> {
        attributes::get(py, &self.0.spec, name)
    }

    #[staticmethod]
    fn from_json(text: &str) -> Result<Self> {
        SavedSpec::from_json(text).map(Self)
    }

    #[staticmethod]
    fn from_cube(text: &str) -> Result<Self> {
        SavedSpec::from_cube(text).map(Self)
    }

    fn to_json(&self) -> Result<String> {
        self.0.to_json()
    }

    fn to_cube(&self) -> Result<String> {
        self.0.to_cube()
    }

    fn extra_json(&self) -> String {
        Json::Object(self.0.extra.clone()).to_string()
    }

    /// A text that is the same for equal specs.
    fn identity(&self) -> Result<String> {
        let mut document = Json::Object(self.0.document()?);
        document.sort_all_objects();
        Ok(document.to_string())
    }

    fn describe(&self, values: bool) -> Result<String> {
        self.0.spec.describe(values)
    }

    fn column_names(&self) -> Result<Option<Vec<String>>> {
        self.0.spec.column_names()
    }

    /// The spec as it runs on a frame with these columns, the positions of those that it reads,
    /// and whether all that it names are there.
    fn select(&self, names: Vec<String>, levels: usize) -> (Self, Vec<usize>, bool) {
        let columns = Schema::new(names.into_iter().map(untyped).collect::<Fields>());
        let selection = self.0.spec.select(&columns, levels);
        (self.with(selection.spec), selection.positions, selection.is_complete)
    }

    /// The spec as it runs on a pandas frame, if that differs. pandas writes a missing key as NaN.
    fn for_pandas(&self, schema: PySchema) -> Option<Self> {
        self.0.spec.with_nan_as_null(&schema.0, keeps_nan).map(|spec| self.with(spec))
    }

    /// The `unread` columns are there to be suggested in a message.
    fn validate(&self, schema: PySchema, unread: Vec<String>) -> Result<Vec<String>> {
        self.0.spec.validate(&with_unread(&schema, unread))
    }

    /// Raises what `validate` lists.
    fn check(&self, schema: PySchema, unread: Vec<String>) -> Result<()> {
        self.0.spec.bind(&with_unread(&schema, unread)).map(drop)
    }

    fn schema(&self, schema: PySchema) -> Result<Option<PySchema>> {
        Ok(self.0.spec.schema(&schema.0)?.map(PySchema))
    }

    fn pivot(&self, py: Python<'_>, input: PySource, limits: PyLimits) -> PyResult<Data> {
        released(py, || crate::pivot::pivot(input.0, &self.0.spec, limits.0)).map(Data::from)
    }

    fn sparse(&self, py: Python<'_>, input: PySource, limits: PyLimits) -> PyResult<SparseParts> {
        let limits = Limits { columns: usize::MAX, ..limits.0 };
        released(py, || {
            let plan = self.0.spec.bind(input.0.schema())?;
            plan.check_sparse()?;
            SparseParts::of(&Pivot::of(plan, input.0, limits)?)
        })
    }

    /// The pivot that `fit` runs, or `None` if the keys are listed.
    fn discovery(&self, schema: PySchema) -> Result<Option<Self>> {
        Ok(self.0.spec.discovery(&schema.0)?.map(|cheap| Self::default().with(cheap)))
    }

    fn fit(&self, py: Python<'_>, input: PySource, limits: PyLimits) -> PyResult<Self> {
        let (spec, schema, limits) = (&self.0.spec, input.0.schema().clone(), limits.0);
        let fitted = released(py, || {
            let discover =
                |cheap: PivotSpec| Pivot::of(cheap.bind(&schema)?, input.0, limits)?.keys();
            let keys = spec.discovery(&schema)?.map(discover).transpose()?;
            spec.fitted(&schema, keys.as_deref(), &limits)
        });
        Ok(self.with(fitted?))
    }
}

pub fn untyped(name: String) -> FieldRef {
    Arc::new(Field::new(name, DataType::Null, true))
}

fn with_unread(schema: &PySchema, unread: Vec<String>) -> Arc<Schema> {
    let fields = schema.0.fields().iter().cloned().chain(unread.into_iter().map(untyped));
    Arc::new(Schema::new(fields.collect::<Fields>()))
}

fn keeps_nan(field: &Field) -> bool {
    field.data_type().is_floating()
        && matches!(dtype::note(field), Some(dtype::MASKED | dtype::ARROW))
}
