//! Which cells of a block give a row.

use arrow::array::{ArrayRef, UInt32Array};
use arrow::buffer::{BooleanBuffer, NullBuffer};

use super::DropNulls;
use super::repeat::repeat;
use crate::pick::pick;
use crate::{Result, bits};

/// Lines that give fewer rows cost more to go through one by one than their cells do.
const LONG_LINE: usize = 16;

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
    pub rows: usize,
    /// Each one's position in the block's values. `None` is all of them.
    pub cells: Option<UInt32Array>,
    /// Each one's position along its line. `None` if every line is whole.
    pub places: Option<UInt32Array>,
    shares: Shares,
}

/// How the rows are shared among the lines.
enum Shares {
    Counts(Vec<usize>),
    /// The line of each row.
    Lines(UInt32Array),
}

impl Lines {
    /// `count` lines of `length` cells, of which only those in `kept` give a row.
    pub fn new(count: usize, length: usize, kept: Option<BooleanBuffer>) -> Self {
        let rows = kept.as_ref().map_or(count * length, BooleanBuffer::count_set_bits);
        let are_long = rows >= LONG_LINE * count || count == 1 || length == 0;
        let Some(kept) = kept else {
            let shares = match are_long {
                true => Shares::Counts(vec![length; count]),
                false => Shares::Lines(lines_of(0..rows as u32, length).into()),
            };
            return Self { rows, cells: None, places: None, shares };
        };
        let mut cells = vec![0; rows + bits::SLACK];
        bits::write_set(&kept, 0..kept.len(), &mut cells);
        cells.truncate(rows);
        let cells = UInt32Array::from(cells);
        if count == 1 {
            let shares = Shares::Counts(vec![rows]);
            return Self { rows, places: Some(cells.clone()), cells: Some(cells), shares };
        }
        let lines = lines_of(cells.values().iter().copied(), length);
        let places =
            cells.values().iter().zip(&lines).map(|(cell, line)| cell - line * length as u32);
        let places = Some(Vec::from_iter(places).into());
        let count_of =
            |line| kept.inner().count_set_bits_offset(kept.offset() + line * length, length);
        let shares = match are_long {
            true => Shares::Counts((0..count).map(count_of).collect()),
            false => Shares::Lines(lines.into()),
        };
        Self { rows, cells: Some(cells), places, shares }
    }

    /// The value of each row's line.
    pub fn spread(&self, values: &ArrayRef) -> Result<ArrayRef> {
        match &self.shares {
            Shares::Counts(counts) => repeat(values, counts),
            Shares::Lines(lines) => pick(values, lines),
        }
    }
}

/// Unlike a division of integers, this is done several at a time. The half absorbs its rounding.
fn lines_of(cells: impl Iterator<Item = u32>, length: usize) -> Vec<u32> {
    let inverse = (length as f64).recip();
    // Adding 2^52 leaves the nearest integer in the low bits.
    let nearest = |number: f64| (number + (1u64 << 52) as f64 * 1.5).to_bits() as u32;
    cells.map(|cell| nearest((f64::from(cell as i32) + 0.5) * inverse - 0.5)).collect()
}
