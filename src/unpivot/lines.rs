//! Which cells of a block give a row, and in what order.

use arrow::array::{ArrayRef, UInt32Array};
use arrow::buffer::{BooleanBuffer, NullBuffer};

use super::{DropNulls, Order};
use crate::bits;

/// Which of the stacked cells give a row. `None` is all of them.
pub(super) fn kept_cells(values: &[ArrayRef], drop_nulls: DropNulls) -> Option<BooleanBuffer> {
    let filled = values.iter().map(|values| {
        values.logical_nulls().filter(|nulls| nulls.null_count() > 0).map(NullBuffer::into_inner)
    });
    match drop_nulls {
        DropNulls::Never => None,
        DropNulls::All => filled.reduce(|a, b| Some(&a? | &b?))?,
        DropNulls::Any => filled.flatten().reduce(|a, b| &a & &b),
    }
}

/// The rows that a block gives.
pub(super) struct Lines {
    /// How many each line gives.
    pub lengths: Vec<usize>,
    /// Each one's position in the stacked values. `None` is all of them as they lie.
    pub cells: Option<UInt32Array>,
    /// Each one's position along its line. `None` if every line is whole.
    pub places: Option<UInt32Array>,
}

impl Lines {
    pub fn new(rows: usize, items: usize, order: Order, kept: Option<BooleanBuffer>) -> Self {
        match (order, kept) {
            (Order::Columns, None) => {
                Self { lengths: vec![rows; items], cells: None, places: None }
            }
            (Order::Columns, Some(kept)) => Self::kept_by_column(rows, items, &kept),
            (Order::Rows, None) => Self::all_by_row(rows, items),
            (Order::Rows, Some(kept)) => Self::kept_by_row(rows, items, &kept),
        }
    }

    fn kept_by_column(rows: usize, items: usize, kept: &BooleanBuffer) -> Self {
        let mut cells = vec![0; kept.count_set_bits() + bits::SLACK];
        let count = bits::write_set(kept, 0..kept.len(), &mut cells);
        cells.truncate(count);
        let cells = UInt32Array::from(cells);
        let lengths = (0..items).map(|item| kept.slice(item * rows, rows).count_set_bits());
        let lengths: Vec<usize> = lengths.collect();
        if items == 1 {
            return Self { lengths, places: Some(cells.clone()), cells: Some(cells) };
        }
        let mut places = Vec::with_capacity(cells.len());
        for (item, length) in lengths.iter().enumerate() {
            let line = &cells.values()[places.len()..][..*length];
            places.extend(line.iter().map(|cell| cell - (item * rows) as u32));
        }
        Self { lengths, cells: Some(cells), places: Some(places.into()) }
    }

    fn all_by_row(rows: usize, items: usize) -> Self {
        let first_row: Vec<u32> = (0..items).map(|item| (item * rows) as u32).collect();
        let mut cells = Vec::with_capacity(rows * items);
        for row in 0..rows as u32 {
            cells.extend(first_row.iter().map(|cell| cell + row));
        }
        Self { lengths: vec![items; rows], cells: Some(cells.into()), places: None }
    }

    fn kept_by_row(rows: usize, items: usize, kept: &BooleanBuffer) -> Self {
        // Each cell is written, and the next overwrites one that is not kept: no branch to miss.
        let mut places = vec![0; kept.count_set_bits() + 1];
        let (mut cells, mut lengths, mut count) = (places.clone(), Vec::with_capacity(rows), 0);
        for row in 0..rows {
            let start = count;
            for item in 0..items {
                let cell = item * rows + row;
                (cells[count], places[count]) = (cell as u32, item as u32);
                count += usize::from(kept.value(cell));
            }
            lengths.push(count - start);
        }
        cells.truncate(count);
        places.truncate(count);
        Self { lengths, cells: Some(cells.into()), places: Some(places.into()) }
    }
}
