//! Builds the result's columns of cells.
//!
//! States lie row by row and results column by column, so the work goes in *tiles*: a few rows of
//! a *panel* of columns, which are finished and transposed while they are in cache.

use arrow::array::{Array, ArrayRef, UInt32Array, new_empty_array};
use arrow::compute::{concat, take};
use arrow::datatypes::DataType;

use super::draft::{Band, Cuts, Draft, WORD};
use super::folded::Folded;
use super::order::RowRef;
use super::reader::{Cells, Reader, Spot, Spots};
use super::shares::Shares;
use super::view::View;
use crate::aggregate::{CellRef, LONG_ROW};
use crate::arrays::{bytes_of, roomy, roomy_type};
use crate::limits::{Budget, Claim};
use crate::spec::Measure;
use crate::{Result, interrupt, parallel};

const TILE_CELLS: usize = 1 << 12;
/// A tile that is no array has little to set up, and can fit the fastest cache.
const FOLDED_TILE_CELLS: usize = 1 << 10;
/// Kept values are far apart, unless a tile has many cells of each shard.
const KEPT_TILE_CELLS: usize = 1 << 15;
const PREFETCH_CELLS: usize = 1 << 15;
const TASK_CELLS: usize = 1 << 17;
const MIN_TASKS: usize = 16;
/// Writing to more columns in turn would miss the processor's table of pages each time.
const PANEL_COLUMNS: usize = 128;
/// Finishing a cell of kept values costs as much as finishing so many others.
const KEPT_CELL_COST: usize = 16;

impl<'a> View<'a> {
    /// For each measure, an array for each column, roomy or of its own type; and the claim on their memory.
    pub fn assemble(&self) -> Result<(Vec<Vec<ArrayRef>>, Claim)> {
        let plan = self.pivot.plan();
        let (rows, columns) = (self.rows.len(), self.columns.spots.len());
        let cell_type = |measure| roomy_type(plan.cell_field(measure).data_type());
        let types: Vec<_> = plan.measures.iter().map(cell_type).collect();
        let claim = self.claim(&types)?;
        if rows == 0 || columns == 0 || types.is_empty() {
            let cells = types.iter().map(|data_type| vec![new_empty_array(data_type); columns]);
            return Ok((self.with_categories(cells.collect())?, claim));
        }

        let reader = self.reader();
        let folds: Vec<_> =
            plan.measures.iter().map(|each| Folded::of(self.pivot, each, columns)).collect();
        let drafted = |(fold, data_type): (&Option<Folded<'a>>, &DataType)| {
            fold.as_ref().map_or(data_type, |fold| fold.data_type).clone()
        };
        let drafted: Vec<_> = folds.iter().zip(&types).map(drafted).collect();
        // Dense shards may be mostly empty too, and are read slowly beside sparse ones.
        let fed = if reader.is_dense() { usize::MAX } else { self.pivot.rows as usize };
        let is_sparse = 4 * self.pivot.store.cells().min(fed) < rows * columns
            && plan.normalize.is_none()
            && drafted.iter().all(DataType::is_primitive);
        let cuts = self.cuts(&reader, is_sparse, is_sparse || folds.iter().any(Option::is_none));
        let drafts = drafted.iter().map(|data_type| Draft::new(data_type, cuts)).collect();

        let (spots, order) = self.columns.as_they_lie();
        let writer = |panel: &[Spot]| {
            let columns = Spots::new(panel.iter().copied());
            let shares = |measure: &'a Measure| Shares::new(self, &reader, &columns, &measure.expr);
            let shares = plan.measures.iter().map(shares).collect::<Result<_>>()?;
            Ok(Writer { view: self, reader: &reader, columns, shares, folds: &folds })
        };
        let writers = spots.chunks(cuts.panel_columns).map(writer).collect::<Result<Vec<_>>>()?;
        let written =
            Draft::complete(drafts, cuts, &order, |rows, panel, bands| match is_sparse {
                true => writers[panel].write_occupied(&self.rows[rows], bands),
                false => writers[panel].write_tiles(&self.rows[rows], cuts.tile_rows, bands),
            })?;
        let mut claims = Vec::new();
        let finish = |(columns, fold): (_, &Option<Folded>)| match fold {
            Some(fold) => fold.finish(columns, &mut claims),
            None => Ok(columns),
        };
        let cells = written.into_iter().zip(&folds).map(finish).collect::<Result<_>>()?;
        Ok((self.with_categories(cells)?, claim))
    }

