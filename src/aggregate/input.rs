//! Arguments in the form that the kernels read.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray};
use arrow::buffer::{BooleanBuffer, Buffer, NullBuffer, ScalarBuffer};
use arrow::datatypes::DataType;
use arrow::util::bit_iterator::BitSliceIterator;
use bytemuck::Pod;

use crate::arrays::{canonical_floats, cast, raw_values, roomy, roomy_type};
use crate::{Result, bits, prefetch};

/// One array that a kernel reads.
#[derive(Clone, Debug, PartialEq)]
pub enum Need {
    /// The call's argument at this position.
    Argument(usize, Shape),
    /// The category of each value of this argument, an ordered dictionary.
    Rank(usize),
    /// Each row's number in the whole input, as uint64.
    RowNumber,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    /// Decoded, then cast to each of these types in turn.
    Cast(Vec<DataType>),
    /// Decoded, with floats that compare as their values do.
    Comparable,
    /// Only its nulls matter.
    Validity,
    /// A condition, as an array that is null where it is not true.
    Condition,
}

impl Shape {
    pub fn apply(&self, array: &ArrayRef) -> Result<ArrayRef> {
        let only_nulls =
            |nulls| Arc::new(BooleanArray::new(BooleanBuffer::new_unset(array.len()), nulls));
        match self {
            Self::Cast(types) => types.iter().try_fold(roomy(array)?, |array, to| cast(&array, to)),
            Self::Comparable => canonical_floats(&roomy(array)?),
            Self::Validity => Ok(only_nulls(array.logical_nulls())),
            Self::Condition => {
                let holds = NullBuffer::new(array.as_boolean().values().clone());
                Ok(only_nulls(NullBuffer::union(Some(&holds), array.nulls())))
            }
        }
    }

    pub(super) fn output_type(&self, input: &DataType) -> DataType {
        match self {
            Self::Cast(types) => types.last().cloned().unwrap_or_else(|| roomy_type(input)),
            Self::Comparable => roomy_type(input),
            Self::Validity | Self::Condition => DataType::Boolean,
        }
    }
}

/// The arrays that one kernel needs, for one batch.
pub struct Arguments {
    pub(super) arrays: Vec<ArrayRef>,
    raw: Vec<Buffer>,
    /// Of a value of the first array; 0 if it has no fixed one.
    width: usize,
    validity: OnceLock<ScalarBuffer<u8>>,
    /// The rows that count, unless all do.
    pub(super) counted: Option<NullBuffer>,
    /// Whether none of those has a null.
    pub(super) are_filled: bool,
}

impl Arguments {
    /// A row that is null in any of `required` is skipped.
    pub fn new<'a>(
        arrays: Vec<ArrayRef>,
        required: impl Iterator<Item = &'a ArrayRef> + Clone,
    ) -> Self {
        let is_required = |array| required.clone().any(|other| Arc::ptr_eq(array, other));
        let are_filled = arrays.iter().all(|array| array.null_count() == 0 || is_required(array));
        let counted = required.fold(None, |all, array| {
            NullBuffer::union(all.as_ref(), array.logical_nulls().as_ref())
        });
        let raw = arrays.iter().map(|array| raw_values(array).unwrap_or_default()).collect();
        let width = arrays.first().and_then(|array| array.data_type().primitive_width());
        Self {
            arrays,
            raw,
            width: width.unwrap_or_default(),
            validity: OnceLock::new(),
            are_filled,
            counted: counted.filter(|nulls| nulls.null_count() > 0),
        }
    }

    /// A byte for each row of the first array, which is 0 if it is null. Empty if none is.
    pub(super) fn validity(&self) -> &[u8] {
        let nulls = self.arrays[0].nulls().filter(|nulls| nulls.null_count() > 0);
        nulls.map_or(&[], |nulls| self.validity.get_or_init(|| bits::spread(nulls.inner())))
    }

    pub(super) fn rows(&self) -> Range<usize> {
        0..self.arrays.first().map_or(0, |array| array.len())
    }

    #[inline(always)]
    pub(super) fn values<T: Pod>(&self, argument: usize, rows: &Range<usize>) -> &[T] {
        &typed(&self.raw[argument])[rows.start..][..rows.end.wrapping_sub(rows.start)]
    }

    /// A function that asks for the values some way past a row.
    #[inline(always)]
    pub(super) fn prefetcher(&self) -> impl Fn(usize) {
        let raw = self.raw.first().map_or(&[][..], Buffer::as_slice);
        let width = self.width;
        move |row| prefetch::onward(raw, row * width)
    }
}

