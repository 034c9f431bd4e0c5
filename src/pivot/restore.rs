//! Gives the result's columns their own types again: dictionaries, views and 32-bit offsets.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, Int64Array, new_null_array};
use arrow::datatypes::{DataType, Field, FieldRef, Schema, SchemaRef};

use super::view::View;
use crate::arrays::{cast, copy_ranges, roomy_offsets};
use crate::gather::gather;
use crate::keys::Categories;
use crate::table::batch;
use crate::{Result, Table, parallel};

impl View<'_> {
    /// The index, `level` if there are total rows, and `cells`, as a table of `schema`.
    pub fn to_table(
        &self,
        schema: SchemaRef,
        cells: impl Iterator<Item = ArrayRef>,
    ) -> Result<Table> {
        let program = &self.pivot.program;
        let mut columns = Vec::with_capacity(schema.fields().len());
        for key in program.index() {
            columns.push(self.index_column(key, schema.field(key).data_type())?);
        }
        if program.plan.has_total_rows() {
            let level =
                |row: &(u32, u32)| (program.index().len() - self.keys[row.0 as usize].len()) as i64;
            columns.push(Arc::new(Int64Array::from_iter_values(self.rows.iter().map(level))));
        }
        columns.extend(cells);
        to_table(schema, columns, self.rows.len())
    }

    /// One column of the index, which is null where it is rolled up. It is of `data_type`, or roomy.
    fn index_column(&self, key: usize, data_type: &DataType) -> Result<ArrayRef> {
        let (codec, shards) = (&self.pivot.program.codecs[key], self.shards());
        let sources =
            parallel::map(self.keys.iter().zip(shards), self.rows.len(), |(keys, shard)| {
                let nulls = || new_null_array(self.keys[0][key].data_type(), shard.keys.count());
                let plain = keys.get(key).cloned().unwrap_or_else(nulls);
                if codec.categories().is_some() { Ok(plain) } else { codec.decode(&plain) }
            })?;
        let column = gather(&sources, &self.rows, data_type)?;
        match codec.categories() {
            Some(categories) => Ok(categories.to_dictionaries(data_type, &[column])?.remove(0)),
            None => Ok(column),
        }
    }

    /// The cells of each measure, as dictionaries where the input's values were.
    pub fn with_categories(&self, cells: Vec<Vec<ArrayRef>>) -> Result<Vec<Vec<ArrayRef>>> {
        let program = &self.pivot.program;
        let restore = |(columns, measure): (Vec<ArrayRef>, &crate::spec::Measure)| {
            let key = measure.expr.as_column().and_then(|call| program.calls[call].categories);
            let Some(categories) = key.and_then(|key| program.categories(key)) else {
                return Ok(columns);
            };
            // A fill may be a new entry.
            let mut categories: Categories = categories.clone();
            let codes =
                columns.iter().map(|column| Ok(Arc::new(categories.add(column)?) as ArrayRef));
            let codes = codes.collect::<Result<Vec<_>>>()?;
            categories.to_dictionaries(measure.expr.field.data_type(), &codes)
        };
        cells.into_iter().zip(&program.plan.measures).map(restore).collect()
    }
}

/// Casts roomy columns to their fields' types, in as many batches as those types need.
fn to_table(mut schema: SchemaRef, columns: Vec<ArrayRef>, rows: usize) -> Result<Table> {
    if schema.fields().iter().zip(&columns).any(|(field, column)| has_wider_indices(field, column))
    {
        let field = |(field, column): (&FieldRef, &ArrayRef)| match has_wider_indices(field, column)
        {
            true => Arc::new(field.as_ref().clone().with_data_type(column.data_type().clone())),
            false => field.clone(),
        };
        schema = Arc::new(Schema::new(
            schema.fields().iter().zip(&columns).map(field).collect::<Vec<_>>(),
        ));
    }
    let mut to_cast: Vec<_> = schema.fields().iter().zip(&columns).collect();
    to_cast.retain(|(field, column)| field.data_type() != column.data_type());
    if to_cast.is_empty() {
        return Ok(batch(schema, columns, rows)?.into());
    }
    let mut batches = Vec::new();
    let mut start = 0;
    while start < rows || batches.is_empty() {
        let ends = to_cast
            .iter()
            .map(|(field, column)| last_row_that_fits(column, field.data_type(), start));
        let range = start..ends.fold(rows, usize::min);
        let arrays = parallel::map(
            schema.fields().iter().zip(&columns),
            range.len() * to_cast.len(),
            |(field, column)| narrow(column, range.clone(), field.data_type()),
        )?;
        batches.push(batch(schema.clone(), arrays, range.len())?);
        start = range.end;
    }
    Ok(Table { schema, batches })
}

/// Whether a column is a dictionary with more entries than its field's indices can count.
fn has_wider_indices(field: &Field, column: &dyn Array) -> bool {
    matches!(column.data_type(), DataType::Dictionary(..))
        && field.data_type() != column.data_type()
}

/// Where an array of `data_type` that starts at `start` has to end.
fn last_row_that_fits(column: &dyn Array, data_type: &DataType, start: usize) -> usize {
    let by_bytes = roomy_offsets(column).map_or(usize::MAX, |offsets| {
        offsets.partition_point(|&offset| offset - offsets[start] <= i32::MAX.into()) - 1
    });
    let by_runs = match data_type {
        DataType::RunEndEncoded(ends, _) if *ends.data_type() == DataType::Int16 => {
            start + i16::MAX as usize
        }
        _ => usize::MAX,
    };
    by_bytes.min(by_runs).max(start + 1)
}

fn narrow(column: &ArrayRef, rows: Range<usize>, data_type: &DataType) -> Result<ArrayRef> {
    if rows.len() == column.len() {
        cast(column, data_type)
    } else if column.data_type() == data_type {
        Ok(column.slice(rows.start, rows.len()))
    } else {
        // A slice would keep its parent's large offsets.
        cast(&copy_ranges(vec![&column.to_data()], [(0, rows.clone())], rows.len())?, data_type)
    }
}
