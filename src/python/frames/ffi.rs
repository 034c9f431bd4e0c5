//! The Arrow PyCapsule interface.

use arrow::array::{RecordBatchIterator, RecordBatchReader};
use arrow::datatypes::{Schema, SchemaRef};
use arrow::ffi::FFI_ArrowSchema;
use arrow::ffi_stream::{FFI_ArrowArrayStream, RecordBatchStreamReader};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::{Result, Table};

pub fn import_schema(object: &Bound<'_, PyAny>) -> Result<SchemaRef> {
    let capsule = object.call_method0(intern!(object.py(), "__arrow_c_schema__"))?;
    let pointer = capsule.cast::<PyCapsule>().map_err(PyErr::from)?;
    let pointer = pointer.pointer_checked(Some(c"arrow_schema"))?;
    // SAFETY: a capsule of this name holds an `ArrowSchema`, and outlives the borrow.
    Ok(Schema::try_from(unsafe { pointer.cast::<FFI_ArrowSchema>().as_ref() })?.into())
}

/// Reads all of an object that is already in memory.
pub fn import_table(object: &Bound<'_, PyAny>) -> Result<Table> {
    let capsule = object.call_method0(intern!(object.py(), "__arrow_c_stream__"))?;
    let pointer = capsule.cast::<PyCapsule>().map_err(PyErr::from)?;
    let pointer = pointer.pointer_checked(Some(c"arrow_array_stream"))?;
    // SAFETY: a capsule of this name holds an `ArrowArrayStream`, which its consumer moves out.
    let stream = unsafe { FFI_ArrowArrayStream::from_raw(pointer.cast().as_ptr()) };
    let reader = RecordBatchStreamReader::try_new(stream)?;
    Ok(Table { schema: reader.schema(), batches: reader.collect::<Result<_, _>>()? })
}

pub fn export_schema<'py>(py: Python<'py>, schema: &Schema) -> Result<Bound<'py, PyCapsule>> {
    Ok(PyCapsule::new_with_value(py, FFI_ArrowSchema::try_from(schema)?, c"arrow_schema")?)
}

pub fn export_table(py: Python<'_>, table: Table) -> PyResult<Bound<'_, PyCapsule>> {
    let reader = RecordBatchIterator::new(table.batches.into_iter().map(Ok), table.schema);
    PyCapsule::new_with_value(
        py,
        FFI_ArrowArrayStream::new(Box::new(reader)),
        c"arrow_array_stream",
    )
}
