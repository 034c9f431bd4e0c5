//! Tables and schemas as bindings take and return them.

use std::sync::{Arc, Mutex, PoisonError};

use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyIterator};

use super::call::{attached, released};
use super::ffi;
use crate::table::{self, Source, Stream};
use crate::{Error, Result, Table};

/// A table or stream on its way in or out. A binding returns `Data::from(table_or_stream)`.
#[pyclass(frozen, module = "pivotry._native")]
pub struct Data {
    schema: SchemaRef,
    /// A table can be read any number of times, a stream once.
    source: Mutex<Option<Source>>,
}

impl Data {
    fn source(&self) -> Result<Source> {
        let mut source = self.source.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(Source::Table(table)) = &*source {
            return Ok(Source::Table(table.clone()));
        }
        source.take().ok_or_else(|| Error::Spec("this stream has already been read".into()))
    }

    pub(super) fn table(&self, py: Python<'_>) -> PyResult<Table> {
        match self.source()? {
            Source::Table(table) => Ok(table),
            Source::Stream(stream) => released(py, || stream.collect()),
        }
    }
}

impl From<Source> for Data {
    fn from(source: Source) -> Self {
        Self { schema: source.schema().clone(), source: Mutex::new(Some(source)) }
    }
}

impl From<Table> for Data {
    fn from(table: Table) -> Self {
        Source::Table(table).into()
    }
}

impl From<Stream> for Data {
    fn from(stream: Stream) -> Self {
        Source::Stream(stream).into()
    }
}

#[pymethods]
impl Data {
    #[staticmethod]
    fn from_table(table: &Bound<'_, PyAny>) -> Result<Self> {
        Ok(ffi::import_table(table)?.into())
    }

    /// Pulls through Python, not the C stream interface, which would reduce an exception to text.
    #[staticmethod]
    fn from_batches(schema: PySchema, batches: Py<PyIterator>) -> Self {
        let pull = move || {
            attached(|py| match batches.bind(py).clone().next() {
                Some(batch) => Ok(Some(ffi::import_table(&batch?)?)),
                None => Ok(None),
            })
        };
        let batches =
            std::iter::from_fn(move || pull().transpose()).flat_map(|table| match table {
                Ok(table) => table.batches.into_iter().map(Ok).collect(),
                Err(error) => vec![Err(error)],
            });
        Stream { schema: schema.0, batches: Box::new(batches) }.into()
    }

    /// Takes the next batch of a stream.
    fn next_batch(&self, py: Python<'_>) -> PyResult<Option<Self>> {
        let mut stream = self.source()?.into_stream();
        let batch = released(py, || stream.batches.next().transpose())?;
        *self.source.lock().unwrap_or_else(PoisonError::into_inner) = Some(Source::Stream(stream));
        Ok(batch.map(|batch| Table::from(batch).into()))
    }

    fn __arrow_c_schema__<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyCapsule>> {
        ffi::export_schema(py, &self.schema)
    }

    #[pyo3(signature = (requested_schema=None))]
    fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        #[allow(unused_variables)] requested_schema: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        ffi::export_table(py, self.table(py)?)
    }
}

/// An argument that is `Frame.source()`.
pub struct PySource(pub Source);

impl FromPyObject<'_, '_> for PySource {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        Ok(Self(object.cast::<Data>()?.get().source()?))
    }
}

/// An argument that is `Frame.source()`, read whole if it is a stream.
pub struct PyTable(pub Table);

impl FromPyObject<'_, '_> for PyTable {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        Ok(Self(object.cast::<Data>()?.get().table(object.py())?))
    }
}

/// As an argument, anything with `__arrow_c_schema__`. As a result, a `pyarrow.Schema`.
pub struct PySchema(pub SchemaRef);

impl FromPyObject<'_, '_> for PySchema {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        match object.cast::<Data>() {
            Ok(data) => Ok(Self(data.get().schema.clone())),
            Err(_) => Ok(Self(ffi::import_schema(&object)?)),
        }
    }
}

impl<'py> IntoPyObject<'py> for PySchema {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        let empty = Data::from(Table { schema: self.0, batches: Vec::new() });
        py.import("pyarrow")?.call_method1("schema", (empty,))
    }
}

/// The message for a column that is not among `names`.
#[pyfunction]
pub fn unknown_column(names: Vec<String>, name: &str) -> String {
    let fields = names.into_iter().map(|name| Arc::new(Field::new(name, DataType::Null, true)));
    table::unknown_column(&Schema::new(fields.collect::<Vec<_>>()), name)
}
