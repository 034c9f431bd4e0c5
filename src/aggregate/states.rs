//! The states of several aggregate calls, for many cells.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, UInt8Array, UInt32Array, UInt64Array};
use arrow::compute::kernels::numeric::add;
use arrow::compute::take;
use arrow::datatypes::{UInt8Type, UInt32Type};

use super::fold::Moves;
use super::kept::{Head, Kept};
use super::{Aggregates, Arguments, Fault, Need, Rows};
use crate::{Result, prefetch};

/// States larger than this are unlikely to be in cache.
const CACHED_BYTES: usize = 1 << 18;

/// How many rows ahead the state of a cell is asked for.
const PREFETCH_ROWS: usize = 24;

const EXPECTED_BYTES: usize = 16 << 20;

#[derive(Clone)]
pub struct States {
    aggregates: Arc<Aggregates>,
    pub(super) bytes: Vec<u8>,
    /// One for each kernel, in use if it has a keeper.
    pub(super) kept: Vec<Kept>,
    scratch: [Vec<u32>; 2],
}

impl States {
    pub fn new(aggregates: Arc<Aggregates>) -> Self {
        let kept = vec![Kept::default(); aggregates.kernels.len()];
        Self { aggregates, bytes: Vec::new(), kept, scratch: Default::default() }
    }

    pub fn aggregates(&self) -> &Arc<Aggregates> {
        &self.aggregates
    }

    /// The memory that kept values take.
    pub fn kept_bytes(&self) -> usize {
        self.kept.iter().map(Kept::bytes).sum()
    }

    /// Makes room for cells that are likely to come. No budget knows of it, so it is kept modest.
    pub fn expect(&mut self, cells: usize) {
        self.make_room(cells.min(EXPECTED_BYTES / self.aggregates.width().max(1)));
    }

    /// Makes room for `cells` cells and a few more. Doubling would waste too much of a large state.
    fn make_room(&mut self, cells: usize) {
        let len = cells * self.aggregates.width();
        if len > self.bytes.capacity() {
            let room = (len + len / 16).max(self.bytes.capacity() * 3 / 2);
            self.bytes.reserve_exact(room - self.bytes.len());
        }
    }

    /// Adds empty cells until there are `cells`.
    pub fn resize(&mut self, cells: usize) {
        let (start, len) = (self.bytes.len(), cells * self.aggregates.width());
        if len <= start {
            return;
        }
        self.make_room(cells);
        let empty = &self.aggregates.empty;
        self.bytes.extend_from_slice(empty);
        while self.bytes.len() < len {
            let copied =
                (self.bytes.len() - start).min(len - self.bytes.len()).min(256 * empty.len());
            self.bytes.extend_from_within(start..start + copied);
        }
    }

    /// Whether a row has changed this cell. Kept values count once they are [sealed](Self::seal).
    #[inline]
    pub fn is_occupied(&self, cell: u32) -> bool {
        /// For `N` to twice `N` bytes.
        fn differ<const N: usize>(a: &[u8], b: &[u8]) -> Option<bool> {
            let ends =
                |bytes: &'_ [u8]| Some((*bytes.first_chunk::<N>()?, *bytes.last_chunk::<N>()?));
            ends(a).zip(ends(b)).map(|(a, b)| (a.0 != b.0) | (a.1 != b.1))
        }
        // For so few bytes, the call to `memcmp` would be most of the cost.
        let (state, empty) = (self.cell(cell), self.aggregates.empty.as_slice());
        let differs = match state.len() {
            ..4 => differ::<2>(state, empty),
            4..8 => differ::<4>(state, empty),
            8..=16 => differ::<8>(state, empty),
            17..=32 => differ::<16>(state, empty),
            _ => None,
        };
        differs.unwrap_or_else(|| state != empty)
    }

    fn cell(&self, cell: u32) -> &[u8] {
        let width = self.aggregates.width();
        &self.bytes[cell as usize * width..][..width]
    }

