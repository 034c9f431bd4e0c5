//! Looks at a few of the input's keys, and guesses at the rest.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::fast::FixedState;

use super::input::Input;
use super::program::Program;
use super::scattered::LONG_RUN;
use super::shard::Part;
use crate::keys::{BUCKETS, Groups, Intervals, KeyTable};
use crate::{Result, parallel};

/// The most rows that are read in one piece.
const ROWS: usize = 1 << 14;

pub struct Sample {
    /// Which of the program's keys it has.
    keys: Range<usize>,
    pub table: KeyTable,
    pub codes: Vec<u32>,
}

impl Sample {
    pub fn new(program: &Program, keys: Range<usize>) -> Self {
        Self { table: program.key_table(keys.clone()), keys, codes: Vec::new() }
    }

    /// Adds the first of `rows`.
    fn add(&mut self, program: &Program, input: &Input, rows: Range<usize>) -> Result<()> {
        let window = input.window(rows, ROWS..ROWS);
        let keys = window.keys(program, self.keys.clone())?;
        self.codes.extend(self.table.codes(&keys, 0..window.rows)?);
        Ok(())
    }

    /// Adds one row.
    pub fn code_of(&mut self, program: &Program, input: &Input, row: usize) -> Result<u32> {
        self.add(program, input, row..row + 1).map(|()| self.codes[self.codes.len() - 1])
    }

    /// Some of the program's keys in the first of `rows`.
    pub fn first(
        program: &Program,
        input: &Input,
        keys: Range<usize>,
        rows: Range<usize>,
    ) -> Result<Self> {
        let mut sample = Self::new(program, keys);
        sample.add(program, input, rows).map(|()| sample)
    }

    /// The index keys in up to so many short stretches all over a long input, once for each stretch.
    pub fn of_runs(program: &Program, input: &Input, count: usize) -> Result<Self> {
        let mut sample = Self::new(program, program.index());
        let step = (input.rows / count.min(1024)).max(ROWS.min(input.rows / 12));
        for rows in stretches(input, step) {
            let start = sample.codes.len();
            sample.add(program, input, rows)?;
            sample.codes[start..].sort_unstable();
        }
        sample.codes.dedup();
        Ok(sample)
    }

    /// The index keys of some rows of morsels.
    pub fn of_parts<'a>(program: &Program, parts: impl Iterator<Item = Part<'a>>) -> Result<Self> {
        let mut sample = Self::new(program, program.index());
        for part in parts {
            if let Part::Rows { morsel, rows, .. } = part {
                sample.codes.extend(sample.table.codes(&morsel.index, rows)?);
            }
        }
        Ok(sample)
    }

    /// Whether each key's rows are together. Keys that are all new say nothing.
    pub fn has_runs(&self) -> bool {
        (2..=9 * self.codes.len() / 10).contains(&self.table.count()) && self.codes.is_sorted()
    }

    /// Whether most of the last rows have keys that are new, so that there is no telling how many
    /// there are.
    pub fn drifts(&self) -> bool {
        let (early, late) = self.codes.split_at(self.codes.len() * 3 / 4);
        let known = early.iter().max().copied().unwrap_or_default();
        2 * late.iter().filter(|&&code| code > known).count() > late.len()
    }

    /// Whether the values of the first column go up, and never down.
    pub fn ascends(&self) -> bool {
        self.table.ascending_range().is_some_and(|(first, last)| first < last)
    }

    /// A column of the index in which no value has more than a tiny share of the keys.
    pub fn even_column(&self, program: &Program) -> Result<Option<usize>> {
        const KEYS: usize = 1 << 12;
        if self.table.count() < KEYS {
            return Ok(None);
        }
        for (column, values) in self.table.keys()?.chunks(1).enumerate() {
            let codes = program.key_table(column..column + 1).codes(values, 0..KEYS)?;
            if Groups::new(codes.into_iter(), KEYS).iter().all(|keys| keys.len() <= 4) {
                return Ok(Some(column));
            }
        }
        Ok(None)
    }

    /// How many keys there are in all. Chao's estimate of the unseen ones is a lower bound that a
    /// few common keys do not fool. It is doubled, since too few is the costlier mistake.
    pub fn expected_keys(&self) -> usize {
        let [once, twice] = self.rare_keys();
        // Rare keys that have few of the rows matter little.
        self.table.count() + if 4 * once > self.codes.len() { once * once / (twice + 1) } else { 0 }
    }

    /// By what factor the keys grow, if the rows grow by `factor` (Shen, Chao and Lin's estimate).
    pub fn growth(&self, factor: f64) -> f64 {
        let [once, twice] = self.rare_keys().map(|count| count as f64 + 1.0);
        let unseen = once * once / (2.0 * twice);
        let new = -unseen * ((1.0 - factor) * once / unseen).exp_m1();
        1.0 + new / self.table.count().max(1) as f64
    }

    /// How many keys have one row, and how many two.
    fn rare_keys(&self) -> [usize; 2] {
        let mut counts = vec![0u32; self.table.count()];
        self.codes.iter().for_each(|&code| counts[code as usize] += 1);
        [1, 2].map(|times| counts.iter().filter(|&&count| count == times).count())
    }
}

