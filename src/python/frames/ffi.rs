//! The Arrow PyCapsule interface.

use arrow::array::{RecordBatchIterator, RecordBatchReader};
use arrow::datatypes::{DataType, Schema, SchemaRef};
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
///
/// Arrow copies a misaligned buffer from its very start, for each batch that has a slice of it. So
/// `align` is first given the object and the columns at risk, and may return another to read.
pub fn import_table(object: &Bound<'_, PyAny>, align: Option<&Bound<'_, PyAny>>) -> Result<Table> {
    let mut reader = open(object)?;
    let schema = reader.schema();
    let at_risk =
        (0..schema.fields().len()).filter(|&at| has_wide_values(schema.field(at).data_type()));
    if let Some(align) = align
        && let at_risk @ [_, ..] = at_risk.collect::<Vec<_>>().as_slice()
        && let aligned = align.call1((object, at_risk))?
        && !aligned.is(object)
    {
        reader = open(&aligned)?;
    }
    Ok(Table { schema, batches: reader.collect::<Result<_, _>>()? })
}

/// Whether it needs more than the 8 bytes of alignment that an IPC file gives.
fn has_wide_values(data_type: &DataType) -> bool {
    use DataType::*;
    match data_type {
        Decimal128(..) | Decimal256(..) | Utf8View | BinaryView => true,
        List(item) | LargeList(item) | FixedSizeList(item, _) | Map(item, _) => {
            has_wide_values(item.data_type())
        }
        Struct(fields) => fields.iter().any(|field| has_wide_values(field.data_type())),
        _ => false,
    }
}

fn open(object: &Bound<'_, PyAny>) -> Result<RecordBatchStreamReader> {
    let capsule = object.call_method0(intern!(object.py(), "__arrow_c_stream__"))?;
    let pointer = capsule.cast::<PyCapsule>().map_err(PyErr::from)?;
    let pointer = pointer.pointer_checked(Some(c"arrow_array_stream"))?;
    // SAFETY: a capsule of this name holds an `ArrowArrayStream`, which its consumer moves out.
    let stream = unsafe { FFI_ArrowArrayStream::from_raw(pointer.cast().as_ptr()) };
    Ok(RecordBatchStreamReader::try_new(stream)?)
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
