//! Builds one batch of the result from a rectangle of cells.
//!
//! The cells are read line by line. By column a line is an item, whose names stay the same along it
//! while the index changes. By row it is an input row, and the two change places.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use arrow::array::{ArrayRef, RecordBatch, new_null_array};
use arrow::datatypes::DataType;

use super::arrays::slice;
use super::lines::{Lines, kept_cells};
use super::transpose::{Column, stack, transpose};
use super::{DropNulls, Order, Unpivot, Values};
use crate::pick::{pick, pick_filled};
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
        // The numbers of one column are cast after its nulls are dropped, when they are fewer.
        let uncast = match (&unpivot.values[..], self.items.len()) {
            ([values], 1) => {
                values.sources[self.items.start].map(|at| (values, unpivot.input.field(at)))
            }
            _ => None,
        };
        let uncast = uncast.filter(|(_, source)| source.data_type().is_primitive());
        let mut values = (unpivot.values.iter().zip(value_fields))
            .map(|(values, field)| {
                let to = uncast.map_or(field.data_type(), |(_, source)| source.data_type());
                self.values(unpivot, input, values, to)
            })
            .collect::<Result<Vec<_>>>()?;
        let index = (unpivot.index.iter().zip(fields))
            .map(|(&column, field)| {
                let rows = slice(input.column(column), &self.rows);
                cast_rounding(&rows, field.data_type(), field.name())
            })
            .collect::<Result<Vec<_>>>()?;
        let names: Vec<_> = unpivot.names.iter().map(|names| slice(names, &self.items)).collect();

        let kept = kept_cells(&values, unpivot.drop_nulls);
        let (count, length) = match unpivot.order {
            Order::Columns => (self.items.len(), self.rows.len()),
            Order::Rows => (self.rows.len(), self.items.len()),
        };
        let lines = Lines::new(count, length, kept);
        let rows = lines.rows;
        if let Some(cells) = &lines.cells {
            let pick = match (unpivot.drop_nulls, values.len()) {
                (DropNulls::Any, _) | (DropNulls::All, 1) => pick_filled,
                _ => pick,
            };
            values = each(&values, |values| pick(values, cells))?;
        }
        if let Some((column, source)) = uncast {
            values[0] = column.cast(&values[0], value_fields[0].data_type(), source.name())?;
        }
        let same_along = |arrays: &[ArrayRef]| each(arrays, |array| lines.spread(array));
        let changing = |arrays: &[ArrayRef], pattern| match &lines.places {
            Some(places) => each(arrays, |array| pick(array, places)),
            None if count <= 1 => Ok(first_rows(arrays, rows)),
            None => repeated.get(pattern, rows, || {
                let places = Vec::from_iter(0..length as u32).repeat(count).into();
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

    /// The block's values for one value column, line after line.
    fn values(
        &self,
        unpivot: &Unpivot,
        input: &RecordBatch,
        values: &Values,
        to: &DataType,
    ) -> Result<ArrayRef> {
        let column = |source: &Option<usize>| -> Result<Column> {
            let Some(source) = *source else {
                return Ok((Cow::Owned(new_null_array(to, self.rows.len())), 0));
            };
            let (array, name) = (input.column(source), unpivot.input.field(source).name());
            match to.is_primitive() && array.data_type() == to {
                true => Ok((Cow::Borrowed(array), self.rows.start)),
                false => Ok((Cow::Owned(values.cast(&slice(array, &self.rows), to, name)?), 0)),
            }
        };
        let columns =
            values.sources[self.items.clone()].iter().map(column).collect::<Result<Vec<_>>>()?;
        match unpivot.order == Order::Rows && columns.len() > 1 {
            true => transpose(&columns, self.rows.len()),
            false => stack(&columns, self.rows.len()),
        }
    }
}

impl Values {
    fn cast(&self, array: &ArrayRef, to: &DataType, column: &str) -> Result<ArrayRef> {
        if self.may_round {
            cast_rounding(array, to, column)
        } else {
            cast_exactly(array, to, column)
        }
    }
}

fn each(arrays: &[ArrayRef], f: impl Fn(&ArrayRef) -> Result<ArrayRef>) -> Result<Vec<ArrayRef>> {
    arrays.iter().map(f).collect()
}

fn first_rows(arrays: &[ArrayRef], rows: usize) -> Vec<ArrayRef> {
    arrays.iter().map(|array| slice(array, &(0..rows))).collect()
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
            return Ok(first_rows(arrays, rows));
        }
        let arrays = build()?;
        *last() = Some((pattern, arrays.clone()));
        Ok(arrays)
    }
}
