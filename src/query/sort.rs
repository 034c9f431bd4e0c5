//! ORDER BY.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, UInt64Array};
use arrow::compute::{
    LexicographicalComparator, SortColumn, SortOptions, interleave, take, take_record_batch,
};
use arrow::datatypes::{DataType, Field, Schema};

use super::rows::{PIECE, map};
use crate::arrays::{bytes_of, canonical_floats, join, roomy};
use crate::expr::Bound;
use crate::keys::{Categories, sorted_order_by};
use crate::limits::{Budget, Claim};
use crate::table::{Source, Stream, batch};
use crate::types::decoded_type;
use crate::{Error, Result, Table, interrupt, parallel};

pub(super) type SortKey = (Bound, SortOptions);

/// Up to this many first rows are picked out of each batch before anything is sorted.
const FEW: usize = PIECE / 16;

/// The first `keep` rows in the order of `keys`. Rows that tie stay in the input's order.
pub(super) fn sort(mut input: Source, keys: &[SortKey], keep: usize) -> Result<Table> {
    let is_stream = matches!(input, Source::Stream(_));
    if keep <= FEW {
        let (schema, keys) = (input.schema().clone(), keys.to_vec());
        input = map(input, schema, PIECE, move |rows| candidates(rows, &keys, keep))?;
    }
    let Stream { schema, batches } = input.into_stream();
    let (mut held, mut rows) = (Table { schema, batches: Vec::new() }, 0);
    for batch in batches {
        interrupt::check()?;
        let batch = batch?;
        rows += batch.num_rows();
        held.batches.push(batch);
        // Rows that can no longer be among the first are let go, so a stream is never held whole.
        if is_stream && rows / 4 > keep.max(PIECE) {
            (held, rows) = (first_rows(held, keys, keep)?, keep);
        }
    }
    first_rows(held, keys, keep)
}

fn first_rows(table: Table, keys: &[SortKey], keep: usize) -> Result<Table> {
    let rows = table.num_rows();
    if rows == 0 {
        return Ok(table);
    }
    let _claim = claim(&table)?;
    let values = keys.iter().map(|(key, _)| sort_values(&table.batches, key));
    let options: Vec<_> = keys.iter().map(|(_, options)| *options).collect();
    let order = sorted_order_by(&values.collect::<Result<Vec<_>>>()?, &options, rows)?;
    gather(&table, &order[..keep.min(rows)])
}

/// A few rows that include the batch's first `keep`. Most others cost one comparison.
fn candidates(rows: &RecordBatch, keys: &[SortKey], keep: usize) -> Result<RecordBatch> {
    let column = |(key, options): &SortKey| {
        let values = sort_values(std::slice::from_ref(rows), key)?;
        Ok(SortColumn { values, options: Some(*options) })
    };
    let columns = keys.iter().map(column).collect::<Result<Vec<_>>>()?;
    let order = LexicographicalComparator::try_new(&columns)?;
    let (mut best, mut last) = (Vec::new(), None);
    for row in 0..rows.num_rows() {
        if last.is_none_or(|last| order.compare(row, last).is_lt()) {
            best.push(row);
        }
        if best.len() > 2 * keep {
            best.sort_by(|&left, &right| order.compare(left, right));
            best.truncate(keep);
            last = best.last().copied();
        }
    }
    let best = UInt64Array::from_iter_values(best.into_iter().map(|row| row as u64));
    Ok(take_record_batch(rows, &best)?)
}

/// Sets aside room for the sorted copy, and as much again for its keys.
fn claim(table: &Table) -> Result<Claim> {
    let rows = table.num_rows();
    let arrays = table.batches.iter().flat_map(RecordBatch::columns);
    let bytes = 2 * arrays.map(|array| bytes_of(array)).sum::<usize>();
    let claim = Budget::new(None).claim(bytes, String::new).ok();
    claim.filter(|_| u32::try_from(rows).is_ok()).ok_or_else(|| {
        Error::Limit(format!(
            "ORDER BY over {rows} rows needs {bytes} bytes. It is limited to the free memory and \
             to {} rows. Filter the rows first, or add a small LIMIT",
            u32::MAX
        ))
    })
}

/// One array that sorts as `key` does over all batches.
fn sort_values(batches: &[RecordBatch], key: &Bound) -> Result<ArrayRef> {
    let parts = if key.field.dict_is_ordered() == Some(true) {
        let columns =
            batches.iter().map(|batch| key.evaluate(batch)).collect::<Result<Vec<_>>>()?;
        categories_of(&columns, &key.field)?.1
    } else {
        let rows = batches.iter().map(RecordBatch::num_rows).sum();
        parallel::map(batches, rows, |batch| canonical_floats(&roomy(&key.evaluate(batch)?)?))?
    };
    join(parts)
}

/// The categories of a dictionary column, in first-seen order, and each row's number among them.
fn categories_of<'a>(
    chunks: impl IntoIterator<Item = &'a ArrayRef>,
    field: &Field,
) -> Result<(Categories, Vec<ArrayRef>)> {
    let mut categories = Categories::new(decoded_type(field.data_type()))?;
    let numbers = chunks.into_iter().map(|chunk| {
        let dictionary = chunk.as_any_dictionary();
        Ok(take(&categories.add(dictionary.values())?, dictionary.keys(), None)?)
    });
    let numbers = numbers.collect::<Result<_>>()?;
    Ok((categories, numbers))
}

/// A column's chunks, with one dictionary for all. Merging them block by block would lose the order
/// of the categories, and might overflow their indices.
fn chunks_to_mix(table: &Table, column: usize) -> Result<(Field, Vec<ArrayRef>)> {
    let field = table.schema.field(column).clone();
    let chunks = table.batches.iter().map(|batch| batch.column(column));
    if !matches!(field.data_type(), DataType::Dictionary(..)) {
        return Ok((field, chunks.cloned().collect()));
    }
    let (categories, numbers) = categories_of(chunks, &field)?;
    let chunks = categories.to_dictionaries(field.data_type(), &numbers)?;
    Ok((field.with_data_type(chunks[0].data_type().clone()), chunks))
}

/// The rows of these numbers, counted across all batches.
fn gather(table: &Table, order: &[u32]) -> Result<Table> {
    let sizes = table.batches.iter().map(RecordBatch::num_rows);
    let starts: Vec<_> =
        sizes.scan(0, |end, size| Some(std::mem::replace(end, *end + size))).collect();
    let columns = (0..table.schema.fields().len()).map(|column| chunks_to_mix(table, column));
    let (fields, columns): (Vec<_>, Vec<_>) = columns.collect::<Result<_>>()?;
    let schema = Arc::new(Schema::new(fields));
    let columns: Vec<Vec<&dyn Array>> =
        columns.iter().map(|chunks| chunks.iter().map(AsRef::as_ref).collect()).collect();
    let batches = parallel::map(order.chunks(PIECE), order.len(), |block| {
        let locate = |&row: &u32| {
            let batch = starts.partition_point(|&start| start <= row as usize) - 1;
            (batch, row as usize - starts[batch])
        };
        let places: Vec<_> = block.iter().map(locate).collect();
        let arrays = columns.iter().map(|column| Ok(interleave(column, &places)?));
        batch(schema.clone(), arrays.collect::<Result<_>>()?, block.len())
    })?;
    Ok(Table { schema, batches })
}
