//! Finds cells by their row and column in the result, and evaluates measures in them.

use std::sync::{Arc, OnceLock};

use arrow::array::{Array, ArrayRef, AsArray, NullArray};
use arrow::datatypes::{Field, Schema};

use super::Pivot;
use super::folded::Folded;
use super::grid::NO_SLOT;
use super::order::RowRef;
use super::shard::Shard;
use crate::aggregate::{CellBlock, CellRef, Fault, Sink, States};
use crate::arrays::{cast, roomy};
use crate::expr::Bound;
use crate::keys::Groups;
use crate::runs::stretch;
use crate::types::type_name;
use crate::{Error, Result, table};

/// Where a column's cells are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Spot {
    Slot(u32),
    /// In a grid that is rolled up from the slots.
    Rolled(usize),
    Nowhere,
}

impl Spot {
    fn slot(&self) -> Option<u32> {
        if let Self::Slot(slot) = self { Some(*slot) } else { None }
    }
}

/// Some columns, with no slot twice.
pub struct Spots {
    pub spots: Vec<Spot>,
    positions: OnceLock<Vec<u32>>,
}

impl Spots {
    pub fn new(spots: impl IntoIterator<Item = Spot>) -> Self {
        Self { spots: spots.into_iter().collect(), positions: OnceLock::new() }
    }

    /// The spots in the order of their states, and where each of ours is among those.
    pub fn as_they_lie(&self) -> (Vec<Spot>, Vec<usize>) {
        let end = self.spots.iter().filter_map(Spot::slot).max().map_or(0, |last| last + 1);
        let slots = self.spots.iter().map(|spot| spot.slot().unwrap_or(end));
        let sorted = Groups::new(slots, end as usize + 1).rows;
        let mut places = vec![0; sorted.len()];
        sorted.iter().enumerate().for_each(|(place, &at)| places[at as usize] = place);
        (sorted.iter().map(|&at| self.spots[at as usize]).collect(), places)
    }
}

pub struct Reader<'a> {
    pub pivot: &'a Pivot,
    pub shards: Vec<&'a Shard>,
    /// The empty cell, then the shards, then each rolled-up column of the shards.
    pub states: Vec<&'a States>,
}

/// Some cells, with the calls that were finished for them so far.
pub struct Cells {
    pub refs: CellBlock,
    finished: Vec<Option<ArrayRef>>,
}

impl Cells {
    pub fn new(refs: impl Into<CellBlock>) -> Self {
        Self { refs: refs.into(), finished: Vec::new() }
    }
}

