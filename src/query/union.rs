//! UNION ALL: rows from several places, each column in their common type.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{Field, FieldRef, Schema};

use super::rows::{PIECE, map};
use crate::expr::Place;
use crate::table::{Source, Stream, batch};
use crate::types::{cast_exactly, common_type, type_name};
use crate::{Result, Table};

pub(super) fn union(first: Source, others: Vec<Source>, place: &Place) -> Result<Source> {
    let mut fields: Vec<Field> =
        first.schema().fields().iter().map(|f| f.as_ref().clone()).collect();
    for other in others.iter().map(|other| other.schema().fields()) {
        if other.len() != fields.len() {
            return Err(place.error(format!(
                "the parts of a UNION ALL need as many columns, but have {} and {}",
                fields.len(),
                other.len()
            )));
        }
        let common = fields.into_iter().zip(other).map(|(a, b)| common_field(a, b, place));
        fields = common.collect::<Result<_>>()?;
    }
    let schema = Arc::new(Schema::new(fields));
    let parts = std::iter::once(first).chain(others).map(|part| {
        let schema = schema.clone();
        map(part, schema.clone(), PIECE, move |rows: &RecordBatch| {
            let cast =
                |(column, to): (_, &FieldRef)| cast_exactly(column, to.data_type(), to.name());
            let columns = rows.columns().iter().zip(schema.fields()).map(cast);
            batch(schema.clone(), columns.collect::<Result<_>>()?, rows.num_rows())
        })
    });
    let parts = parts.collect::<Result<Vec<_>>>()?;
    let all_tables = parts.iter().all(|part| matches!(part, Source::Table(_)));
    let batches = parts.into_iter().flat_map(|part| part.into_stream().batches);
    Ok(match all_tables {
        true => Source::Table(Table { schema, batches: batches.collect::<Result<_>>()? }),
        false => Source::Stream(Stream { schema, batches: Box::new(batches) }),
    })
}

/// It has the name of `left`, and the metadata that both share.
pub(super) fn common_field(left: Field, right: &Field, place: &Place) -> Result<Field> {
    let Some(common) = common_type(left.data_type(), right.data_type()) else {
        return Err(place.error(format!(
            "the column \"{}\" would hold both {} and {}. CAST them to one type",
            left.name(),
            type_name(left.data_type()),
            type_name(right.data_type())
        )));
    };
    let mut metadata = left.metadata().clone();
    metadata.retain(|key, value| right.metadata().get(key) == Some(value));
    let nullable = left.is_nullable() || right.is_nullable();
    Ok(left.with_data_type(common).with_nullable(nullable).with_metadata(metadata))
}
