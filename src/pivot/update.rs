//! Feeds input to a pivot, in parallel and with the same result at every thread count.
//!
//! The input goes in rounds of tasks. After each, every shard of the store takes its buckets from
//! every task, in input order.

use std::ops::Range;

use arrow::array::{ArrayRef, RecordBatch};

use super::Pivot;
use super::input::Input;
use super::morsel::Morsel;
use super::program::Program;
use super::schedule::{IN_PLACE, Round, Route, is_read_directly, leeway, rounds};
use super::shard::{Part, Shard, ascend_in_turn};
use super::store::same_slots;
use super::task::Task;
use crate::arrays::bytes_of;
use crate::keys::{KeyTable, are_distinct};
use crate::limits::Budget;
use crate::spec::{Columns, Unlisted};
use crate::table::{Source, Stream};
use crate::{Error, Limits, Result, interrupt, parallel};

/// How much of a stream is gathered for one round, while the state is small.
const STREAM_BYTES: usize = 64 << 20;

impl Pivot {
    pub(super) fn read(&mut self, input: Source) -> Result<()> {
        match input {
            // Copying a third at a time leaves room for the state within the input's own size.
            Source::Table(table) => self.read_batches(table.batches, 3),
            Source::Stream(stream) => self.read_stream(stream),
        }
    }

