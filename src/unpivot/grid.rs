//! Cuts the cells of some batches into blocks, and knows their size before they are built.

use std::ops::Range;

use arrow::array::RecordBatch;
use arrow::datatypes::{DataType, FieldRef};

use super::arrays::{SHORT_ROWS, bytes_as, merge_short};
use super::block::{Block, Repeated};
use super::{DropNulls, Order, Unpivot, Values};
use crate::Result;
use crate::parallel::{self, ranges};

/// A block is meant to stay in the processor's cache while it is built.
const BLOCK_CELLS: usize = 1 << 16;
/// One that shares its buffers has only its names to build, and is handed over at a fixed cost.
const SHARING_CELLS: usize = 1 << 18;
const BLOCK_BYTES: usize = 16 << 20;
/// By row, a block reads from every source column, which is worth it only for this many rows.
const BLOCK_ROWS: usize = 128;
/// A stream builds this many blocks at once, to keep several threads busy.
const WAVE_BLOCKS: usize = 8;

pub(super) struct Grid {
    batches: Vec<RecordBatch>,
    blocks: Vec<Block>,
    repeated: Repeated,
    /// Whether the blocks share the input's buffers, and so have only their names to build.
    shares: bool,
    /// At most this many rows come out, and they take about this many bytes if nothing is shared.
    pub rows: usize,
    pub bytes: usize,
}

impl Grid {
    pub fn new(unpivot: &Unpivot, mut batches: Vec<RecordBatch>) -> Result<Self> {
        batches.retain(|batch| batch.num_rows() > 0 && unpivot.items > 0);
        let batches = merge_short(batches)?;
        let sizes: Vec<Size> = batches.iter().map(|batch| unpivot.size(batch)).collect();
        let mut blocks = Vec::new();
        for (batch, size) in sizes.iter().enumerate() {
            let rows = batches[batch].num_rows();
            let (height, width) = unpivot.block_shape(rows, size, batches.len() == 1);
            for rows in ranges(0..rows, height) {
                let block = |items| Block { batch, rows: rows.clone(), items };
                blocks.extend(ranges(0..unpivot.items, width).map(block));
            }
        }
        if unpivot.order == Order::Columns {
            blocks.sort_by_key(|block| block.items.start);
        }
        Ok(Self {
            shares: blocks.iter().all(|block| block.items.len() == 1) && unpivot.shares_buffers(),
            batches,
            blocks,
            repeated: Repeated::default(),
            rows: sizes.iter().map(|size| size.rows).sum(),
            bytes: sizes.iter().map(|size| size.bytes).fold(0, usize::saturating_add),
        })
    }

    pub fn blocks(&self) -> usize {
        self.blocks.len()
    }

    pub fn waves(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        ranges(0..self.blocks(), WAVE_BLOCKS)
    }

    pub fn build(&self, unpivot: &Unpivot, blocks: Range<usize>) -> Result<Vec<RecordBatch>> {
        let blocks = &self.blocks[blocks];
        let work =
            blocks.iter().map(Block::cells).sum::<usize>() / if self.shares { 64 } else { 1 };
        let mut order = Vec::from_iter(blocks.iter().enumerate());
        if unpivot.drop_nulls != DropNulls::Never {
            // Blocks of the same rows copy the same index, which is then in cache.
            order.sort_by_key(|(_, block)| (block.batch, block.rows.start));
        }
        let mut built = parallel::map(order, work, |(at, block)| {
            Ok((at, block.build(unpivot, &self.batches[block.batch], &self.repeated)?))
        })?;
        built.sort_by_key(|built| built.0);
        Ok(built
            .into_iter()
            .flat_map(|built| built.1)
            .filter(|batch| batch.num_rows() > 0)
            .collect())
    }
}

/// What one input batch expands to.
struct Size {
    rows: usize,
    bytes: usize,
}

impl Unpivot {
    fn size(&self, batch: &RecordBatch) -> Size {
        let rows: usize = (0..self.items).map(|item| self.kept_rows(batch, item)).sum();
        let mut types = self.schema.fields().iter().map(|field| field.data_type());
        let mut per_row = 0;
        for (column, to) in
            self.index.iter().map(|&i| batch.column(i)).chain(&self.names).zip(&mut types)
        {
            per_row += bytes_as(column, to).div_ceil(column.len());
        }
        let mut bytes = rows.saturating_mul(per_row);
        for (values, to) in self.values.iter().zip(types) {
            bytes = bytes.saturating_add(match to.primitive_width() {
                Some(width) => rows * width,
                None => {
                    values.sources.iter().flatten().map(|&s| bytes_as(batch.column(s), to)).sum()
                }
            });
        }
        Size { rows, bytes }
    }

    /// An upper bound, which is exact for one value column.
    fn kept_rows(&self, batch: &RecordBatch, item: usize) -> usize {
        let rows = batch.num_rows();
        let filled = self.values.iter().map(|values| match values.sources[item] {
            Some(source) => rows - batch.column(source).logical_null_count(),
            None => 0,
        });
        match self.drop_nulls {
            DropNulls::Never => rows,
            DropNulls::All => filled.sum::<usize>().min(rows),
            DropNulls::Any => filled.min().unwrap_or(rows),
        }
    }

    /// The rows and items of a block. By column, a block of one item shares the input's buffers.
    fn block_shape(&self, rows: usize, size: &Size, is_only_batch: bool) -> (usize, usize) {
        let cell_bytes = size.bytes.div_ceil(rows * self.items).max(1);
        let most = (BLOCK_BYTES / cell_bytes).clamp(1, self.longest_array());
        let cells = BLOCK_CELLS.min(most);
        match self.order {
            Order::Columns if is_only_batch && rows < SHORT_ROWS.min(cells) => (rows, cells / rows),
            Order::Columns if self.shares_buffers() => {
                (rows.div_ceil(rows.div_ceil(SHARING_CELLS.min(most))), 1)
            }
            Order::Columns => (rows.div_ceil(rows.div_ceil(cells)), 1),
            Order::Rows if self.items > most => (1, most),
            Order::Rows => {
                ((cells / self.items).max(BLOCK_ROWS).min(most / self.items), self.items)
            }
        }
    }

    /// Whether the index and the values need neither a cast nor a filter, and the names are codes.
    fn shares_buffers(&self) -> bool {
        let (fields, type_of) =
            (self.schema.fields(), |&column: &usize| self.input.field(column).data_type());
        let keeps = |(values, field): (&Values, &FieldRef)| {
            values
                .sources
                .iter()
                .all(|source| source.as_ref().map(type_of) == Some(field.data_type()))
        };
        self.drop_nulls == DropNulls::Never
            && self.names.iter().all(|names| matches!(names.data_type(), DataType::Dictionary(..)))
            && self
                .index
                .iter()
                .zip(fields)
                .all(|(column, field)| type_of(column) == field.data_type())
            && self.values.iter().zip(&fields[fields.len() - self.values.len()..]).all(keeps)
    }

    fn longest_array(&self) -> usize {
        let has_short_runs = self.schema.flattened_fields().iter().any(|field| {
            matches!(field.data_type(), DataType::RunEndEncoded(ends, _) if *ends.data_type() == DataType::Int16)
        });
        if has_short_runs { i16::MAX as usize } else { i32::MAX as usize }
    }
}
