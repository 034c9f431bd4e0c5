//! All the cells of a pivot, in shards that share no index key.

use std::ops::Range;

use super::grid::Grid;
use super::program::Program;
use super::sample::Sample;
use super::scattered::Scattered;
use super::shard::{Donor, Part, Shard, ascend_in_turn};
use crate::keys::{BUCKETS, Bucketing, KeyTable};
use crate::limits::Budget;
use crate::{Result, parallel};

/// About how many cells a shard should take in, for them to stay in cache.
const SHARD_CELLS: usize = 1 << 14;

/// Each update visits every shard, so no more than this are appended.
const MAX_SHARDS: usize = 1 << 10;

pub struct Store {
    pub shards: Vec<Shard>,
    /// Given if each of several shards has the keys of equally many consecutive buckets. Adding needs
    /// that.
    pub by: Option<Bucketing>,
    /// How many leading columns of the index are the key.
    pub columns: usize,
    pub budget: Budget,
}

/// Rows or cells, sorted by the bucket of their index key.
pub enum Piece<'a> {
    Rows { sorted: &'a Scattered, slots: Option<&'a [u32]> },
    Cells { donor: &'a Donor, grid: &'a Grid, slots: &'a [u32] },
}

/// What `pieces` have of some consecutive buckets.
fn parts<'a>(pieces: &'a [Piece], buckets: Range<usize>) -> impl Iterator<Item = Part<'a>> {
    pieces.iter().flat_map(move |piece| {
        let (rows, cells) = match *piece {
            Piece::Rows { sorted, slots } => (Some(sorted.parts(buckets.clone(), slots)), None),
            Piece::Cells { donor, grid, slots } => {
                let rows = donor.sorted.buckets.span(buckets.clone());
                (None, (!rows.is_empty()).then_some(Part::Cells { donor, grid, rows, slots }))
            }
        };
        rows.into_iter().flatten().chain(cells)
    })
}

impl Store {
    pub fn new(program: &Program, columns: usize, on: &KeyTable, budget: &Budget) -> Result<Self> {
        let mut shard = Shard::new(program, columns, budget);
        shard.take_in(&[], program, on)?;
        Ok(Self::of_shards(vec![shard], columns, budget))
    }

    /// A store of shards that hold any keys, but none of the same.
    pub fn of_shards(shards: Vec<Shard>, columns: usize, budget: &Budget) -> Self {
        Self { by: None, shards, columns, budget: budget.clone() }
    }

    pub fn rows(&self) -> usize {
        self.shards.iter().map(|shard| shard.keys.count()).sum()
    }

    pub fn cells(&self) -> usize {
        self.shards.iter().map(|shard| shard.grid.cells() + shard.keys.count()).sum()
    }

    /// A donor for each shard, keyed by the first `columns` columns of the index.
    pub fn donors(&self, columns: usize, by: &Bucketing) -> Result<Vec<Donor>> {
        parallel::map(&self.shards, self.rows(), |shard| {
            Donor::new(&shard.keys.keys()?[..columns], by, &shard.first_rows)
        })
    }

