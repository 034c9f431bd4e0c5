//! Which of a cell's values an aggregate keeps.

use std::cmp::Ordering;
use std::ops::Range;

use arrow::array::{ArrayData, ArrayRef, AsArray, UInt32Array, make_comparator};
use arrow::compute::{SortOptions, take};
use arrow::datatypes::UInt64Type;

use super::finishers::Finisher;
use super::fold::Place;
use super::kept::{Head, Kept};
use super::lists::{Chains, Lists};
use super::{Arguments, CellBlock, CellRef, Fault, Rows, States, distinct};
use crate::arrays::join;
use crate::keys::Groups;
use crate::{Result, parallel};

/// The bounds of how many rows wait before they become a run. Between them, there are enough for
/// each cell to get a long segment.
const RUN_ROWS: Range<usize> = 1 << 17..1 << 21;
const SEGMENT_ROWS: usize = 16;
/// So many values are finished at once.
const FINISHED_VALUES: usize = 1 << 15;

#[derive(Clone, Copy, PartialEq)]
pub enum Keep {
    All,
    /// The first of each value.
    Distinct,
    /// The row where a column is least or greatest. Ties go to the lowest row number, if the last
    /// column holds those.
    Best {
        by: usize,
        wanted: Ordering,
    },
}

pub struct Keeper {
    pub keep: Keep,
    pub finisher: Finisher,
    /// An empty array for each column that is kept.
    pub no_rows: Vec<ArrayData>,
    pub row_numbers: Option<usize>,
}

impl Keeper {
    pub fn update(
        &self,
        kept: &mut Kept,
        bytes: &mut [u8],
        place: Place,
        arguments: &Arguments,
        rows: Rows,
    ) -> Result<()> {
        if !rows.cells.is_empty() {
            kept.wait(arguments, rows)?;
        }
        let enough =
            (SEGMENT_ROWS * bytes.len() / place.width as usize).clamp(RUN_ROWS.start, RUN_ROWS.end);
        if kept.waiting() >= enough { self.seal(kept, bytes, place) } else { Ok(()) }
    }

    /// Turns the waiting rows into a run.
    pub fn seal(&self, kept: &mut Kept, bytes: &mut [u8], place: Place) -> Result<()> {
        if kept.waiting() > 0 {
            let (columns, groups, cells) = kept.take_waiting()?;
            // Distinct values are pruned at the end anyway. Doing it now as well pays only for many
            // rows of which it drops much, so it is tried now and then.
            let rows = groups.rows.len();
            let waits = self.keep == Keep::Distinct && (kept.unpruned > 0 || rows < RUN_ROWS.start);
            let groups = if waits { groups } else { self.prune(&columns, groups)? };
            kept.unpruned = match waits {
                true => kept.unpruned.saturating_sub(1),
                false => 8 * u8::from(4 * groups.rows.len() > 3 * rows),
            };
            let lists = Lists::select(&columns, groups)?;
            kept.add(bytes, place, lists.parts(), cells.into_iter());
        }
        Ok(())
    }

    /// All that is kept of some cells, a list for each.
    pub fn lists(
        &self,
        kept: &Kept,
        bytes: &[u8],
        place: Place,
        cells: impl Iterator<Item = u32>,
    ) -> Result<Lists> {
        let chains = Chains::follow(cells.map(|cell| (kept, place.get(bytes, cell))));
        self.gather(&chains, 0..chains.values_before.len() - 1, chains.are_joined())
    }

    /// Drops what later runs have made needless, whenever the values have doubled.
    pub fn compact(&self, kept: &mut Kept, bytes: &mut [u8], place: Place) -> Result<()> {
        let cells = 0..(bytes.len() / place.width as usize) as u32;
        if self.keep == Keep::All || kept.values <= 2 * kept.compacted + cells.len() {
            return Ok(());
        }
        self.seal(kept, bytes, place)?;
        let lists = self.lists(kept, bytes, place, cells.clone())?;
        *kept = Kept::default();
        cells.clone().for_each(|cell| *place.get_mut(bytes, cell) = Head::default());
        kept.add(bytes, place, lists.parts(), cells);
        kept.compacted = kept.values;
        Ok(())
    }

