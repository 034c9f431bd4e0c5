//! Storage for the aggregates that need their values: medians, lists, distinct values, and the
//! extremes of values that have no fixed width.
//!
//! Rows wait until there are enough, and are then sorted by cell into an immutable *run*. A cell's
//! state is the head of a chain of segments of runs, so merging cells copies no values.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayData, ArrayRef, UInt32Array, make_array};

use super::fold::{Moves, Place};
use super::{Arguments, Rows};
use crate::Result;
use crate::arrays::{bytes_of, copy_ranges, join};
use crate::keys::Groups;
use crate::pick::{pick, pick_filled};

pub struct Run {
    pub columns: Vec<ArrayData>,
    pub bytes_per_row: usize,
}

impl Run {
    fn new(columns: &[ArrayRef]) -> Arc<Self> {
        let bytes: usize = columns.iter().map(|column| bytes_of(column)).sum();
        let bytes_per_row = bytes.div_ceil(columns[0].len().max(1));
        Arc::new(Self {
            columns: columns.iter().map(|column| column.to_data()).collect(),
            bytes_per_row,
        })
    }
}

/// One more than the number of a cell's latest segment; zero if it has none.
pub type Head = [u8; 4];

#[derive(Clone)]
struct Segment {
    run: u32,
    rows: Range<u32>,
    previous: Head,
}

#[derive(Clone, Default)]
pub struct Kept {
    runs: Vec<Arc<Run>>,
    segments: Vec<Segment>,
    waiting_cells: Vec<u32>,
    waiting_columns: Vec<Vec<ArrayRef>>,
    /// Our number for each run that was merged in, by its address.
    adopted: HashMap<usize, u32, foldhash::fast::RandomState>,
    pub values: usize,
    bytes: usize,
    waiting_bytes: usize,
    /// How many values there were when all were last in one run.
    pub compacted: usize,
    /// How many more runs go in with their repeats.
    pub unpruned: u8,
}

impl Kept {
    pub fn waiting(&self) -> usize {
        self.waiting_cells.len()
    }

    pub fn bytes(&self) -> usize {
        self.bytes + self.waiting_bytes
    }

    pub fn wait(&mut self, arguments: &Arguments, rows: Rows) -> Result<()> {
        self.waiting_columns.resize(arguments.arrays.len(), Vec::new());
        let picks = rows.picks.map(|picks| UInt32Array::from(picks.to_vec()));
        let pick = if arguments.are_filled { pick_filled } else { pick };
        for (waiting, array) in self.waiting_columns.iter_mut().zip(&arguments.arrays) {
            let values = match &picks {
                Some(picks) => pick(array, picks)?,
                None => array.slice(rows.start, rows.cells.len()),
            };
            self.waiting_bytes += bytes_of(&values);
            waiting.push(values);
        }
        self.waiting_cells.extend_from_slice(rows.cells);
        Ok(())
    }

    /// Removes the waiting rows: their columns, their rows by cell, and the cell of each group.
    pub fn take_waiting(&mut self) -> Result<(Vec<ArrayRef>, Groups, Vec<u32>)> {
        // A slice would keep all of the input's buffers alive.
        let copy = |parts: Vec<ArrayRef>| match parts.as_slice() {
            [only] => copy_ranges(vec![&only.to_data()], [(0, 0..only.len())], only.len()),
            _ => join(parts),
        };
        let columns = self.waiting_columns.drain(..).map(copy).collect::<Result<_>>()?;
        let cells = std::mem::take(&mut self.waiting_cells);
        self.waiting_bytes = 0;
        if cells.is_sorted() {
            let (groups, cells) = Groups::of_runs(&cells);
            return Ok((columns, groups, cells));
        }
        let (least, greatest) =
            cells.iter().fold((u32::MAX, 0), |(a, b), &cell| (a.min(cell), b.max(cell)));
        let range = greatest.saturating_sub(least) as usize + 1;
        if range <= 8 * cells.len() {
            let mut groups = Groups::new(cells.iter().map(|cell| cell - least), range);
            let cells = groups.drop_empty(least);
            return Ok((columns, groups, cells));
        }
        let mut distinct = cells.clone();
        distinct.sort_unstable();
        distinct.dedup();
        let ranks = cells.iter().map(|cell| distinct.partition_point(|other| other < cell) as u32);
        Ok((columns, Groups::new(ranks, distinct.len()), distinct))
    }

    /// Appends to each of `cells` the rows of `columns` from its entry in `starts` to the next.
    pub fn add(
        &mut self,
        bytes: &mut [u8],
        place: Place,
        (columns, starts): (&[ArrayRef], &[u32]),
        cells: impl Iterator<Item = u32>,
    ) {
        let (run, before) = (self.runs.len() as u32, self.segments.len());
        self.runs.push(Run::new(columns));
        self.segments.reserve(columns[0].len().min(starts.len()));
        for (cell, bounds) in
            cells.zip(starts.windows(2)).filter(|(_, bounds)| bounds[0] < bounds[1])
        {
            self.link(place.get_mut(bytes, cell), run, bounds[0]..bounds[1]);
        }
        self.count(
            run,
            self.segments.len() - before,
            (starts[starts.len() - 1] - starts[0]) as usize,
        );
    }

    pub fn merge(&mut self, bytes: &mut [u8], place: Place, moves: Moves, source: &Self) {
        let mut chain = Vec::new();
        for (&from, &to) in moves.from.iter().zip(moves.to) {
            chain.extend(source.chain(place.get(&moves.source.bytes, from)));
            while let Some(segment) = chain.pop() {
                let run = &source.runs[segment.run as usize];
                let number = *self.adopted.entry(Arc::as_ptr(run) as usize).or_insert_with(|| {
                    self.runs.push(run.clone());
                    self.runs.len() as u32 - 1
                });
                self.link(place.get_mut(bytes, to), number, segment.rows.clone());
                self.count(number, 1, segment.rows.len());
            }
        }
    }

    pub fn map_column(
        &mut self,
        column: usize,
        map: impl Fn(&ArrayRef) -> Result<ArrayRef>,
    ) -> Result<()> {
        self.adopted.clear();
        for run in &mut self.runs {
            let mut columns: Vec<_> = run.columns.iter().cloned().map(make_array).collect();
            columns[column] = map(&columns[column])?;
            *run = Run::new(&columns);
        }
        Ok(())
    }

    fn count(&mut self, run: u32, segments: usize, values: usize) {
        self.values += values;
        self.bytes +=
            segments * size_of::<Segment>() + values * self.runs[run as usize].bytes_per_row;
    }

    #[inline(always)]
    fn link(&mut self, head: &mut Head, run: u32, rows: Range<u32>) {
        self.segments.push(Segment { run, rows, previous: *head });
        *head = (self.segments.len() as u32).to_ne_bytes();
    }

    /// A cell's segments, latest first, as rows of their runs.
    pub fn segments(&self, head: Head) -> impl Iterator<Item = (&Run, Range<u32>)> {
        self.chain(head).map(|segment| (&*self.runs[segment.run as usize], segment.rows.clone()))
    }

    fn chain(&self, head: Head) -> impl Iterator<Item = &Segment> {
        let segment = |head| self.segments.get((u32::from_ne_bytes(head) as usize).wrapping_sub(1));
        std::iter::successors(segment(head), move |later| segment(later.previous))
    }
}
