//! The unpivot operator.
//!
//! Its result has a row for each *cell*: one input row and one *item*, which is a source column for
//! each value column. The grid of cells is cut into blocks, and each block becomes a batch.

pub(crate) mod arrays;
mod bind;
mod block;
mod grid;
mod lines;
pub(crate) mod repeat;
mod spec;
mod transpose;

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::SchemaRef;

pub use spec::{DropNulls, NameColumn, Order, UnpivotSpec, ValueColumn};

use self::block::{Block, Repeated};
use self::grid::Grid;
use crate::limits::Budget;
use crate::table::{Source, Stream};
use crate::{Error, Result, Table};

/// An unpivot that is bound to its input's columns and known to be valid.
#[derive(Clone, Debug)]
pub struct Unpivot {
    input: SchemaRef,
    schema: SchemaRef,
    index: Vec<usize>,
    /// For each name column, a label for each item, in the result's type.
    names: Vec<ArrayRef>,
    values: Vec<Values>,
    items: usize,
    drop_nulls: DropNulls,
    order: Order,
}

#[derive(Clone, Debug)]
struct Values {
    sources: Vec<Option<usize>>,
    /// Whether the caller chose the type, and so accepts rounding.
    may_round: bool,
}

impl Unpivot {
    /// The result's schema: the index columns, the name columns, the value columns.
    pub fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    /// The whole result. One that the free memory could not hold is refused before it is built.
    pub fn run(&self, input: Source) -> Result<Table> {
        let mut claim = Budget::new(None).empty_claim();
        let (mut rows, mut bytes, mut batches) = (0usize, 0usize, Vec::new());
        let mut sample = None;
        for part in parts(input) {
            let part = part?;
            sample = sample.or_else(|| part.first().cloned());
            let grid = Grid::new(self, part)?;
            (rows, bytes) = (rows.saturating_add(grid.rows), bytes.saturating_add(grid.bytes));
            claim.resize(bytes, String::new).map_err(|_| too_large(rows, bytes))?;
            batches.extend(grid.build(self, 0..grid.blocks())?);
        }
        if self.drop_nulls != DropNulls::Never {
            batches = arrays::merge_short(batches)?;
        }
        if let Some(sample) = sample.filter(|_| batches.is_empty() && self.items > 0) {
            // Without rows there are still the dictionaries, which a schema does not carry.
            let nothing = Block { batch: 0, rows: 0..0, items: 0..1 };
            batches = nothing.build(self, &sample, &Repeated::default())?;
        }
        Ok(Table { schema: self.schema.clone(), batches })
    }

    /// The result a few blocks at a time. A stream's next batch is read only when it is needed.
    pub fn stream(self, input: Source) -> Stream {
        let schema = self.schema.clone();
        let unpivot = Arc::new(self);
        let batches = parts(input).flat_map(move |part| {
            let unpivot = unpivot.clone();
            let grid = part.and_then(|batches| Grid::new(&unpivot, batches));
            spread(grid.map(|grid| {
                grid.waves().flat_map(move |wave| {
                    spread(grid.build(&unpivot, wave).map(|batches| batches.into_iter().map(Ok)))
                })
            }))
        });
        Stream { schema, batches: Box::new(batches) }
    }
}

/// The runs of batches that are unpivoted together: all of a table's, or one of a stream's.
fn parts(input: Source) -> Box<dyn Iterator<Item = Result<Vec<RecordBatch>>> + Send> {
    match input {
        Source::Table(table) => Box::new(std::iter::once(Ok(table.batches))),
        Source::Stream(stream) => Box::new(stream.batches.map(|batch| Ok(vec![batch?]))),
    }
}

/// The items, or the error as the only item.
fn spread<T>(items: Result<impl Iterator<Item = Result<T>>>) -> impl Iterator<Item = Result<T>> {
    let (items, error) = match items {
        Ok(items) => (Some(items), None),
        Err(error) => (None, Some(Err(error))),
    };
    items.into_iter().flatten().chain(error)
}

fn too_large(rows: usize, bytes: usize) -> Error {
    Error::Limit(format!(
        "an unpivot into {rows} rows needs {bytes} bytes, more than the free memory. Choose fewer \
         index or value columns, or read the result block by block with output=\"stream\""
    ))
}
