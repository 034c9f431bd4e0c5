//! Cuts the input into rounds of tasks, by the data alone and never by the thread count.

use std::ops::Range;

use super::input::Input;
use super::morsel::MAX_ROWS;
use super::program::Program;
use crate::keys::KeyTable;
use crate::{Result, parallel};

/// The rows in a morsel that is aggregated in place, and in one that is sorted by bucket. Batches
/// are joined to reach the lower bound.
pub const IN_PLACE: Range<usize> = 1 << 10..1 << 14;
pub const SCATTERED: Range<usize> = MAX_ROWS / 2..MAX_ROWS;

/// A task has to learn the keys anew, so it has fewer rows only if the tasks would be too few.
const TASK_ROWS: usize = 1 << 17;
const MIN_TASK_ROWS: usize = 1 << 15;
const MAX_TASKS: usize = 32;
const MIN_TASKS: usize = 4;
/// Merging a key costs as much as merging so many cells.
const KEY_CELLS: usize = 6;
/// The most rows in a round.
const ROUND_ROWS: usize = 1 << 26;
/// The bounds of that where its rows are copied. Fewer are not worth the memory that they save.
const COPIED_ROWS: Range<usize> = 1 << 21..1 << 24;
/// The most cells that a task can update at random without waiting for memory.
const CACHED_CELLS: usize = 1 << 19;
/// The most cells among which a task's kept values are still cut into long segments.
const KEPT_CELLS: usize = 1 << 14;
/// Below this many rows, one look at the first few is all that pays.
const SAMPLED_ROWS: usize = 1 << 18;
const GLANCE_ROWS: usize = 1 << 11;

