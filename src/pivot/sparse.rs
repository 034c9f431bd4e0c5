//! The occupied cells as a sparse matrix, with no dense grid on the way.

use std::sync::Arc;

use arrow::array::{Array, ArrayData, ArrayRef, AsArray, Int32Array, UInt32Array};
use arrow::compute::take;
use arrow::datatypes::{DataType, Float64Type, Int32Type, Schema};

use super::Pivot;
use super::choose::Chosen;
use super::order::RowRef;
use super::reader::{Cells, Reader};
use super::shares::Shares;
use super::view::View;
use crate::aggregate::CellRef;
use crate::arrays::{cast, copy_ranges};
use crate::keys::Groups;
use crate::spec::Measure;
use crate::{Error, Result, Table, parallel};

/// The cells of one measure that hold a value, as a compressed sparse row matrix.
pub struct Sparse {
    pub rows: Table,
    pub columns: Vec<String>,
    pub row_starts: Vec<i64>,
    pub column_indices: Vec<i32>,
    pub values: ArrayRef,
}

/// The entries of some rows.
struct Entries {
    starts: Vec<usize>,
    /// Their columns, and their values.
    arrays: [ArrayData; 2],
}

impl Pivot {
    /// For a plan with one numeric measure, and no fill or totals.
    pub fn sparse(&self) -> Result<Sparse> {
        let plan = self.plan();
        plan.check_sparse()?;
        let chosen = Chosen::new(self)?;
        let headings = chosen.headings(plan);
        let columns = plan.cell_names(&self.keys_of(&chosen)?, &headings)?;
        let view = View::new(self, &chosen, &headings.into_iter().map(Some).collect::<Vec<_>>())?;
        let (reader, measure) = (view.reader(), &plan.measures[0]);
        let is_null_if_empty = check_empty_cell(&reader, measure)?;
        let shares = Shares::new(&view, &reader, &measure.expr)?;

        let cells = self.store.cells();
        let _claim = self
            .store
            .budget
            .claim(28 * cells, || format!("a sparse result of up to {cells} cells"))?;
        // Entries are made shard by shard, in cache, and only then put in the order of their rows.
        let task_rows = (columns.len().max(1 << 15) * view.rows.len() / cells.max(1))
            .max(1)
            .next_power_of_two();
        let counts =
            || reader.shards.iter().map(|shard| shard.keys.count()).take(self.store.shards.len());
        let tasks = counts().zip(0..).flat_map(|(count, shard)| {
            parallel::ranges(0..count.max(1), task_rows).map(move |rows| (shard, rows, count))
        });
        let parts = parallel::map(tasks, cells, |(shard, rows, count)| {
            let rows: Vec<_> = rows.take(count).map(|row| (shard, row as u32)).collect();
            view.entries(&reader, &rows, measure, is_null_if_empty, shares.as_ref())
        })?;
        let first_parts: Vec<usize> =
            running_totals(counts().map(|count| count.max(1).div_ceil(task_rows))).collect();
        let span = |&(shard, row): &RowRef| {
            let (part, row) =
                (first_parts[shard as usize] + row as usize / task_rows, row as usize % task_rows);
            (part, parts[part].starts[row]..parts[part].starts[row + 1])
        };
        let spans: Vec<_> = view.rows.iter().map(span).collect();
        let row_starts: Vec<_> = running_totals(spans.iter().map(|span| span.1.len()))
            .map(|start| start as i64)
            .collect();
        let gathered = parallel::map(0..2, cells, |array| {
            let sources = parts.iter().map(|part| &part.arrays[array]).collect();
            copy_ranges(sources, spans.iter().cloned(), row_starts[spans.len()] as usize)
        })?;
        Ok(Sparse {
            rows: view
                .to_table(Arc::new(Schema::new(plan.leading_fields())), std::iter::empty())?,
            columns,
            row_starts,
            column_indices: gathered[0].as_primitive::<Int32Type>().values().to_vec(),
            values: gathered[1].clone(),
        })
    }
}

/// Zero, and then the total up to and with each count.
fn running_totals(counts: impl Iterator<Item = usize>) -> impl Iterator<Item = usize> {
    [0].into_iter().chain(counts).scan(0, |total, count| {
        *total += count;
        Some(*total)
    })
}

impl View<'_> {
    fn entries(
        &self,
        reader: &Reader,
        rows: &[RowRef],
        measure: &Measure,
        is_null_if_empty: bool,
        shares: Option<&Shares>,
    ) -> Result<Entries> {
        if let Some(&(shard, _)) = rows.first() {
            reader.shards[shard as usize].grid.prefetch_all();
        }
        let (cells, places) = reader.occupied(rows, &self.columns);
        // By column and then stably by row, which leaves each row's columns in order.
        let by_column =
            Groups::new(places.iter().map(|place| place.1), self.columns.spots.len()).rows;
        let by_row =
            Groups::new(by_column.iter().map(|&at| places[at as usize].0), rows.len()).rows;
        let mut order: Vec<_> = by_row.into_iter().map(|at| by_column[at as usize]).collect();

        let mut cells = Cells::new(cells);
        let mut values = reader.evaluate(&measure.expr, &mut cells)?;
        if let Some(shares) = shares {
            let places = places.iter().map(|&(row, column)| (row as usize, column as usize));
            values = shares.divide(&values, reader, rows, places)?;
        }
        if values.null_count() > 0 || !is_null_if_empty {
            order.retain(|&at| {
                values.is_valid(at as usize) && reader.is_occupied(cells.refs[at as usize])
            });
        }
        let mut counts = vec![0; rows.len()];
        order.iter().for_each(|&at| counts[places[at as usize].0 as usize] += 1);
        let columns =
            Int32Array::from_iter_values(order.iter().map(|&at| places[at as usize].1 as i32));
        let values = take(&values, &UInt32Array::from(order), None)?;
        Ok(Entries {
            starts: running_totals(counts.into_iter()).collect(),
            arrays: [columns.to_data(), values.to_data()],
        })
    }
}

/// A matrix reads zero where it has no entry, so that must not stand for another number. Says
/// whether an empty cell is null.
fn check_empty_cell(reader: &Reader, measure: &Measure) -> Result<bool> {
    let empty = reader.evaluate(&measure.expr, &mut Cells::new(vec![CellRef::default()]))?;
    match cast(&empty, &DataType::Float64)?.as_primitive::<Float64Type>().iter().flatten().next() {
        Some(value) if value != 0.0 => Err(Error::Spec(format!(
            "output=\"sparse\" stores no empty cells, but \"{}\" is {value} in those. Use a measure that is null or 0 over no rows",
            measure.name
        ))),
        zero => Ok(zero.is_none()),
    }
}
