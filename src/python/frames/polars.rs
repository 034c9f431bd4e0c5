//! Tables from polars, and tables in the types that it takes without a second conversion.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, UInt64Array};
use arrow::compute::{cast, take};
use arrow::datatypes::{DataType, Field, FieldRef, Fields, Schema, TimeUnit};
use pyo3::prelude::*;

use super::data::with_schema;
use super::gather::check_memory;
use super::{Data, PyTable, dtype, ffi, released};
use crate::keys::{Categories, first_positions};
use crate::types::ENUM_NOTE;
use crate::{Error, Result, Table, parallel, table, types};

/// Few enough rows for the threads to share a long column out, in chunks that polars likes.
const CHUNK_ROWS: usize = 1 << 20;

/// polars' own notes on its enums and categoricals start so.
const POLARS_NOTE: &str = "_PL_";

/// Flags enums as ordered, which older versions of polars do not.
#[pyfunction]
pub fn from_polars(frame: &Bound<'_, PyAny>) -> Result<Data> {
    let table = ffi::import_table(frame, None)?;
    let is_unflagged = |field: &FieldRef| {
        field.dict_is_ordered() == Some(false) && field.metadata().contains_key(ENUM_NOTE)
    };
    if !table.schema.fields().iter().any(is_unflagged) {
        return Ok(table.into());
    }
    let fields = table.schema.fields().iter().map(|field| match is_unflagged(field) {
        true => Arc::new(field.as_ref().clone().with_dict_is_ordered(true)),
        false => field.clone(),
    });
    let schema = Arc::new(Schema::new(fields.collect::<Fields>()));
    Ok(with_schema(table, schema)?.into())
}

/// Numbers the values of one column from 0, in first-seen order, and leaves its nulls. Also gives
/// the first row of each number.
#[pyfunction]
pub fn renumber(py: Python<'_>, column: PyTable) -> PyResult<(Data, Data)> {
    released(py, || {
        let Table { schema, batches } = column.0;
        let mut categories = Categories::new(schema.field(0).data_type())?;
        let (mut codes, mut first_rows, mut start) = (Vec::new(), Vec::new(), 0);
        for values in batches.iter().map(|batch| batch.column(0)) {
            let numbers = categories.add(values)?;
            let valid = numbers.iter().map(|number| number.unwrap_or(u32::MAX));
            let valid =
                if numbers.null_count() > 0 { valid.collect() } else { numbers.values().clone() };
            let new = first_positions(&valid, first_rows.len()..categories.count());
            first_rows.extend(new.into_iter().map(|row| start + u64::from(row)));
            start += values.len() as u64;
            codes.push(Arc::new(numbers) as ArrayRef);
        }
        let first_rows: ArrayRef = Arc::new(UInt64Array::from(first_rows));
        Ok((one_column(DataType::UInt32, codes)?, one_column(DataType::UInt64, vec![first_rows])?))
    })
}

fn one_column(data_type: DataType, chunks: Vec<ArrayRef>) -> Result<Data> {
    let schema = Arc::new(Schema::new(vec![Field::new("", data_type, true)]));
    let batch = |chunk| RecordBatch::try_new(schema.clone(), vec![chunk]);
    Ok(Table { batches: chunks.into_iter().map(batch).collect::<Result<_, _>>()?, schema }.into())
}

#[pyfunction]
pub fn to_polars(py: Python<'_>, data: &Data) -> PyResult<Data> {
    let table = data.table(py)?;
    let fields = table.schema.fields().iter().map(|field| polars_field(field));
    let schema = Arc::new(Schema::new(fields.collect::<Result<Fields>>()?));
    let pairs = || table.schema.fields().iter().zip(schema.fields());
    let changed = pairs().filter(|(from, to)| from.data_type() != to.data_type()).count();
    if changed == 0 {
        return Ok(table.into());
    }
    let convert = |batch: RecordBatch| {
        let pairs = batch.columns().iter().zip(schema.fields());
        let columns = pairs.map(|(array, field)| polars_array(array, field));
        table::batch(schema.clone(), columns.collect::<Result<_>>()?, batch.num_rows())
    };
    let batches = released(py, || {
        check_memory(&table, "polars", changed * size_of::<u128>())?;
        let pieces = table.batches.iter().flat_map(|batch| {
            let ranges = parallel::ranges(0..batch.num_rows(), CHUNK_ROWS);
            ranges.map(|range| batch.slice(range.start, range.len()))
        });
        parallel::map(pieces, table.num_rows() * changed, convert)
    })?;
    Ok(Table { schema, batches }.into())
}

fn polars_field(field: &Field) -> Result<Field> {
    // Other dictionaries, such as unpivot's names, become strings, which join with other strings.
    let was_categorical = field.dict_is_ordered() == Some(true)
        || field.metadata().keys().any(|key| key.starts_with(POLARS_NOTE));
    if was_categorical && matches!(field.data_type(), DataType::Dictionary(_, v) if v.is_string()) {
        return Ok(field.clone().with_dict_is_ordered(dtype::is_ordered(field)));
    }
    let data_type = match types::decoded_type(field.data_type()) {
        text if text.is_string() => DataType::Utf8View,
        DataType::Date64 => DataType::Date32,
        DataType::Timestamp(TimeUnit::Second, zone) => {
            DataType::Timestamp(TimeUnit::Millisecond, zone.clone())
        }
        DataType::Duration(TimeUnit::Second) => DataType::Duration(TimeUnit::Millisecond),
        DataType::ListView(item) | DataType::LargeListView(item) => {
            DataType::LargeList(item.clone())
        }
        other => other.clone(),
    };
    if polars_lacks(&data_type) {
        return Err(Error::Spec(format!(
            "column \"{}\" has the type {data_type}, which polars cannot hold. Cast it, or ask \
             for output=\"arrow\"",
            field.name()
        )));
    }
    Ok(field.clone().with_data_type(data_type))
}

/// The types on which polars would panic. It refuses others with an exception.
fn polars_lacks(data_type: &DataType) -> bool {
    match data_type {
        DataType::Decimal256(..) | DataType::Union(..) => true,
        DataType::List(item)
        | DataType::LargeList(item)
        | DataType::FixedSizeList(item, _)
        | DataType::Map(item, _) => polars_lacks(item.data_type()),
        DataType::Struct(fields) => fields.iter().any(|field| polars_lacks(field.data_type())),
        DataType::Dictionary(_, values) => polars_lacks(values),
        _ => false,
    }
}

fn polars_array(array: &ArrayRef, field: &Field) -> Result<ArrayRef> {
    let to = field.data_type();
    match array.as_any_dictionary_opt() {
        _ if array.data_type() == to => Ok(array.clone()),
        // Views into the dictionary's own text, so that no string is copied. Chunks may share one far
        // larger than they are, which must not be gone through for each.
        Some(encoded) if to == &DataType::Utf8View && encoded.values().len() <= array.len() => {
            Ok(take(&cast(encoded.values(), to)?, encoded.keys(), None)?)
        }
        _ => types::cast_exactly(&types::decode(array)?, to, field.name()),
    }
}