impl Reader<'_> {
    pub fn is_dense(&self) -> bool {
        self.shards.iter().all(|shard| shard.grid.stride().is_some())
    }

    /// Asks for the states of `rows`, shard by shard, which memory delivers fastest.
    pub fn prefetch(&self, rows: &[RowRef]) {
        if let Some((shard, rows)) = stretch(rows) {
            return self.shards[shard].grid.prefetch_rows(rows.start as u32..rows.end as u32);
        }
        let by_shard = Groups::new(rows.iter().map(|row| row.0), self.shards.len());
        for (shard, row) in by_shard.rows.iter().map(|&at| rows[at as usize]) {
            self.shards[shard as usize].grid.prefetch_rows(row..row + 1);
        }
    }

    /// The cells of `rows`, column by column.
    pub fn locate(&self, rows: &[RowRef], columns: &Spots) -> CellBlock {
        // Each row's first cell, and a mask that keeps the rows of sparse grids on the empty cell.
        let first_cell = |&(shard, row): &RowRef| match self.shards[shard as usize].grid.stride() {
            Some(stride) => (CellRef { source: shard + 1, cell: row * stride as u32 }, u32::MAX),
            None => (CellRef::default(), 0),
        };
        let firsts: Vec<_> = rows.iter().map(first_cell).collect();
        let height = rows.len().max(1);
        if firsts.iter().all(|first| first.1 != 0)
            && let Some(offsets) = columns.spots.iter().map(Spot::slot).collect()
        {
            return CellBlock {
                rows: firsts.iter().map(|first| first.0).collect(),
                offsets,
                height,
            };
        }
        let mut cells = Vec::with_capacity(rows.len() * columns.spots.len());
        for spot in &columns.spots {
            match *spot {
                Spot::Slot(slot) => {
                    cells.extend(firsts.iter().map(|&(first, mask)| CellRef {
                        cell: first.cell + (slot & mask),
                        ..first
                    }))
                }
                Spot::Rolled(column) => {
                    cells.extend(rows.iter().map(|&row| self.rolled_cell(column, row)))
                }
                Spot::Nowhere => cells.resize(cells.len() + rows.len(), CellRef::default()),
            }
        }
        for (at, &row) in rows.iter().enumerate().filter(|(at, _)| firsts[*at].1 == 0) {
            let positions = self.positions(columns);
            self.shards[row.0 as usize].grid.each_in_row(row.1, |slot, cell| {
                let position = positions[slot as usize];
                if position != NO_SLOT {
                    cells[position as usize * rows.len() + at] =
                        CellRef { source: row.0 + 1, cell };
                }
            });
        }
        CellBlock { height, ..cells.into() }
    }

    /// The occupied cells of `rows`, with the position of each one's row and column.
    pub fn occupied(&self, rows: &[RowRef], columns: &Spots) -> (Vec<CellRef>, Vec<(u32, u32)>) {
        let rolled = |(spot, position): (&Spot, u32)| {
            if let Spot::Rolled(column) = spot { Some((*column, position)) } else { None }
        };
        let rolled: Vec<_> = columns.spots.iter().zip(0..).filter_map(rolled).collect();
        let (mut cells, mut places) = (Vec::new(), Vec::new());
        let positions = self.positions(columns);
        let mut rows = rows;
        // A whole shard's cells can be taken as they lie.
        if let Some(&(shard, _)) = rows.first()
            && let grid = &self.shards[shard as usize].grid
            && rolled.is_empty()
            && stretch(rows) == Some((shard as usize, 0..grid.rows()))
            && let Some(all) = grid.sparse_places()
        {
            places.extend(all.map(|(row, slot)| (row, positions[slot as usize])));
            cells.extend((0..places.len() as u32).map(|cell| CellRef { source: shard + 1, cell }));
            rows = &[];
        }
        for (&(shard, row), at) in rows.iter().zip(0..) {
            let (grid, source) = (&self.shards[shard as usize].grid, shard + 1);
            match grid.sparse_row(row) {
                Some(row) => {
                    cells.extend(row.clone().map(|(_, cell)| CellRef { source, cell }));
                    places.extend(row.map(|(slot, _)| (at, positions[slot as usize])));
                }
                None => grid.each_in_row(row, |slot, cell| {
                    if grid.states.is_occupied(cell) {
                        cells.push(CellRef { source, cell });
                        places.push((at, positions[slot as usize]));
                    }
                }),
            }
            for &(column, position) in &rolled {
                let cell = self.rolled_cell(column, (shard, row));
                if self.is_occupied(cell) {
                    cells.push(cell);
                    places.push((at, position));
                }
            }
        }
        if places.iter().fold(false, |any, place| any | (place.1 == NO_SLOT)) {
            return cells.into_iter().zip(places).filter(|(_, place)| place.1 != NO_SLOT).unzip();
        }
        (cells, places)
    }

    /// The position in `columns` of each slot.
    fn positions<'c>(&self, columns: &'c Spots) -> &'c [u32] {
        columns.positions.get_or_init(|| {
            let mut positions = vec![NO_SLOT; self.pivot.program.slots(&self.pivot.on)];
            for (spot, position) in columns.spots.iter().zip(0..) {
                if let Spot::Slot(slot) = spot {
                    positions[*slot as usize] = position;
                }
            }
            positions
        })
    }

    fn rolled_cell(&self, column: usize, (shard, row): RowRef) -> CellRef {
        CellRef { source: ((column + 1) * self.shards.len()) as u32 + shard + 1, cell: row }
    }

    pub fn is_occupied(&self, cell: CellRef) -> bool {
        self.states[cell.source as usize].is_occupied(cell.cell)
    }

    /// The value in each cell of an expression over the calls, as a roomy array.
    pub fn evaluate(&self, expr: &Bound, cells: &mut Cells) -> Result<ArrayRef> {
        if let Some(call) = expr.as_column() {
            return self.finish(call, cells);
        }
        let kernels = &self.pivot.program.aggregates.kernels;
        let unused: ArrayRef = Arc::new(NullArray::new(cells.refs.count()));
        let mut calls = vec![unused; kernels.len()];
        for call in expr.columns() {
            calls[call] = cast(&self.finish(call, cells)?, kernels[call].result.data_type())?;
        }
        let fields: Vec<_> =
            calls.iter().map(|call| Field::new("", call.data_type().clone(), true)).collect();
        roomy(&expr.evaluate(&table::batch(
            Arc::new(Schema::new(fields)),
            calls,
            cells.refs.count(),
        )?)?)
    }

    fn finish(&self, call: usize, cells: &mut Cells) -> Result<ArrayRef> {
        cells.finished.resize(cells.finished.len().max(call + 1), None);
        if let Some(array) = &cells.finished[call] {
            return Ok(array.clone());
        }
        let Pivot { program, archives, store, .. } = self.pivot;
        let finished = program.aggregates.finish(call, &self.states, &cells.refs);
        let array = finished.or_else(|fault| Err(self.explain(fault, call, &cells.refs)?))?;
        let array = match archives.of(call) {
            Some(archive) => archive.get_roomy(array.as_primitive(), &store.budget)?,
            None => array,
        };
        Ok(cells.finished[call].insert(array).clone())
    }

    pub fn fold(&self, fold: &Folded, cells: &CellBlock) -> Result<ArrayRef> {
        let folded =
            self.pivot.program.aggregates.fold(fold.call, &self.states, cells, fold.fill());
        folded.or_else(|fault| Err(self.explain(fault, fold.call, cells)?))
    }

    pub fn fold_into(&self, fold: &Folded, cells: &CellBlock, sink: Sink) -> Result<()> {
        let aggregates = &self.pivot.program.aggregates;
        let folded = aggregates.fold_into(fold.call, &self.states, cells, fold.fill(), sink);
        folded.or_else(|fault| Err(self.explain(fault, fold.call, cells)?))
    }

    fn explain(&self, fault: Fault, call: usize, cells: &CellBlock) -> Result<Error> {
        let Fault::Overflow(at) = fault else { return Ok(fault.into_error()) };
        let CellRef { source, cell } = cells.get(at);
        let Pivot { program, on, .. } = self.pivot;
        let (source, shards) = (source as usize - 1, self.shards.len());
        let shard = self.shards[source % shards];
        let keys = shard.keys.keys()?;
        let place = if source < shards {
            let (row, slot) = shard.grid.place(cell);
            program.show_cell(&keys, row as usize, on, slot)?
        } else {
            format!(
                "a total of several columns ({})",
                program.show(0..keys.len(), &keys, cell as usize)?
            )
        };
        let result = &program.aggregates.kernels[call].result;
        Ok(Error::Precision(format!(
            "the sum of \"{}\" in {place} does not fit {}. Cast the values to a wider decimal or to a float first",
            result.name(),
            type_name(result.data_type())
        )))
    }
}
