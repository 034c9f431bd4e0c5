//! Builds the result's columns of cells.
//!
//! States lie row by row and results column by column, so the work goes in *tiles*: a few rows of
//! every column, which are finished and transposed while they are in cache.

use arrow::array::{Array, ArrayRef, UInt32Array, new_empty_array};
use arrow::buffer::{BooleanBuffer, Buffer, MutableBuffer, NullBuffer};
use arrow::compute::{concat, take};
use arrow::datatypes::DataType;

use super::order::RowRef;
use super::reader::{Cells, Reader};
use super::shares::Shares;
use super::view::View;
use crate::arrays::{bytes_of, copy_ranges, from_raw, raw_values, roomy, roomy_type};
use crate::limits::{Budget, Claim};
use crate::{Result, interrupt, parallel};

const TILE_CELLS: usize = 1 << 12;
const PREFETCH_TILES: usize = 8;
const TASK_CELLS: usize = 1 << 17;
/// Tiles have a multiple of this many rows, so that they share no word of a validity bitmap.
const WORD: usize = 64;

/// One measure's columns while they are being written.
enum Draft {
    /// The values and validity of each column.
    Fixed { width: usize, columns: Vec<(MutableBuffer, Vec<u64>)> },
    /// Tiles are kept, and joined at the end.
    Variable,
}

/// One task's rows of a [`Draft`].
enum Band<'a> {
    Fixed { width: usize, columns: Vec<(&'a mut [u8], &'a mut [u64])> },
    Variable(Vec<(ArrayRef, Claim)>),
}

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
        let tiles = parallel::map(tasks, rows * columns * types.len(), |(all_rows, mut bands)| {
            for (rows, start) in all_rows.chunks(tile_rows).zip((0..).step_by(tile_rows)) {
                interrupt::check()?;
                if start % (PREFETCH_TILES * tile_rows) == 0 {
                    reader.prefetch(
                        &all_rows[start..all_rows.len().min(start + PREFETCH_TILES * tile_rows)],
                    );
                }
                let tiles = self.tiles(&reader, &shares, rows)?;
                for (band, tile) in bands.iter_mut().zip(tiles) {
                    band.write(tile, start, rows.len(), claim.budget())?;
                }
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

    /// Each measure's values in `rows`, column by column.
    fn tiles(
        &self,
        reader: &Reader,
        shares: &[Option<Shares>],
        rows: &[RowRef],
    ) -> Result<Vec<ArrayRef>> {
        let mut cells = Cells::new(reader.locate(rows, &self.columns));
        let tile = |(measure, shares): (&crate::spec::Measure, &Option<Shares>)| {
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

impl Draft {
    fn new(data_type: &DataType, rows: usize, columns: usize) -> Result<Self> {
        let Some(width) = data_type.primitive_width() else { return Ok(Self::Variable) };
        let column = |_| {
            Ok((MutableBuffer::from_len_zeroed(rows * width), vec![u64::MAX; rows.div_ceil(WORD)]))
        };
        Ok(Self::Fixed { width, columns: parallel::map(0..columns, rows * columns / 8, column)? })
    }

    fn bands(&mut self, rows: usize, count: usize) -> Vec<Band<'_>> {
        let Self::Fixed { width, columns } = self else {
            return (0..count).map(|_| Band::Variable(Vec::new())).collect();
        };
        let mut bands: Vec<_> = (0..count).map(|_| Vec::with_capacity(columns.len())).collect();
        for (values, validity) in columns {
            let parts = values.chunks_mut(rows * *width).zip(validity.chunks_mut(rows / WORD));
            bands.iter_mut().zip(parts).for_each(|(band, part)| band.push(part));
        }
        bands.into_iter().map(|columns| Band::Fixed { width: *width, columns }).collect()
    }

    fn finish<'a>(
        self,
        data_type: &DataType,
        tiles: impl Iterator<Item = &'a ArrayRef>,
        rows: usize,
        columns: usize,
    ) -> Result<Vec<ArrayRef>> {
        if let Self::Fixed { columns: drafts, .. } = self {
            return parallel::map(drafts, rows * columns / WORD, |(values, validity)| {
                let nulls =
                    NullBuffer::new(BooleanBuffer::new(Buffer::from_vec(validity), 0, rows));
                from_raw(data_type, rows, values.into(), Some(nulls))
            });
        }
        let tiles: Vec<_> = tiles.map(|tile| tile.to_data()).collect();
        parallel::map(0..columns, rows * columns, |column| {
            let ranges = tiles
                .iter()
                .map(|tile| tile.len() / columns)
                .map(|rows| column * rows..(column + 1) * rows);
            copy_ranges(tiles.iter().collect(), ranges.enumerate(), rows)
        })
    }
}

impl Band<'_> {
    /// Writes a tile of `rows` rows at row `start`.
    fn write(&mut self, tile: ArrayRef, start: usize, rows: usize, budget: &Budget) -> Result<()> {
        let (width, columns) = match self {
            Self::Fixed { width, columns } => (*width, columns),
            Self::Variable(tiles) => {
                // Once for the tile, and once for its place in the columns.
                let claim = budget.claim(2 * bytes_of(&tile), || "the result".into())?;
                tiles.push((tile, claim));
                return Ok(());
            }
        };
        let raw = raw_values(&tile).unwrap_or_default();
        for (column, (values, validity)) in columns.iter_mut().enumerate() {
            values[start * width..][..rows * width]
                .copy_from_slice(&raw[column * rows * width..][..rows * width]);
            if let Some(nulls) = tile.nulls() {
                let words = nulls.buffer().bit_chunks(nulls.offset() + column * rows, rows);
                let ours = &mut validity[start / WORD..][..rows.div_ceil(WORD)];
                ours.iter_mut()
                    .zip(words.iter_padded())
                    .for_each(|(ours, word)| *ours = word.to_le());
            }
        }
        Ok(())
    }

    fn into_tiles(self) -> Vec<(ArrayRef, Claim)> {
        if let Self::Variable(tiles) = self { tiles } else { Vec::new() }
    }
}
