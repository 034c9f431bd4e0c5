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

pub const MIN_TASK_ROWS: usize = 1 << 15;
const MAX_TASKS: usize = 32;
const MIN_TASKS: usize = 4;
/// The most rows in a round, and in one whose rows are expected to be copied.
const ROUND_ROWS: usize = 1 << 26;
const SCATTERED_ROUND_ROWS: usize = 1 << 24;
/// The most cells that a task can update at random without waiting for memory.
const CACHED_CELLS: usize = 1 << 19;
/// Below this many rows, looking ahead costs more than it saves.
const SAMPLED_ROWS: usize = 1 << 19;

/// Tasks that run side by side, and whose results are held at once.
pub struct Round {
    pub tasks: Vec<Range<usize>>,
    /// Whether each index key's rows seem to be together, and tasks end between keys.
    pub is_clustered: bool,
}

pub fn rounds(program: &Program, input: &Input, copy_rounds: usize) -> Result<Vec<Round>> {
    let (mut tasks, mut round_rows, mut is_clustered) = (MAX_TASKS, ROUND_ROWS, false);
    if input.rows >= SAMPLED_ROWS {
        let (index, codes) = sample(program, input, program.index(), 0..input.rows)?;
        let slots = match program.listed_slots() {
            Some(slots) => slots.count as usize,
            None => sample(program, input, program.on(), 0..input.rows)?.0.count(),
        };
        let (keys, rows) = (index.count(), input.rows.min(ROUND_ROWS));
        // Keys that are all new say nothing, unless they ascend.
        let has_runs = 10 * keys <= 9 * codes.len() && codes.is_sorted();
        if keys > 1 && (has_runs || index.ascending_range().is_some()) {
            is_clustered = true;
        } else if !pays(keys, slots, codes.len(), rows / MIN_TASKS) {
            round_rows = SCATTERED_ROUND_ROWS.min(input.rows.div_ceil(copy_rounds));
            // Each task numbers the pivot keys anew.
            tasks =
                (round_rows / (16 * merge_cost(slots, 0, codes.len()))).clamp(MIN_TASKS, MAX_TASKS);
        } else {
            // Each task's shard has to be merged, so large shards call for few tasks.
            tasks =
                (rows / (16 * merge_cost(keys, slots, codes.len()))).clamp(MIN_TASKS, MAX_TASKS);
        }
    }
    let round = |rows: Range<usize>| {
        let count = 1 << tasks.min(rows.len() / MIN_TASK_ROWS).max(1).ilog2();
        let mut cuts: Vec<_> =
            rows.clone().step_by(rows.len().div_ceil(count)).chain([rows.end]).collect();
        let inner = cuts.len() - 1;
        if is_clustered {
            let moved = parallel::map(cuts[1..inner].to_vec(), rows.len(), |cut| {
                let (_, codes) = sample(program, input, program.index(), cut..rows.end)?;
                Ok(cut + codes.iter().position(|&code| code > 0).unwrap_or(0))
            })?;
            cuts[1..inner].copy_from_slice(&moved);
        }
        Ok(Round { tasks: cuts.windows(2).map(|cut| cut[0]..cut[1]).collect(), is_clustered })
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
    let window = input.window(rows, IN_PLACE.end..IN_PLACE.end);
    let mut table = program.key_table(keys.clone());
    let codes = table.codes(&window.keys(program, keys)?, 0..window.rows)?;
    Ok((table, codes))
}

/// Whether a task should go on aggregating, although its shard has to be merged afterwards.
pub fn pays(keys: usize, slots: usize, rows_read: usize, task_rows: usize) -> bool {
    // Sorting a row by bucket costs about as much as merging three cells that are in cache.
    let in_cache = (3 * task_rows).min(CACHED_CELLS);
    merge_cost(keys, slots, rows_read) <= in_cache.max(task_rows / 2).max(5 * rows_read / 2)
}

/// In cells, of which a key is worth about six.
fn merge_cost(keys: usize, slots: usize, rows_read: usize) -> usize {
    // Few repeats so far mean many keys to come: among k keys, n rows have about n²/2k repeats.
    let repeats = rows_read.saturating_sub(keys).max(1);
    let expected = if keys > repeats { rows_read * rows_read / (2 * repeats) } else { keys };
    expected.max(1).saturating_mul(slots + 6)
}
