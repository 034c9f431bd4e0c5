//! The Arrow PyCapsule interface.

use arrow::array::{RecordBatchIterator, RecordBatchReader};
use arrow::datatypes::{DataType, Schema, SchemaRef};
use arrow::ffi::FFI_ArrowSchema;
use arrow::ffi_stream::{ArrayStreamReader, FFI_ArrowArrayStream, RecordBatchStreamReader};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use super::released;
use crate::{Result, Table, parallel};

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
    read_all(open_aligned(object, align)?.1)
}

fn read_all(reader: RecordBatchStreamReader) -> Result<Table> {
    Ok(Table { schema: reader.schema(), batches: reader.collect::<Result<_, _>>()? })
}

/// As [`import_table`], for a pyarrow table of many chunks. Each column has a stream of its own, so
/// the threads share the work.
pub fn import_columns(table: &Bound<'_, PyAny>, align: Option<&Bound<'_, PyAny>>) -> Result<Table> {
    let (table, reader) = open_aligned(table, align)?;
    let (py, schema) = (table.py(), reader.schema());
    // A column's own type may name its members otherwise than the schema does.
    if schema.fields().iter().any(|field| field.data_type().is_nested()) {
        return read_all(reader);
    }
    let columns = table.getattr(intern!(py, "columns"))?.try_iter()?;
    let open = |column: PyResult<_>| Ok(ArrayStreamReader::try_new(stream_of(&column?)?)?);
    let columns = columns.map(open).collect::<Result<Vec<_>>>()?;
    Ok(released(py, || {
        let read = |column: ArrayStreamReader| Ok(column.collect::<Result<_, _>>()?);
        Table::from_columns(schema, parallel::map(columns, usize::MAX, read)?)
    })?)
}

fn open_aligned<'py>(
    object: &Bound<'py, PyAny>,
    align: Option<&Bound<'py, PyAny>>,
) -> Result<(Bound<'py, PyAny>, RecordBatchStreamReader)> {
    let reader = RecordBatchStreamReader::try_new(stream_of(object)?)?;
    let schema = reader.schema();
    let at_risk =
        (0..schema.fields().len()).filter(|&at| has_wide_values(schema.field(at).data_type()));
    if let Some(align) = align
        && let at_risk @ [_, ..] = at_risk.collect::<Vec<_>>().as_slice()
        && let aligned = align.call1((object, at_risk))?
        && !aligned.is(object)
    {
        return open_aligned(&aligned, None);
    }
    Ok((object.clone(), reader))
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

fn stream_of(object: &Bound<'_, PyAny>) -> Result<FFI_ArrowArrayStream> {
    let capsule = object.call_method0(intern!(object.py(), "__arrow_c_stream__"))?;
    let pointer = capsule.cast::<PyCapsule>().map_err(PyErr::from)?;
    let pointer = pointer.pointer_checked(Some(c"arrow_array_stream"))?;
    // SAFETY: a capsule of this name holds an `ArrowArrayStream`, which its consumer moves out.
    Ok(unsafe { FFI_ArrowArrayStream::from_raw(pointer.cast().as_ptr()) })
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
