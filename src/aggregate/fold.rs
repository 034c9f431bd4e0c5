//! Aggregates with a small state of fixed size, and the loops that they all share.

use std::iter::repeat;

use bytemuck::{Pod, Zeroable};

use super::{Arguments, CellBlock, Rows, States};
use crate::prefetch;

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

/// Takes the results of up to 64 cells of a [`CellBlock`], as they are made.
pub type Sink<'a> = &'a mut dyn FnMut(Finished);

pub struct Finished<'a> {
    pub column: usize,
    /// 64, but for the last of a column.
    pub rows: usize,
    pub values: &'a [u8],
    pub validity: u64,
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
    /// An error is the position of a cell whose result does not fit.
    fn finish(
        &self,
        sources: &[&States],
        place: Place,
        cells: &CellBlock,
        sink: Sink,
    ) -> Result<(), usize>;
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
        let is_run = |cells: Option<&[u32; 8]>| cells.is_some_and(|cells| *cells == [cells[0]; 8]);
        if rows.picks.is_none()
            && is_run(rows.cells.first_chunk())
            && is_run(rows.cells.last_chunk())
        {
            return update_runs(bytes, place, rows, step);
        }
        if !is_cold {
            return rows.try_each(
                #[inline(always)]
                |cell, row| step(place.get_mut(bytes, cell), row),
            );
        }
        let mut ahead = rows.cells.get(PREFETCH_ROWS..).unwrap_or_default().iter();
        rows.try_each(
            #[inline(always)]
            |cell, row| {
                if let Some(&cell) = ahead.next() {
                    let start = cell as usize * place.width as usize;
                    prefetch::line(bytes, start);
                    prefetch::line(bytes, start + place.width as usize - 1);
                }
                step(place.get_mut(bytes, cell), row)
            },
        )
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
        cells: &CellBlock,
        sink: Sink,
    ) -> Result<(), usize> {
        let rows: Vec<&[u8]> = (cells.rows.iter())
            .map(|at| {
                sources[at.source as usize].bytes.get(place.start(at.cell)..).unwrap_or_default()
            })
            .collect();
        let mut values = [F::Output::zeroed(); 64];
        let columns =
            cells.offsets.iter().flat_map(|offset| rows.chunks(cells.height).zip(repeat(*offset)));
        for (column, (rows, offset)) in columns.enumerate() {
            let start = offset as usize * place.width as usize;
            let read =
                |row: &[u8]| *bytemuck::from_bytes(&row[start..start + size_of::<F::State>()]);
            for (rows, first) in rows.chunks(64).zip((0..).step_by(64)) {
                let (mut validity, mut all_fit) = (0u64, true);
                for (row, value) in rows.iter().zip(&mut values) {
                    let state = read(row);
                    let is_valid;
                    (*value, is_valid) = Fold::finish(self, state);
                    validity = validity >> 1 | u64::from(is_valid) << 63;
                    all_fit &= self.fits(state);
                }
                if !all_fit {
                    let fitting = rows.iter().take_while(|row| self.fits(read(row))).count();
                    return Err(column * cells.height + first + fitting);
                }
                sink(Finished {
                    column,
                    rows: rows.len(),
                    values: bytemuck::cast_slice(&values[..rows.len()]),
                    validity: validity >> (64 - rows.len()),
                });
            }
        }
        Ok(())
    }
}

/// For consecutive rows that come in runs of one cell, whose state then stays in registers.
#[inline(always)]
fn update_runs<S: Pod>(
    bytes: &mut [u8],
    place: Place,
    rows: Rows,
    step: impl Fn(&mut S, usize) -> bool,
) -> Result<(), u32> {
    let mut at = 0;
    while let Some(&cell) = rows.cells.get(at) {
        let mut state = place.get(bytes, cell);
        while rows.cells.get(at) == Some(&cell) {
            step(&mut state, rows.start + at).then_some(()).ok_or(cell)?;
            at += 1;
        }
        *place.get_mut(bytes, cell) = state;
    }
    Ok(())
}
