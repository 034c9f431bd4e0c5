//! Cuts the input into rounds of tasks, by the data alone and never by the thread count.

use std::ops::Range;

use super::input::Input;
use super::morsel::MAX_ROWS;
use super::program::Program;
use super::sample::{Sample, first_pivot_keys, intervals};
use crate::keys::{Bucketing, KeyTable};
use crate::{Result, parallel};

/// The rows in a morsel that is aggregated in place, and in one that is sorted by bucket. Batches
/// are joined to reach the lower bound.
pub const IN_PLACE: Range<usize> = 1 << 10..1 << 15;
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
/// Past that, a task still does better than sorting rows would, up to so many keys and bytes.
const NEAR_KEYS: usize = 1 << 16;
const NEAR_BYTES: usize = 24 << 20;
/// The most cells among which a task's kept values are still cut into long segments.
const KEPT_CELLS: usize = 1 << 14;
/// Below this many rows, one look at the first few is all that pays.
const SAMPLED_ROWS: usize = 1 << 18;
const GLANCE_ROWS: usize = 1 << 11;

/// Tasks that run side by side, and whose results are held at once.
pub struct Round {
    pub tasks: Vec<Range<usize>>,
    pub route: Route,
    pub by: Bucketing,
    /// The input's first pivot keys. Tasks start with them, so that their slots are likely to agree.
    pub on: KeyTable,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Route {
    /// Each task aggregates for as long as that pays.
    Adaptive,
    /// The keys are too many for that.
    Scattered,
    /// Rows with the same values in so many leading columns of the index seem to be together, and
    /// tasks end between those.
    Clustered(usize),
}

/// Whether the store reads the input sooner than tasks do, whose shards have to be merged.
pub fn is_read_directly(program: &Program, input: &Input) -> Result<bool> {
    if !(MIN_TASK_ROWS + 1..SAMPLED_ROWS).contains(&input.rows) {
        return Ok(input.rows <= MIN_TASK_ROWS);
    }
    let sample = |keys| Sample::first(program, input, keys, 0..GLANCE_ROWS);
    let (index, on) = (sample(program.index())?, sample(program.on())?);
    let keys = match index.codes.is_sorted() {
        true => index.table.count() * input.rows / GLANCE_ROWS,
        false => index.expected_keys(),
    };
    let slots = program.listed_slots().map_or(on.expected_keys(), |slots| slots.count as usize);
    Ok(5 * merge_cost(keys, slots) > input.rows && !ascends_throughout(program, input)?)
}

/// Whether a small input seems sorted by its first index column, so that tasks would share no key.
fn ascends_throughout(program: &Program, input: &Input) -> Result<bool> {
    let rows = 0..GLANCE_ROWS.min(input.rows);
    let first = Sample::first(program, input, 0..program.index().len().min(1), rows)?;
    Ok(first.table.ascending_range().is_some()
        && (input.rows <= GLANCE_ROWS || Sample::of_runs(program, input, 12)?.ascends()))
}

/// Rows that have to be sorted by bucket go in `copy_rounds` rounds, where that saves memory.
/// Earlier rows may have settled what they are sorted `by`, and have pivot keys that are known.
pub fn rounds(
    program: &Program,
    input: &Input,
    copy_rounds: usize,
    by: Option<Bucketing>,
    known_on: &KeyTable,
) -> Result<Vec<Round>> {
    // Intervals suit only the rows that they were made for.
    let mut by = by.filter(|by| matches!(by, Bucketing::Hash(_)));
    let (mut tasks, mut round_rows, mut route) = (MAX_TASKS, ROUND_ROWS, Route::Adaptive);
    let mut on = program.key_table(program.on());
    if input.rows >= SAMPLED_ROWS {
        on = first_pivot_keys(program, input, on)?;
        let (slots, rows) = (program.slots(&on), input.rows.min(ROUND_ROWS));
        let first = Sample::first(program, input, program.index(), 0..input.rows)?;
        let pays = |keys, seen: usize| {
            // A task that gives up copies all its rows at once, so a mere guess must fit the cache.
            let most = if keys > 4 * seen { 2 * CACHED_CELLS } else { rows };
            pays(program, keys, slots, 0, most.min(rows / MIN_TASKS))
        };
        let (mut keys, mut seen) = (first.expected_keys(), first.table.count());
        // Sorted blocks start as sorted input does, and only a wider look tells them apart.
        if first.ascends() || first.has_runs() || first.drifts() || !pays(keys, seen) {
            let runs = Sample::of_runs(program, input, 32 + 8 * first.table.count())?;
            (keys, seen) = (runs.expected_keys(), seen.max(runs.table.count()));
            if first.ascends() && runs.ascends() {
                route = Route::Clustered(1);
            } else if first.has_runs() && runs.table.count() == runs.codes.len() {
                route = Route::Clustered(program.index().len());
            }
        }
        let cost = merge_cost(keys.min(input.rows), slots);
        if route == Route::Adaptive && pays(keys, seen) {
            // Each task's shard has to be merged, so large shards call for few tasks.
            tasks = (rows / (16 * cost)).clamp(MIN_TASKS, MAX_TASKS);
        } else if route == Route::Adaptive {
            route = Route::Scattered;
            let intervals = intervals(program, input)?;
            // A state that outgrows any copy is better made at once.
            let at_once = intervals.is_some() || cost > 16 * input.rows;
            let rounds = if at_once { 1 } else { copy_rounds };
            by = by.or(intervals.map(|intervals| Bucketing::Intervals(intervals.into())));
            // With all the keys of one value in one shard, no other shard has to learn that value.
            if by.is_none() && program.index().len() > 1 {
                by = first.even_column(program)?.map(|column| Bucketing::Hash(column..column + 1));
            }
            round_rows = input.rows.div_ceil(rounds).clamp(COPIED_ROWS.start, COPIED_ROWS.end);
            // Each task has its own table of pivot keys.
            tasks = (round_rows / (16 * merge_cost(slots, 0))).clamp(MIN_TASKS, MAX_TASKS);
        }
    } else if input.rows > 0 && ascends_throughout(program, input)? {
        route = Route::Clustered(1);
    }
    // Shards that are to join the store as they are need its slots. Small input has no sample yet.
    if route == Route::Clustered(1) && (input.first_row > 0 || input.rows < SAMPLED_ROWS) {
        on = first_pivot_keys(program, input, known_on.clone())?;
    }
    let round = |rows: Range<usize>| {
        let most = (rows.len() / MIN_TASK_ROWS).min(MIN_TASKS).max(rows.len() / TASK_ROWS);
        let count = 1 << tasks.min(most).max(1).ilog2();
        let mut cuts: Vec<_> =
            rows.clone().step_by(rows.len().div_ceil(count)).chain([rows.end]).collect();
        if let Route::Clustered(columns) = route {
            // Earlier rows may have the first key too, so it gets a task that is quick to merge.
            if count > 1 && input.first_row + rows.start as u64 > 0 {
                cuts.insert(0, rows.start);
            }
            let inner = cuts.len() - 1;
            let moved = parallel::map(cuts[1..inner].to_vec(), rows.len(), |cut| {
                end_of_key(program, input, columns, cut..rows.end)
            })?;
            cuts[1..inner].copy_from_slice(&moved);
            cuts.dedup();
        }
        Ok(Round {
            tasks: cuts.windows(2).map(|cut| cut[0]..cut[1]).collect(),
            route,
            by: by.clone().unwrap_or(Bucketing::Hash(program.index())),
            on: on.clone(),
        })
    };
    let rounds = input.rows.div_ceil(round_rows).max(1);
    parallel::ranges(0..input.rows, input.rows.div_ceil(rounds).max(1)).map(round).collect()
}

/// By how much a grid overstates the cells to come. A small one is faster dense, even if it is twice
/// as empty as others may be. Wide states and kept values are not: each empty cell costs more.
pub fn leeway(program: &Program, input: &Input) -> usize {
    let is_light = !program.aggregates.keep() && program.aggregates.width() < 16;
    if input.rows < SAMPLED_ROWS && is_light { 2 } else { 1 }
}

/// Where some leading `columns` of the index change, if that is soon, or else where `rows` start.
fn end_of_key(
    program: &Program,
    input: &Input,
    columns: usize,
    rows: Range<usize>,
) -> Result<usize> {
    for end in [rows.end.min(rows.start + GLANCE_ROWS / 4), rows.end] {
        let Sample { codes, .. } = Sample::first(program, input, 0..columns, rows.start..end)?;
        if let Some(length) = codes.iter().position(|&code| code > 0) {
            return Ok(rows.start + length);
        }
    }
    Ok(rows.start)
}

/// Whether a task should go on aggregating, although its shard, of so many keys in the end, has to
/// be merged afterwards.
pub fn pays(
    program: &Program,
    keys: usize,
    slots: usize,
    rows_read: usize,
    task_rows: usize,
) -> bool {
    let cost = merge_cost(keys, slots);
    // With fewer keys, too few threads would share the buckets.
    if program.aggregates.keep_most() && keys >= 64 {
        return cost <= KEPT_CELLS;
    }
    // Sorting a row by bucket costs about as much as merging three cells that are in cache.
    let in_cache = (3 * task_rows).min(CACHED_CELLS);
    let near = (3 * task_rows / 2).min(NEAR_BYTES / program.aggregates.width().max(1));
    let far = if keys <= NEAR_KEYS { near.max(task_rows / 2) } else { task_rows / 2 };
    cost <= in_cache.max(far).max(5 * rows_read / 2)
}

/// In cells.
fn merge_cost(keys: usize, slots: usize) -> usize {
    keys.max(1).saturating_mul(slots + KEY_CELLS)
}
