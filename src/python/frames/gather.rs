//! Joins the chunks of columns into one new buffer, in parallel.

use arrow::array::{Array, ArrayRef};
use arrow::buffer::{NullBuffer, ScalarBuffer};
use arrow::datatypes::ArrowNativeType;

use crate::arrays::raw_values;
use crate::limits::Budget;
use crate::unpivot::arrays::slice;
use crate::{Result, Table, parallel};

/// Few enough rows that what is made of them is still in cache when it is copied.
pub const PIECE_ROWS: usize = 1 << 15;

/// The chunks of each column.
pub fn into_columns(table: Table) -> Vec<Vec<ArrayRef>> {
    let mut columns = vec![Vec::new(); table.schema.fields().len()];
    for batch in table.batches {
        let (_, chunks, _) = batch.into_parts();
        columns.iter_mut().zip(chunks).for_each(|(column, chunk)| column.push(chunk));
    }
    columns
}

/// One value for each row of `chunks`, with `null` for a null row if it is given.
///
/// `read` is called with the number of a chunk and a piece of it.
pub fn gather<T: ArrowNativeType>(
    chunks: &[ArrayRef],
    null: Option<T>,
    read: impl Fn(usize, &dyn Array) -> ScalarBuffer<T> + Sync,
) -> Result<Vec<T>> {
    let pieces = chunks.iter().enumerate().flat_map(|(number, chunk)| {
        parallel::ranges(0..chunk.len(), PIECE_ROWS).map(move |rows| (rows.len(), (number, rows)))
    });
    parallel::fill(pieces, |(number, rows), room| {
        let piece = slice(&chunks[number], &rows);
        let written = room.write_copy_of_slice(&read(number, &piece));
        if let (Some(null), Some(nulls)) = (null, piece.nulls()) {
            fill_nulls(written, nulls, null);
        }
        Ok(written)
    })
}

pub fn fill_nulls<T: Copy>(values: &mut [T], nulls: &NullBuffer, null: T) {
    (!nulls.inner()).set_indices().for_each(|row| values[row] = null);
}

/// The values of an array whose type is as wide as `T`.
pub fn values_of<T: ArrowNativeType>(array: &dyn Array) -> ScalarBuffer<T> {
    raw_values(array).unwrap_or_default().into()
}

/// Refuses a result whose conversion takes more than the free memory. Its chunks may share their
/// buffers, so it can be far larger as a dataframe than it is here.
pub fn check_memory(table: &Table, library: &str, row_bytes: usize) -> Result<()> {
    let (rows, columns) = (table.num_rows(), table.schema.fields().len());
    let purpose = || format!("a {library} result of {rows} rows and {columns} columns");
    Budget::new(None).claim(rows.saturating_mul(row_bytes), purpose).map(drop)
}
