//! Some index keys with their cells: the unit that one thread works on.

use std::ops::Range;

use arrow::array::ArrayRef;

use super::feeder::Feeder;
use super::grid::{Grid, PREFETCHED_CELLS};
use super::morsel::Morsel;
use super::program::{Program, duplicate_cell};
use crate::aggregate::Fault;
use crate::keys::{Bucketing, ByBucket, KeyTable, first_positions};
use crate::limits::{Budget, Claim};
use crate::{Error, Result, interrupt};

pub struct Shard {
    pub keys: KeyTable,
    /// For each key, the number of its first row in the input.
    pub first_rows: Vec<u64>,
    pub grid: Grid,
    keys_claim: Claim,
}

/// What a shard is fed. `slots` maps the codes or slots of the source to ours.
#[derive(Clone)]
pub enum Part<'a> {
    Rows { morsel: &'a Morsel, rows: Range<usize>, slots: Option<&'a [u32]> },
    Cells { donor: &'a Donor, grid: &'a Grid, rows: Range<usize>, slots: &'a [u32] },
}

/// The keys of a grid that is to be merged into others, sorted by bucket.
pub struct Donor {
    pub sorted: ByBucket,
    first_rows: Vec<u64>,
}

impl Donor {
    /// `keys` has a row for each of `first_rows`, and may have the same key several times.
    pub fn new(keys: &[ArrayRef], by: &Bucketing, first_rows: &[u64]) -> Result<Self> {
        Ok(Self::of_sorted(ByBucket::of_groups(keys, by.sort(keys, first_rows.len()))?, first_rows))
    }

    pub fn of_sorted(sorted: ByBucket, first_rows: &[u64]) -> Self {
        let first_rows = sorted.buckets.rows.iter().map(|&row| first_rows[row as usize]).collect();
        Self { sorted, first_rows }
    }
}

impl<'a> Part<'a> {
    pub fn whole(morsel: &'a Morsel) -> Self {
        Self::Rows { morsel, rows: 0..morsel.rows, slots: None }
    }

    fn rows(&self) -> Range<usize> {
        let (Self::Rows { rows, .. } | Self::Cells { rows, .. }) = self;
        rows.clone()
    }

    /// About how many cells it feeds.
    pub fn cells(&self) -> usize {
        match self {
            Self::Rows { morsel, rows, .. } => rows.len() * (1 + morsel.tests.len()),
            // Empty cells in a dense grid would make this one dense too, and so on without end.
            Self::Cells { grid, rows, .. } => {
                rows.len() * grid.cells() / grid.rows().max(1) / grid.stride().map_or(1, |_| 4)
            }
        }
    }
}

impl Shard {
    /// A shard for the first `columns` columns of the index.
    pub fn new(program: &Program, columns: usize, budget: &Budget) -> Self {
        let keys = program.key_table(0..columns);
        let grid = Grid::new(program.aggregates.clone(), budget);
        Self { first_rows: vec![0; keys.count()], keys, grid, keys_claim: budget.empty_claim() }
    }

    /// Takes in `parts`, which are in input order. `on` has the pivot keys of our slots.
    pub fn take_in(&mut self, parts: &[Part], program: &Program, on: &KeyTable) -> Result<()> {
        self.take_in_unsealed(parts, program, on)?;
        self.seal()
    }

    /// As [`Shard::take_in`], where more may come before it is [sealed](Shard::seal).
    pub fn take_in_unsealed(
        &mut self,
        parts: &[Part],
        program: &Program,
        on: &KeyTable,
    ) -> Result<()> {
        let incoming: usize = parts.iter().map(Part::cells).sum();
        self.grid.states.compact()?;
        // Memory delivers a whole shard in order sooner than most of it at random.
        let touches_most = self.grid.cells() < (8 * incoming).min(PREFETCHED_CELLS);
        if touches_most {
            self.keys.prefetch();
        }
        // With all the keys known first, the grid grows once.
        let mut rows = Vec::new();
        self.find_rows(parts, &mut rows)?;
        if touches_most {
            self.grid.prefetch_all();
        }
        self.grid.reserve(self.keys.count(), program.slots(on), incoming)?;
        self.feed(parts, &rows, program, on)?;
        // After so many cells, making it again costs little, and the next shard finds it in cache.
        if 2 * incoming > self.grid.cells() {
            self.grid.shrink();
        }
        Ok(())
    }

