//! Builds the result's columns of cells.
//!
//! States lie row by row and results column by column, so the work goes in *tiles*: a few rows of
//! every column, which are finished and transposed while they are in cache.

use arrow::array::{Array, ArrayRef, UInt32Array, new_empty_array};
use arrow::compute::{concat, take};
use arrow::datatypes::DataType;

use super::draft::{Band, Draft, WORD};
use super::order::RowRef;
use super::reader::{Cells, Reader};
use super::shares::Shares;
use super::view::View;
use crate::aggregate::CellRef;
use crate::arrays::{bytes_of, roomy, roomy_type};
use crate::limits::{Budget, Claim};
use crate::spec::Measure;
use crate::{Result, interrupt, parallel};

const TILE_CELLS: usize = 1 << 12;
const PREFETCH_TILES: usize = 8;
const TASK_CELLS: usize = 1 << 17;

impl View<'_> {
    /// For each measure, a roomy or dictionary array for each column; and the claim on their memory.
    pub fn assemble(&self) -> Result<(Vec<Vec<ArrayRef>>, Claim)> {
        let plan = self.pivot.plan();
        let (rows, columns) = (self.rows.len(), self.columns.spots.len());
        let cell_type = |measure| roomy_type(plan.cell_field(measure, String::new()).data_type());
        let types: Vec<_> = plan.measures.iter().map(cell_type).collect();
        let claim = self.claim(&types)?;
        if rows == 0 || columns == 0 || types.is_empty() {
            let cells = types.iter().map(|data_type| vec![new_empty_array(data_type); columns]);
            return Ok((self.with_categories(cells.collect())?, claim));
        }

        let reader = self.reader();
        let shares = plan.measures.iter().map(|measure| Shares::new(self, &reader, &measure.expr));
        let shares = shares.collect::<Result<Vec<_>>>()?;
        let tile_rows = (TILE_CELLS / columns).max(1).next_multiple_of(WORD);
        let task_rows = (TASK_CELLS / columns).min(rows / 16).max(1).next_multiple_of(tile_rows);
        let mut drafts = types
            .iter()
            .map(|data_type| Draft::new(data_type, rows, columns))
            .collect::<Result<Vec<_>>>()?;
        let mut tasks: Vec<_> =
            self.rows.chunks(task_rows).map(|rows| (rows, Vec::new())).collect();
        for draft in &mut drafts {
            let bands = draft.bands(task_rows, tasks.len());
            tasks.iter_mut().zip(bands).for_each(|(task, band)| task.1.push(band));
        }
        let is_sparse = 4 * self.pivot.store.cells() < rows * columns
            && plan.normalize.is_none()
            && types.iter().all(DataType::is_primitive);
        let tiles = parallel::map(tasks, rows * columns * types.len(), |(rows, mut bands)| {
            match is_sparse {
                true => self.write_occupied(&reader, &shares, rows, &mut bands)?,
                false => self.write_tiles(&reader, &shares, rows, tile_rows, &mut bands)?,
            }
            Ok(bands.into_iter().map(Band::into_tiles).collect::<Vec<_>>())
        })?;
        let finish = |((measure, draft), data_type): ((usize, Draft), _)| {
            draft.finish(
                data_type,
                tiles.iter().flat_map(|task| &task[measure]).map(|tile| &tile.0),
                rows,
                columns,
            )
        };
        let cells =
            drafts.into_iter().enumerate().zip(&types).map(finish).collect::<Result<_>>()?;
        Ok((self.with_categories(cells)?, claim))
    }

    fn claim(&self, types: &[DataType]) -> Result<Claim> {
        let (rows, columns) = (self.rows.len(), self.columns.spots.len());
        let bits = |data_type: &DataType| match data_type {
            DataType::Boolean => 4,
            _ => 1 + 8 * data_type.primitive_width().unwrap_or(4),
        };
        let shards = &self.pivot.store.shards;
        let mut bytes =
            (rows as u128 * columns as u128 * types.iter().map(bits).sum::<usize>() as u128) / 8;
        bytes += shards.iter().map(|shard| shard.keys.bytes() as u128).sum::<u128>();
        let purpose = || format!("a result of {rows} rows and {} columns", columns * types.len());
        self.pivot.store.budget.claim(bytes.try_into().unwrap_or(usize::MAX), purpose)
    }

    /// Each measure's values in `cells`, which are those of `rows`, column by column.
    fn tiles(
        &self,
        reader: &Reader,
        shares: &[Option<Shares>],
        rows: &[RowRef],
        cells: Vec<CellRef>,
    ) -> Result<Vec<ArrayRef>> {
        let mut cells = Cells::new(cells);
        let tile = |(measure, shares): (&Measure, &Option<Shares>)| {
            let mut values = reader.evaluate(&measure.expr, &mut cells)?;
            if let Some(shares) = shares {
                let places = (0..).flat_map(|column| (0..rows.len()).map(move |row| (row, column)));
                values = shares.divide(&values, reader, rows, places)?;
            }
            measure.fill.as_ref().map_or(Ok(values.clone()), |fill| {
                fill_nulls(values, fill, &self.pivot.store.budget)
            })
        };
        self.pivot.plan().measures.iter().zip(shares).map(tile).collect()
    }

    /// Writes one task's rows, a tile at a time.
    fn write_tiles(
        &self,
        reader: &Reader,
        shares: &[Option<Shares>],
        rows: &[RowRef],
        tile_rows: usize,
        bands: &mut [Band],
    ) -> Result<()> {
        for (rows, start) in
            rows.chunks(PREFETCH_TILES * tile_rows).zip((0..).step_by(PREFETCH_TILES * tile_rows))
        {
            reader.prefetch(rows);
            for (rows, start) in rows.chunks(tile_rows).zip((start..).step_by(tile_rows)) {
                interrupt::check()?;
                let tiles = self.tiles(reader, shares, rows, reader.locate(rows, &self.columns))?;
                for (band, tile) in bands.iter_mut().zip(tiles) {
                    band.write(tile, start, rows.len(), &self.pivot.store.budget)?;
                }
            }
        }
        Ok(())
    }

    /// Writes one task's rows where few cells are occupied: all as empty, and then just those.
    fn write_occupied(
        &self,
        reader: &Reader,
        shares: &[Option<Shares>],
        rows: &[RowRef],
        bands: &mut [Band],
    ) -> Result<()> {
        let (cells, places) = reader.occupied(rows, &self.columns);
        let tiles = self.tiles(
            reader,
            shares,
            rows,
            [CellRef::default()].into_iter().chain(cells).collect(),
        )?;
        bands.iter_mut().zip(tiles).for_each(|(band, tile)| band.scatter(&tile, &places));
        Ok(())
    }
}

fn fill_nulls(values: ArrayRef, fill: &ArrayRef, budget: &Budget) -> Result<ArrayRef> {
    let Some(nulls) = values.nulls().filter(|nulls| nulls.null_count() > 0) else {
        return Ok(values);
    };
    let _claim =
        budget.claim(nulls.null_count() * bytes_of(fill), || "filling the result".into())?;
    let sources = nulls.iter().zip(1..).map(|(is_valid, at)| at * u32::from(is_valid));
    Ok(take(&concat(&[&roomy(fill)?, &values])?, &UInt32Array::from_iter_values(sources), None)?)
}
