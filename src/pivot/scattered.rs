//! A morsel whose rows are sorted by bucket, for the store's shards to aggregate.

use std::ops::Range;

use super::morsel::Morsel;
use super::program::Program;
use super::shard::Part;
use crate::keys::{BUCKETS, Bucketing, Groups};
use crate::limits::{Budget, Claim};
use crate::{Result, runs};

/// Rows that stay in one bucket for so long are read where they are, and not copied.
pub const LONG_RUN: usize = 24;

pub struct Scattered {
    morsel: Morsel,
    /// Of one bucket after another, unless the rows themselves are in that order.
    runs: Option<Vec<Range<usize>>>,
    /// Where each bucket starts among those.
    starts: Vec<u32>,
    _claim: Claim,
}

impl Scattered {
    pub fn new(morsel: Morsel, by: &Bucketing, program: &Program, budget: &Budget) -> Result<Self> {
        let (buckets, mut runs) = (by.buckets(&morsel.index, morsel.rows), Vec::new());
        let end = runs::take_while_long(0..buckets.len(), LONG_RUN, |rows| {
            Some(runs.push_mut(rows.start..rows.start + runs::length(&buckets[rows])).len())
        });
        let (morsel, runs, starts) = if end == buckets.len() {
            let sorted = Groups::new(runs.iter().map(|run| buckets[run.start]), BUCKETS);
            let runs = sorted.rows.iter().map(|&run| runs[run as usize].clone());
            (morsel, Some(runs.collect()), sorted.starts)
        } else {
            let sorted = Groups::new(buckets.iter().copied(), BUCKETS);
            (morsel.select(program, sorted.rows)?, None, sorted.starts)
        };
        let _claim = budget.claim(morsel.bytes(), || "sorting the pivot's input".into())?;
        Ok(Self { morsel, runs, starts, _claim })
    }

    /// The rows of some consecutive buckets. `slots` maps their codes.
    pub fn parts<'a>(
        &'a self,
        buckets: Range<usize>,
        slots: Option<&'a [u32]>,
    ) -> impl Iterator<Item = Part<'a>> + use<'a> {
        let span = self.starts[buckets.start] as usize..self.starts[buckets.end] as usize;
        let (runs, whole) = match &self.runs {
            Some(runs) => (&runs[span], None),
            None => (&[][..], Some(span).filter(|rows| !rows.is_empty())),
        };
        let morsel = &self.morsel;
        runs.iter().cloned().chain(whole).map(move |rows| Part::Rows { morsel, rows, slots })
    }
}