    /// Makes room for `scale` times the keys of `sample`, and for `rows` rows among so many `slots`.
    /// Growing by steps would copy it all, and leave memory in pieces that are too small to reuse.
    pub fn expect(&mut self, sample: &KeyTable, scale: f64, slots: usize, rows: usize) {
        let keys = (sample.count() as f64 * scale) as usize;
        self.keys.reserve_like(sample, scale);
        self.first_rows.reserve_exact(keys.saturating_sub(self.first_rows.len()));
        self.grid.expect(keys, slots, rows);
    }

    /// Leaves in `all` the row of each key of `parts`, new ones being added.
    pub fn find_rows(&mut self, parts: &[Part], all: &mut Vec<u32>) -> Result<()> {
        all.resize(parts.iter().map(|part| part.rows().len()).sum(), 0);
        let mut rest = all.as_mut_slice();
        for part in parts {
            interrupt::check()?;
            let Range { start, end } = part.rows();
            let rows;
            (rows, rest) = rest.split_at_mut(end - start);
            match part {
                Part::Rows { morsel, .. } => {
                    self.keys.encode(&morsel.index, start, rows)?;
                    self.note_first_rows(rows, |at| morsel.row_number(start + at));
                }
                Part::Cells { donor, .. } => {
                    self.keys.encode(&donor.sorted.keys, start, rows)?;
                    self.note_first_rows(rows, |at| donor.first_rows[start + at]);
                }
            }
        }
        self.claim_keys()
    }

    fn note_first_rows(&mut self, rows: &[u32], number: impl Fn(usize) -> u64) {
        let firsts = first_positions(rows, self.first_rows.len()..self.keys.count());
        self.first_rows.extend(firsts.into_iter().map(|at| number(at as usize)));
    }

    /// Feeds `parts` to the `rows` that were found for them, and that the grid has reserved.
    pub fn feed(
        &mut self,
        parts: &[Part],
        mut rows: &[u32],
        program: &Program,
        on: &KeyTable,
    ) -> Result<()> {
        let mut feeder = Feeder::default();
        for part in parts {
            interrupt::check()?;
            let ours;
            (ours, rows) = rows.split_at(part.rows().len());
            let fed = match part {
                Part::Rows { morsel, rows, slots } => {
                    feeder.feed(&mut self.grid, morsel, rows.clone(), ours, *slots)
                }
                Part::Cells { donor, grid, rows, slots } => {
                    self.grid.absorb(grid, &donor.sorted.buckets.rows[rows.clone()], ours, slots)
                }
            };
            fed.or_else(|fault| Err(self.explain(fault, program, on)?))?;
        }
        self.grid.settle_claim()
    }

    /// The keys that have cells.
    pub fn donor(&self, by: &Bucketing) -> Result<Donor> {
        Donor::new(&self.keys.keys()?, by, &self.first_rows[..self.grid.rows()])
    }

    /// Moves a task's shard to a store, whose slot for each of ours is in `slots`.
    pub fn move_to(mut self, budget: &Budget, slots: &[u32], count: usize) -> Result<Self> {
        if slots.len() >= count && are_unmoved(slots) {
            self.grid.charge_to(budget)?;
        } else {
            self.grid = self.grid.with_slots(slots, count, budget)?;
        }
        self.keys_claim = budget.empty_claim();
        self.claim_keys().map(|()| self)
    }

    fn claim_keys(&mut self) -> Result<()> {
        let bytes = self.keys.bytes() + size_of_val(self.first_rows.as_slice());
        self.keys_claim.resize(bytes, || "the pivot's index".into())
    }

    /// Ends a series of feeds.
    pub fn seal(&mut self) -> Result<()> {
        self.grid.states.seal()?;
        self.grid.settle_claim()
    }

    fn explain(&self, fault: Fault, program: &Program, on: &KeyTable) -> Result<Error> {
        let Fault::Duplicate(cell) = fault else { return Ok(fault.into_error()) };
        let (row, slot) = self.grid.place(cell);
        Ok(duplicate_cell(&program.show_cell(&self.keys.keys()?, row as usize, on, slot)?))
    }
}

/// Whether a map of slots sends each to itself.
pub fn are_unmoved(slots: &[u32]) -> bool {
    slots.iter().zip(0..).all(|(&slot, same)| slot == same)
}

/// Whether the first column of the index ascends through the shards, and no value is in two.
pub fn ascend_in_turn<'a>(shards: impl IntoIterator<Item = &'a Shard>) -> bool {
    let ranges: Option<Vec<_>> =
        shards.into_iter().map(|shard| shard.keys.ascending_range()).collect();
    ranges.is_some_and(|ranges| ranges.is_sorted_by(|a, b| a.1 < b.0))
}
