//! ORDER BY.

use arrow::array::{Array, ArrayRef, RecordBatch};
use arrow::compute::{SortOptions, concat, interleave};

use super::rows::PIECE;
use crate::arrays::{canonical_floats, roomy};
use crate::expr::Bound;
use crate::keys::{Categories, sorted_order_by};
use crate::table::batch;
use crate::types::decoded_type;
use crate::{Error, Result, Table, parallel};

/// The first `keep` rows in the order of `keys`. Rows that tie stay in the input's order.
pub(super) fn sort(mut table: Table, keys: &[(Bound, SortOptions)], keep: usize) -> Result<Table> {
    if keep <= PIECE / 16 {
        // Only the first rows of each piece can be among the first of all.
        let pieces = table.batches.iter().flat_map(|batch| {
            parallel::ranges(0..batch.num_rows(), PIECE)
                .map(|rows| batch.slice(rows.start, rows.len()))
        });
        table.batches =
            parallel::map(pieces, table.num_rows(), |piece| match piece.num_rows() > 2 * keep {
                true => sorted(&[piece], keys, keep),
                false => Ok(vec![piece]),
            })?
            .concat();
    }
    Ok(Table { batches: sorted(&table.batches, keys, keep)?, ..table })
}

fn sorted(
    batches: &[RecordBatch],
    keys: &[(Bound, SortOptions)],
    keep: usize,
) -> Result<Vec<RecordBatch>> {
    let Some(first) = batches.first() else { return Ok(Vec::new()) };
    let mut starts = vec![0];
    starts.extend(batches.iter().scan(0, |end, batch| {
        *end += batch.num_rows();
        Some(*end)
    }));
    let rows = starts[batches.len()];
    if u32::try_from(rows).is_err() {
        return Err(Error::Limit(format!(
            "ORDER BY cannot sort {rows} rows, over the limit of {}. Filter them first",
            u32::MAX
        )));
    }
    let values = keys.iter().map(|(key, _)| sort_values(batches, key, rows));
    let options: Vec<_> = keys.iter().map(|(_, options)| *options).collect();
    let order = sorted_order_by(&values.collect::<Result<Vec<_>>>()?, &options, rows)?;

    let column = |at| batches.iter().map(|batch| batch.column(at).as_ref()).collect();
    let columns: Vec<Vec<&dyn Array>> = (0..first.num_columns()).map(column).collect();
    parallel::map(order[..keep.min(rows)].chunks(PIECE), rows, |block| {
        let locate = |&row: &u32| {
            let batch = starts.partition_point(|&start| start <= row as usize) - 1;
            (batch, row as usize - starts[batch])
        };
        let places: Vec<_> = block.iter().map(locate).collect();
        let arrays = columns.iter().map(|column| Ok(interleave(column, &places)?));
        batch(first.schema(), arrays.collect::<Result<_>>()?, block.len())
    })
}

/// One array that sorts as `key` does over all batches.
fn sort_values(batches: &[RecordBatch], key: &Bound, rows: usize) -> Result<ArrayRef> {
    let parts = if key.field.dict_is_ordered() == Some(true) {
        let mut categories = Categories::new(decoded_type(key.field.data_type()))?;
        batches
            .iter()
            .map(|batch| ranks(&key.evaluate(batch)?, &mut categories))
            .collect::<Result<_>>()?
    } else {
        parallel::map(batches, rows, |batch| canonical_floats(&roomy(&key.evaluate(batch)?)?))?
    };
    Ok(concat(&parts.iter().map(AsRef::as_ref).collect::<Vec<_>>())?)
}

/// The place of each value of an ordered dictionary among its categories.
fn ranks(array: &ArrayRef, categories: &mut Categories) -> Result<ArrayRef> {
    let dictionary = arrow::array::AsArray::as_any_dictionary(array);
    Ok(arrow::compute::take(&categories.add(dictionary.values())?, dictionary.keys(), None)?)
}