/// Tasks that run side by side, and whose results are held at once.
pub struct Round {
    pub tasks: Vec<Range<usize>>,
    pub route: Route,
    /// The input's first pivot keys. Tasks start with them, so that their slots are likely to agree.
    pub on: KeyTable,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Route {
    /// Each task aggregates for as long as that pays.
    Adaptive,
    /// The keys are too many for that.
    Scattered,
    /// Each index key's rows seem to be together, and tasks end between keys.
    Clustered,
}

/// Whether one thread reads the input sooner than tasks do, whose shards have to be merged.
pub fn is_for_one_thread(program: &Program, input: &Input) -> Result<bool> {
    if !(MIN_TASK_ROWS + 1..SAMPLED_ROWS).contains(&input.rows) {
        return Ok(input.rows <= MIN_TASK_ROWS);
    }
    let (index, codes) = sample(program, input, program.index(), 0..GLANCE_ROWS)?;
    let slots = program.slots(&sample(program, input, program.on(), 0..GLANCE_ROWS)?.0);
    let keys = match codes.is_sorted() {
        true => index.count() * input.rows / GLANCE_ROWS,
        false => expected_keys(index.count(), GLANCE_ROWS),
    };
    Ok(5 * keys.saturating_mul(expected_keys(slots, GLANCE_ROWS) + KEY_CELLS) > input.rows)
}

pub fn rounds(program: &Program, input: &Input, copy_rounds: usize) -> Result<Vec<Round>> {
    let (mut tasks, mut round_rows, mut route) = (MAX_TASKS, ROUND_ROWS, Route::Adaptive);
    let mut on = program.key_table(program.on());
    if input.rows >= SAMPLED_ROWS {
        add_first_pivot_keys(&mut on, program, input)?;
        let (index, codes) = sample(program, input, program.index(), 0..input.rows)?;
        let (slots, rows) = (program.slots(&on), input.rows.min(ROUND_ROWS));
        let pays = |keys, seen| pays(program, keys, slots, seen, rows / MIN_TASKS);
        let (mut keys, mut seen) = (index.count(), codes.len());
        let has_runs = keys > 1 && codes.is_sorted();
        // Sorted blocks start as sorted input does, and only a wider look tells them apart.
        if has_runs || !pays(keys, seen) {
            (keys, seen) = survey(program, input, (32 + 8 * keys).min(input.rows >> 14))?;
        }
        // Keys that are all new say nothing, unless they ascend.
        let has_repeats = 10 * index.count() <= 9 * codes.len();
        if has_runs && keys == seen && (has_repeats || index.ascending_range().is_some()) {
            route = Route::Clustered;
        } else if !pays(keys, seen) {
            route = Route::Scattered;
            // Where each row brings a cell of its own, the state outgrows any copy.
            let is_sparse = merge_cost(keys, slots, seen) > 32 * input.rows;
            let copy_rounds = if is_sparse { 1 } else { copy_rounds };
            round_rows = input.rows.div_ceil(copy_rounds).clamp(COPIED_ROWS.start, COPIED_ROWS.end);
            // Each task numbers the pivot keys anew.
            tasks = (round_rows / (16 * merge_cost(slots, 0, IN_PLACE.end.max(slots * 9 / 8))))
                .clamp(MIN_TASKS, MAX_TASKS);
        } else {
            // Each task's shard has to be merged, so large shards call for few tasks.
            tasks = (rows / (16 * merge_cost(keys, slots, seen))).clamp(MIN_TASKS, MAX_TASKS);
        }
    }
    let round = |rows: Range<usize>| {
        let most = (rows.len() / MIN_TASK_ROWS).min(MIN_TASKS).max(rows.len() / TASK_ROWS);
        let count = 1 << tasks.min(most).max(1).ilog2();
        let mut cuts: Vec<_> =
            rows.clone().step_by(rows.len().div_ceil(count)).chain([rows.end]).collect();
        let inner = cuts.len() - 1;
        if route == Route::Clustered {
            let moved = parallel::map(cuts[1..inner].to_vec(), rows.len(), |cut| {
                let (_, codes) = sample(program, input, program.index(), cut..rows.end)?;
                Ok(cut + codes.iter().position(|&code| code > 0).unwrap_or(0))
            })?;
            cuts[1..inner].copy_from_slice(&moved);
        }
        Ok(Round {
            tasks: cuts.windows(2).map(|cut| cut[0]..cut[1]).collect(),
            route,
            on: on.clone(),
        })
    };
    let rounds = input.rows.div_ceil(round_rows).max(1);
    parallel::ranges(0..input.rows, input.rows.div_ceil(rounds).max(1)).map(round).collect()
}

/// The table and codes of some keys in the first morsel of `rows`.
fn sample(
    program: &Program,
    input: &Input,
    keys: Range<usize>,
    rows: Range<usize>,
) -> Result<(KeyTable, Vec<u32>)> {
    let mut table = program.key_table(keys.clone());
    let codes = encode(&mut table, program, input, keys, rows)?;
    Ok((table, codes))
}

fn encode(
    table: &mut KeyTable,
    program: &Program,
    input: &Input,
    keys: Range<usize>,
    rows: Range<usize>,
) -> Result<Vec<u32>> {
    let window = input.window(rows, IN_PLACE.end..IN_PLACE.end);
    table.codes(&window.keys(program, keys)?, 0..window.rows)
}

/// How many index keys, and how many runs of one key, there are in short stretches all over the input.
fn survey(program: &Program, input: &Input, stretches: usize) -> Result<(usize, usize)> {
    const STRETCH_ROWS: usize = 64;
    let (mut table, mut codes) = (program.key_table(program.index()), Vec::new());
    let step = input.rows / stretches.min(1024);
    for number in 0..input.rows / step {
        // Uneven steps cannot keep time with a pattern in the input.
        let start = number * step + number.wrapping_mul(0x9e37_79b9) % (step - STRETCH_ROWS);
        codes.extend(encode(
            &mut table,
            program,
            input,
            program.index(),
            start..start + STRETCH_ROWS,
        )?);
    }
    codes.dedup();
    Ok((table.count(), codes.len()))
}

/// Reads the first morsel, and some more while there are many keys and new ones keep coming.
fn add_first_pivot_keys(on: &mut KeyTable, program: &Program, input: &Input) -> Result<()> {
    let rows = if program.listing().is_some() { 0 } else { (input.rows / 64).max(IN_PLACE.end) };
    for rows in parallel::ranges(0..rows, IN_PLACE.end).take(8) {
        let known = on.count();
        encode(on, program, input, program.on(), rows)?;
        // Where nearly all are new, there is no end in sight.
        if !(1..IN_PLACE.end * 3 / 4).contains(&(on.count() - known))
            || on.count() < IN_PLACE.end / 16
        {
            break;
        }
    }
    Ok(())
}

/// Whether a task should go on aggregating, although its shard has to be merged afterwards.
pub fn pays(
    program: &Program,
    keys: usize,
    slots: usize,
    rows_read: usize,
    task_rows: usize,
) -> bool {
    let cost = merge_cost(keys, slots, rows_read);
    // With fewer keys, too few threads would share the buckets.
    if program.aggregates.keep() && keys >= 64 {
        return cost <= KEPT_CELLS;
    }
    // Sorting a row by bucket costs about as much as merging three cells that are in cache.
    let in_cache = (3 * task_rows).min(CACHED_CELLS);
    cost <= in_cache.max(task_rows / 2).max(5 * rows_read / 2)
}

/// In cells.
fn merge_cost(keys: usize, slots: usize, rows_read: usize) -> usize {
    expected_keys(keys, rows_read).saturating_mul(slots + KEY_CELLS)
}

/// Few repeats so far mean many keys to come: among k keys, n rows have about n²/2k repeats.
fn expected_keys(keys: usize, rows_read: usize) -> usize {
    let repeats = rows_read.saturating_sub(keys).max(1);
    if keys > repeats { (rows_read * rows_read / (2 * repeats)).max(keys) } else { keys.max(1) }
}
