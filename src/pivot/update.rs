//! Feeds input to a pivot, in parallel and with the same result at every thread count.
//!
//! The rows are cut into tasks by their number alone. While its keys repeat enough, a task
//! aggregates into a shard of its own; after that it only sorts its rows by bucket. Each shard of
//! the store then takes its buckets from every task, in input order.

use std::ops::Range;

use arrow::array::RecordBatch;

use super::input::Input;
use super::morsel::Morsel;
use super::schedule::{IN_PLACE, MIN_TASK_ROWS, Round, SCATTERED, pays, rounds};
use super::shard::{Donor, Part, Shard};
use super::store::{Piece, Store, same_slots};
use super::{Pivot, classes};
use crate::arrays::bytes_of;
use crate::keys::{BUCKETS, KeyTable, sort_by_bucket};
use crate::limits::{Budget, Claim};
use crate::spec::Columns;
use crate::table::{Stream, Table};
use crate::{Error, Result, interrupt, parallel};

/// How much of a stream is gathered for one round, while the state is small.
const STREAM_BYTES: usize = 64 << 20;

/// What one task makes of its rows.
struct Partial {
    on: KeyTable,
    shard: Option<Shard>,
    /// The later rows, with where each bucket starts.
    rows: Vec<(Morsel, Vec<u32>, Claim)>,
}

impl Pivot {
    pub(super) fn read_stream(&mut self, stream: Stream) -> Result<()> {
        let (mut batches, mut rows, mut bytes, mut enough) = (Vec::new(), 0, 0, 0);
        for batch in stream.batches {
            interrupt::check()?;
            let batch = batch?;
            rows += batch.num_rows();
            self.check_rows(rows as u64)?;
            // Even an empty array takes some room, and so does a row without columns.
            bytes += 8 * batch.num_rows();
            bytes += batch.columns().iter().map(|column| 256 + bytes_of(column)).sum::<usize>();
            batches.push(batch);
            if bytes >= enough {
                self.read_batches(std::mem::take(&mut batches), 1)?;
                // Rounds start small, so that an error comes early. They grow with the state, since
                // each may visit all of it.
                enough = (8 * bytes).min(STREAM_BYTES).max(self.store.budget.held() / 2);
                (rows, bytes) = (0, 0);
            }
        }
        self.read_batches(batches, 1)
    }

    pub(super) fn read_table(&mut self, table: Table) -> Result<()> {
        // Copying half at a time keeps the peak below the input's own size.
        self.read_batches(table.batches, 2)
    }

    /// Rows that have to be sorted by bucket go in `copy_rounds` rounds or more.
    fn read_batches(&mut self, batches: Vec<RecordBatch>, copy_rounds: usize) -> Result<()> {
        self.archives.add(&self.program, &batches, self.rows)?;
        let input = Input::new(&mut self.program, batches, self.rows)?;
        self.check_rows(input.rows as u64)?;
        if input.rows <= MIN_TASK_ROWS && self.store.shards.len() == 1 {
            self.read_directly(&input)?;
        } else {
            for round in rounds(&self.program, &input, copy_rounds)? {
                self.read_round(&input, round)?;
            }
        }
        self.rows += input.rows as u64;
        self.settle_archives()
    }

    fn read_directly(&mut self, input: &Input) -> Result<()> {
        // Unlisted keys are numbered too, but must not pile up.
        let mut listed = self.program.listing().map(|_| self.on.clone());
        let (mut morsels, mut start) = (Vec::new(), 0);
        while start < input.rows {
            let window = input.window(start..input.rows, IN_PLACE);
            morsels.push(Morsel::read(
                &self.program,
                &window,
                listed.as_mut().unwrap_or(&mut self.on),
            )?);
            self.check_columns(&self.on)?;
            start += window.rows;
        }
        let parts: Vec<_> = morsels.iter().map(Part::whole).collect();
        self.store.shards[0].take_in(&parts, &self.program, &self.on)
    }

    fn read_round(&mut self, input: &Input, round: Round) -> Result<()> {
        // What tasks hold is brief and bounded, so it answers to the machine, not to the limit.
        let budget = Budget::new(None);
        let rows = round.tasks.iter().map(Range::len).sum();
        let task = |rows| self.run_task(input, rows, round.is_clustered, &budget);
        let partials = parallel::map(round.tasks.iter().cloned(), rows, task)?;
        let slots = (partials.iter())
            .map(|partial| self.adopt_keys(&partial.on.keys()?, partial.on.count()))
            .collect::<Result<Vec<_>>>()?;

        let may_stand = round.is_clustered
            && self.store.rows() == 0
            && partials.iter().all(|partial| partial.shard.is_some() && partial.rows.is_empty());
        let shards = || partials.iter().map(|partial| partial.shard.as_ref());
        let ranges: Option<Vec<_>> = shards().map(|shard| shard?.keys.ascending_range()).collect();
        if may_stand && ranges.is_some_and(|ranges| ranges.is_sorted_by(|a, b| a.1 < b.0)) {
            return self.keep_shards(partials, &slots, rows);
        }
        let keys = shards().flatten().map(|shard| shard.keys.count()).sum::<usize>();
        let donors =
            parallel::map(shards(), 4 * keys, |shard| shard.map(Shard::donor).transpose())?;
        if may_stand && self.share_no_key(&donors, rows)? {
            return self.keep_shards(partials, &slots, rows);
        }
        let mut pieces = Vec::new();
        for ((partial, donor), slots) in partials.iter().zip(&donors).zip(&slots) {
            let cells = partial.shard.as_ref().zip(donor.as_ref());
            pieces.extend(cells.map(|(shard, donor)| Piece::Cells {
                donor,
                grid: &shard.grid,
                slots,
            }));
            let slots = self.program.listing().is_none().then_some(slots.as_slice());
            pieces.extend(partial.rows.iter().map(|(morsel, starts, _)| Piece::Rows {
                morsel,
                starts,
                slots,
            }));
        }
        self.store.add(&pieces, &self.program, &self.on)
    }

