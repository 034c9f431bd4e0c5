//! Builds the output tables, all those with the same columns at once.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, UInt32Array, new_null_array};
use arrow::compute::take;
use arrow::datatypes::{Field, Schema};
use foldhash::HashMap;

use super::Outputs;
use super::cells::Grid;
use super::groups::{Column, Groups};
use super::points::Points;
use crate::pick::pick;
use crate::types::cast_rounding;
use crate::unpivot::repeat::repeat;
use crate::{Result, parallel};

/// The groups of a grid that have the same columns.
struct Family<'a> {
    grid: &'a Grid,
    columns: &'a [Column],
    groups: Vec<u32>,
    /// How many rows each group has.
    lengths: Vec<usize>,
    /// The groups' rows in their grid, group after group.
    rows: Vec<u32>,
}

pub(super) fn assemble(points: &Points, groups: &Groups, grids: &[Grid]) -> Result<Outputs> {
    let rows = grids.iter().map(|grid| grid.groups.len()).sum();
    let families = parallel::map(grids, rows, |grid| Ok(families(grid, groups)))?;
    let families: Vec<Family<'_>> = families.into_iter().flatten().collect();
    let mut tables = vec![(0, 0..0); groups.columns.len()];
    for (number, family) in families.iter().enumerate() {
        let mut start = 0;
        for (&group, length) in family.groups.iter().zip(&family.lengths) {
            tables[group as usize] = (number, start..start + length);
            start += length;
        }
    }
    let batches = parallel::map(families, rows, |family| family.build(points, groups))?;
    Ok(Outputs { batches, tables })
}

fn families<'a>(grid: &'a Grid, groups: &'a Groups) -> Vec<Family<'a>> {
    let (mut rows_of, mut start) = (HashMap::<u32, Vec<u32>>::default(), 0);
    for run in grid.groups.values().chunk_by(PartialEq::eq) {
        let end = start + run.len() as u32;
        rows_of.entry(run[0]).or_default().extend(start..end);
        start = end;
    }
    let mut members = Vec::from_iter(rows_of);
    members.sort_unstable_by_key(|(group, _)| *group);
    let (mut families, mut numbers) = (Vec::new(), HashMap::default());
    for (group, rows) in members {
        let columns = groups.columns[group as usize].as_slice();
        let number = *numbers.entry(columns).or_insert_with(|| {
            families.push(Family { grid, columns, groups: vec![], lengths: vec![], rows: vec![] });
            families.len() - 1
        });
        let family = &mut families[number];
        family.groups.push(group);
        family.lengths.push(rows.len());
        family.rows.extend(rows);
    }
    families
}

impl Family<'_> {
    fn build(self, points: &Points, groups: &Groups) -> Result<RecordBatch> {
        let (members, rows) = (UInt32Array::from(self.groups), UInt32Array::from(self.rows));
        let is_whole_grid = rows.len() == self.grid.groups.len() && rows.values().is_sorted();
        let own_rows =
            |array: &ArrayRef| if is_whole_grid { Ok(array.clone()) } else { pick(array, &rows) };
        let key = |key: usize| {
            let array = match key.checked_sub(groups.keys.len()) {
                None => repeat(&pick(&groups.keys[key], &members)?, &self.lengths)?,
                Some(row_key) => own_rows(&self.grid.row_keys[row_key])?,
            };
            Ok((points.keys[key].as_ref().clone().with_data_type(array.data_type().clone()), array))
        };
        let count = points.kept.len() + self.columns.len();
        let columns = parallel::map(0..count, rows.len() * count, |at| {
            match at.checked_sub(points.kept.len()) {
                None => key(points.kept[at]),
                Some(slot) => {
                    values(points, &self.columns[slot], &own_rows(&self.grid.places[slot])?)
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