    /// `has_arrays` if some measure's tiles are finished as arrays.
    fn cuts(&self, reader: &Reader, is_sparse: bool, has_arrays: bool) -> Cuts {
        let (rows, columns) = (self.rows.len(), self.columns.spots.len());
        let (tile_cells, cell_cost) = match (self.pivot.program.aggregates.keep(), has_arrays) {
            (true, _) => (KEPT_TILE_CELLS.min(rows * columns / MIN_TASKS), KEPT_CELL_COST),
            (_, true) => (TILE_CELLS, 1),
            (_, false) => (FOLDED_TILE_CELLS, 1),
        };
        let kept: usize = reader.states.iter().map(|states| states.kept_bytes()).sum();
        let work = rows * columns * self.pivot.plan().measures.len() * cell_cost + kept / 8;

        // Each panel would go through all the cells of a sparse grid.
        let is_dense = !is_sparse && reader.is_dense();
        let wanted = columns.div_ceil(PANEL_COLUMNS).max(MIN_TASKS / rows.div_ceil(WORD));
        // A lone task can share out its kept values more finely than two or three could.
        let panels = match wanted.min(columns) {
            panels @ 4.. if is_dense && parallel::pays(work) => panels,
            _ => 1,
        };
        let panel_columns = columns.div_ceil(panels);
        let tile_rows = (tile_cells / panel_columns).max(1).next_multiple_of(WORD);
        let band_rows = (TASK_CELLS / panel_columns).min(rows * panels / MIN_TASKS);
        let band_rows = band_rows.max(1).next_multiple_of(tile_rows);
        Cuts { rows, columns, tile_rows, band_rows, panel_columns, work }
    }

    fn claim(&self, types: &[DataType]) -> Result<Claim> {
        let (rows, columns) = (self.rows.len(), self.columns.spots.len());
        let bits = |data_type: &DataType| match data_type {
            DataType::Boolean => 10,
            _ => 1 + 8 * data_type.primitive_width().unwrap_or(4),
        };
        let shards = &self.pivot.store.shards;
        let mut bytes =
            (rows as u128 * columns as u128 * types.iter().map(bits).sum::<usize>() as u128) / 8;
        bytes += shards.iter().map(|shard| shard.keys.bytes() as u128).sum::<u128>();
        let purpose = || format!("a result of {rows} rows and {} columns", columns * types.len());
        self.pivot.store.budget.claim(bytes.try_into().unwrap_or(usize::MAX), purpose)
    }
}

/// Writes the bands of one panel. Its lists have an entry for each measure.
struct Writer<'a> {
    view: &'a View<'a>,
    reader: &'a Reader<'a>,
    columns: Spots,
    shares: Vec<Option<Shares<'a>>>,
    folds: &'a [Option<Folded<'a>>],
}

impl Writer<'_> {
    /// A measure's values in `cells`, which are those of `rows`, column by column.
    fn tile(&self, at: usize, rows: &[RowRef], cells: &mut Cells) -> Result<ArrayRef> {
        let (pivot, reader) = (self.view.pivot, self.reader);
        let measure = &pivot.plan().measures[at];
        let mut values = reader.evaluate(&measure.expr, cells)?;
        if let Some(shares) = &self.shares[at] {
            let places = (0..).flat_map(|column| (0..rows.len()).map(move |row| (row, column)));
            values = shares.divide(&values, reader, rows, places)?;
        }
        match &measure.fill {
            Some(fill) => fill_nulls(values, fill, &pivot.store.budget),
            None => Ok(values),
        }
    }

    /// Writes a tile at a time.
    fn write_tiles(&self, rows: &[RowRef], tile_rows: usize, bands: &mut [Band]) -> Result<()> {
        let columns = &self.columns;
        let ahead = (PREFETCH_CELLS / columns.spots.len()).max(1).next_multiple_of(tile_rows);
        for rows in rows.chunks(ahead) {
            if self.view.columns.spots.len() < LONG_ROW {
                self.reader.prefetch(rows);
            }
            for rows in rows.chunks(tile_rows) {
                interrupt::check()?;
                let mut cells = Cells::new(self.reader.locate(rows, columns));
                for (at, band) in bands.iter_mut().enumerate() {
                    if let Some(fold) = &self.folds[at] {
                        self.reader
                            .fold_into(fold, &cells.refs, &mut |finished| band.push(finished))?;
                    } else {
                        let tile = self.tile(at, rows, &mut cells)?;
                        band.write(tile, rows.len(), &self.view.pivot.store.budget)?;
                    }
                }
            }
        }
        Ok(())
    }

    /// Where few cells are occupied: writes all as empty, and then just those.
    fn write_occupied(&self, rows: &[RowRef], bands: &mut [Band]) -> Result<()> {
        let (mut cells, places) = self.reader.occupied(rows, &self.columns);
        cells.insert(0, CellRef::default());
        let mut cells = Cells::new(cells);
        for (at, band) in bands.iter_mut().enumerate() {
            let values = match &self.folds[at] {
                Some(fold) => self.reader.fold(fold, &cells.refs)?,
                None => self.tile(at, rows, &mut cells)?,
            };
            band.scatter(&values, &places);
        }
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
