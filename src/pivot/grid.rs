//! The states of a grid of cells: all of them while enough are occupied, else just those.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use crate::aggregate::{Aggregates, Fault, States};
use crate::keys::{BLOCK, Groups, Pairs};
use crate::limits::{Budget, Claim};
use crate::{Result, interrupt, wide};

/// In a map of slots: a slot that goes nowhere.
pub const NO_SLOT: u32 = u32::MAX;

/// A grid stays dense with up to this many cells for each occupied one.
const MAX_EMPTINESS: usize = 8;
const ALWAYS_DENSE: usize = 1 << 12;
/// The most cells that are worth loading into cache as a whole.
pub const PREFETCHED_CELLS: usize = 1 << 17;

pub struct Grid {
    pub states: States,
    layout: Layout,
    rows: usize,
    slots: usize,
    /// The size at which the occupied cells were last counted.
    counted_at: usize,
    /// Whether it is soon merged and dropped, so that spare room costs little.
    pub is_brief: bool,
    claim: Claim,
}

#[derive(Clone)]
enum Layout {
    /// A cell is `row * stride + slot`.
    Dense { stride: usize },
    /// A cell is the code of its row and slot.
    Sparse { pairs: Box<Pairs>, by_row: OnceLock<Groups> },
}

impl Grid {
    pub fn new(aggregates: Arc<Aggregates>, budget: &Budget) -> Self {
        let (states, layout) = (States::new(aggregates), Layout::Dense { stride: 0 });
        Self {
            states,
            layout,
            rows: 0,
            slots: 0,
            counted_at: 0,
            is_brief: false,
            claim: budget.empty_claim(),
        }
    }

    /// A grid whose cell `i` is at `rows[i]` and `slots[i]`, each place being there once.
    pub fn from_cells(
        states: States,
        rows: &[u32],
        slots: &[u32],
        shape: (usize, usize),
        budget: &Budget,
    ) -> Result<Self> {
        let mut grid = Self::new(states.aggregates().clone(), budget);
        (grid.states, grid.rows, grid.slots) = (states, shape.0, shape.1);
        grid.layout = Layout::sparse(rows, slots, shape);
        grid.settle_claim()?;
        Ok(grid)
    }