    /// Asks for the states of `count` cells from `first`, which will be needed soon.
    #[inline(always)]
    pub fn prefetch(&self, first: u32, count: usize) {
        let width = self.aggregates.width();
        prefetch::all(&self.bytes[first as usize * width..][..count * width]);
    }

    /// Whether `cells` are far apart in a state that is too large for the cache.
    fn are_cold(&self, cells: &[u32]) -> bool {
        let far =
            |pair: &&[u32]| pair[0].abs_diff(pair[1]) as usize * self.aggregates.width() > 1 << 12;
        self.bytes.len() > CACHED_BYTES && cells.windows(2).take(16).filter(far).count() >= 3
    }

    /// `arguments` has an entry for each kernel.
    pub fn update(&mut self, arguments: &[Arguments], rows: Rows) -> Result<(), Fault> {
        // The first kernel to touch a large state fetches it for the others.
        let mut is_cold = self.are_cold(rows.cells);
        let Self { aggregates, bytes, kept, scratch: [valid, sifted] } = self;
        for (at, (kernel, arguments)) in aggregates.kernels.iter().zip(arguments).enumerate() {
            let ((fold, head), counted) = (aggregates.places[at], arguments.counted.as_ref());
            match (kernel.own_folder(), &kernel.keeper) {
                (sieve, Some(keeper)) => {
                    let rows = rows.counted(counted, valid);
                    let rows = sieve
                        .map_or(rows, |sieve| sieve.sift(bytes, fold, arguments, rows, sifted));
                    keeper.update(&mut kept[at], bytes, head, arguments, rows)?;
                }
                (Some(folder), None) => {
                    let skipped =
                        if std::mem::take(&mut is_cold) { PREFETCH_ROWS } else { usize::MAX };
                    let mut update = |rows, onward: &[u32]| {
                        let ahead = onward.get(skipped..).unwrap_or_default();
                        folder.update(bytes, fold, arguments, rows, ahead).map_err(Fault::Duplicate)
                    };
                    if let Some(mut runs) = counted.and_then(|counted| rows.valid_runs(counted)) {
                        runs.try_for_each(|run| {
                            update(run, &rows.cells[run.start - rows.start..])
                        })?;
                    } else {
                        let rows = rows.counted(counted, valid);
                        update(rows, rows.cells)?;
                    }
                }
                (None, None) => {}
            }
        }
        Ok(())
    }

    /// The rows that cells refer to, for a kernel that [recalls](super::Kernel::recalls).
    pub fn recalled_rows(&self, kernel: usize) -> impl Iterator<Item = u64> {
        let place = self.aggregates.places[kernel].0;
        let cells = 0..(self.bytes.len() / self.aggregates.width()) as u32;
        cells
            .filter_map(move |cell| u64::from_ne_bytes(place.get(&self.bytes, cell)).checked_sub(1))
    }

    /// Ends a series of updates. Every other use of the states comes after it.
    pub fn seal(&mut self) -> Result<()> {
        for (at, kernel) in self.aggregates.kernels.iter().enumerate() {
            if let Some(keeper) = &kernel.keeper {
                keeper.seal(&mut self.kept[at], &mut self.bytes, self.aggregates.places[at].1)?;
            }
        }
        Ok(())
    }

    /// Lets go of kept values that cannot matter, at a cost that earlier updates have paid for.
    pub fn compact(&mut self) -> Result<()> {
        for (at, kernel) in self.aggregates.kernels.iter().enumerate() {
            if let Some(keeper) = &kernel.keeper {
                keeper.compact(
                    &mut self.kept[at],
                    &mut self.bytes,
                    self.aggregates.places[at].1,
                )?;
            }
        }
        Ok(())
    }

