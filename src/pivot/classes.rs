//! Feeds overlapping predicate columns with one update for each row.
//!
//! Rows that agree in all the columns that a listing tests are a *class*, and feed the same slots.
//! While there are few classes, a task aggregates by class, and then merges each into its slots.

use std::ops::Range;

use super::grid::{Grid, NO_SLOT};
use super::input::Input;
use super::morsel::Morsel;
use super::program::Program;
use super::sample::expected_keys;
use super::schedule::{IN_PLACE, pays};
use super::shard::{Part, Shard};
use crate::aggregate::Fault;
use crate::keys::{KeyTable, first_positions};
use crate::limits::Budget;
use crate::{Result, interrupt};

const MAX_CLASSES: usize = 256;

/// Feeds an empty `shard` the first of `rows`, for as long as classes pay, and says how many.
pub fn feed(
    shard: &mut Shard,
    program: &Program,
    input: &Input,
    rows: Range<usize>,
    on: &mut KeyTable,
    budget: &Budget,
) -> Result<usize> {
    if program.tested.is_empty() {
        return Ok(0);
    }
    let mut classes = program.key_table(program.tested.clone());
    // For the listed keys and for each test, the slot that each class feeds.
    let mut maps: Vec<Vec<u32>> = Vec::new();
    let (mut read, mut found) = (0, Vec::new());
    while read < rows.len() {
        interrupt::check()?;
        // A window with a new class is tested row by row, so the first is short.
        let size = if read == 0 { IN_PLACE.start..2 * IN_PLACE.start } else { IN_PLACE };
        let window = input.window(rows.start + read..rows.end, size);
        let known = classes.count();
        let codes =
            classes.codes(&window.keys(program, program.tested.clone())?, 0..window.rows)?;
        // The merge costs several times as much as a task's usual one.
        if classes.count() > MAX_CLASSES
            || !pays(
                program,
                expected_keys(shard.keys.count(), read),
                8 * classes.count(),
                read,
                rows.len(),
            )
        {
            break;
        }
        if classes.count() > known {
            let routed = Morsel::read(program, &window, on, Vec::new())?;
            maps.resize(1 + routed.tests.len(), Vec::new());
            for row in first_positions(&codes, known..classes.count()) {
                maps.iter_mut()
                    .zip(routed.slots_of(row as usize))
                    .for_each(|(map, slot)| map.push(slot.unwrap_or(NO_SLOT)));
            }
        }
        let morsel = Morsel::with_codes(program, &window, codes)?;
        let parts = [Part::whole(&morsel)];
        shard.find_rows(&parts, &mut found)?;
        read += window.rows;
        shard.grid.reserve(shard.keys.count(), classes.count(), rows.len() / 4)?;
        shard.feed(&parts, &found, program, on)?;
    }
    shard.seal()?;
    let by_class =
        std::mem::replace(&mut shard.grid, Grid::new(program.aggregates.clone(), budget));
    shard.grid.reserve(by_class.rows(), program.slots(on), rows.len() / 4)?;
    let all: Vec<u32> = (0..by_class.rows() as u32).collect();
    for map in &maps {
        shard.grid.absorb(&by_class, &all, &all, map).map_err(Fault::into_error)?;
    }
    Ok(read)
}
