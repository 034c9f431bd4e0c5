//! Has the engine find the last point of each cell.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BooleanArray, RecordBatch, UInt32Array};
use arrow::compute::filter_record_batch;
use arrow::datatypes::{DataType, Field, Schema, SchemaRef, UInt32Type};

use super::groups::{Groups, Placing, Series};
use super::points::{Chunk, Points};
use crate::spec::{Agg, Named, PivotSpec};
use crate::table::Source;
use crate::unpivot::arrays::join;
use crate::{Limits, Result, Table, parallel, pivot};

/// The rows of some groups, in first-seen order.
pub(super) struct Grid {
    pub groups: UInt32Array,
    pub row_keys: Vec<ArrayRef>,
    /// For each slot, where the value of each row's last point is in its pool.
    pub places: Vec<ArrayRef>,
}

/// Groups share a grid with those that have about as many columns, so that a wide one does not
/// widen all the rest.
pub(super) fn grid_of(columns: usize) -> u32 {
    columns.next_power_of_two().ilog2()
}

pub(super) fn last_points(
    points: &Points,
    groups: &Groups,
    placings: Vec<Placing>,
) -> Result<Vec<Grid>> {
    let schema = schema(points);
    let grids: Vec<u32> = groups.columns.iter().map(|columns| grid_of(columns.len())).collect();
    let rows = points.chunks.iter().map(|chunk| chunk.rows).sum();
    let parts = parallel::map(points.chunks.iter().zip(placings), rows, |(chunk, placing)| {
        by_grid(batch(&schema, points, chunk, &placing)?, &placing, &grids)
    })?;
    let mut inputs: BTreeMap<u32, Vec<RecordBatch>> = BTreeMap::new();
    for (grid, batch) in parts.into_iter().flatten() {
        inputs.entry(grid).or_default().push(batch);
    }
    inputs.into_values().map(|batches| run(Table { schema: schema.clone(), batches })).collect()
}

/// The engine's input: group, row key, slot, place.
fn schema(points: &Points) -> SchemaRef {
    let [_, row_key, _] = points.split(&points.keys);
    let number = |name, nullable| Field::new(name, DataType::UInt32, nullable);
    let keys = row_key.iter().enumerate();
    let fields: Vec<Field> = std::iter::once(number("group", false))
        .chain(keys.map(|(at, key)| key.as_ref().clone().with_name(format!("key {at}"))))
        .chain([number("slot", false), number("place", true)])
        .collect();
    Arc::new(Schema::new(fields))
}

fn batch(
    schema: &SchemaRef,
    points: &Points,
    chunk: &Chunk,
    placing: &Placing,
) -> Result<RecordBatch> {
    let groups = UInt32Array::from(placing.each_point(|series| series.group));
    let slots = UInt32Array::from(placing.each_point(|series| series.slot));
    let [_, row_key, _] = points.split(&chunk.keys);
    let mut columns: Vec<ArrayRef> = vec![Arc::new(groups)];
    columns.extend_from_slice(row_key);
    columns.extend([Arc::new(slots) as ArrayRef, Arc::new(chunk.places())]);
    Ok(RecordBatch::try_new(schema.clone(), columns)?)
}

fn by_grid(
    batch: RecordBatch,
    placing: &Placing,
    grids: &[u32],
) -> Result<Vec<(u32, RecordBatch)>> {
    let grid_of = |series: &Series| grids[series.group as usize];
    let present: BTreeSet<u32> = placing.series.iter().map(grid_of).collect();
    let rows_for = |&grid: &u32| {
        if present.len() == 1 {
            return Ok((grid, batch.clone()));
        }
        let wanted = BooleanArray::from(placing.each_point(|series| grid_of(series) == grid));
        Ok((grid, filter_record_batch(&batch, &wanted)?))
    };
    present.iter().map(rows_for).collect()
}

fn run(input: Table) -> Result<Grid> {
    let mut index: Vec<_> = input.schema.fields().iter().map(|f| Named::column(f.name())).collect();
    let values = index.split_off(index.len() - 1);
    let on = index.split_off(index.len() - 1);
    let keys = index.len();
    let spec = PivotSpec {
        on,
        index: Some(index),
        values: Some(values),
        agg: Agg::Functions(vec!["last".into()]),
        ..PivotSpec::default()
    };
    let result = pivot::pivot(Source::Table(input), &spec, Limits::default())?;
    let rows = result.num_rows();
    let mut columns = parallel::map(0..result.schema.fields().len(), rows, |at| {
        join(&result.batches.iter().map(|batch| batch.column(at).clone()).collect::<Vec<_>>())
    })?;
    let (places, row_keys) = (columns.split_off(keys), columns.split_off(1));
    Ok(Grid { groups: columns[0].as_primitive::<UInt32Type>().clone(), row_keys, places })
}