    /// Makes the tasks' shards, which share no key, the store. Nothing has to be merged.
    fn keep_shards(
        &mut self,
        partials: Vec<Partial>,
        slots: &[Vec<u32>],
        work: usize,
    ) -> Result<()> {
        let (budget, count) = (&self.store.budget, self.program.slots(&self.on));
        let shards = partials.into_iter().filter_map(|partial| partial.shard).zip(slots);
        let shards =
            parallel::map(shards, work, |(shard, slots)| shard.move_to(budget, slots, count))?;
        self.store = Store::of_shards(shards, self.store.columns, budget);
        Ok(())
    }

    fn share_no_key(&self, donors: &[Option<Donor>], work: usize) -> Result<bool> {
        let apart = parallel::map(parallel::ranges(0..BUCKETS, 4), work, |buckets| {
            let (mut keys, mut count) = (self.program.key_table(self.program.index()), 0);
            for donor in donors.iter().flatten() {
                count += keys.codes(&donor.keys, donor.buckets.span(buckets.clone()))?.len();
            }
            Ok(keys.count() == count)
        })?;
        Ok(!apart.contains(&false))
    }

    fn run_task(
        &self,
        input: &Input,
        rows: Range<usize>,
        is_clustered: bool,
        budget: &Budget,
    ) -> Result<Partial> {
        let program = &self.program;
        let mut on = if program.listing().is_some() {
            self.on.clone()
        } else {
            program.key_table(program.on())
        };
        let mut shard = Shard::new(program, program.index().len(), budget);
        let mut aggregated =
            classes::feed(&mut shard, program, input, rows.clone(), &mut on, budget)?;
        let (mut start, mut scattered) = (rows.start + aggregated, Vec::new());
        while start < rows.end {
            interrupt::check()?;
            // The first morsel is large enough to judge the keys by.
            let size = if start == rows.start { IN_PLACE.end..IN_PLACE.end } else { IN_PLACE };
            let window =
                input.window(start..rows.end, if scattered.is_empty() { size } else { SCATTERED });
            let morsel = Morsel::read(program, &window, &mut on)?;
            self.check_columns(&on)?;
            start += window.rows;
            if scattered.is_empty() {
                let found = shard.find_rows(&[Part::whole(&morsel)])?;
                if (is_clustered && found.is_sorted())
                    || pays(shard.keys.count(), program.slots(&on), start - rows.start, rows.len())
                {
                    if is_clustered && aggregated == 0 {
                        let cells =
                            shard.keys.count() * program.slots(&on) * rows.len() / window.rows;
                        shard.grid.states.expect(cells.min(2 * rows.len()));
                    }
                    aggregated += morsel.rows;
                    shard.grid.reserve(
                        shard.keys.count(),
                        program.slots(&on),
                        aggregated.max(rows.len() / 4),
                    )?;
                    shard.feed(&[Part::whole(&morsel)], &found, program, &on)?;
                    continue;
                }
            }
            let buckets = sort_by_bucket(&morsel.index, morsel.rows);
            let morsel = morsel.select(program, buckets.rows)?;
            let claim = budget.claim(morsel.bytes(), || "sorting the pivot's input".into())?;
            scattered.push((morsel, buckets.starts, claim));
        }
        shard.seal()?;
        Ok(Partial { on, shard: (aggregated > 0).then_some(shard), rows: scattered })
    }

    /// Adds `count` pivot keys, and gives the slot of each.
    pub(super) fn adopt_keys(
        &mut self,
        keys: &[arrow::array::ArrayRef],
        count: usize,
    ) -> Result<Vec<u32>> {
        if self.program.listing().is_some() {
            return Ok(same_slots(&self.program, &self.on));
        }
        let slots = self.on.codes(keys, 0..count)?;
        self.check_columns(&self.on)?;
        Ok(slots)
    }

    fn check_columns(&self, on: &KeyTable) -> Result<()> {
        match self.program.plan.columns {
            Columns::Discovered if !self.program.on().is_empty() => self
                .limits
                .check_columns(on.count().saturating_mul(self.program.plan.measures.len())),
            _ => Ok(()),
        }
    }

    pub(super) fn check_rows(&self, more: u64) -> Result<()> {
        let is_dynamic = self.program.listing().is_none() && !self.program.on().is_empty();
        match self.limits.rows {
            Some(limit) if is_dynamic && self.rows + more > limit => Err(Error::Limit(format!(
                "the dynamic pivot would read at least {} rows, over the limit of {limit}. List its \
                 columns, filter its input, or raise the limit with limits=pv.Limits(rows=...)",
                self.rows + more
            ))),
            _ => Ok(()),
        }
    }
}
