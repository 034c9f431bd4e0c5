//! One thread's share of a round.
//!
//! While its keys repeat enough, a task aggregates into a shard of its own. After that it only
//! sorts its rows by bucket, for the store's shards to aggregate.

use std::ops::Range;

use super::input::Input;
use super::morsel::Morsel;
use super::sample::expected_keys;
use super::scattered::Scattered;
use super::schedule::{IN_PLACE, Round, Route, SCATTERED, leeway, pays};
use super::shard::{Donor, Part, Shard, are_unmoved};
use super::store::Piece;
use super::{Pivot, classes};
use crate::keys::{Bucketing, KeyTable};
use crate::limits::Budget;
use crate::{Result, interrupt};

/// What a task makes of its rows.
pub struct Partial {
    /// Its own numbering of the pivot keys.
    pub on: KeyTable,
    pub shard: Option<Shard>,
    /// The rows after those in the shard.
    pub scattered: Vec<Scattered>,
}

pub struct Task<'a> {
    pub pivot: &'a Pivot,
    pub input: &'a Input,
    pub rows: Range<usize>,
    pub round: &'a Round,
    pub budget: &'a Budget,
}

impl Task<'_> {
    pub fn run(&self) -> Result<Partial> {
        let Self { pivot: Pivot { program, on, .. }, input, rows, budget, .. } = self;
        let mut on = if program.listing().is_some() { on } else { &self.round.on }.clone();
        let mut shard = Shard::new(program, program.index().len(), budget);
        let mut read = classes::feed(&mut shard, program, input, rows.clone(), &mut on, budget)?;
        let (mut has_cells, mut scattered) = (read > 0, Vec::new());
        // Zeroing these for each morsel would take a twentieth of the time.
        let (mut codes, mut found) = (Vec::new(), Vec::new());
        while read < rows.len() {
            interrupt::check()?;
            let may_aggregate = scattered.is_empty() && self.round.route != Route::Scattered;
            let size = match (read, may_aggregate) {
                _ if matches!(self.round.by, Bucketing::Intervals(_)) => IN_PLACE,
                (_, false) => SCATTERED,
                // The first morsel is large enough to judge the keys by.
                (0, _) => IN_PLACE.end / 2..IN_PLACE.end / 2,
                _ => IN_PLACE,
            };
            let window = input.window(rows.start + read..rows.end, size);
            let morsel = Morsel::read(program, &window, &mut on, std::mem::take(&mut codes))?;
            self.pivot.check_columns(&on)?;
            read += window.rows;
            if may_aggregate && self.aggregate(&mut shard, &morsel, &on, read, &mut found)? {
                (has_cells, codes) = (true, morsel.codes);
            } else {
                scattered.push(Scattered::new(morsel, &self.round.by, program, budget)?);
            }
        }
        shard.seal()?;
        Ok(Partial { on, shard: has_cells.then_some(shard), scattered })
    }

    /// Feeds the shard a morsel, which ends `read` rows into the task, if that still pays.
    fn aggregate(
        &self,
        shard: &mut Shard,
        morsel: &Morsel,
        on: &KeyTable,
        read: usize,
        found: &mut Vec<u32>,
    ) -> Result<bool> {
        let (program, parts, rows) = (&self.pivot.program, [Part::whole(morsel)], self.rows.len());
        shard.find_rows(&parts, found)?;
        let (keys, slots) = (shard.keys.count(), program.slots(on));
        let is_clustered = matches!(self.round.route, Route::Clustered(_))
            && (shard.keys.ascending_range().is_some() || found.is_sorted());
        if !is_clustered && !pays(program, expected_keys(keys, read), slots, read, rows) {
            return Ok(false);
        }
        if is_clustered && shard.grid.rows() == 0 {
            // New keys will come at this rate to the end.
            let (sample, scale) = (shard.keys.clone(), 1.03 * rows as f64 / read as f64);
            if self.budget.has_room((sample.bytes() as f64 * scale) as usize) {
                shard.expect(&sample, scale, slots, rows);
            }
        }
        shard.grid.is_brief = self.round.route == Route::Adaptive;
        shard.grid.reserve(keys, slots, leeway(program, self.input) * read.max(rows / 4))?;
        shard.feed(&parts, found, program, on).map(|()| true)
    }
}

impl Partial {
    /// Its cells and then its rows. `slots` has the store's slot for each of its own; the codes of
    /// listed keys are slots already.
    pub fn pieces<'a>(
        &'a self,
        donor: Option<&'a Donor>,
        slots: &'a [u32],
        is_listed: bool,
    ) -> impl Iterator<Item = Piece<'a>> {
        let cells = self.shard.iter().zip(donor).map(move |(shard, donor)| Piece::Cells {
            donor,
            grid: &shard.grid,
            slots,
        });
        let slots = (!is_listed && !are_unmoved(slots)).then_some(slots);
        cells.chain(self.scattered.iter().map(move |sorted| Piece::Rows { sorted, slots }))
    }
}
