//! A table as the writable NumPy blocks of a pandas frame, and the rest as Arrow arrays.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, downcast_integer_array, new_empty_array};
use arrow::compute::{cast, concat};
use arrow::datatypes::{ArrowNativeType, DataType, Field, Schema};
use pyo3::prelude::*;

use super::from_pandas::copy_values;
use super::gather::{check_memory, gather, into_columns};
use super::to_numpy::{Memory, mask, numpy_type, to_numpy};
use super::{Data, dtype, released};
use crate::{Result, Table, parallel, table, types};

/// pandas warns of fragmentation past 100 blocks, and is slower with many short ones.
const MOST_BLOCKS: usize = 64;
const SHORTEST_BLOCK: usize = 1 << 14;

/// Columns of one dtype, one after another. `pandas_out.py` makes pandas' arrays of it.
#[derive(IntoPyObject)]
pub struct Block(Vec<usize>, String, String, Memory, Option<Detail>);

#[derive(IntoPyObject)]
enum Detail {
    Mask(Memory),
    Zone(String),
    /// With whether they are ordered.
    Categories(Data, bool),
}

/// The columns that NumPy has no type for: their positions, notes and data.
type Rest = (Vec<usize>, Vec<String>, Data);

/// `default_note` stands for columns without one. Also returns the number of rows.
#[pyfunction]
pub fn to_pandas(
    data: &Data,
    py: Python<'_>,
    default_note: &str,
) -> PyResult<(Vec<Block>, Rest, usize)> {
    let table = data.take_table(py)?;
    released(py, || convert(table, default_note))
}

/// What columns must share to be one block: their type, any note and whether they have a mask.
/// Comparing two empty texts would be slow, since their address is not a real one.
type Layout<'a> = (&'a DataType, Option<&'a str>, bool);

fn convert(table: Table, default_note: &str) -> Result<(Vec<Block>, Rest, usize)> {
    let (schema, rows) = (table.schema.clone(), table.num_rows());
    let widths = schema.fields().iter().map(|field| field.data_type().primitive_width());
    check_memory(&table, "pandas", widths.map(|width| width.unwrap_or(1)).sum())?;
    let lengths: Vec<usize> = table.batches.iter().map(|batch| batch.num_rows()).collect();

    let (mut blocks, mut rest) = (Vec::new(), Vec::new());
    let mut groups: BTreeMap<Layout<'_>, (Vec<usize>, Vec<ArrayRef>)> = BTreeMap::new();
    for (at, (field, mut chunks)) in schema.fields().iter().zip(into_columns(table)).enumerate() {
        let data_type = types::decoded_type(field.data_type());
        // Counts are always int64, and unpivot's names always a categorical.
        let takes_default = field.is_nullable() && data_type == field.data_type();
        let note = dtype::note(field).unwrap_or(if takes_default { default_note } else { "" });
        if note == dtype::ARROW {
            rest.push((at, note, field.as_ref().clone(), chunks));
            continue;
        }
        if matches!(field.data_type(), DataType::Dictionary(..)) && !data_type.is_nested() {
            blocks.push(categorical(at, field, note, &chunks)?);
            continue;
        }
        if data_type != field.data_type() {
            chunks = chunks.iter().map(types::decode).collect::<Result<_>>()?;
        }
        let note = dtype::of_values(note);
        if numpy_type(data_type).is_none() {
            // A cast, as of integers to dates, may have left these in the input's NumPy memory.
            let chunks = chunks.iter().map(copy_values).collect::<Result<_>>()?;
            rest.push((at, note, field.as_ref().clone().with_data_type(data_type.clone()), chunks));
            continue;
        }
        let masked = match data_type {
            DataType::Float32 | DataType::Float64 => note == dtype::MASKED,
            _ => field.is_nullable() && (data_type.is_integer() || data_type == &DataType::Boolean),
        };
        let may_stand_alone = rows >= SHORTEST_BLOCK && (masked || blocks.len() < MOST_BLOCKS);
        let layout = (data_type, Some(note).filter(|note| !note.is_empty()), masked);
        if may_stand_alone && chunks.len() == 1 {
            blocks.push(block(layout, vec![at], chunks)?);
        } else {
            let group = groups.entry(layout).or_default();
            group.0.push(at);
            group.1.extend(chunks);
        }
    }
    for (layout, (positions, chunks)) in groups {
        blocks.push(block(layout, positions, chunks)?);
    }
    Ok((blocks, arrow_backed(rest, &lengths)?, rows))
}

