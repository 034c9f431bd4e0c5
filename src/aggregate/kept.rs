//! Storage for the aggregates that need their values: medians, lists, distinct values, and the
//! extremes of values that have no fixed width.
//!
//! Rows wait until there are enough, and are then sorted by cell into an immutable *run*. A cell's
//! state is the head of a chain of segments of runs, so merging cells copies no values.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayData, ArrayRef, NullBufferBuilder, UInt32Array, make_array};
use arrow::buffer::{BooleanBuffer, MutableBuffer, NullBuffer};
use arrow::compute::take;
use arrow::datatypes::DataType;

use super::fold::{Moves, Place};
use super::{Arguments, Rows};
use crate::arrays::{bytes_of, copy_ranges, from_raw, join};
use crate::keys::Groups;
use crate::limits::Budget;
use crate::{Error, Result, interrupt};

/// The values of some cells, one list after another.
pub struct Lists {
    pub columns: Vec<ArrayRef>,
    pub starts: Vec<u32>,
}

impl Lists {
    pub fn select(columns: &[ArrayRef], groups: Groups) -> Result<Self> {
        let rows = UInt32Array::from(groups.rows);
        let columns =
            columns.iter().map(|column| take(column, &rows, None)).collect::<Result<_, _>>()?;
        Ok(Self { columns, starts: groups.starts })
    }

    /// Copies the values of `chains` from their runs, which have the types of `no_rows`.
    pub fn gather(chains: &Chains, lists: Range<usize>, no_rows: &[ArrayData]) -> Result<Self> {
        let segments = &chains.segments[chains.starts[lists.start]..chains.starts[lists.end]];
        let sizes = &chains.values_before[lists.start..=lists.end];
        let len = sizes[sizes.len() - 1] - sizes[0];
        if u32::try_from(len).is_err() {
            return Err(Error::Limit(format!(
                "one cell has {len} values to keep, over the limit of 2^32"
            )));
        }
        // The copy, and what sorting or telling its values apart takes.
        let bytes =
            segments.iter().map(|(run, rows)| rows.len() * (2 * run.bytes_per_row + 24)).sum();
        Budget::new(None).claim(bytes, || format!("working through {len} kept values"))?;
        let column =
            |(at, no_rows): (usize, &ArrayData)| match no_rows.data_type().primitive_width() {
                Some(width) => copy_fixed(segments, at, no_rows.data_type(), width, len),
                None => copy_any(segments, at, no_rows, len),
            };
        let starts = sizes.iter().map(|before| (before - sizes[0]) as u32).collect();
        Ok(Self { columns: no_rows.iter().enumerate().map(column).collect::<Result<_>>()?, starts })
    }

    pub fn count(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn span(&self, list: usize) -> Range<usize> {
        self.starts[list] as usize..self.starts[list + 1] as usize
    }

    /// Null for each empty list.
    pub fn nulls(&self) -> NullBuffer {
        BooleanBuffer::collect_bool(self.count(), |list| !self.span(list).is_empty()).into()
    }

    pub fn groups(&self) -> Groups {
        Groups { rows: (0..self.starts[self.count()]).collect(), starts: self.starts.clone() }
    }
}

type Segments<'a> = [(&'a Run, Range<u32>)];

/// Copies the column `at` of some segments, which have `len` rows.
fn copy_any(segments: &Segments, at: usize, no_rows: &ArrayData, len: usize) -> Result<ArrayRef> {
    let mut sources = vec![no_rows];
    let mut numbers = HashMap::with_hasher(foldhash::fast::RandomState::default());
    let ranges: Vec<_> = (segments.iter())
        .map(|(run, rows)| {
            let number = numbers.entry(std::ptr::from_ref(*run)).or_insert_with(|| {
                sources.push(&run.columns[at]);
                sources.len() - 1
            });
            (*number, rows.start as usize..rows.end as usize)
        })
        .collect();
    copy_ranges(sources, ranges, len)
}

/// As [`copy_any`], and several times as fast where segments are short.
fn copy_fixed(
    segments: &Segments,
    at: usize,
    data_type: &DataType,
    width: usize,
    len: usize,
) -> Result<ArrayRef> {
    let (mut values, mut validity) = (MutableBuffer::new(len * width), NullBufferBuilder::new(len));
    for (number, (run, rows)) in segments.iter().enumerate() {
        if rows.len() > 1 << 12 { interrupt::check() } else { interrupt::check_at(number) }?;
        let (column, rows) = (&run.columns[at], rows.start as usize..rows.end as usize);
        let start = (column.offset() + rows.start) * width;
        values.extend_from_slice(&column.buffers()[0][start..][..rows.len() * width]);
        match column.nulls() {
            Some(nulls) => rows.for_each(|row| validity.append(nulls.is_valid(row))),
            None => validity.append_n_non_nulls(rows.len()),
        }
    }
    from_raw(data_type, len, values.into(), validity.finish())
}

