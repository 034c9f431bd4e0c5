//! UNION ALL and VALUES: rows from several places, each column in their common type.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::compute::concat;
use arrow::datatypes::{Field, FieldRef, Schema};

use super::rows::{PIECE, map};
use crate::expr::{Binder, Expr, Place};
use crate::table::{Source, Stream, batch};
use crate::types::{cast_exactly, common_type};
use crate::{Result, Table};

/// The value of an expression that names no column, as an array of one.
pub(super) fn constant(expr: &Expr) -> Result<ArrayRef> {
    if expr.column_names().next().is_some() {
        return Err(expr.place().error(format!("a constant is needed here, not {expr}")));
    }
    let schema = Arc::new(Schema::empty());
    Binder::new(&schema).bind(expr)?.evaluate(&batch(schema.clone(), Vec::new(), 1)?)
}

pub(super) fn values(rows: &[Vec<Expr>], place: &Place) -> Result<Source> {
    let width = rows.first().map_or(0, Vec::len);
    let (mut fields, mut columns) = (Vec::new(), Vec::new());
    for at in 0..width {
        let name = format!("col{at}");
        let cells = rows.iter().filter_map(|row| row.get(at)).map(constant);
        let cells = cells.collect::<Result<Vec<_>>>()?;
        let mut field = Field::new(&name, cells[0].data_type().clone(), true);
        for cell in &cells {
            field = common_field(field, &Field::new(&name, cell.data_type().clone(), true), place)?;
        }
        let cells = cells.iter().map(|cell| cast_exactly(cell, field.data_type(), &name));
        let cells = cells.collect::<Result<Vec<_>>>()?;
        columns.push(concat(&cells.iter().map(AsRef::as_ref).collect::<Vec<_>>())?);
        fields.push(field);
    }
    Ok(Source::Table(batch(Schema::new(fields).into(), columns, rows.len())?.into()))
}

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
fn common_field(left: Field, right: &Field, place: &Place) -> Result<Field> {
    let Some(common) = common_type(left.data_type(), right.data_type()) else {
        return Err(place.error(format!(
            "the column \"{}\" would hold both {} and {}. CAST them to one type",
            left.name(),
            left.data_type(),
            right.data_type()
        )));
    };
    let mut metadata = left.metadata().clone();
    metadata.retain(|key, value| right.metadata().get(key) == Some(value));
    let nullable = left.is_nullable() || right.is_nullable();
    Ok(left.with_data_type(common).with_nullable(nullable).with_metadata(metadata))
}