fn block(layout: Layout<'_>, positions: Vec<usize>, chunks: Vec<ArrayRef>) -> Result<Block> {
    let (data_type, note, masked) = layout;
    let detail = match data_type {
        DataType::Timestamp(_, Some(zone)) => Some(Detail::Zone(zone.to_string())),
        _ if masked => Some(Detail::Mask(mask(&chunks)?)),
        _ => None,
    };
    let (name, values) = to_numpy(data_type, chunks)?;
    Ok(Block(positions, note.unwrap_or_default().into(), name, values, detail))
}

/// The categories are the entries of all chunks' dictionaries, which may repeat or be null.
fn categorical(at: usize, field: &Field, note: &str, chunks: &[ArrayRef]) -> Result<Block> {
    let (mut dictionaries, mut starts, mut count) = (Vec::<&dyn Array>::new(), Vec::new(), 0);
    for entries in chunks.iter().map(|chunk| chunk.as_any_dictionary().values()) {
        if !dictionaries.last().is_some_and(|last| last.to_data().ptr_eq(&entries.to_data())) {
            dictionaries.push(entries);
            count += entries.len();
        }
        starts.push(count - entries.len());
    }
    let entries = match dictionaries.is_empty() {
        true => new_empty_array(types::decoded_type(field.data_type())),
        false => types::decode(&concat(&dictionaries)?)?,
    };
    // These are the widths that pandas would convert the codes to.
    let (name, codes) = match count {
        ..127 => ("i1", codes(chunks, &starts, -1_i8)?),
        127..32_767 => ("i2", codes(chunks, &starts, -1_i16)?),
        32_767..2_147_483_647 => ("i4", codes(chunks, &starts, -1_i32)?),
        _ => ("i8", codes(chunks, &starts, -1_i64)?),
    };
    let values_note = dtype::of_values(note);
    let nullable = entries.null_count() > 0 || values_note == dtype::MASKED;
    let entry =
        dtype::with_note(Field::new("", entries.data_type().clone(), nullable), values_note);
    let entries = table::batch(Schema::new(vec![entry]).into(), vec![entries], count)?;
    let detail = Detail::Categories(Table::from(entries).into(), dtype::is_ordered(field));
    Ok(Block(vec![at], note.into(), name.into(), codes, Some(detail)))
}

fn codes<T: ArrowNativeType>(chunks: &[ArrayRef], starts: &[usize], null: T) -> Result<Memory> {
    let read = |chunk: usize, piece: &dyn Array| {
        let (keys, start) = (piece.as_any_dictionary().keys(), starts[chunk]);
        let code = |key: usize| T::usize_as(key.wrapping_add(start));
        downcast_integer_array!(
            keys => keys.values().iter().map(|key| code(key.as_usize())).collect(),
            other => unreachable!("a dictionary's keys are integers, not {other}"),
        )
    };
    Ok(Memory(gather(chunks, Some(null), read)?.into()))
}

/// pandas' own strings have 64-bit offsets, and objects are made from views.
fn arrow_backed(
    columns: Vec<(usize, &str, Field, Vec<ArrayRef>)>,
    lengths: &[usize],
) -> Result<Rest> {
    let fields = columns.iter().map(|(_, note, field, _)| {
        let field = field.clone().with_name("");
        match *note {
            _ if !field.data_type().is_string() => field,
            dtype::ARROW => field,
            dtype::OBJECT => field.with_data_type(DataType::Utf8View),
            _ => field.with_data_type(DataType::LargeUtf8),
        }
    });
    let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
    let cells = lengths.iter().sum::<usize>() * columns.len();
    let batches = parallel::map(lengths.iter().enumerate(), cells, |(number, &rows)| {
        let pairs = columns.iter().zip(schema.fields());
        let arrays = pairs.map(|((.., chunks), field)| cast(&chunks[number], field.data_type()));
        table::batch(schema.clone(), arrays.collect::<Result<_, _>>()?, rows)
    })?;
    let (positions, notes) = columns.iter().map(|(at, note, ..)| (*at, (*note).into())).unzip();
    Ok((positions, notes, Table { schema, batches }.into()))
}
