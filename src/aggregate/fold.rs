//! Aggregates with a small state of fixed size, and the loops that they all share.

use std::hint::select_unpredictable;
use std::iter::repeat;
use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::{Arguments, CellBlock, LONG_ROW, Rows, States};
use crate::{bits, prefetch, runs, wide};

pub trait Fold: Send + Sync + 'static {
    /// Packed, since it may sit at any address.
    type State: Pod;
    type Output: Pod;

    /// The state over no rows. Merging it changes nothing.
    fn empty() -> Self::State {
        Self::State::zeroed()
    }

    /// A function that adds the row at a position in `rows`, and returns false if it is one too many.
    fn stepper(
        arguments: &Arguments,
        rows: Range<usize>,
    ) -> impl Fn(&mut Self::State, usize) -> bool;

    /// Takes a `step` for each of `rows`, which all feed `state`. Returns false as a step does.
    #[inline(always)]
    fn run(
        state: &mut Self::State,
        mut rows: Range<usize>,
        step: &impl Fn(&mut Self::State, usize) -> bool,
    ) -> bool {
        rows.all(|row| step(state, row))
    }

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
    /// With each row, it asks for the state of the next cell of `ahead`.
    fn update(
        &self,
        bytes: &mut [u8],
        place: Place,
        arguments: &Arguments,
        rows: Rows,
        ahead: &[u32],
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
    /// A `fill` is the bytes of what replaces nulls. An error is the position of a cell whose result
    /// does not fit.
    fn finish(
        &self,
        sources: &[&States],
        place: Place,
        cells: &CellBlock,
        fill: Option<&[u8]>,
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
        ahead: &[u32],
    ) -> Result<(), u32> {
        // A sparse grid may have no cell yet.
        let bytes = bytes.get_mut(place.offset as usize..).unwrap_or_default();
        let (place, Rows { cells, start, picks }) = (Place { offset: 0, ..place }, rows);
        let ask = arguments.prefetcher();
        if let Some(picks) = picks {
            let (step, picks) = (F::stepper(arguments, arguments.rows()), &picks[..cells.len()]);
            return feed::<F>(
                bytes,
                place,
                cells,
                ahead,
                |at| ask(picks[at] as usize),
                #[inline(always)]
                |state, at| step(state, picks[at] as usize),
            );
        }
        wide::run(
            #[inline(always)]
            || {
                // Made in here, it is known to have a value for each cell.
                let step = F::stepper(arguments, start..start + cells.len());
                feed::<F>(bytes, place, cells, ahead, |at| ask(start + at), step)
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
        let step = F::stepper(arguments, arguments.rows());
        rows.only(
            #[inline(always)]
            |cell, row| step(place.get_mut(bytes, cell), row),
            scratch,
        )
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
        fill: Option<&[u8]>,
        sink: Sink,
    ) -> Result<(), usize> {
        let fill = fill.map(bytemuck::pod_read_unaligned::<F::Output>);
        let rows: Vec<&[u8]> = (cells.rows.iter())
            .map(|at| {
                sources[at.source as usize].bytes.get(place.start(at.cell)..).unwrap_or_default()
            })
            .collect();
        let (mut values, has_long_rows) =
            ([F::Output::zeroed(); 64], cells.offsets.len() >= LONG_ROW);
        let columns =
            cells.offsets.iter().flat_map(|offset| rows.chunks(cells.height).zip(repeat(*offset)));
        for (column, (rows, offset)) in columns.enumerate() {
            let start = offset as usize * place.width as usize;
            let read =
                |row: &[u8]| *bytemuck::from_bytes(&row[start..start + size_of::<F::State>()]);
            for (rows, first) in rows.chunks(64).zip((0..).step_by(64)) {
                let (mut are_valid, mut all_fit) = ([0; 64], true);
                for at in 0..rows.len().min(64) {
                    let state = read(rows[at]);
                    if has_long_rows {
                        prefetch::line(rows[at], start + 2 * prefetch::CACHE_LINE);
                    }
                    let (value, is_valid) = Fold::finish(self, state);
                    (values[at], are_valid[at]) = (value, u8::from(is_valid));
                    all_fit &= self.fits(state);
                }
                if !all_fit {
                    let fitting = rows.iter().take_while(|row| self.fits(read(row))).count();
                    return Err(column * cells.height + first + fitting);
                }
                if let Some(fill) = fill {
                    for (value, is_valid) in values.iter_mut().zip(&mut are_valid[..rows.len()]) {
                        *value =
                            select_unpredictable(std::mem::replace(is_valid, 1) != 0, *value, fill);
                    }
                }
                sink(Finished {
                    column,
                    rows: rows.len(),
                    values: bytemuck::cast_slice(&values[..rows.len()]),
                    validity: bits::pack(&are_valid),
                });
            }
        }
        Ok(())
    }
}

/// Calls `step` with the state and the position of each of `cells`, until it returns false for one.
/// It prefetches the states of the cells `ahead`, and has `ask` prefetch the values past a position.
#[inline(always)]
fn feed<F: Fold>(
    bytes: &mut [u8],
    place: Place,
    cells: &[u32],
    ahead: &[u32],
    ask: impl Fn(usize),
    step: impl Fn(&mut F::State, usize) -> bool,
) -> Result<(), u32> {
    // The state of a run of one cell stays in registers.
    let (mut at, mut failed) = (0, None);
    if cells.first_chunk::<4>().is_some_and(|first| first[0] == first[1] || first[2] == first[3]) {
        at = runs::take_while_long(0..cells.len(), 6, |rows| {
            let (cell, length) = (cells[rows.start], runs::length(&cells[rows.clone()]));
            (rows.start..rows.start + length.min(128)).step_by(8).for_each(&ask);
            let mut state = place.get(bytes, cell);
            failed = (!F::run(&mut state, rows.start..rows.start + length, &step)).then_some(cell);
            *place.get_mut(bytes, cell) = state;
            failed.is_none().then_some(length)
        });
        failed.map_or(Ok(()), Err)?;
    }
    while at < cells.len().saturating_sub(3) {
        let four = [cells[at], cells[at + 1], cells[at + 2], cells[at + 3]];
        ask(at);
        if let Some(later) = ahead.get(at..at + 4) {
            for start in later.iter().map(|&cell| cell as usize * place.width as usize) {
                prefetch::line(bytes, start);
                prefetch::line(bytes, start + place.width as usize - 1);
            }
        }
        // With several cells read before any is written, their updates overlap better.
        for (next, cell) in four.into_iter().enumerate() {
            step(place.get_mut(bytes, cell), at + next).then_some(()).ok_or(cell)?;
        }
        at += 4;
    }
    for (&cell, at) in cells[at..].iter().zip(at..) {
        step(place.get_mut(bytes, cell), at).then_some(()).ok_or(cell)?;
    }
    Ok(())
}
