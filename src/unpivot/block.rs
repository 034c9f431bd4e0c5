//! Builds one batch of the result from a rectangle of cells.
//!
//! The cells are read line by line. By column a line is an item, whose names stay the same along it
//! while the index changes. By row it is an input row, and the two change places.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use arrow::array::{ArrayRef, RecordBatch, UInt32Array, new_null_array};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::datatypes::DataType;

use super::arrays::{join, pick, repeat, slice};
use super::{DropNulls, Order, Unpivot, Values};
use crate::types::{cast_exactly, cast_rounding};
use crate::{Error, Result, table};

pub(super) struct Block {
    pub batch: usize,
    pub rows: Range<usize>,
    pub items: Range<usize>,
}

impl Block {
    pub fn cells(&self) -> usize {
        self.rows.len() * self.items.len()
    }

    /// One batch, or more if the cells overflow an array's offsets or keys.
    pub fn build(
        &self,
        unpivot: &Unpivot,
        input: &RecordBatch,
        repeated: &Repeated,
    ) -> Result<Vec<RecordBatch>> {
        match self.build_whole(unpivot, input, repeated) {
            Err(Error::Arrow(_)) if self.cells() > 1 => {
                let [first, second] = self.halves(unpivot.order);
                let mut batches = first.build(unpivot, input, repeated)?;
                batches.extend(second.build(unpivot, input, repeated)?);
                Ok(batches)
            }
            batch => Ok(vec![batch?]),
        }
    }

    fn halves(&self, order: Order) -> [Self; 2] {
        let halve = |range: &Range<usize>| {
            let middle = range.start.midpoint(range.end);
            [range.start..middle, middle..range.end]
        };
        let Self { batch, ref rows, ref items } = *self;
        match rows.len() == 1 || (order == Order::Columns && items.len() > 1) {
            true => halve(items).map(|items| Self { batch, rows: rows.clone(), items }),
            false => halve(rows).map(|rows| Self { batch, rows, items: items.clone() }),
        }
    }

    fn build_whole(
        &self,
        unpivot: &Unpivot,
        input: &RecordBatch,
        repeated: &Repeated,
    ) -> Result<RecordBatch> {
        let fields = unpivot.schema.fields();
        let value_fields = &fields[fields.len() - unpivot.values.len()..];
        let mut values = (unpivot.values.iter().zip(value_fields))
            .map(|(values, field)| self.stack(unpivot, input, values, field.data_type()))
            .collect::<Result<Vec<_>>>()?;
        let index = (unpivot.index.iter().zip(fields))
            .map(|(&column, field)| {
                let rows = slice(input.column(column), &self.rows);
                cast_rounding(&rows, field.data_type(), field.name())
            })
            .collect::<Result<Vec<_>>>()?;
        let names: Vec<_> = unpivot.names.iter().map(|names| slice(names, &self.items)).collect();

        let lines = self.lines(unpivot.order, kept_cells(&values, unpivot.drop_nulls));
        let rows = lines.lengths.iter().sum();
        if let Some(cells) = &lines.cells {
            values = each(&values, |values| pick(values, cells))?;
        }
        let same_along = |arrays: &[ArrayRef]| each(arrays, |array| repeat(array, &lines.lengths));
        let changing = |arrays: &[ArrayRef], pattern| match &lines.places {
            Some(places) => each(arrays, |array| pick(array, places)),
            None if lines.lengths.len() == 1 => Ok(arrays.to_vec()),
            None => repeated.get(pattern, rows, || {
                let line = 0..lines.lengths[0] as u32;
                let places = Vec::from_iter(line).repeat(lines.lengths.len()).into();
                each(arrays, |array| pick(array, &places))
            }),
        };
        let (index, names) = match unpivot.order {
            Order::Rows => {
                (same_along(&index)?, changing(&names, Pattern::Names(self.items.clone()))?)
            }
            Order::Columns => (
                changing(&index, Pattern::Index(self.batch, self.rows.clone()))?,
                match self.items.len() {
                    1 => repeated
                        .get(Pattern::Names(self.items.clone()), rows, || same_along(&names))?,
                    _ => same_along(&names)?,
                },
            ),
        };
        table::batch(unpivot.schema.clone(), [index, names, values].concat(), rows)
    }

    /// The block's values for one value column, item after item.
    fn stack(
        &self,
        unpivot: &Unpivot,
        input: &RecordBatch,
        values: &Values,
        to: &DataType,
    ) -> Result<ArrayRef> {
        let cast = if values.may_round { cast_rounding } else { cast_exactly };
        let piece = |source: &Option<usize>| match *source {
            Some(source) => cast(
                &slice(input.column(source), &self.rows),
                to,
                unpivot.input.field(source).name(),
            ),
            None => Ok(new_null_array(to, self.rows.len())),
        };
        join(&values.sources[self.items.clone()].iter().map(piece).collect::<Result<Vec<_>>>()?)
    }