    fn read_stream(&mut self, stream: Stream) -> Result<()> {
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
                self.settle_archives()?;
                // Rounds start small, so that an error comes early. They grow with the state, since
                // each may visit all of it.
                enough = (8 * bytes).min(STREAM_BYTES).max(self.store.budget.held() / 2);
                (rows, bytes) = (0, 0);
            }
        }
        self.read_batches(batches, 1)
    }

    fn read_batches(&mut self, batches: Vec<RecordBatch>, copy_rounds: usize) -> Result<()> {
        self.archives.add(&self.program, &batches, self.rows)?;
        let input = Input::new(&mut self.program, batches, self.rows)?;
        self.check_rows(input.rows as u64)?;
        if !self.read_melted(&input)? {
            self.read_any(&input, copy_rounds)?;
        }
        self.rows += input.rows as u64;
        Ok(())
    }

    fn read_any(&mut self, input: &Input, copy_rounds: usize) -> Result<()> {
        if self.store.shards.len() == 1 && is_read_directly(&self.program, input)? {
            return self.read_directly(input);
        }
        for round in rounds(&self.program, input, copy_rounds, self.store.by.clone(), &self.on)? {
            self.read_round(input, &round)?;
        }
        self.store.seal()
    }

    fn read_directly(&mut self, input: &Input) -> Result<()> {
        let Self { program, on, store, limits, .. } = self;
        let (shard, windows) = (&mut store.shards[0], input.windows(IN_PLACE));
        // Unlisted keys are numbered too, but must not pile up.
        let mut listed = program.listing().map(|_| on.clone());
        let (mut morsels, mut rows) = (Vec::new(), Vec::new());
        let mut read = || {
            for window in &windows {
                morsels.push(Morsel::read(
                    program,
                    window,
                    listed.as_mut().unwrap_or(on),
                    Vec::new(),
                )?);
                check_columns(program, limits, on)?;
            }
            Ok(())
        };
        if program.listing().is_some_and(|listing| listing.unlisted == Unlisted::Drop) {
            read()?;
            shard.find_rows(&Vec::from_iter(morsels.iter().map(Part::whole)), &mut rows)?;
        } else {
            // Every row stays, so the index and the pivot keys can be looked up side by side.
            let find = || {
                let morsels = windows.iter().map(|window| Morsel::of_index(program, window));
                let morsels = morsels.collect::<Result<Vec<_>>>()?;
                shard.find_rows(&Vec::from_iter(morsels.iter().map(Part::whole)), &mut rows)
            };
            parallel::both(input.rows, find, read)?;
        }
        let parts: Vec<_> = morsels.iter().map(Part::whole).collect();
        let incoming = leeway(program, input) * parts.iter().map(Part::cells).sum::<usize>();
        shard.grid.states.compact()?;
        shard.grid.reserve(shard.keys.count(), program.slots(on), incoming)?;
        shard.feed(&parts, &rows, program, on)?;
        shard.seal()
    }

    fn read_round(&mut self, input: &Input, round: &Round) -> Result<()> {
        // What tasks hold is brief and bounded, so it answers to the machine, not to the limit.
        let budget = &Budget::new(None);
        let rows = round.tasks.iter().map(Range::len).sum();
        let task = |rows| Task { pivot: self, input, rows, round, budget }.run();
        let partials = parallel::map(round.tasks.clone(), rows, task)?;
        let slots = (partials.iter())
            .map(|partial| self.adopt_keys(&partial.on.keys()?, partial.on.count()))
            .collect::<Result<Vec<_>>>()?;

        let are_whole = matches!(round.route, Route::Clustered(_))
            && partials
                .iter()
                .all(|partial| partial.shard.is_some() && partial.scattered.is_empty());
        let shards = || partials.iter().map(|partial| partial.shard.as_ref());
        let ascend = are_whole
            && ascend_in_turn(shards().flatten())
            && shards().flatten().next().is_some_and(|first| self.store.leads_up_to(first));
        let may_stand = are_whole && self.store.rows() == 0;
        let keys = shards().flatten().map(|shard| shard.keys.count()).sum::<usize>();
        let donors = parallel::map(shards().filter(|_| !ascend), 4 * keys, |shard| {
            shard.map(|shard| shard.donor(&round.by)).transpose()
        })?;
        let sorted: Vec<_> = donors.iter().flatten().map(|donor| &donor.sorted).collect();
        let codecs = &self.program.codecs[self.program.index()];
        if ascend || (may_stand && are_distinct(codecs, &sorted)?) {
            let shards = partials.into_iter().filter_map(|partial| partial.shard);
            return self.keep_shards(shards.zip(&slots), rows);
        }
        let is_listed = self.program.listing().is_some();
        let pieces: Vec<_> = (partials.iter().zip(&donors).zip(&slots))
            .flat_map(|((partial, donor), slots)| partial.pieces(donor.as_ref(), slots, is_listed))
            .collect();
        self.store.add_unsealed(
            &pieces,
            &round.by,
            input.rows as f64 / rows as f64,
            &self.program,
            &self.on,
        )
    }

    /// Appends shards to the store. Each comes with our slot for each of its own.
    pub(super) fn keep_shards<'a>(
        &mut self,
        shards: impl Iterator<Item = (Shard, &'a Vec<u32>)>,
        work: usize,
    ) -> Result<()> {
        let (budget, count) = (&self.store.budget, self.program.slots(&self.on));
        let shards =
            parallel::map(shards, work, |(shard, slots)| shard.move_to(budget, slots, count))?;
        self.store.append(shards, &self.program, &self.on)
    }

    /// Adds `count` pivot keys, and gives the slot of each.
    pub(super) fn adopt_keys(&mut self, keys: &[ArrayRef], count: usize) -> Result<Vec<u32>> {
        if self.program.listing().is_some() {
            return Ok(same_slots(&self.program, &self.on));
        }
        let slots = self.on.codes(keys, 0..count)?;
        self.check_columns(&self.on)?;
        Ok(slots)
    }

    pub(super) fn check_columns(&self, on: &KeyTable) -> Result<()> {
        check_columns(&self.program, &self.limits, on)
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

fn check_columns(program: &Program, limits: &Limits, on: &KeyTable) -> Result<()> {
    match program.plan.columns {
        Columns::Discovered if !program.on().is_empty() => {
            limits.check_columns(on.count().saturating_mul(program.plan.measures.len()))
        }
        _ => Ok(()),
    }
}
