//! Reads input that goes through the same index keys for one pivot key after another, as an unpivot
//! leaves it, or a stack of series over the same times.
//!
//! A task takes the same stretch of each such *block*. It looks its keys up once, and no other task
//! has them, so nothing is copied or merged.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::fast::FixedState;

use super::Pivot;
use super::input::Input;
use super::morsel::{MAX_ROWS, Morsel};
use super::sample::Sample;
use super::shard::{Part, Shard, ascend_in_turn};
use crate::keys::{Bucketing, KeyTable, are_distinct};
use crate::{Result, interrupt, parallel};

/// Shorter blocks would give too few tasks, or stretches that cost more to set up than to read.
const MIN_BLOCK_ROWS: usize = 1 << 12;
const MIN_ROWS: usize = 1 << 15;
const TASKS: Range<usize> = 8..256;
/// Between those bounds on the tasks, a stretch has so many rows.
const STRETCH_ROWS: usize = 1 << 12;
/// So many rows of later blocks are compared with the first.
const PROBES: u64 = 24;

struct Blocks {
    rows: usize,
    /// The pivot keys, with that of each block in turn unless they are listed.
    on: KeyTable,
}

impl Pivot {
    /// False if the input turns out not to be in such blocks. Nothing has changed then.
    pub(super) fn read_melted(&mut self, input: &Input) -> Result<bool> {
        let Some(blocks) = self.find_blocks(input)? else { return Ok(false) };
        self.check_columns(&blocks.on)?;
        let tasks = (blocks.rows / STRETCH_ROWS).clamp(TASKS.start, TASKS.end);
        let stretches = parallel::ranges(0..blocks.rows, blocks.rows.div_ceil(tasks).min(MAX_ROWS));
        let shards = parallel::map(stretches, input.rows, |stretch| {
            self.read_stretch(input, &blocks, stretch)
        })?;
        let Some(shards) = shards.into_iter().collect::<Option<Vec<_>>>() else { return Ok(false) };
        if !ascend_in_turn(&shards) {
            let index = self.program.index();
            let by = Bucketing::Hash(index.clone());
            let donors = parallel::map(&shards, input.rows, |shard| shard.donor(&by))?;
            let sorted = Vec::from_iter(donors.iter().map(|donor| &donor.sorted));
            if !are_distinct(&self.program.codecs[index], &sorted)? {
                return Ok(false);
            }
        }
        let slots = self.adopt_keys(&blocks.on.keys()?, blocks.on.count())?;
        self.keep_shards(shards.into_iter().map(|shard| (shard, &slots)), input.rows)?;
        Ok(true)
    }

    /// A guess from a few rows.
    fn find_blocks(&self, input: &Input) -> Result<Option<Blocks>> {
        let program = &self.program;
        if input.rows < MIN_ROWS || self.store.rows() > 0 {
            return Ok(None);
        }
        let mut on = Sample::new(program, program.on());
        let mut is_first = |row| on.code_of(program, input, row).map(|code| code == 0);
        let (mut within, mut rows) = (MIN_BLOCK_ROWS - 1, input.rows - 1);
        if !is_first(0)? || !is_first(MIN_BLOCK_ROWS / 2)? || !is_first(within)? || is_first(rows)?
        {
            return Ok(None);
        }
        while within + 1 < rows {
            let middle = within.midpoint(rows);
            *if is_first(middle)? { &mut within } else { &mut rows } = middle;
        }

        let mut index = Sample::new(program, program.index());
        for probe in 0..PROBES {
            let row = rows + FixedState::default().hash_one(probe) as usize % (input.rows - rows);
            if index.code_of(program, input, row)? != index.code_of(program, input, row % rows)? {
                return Ok(None);
            }
        }
        let first = Sample::first(program, input, program.index(), 0..rows.min(input.rows / 64))?;
        let mut on = Sample::new(program, program.on());
        for start in (0..input.rows).step_by(rows) {
            on.code_of(program, input, start)?;
        }
        let are_distinct = [&first, &on].iter().all(|each| each.table.count() == each.codes.len());
        let on = if program.listing().is_some() { self.on.clone() } else { on.table };
        Ok(are_distinct.then_some(Blocks { rows, on }))
    }

    /// `None` if a pivot key comes before its block, which would change the order of the columns.
    fn read_stretch(
        &self,
        input: &Input,
        blocks: &Blocks,
        stretch: Range<usize>,
    ) -> Result<Option<Shard>> {
        let (program, mut on) = (&self.program, blocks.on.clone());
        let mut shard = Shard::new(program, program.index().len(), &self.store.budget);
        let (mut index, mut found, mut codes) = (Vec::new(), Vec::new(), Vec::new());
        let cells = stretch.len() * input.rows.div_ceil(blocks.rows);
        for (start, block) in (stretch.start..input.rows).step_by(blocks.rows).zip(0..) {
            interrupt::check()?;
            let rows = start..input.rows.min(start + stretch.len());
            let morsel =
                Morsel::read(program, &input.window(rows, MAX_ROWS..MAX_ROWS), &mut on, codes)?;
            let latest = morsel.codes.iter().fold(0, |latest, &code| code.max(latest));
            if program.listing().is_none() && latest > block {
                return Ok(None);
            }
            let parts = [Part::whole(&morsel)];
            if morsel.index != index {
                shard.find_rows(&parts, &mut found)?;
                shard.grid.reserve(shard.keys.count(), program.slots(&on), cells)?;
            }
            shard.feed(&parts, &found, program, &on)?;
            (index, codes) = (morsel.index, morsel.codes);
        }
        shard.seal().map(|()| Some(shard))
    }
}
