//! Brings later data to the columns and types of the first, where that loses nothing.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, RecordBatch, new_null_array};
use arrow::datatypes::DataType::*;
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};

use crate::arrays::roomy_type;
use crate::table::{self, Source, Stream};
use crate::types::{cast_exactly, common_type, decoded_type, type_name};
use crate::{Error, Result, Table};

/// The positions of the columns in the order of their names, which all inputs can agree on.
pub fn name_order(schema: &Schema) -> Vec<usize> {
    let mut positions: Vec<_> = (0..schema.fields().len()).collect();
    positions.sort_by_key(|&position| schema.field(position).name());
    positions
}

/// `theirs` must have the columns of `ours` and no others, in any order.
pub fn check_names(ours: &Schema, theirs: &Schema) -> Result<()> {
    let lacking = |all: &Schema, some: &Schema| {
        let finder = table::ColumnFinder::new(some);
        all.fields()
            .iter()
            .map(|field| field.name().clone())
            .find(|name| finder.find(name).is_err())
    };
    let problem = match (lacking(ours, theirs), lacking(theirs, ours)) {
        (Some(name), _) => format!("lacks the column \"{name}\", which the earlier data had"),
        (_, Some(name)) => format!("has a column \"{name}\", which the earlier data lacked"),
        (None, None) => return Ok(()),
    };
    Err(Error::Spec(format!(
        "the new data {problem}. Give all data the same columns, or name index and values in the \
         spec"
    )))
}

/// Whether a column of type `theirs` can be read as `ours`, and keep its meaning.
pub fn holds(ours: &DataType, theirs: &DataType) -> bool {
    match (decoded_type(ours), decoded_type(theirs)) {
        (ours, theirs) if roomy_type(ours) == roomy_type(theirs) => true,
        (_, Boolean) => false,
        // The values decide, so that pandas' choice of a unit does not matter.
        (Timestamp(_, zone), Timestamp(_, other)) => zone == other,
        (ours, theirs) => common_type(ours, theirs).is_some_and(|common| common == *ours),
    }
}

/// Whether aggregates store the values of the two columns alike, so that their states can merge.
pub fn has_same_state(ours: &Field, theirs: &Field) -> bool {
    let storage =
        |field: &Field| (roomy_type(field.data_type()), field.dict_is_ordered() == Some(true));
    storage(ours) == storage(theirs)
}

pub fn mismatch(ours: &Field, theirs: &DataType) -> Error {
    Error::Spec(format!(
        "the column \"{}\" is of type {} in the new data, but was {} before. Cast it to one \
         type in all of the data",
        ours.name(),
        type_name(theirs),
        type_name(ours.data_type())
    ))
}

pub fn is_blank(column: &dyn Array) -> bool {
    column.logical_null_count() == column.len()
}

/// `input` with exactly this schema. `order` has the position in `input` of each of its columns.
/// A table fails here or not at all.
pub fn conform(input: Source, order: Vec<usize>, schema: &SchemaRef) -> Result<Source> {
    let (schema, target) = (schema.clone(), schema.clone());
    let convert = move |batch: RecordBatch| {
        let columns = order.iter().zip(target.fields());
        let columns = columns.map(|(&at, field)| conform_column(batch.column(at), field));
        table::batch(target.clone(), columns.collect::<Result<_>>()?, batch.num_rows())
    };
    Ok(match input {
        Source::Table(Table { batches, .. }) => {
            let batches = batches.into_iter().map(convert).collect::<Result<_>>()?;
            Source::Table(Table { schema, batches })
        }
        Source::Stream(Stream { batches, .. }) => {
            let batches = Box::new(batches.map(move |batch| convert(batch?)));
            Source::Stream(Stream { schema, batches })
        }
    })
}

fn conform_column(column: &ArrayRef, field: &Field) -> Result<ArrayRef> {
    if column.data_type() == field.data_type() {
        Ok(Arc::clone(column))
    } else if is_blank(column) {
        Ok(new_null_array(field.data_type(), column.len()))
    } else if holds(field.data_type(), column.data_type()) {
        cast_exactly(column, field.data_type(), field.name())
    } else {
        Err(mismatch(field, column.data_type()))
    }
}
