//! The steps that work batch by batch. A table stays a table, and a stream a stream.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, NullArray, RecordBatch};
use arrow::compute::filter_record_batch;
use arrow::datatypes::{DataType, Field, FieldRef, Schema, SchemaRef};

use crate::expr::Bound;
use crate::table::{Source, Stream, batch};
use crate::{Result, Table, interrupt, parallel};

/// The rows that one task computes on.
pub(super) const PIECE: usize = 1 << 17;

/// Replaces each batch, cut into pieces of at most `piece` rows, by one of `schema`.
pub(super) fn map(
    input: Source,
    schema: SchemaRef,
    piece: usize,
    step: impl Fn(&RecordBatch) -> Result<RecordBatch> + Send + Sync + 'static,
) -> Result<Source> {
    match input {
        Source::Table(table) => {
            let pieces = table.batches.iter().flat_map(|batch| {
                parallel::ranges(0..batch.num_rows(), piece).map(move |rows| (batch, rows))
            });
            let batches = parallel::map(pieces, table.num_rows(), |(batch, rows)| {
                step(&batch.slice(rows.start, rows.len()))
            })?;
            Ok(Source::Table(Table { schema, batches }))
        }
        Source::Stream(stream) => {
            let step = move |batch: Result<_>| interrupt::check().and_then(|()| step(&batch?));
            Ok(Source::Stream(Stream { schema, batches: Box::new(stream.batches.map(step)) }))
        }
    }
}

pub(super) fn filter(input: Source, test: Bound) -> Result<Source> {
    let schema = input.schema().clone();
    map(input, schema, PIECE, move |batch| {
        Ok(filter_record_batch(batch, test.evaluate(batch)?.as_boolean())?)
    })
}

pub(super) fn project(input: Source, columns: Vec<Bound>, names: &[String]) -> Result<Source> {
    let named = |(column, name): (&Bound, &String)| {
        // Since the column was bound, a sort or a grouping may have widened its dictionary's indices.
        let field = column.as_column().map_or(&column.field, |at| &input.schema().fields()[at]);
        match field.name() == name {
            true => field.clone(),
            false => Arc::new(field.as_ref().clone().with_name(name)),
        }
    };
    let schema = Arc::new(Schema::new(columns.iter().zip(names).map(named).collect::<Vec<_>>()));
    let computes = columns.iter().any(|column| column.as_column().is_none());
    map(input, schema.clone(), if computes { PIECE } else { usize::MAX }, move |rows| {
        let arrays = columns.iter().map(|column| column.evaluate(rows)).collect::<Result<_>>()?;
        batch(schema.clone(), arrays, rows.num_rows())
    })
}

/// Each column of `schema` as it is.
pub(super) fn all_columns(schema: &Schema) -> Vec<Bound> {
    schema
        .fields()
        .iter()
        .cloned()
        .enumerate()
        .map(|(at, field)| Bound::column(at, field))
        .collect()
}

/// Skips `offset` rows and keeps `count`. Nothing is read once they are there.
pub(super) fn limit(input: Source, mut offset: usize, mut count: usize) -> Result<Source> {
    let is_table = matches!(input, Source::Table(_));
    let Stream { schema, mut batches } = input.into_stream();
    let kept = std::iter::from_fn(move || {
        let next = (count > 0).then(|| batches.next())??;
        Some(next.map(|batch| {
            let skipped = offset.min(batch.num_rows());
            let rows = count.min(batch.num_rows() - skipped);
            (offset, count) = (offset - skipped, count - rows);
            batch.slice(skipped, rows)
        }))
    });
    let kept = kept.filter(|batch| !matches!(batch, Ok(batch) if batch.num_rows() == 0));
    let stream = Stream { schema, batches: Box::new(kept) };
    Ok(if is_table { Source::Table(stream.collect()?) } else { Source::Stream(stream) })
}

/// Stands a column of the null type in for each of `names` that was left unread. It costs nothing,
/// and lets stars, new names and spelling hints see the table as it is.
pub(super) fn pad(input: Source, names: &[String]) -> Result<Source> {
    let read = input.schema().clone();
    if read.fields().len() >= names.len() {
        return Ok(input);
    }
    let mut unmatched = read.fields().iter().enumerate().peekable();
    let (positions, fields): (Vec<_>, Vec<FieldRef>) = (names.iter())
        .map(|name| match unmatched.next_if(|(_, field)| field.name() == name) {
            Some((position, field)) => (Some(position), field.clone()),
            None => (None, Field::new(name, DataType::Null, true).into()),
        })
        .unzip();
    let schema = Arc::new(Schema::new(fields));
    map(input, schema.clone(), usize::MAX, move |rows| {
        let nulls: ArrayRef = Arc::new(NullArray::new(rows.num_rows()));
        let column = |at: &Option<usize>| at.map_or(&nulls, |at| rows.column(at)).clone();
        batch(schema.clone(), positions.iter().map(column).collect(), rows.num_rows())
    })
}
