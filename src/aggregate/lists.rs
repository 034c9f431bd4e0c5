//! Reads [kept](super::kept) values, as a list for each cell.

use std::collections::HashMap;
use std::ops::Range;

use arrow::array::{ArrayData, ArrayRef, NullBufferBuilder, UInt32Array};
use arrow::buffer::{BooleanBuffer, MutableBuffer, NullBuffer};
use arrow::datatypes::DataType;

use super::kept::{Head, Kept, Run};
use crate::arrays::{copy_ranges, from_raw};
use crate::keys::Groups;
use crate::limits::Budget;
use crate::pick::pick;
use crate::{Error, Result, interrupt};

/// The values of some cells, one list after another.
pub struct Lists {
    pub columns: Vec<ArrayRef>,
    pub starts: Vec<u32>,
}

impl Lists {
    pub fn select(columns: &[ArrayRef], groups: Groups) -> Result<Self> {
        let (len, is_in_order) = (groups.rows.len(), groups.rows.is_sorted());
        let rows = UInt32Array::from(groups.rows);
        let select = |column: &ArrayRef| match is_in_order && len == column.len() {
            true => Ok(column.clone()),
            false => pick(column, &rows),
        };
        let columns = columns.iter().map(select).collect::<Result<_>>()?;
        Ok(Self { columns, starts: groups.starts })
    }

    /// Copies the values of `chains` from their runs, which have the types of `no_rows`.
    pub fn gather(chains: &Chains, lists: Range<usize>, no_rows: &[ArrayData]) -> Result<Self> {
        let segments = &chains.segments[chains.starts[lists.start]..chains.starts[lists.end]];
        // Neighbouring cells usually have neighbouring values.
        let stretches = segments.chunk_by(|a, b| std::ptr::eq(a.0, b.0) & (a.1.end == b.1.start));
        let segments = &Vec::from_iter(
            stretches.map(|parts| (parts[0].0, parts[0].1.start..parts[parts.len() - 1].1.end)),
        );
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

    pub fn parts(&self) -> (&[ArrayRef], &[u32]) {
        (&self.columns, &self.starts)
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
            Some(nulls) if rows.len() > 16 => {
                validity.append_buffer(&nulls.slice(rows.start, rows.len()))
            }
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
        let (cells, mut values) = (heads.size_hint().0, 0);
        let (mut segments, mut starts, mut values_before) =
            (Vec::with_capacity(cells), vec![0], vec![0]);
        starts.reserve(cells);
        values_before.reserve(cells);
        for (kept, head) in heads {
            let start = segments.len();
            for (run, rows) in kept.segments(head) {
                values += rows.len();
                segments.push((run, rows));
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
