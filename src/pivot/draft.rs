//! Columns of the result that several threads write to, each in its own rows.

use arrow::array::{Array, ArrayRef};
use arrow::buffer::{BooleanBuffer, Buffer, MutableBuffer, NullBuffer};
use arrow::datatypes::DataType;

use crate::arrays::{bytes_of, copy_ranges, from_raw, raw_values};
use crate::limits::{Budget, Claim};
use crate::{Result, parallel};

/// Tiles have a multiple of this many rows, so that they share no word of a validity bitmap.
pub const WORD: usize = 64;

/// One measure's columns while they are being written.
pub enum Draft {
    /// The values and validity of each column.
    Fixed { width: usize, columns: Vec<(MutableBuffer, Vec<u64>)> },
    /// Tiles are kept, and joined at the end.
    Variable,
}

/// One task's rows of a [`Draft`].
pub enum Band<'a> {
    Fixed { width: usize, columns: Vec<(&'a mut [u8], &'a mut [u64])> },
    Variable(Vec<(ArrayRef, Claim)>),
}

impl Draft {
    pub fn new(data_type: &DataType, rows: usize, columns: usize) -> Result<Self> {
        let Some(width) = data_type.primitive_width() else { return Ok(Self::Variable) };
        let column = |_| {
            Ok((MutableBuffer::from_len_zeroed(rows * width), vec![u64::MAX; rows.div_ceil(WORD)]))
        };
        Ok(Self::Fixed { width, columns: parallel::map(0..columns, rows * columns / 8, column)? })
    }

    pub fn bands(&mut self, rows: usize, count: usize) -> Vec<Band<'_>> {
        let Self::Fixed { width, columns } = self else {
            return (0..count).map(|_| Band::Variable(Vec::new())).collect();
        };
        let mut bands: Vec<_> = (0..count).map(|_| Vec::with_capacity(columns.len())).collect();
        for (values, validity) in columns {
            let parts = values.chunks_mut(rows * *width).zip(validity.chunks_mut(rows / WORD));
            bands.iter_mut().zip(parts).for_each(|(band, part)| band.push(part));
        }
        bands.into_iter().map(|columns| Band::Fixed { width: *width, columns }).collect()
    }

    pub fn finish<'a>(
        self,
        data_type: &DataType,
        tiles: impl Iterator<Item = &'a ArrayRef>,
        rows: usize,
        columns: usize,
    ) -> Result<Vec<ArrayRef>> {
        if let Self::Fixed { columns: drafts, .. } = self {
            return parallel::map(drafts, rows * columns / WORD, |(values, validity)| {
                let nulls =
                    NullBuffer::new(BooleanBuffer::new(Buffer::from_vec(validity), 0, rows));
                from_raw(data_type, rows, values.into(), Some(nulls))
            });
        }
        let tiles: Vec<_> = tiles.map(|tile| tile.to_data()).collect();
        parallel::map(0..columns, rows * columns, |column| {
            let ranges = tiles
                .iter()
                .map(|tile| tile.len() / columns)
                .map(|rows| column * rows..(column + 1) * rows);
            copy_ranges(tiles.iter().collect(), ranges.enumerate(), rows)
        })
    }
}

impl Band<'_> {
    /// Writes a tile of `rows` rows at row `start`.
    pub fn write(
        &mut self,
        tile: ArrayRef,
        start: usize,
        rows: usize,
        budget: &Budget,
    ) -> Result<()> {
        let (width, columns) = match self {
            Self::Fixed { width, columns } => (*width, columns),
            Self::Variable(tiles) => {
                // Once for the tile, and once for its place in the columns.
                let claim = budget.claim(2 * bytes_of(&tile), || "the result".into())?;
                tiles.push((tile, claim));
                return Ok(());
            }
        };
        let raw = raw_values(&tile).unwrap_or_default();
        for (column, (values, validity)) in columns.iter_mut().enumerate() {
            values[start * width..][..rows * width]
                .copy_from_slice(&raw[column * rows * width..][..rows * width]);
            if let Some(nulls) = tile.nulls() {
                let words = nulls.buffer().bit_chunks(nulls.offset() + column * rows, rows);
                let ours = &mut validity[start / WORD..][..rows.div_ceil(WORD)];
                ours.iter_mut()
                    .zip(words.iter_padded())
                    .for_each(|(ours, word)| *ours = word.to_le());
            }
        }
        Ok(())
    }

    /// Sets every cell to the first of `values`, and then each of `places`, a row and a column, to
    /// one of the others.
    pub fn scatter(&mut self, values: &ArrayRef, places: &[(u32, u32)]) {
        let Self::Fixed { width, columns } = self else { return };
        let (raw, width) = (raw_values(values).unwrap_or_default(), *width);
        let (empty, others) = raw.split_at(width);
        for (column, validity) in columns.iter_mut() {
            if values.is_null(0) {
                validity.fill(0);
            } else if empty.iter().any(|&byte| byte != 0) {
                column.chunks_exact_mut(width).for_each(|cell| cell.copy_from_slice(empty));
            }
        }
        for ((&(row, column), value), at) in places.iter().zip(others.chunks_exact(width)).zip(1..)
        {
            let ((column, validity), row) = (&mut columns[column as usize], row as usize);
            column[row * width..][..width].copy_from_slice(value);
            let (word, bit) = (&mut validity[row / WORD], (1u64 << (row % WORD)).to_le());
            *word = if values.is_valid(at) { *word | bit } else { *word & !bit };
        }
    }

    pub fn into_tiles(self) -> Vec<(ArrayRef, Claim)> {
        if let Self::Variable(tiles) = self { tiles } else { Vec::new() }
    }
}
