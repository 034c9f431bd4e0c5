//! Columns of the result that several threads write to, each in its own rectangle.

use std::mem::MaybeUninit;
use std::ops::Range;

use arrow::array::{Array, ArrayRef};
use arrow::buffer::{BooleanBuffer, Buffer, NullBuffer};
use arrow::datatypes::DataType;

use crate::aggregate::Finished;
use crate::arrays::{bytes_of, copy_ranges, from_raw, join, raw_bytes};
use crate::limits::{Budget, Claim};
use crate::{Result, parallel, prefetch};

/// Tiles have a multiple of this many rows, so that they share no word of a validity bitmap.
pub const WORD: usize = 64;
/// Short columns share a [`Pack`] of up to so many cells, since allocating would be most of their cost.
const PACK_CELLS: usize = 1 << 12;

/// One measure's columns while they are being written.
pub enum Draft {
    Fixed {
        data_type: DataType,
        width: usize,
        packs: Vec<Pack>,
    },
    /// Tiles are kept, and joined at the end.
    Variable,
}

/// The values of some columns, each aligned for any type, and their validity. Zeroing the values
/// would take a third as long as all the rest, so they are the spare capacity until they are written.
pub struct Pack {
    values: Vec<i128>,
    validity: Vec<u64>,
}

/// How the cells are shared among tasks: each has one band of rows in one panel of columns.
#[derive(Clone, Copy)]
pub struct Cuts {
    pub rows: usize,
    pub columns: usize,
    /// A multiple of [`WORD`].
    pub tile_rows: usize,
    /// A multiple of `tile_rows`.
    pub band_rows: usize,
    pub panel_columns: usize,
    /// The cost of it all, in plain cells.
    pub work: usize,
}

impl Cuts {
    fn pack_columns(self) -> usize {
        (PACK_CELLS / self.rows).max(1)
    }

    /// How much of a pack's values, and of its validity, one column has.
    fn column_words(self, width: usize) -> (usize, usize) {
        ((self.rows * width).div_ceil(size_of::<i128>()), self.rows.div_ceil(WORD))
    }

    fn panels(self) -> usize {
        self.columns.div_ceil(self.panel_columns)
    }

    /// The rows and the panel of each task. Neighbours write to different columns.
    fn tasks(self) -> impl Iterator<Item = (Range<usize>, usize)> {
        parallel::ranges(0..self.rows, self.band_rows)
            .flat_map(move |rows| (0..self.panels()).map(move |panel| (rows.clone(), panel)))
    }
}

/// One task's cells of a [`Draft`].
pub enum Band<'a> {
    Fixed { width: usize, columns: Vec<Strip<'a>> },
    Variable(Vec<(ArrayRef, Claim)>),
}

/// The rows of one column that are yet to be written.
pub struct Strip<'a> {
    values: &'a mut [MaybeUninit<u8>],
    validity: &'a mut [u64],
}

impl<'a> Strip<'a> {
    /// Moves past `bytes` bytes of values and `rows` rows, which the caller writes.
    #[inline(always)]
    fn advance(&mut self, bytes: usize, rows: usize) -> (&'a mut [MaybeUninit<u8>], &'a mut [u64]) {
        let values = self.values.split_off_mut(..bytes);
        values.zip(self.validity.split_off_mut(..rows.div_ceil(WORD))).expect("a band has its rows")
    }
}

impl Draft {
    pub fn new(data_type: &DataType, cuts: Cuts) -> Self {
        let Some(width) = data_type.primitive_width() else { return Self::Variable };
        let (values, validity) = cuts.column_words(width);
        let pack = |columns: Range<usize>| Pack {
            values: Vec::with_capacity(columns.len() * values),
            validity: vec![u64::MAX; columns.len() * validity],
        };
        let packs = parallel::ranges(0..cuts.columns, cuts.pack_columns()).map(pack).collect();
        Self::Fixed { data_type: data_type.clone(), width, packs }
    }

