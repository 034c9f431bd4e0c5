//! Tables and schemas as bindings take and return them.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use arrow::compute::cast;
use arrow::datatypes::{DataType, Field, Fields, Schema, SchemaRef};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyCapsule, PyIterator};

use super::call::{attached, released};
use super::{dtype, ffi};
use crate::table::{self, Source, Stream};
use crate::{Error, Result, Table, interrupt};

/// A table or stream on its way in or out. A binding returns `Data::from(table_or_stream)`.
#[pyclass(frozen, module = "pivotry._native")]
pub struct Data {
    schema: SchemaRef,
    /// A table can be read any number of times, a stream once.
    source: Mutex<Option<Source>>,
}

impl Data {
    fn source(&self) -> Result<Source> {
        let mut source = self.lock();
        if let Some(Source::Table(table)) = &*source {
            return Ok(Source::Table(table.clone()));
        }
        source.take().ok_or_else(|| Error::Spec("this data has already been read".into()))
    }

    pub(super) fn table(&self, py: Python<'_>) -> PyResult<Table> {
        match self.source()? {
            Source::Table(table) => Ok(table),
            Source::Stream(stream) => released(py, || stream.collect()),
        }
    }

    /// Gives the table up, so that its buffers can change hands without a copy.
    pub(super) fn take_table(&self, py: Python<'_>) -> PyResult<Table> {
        let table = self.table(py)?;
        *self.lock() = None;
        Ok(table)
    }

    fn lock(&self) -> MutexGuard<'_, Option<Source>> {
        self.source.lock().unwrap_or_else(PoisonError::into_inner)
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
    /// `names` are passed apart because the C interface cuts a name at a NUL character.
    #[staticmethod]
    #[pyo3(signature = (table, names, align=None, by_column=false))]
    fn from_table(
        table: &Bound<'_, PyAny>,
        names: Vec<PyBackedStr>,
        align: Option<&Bound<'_, PyAny>>,
        by_column: bool,
    ) -> Result<Self> {
        let import = if by_column { ffi::import_columns } else { ffi::import_table };
        let table = import(table, align)?;
        let schema = renamed(&table.schema, &names);
        Ok(with_schema(table, schema)?.into())
    }

    /// Pulls through Python, not the C stream interface, which would reduce an exception to text.
    #[staticmethod]
    fn from_parts(schema: PySchema, parts: Py<PyIterator>) -> Self {
        let part_schema = schema.0.clone();
        let pull = move || -> Result<Option<Table>> {
            interrupt::check()?;
            let part = attached(|py| {
                let next = parts.bind(py).clone().next();
                next.map(|part| Ok(part?.extract::<PyTable>()?.0)).transpose()
            })?;
            part.map(|part| with_schema(part, part_schema.clone())).transpose()
        };
        let batches = std::iter::from_fn(move || pull().transpose()).flat_map(|part| match part {
            Ok(part) => part.batches.into_iter().map(Ok).collect(),
            Err(error) => vec![Err(error)],
        });
        Stream { schema: schema.0, batches: Box::new(batches) }.into()
    }

    /// Takes the next batch, which leaves a table as a stream of the rest.
    fn next_batch(&self, py: Python<'_>) -> PyResult<Option<Self>> {
        let mut stream = self.source()?.into_stream();
        let batch = released(py, || stream.batches.next().transpose())?;
        *self.lock() = Some(Source::Stream(stream));
        Ok(batch.map(|batch| Table::from(batch).into()))
    }

    #[getter]
    fn names(&self) -> Vec<&String> {
        self.schema.fields().iter().map(|field| field.name()).collect()
    }

    /// The schema that `to_pyarrow` gives.
    fn pyarrow_schema(&self) -> PySchema {
        PySchema(self.schema.clone())
    }

    fn to_pyarrow<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        static READER: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let fields = self.schema.fields();
        let has_nul = fields.iter().any(|field| field.name().contains('\0'));
        let mut schema = dtype::forget(&self.schema);
        if has_nul {
            schema = renamed(&schema, &vec![""; fields.len()]);
        }
        let data = Self::from(with_schema(self.table(py)?, schema)?);
        // `pyarrow.table` would import pandas, to see whether this is one of its frames.
        let reader = READER.import(py, "pyarrow", "RecordBatchReader")?;
        let reader = reader.call_method1(intern!(py, "from_stream"), (data,))?;
        let table = reader.call_method0(intern!(py, "read_all"))?;
        if has_nul { table.call_method1("rename_columns", (self.names(),)) } else { Ok(table) }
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

fn renamed(schema: &SchemaRef, names: &[impl AsRef<str>]) -> SchemaRef {
    let pairs = || schema.fields().iter().zip(names.iter().map(AsRef::as_ref));
    if pairs().all(|(field, name)| field.name() == name) {
        return schema.clone();
    }
    let fields = pairs().map(|(field, name)| field.as_ref().clone().with_name(name));
    Arc::new(Schema::new(fields.collect::<Fields>()))
}

/// Fails unless the columns have the schema's types, or are views of its strings.
pub(super) fn with_schema(table: Table, schema: SchemaRef) -> Result<Table> {
    if Arc::ptr_eq(&table.schema, &schema) {
        return Ok(table);
    }
    let batches = table.batches.into_iter().map(|batch| {
        let (_, columns, rows) = batch.into_parts();
        let pairs = columns.into_iter().zip(schema.fields());
        let columns = pairs.map(|(array, field)| match (array.data_type(), field.data_type()) {
            (DataType::Utf8View, to @ DataType::LargeUtf8) => cast(&array, to),
            _ => Ok(array),
        });
        table::batch(schema.clone(), columns.collect::<Result<_, _>>()?, rows)
    });
    Ok(Table { batches: batches.collect::<Result<_>>()?, schema })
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
        empty.to_pyarrow(py)?.getattr(intern!(py, "schema"))
    }
}

/// The message for a column that is not among `names`.
#[pyfunction]
pub fn unknown_column(names: Vec<String>, name: &str) -> String {
    let fields = names.into_iter().map(|name| Arc::new(Field::new(name, DataType::Null, true)));
    table::unknown_column(&Schema::new(fields.collect::<Vec<_>>()), name)
}
