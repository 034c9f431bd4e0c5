//! Builds the output tables, all those with the same columns at once.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, UInt32Array, new_null_array};
use arrow::compute::take;
use arrow::datatypes::{Field, Schema};
use foldhash::HashMap;

use super::Outputs;
use super::cells::{Grid, grid_of};
use super::groups::{Column, Groups};
use super::points::Points;
use crate::types::cast_rounding;
use crate::unpivot::select::{pick, repeat};
use crate::{Result, parallel};

/// The groups that have the same columns.
struct Family<'a> {
    columns: &'a [Column],
    groups: Vec<u32>,
    /// How many rows each group has.
    lengths: Vec<usize>,
    /// The groups' rows in their grid, group after group.
    rows: Vec<u32>,
}

pub(super) fn assemble(
    points: &Points,
    groups: &Groups,
    grids: &BTreeMap<u32, Grid>,
) -> Result<Outputs> {
    let mut lengths = vec![0; groups.columns.len()];
    for &group in grids.values().flat_map(|grid| grid.groups.values()) {
        lengths[group as usize] += 1;
    }
    let (mut families, mut tables) = (Vec::new(), Vec::new());
    let mut numbers = HashMap::default();
    for (group, (columns, &length)) in (0..).zip(groups.columns.iter().zip(&lengths)) {
        let number = *numbers.entry(columns).or_insert_with(|| {
            families.push(Family { columns, groups: vec![], lengths: vec![], rows: vec![] });
            families.len() - 1
        });
        let family = &mut families[number];
        tables.push((number, family.rows.len()..family.rows.len() + length));
        family.groups.push(group);
        family.lengths.push(length);
        family.rows.resize(family.rows.len() + length, 0);
    }
    let mut free = tables.clone();
    for (row, &group) in grids.values().flat_map(|grid| (0..).zip(grid.groups.values())) {
        let (family, rows) = &mut free[group as usize];
        families[*family].rows[rows.start] = row;
        rows.start += 1;
    }
    let batches = parallel::map(families, lengths.iter().sum(), |family| {
        let grid = &grids[&grid_of(family.columns.len())];
        family.build(points, groups, grid)
    })?;
    Ok(Outputs { batches, tables })
}

impl Family<'_> {
    fn build(self, points: &Points, groups: &Groups, grid: &Grid) -> Result<RecordBatch> {
        let (members, rows) = (UInt32Array::from(self.groups), UInt32Array::from(self.rows));
        let key = |key: usize| {
            let array = match key.checked_sub(groups.keys.len()) {
                None => repeat(&pick(&groups.keys[key], &members)?, &self.lengths)?,
                Some(row_key) => pick(&grid.row_keys[row_key], &rows)?,
            };
            Ok((points.keys[key].as_ref().clone().with_data_type(array.data_type().clone()), array))
        };
        let count = points.kept.len() + self.columns.len();
        let columns = parallel::map(0..count, rows.len() * count, |at| {
            match at.checked_sub(points.kept.len()) {
                None => key(points.kept[at]),
                Some(slot) => {
                    values(points, &self.columns[slot], &pick(&grid.places[slot], &rows)?)
                }
            }
        })?;
        let (fields, arrays): (Vec<Field>, _) = columns.into_iter().unzip();
        Ok(RecordBatch::try_new(Arc::new(Schema::new(fields)), arrays)?)
    }
}

fn values(points: &Points, column: &Column, places: &ArrayRef) -> Result<(Field, ArrayRef)> {
    let kind = &points.kinds[column.kind];
    let field = kind.field.as_ref().clone().with_name(&*column.label).with_nullable(true);
    let values = match kind.pool {
        Some(pool) => take(&points.pools[pool], places, None)?,
        None => new_null_array(field.data_type(), places.len()),
    };
    let values = cast_rounding(&values, field.data_type(), field.name())?;
    Ok((field, values))
}