    /// Has `write` fill the cells, in parallel. It gets some rows, a panel, and those cells of each
    /// draft. Gives each draft's columns in `order`.
    pub fn complete(
        mut drafts: Vec<Self>,
        cuts: Cuts,
        order: &[usize],
        write: impl Fn(Range<usize>, usize, &mut [Band]) -> Result<()> + Sync,
    ) -> Result<Vec<Vec<ArrayRef>>> {
        let mut tasks: Vec<_> = cuts.tasks().map(|place| (place, Vec::new())).collect();
        for draft in &mut drafts {
            tasks.iter_mut().zip(draft.bands(cuts)).for_each(|(task, band)| task.1.push(band));
        }
        let tiles = parallel::map(tasks, cuts.work, |((rows, panel), mut bands)| {
            write(rows, panel, &mut bands)?;
            Ok(bands.into_iter().map(Band::close).collect::<Vec<_>>())
        })?;
        let finish = |(at, draft): (usize, Self)| match draft {
            Self::Fixed { data_type, width, packs } => {
                let (words, bitmap_words) = cuts.column_words(width);
                let buffers = |Pack { mut values, validity }| {
                    let columns = validity.len() / bitmap_words;
                    // SAFETY: the bands cover these words, and each was closed, which fills it.
                    unsafe { values.set_len(columns * words) };
                    (Buffer::from_vec(values), Buffer::from_vec(validity))
                };
                let packs: Vec<_> = packs.into_iter().map(buffers).collect();
                parallel::map(order, cuts.rows * cuts.columns / WORD, |column| {
                    let (values, validity) = &packs[column / cuts.pack_columns()];
                    let at = column % cuts.pack_columns();
                    let values = values.slice(at * words * size_of::<i128>());
                    let validity = validity.slice(at * bitmap_words * size_of::<u64>());
                    let nulls = NullBuffer::new(BooleanBuffer::new(validity, 0, cuts.rows));
                    from_raw(&data_type, cuts.rows, values, Some(nulls))
                })
            }
            Self::Variable => join_tiles(tiles.iter().map(|task| &*task[at]), cuts, order),
        };
        drafts.into_iter().enumerate().map(finish).collect()
    }

    /// One for each task.
    fn bands(&mut self, cuts: Cuts) -> Vec<Band<'_>> {
        let Self::Fixed { width, packs, .. } = self else {
            return cuts.tasks().map(|_| Band::Variable(Vec::new())).collect();
        };
        let mut bands: Vec<_> =
            cuts.tasks().map(|_| Vec::with_capacity(cuts.panel_columns)).collect();
        let ((words, bitmap_words), panels) = (cuts.column_words(*width), cuts.panels());
        let columns = packs.iter_mut().flat_map(|Pack { values, validity }| {
            values.spare_capacity_mut().chunks_mut(words).zip(validity.chunks_mut(bitmap_words))
        });
        for (column, (values, validity)) in columns.enumerate() {
            // SAFETY: bytes that may be uninitialised can be seen as any others that may be.
            let (_, values, _) = unsafe { values.align_to_mut() };
            let parts = (values.chunks_mut(cuts.band_rows * *width))
                .zip(validity.chunks_mut(cuts.band_rows / WORD));
            let bands = bands[column / cuts.panel_columns..].iter_mut().step_by(panels);
            for (band, (values, validity)) in bands.zip(parts) {
                band.push(Strip { values, validity });
            }
        }
        bands.into_iter().map(|columns| Band::Fixed { width: *width, columns }).collect()
    }
}

/// Makes the columns in `order` of the tiles of each task.
fn join_tiles<'a>(
    tasks: impl Iterator<Item = &'a [(ArrayRef, Claim)]>,
    cuts: Cuts,
    order: &[usize],
) -> Result<Vec<ArrayRef>> {
    let mut panels = vec![Vec::new(); cuts.panels()];
    for (tiles, (_, panel)) in tasks.zip(cuts.tasks()) {
        panels[panel].extend(tiles.iter().map(|tile| &tile.0));
    }
    parallel::map(order, cuts.work, |column| {
        let (panel, column) = (column / cuts.panel_columns, column % cuts.panel_columns);
        let tiles = &panels[panel];
        let width = cuts.panel_columns.min(cuts.columns - panel * cuts.panel_columns);
        let rows = |tile: &ArrayRef| (column * (tile.len() / width), tile.len() / width);
        if let [only] = tiles[..] {
            // A slice would keep the other columns' text, and offsets that count it.
            let (start, len) = rows(only);
            return copy_ranges(vec![&only.to_data()], [(0, start..start + len)], len);
        }
        join(tiles.iter().map(|tile| tile.slice(rows(tile).0, rows(tile).1)).collect())
    })
}