    /// Merges each cell `from` of `source` into the cell `to` beside it.
    pub fn merge(&mut self, source: &Self, from: &[u32], to: &[u32]) -> Result<(), Fault> {
        let moves = Moves { source, from, to };
        for (at, kernel) in self.aggregates.kernels.iter().enumerate() {
            let (fold, head) = self.aggregates.places[at];
            if let Some(folder) = kernel.own_folder() {
                folder.merge(&mut self.bytes, fold, moves).map_err(Fault::Duplicate)?;
            }
            if kernel.keeper.is_some() {
                self.kept[at].merge(&mut self.bytes, head, moves, &source.kept[at]);
            }
        }
        Ok(())
    }

    /// Becomes `cells` cells. Each move takes so many consecutive cells from one place to another.
    pub fn rearrange(&mut self, cells: usize, moves: impl Iterator<Item = (usize, usize, usize)>) {
        let (old, width) = (std::mem::take(&mut self.bytes), self.aggregates.width());
        self.resize(cells);
        for (from, to, count) in moves {
            self.bytes[to * width..][..count * width]
                .copy_from_slice(&old[from * width..][..count * width]);
        }
    }

    /// Makes the rows count as later than `rows` others.
    pub fn renumber(&mut self, rows: u64) -> Result<()> {
        for (at, kernel) in self.aggregates.kernels.iter().enumerate() {
            if let Some(folder) = kernel.own_folder() {
                folder.renumber(&mut self.bytes, self.aggregates.places[at].0, rows);
            }
            if let Some(column) = kernel.keeper.as_ref().and_then(|keeper| keeper.row_numbers) {
                self.kept[at].map_column(column, |numbers| {
                    Ok(add(numbers, &UInt64Array::new_scalar(rows))?)
                })?;
            }
        }
        Ok(())
    }

    /// Replaces each rank that a kernel keeps by its entry in `ranks`.
    pub fn rerank(&mut self, kernel: usize, ranks: &ArrayRef) -> Result<()> {
        let column = self.aggregates.kernels[kernel]
            .needs
            .iter()
            .position(|need| matches!(need, Need::Rank(_)));
        column.map_or(Ok(()), |column| {
            self.kept[kernel].map_column(column, |old| Ok(take(ranks, old, None)?))
        })
    }

    /// Some cells as arrays, which [`States::import`] reads.
    pub fn export(&self, cells: &[u32]) -> Result<Vec<ArrayRef>> {
        let mut bytes = Vec::with_capacity(cells.len() * self.aggregates.width());
        cells.iter().for_each(|&cell| bytes.extend_from_slice(self.cell(cell)));
        let mut arrays: Vec<ArrayRef> = Vec::new();
        for (at, kernel) in self.aggregates.kernels.iter().enumerate() {
            let Some(keeper) = &kernel.keeper else { continue };
            let head = self.aggregates.places[at].1;
            let lists = keeper.lists(&self.kept[at], &self.bytes, head, cells.iter().copied())?;
            (0..cells.len() as u32)
                .for_each(|cell| *head.get_mut(&mut bytes, cell) = Head::default());
            arrays.push(Arc::new(UInt32Array::from(lists.starts)));
            arrays.extend(lists.columns);
        }
        arrays.insert(0, Arc::new(UInt8Array::from(bytes)));
        Ok(arrays)
    }

    pub fn import(
        aggregates: Arc<Aggregates>,
        next: &mut impl FnMut() -> Result<ArrayRef>,
    ) -> Result<Self> {
        let mut states = Self::new(aggregates.clone());
        states.bytes = next()?.as_primitive::<UInt8Type>().values().to_vec();
        for (at, kernel) in aggregates.kernels.iter().enumerate() {
            let Some(keeper) = &kernel.keeper else { continue };
            let starts = next()?.as_primitive::<UInt32Type>().values().to_vec();
            let columns = keeper.no_rows.iter().map(|_| next()).collect::<Result<Vec<_>>>()?;
            states.kept[at].add(
                &mut states.bytes,
                aggregates.places[at].1,
                (&columns, &starts),
                0..,
            );
        }
        Ok(states)
    }
}