    pub fn finish(
        &self,
        sources: &[&States],
        kernel: usize,
        place: Place,
        cells: &CellBlock,
    ) -> Result<ArrayRef, Fault> {
        // Source by source and row by row is how the values lie.
        let by_source = Groups::new(cells.rows.iter().map(|row| row.source), sources.len());
        // One empty cell stands for them all.
        let (mut occupied, mut count) = (vec![(0, Head::default()); cells.count() + 2], 1);
        let mut picks = vec![0; cells.count()];
        for row in by_source.rows.into_iter().map(|row| row as usize) {
            let CellRef { source, cell } = cells.rows[row];
            let bytes = sources[source as usize].bytes.as_slice();
            for (column, offset) in cells.offsets.iter().enumerate() {
                let head = place.get::<Head>(bytes, cell + offset);
                let is_occupied = u32::from(head != Head::default());
                picks[column * cells.rows.len() + row] = count * is_occupied;
                occupied[count as usize] = (source, head);
                count += is_occupied;
            }
        }
        occupied.truncate(count as usize);
        let picks = UInt32Array::from(picks);
        let kept = |&(source, head): &(u32, Head)| (&sources[source as usize].kept[kernel], head);
        match self.finish_chains(&Chains::follow(occupied.iter().map(kept))) {
            Ok(values) => Ok(take(&values, &picks, None)?),
            Err(Fault::Overflow(at)) => Err(Fault::Overflow(
                picks.values().iter().take_while(|&&pick| pick as usize != at).count(),
            )),
            Err(fault) => Err(fault),
        }
    }

    fn finish_chains(&self, chains: &Chains) -> Result<ArrayRef, Fault> {
        let cells = chains.values_before.len() - 1;
        let sizes = &chains.values_before;
        let mut cuts = vec![0];
        while let Some(&last) = cuts.last().filter(|&&last| last < cells) {
            cuts.push(
                sizes.partition_point(|&size| size < sizes[last] + FINISHED_VALUES).min(cells),
            );
        }
        let joined = chains.are_joined();
        let parts = parallel::map(cuts.windows(2), sizes[cells], |cut| {
            Ok((self.finisher)(&self.gather(chains, cut[0]..cut[1], joined)?).map_err(|fault| {
                match fault {
                    Fault::Overflow(at) => Fault::Overflow(cut[0] + at),
                    other => other,
                }
            }))
        })?;
        Ok(join(parts.into_iter().collect::<Result<_, Fault>>()?)?)
    }

    fn gather(&self, chains: &Chains, cells: Range<usize>, joined: bool) -> Result<Lists> {
        let lists = Lists::gather(chains, cells, &self.no_rows)?;
        if self.keep == Keep::All || !(joined || self.keep == Keep::Distinct) {
            return Ok(lists);
        }
        Lists::select(&lists.columns, self.prune(&lists.columns, lists.groups())?)
    }

    fn prune(&self, columns: &[ArrayRef], groups: Groups) -> Result<Groups> {
        Ok(match self.keep {
            Keep::All => groups,
            Keep::Distinct => distinct::first_rows(&columns[0], groups)?,
            Keep::Best { by, wanted } => {
                let numbers = self
                    .row_numbers
                    .map(|at| &columns[at].as_primitive::<UInt64Type>().values()[..]);
                match columns[by].as_string_opt::<i64>() {
                    Some(text) => {
                        best(&groups, |a, b| text.value(a).cmp(text.value(b)), wanted, numbers)
                    }
                    None => {
                        let nulls_last = SortOptions { descending: false, nulls_first: false };
                        best(
                            &groups,
                            make_comparator(&columns[by], &columns[by], nulls_last)?,
                            wanted,
                            numbers,
                        )
                    }
                }
            }
        })
    }
}

fn best(
    groups: &Groups,
    compare: impl Fn(usize, usize) -> Ordering,
    wanted: Ordering,
    numbers: Option<&[u64]>,
) -> Groups {
    let beats = |a: usize, b: usize| match compare(a, b) {
        Ordering::Equal => numbers.is_some_and(|numbers| numbers[a] < numbers[b]),
        order => order == wanted,
    };
    let (mut rows, mut starts) = (Vec::new(), vec![0]);
    for group in groups.iter() {
        rows.extend(
            group
                .iter()
                .copied()
                .reduce(|best, row| if beats(row as usize, best as usize) { row } else { best }),
        );
        starts.push(rows.len() as u32);
    }
    Groups { rows, starts }
}
