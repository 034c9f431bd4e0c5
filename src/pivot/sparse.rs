//! The occupied cells as a sparse matrix, with no dense grid on the way.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, UInt32Array};
use arrow::buffer::{Buffer, MutableBuffer};
use arrow::compute::take;
use arrow::datatypes::{DataType, Float64Type, Schema};

use super::Pivot;
use super::choose::Chosen;
use super::order::RowRef;
use super::reader::{Cells, Reader};
use super::shares::Shares;
use super::view::View;
use crate::aggregate::CellRef;
use crate::arrays::{cast, from_raw, raw_values, roomy_type};
use crate::keys::Groups;
use crate::spec::Measure;
use crate::{Error, Result, Table, parallel};

const GATHERED_ROWS: usize = 1 << 14;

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
    columns: Vec<i32>,
    values: Buffer,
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
        let shares = Shares::new(&view, &reader, &view.columns, &measure.expr)?;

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
        let spans = parallel::map(view.rows.chunks(GATHERED_ROWS), cells, |rows| {
            Ok(Vec::from_iter(rows.iter().map(span)))
        })?;
        let lengths = spans.iter().flatten().map(|span| span.1.len());
        let row_starts: Vec<_> = running_totals(lengths).map(|start| start as i64).collect();
        let data_type = roomy_type(plan.cell_field(measure).data_type());
        let (column_indices, values) = gather(&parts, &spans, &data_type)?;
        Ok(Sparse {
            rows: view
                .to_table(Arc::new(Schema::new(plan.leading_fields())), std::iter::empty())?,
            columns,
            row_starts,
            column_indices,
            values,
        })
    }
}

/// A part, and some of its entries.
type Span = (usize, Range<usize>);

/// The columns and values of `spans`, a task for each list of them.
fn gather(
    parts: &[Entries],
    spans: &[Vec<Span>],
    data_type: &DataType,
) -> Result<(Vec<i32>, ArrayRef)> {
    let width = data_type.primitive_width().unwrap_or_default();
    let count = parts.iter().map(|part| part.columns.len()).sum();
    let (mut columns, mut values) = (vec![0; count], MutableBuffer::from_len_zeroed(count * width));
    let mut rest = (columns.as_mut_slice(), values.as_slice_mut());
    let tasks = spans.iter().filter_map(|spans| {
        let len: usize = spans.iter().map(|span| span.1.len()).sum();
        Some((spans, rest.0.split_off_mut(..len)?, rest.1.split_off_mut(..len * width)?))
    });
    parallel::map(tasks, count, |(spans, columns, values)| {
        let mut start = 0;
        for (part, span) in spans {
            let (part, end) = (&parts[*part], start + span.len());
            columns[start..end].copy_from_slice(&part.columns[span.clone()]);
            values[start * width..end * width]
                .copy_from_slice(&part.values[span.start * width..span.end * width]);
            start = end;
        }
        Ok(())
    })?;
    Ok((columns, from_raw(data_type, count, values.into(), None)?))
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
                values.is_valid(at as usize) && reader.is_occupied(cells.refs.rows[at as usize])
            });
        }
        let mut counts = vec![0; rows.len()];
        order.iter().for_each(|&at| counts[places[at as usize].0 as usize] += 1);
        let columns = order.iter().map(|&at| places[at as usize].1 as i32).collect();
        let values =
            raw_values(&take(&values, &UInt32Array::from(order), None)?).unwrap_or_default();
        Ok(Entries { starts: running_totals(counts.into_iter()).collect(), columns, values })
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