    fn lines(&self, order: Order, kept: Option<BooleanBuffer>) -> Lines {
        let (rows, items) = (self.rows.len(), self.items.len());
        match (order, kept) {
            (Order::Columns, None) => {
                Lines { lengths: vec![rows; items], cells: None, places: None }
            }
            (Order::Columns, Some(kept)) => Lines::kept_by_column(rows, items, &kept),
            (Order::Rows, None) => Lines::all_by_row(rows, items),
            (Order::Rows, Some(kept)) => Lines::kept_by_row(rows, items, &kept),
        }
    }
}

fn each(arrays: &[ArrayRef], f: impl Fn(&ArrayRef) -> Result<ArrayRef>) -> Result<Vec<ArrayRef>> {
    arrays.iter().map(f).collect()
}

/// Which of the stacked cells give a row. `None` is all of them.
fn kept_cells(values: &[ArrayRef], drop_nulls: DropNulls) -> Option<BooleanBuffer> {
    let filled = values.iter().map(|values| {
        values.logical_nulls().filter(|nulls| nulls.null_count() > 0).map(NullBuffer::into_inner)
    });
    match drop_nulls {
        DropNulls::Never => None,
        DropNulls::All => filled.reduce(|a, b| Some(&a? | &b?))?,
        DropNulls::Any => filled.flatten().reduce(|a, b| &a & &b),
    }
}

/// The rows that a block gives.
struct Lines {
    /// How many each line gives.
    lengths: Vec<usize>,
    /// Each one's position in the stacked values. `None` is all of them as they lie.
    cells: Option<UInt32Array>,
    /// Each one's position along its line. `None` if every line is whole.
    places: Option<UInt32Array>,
}

impl Lines {
    fn kept_by_column(rows: usize, items: usize, kept: &BooleanBuffer) -> Self {
        let mut cells = Vec::with_capacity(kept.count_set_bits());
        kept.set_indices_u32().for_each(|cell| cells.push(cell));
        let cells = UInt32Array::from(cells);
        let lengths = (0..items).map(|item| kept.slice(item * rows, rows).count_set_bits());
        let lengths: Vec<usize> = lengths.collect();
        if items == 1 {
            return Self { lengths, places: Some(cells.clone()), cells: Some(cells) };
        }
        let mut places = Vec::with_capacity(cells.len());
        for (item, length) in lengths.iter().enumerate() {
            let line = &cells.values()[places.len()..][..*length];
            places.extend(line.iter().map(|cell| cell - (item * rows) as u32));
        }
        Self { lengths, cells: Some(cells), places: Some(places.into()) }
    }

    fn all_by_row(rows: usize, items: usize) -> Self {
        let first_row: Vec<u32> = (0..items).map(|item| (item * rows) as u32).collect();
        let mut cells = Vec::with_capacity(rows * items);
        for row in 0..rows as u32 {
            cells.extend(first_row.iter().map(|cell| cell + row));
        }
        Self { lengths: vec![items; rows], cells: Some(cells.into()), places: None }
    }

    fn kept_by_row(rows: usize, items: usize, kept: &BooleanBuffer) -> Self {
        // Each cell is written, and the next overwrites one that is not kept: no branch to miss.
        let mut places = vec![0; kept.count_set_bits() + 1];
        let (mut cells, mut lengths, mut count) = (places.clone(), Vec::with_capacity(rows), 0);
        for row in 0..rows {
            let start = count;
            for item in 0..items {
                let cell = item * rows + row;
                (cells[count], places[count]) = (cell as u32, item as u32);
                count += usize::from(kept.value(cell));
            }
            lengths.push(count - start);
        }
        cells.truncate(count);
        places.truncate(count);
        Self { lengths, cells: Some(cells.into()), places: Some(places.into()) }
    }
}

/// Columns that go round and round through the same few values.
#[derive(PartialEq)]
enum Pattern {
    /// The names of these items.
    Names(Range<usize>),
    /// The index of these rows of this batch.
    Index(usize, Range<usize>),
}

/// The last [`Pattern`] that was built, whose buffers the following blocks can share.
#[derive(Default)]
pub(super) struct Repeated(Mutex<Option<(Pattern, Vec<ArrayRef>)>>);

impl Repeated {
    fn get(
        &self,
        pattern: Pattern,
        rows: usize,
        build: impl FnOnce() -> Result<Vec<ArrayRef>>,
    ) -> Result<Vec<ArrayRef>> {
        let last = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((known, arrays)) = &*last()
            && *known == pattern
            && arrays.iter().all(|array| array.len() >= rows)
        {
            return each(arrays, |array| Ok(slice(array, &(0..rows))));
        }
        let arrays = build()?;
        *last() = Some((pattern, arrays.clone()));
        Ok(arrays)
    }
}