/// A few rows in each `step` of the input.
fn stretches(input: &Input, step: usize) -> impl Iterator<Item = Range<usize>> {
    const STRETCH_ROWS: usize = 64;
    (0..input.rows / step).map(move |number| {
        // Uneven steps cannot keep time with a pattern in the input.
        let start = number * step
            + FixedState::default().hash_one(number as u64) as usize % (step - STRETCH_ROWS);
        start..start + STRETCH_ROWS
    })
}

/// Intervals of the index's first column, if a pivot's first input goes through them in long runs, as
/// sorted files do that are put end to end.
pub fn intervals(program: &Program, input: &Input) -> Result<Option<Intervals>> {
    if input.first_row > 0 || program.index().is_empty() {
        return Ok(None);
    }
    let intervals = |count: usize| {
        let key = |rows| input.window(rows, ROWS..ROWS).key(program, 0);
        let keys = stretches(input, input.rows / (4 * count)).map(key);
        Intervals::of_sample(&keys.collect::<Result<Vec<_>>>()?, count, 2 * LONG_RUN)
    };
    // A small sample is enough to rule most input out.
    let count = (input.rows / ROWS).next_power_of_two().min(BUCKETS);
    intervals(4)?.map_or(Ok(None), |_| intervals(count))
}

/// As [`Sample::expected_keys`], from counts alone: among k keys, n rows have about n²/2k repeats.
pub fn expected_keys(keys: usize, rows: usize) -> usize {
    let repeats = rows.saturating_sub(keys).max(1);
    if keys > repeats { (rows * rows / (2 * repeats) - rows / 3).max(keys) } else { keys }
}

/// Adds to `table` the pivot keys of the first rows, and of some more while there are many and new
/// ones keep coming. Listed keys have their slots already.
pub fn first_pivot_keys(program: &Program, input: &Input, table: KeyTable) -> Result<KeyTable> {
    let mut sample = Sample { table, keys: program.on(), codes: Vec::new() };
    let rows = if program.listing().is_some() { 0 } else { (input.rows / 64).max(ROWS) };
    let rows = rows.min(input.rows);
    for rows in parallel::ranges(0..rows, ROWS).take(8) {
        let known = sample.table.count();
        sample.add(program, input, rows)?;
        let count = sample.table.count();
        // Where nearly all are new, there is no end in sight.
        if count < ROWS / 16 || !(1..ROWS * 3 / 4).contains(&(count - known)) {
            break;
        }
    }
    sample.table.prepare_for(input.rows);
    Ok(sample.table)
}