impl Band<'_> {
    /// Writes the next rows of one column.
    #[inline(always)]
    pub fn push(&mut self, Finished { column, rows, values, validity }: Finished) {
        if let Self::Fixed { columns, .. } = self {
            let next = columns[column].advance(values.len(), rows);
            next.0.write_copy_of_slice(values);
            next.1[0] = validity.to_le();
            // Short writes to many places would each wait for their memory.
            columns[column..]
                .iter()
                .take(2)
                .for_each(|strip| prefetch::start(strip.values, values.len()));
        }
    }

    /// Writes a tile of the next `rows` rows.
    pub fn write(&mut self, tile: ArrayRef, rows: usize, budget: &Budget) -> Result<()> {
        let (width, columns) = match self {
            Self::Fixed { width, columns } => (*width, columns),
            Self::Variable(tiles) => {
                // Once for the tile, and once for its place in the columns.
                let claim = budget.claim(2 * bytes_of(&tile), || "the result".into())?;
                tiles.push((tile, claim));
                return Ok(());
            }
        };
        let raw = raw_bytes(&tile);
        for ((column, strip), ours) in columns.iter_mut().enumerate().zip(raw.chunks(rows * width))
        {
            let (values, validity) = strip.advance(ours.len(), rows);
            values.write_copy_of_slice(ours);
            if let Some(nulls) = tile.nulls() {
                let words = nulls.buffer().bit_chunks(nulls.offset() + column * rows, rows);
                validity
                    .iter_mut()
                    .zip(words.iter_padded())
                    .for_each(|(ours, word)| *ours = word.to_le());
            }
        }
        Ok(())
    }

    /// Sets every cell to the first of `values`, and then each of `places`, a row and a column, to
    /// one of the others.
    pub fn scatter(&mut self, values: &ArrayRef, places: &[(u32, u32)]) {
        let Self::Fixed { width, columns } = self else { return };
        match *width {
            4 => scatter(columns, values, places, 4),
            8 => scatter(columns, values, places, 8),
            width => scatter(columns, values, places, width),
        }
    }

    /// Zeroes what is left, which is padding, and gives the tiles that it kept.
    fn close(self) -> Vec<(ArrayRef, Claim)> {
        match self {
            Self::Fixed { columns, .. } => {
                columns.into_iter().for_each(|strip| strip.values.fill(MaybeUninit::new(0)));
                Vec::new()
            }
            Self::Variable(tiles) => tiles,
        }
    }
}

/// Inlined, so that a known `width` is copied without a call.
#[inline(always)]
fn scatter(columns: &mut Vec<Strip>, values: &ArrayRef, places: &[(u32, u32)], width: usize) {
    let ((empty, others), nulls) = (raw_bytes(values).split_at(width), values.nulls());
    let is_valid = |at| nulls.is_none_or(|nulls| nulls.is_valid(at));
    let fill = |Strip { values, validity }| {
        let cells = parallel::zeroed(values);
        if !is_valid(0) {
            validity.fill(0);
        } else if empty.iter().any(|&byte| byte != 0) {
            cells.chunks_exact_mut(width).for_each(|cell| cell.copy_from_slice(empty));
        }
        (cells, validity)
    };
    let mut columns: Vec<_> = columns.drain(..).map(fill).collect();
    for ((&(row, column), value), at) in places.iter().zip(others.chunks_exact(width)).zip(1..) {
        let ((column, validity), row) = (&mut columns[column as usize], row as usize);
        column[row * width..][..width].copy_from_slice(value);
        let word = &mut validity[row / WORD];
        let others = u64::from_le(*word) & !(1 << (row % WORD));
        *word = (others | u64::from(is_valid(at)) << (row % WORD)).to_le();
    }
}
