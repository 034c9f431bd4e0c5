//! The input's batches, seen as one range of rows that any thread can read.

use std::borrow::Cow;
use std::ops::Range;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::DataType;

use super::program::Program;
use crate::Result;
use crate::arrays::join;
use crate::expr::Bound;
use crate::keys::Reading;

pub struct Input {
    chunks: Vec<Chunk>,
    /// The rows of earlier inputs.
    pub first_row: u64,
    pub rows: usize,
}

struct Chunk {
    batch: RecordBatch,
    start: usize,
    /// One for each of the program's keys.
    readings: Vec<Option<Reading>>,
}

impl Input {
    /// Has the program learn the batches' dictionaries, in order.
    pub fn new(program: &mut Program, batches: Vec<RecordBatch>, first_row: u64) -> Result<Self> {
        let (mut chunks, mut rows) = (Vec::with_capacity(batches.len()), 0);
        for batch in batches {
            crate::interrupt::check()?;
            let readings = (program.keys.iter().zip(&mut program.codecs))
                .map(|(key, codec)| match codec.categories() {
                    Some(_) => codec.learn(&key.evaluate(&batch)?),
                    None => Ok(None),
                })
                .collect::<Result<_>>()?;
            let start = rows;
            rows += batch.num_rows();
            chunks.extend((rows > start).then_some(Chunk { batch, start, readings }));
        }
        Ok(Self { chunks, first_row, rows })
    }

    /// The first rows of `rows`: as many as `size` allows, from as few batches as it allows.
    pub fn window(&self, rows: Range<usize>, size: Range<usize>) -> Window<'_> {
        let first = self.chunks.partition_point(|chunk| chunk.start <= rows.start) - 1;
        let (limit, mut end) = (rows.end.min(rows.start + size.end), rows.start);
        let mut slices = Vec::new();
        for chunk in &self.chunks[first..] {
            if end >= limit.min(rows.start + size.start) {
                break;
            }
            let rows = end - chunk.start..chunk.batch.num_rows().min(limit - chunk.start);
            end += rows.len();
            let is_whole = rows.len() == chunk.batch.num_rows();
            let batch = if is_whole {
                Cow::Borrowed(&chunk.batch)
            } else {
                Cow::Owned(chunk.batch.slice(rows.start, rows.len()))
            };
            slices.push((chunk, batch, rows));
        }
        Window { slices, first_row: self.first_row + rows.start as u64, rows: end - rows.start }
    }

    /// All the rows.
    pub fn windows(&self, size: Range<usize>) -> Vec<Window<'_>> {
        let (mut windows, mut start) = (Vec::new(), 0);
        while start < self.rows {
            start += windows.push_mut(self.window(start..self.rows, size.clone())).rows;
        }
        windows
    }
}

/// Consecutive rows of the input.
pub struct Window<'a> {
    slices: Vec<(&'a Chunk, Cow<'a, RecordBatch>, Range<usize>)>,
    pub first_row: u64,
    pub rows: usize,
}

impl Window<'_> {
    /// What `convert` makes of an expression's values, as one array.
    pub fn column(
        &self,
        expr: &Bound,
        convert: impl Fn(&ArrayRef) -> Result<ArrayRef>,
    ) -> Result<ArrayRef> {
        let arrays = self.slices.iter().map(|(_, batch, _)| expr.evaluate(batch));
        match expr.field.data_type() {
            // Joining these as they are would merge their dictionaries or runs.
            DataType::Dictionary(..) | DataType::RunEndEncoded(..) => {
                join(arrays.map(|array| convert(&array?)).collect::<Result<_>>()?)
            }
            _ => convert(&join(arrays.collect::<Result<_>>()?)?),
        }
    }

    /// The plain array of one of the program's keys.
    pub fn key(&self, program: &Program, key: usize) -> Result<ArrayRef> {
        let codec = &program.codecs[key];
        if codec.categories().is_none() {
            return self.column(&program.keys[key], |array| codec.encode_values(array));
        }
        let readings = self
            .slices
            .iter()
            .filter_map(|(chunk, _, rows)| Some((chunk.readings[key].as_ref()?, rows)));
        join(readings.map(|(reading, rows)| reading.encode(rows.clone())).collect::<Result<_>>()?)
    }

    pub fn keys(&self, program: &Program, keys: Range<usize>) -> Result<Vec<ArrayRef>> {
        keys.map(|key| self.key(program, key)).collect()
    }
}
