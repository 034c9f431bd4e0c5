//! The arrays of a pandas frame as a table. NumPy's memory is borrowed, and only its gaps are found.

use std::panic::AssertUnwindSafe;
use std::ptr::NonNull;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, BooleanBufferBuilder, RecordBatch};
use arrow::buffer::{BooleanBuffer, Buffer, NullBuffer};
use arrow::datatypes::{DataType, Field, Fields, Schema, TimeUnit};
use half::f16;
use numpy::npyffi::_PyArray_GET_ITEM_DATA;
use numpy::{PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::PyInt;

use super::gather::PIECE_ROWS;
use super::{Data, dtype, released};
use crate::arrays::{dictionary, from_raw, raw_values};
use crate::{Error, Result, Table, bits, parallel, table};

/// Which of some values are present, or `None` if all are.
type Scan = fn(&[u8]) -> Option<BooleanBuffer>;

/// A NumPy array that is yet to be scanned.
struct Lent {
    data_type: DataType,
    values: Buffer,
    /// The bytes to scan, the width of one value in them, and the test.
    gaps: Option<(Buffer, usize, Scan)>,
    categories: Option<ArrayRef>,
}

/// Columns of plain numbers, which are the rows of one array. Borrowing each would take far longer.
struct Block {
    all: Lent,
    field: Field,
    rows: usize,
}

impl Block {
    fn new(array: &Bound<'_, PyUntypedArray>) -> PyResult<Self> {
        let all = lend("", array, &array.py().None().into_bound(array.py()))?;
        let field = Field::new("", all.data_type.clone(), all.gaps.is_some());
        Ok(Self { all, field: dtype::with_note(field, dtype::NUMPY), rows: array.shape()[0] })
    }

    fn row(&self, row: usize) -> Lent {
        let bytes = self.all.values.len() / self.rows;
        let values = self.all.values.slice_with_length(row * bytes, bytes);
        let gaps = self.all.gaps.as_ref().map(|&(_, width, scan)| (values.clone(), width, scan));
        Lent { data_type: self.all.data_type.clone(), values, gaps, categories: None }
    }
}

enum Column {
    Lent(Lent),
    /// This column of the Arrow-backed table.
    Arrow(usize),
}

/// Joins NumPy arrays with the Arrow-backed columns in `arrow`. `pandas_in.py` describes `columns`.
/// A number among those is a row of `blocks`, which are arrays of two dimensions, one below another.
#[pyfunction]
pub fn from_pandas(
    py: Python<'_>,
    names: Vec<PyBackedStr>,
    columns: Vec<Bound<'_, PyAny>>,
    blocks: Vec<Bound<'_, PyUntypedArray>>,
    arrow: Option<&Data>,
    rows: usize,
) -> PyResult<Data> {
    let arrow = arrow.map(|data| data.table(py)).transpose()?;
    let (mut fields, mut parts) = (Vec::new(), Vec::new());
    let blocks = blocks.iter().map(Block::new).collect::<PyResult<Vec<_>>>()?;
    let block_rows = Vec::from_iter(
        blocks.iter().flat_map(|block| (0..block.rows).map(move |row| (block, row))),
    );
    for (name, column) in names.iter().zip(&columns) {
        if column.is_instance_of::<PyInt>() {
            let (block, row) = block_rows[column.extract::<usize>()?];
            fields.push(block.field.clone().with_name(&**name));
            parts.push(Column::Lent(block.row(row)));
            continue;
        }
        let (note, values, detail): (PyBackedStr, Bound<PyAny>, Bound<PyAny>) = column.extract()?;
        let (field, part) = match (values.cast::<PyUntypedArray>(), &arrow) {
            (Err(_), Some(arrow)) => {
                let at = values.extract()?;
                (arrow.schema.field(at).clone().with_name(&**name), Column::Arrow(at))
            }
            (array, _) => {
                let lent = lend(name, array?, &detail)?;
                let field = Field::new(&**name, lent.data_type.clone(), lent.gaps.is_some());
                // Periods sort by their text, which holds across frames with other periods in them.
                (field.with_dict_is_ordered(!note.starts_with("period[")), Column::Lent(lent))
            }
        };
        fields.push(dtype::with_note(field, &note));
        parts.push(part);
    }
    released(py, || join(fields.into(), &parts, arrow, rows)).map(Data::from)
}

/// `detail` is a mask, a time zone, the categories of codes, or `None`.
fn lend(
    name: &str,
    array: &Bound<'_, PyUntypedArray>,
    detail: &Bound<'_, PyAny>,
) -> PyResult<Lent> {
    let (mut data_type, mut scan) = arrow_type(name, array)?;
    let values = borrow(array)?;
    let (mut scanned, mut width, mut categories) = (values.clone(), array.dtype().itemsize(), None);
    if let Ok(mask) = detail.cast::<PyUntypedArray>() {
        (scanned, width) = (borrow(mask)?, 1);
        scan = Some(|bytes| present(bytes, |masked: u8| masked != 0));
    } else if let Ok(entries) = detail.cast::<Data>() {
        let entries = entries.get().table(detail.py())?;
        let entries = arrow::compute::concat_batches(&entries.schema, &entries.batches);
        let entries = entries.map_err(Error::from)?.column(0).clone();
        data_type = DataType::Dictionary(data_type.into(), entries.data_type().clone().into());
        (scan, categories) = (Some(negative_codes(width)), Some(entries));
    } else if let DataType::Timestamp(_, zone) = &mut data_type {
        *zone = detail.extract::<Option<&str>>()?.map(Arc::from);
    }
    Ok(Lent { data_type, values, gaps: scan.map(|scan| (scanned, width, scan)), categories })
}

fn arrow_type(name: &str, array: &Bound<'_, PyUntypedArray>) -> PyResult<(DataType, Option<Scan>)> {
    let dtype = array.dtype();
    let not_a_time: Scan = |bytes| present(bytes, |ticks: i64| ticks == i64::MIN);
    let unit = || -> PyResult<TimeUnit> {
        let code: PyBackedStr = dtype.getattr(intern!(dtype.py(), "str"))?.extract()?;
        Ok(match &code[3..] {
            "[s]" => TimeUnit::Second,
            "[ms]" => TimeUnit::Millisecond,
            "[us]" => TimeUnit::Microsecond,
            _ => TimeUnit::Nanosecond,
        })
    };
    Ok(match (dtype.kind(), dtype.itemsize()) {
        (b'b', 1) => (DataType::Boolean, None),
        (b'i', 1) => (DataType::Int8, None),
        (b'i', 2) => (DataType::Int16, None),
        (b'i', 4) => (DataType::Int32, None),
        (b'i', 8) => (DataType::Int64, None),
        (b'u', 1) => (DataType::UInt8, None),
        (b'u', 2) => (DataType::UInt16, None),
        (b'u', 4) => (DataType::UInt32, None),
        (b'u', 8) => (DataType::UInt64, None),
        (b'f', 2) => (DataType::Float16, Some(|b| present(b, |n| f16::from_bits(n).is_nan()))),
        (b'f', 4) => (DataType::Float32, Some(|bytes| present(bytes, f32::is_nan))),
        (b'f', 8) => (DataType::Float64, Some(|bytes| present(bytes, f64::is_nan))),
        (b'M', 8) => (DataType::Timestamp(unit()?, None), Some(not_a_time)),
        (b'm', 8) => (DataType::Duration(unit()?), Some(not_a_time)),
        _ => Err(Error::Spec(format!(
            "column \"{name}\" has the dtype {dtype}, which Arrow cannot hold. Convert it with \
             astype, or leave it out"
        )))?,
    })
}

fn negative_codes(width: usize) -> Scan {
    match width {
        1 => |bytes| present(bytes, i8::is_negative),
        2 => |bytes| present(bytes, i16::is_negative),
        4 => |bytes| present(bytes, i32::is_negative),
        _ => |bytes| present(bytes, i64::is_negative),
    }
}

fn present<T: bytemuck::Pod>(bytes: &[u8], missing: impl Fn(T) -> bool) -> Option<BooleanBuffer> {
    let values: &[T] = bytemuck::cast_slice(bytes);
    // A fold has no early exit, so it is vectorised.
    let any_missing = values.iter().fold(false, |any, &value| any | missing(value));
    any_missing.then(|| bits::collect(values, |value| !missing(value)))
}

/// The memory of an array, which is copied only if it is not laid out as Arrow's.
fn borrow(array: &Bound<'_, PyUntypedArray>) -> PyResult<Buffer> {
    let dtype = array.dtype();
    if !array.is_c_contiguous() || !array.is_aligned() || dtype.is_native_byteorder() == Some(false)
    {
        let native = dtype.call_method1("newbyteorder", ("=",))?;
        return borrow(array.call_method1("astype", (native, "C"))?.cast()?);
    }
    let bytes = array.len() * dtype.itemsize();
    let owner = Arc::new(AssertUnwindSafe(array.clone().unbind()));
    // SAFETY: the array is contiguous, so it has `bytes` bytes at `data` while `owner` keeps it.
    Ok(unsafe {
        match NonNull::new((*_PyArray_GET_ITEM_DATA(array.as_array_ptr())).data.cast()) {
            Some(start) if bytes > 0 => Buffer::from_custom_allocation(start, bytes, owner),
            _ => Buffer::from_vec(Vec::<u64>::new()),
        }
    })
}

/// Cuts the NumPy columns where the Arrow-backed ones are cut.
fn join(fields: Fields, parts: &[Column], arrow: Option<Table>, rows: usize) -> Result<Table> {
    let schema = Arc::new(Schema::new(fields));
    let lent = parts.iter().filter_map(|part| match part {
        Column::Lent(lent) => Some(lent),
        Column::Arrow(_) => None,
    });
    let arrays = finish_all(&lent.collect::<Vec<_>>(), rows)?;
    let Some(mut arrow) = arrow else { return Ok(table::batch(schema, arrays, rows)?.into()) };
    if arrow.batches.is_empty() {
        // Even without rows, a batch carries the categories of the other columns.
        arrow.batches.push(RecordBatch::new_empty(arrow.schema.clone()));
    }
    let mut start = 0;
    let batches = arrow.batches.iter().map(|batch| {
        let mut slices = arrays.iter().map(|array| array.slice(start, batch.num_rows()));
        let columns = parts.iter().filter_map(|part| match part {
            Column::Lent(_) => slices.next(),
            Column::Arrow(at) => Some(batch.column(*at).clone()),
        });
        let columns = columns.collect();
        start += batch.num_rows();
        table::batch(schema.clone(), columns, batch.num_rows())
    });
    Ok(Table { batches: batches.collect::<Result<_>>()?, schema })
}

/// Many columns are shared out whole; a few long ones are each scanned in parallel.
fn finish_all(columns: &[&Lent], rows: usize) -> Result<Vec<ArrayRef>> {
    let work = if rows > 16 * PIECE_ROWS { 0 } else { rows * columns.len() };
    parallel::map(columns, work, |column| column.finish(rows))
}

impl Lent {
    fn finish(&self, rows: usize) -> Result<ArrayRef> {
        let gaps = self.gaps.as_ref().map(|(bytes, width, scan)| scan_all(bytes, *width, *scan));
        let nulls = gaps.transpose()?.flatten().map(NullBuffer::new);
        if self.data_type == DataType::Boolean {
            let bits = scan_all(&self.values, 1, |bytes| present(bytes, |flag: u8| flag == 0))?;
            let bits = bits.unwrap_or_else(|| BooleanBuffer::new_set(rows));
            return Ok(Arc::new(BooleanArray::new(bits, nulls)));
        }
        match (&self.data_type, &self.categories) {
            (DataType::Dictionary(codes, _), Some(entries)) => {
                dictionary(&from_raw(codes, rows, self.values.clone(), nulls)?, entries.clone())
            }
            (data_type, _) => from_raw(data_type, rows, self.values.clone(), nulls),
        }
    }
}

fn scan_all(bytes: &[u8], width: usize, scan: Scan) -> Result<Option<BooleanBuffer>> {
    let rows = bytes.len() / width;
    if rows <= PIECE_ROWS {
        return Ok(scan(bytes));
    }
    let pieces = parallel::map(bytes.chunks(PIECE_ROWS * width), rows, |piece| Ok(scan(piece)))?;
    if pieces.iter().all(Option::is_none) {
        return Ok(None);
    }
    let mut bits = BooleanBufferBuilder::new(rows);
    for (piece, range) in pieces.iter().zip(parallel::ranges(0..rows, PIECE_ROWS)) {
        match piece {
            Some(piece) => bits.append_buffer(piece),
            None => bits.append_n(range.len(), true),
        }
    }
    Ok(Some(bits.finish()))
}

/// A table that no later change to the pandas frame can reach.
#[pyfunction]
pub fn copy_lent(py: Python<'_>, data: &Data) -> PyResult<Data> {
    let Table { schema, batches } = data.table(py)?;
    let copy = |batch: &RecordBatch| {
        let (rows, columns) = (batch.num_rows(), batch.columns().iter().zip(schema.fields()));
        let copies = parallel::map(columns, rows * batch.num_columns(), |(array, field)| {
            let is_lent = dtype::note(field) != Some(dtype::ARROW);
            if is_lent { copy_values(array) } else { Ok(array.clone()) }
        })?;
        table::batch(schema.clone(), copies, rows)
    };
    let batches = released(py, || batches.iter().map(copy).collect())?;
    Ok(Table { schema, batches }.into())
}

pub fn copy_values(array: &ArrayRef) -> Result<ArrayRef> {
    if let Some(encoded) = array.as_any_dictionary_opt() {
        let keys = copy_values(&encoded.keys().slice(0, array.len()))?;
        return dictionary(&keys, encoded.values().clone());
    }
    let Some(values) = raw_values(array) else { return Ok(array.clone()) };
    let copy = Buffer::from_slice_ref(values.as_slice());
    from_raw(array.data_type(), array.len(), copy, array.nulls().cloned())
}