/// An empty buffer need not be aligned.
pub(super) fn typed<T: Pod>(raw: &Buffer) -> &[T] {
    if raw.is_empty() { &[] } else { bytemuck::cast_slice(raw) }
}

/// Some rows of a batch, and the cell that each feeds.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    pub cells: &'a [u32],
    /// The position of the first row, if the rows are consecutive.
    pub start: usize,
    /// The position of each row, if they are not.
    pub picks: Option<&'a [u32]>,
}

impl<'r> Rows<'r> {
    pub(super) fn span(&self) -> Range<usize> {
        self.start..self.start + self.cells.len()
    }

    /// Calls `step` with each cell and position.
    #[inline(always)]
    fn each(&self, mut step: impl FnMut(u32, usize)) {
        // Plain loops, since `step` must be inlined in both.
        if let Some(picks) = self.picks {
            for (&cell, &row) in self.cells.iter().zip(picks) {
                step(cell, row as usize);
            }
        } else {
            for (&cell, row) in self.cells.iter().zip(self.span()) {
                step(cell, row);
            }
        }
    }

    /// The rows that are valid in `counted`.
    pub(super) fn counted<'a>(
        self,
        counted: Option<&NullBuffer>,
        scratch: &'a mut Vec<u32>,
    ) -> Rows<'a>
    where
        'r: 'a,
    {
        let Some(counted) = counted else { return self };
        if self.picks.is_some() {
            return self.only(|_, row| counted.is_valid(row), scratch);
        }
        scratch.resize(scratch.len().max(2 * self.cells.len() + bits::SLACK), 0);
        let (cells, picks) = scratch.split_at_mut(self.cells.len());
        let kept = bits::write_set(counted.inner(), self.span(), picks);
        for (cell, &row) in cells.iter_mut().zip(&picks[..kept]) {
            *cell = self.cells[row as usize - self.start];
        }
        Rows { cells: &cells[..kept], start: 0, picks: Some(&picks[..kept]) }
    }

    /// The runs of valid rows, if the rows are consecutive and nulls are rare.
    pub(super) fn valid_runs(self, counted: &NullBuffer) -> Option<impl Iterator<Item = Self>> {
        let runs = BitSliceIterator::new(
            counted.validity(),
            counted.offset() + self.start,
            self.cells.len(),
        );
        let run = move |(start, end)| Self {
            cells: &self.cells[start..end],
            start: self.start + start,
            picks: None,
        };
        (self.picks.is_none() && 50 * counted.null_count() < counted.len()).then(|| runs.map(run))
    }

    /// The rows for whose cell and position `keeps` is true.
    #[inline(always)]
    pub(super) fn only<'a>(
        &self,
        mut keeps: impl FnMut(u32, usize) -> bool,
        scratch: &'a mut Vec<u32>,
    ) -> Rows<'a> {
        scratch.resize(scratch.len().max(2 * self.cells.len()), 0);
        let (cells, picks) = scratch.split_at_mut(self.cells.len());
        let mut kept = 0;
        // Always writing, and sometimes moving on, leaves no branch to mispredict.
        self.each(
            #[inline(always)]
            |cell, row| {
                (cells[kept], picks[kept]) = (cell, row as u32);
                kept += usize::from(keeps(cell, row));
            },
        );
        Rows { cells: &cells[..kept], start: 0, picks: Some(&picks[..kept]) }
    }
}