    pub fn copy(&self, budget: &Budget) -> Result<Self> {
        let claim =
            budget.claim(self.bytes(self.cells()), || "a copy of the pivot's state".into())?;
        Ok(Self { states: self.states.clone(), layout: self.layout.clone(), claim, ..*self })
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    /// How many cells have a state.
    pub fn cells(&self) -> usize {
        match &self.layout {
            Layout::Dense { stride } => self.rows * stride,
            Layout::Sparse { pairs, .. } => pairs.count(),
        }
    }

    /// The distance between the rows of a dense grid.
    pub fn stride(&self) -> Option<usize> {
        if let Layout::Dense { stride } = self.layout { Some(stride) } else { None }
    }

    /// Grows to this shape, before up to `incoming` more cells are fed.
    pub fn reserve(&mut self, rows: usize, slots: usize, incoming: usize) -> Result<()> {
        let size = rows.saturating_mul(slots);
        let addressable = size < u32::MAX as usize / 2;
        let suits = |occupied: usize, emptiness| {
            addressable && size <= ALWAYS_DENSE + emptiness * (occupied + incoming)
        };
        match &mut self.layout {
            Layout::Sparse { pairs, .. } if suits(pairs.count(), 2) => {
                self.make_dense(rows, slots)?
            }
            Layout::Sparse { by_row, .. } => *by_row = OnceLock::new(),
            Layout::Dense { .. } if (rows, slots) == (self.rows, self.slots) => {}
            // Counting only when the size has doubled keeps it cheap.
            Layout::Dense { .. }
                if suits(0, MAX_EMPTINESS) || (addressable && size <= 2 * self.counted_at) =>
            {
                self.grow_dense(rows, slots)?;
            }
            Layout::Dense { .. } => {
                self.states.seal()?;
                let occupied =
                    (0..self.cells() as u32).filter(|&cell| self.states.is_occupied(cell));
                let occupied: Vec<u32> = occupied.collect();
                self.counted_at = size;
                if suits(occupied.len(), MAX_EMPTINESS) {
                    self.grow_dense(rows, slots)?
                } else {
                    self.make_sparse(&occupied)
                }
            }
        }
        if let Layout::Sparse { pairs, .. } = &mut self.layout {
            // Most rows for a sparse grid bring a new cell.
            let cells = incoming.min(1 << 16);
            pairs.expect(cells);
            self.states.expect(pairs.count() + cells);
        }
        (self.rows, self.slots) = (rows, slots);
        Ok(())
    }

    /// Makes room for so many rows and slots, if the `incoming` cells will make them dense.
    pub fn expect(&mut self, rows: usize, slots: usize, incoming: usize) {
        if rows.saturating_mul(slots) <= MAX_EMPTINESS / 2 * incoming {
            self.states.expect(rows * slots);
        }
    }

    fn grow_dense(&mut self, rows: usize, slots: usize) -> Result<()> {
        let old = self.stride().unwrap_or_default();
        // Spare slots make room for keys that are still being discovered.
        let spare = if self.is_brief { old } else { old / 4 };
        let stride = if slots > old { slots.max(old + spare) } else { old };
        self.claim(rows * stride, slots)?;
        if stride == old || self.rows == 0 {
            self.states.resize(rows * stride);
        } else {
            self.states.seal()?;
            self.states
                .rearrange(rows * stride, (0..self.rows).map(|row| (row * old, row * stride, old)));
        }
        self.layout = Layout::Dense { stride };
        Ok(())
    }

    fn make_dense(&mut self, rows: usize, slots: usize) -> Result<()> {
        self.claim(rows * slots, slots)?;
        self.states.seal()?;
        if let Layout::Sparse { pairs, .. } =
            std::mem::replace(&mut self.layout, Layout::Dense { stride: slots })
        {
            let moves = pairs
                .iter()
                .enumerate()
                .map(|(cell, (row, slot))| (cell, row as usize * slots + slot as usize, 1));
            self.states.rearrange(rows * slots, moves);
        }
        Ok(())
    }

    fn make_sparse(&mut self, occupied: &[u32]) {
        let (rows, slots): (Vec<_>, Vec<_>) = occupied.iter().map(|&cell| self.place(cell)).unzip();
        self.states.rearrange(
            occupied.len(),
            occupied.iter().enumerate().map(|(to, &from)| (from as usize, to, 1)),
        );
        self.layout = Layout::sparse(&rows, &slots, (self.rows, self.slots));
    }

    /// Writes the cell of each row and slot, which are within the reserved shape.
    pub fn locate(&mut self, rows: &[u32], slots: &[u32], cells: &mut Vec<u32>) -> Result<()> {
        cells.resize(rows.len(), 0);
        match &mut self.layout {
            Layout::Dense { stride } => {
                let stride = *stride as u32;
                wide::run(
                    #[inline(always)]
                    || {
                        for (cell, (row, slot)) in cells.iter_mut().zip(rows.iter().zip(slots)) {
                            *cell = row * stride + slot;
                        }
                    },
                );
            }
            Layout::Sparse { pairs, .. } => {
                pairs.encode(rows, slots, (self.rows, self.slots), cells);
                self.settle_claim()?;
                self.states.resize(self.cells());
            }
        }
        Ok(())
    }

    /// The row and slot of a cell.
    pub fn place(&self, cell: u32) -> (u32, u32) {
        match &self.layout {
            Layout::Dense { stride } => (cell / *stride as u32, cell % *stride as u32),
            Layout::Sparse { pairs, .. } => pairs.get(cell as usize),
        }
    }

    /// Calls `each` with the slot and cell of a row's cells, among which are all its occupied ones.
    #[inline(always)]
    pub fn each_in_row(&self, row: u32, mut each: impl FnMut(u32, u32)) {
        match self.sparse_row(row) {
            Some(cells) => cells.for_each(|(slot, cell)| each(slot, cell)),
            None => {
                let first = row * self.stride().unwrap_or_default() as u32;
                (0..self.slots as u32).for_each(|slot| each(slot, first + slot));
            }
        }
    }

    /// The slot and cell of a sparse grid's cells in one row, all of which are occupied.
    #[inline(always)]
    pub fn sparse_row(&self, row: u32) -> Option<impl Iterator<Item = (u32, u32)> + Clone> {
        let Layout::Sparse { pairs, by_row } = &self.layout else { return None };
        let by_row = by_row.get_or_init(|| Groups::new(pairs.iter().map(|pair| pair.0), self.rows));
        Some(by_row.get(row as usize).iter().map(|&cell| (pairs.get(cell as usize).1, cell)))
    }

    /// The row and slot of each cell of a sparse grid.
    pub fn sparse_places(&self) -> Option<impl Iterator<Item = (u32, u32)>> {
        if let Layout::Sparse { pairs, .. } = &self.layout { Some(pairs.iter()) } else { None }
    }

    /// Merges each of `theirs`, rows of `source`, into the row of `ours` beside it.
    /// `slots` maps the source's slots.
    pub fn absorb(
        &mut self,
        source: &Self,
        theirs: &[u32],
        ours: &[u32],
        slots: &[u32],
    ) -> Result<(), Fault> {
        self.states.seal()?;
        let [mut from, mut to_rows, mut to_slots, mut to] = [const { Vec::new() }; 4];
        let takes_empty_cells = self.stride().is_some();
        let whole_rows = source.stride().filter(|_| takes_empty_cells && !slots.contains(&NO_SLOT));
        let block = (BLOCK * source.rows / source.cells().max(1)).max(1);
        for (theirs, ours) in theirs.chunks(block).zip(ours.chunks(block)) {
            interrupt::check()?;
            theirs.iter().for_each(|&row| source.prefetch_rows(row..row + 1));
            ours.iter().for_each(|&row| self.prefetch_rows(row..row + 1));
            for (&from_row, &to_row) in theirs.iter().zip(ours) {
                if let Some(stride) = whole_rows {
                    let first = from_row * stride as u32;
                    from.extend(first..first + source.slots as u32);
                    to_slots.extend_from_slice(&slots[..source.slots]);
                } else {
                    source.each_in_row(from_row, |slot, cell| {
                        let slot = slots[slot as usize];
                        if slot != NO_SLOT && (takes_empty_cells || source.states.is_occupied(cell))
                        {
                            from.push(cell);
                            to_slots.push(slot);
                        }
                    });
                }
                to_rows.resize(from.len(), to_row);
            }
            self.locate(&to_rows, &to_slots, &mut to)?;
            self.states.merge(&source.states, &from, &to)?;
            [&mut from, &mut to_rows, &mut to_slots].into_iter().for_each(Vec::clear);
        }
        Ok(self.settle_claim()?)
    }

    /// A grid with the same rows and `count` slots, to which `slots` maps ours.
    pub fn with_slots(&self, slots: &[u32], count: usize, budget: &Budget) -> Result<Self> {
        let mut grid = Self::new(self.states.aggregates().clone(), budget);
        grid.reserve(self.rows, count, self.rows.max(self.cells() / 4))?;
        let rows: Vec<u32> = (0..self.rows as u32).collect();
        grid.absorb(self, &rows, &rows, slots).map_err(Fault::into_error)?;
        Ok(grid)
    }

    /// Loads some rows of a dense grid into cache.
    #[inline(always)]
    pub fn prefetch_rows(&self, rows: Range<u32>) {
        if let Some(stride) = self.stride() {
            self.states.prefetch(rows.start * stride as u32, rows.len() * stride);
        }
    }

    /// Loads the grid into cache, if it is small enough to stay there.
    pub fn prefetch_all(&self) {
        if self.cells() < PREFETCHED_CELLS {
            self.states.prefetch(0, self.cells());
        }
    }

    /// Lets go of what only speeds up feeding.
    pub fn shrink(&mut self) {
        if let Layout::Sparse { pairs, .. } = &mut self.layout {
            pairs.shrink();
        }
    }

    /// Moves the grid's claim to another budget.
    pub fn charge_to(&mut self, budget: &Budget) -> Result<()> {
        self.claim = budget.empty_claim();
        self.settle_claim()
    }

    /// Brings the claim up to date with the values that are kept.
    pub fn settle_claim(&mut self) -> Result<()> {
        self.claim(self.cells(), self.slots)
    }

    fn claim(&mut self, cells: usize, slots: usize) -> Result<()> {
        self.claim.resize(self.bytes(cells), || format!("the state of a pivot with {slots} keys"))
    }

    fn bytes(&self, cells: usize) -> usize {
        let address = if self.stride().is_some() { 0 } else { 16 };
        cells * (self.states.aggregates().width() + address) + self.states.kept_bytes()
    }
}

impl Layout {
    fn sparse(rows: &[u32], slots: &[u32], shape: (usize, usize)) -> Self {
        let mut pairs = Box::<Pairs>::default();
        pairs.encode(rows, slots, shape, &mut vec![0; rows.len()]);
        Self::Sparse { pairs, by_row: OnceLock::new() }
    }
}