    /// The pieces of all the shards, given their `donors`.
    pub fn pieces<'a>(
        &'a self,
        donors: &'a [Donor],
        slots: &'a [u32],
    ) -> impl Iterator<Item = Piece<'a>> {
        donors.iter().zip(&self.shards).map(move |(donor, shard)| Piece::Cells {
            donor,
            grid: &shard.grid,
            slots,
        })
    }

    /// Whether it is empty, or its keys ascend and none comes after the first of `next`.
    pub fn leads_up_to(&self, next: &Shard) -> bool {
        let last = self.shards.last().and_then(|shard| shard.keys.ascending_range());
        let is_before = last.zip(next.keys.ascending_range()).is_some_and(|(a, b)| a.1 <= b.0);
        self.rows() == 0
            || (is_before && self.shards.len() < MAX_SHARDS && ascend_in_turn(&self.shards))
    }

    /// Adds `shards` that share no key, if it [leads up to](Store::leads_up_to) them. They have our
    /// slots. The first is merged into our last, with which it may share some.
    pub fn append(&mut self, shards: Vec<Shard>, program: &Program, on: &KeyTable) -> Result<()> {
        let mut shards = shards.into_iter();
        if self.rows() == 0 {
            self.shards.clear();
        } else if let Some(first) = shards.next() {
            let (donor, slots) = (&first.donor(&Bucketing::Hash(0..0))?, &same_slots(program, on));
            let rows = 0..first.grid.rows();
            let parts = [Part::Cells { donor, grid: &first.grid, rows, slots }];
            // The others take in nothing, which gives them any new slots.
            let work = self.cells();
            parallel::map(self.shards.iter_mut().rev().zip(0..), work, |(shard, from_last)| {
                shard.take_in(if from_last == 0 { &parts } else { &[] }, program, on)
            })?;
        }
        self.shards.extend(shards);
        self.by = None;
        Ok(())
    }

    /// Takes in `pieces`, which are in input order and have all their columns hashed.
    pub fn add(&mut self, pieces: &[Piece], program: &Program, on: &KeyTable) -> Result<()> {
        self.add_unsealed(pieces, &Bucketing::Hash(0..self.columns), 1.0, program, on)?;
        self.seal()
    }

    /// Ends a series of additions. Kept values that are sorted just once lie together.
    pub fn seal(&mut self) -> Result<()> {
        let work =
            self.shards.iter().map(|shard| shard.grid.states.kept_bytes()).sum::<usize>() / 4;
        parallel::map(&mut self.shards, work, Shard::seal).map(drop)
    }

    /// As [`Store::add`], for pieces that are sorted `by` any buckets, and are the first of `factor`
    /// times as many.
    pub fn add_unsealed(
        &mut self,
        pieces: &[Piece],
        by: &Bucketing,
        factor: f64,
        program: &Program,
        on: &KeyTable,
    ) -> Result<()> {
        let incoming: usize = parts(pieces, 0..BUCKETS).map(|part| part.cells()).sum();
        let wanted =
            (incoming.max(self.cells() / 4) / SHARD_CELLS).next_power_of_two().min(BUCKETS);
        // Moving to more shards costs a pass over the cells, so it has to gain a lot.
        let gains =
            self.columns > 0 && wanted >= self.shards.len() * if self.rows() > 0 { 4 } else { 2 };
        if gains || (self.shards.len() > 1 && self.by.as_ref() != Some(by)) {
            self.seal()?;
            let shards =
                (0..wanted).map(|_| Shard::new(program, self.columns, &self.budget)).collect();
            let old = std::mem::replace(
                self,
                Self {
                    by: (wanted > 1).then(|| by.clone()),
                    ..Self::of_shards(shards, self.columns, &self.budget)
                },
            );
            if old.rows() > 0 {
                let (donors, same_slots) = (old.donors(old.columns, by)?, same_slots(program, on));
                self.spread(
                    &old.pieces(&donors, &same_slots).collect::<Vec<_>>(),
                    old.cells(),
                    program,
                    on,
                )?;
            } else if wanted >= BUCKETS / 8 && matches!(by, Bucketing::Hash(_)) {
                self.expect(pieces, factor, program, on)?;
            }
        }
        self.spread(pieces, 4 * incoming, program, on)
    }

    /// Judges by one bucket how large the shards will grow, and makes room if the budget has it.
    fn expect(
        &mut self,
        pieces: &[Piece],
        factor: f64,
        program: &Program,
        on: &KeyTable,
    ) -> Result<()> {
        let sample = Sample::of_parts(program, parts(pieces, 0..1))?;
        let (keys, slots, buckets) =
            (sample.table.count(), program.slots(on), BUCKETS / self.shards.len());
        // Buckets differ by about the square root of their keys.
        let scale = buckets as f64 * sample.growth(factor) * (1.03 + 5.0 / (keys as f64).sqrt());
        let rows = sample.codes.len() * buckets;
        let cells = (keys * slots).min(4 * sample.codes.len());
        let bytes = (sample.table.bytes() + cells * program.aggregates.width()) * self.shards.len();
        if keys >= 256 && self.budget.has_room((bytes as f64 * scale) as usize) {
            parallel::map(&mut self.shards, usize::MAX, |shard| {
                shard.expect(&sample.table, scale, slots, (rows as f64 * factor) as usize);
                Ok(())
            })?;
        }
        Ok(())
    }

    fn spread(
        &mut self,
        pieces: &[Piece],
        work: usize,
        program: &Program,
        on: &KeyTable,
    ) -> Result<()> {
        let buckets = parallel::ranges(0..BUCKETS, BUCKETS / self.shards.len());
        parallel::map(self.shards.iter_mut().zip(buckets), work, |(shard, buckets)| {
            shard.take_in_unsealed(&Vec::from_iter(parts(pieces, buckets)), program, on)
        })?;
        Ok(())
    }

    /// The totals for each key of the first `columns` columns of the index.
    pub fn roll_up(&self, columns: usize, program: &Program, on: &KeyTable) -> Result<Self> {
        let mut totals = Self::new(program, columns, on, &self.budget)?;
        let (slots, by) = (same_slots(program, on), &Bucketing::Hash(0..columns));
        if columns > 0 || self.shards.len() == 1 {
            let donors = self.donors(columns, by)?;
            totals.add(&self.pieces(&donors, &slots).collect::<Vec<_>>(), program, on)?;
            return Ok(totals);
        }
        // One key is one thread's work, so groups of shards are totalled first.
        let groups = self.shards.chunks(self.shards.len().div_ceil(16));
        let shards = parallel::map(groups, self.cells(), |shards| {
            let mut total = Shard::new(program, 0, &self.budget);
            for Shard { first_rows, grid, .. } in shards {
                let donor = &Donor::new(&[], by, first_rows)?;
                total.take_in(
                    &[Part::Cells { donor, grid, rows: 0..first_rows.len(), slots: &slots }],
                    program,
                    on,
                )?;
            }
            Ok(total)
        })?;
        let partial = Self::of_shards(shards, columns, &self.budget);
        totals.add(
            &partial.pieces(&partial.donors(0, by)?, &slots).collect::<Vec<_>>(),
            program,
            on,
        )?;
        Ok(totals)
    }
}

pub fn same_slots(program: &Program, on: &KeyTable) -> Vec<u32> {
    (0..program.slots(on) as u32).collect()
}
