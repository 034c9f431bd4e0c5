//! Values of no fixed width, for cells that hold only the number of their row.
//!
//! The input's arrays are shared, not copied, until most of their rows have turned out needless.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, UInt64Array, new_null_array};
use arrow::buffer::ScalarBuffer;
use arrow::datatypes::DataType;

use crate::arrays::{bytes_of, copy_ranges, roomy_type};
use crate::keys::Groups;
use crate::limits::Budget;
use crate::texts::{self, Texts};
use crate::types::decode;
use crate::{Result, parallel};

#[derive(Clone)]
pub struct Archive {
    roomy_type: DataType,
    /// In the order of their rows.
    chunks: Vec<Chunk>,
    pub values: usize,
    pub bytes: usize,
}

#[derive(Clone)]
struct Chunk {
    first_row: u64,
    /// The number of each row, if they are not consecutive.
    rows: Option<Numbers>,
    values: ArrayRef,
    texts: Option<Texts>,
}

/// Row numbers that ascend. A search among them all would miss the cache at most of its steps.
#[derive(Clone)]
struct Numbers {
    all: ScalarBuffer<u64>,
    /// Where those start whose distance from the first, shifted by so many bits, is 0, 1 and so on.
    starts: ScalarBuffer<u32>,
    shift: u32,
}

impl Numbers {
    /// There is at least one.
    fn new(all: ScalarBuffer<u64>) -> Self {
        let (first, span) = (all[0], all[all.len() - 1] - all[0]);
        let shift = (span / all.len() as u64).max(1).ilog2() + 2;
        let stretches = all.iter().map(|number| ((number - first) >> shift) as u32);
        let starts = Groups::new(stretches, (span >> shift) as usize + 1).starts.into();
        Self { all, starts, shift }
    }

    #[inline(always)]
    fn position(&self, number: u64) -> usize {
        let stretch = ((number - self.all[0]) >> self.shift) as usize;
        let (start, end) = (self.starts[stretch] as usize, self.starts[stretch + 1] as usize);
        // With no branch on the numbers, the reads of several searches overlap.
        start
            + match self.all[start..].first_chunk::<8>() {
                Some(few) if end - start <= 8 => {
                    few.iter().filter(|&&other| other < number).count()
                }
                _ => self.all[start..end].partition_point(|&other| other < number),
            }
    }
}

impl Archive {
    pub fn new(data_type: &DataType) -> Self {
        Self { roomy_type: roomy_type(data_type), chunks: Vec::new(), values: 0, bytes: 0 }
    }

    /// Adds the values of later rows: those from `first_row` on, or else `rows`, which ascend.
    pub fn push(
        &mut self,
        first_row: u64,
        rows: Option<ScalarBuffer<u64>>,
        values: &ArrayRef,
    ) -> Result<()> {
        if !values.is_empty() {
            let (values, texts) = match Texts::new(values) {
                Some(texts) => (values.clone(), Some(texts)),
                None => decode(values).map(|values| (values.clone(), Texts::new(&values)))?,
            };
            self.values += values.len();
            self.bytes += bytes_of(&values);
            let first_row = rows.as_ref().map_or(first_row, |rows| rows[0]);
            self.chunks.push(Chunk { first_row, rows: rows.map(Numbers::new), values, texts });
        }
        Ok(())
    }

    /// Adds all of `other`, whose rows come after `earlier` others.
    pub fn append(&mut self, other: &Self, earlier: u64) -> Result<()> {
        other.chunks.iter().try_for_each(|chunk| {
            let rows =
                chunk.rows.as_ref().map(|rows| rows.all.iter().map(|row| row + earlier).collect());
            self.push(chunk.first_row + earlier, rows, &chunk.values)
        })
    }

    /// The archive of just these rows.
    pub fn only(&self, mut rows: Vec<u64>, budget: &Budget) -> Result<Self> {
        rows.sort_unstable();
        rows.dedup();
        let rows = UInt64Array::from(rows);
        let mut archive = Self::new(&self.roomy_type);
        let parts =
            parallel::ranges(0..rows.len(), 1 << 16).map(|part| rows.slice(part.start, part.len()));
        for (values, rows) in
            parallel::map(parts, rows.len(), |rows| Ok((self.get_roomy(&rows, budget)?, rows)))?
        {
            archive.push(0, Some(rows.values().clone()), &values)?;
        }
        Ok(archive)
    }

    /// The row numbers and values of each chunk.
    pub fn parts(&self) -> impl ExactSizeIterator<Item = [ArrayRef; 2]> {
        self.chunks.iter().map(|chunk| {
            let consecutive = || (chunk.first_row..).take(chunk.values.len()).collect();
            let rows = UInt64Array::new(
                chunk.rows.as_ref().map_or_else(consecutive, |rows| rows.all.clone()),
                None,
            );
            [Arc::new(rows) as ArrayRef, chunk.values.clone()]
        })
    }

    /// The value of each row, or null where `rows` is. The array is of the type `to`, or roomy.
    pub fn get(&self, rows: &UInt64Array, to: &DataType, budget: &Budget) -> Result<ArrayRef> {
        let Some(first) = self.chunks.first() else {
            return Ok(new_null_array(&self.roomy_type, rows.len()));
        };
        let mut near = (first, 0..0);
        if matches!(self.roomy_type, DataType::LargeBinary | DataType::LargeUtf8) {
            let to = if to.is_string() || *to == DataType::Binary { to } else { &self.roomy_type };
            return texts::collect(
                rows.len(),
                rows.nulls(),
                #[inline(always)]
                |at| {
                    let (chunk, row) = self.find(rows.value(at), &mut near);
                    Some((chunk.texts.as_ref()?, row))
                },
                to,
                budget,
            );
        }
        let mut sources = vec![new_null_array(&self.roomy_type, 1).to_data()];
        let mut numbers = HashMap::new();
        let mut range = |row: u64| {
            let (chunk, at) = self.find(row, &mut near);
            let number = numbers.entry(chunk.first_row).or_insert_with(|| {
                sources.push(chunk.values.to_data());
                sources.len() - 1
            });
            (*number, at..at + 1)
        };
        let ranges: Vec<_> = rows.iter().map(|row| row.map_or((0, 0..1), &mut range)).collect();
        copy_ranges(sources.iter().collect(), ranges, rows.len())
    }

    /// As [`Archive::get`], as a roomy array.
    pub fn get_roomy(&self, rows: &UInt64Array, budget: &Budget) -> Result<ArrayRef> {
        self.get(rows, &self.roomy_type, budget)
    }

    /// `near` is the chunk that was last found, and the rows that would be in it.
    #[inline(always)]
    fn find<'a>(&'a self, row: u64, near: &mut (&'a Chunk, Range<u64>)) -> (&'a Chunk, usize) {
        if !near.1.contains(&row) {
            let next = self.chunks.partition_point(|chunk| chunk.first_row <= row);
            let end = self.chunks.get(next).map_or(u64::MAX, |next| next.first_row);
            *near = (&self.chunks[next - 1], self.chunks[next - 1].first_row..end);
        }
        match &near.0.rows {
            Some(rows) => (near.0, rows.position(row)),
            None => (near.0, (row - near.1.start) as usize),
        }
    }
}
