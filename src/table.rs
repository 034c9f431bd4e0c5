//! Tables as the operators take and return them.

use std::collections::{HashMap, VecDeque};

use arrow::array::{Array, ArrayRef, RecordBatch, RecordBatchOptions};
use arrow::datatypes::{Schema, SchemaRef};

use crate::{Error, Result};

/// Batches of one schema, in memory. There may be none.
#[derive(Clone, Debug, PartialEq)]
pub struct Table {
    pub schema: SchemaRef,
    pub batches: Vec<RecordBatch>,
}

impl Table {
    /// From the chunks of some columns of one length. A batch ends wherever a chunk does.
    pub fn from_columns(schema: SchemaRef, mut columns: Vec<VecDeque<ArrayRef>>) -> Result<Self> {
        let mut batches = Vec::new();
        while let Some(Some(rows)) =
            columns.iter().map(|chunks| chunks.front().map(Array::len)).min()
        {
            let next = |chunks: &mut VecDeque<ArrayRef>| {
                let chunk = chunks.pop_front()?;
                if chunk.len() == rows {
                    return Some(chunk);
                }
                chunks.push_front(chunk.slice(rows, chunk.len() - rows));
                Some(chunk.slice(0, rows))
            };
            batches.push(batch(
                schema.clone(),
                columns.iter_mut().filter_map(next).collect(),
                rows,
            )?);
        }
        Ok(Self { schema, batches })
    }

    pub fn num_rows(&self) -> usize {
        self.batches.iter().map(RecordBatch::num_rows).sum()
    }
}

impl From<RecordBatch> for Table {
    fn from(batch: RecordBatch) -> Self {
        Self { schema: batch.schema(), batches: vec![batch] }
    }
}

/// Batches of one schema that are read once, on demand.
pub struct Stream {
    pub schema: SchemaRef,
    pub batches: Box<dyn Iterator<Item = Result<RecordBatch>> + Send>,
}

impl Stream {
    pub fn collect(self) -> Result<Table> {
        Ok(Table { schema: self.schema, batches: self.batches.collect::<Result<_>>()? })
    }
}

/// An operator's input. One that is already in memory is worked on whole, which is faster.
pub enum Source {
    Table(Table),
    Stream(Stream),
}

impl Source {
    pub fn schema(&self) -> &SchemaRef {
        match self {
            Self::Table(table) => &table.schema,
            Self::Stream(stream) => &stream.schema,
        }
    }

    pub fn into_stream(self) -> Stream {
        match self {
            Self::Table(Table { schema, batches }) => {
                Stream { schema, batches: Box::new(batches.into_iter().map(Ok)) }
            }
            Self::Stream(stream) => stream,
        }
    }

    pub fn into_table(self) -> Result<Table> {
        match self {
            Self::Table(table) => Ok(table),
            Self::Stream(stream) => stream.collect(),
        }
    }
}

/// A batch that keeps its row count even when it has no columns.
pub fn batch(schema: SchemaRef, columns: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch> {
    let options = RecordBatchOptions::new().with_row_count(Some(rows));
    Ok(RecordBatch::try_new_with_options(schema, columns, &options)?)
}

/// Finds columns by their exact name, in constant time however wide the schema is.
pub struct ColumnFinder<'a> {
    schema: &'a Schema,
    /// `None` for a name that several columns have.
    positions: HashMap<&'a str, Option<usize>, foldhash::fast::RandomState>,
}

impl<'a> ColumnFinder<'a> {
    pub fn new(schema: &'a Schema) -> Self {
        let mut positions =
            HashMap::with_capacity_and_hasher(schema.fields().len(), Default::default());
        for (position, field) in schema.fields().iter().enumerate() {
            positions
                .entry(field.name().as_str())
                .and_modify(|p| *p = None)
                .or_insert(Some(position));
        }
        Self { schema, positions }
    }

    /// Fails on a name that several columns have, and on an unknown one, suggesting the nearest.
    pub fn find(&self, name: &str) -> Result<usize> {
        match self.positions.get(name) {
            Some(Some(position)) => Ok(*position),
            Some(None) => Err(Error::Spec(format!(
                "the input has several columns named \"{name}\". Rename or drop all but one"
            ))),
            None => Err(Error::Spec(unknown_column(self.schema, name))),
        }
    }
}

/// The message for a column that `schema` lacks.
pub fn unknown_column(schema: &Schema, name: &str) -> String {
    let wanted = name.trim().to_lowercase();
    let names = schema.fields().iter().map(|field| field.name());
    match names.min_by_key(|name| strsim::osa_distance(&wanted, &name.trim().to_lowercase())) {
        Some(nearest) => format!("there is no column \"{name}\". Did you mean \"{nearest}\"?"),
        None => format!("there is no column \"{name}\": the input has no columns"),
    }
}
