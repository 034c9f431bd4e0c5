//! Aggregates with a small state of fixed size, and the loops that they all share.

use arrow::array::ArrayRef;
use arrow::buffer::{BooleanBuffer, MutableBuffer, NullBuffer};
use arrow::datatypes::DataType;
use bytemuck::{Pod, Zeroable};

use super::{Arguments, CellRef, Fault, Rows, States};
use crate::arrays::from_raw;
use crate::{Result, prefetch};

/// How many rows ahead the state of a cell is asked for.
const PREFETCH_ROWS: usize = 24;

pub trait Fold: Send + Sync + 'static {
    /// Packed, since it may sit at any address.
    type State: Pod;
    type Output: Pod;

    /// The state over no rows. Merging it changes nothing.
    fn empty() -> Self::State {
        Self::State::zeroed()
    }

    /// A function that adds the row at a position, and returns false if it is one too many.
    fn stepper(arguments: &Arguments) -> impl Fn(&mut Self::State, usize) -> bool;

    /// Returns false as a step does.
    fn merge(state: &mut Self::State, other: Self::State) -> bool;

    /// Adds `rows` to any row number in the state.
    fn renumber(_state: &mut Self::State, _rows: u64) {}

    /// The result, and whether it is valid. Not an `Option`, so that nulls cost no branch.
    fn finish(&self, state: Self::State) -> (Self::Output, bool);

    /// Whether the output type can hold the result.
    fn fits(&self, _state: Self::State) -> bool {
        true
    }
}

/// Where one state is in each cell's bytes.
#[derive(Clone, Copy, Default)]
pub struct Place {
    pub width: u32,
    pub offset: u32,
}

impl Place {
    #[inline(always)]
    fn start(self, cell: u32) -> usize {
        cell as usize * self.width as usize + self.offset as usize
    }

    #[inline(always)]
    pub fn get<S: Pod>(self, bytes: &[u8], cell: u32) -> S {
        let start = self.start(cell);
        *bytemuck::from_bytes(&bytes[start..start + size_of::<S>()])
    }

    #[inline(always)]
    pub fn get_mut<S: Pod>(self, bytes: &mut [u8], cell: u32) -> &mut S {
        let start = self.start(cell);
        bytemuck::from_bytes_mut(&mut bytes[start..start + size_of::<S>()])
    }
}

/// Cells of another state, and the cell that each is merged into.
#[derive(Clone, Copy)]
pub struct Moves<'a> {
    pub source: &'a States,
    pub from: &'a [u32],
    pub to: &'a [u32],
}

/// A [`Fold`] of any type, over many cells at once. An error is the cell with a row too many.
pub trait Folder: Send + Sync {
    fn empty(&self) -> Vec<u8>;
    fn update(
        &self,
        bytes: &mut [u8],
        place: Place,
        arguments: &Arguments,
        rows: Rows,
        is_cold: bool,
    ) -> Result<(), u32>;
    /// As `update`, but gives the rows whose step was true.
    fn sift<'a>(
        &self,
        bytes: &mut [u8],
        place: Place,
        arguments: &Arguments,
        rows: Rows,
        scratch: &'a mut Vec<u32>,
    ) -> Rows<'a>;
    fn merge(&self, bytes: &mut [u8], place: Place, moves: Moves) -> Result<(), u32>;
    fn renumber(&self, bytes: &mut [u8], place: Place, rows: u64);
    fn finish(
        &self,
        sources: &[&States],
        place: Place,
        cells: &[CellRef],
        output: &DataType,
    ) -> Result<ArrayRef, Fault>;
}

impl<F: Fold> Folder for F {
    fn empty(&self) -> Vec<u8> {
        const { assert!(align_of::<F::State>() == 1) };
        bytemuck::bytes_of(&F::empty()).to_vec()
    }

    fn update(
        &self,
        bytes: &mut [u8],
        place: Place,
        arguments: &Arguments,
        rows: Rows,
        is_cold: bool,
    ) -> Result<(), u32> {
        let step = F::stepper(arguments);
        if !is_cold {
            return rows.try_each(|cell, row| step(place.get_mut(bytes, cell), row));
        }
        let mut ahead = rows.cells.get(PREFETCH_ROWS..).unwrap_or_default().iter();
        rows.try_each(|cell, row| {
            if let Some(&cell) = ahead.next() {
                let start = cell as usize * place.width as usize;
                prefetch::line(bytes, start);
                prefetch::line(bytes, start + place.width as usize - 1);
            }
            step(place.get_mut(bytes, cell), row)
        })
    }

    fn sift<'a>(
        &self,
        bytes: &mut [u8],
        place: Place,
        arguments: &Arguments,
        rows: Rows,
        scratch: &'a mut Vec<u32>,
    ) -> Rows<'a> {
        let step = F::stepper(arguments);
        rows.only(|cell, row| step(place.get_mut(bytes, cell), row), scratch)
    }

    fn merge(&self, bytes: &mut [u8], place: Place, moves: Moves) -> Result<(), u32> {
        let source = moves.source.bytes.as_slice();
        moves.from.iter().zip(moves.to).try_for_each(|(&from, &to)| {
            let merged = F::merge(place.get_mut(bytes, to), place.get(source, from));
            if merged { Ok(()) } else { Err(to) }
        })
    }

    fn renumber(&self, bytes: &mut [u8], place: Place, rows: u64) {
        for cell in 0..(bytes.len() / place.width as usize) as u32 {
            F::renumber(place.get_mut(bytes, cell), rows);
        }
    }

    fn finish(
        &self,
        sources: &[&States],
        place: Place,
        cells: &[CellRef],
        output: &DataType,
    ) -> Result<ArrayRef, Fault> {
        let state = |at: &CellRef| place.get(&sources[at.source as usize].bytes, at.cell);
        let mut all_fit = true;
        let array = collect(output, cells, |at| {
            let state = state(at);
            all_fit &= self.fits(state);
            Fold::finish(self, state)
        })?;
        match (!all_fit).then(|| cells.iter().position(|at| !self.fits(state(at)))).flatten() {
            Some(at) => Err(Fault::Overflow(at)),
            None => Ok(array),
        }
    }
}

/// An array of `data_type` with the bits and validity that `value` gives for each item.
#[inline(always)]
pub fn collect<I, T: Pod>(
    data_type: &DataType,
    items: &[I],
    mut value: impl FnMut(&I) -> (T, bool),
) -> Result<ArrayRef> {
    let mut buffer = MutableBuffer::from_len_zeroed(items.len() * size_of::<T>());
    let values: &mut [T] = bytemuck::cast_slice_mut(&mut buffer);
    let mut validity = Vec::with_capacity(items.len().div_ceil(64));
    for (items, values) in items.chunks(64).zip(values.chunks_mut(64)) {
        let mut word = 0u64;
        for (item, place) in items.iter().zip(values) {
            let is_valid;
            (*place, is_valid) = value(item);
            word = word >> 1 | u64::from(is_valid) << 63;
        }
        validity.push((word >> (64 - items.len())).to_le());
    }
    let nulls = NullBuffer::new(BooleanBuffer::new(validity.into(), 0, items.len()));
    from_raw(data_type, items.len(), buffer.into(), Some(nulls))
}