/// The segments of some cells, each cell's in input order.
pub struct Chains<'a> {
    segments: Vec<(&'a Run, Range<u32>)>,
    starts: Vec<usize>,
    pub values_before: Vec<usize>,
}

impl<'a> Chains<'a> {
    pub fn follow(heads: impl Iterator<Item = (&'a Kept, Head)>) -> Self {
        let (mut segments, mut starts, mut values_before) = (Vec::new(), vec![0], vec![0]);
        let mut values = 0;
        for (kept, head) in heads {
            let start = segments.len();
            for segment in kept.chain(head) {
                segments.push((kept.runs[segment.run as usize].as_ref(), segment.rows.clone()));
                values += segment.rows.len();
            }
            segments[start..].reverse();
            starts.push(segments.len());
            values_before.push(values);
        }
        Self { segments, starts, values_before }
    }

    /// Whether some cell has values from several runs.
    pub fn are_joined(&self) -> bool {
        self.starts.windows(2).any(|pair| pair[1] - pair[0] > 1)
    }
}

pub struct Run {
    columns: Vec<ArrayData>,
    bytes_per_row: usize,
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
    pub bytes: usize,
    /// How many values there were when all were last in one run.
    pub compacted: usize,
    /// How many more runs go in with their repeats.
    pub unpruned: u8,
}

impl Kept {
    pub fn waiting(&self) -> usize {
        self.waiting_cells.len()
    }

    pub fn wait(&mut self, arguments: &Arguments, rows: Rows) -> Result<()> {
        self.waiting_columns.resize(arguments.arrays.len(), Vec::new());
        let picks = rows.picks.map(|picks| UInt32Array::from(picks.to_vec()));
        for (waiting, array) in self.waiting_columns.iter_mut().zip(&arguments.arrays) {
            waiting.push(match &picks {
                Some(picks) => take(array, picks, None)?,
                None => array.slice(rows.start, rows.cells.len()),
            });
        }
        self.waiting_cells.extend_from_slice(rows.cells);
        Ok(())
    }

    /// Removes the waiting rows: their columns, their rows by cell, and the cell of each group.
    pub fn take_waiting(&mut self) -> Result<(Vec<ArrayRef>, Groups, Vec<u32>)> {
        let columns = self.waiting_columns.drain(..).map(join).collect::<Result<_>>()?;
        let cells = std::mem::take(&mut self.waiting_cells);
        let (least, greatest) =
            cells.iter().fold((u32::MAX, 0), |(a, b), &cell| (a.min(cell), b.max(cell)));
        let range = greatest.saturating_sub(least) as usize + 1;
        if range <= 8 * cells.len() {
            let groups = Groups::new(cells.iter().map(|cell| cell - least), range);
            return Ok((columns, groups, (least..=greatest).collect()));
        }
        let mut distinct = cells.clone();
        distinct.sort_unstable();
        distinct.dedup();
        let ranks = cells.iter().map(|cell| distinct.partition_point(|other| other < cell) as u32);
        Ok((columns, Groups::new(ranks, distinct.len()), distinct))
    }

    /// Appends each of `lists` to its cell.
    pub fn add(
        &mut self,
        bytes: &mut [u8],
        place: Place,
        lists: &Lists,
        cells: impl Iterator<Item = u32>,
    ) {
        let run = self.runs.len() as u32;
        self.runs.push(Run::new(&lists.columns));
        for (cell, bounds) in
            cells.zip(lists.starts.windows(2)).filter(|(_, bounds)| bounds[0] < bounds[1])
        {
            self.link(place.get_mut(bytes, cell), run, bounds[0]..bounds[1]);
        }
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

    fn link(&mut self, head: &mut Head, run: u32, rows: Range<u32>) {
        self.values += rows.len();
        self.bytes += size_of::<Segment>() + rows.len() * self.runs[run as usize].bytes_per_row;
        self.segments.push(Segment { run, rows, previous: *head });
        *head = (self.segments.len() as u32).to_ne_bytes();
    }

    /// A cell's segments, latest first.
    fn chain(&self, head: Head) -> impl Iterator<Item = &Segment> {
        let segment = |head| self.segments.get((u32::from_ne_bytes(head) as usize).wrapping_sub(1));
        std::iter::successors(segment(head), move |later| segment(later.previous))
    }
}
