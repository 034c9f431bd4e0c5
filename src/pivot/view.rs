//! A pivot's state seen as its result: the rows and columns in order, with their totals.

use arrow::array::ArrayRef;

use super::Pivot;
use super::choose::Chosen;
use super::grid::{Grid, NO_SLOT};
use super::order::{self, RowRef};
use super::reader::{Cells, Reader, Spot, Spots};
use super::shard::Shard;
use super::store::Store;
use crate::aggregate::States;
use crate::arrays::in_pieces;
use crate::expr::Bound;
use crate::spec::{Columns, Heading, Normalize};
use crate::{Result, parallel};

pub struct View<'a> {
    pub pivot: &'a Pivot,
    /// Stores of total rows, for ever fewer index columns.
    totals: Vec<Store>,
    /// For each rolled-up column, a grid of one slot for each shard.
    rolled: Vec<Vec<Grid>>,
    /// The one cell that stands for all that have no state.
    nothing: States,
    /// The plain index keys of each shard.
    pub keys: Vec<Vec<ArrayRef>>,
    pub rows: Vec<RowRef>,
    pub columns: Spots,
    /// The total over the columns, if the plan needs one.
    pub total: Spot,
}

impl<'a> View<'a> {
    pub fn new(pivot: &'a Pivot, chosen: &Chosen, headings: &[Option<Heading>]) -> Result<Self> {
        let (program, plan) = (&pivot.program, pivot.plan());
        let mut view = Self::bare(pivot);
        let subtotals = if plan.subtotals { 1..plan.index.len() } else { 0..0 };
        let needs_grand =
            plan.totals.rows || matches!(plan.normalize, Some(Normalize::All | Normalize::Columns));
        for columns in subtotals.rev().chain(needs_grand.then_some(0)) {
            view.add_total_rows(columns)?;
        }

        let listed = program.listed_slots();
        let mut other = listed.and_then(|slots| slots.other).map_or(Spot::Nowhere, Spot::Slot);
        if matches!(plan.columns, Columns::Top { .. }) {
            other = view.roll_up_slots(&chosen.slots)?;
        }
        view.total = match listed.and_then(|slots| slots.total) {
            Some(slot) => Spot::Slot(slot),
            None if program.needs_column_total() => view.roll_up_slots(&[])?,
            None => Spot::Nowhere,
        };
        view.columns = Spots::new(headings.iter().map(|heading| match heading {
            Some(Heading::Key(key)) => Spot::Slot(chosen.slots[*key]),
            Some(Heading::Predicate(at)) => {
                Spot::Slot(listed.map_or(0, |slots| slots.keys) + *at as u32)
            }
            Some(Heading::Other) => other,
            Some(Heading::Total) => view.total,
            None => Spot::Nowhere,
        }));

        let shards = view.shards();
        let keys = parallel::map(&shards, pivot.store.rows(), |shard| shard.keys.keys())?;
        let ordered = shards.len() - usize::from(needs_grand);
        let mut rows = match plan.sort.rows {
            true => order::sorted(program, &shards[..ordered], &keys[..ordered])?,
            false => order::first_seen(&shards[..ordered], pivot.rows)?,
        };
        rows.extend(plan.totals.rows.then(|| view.grand_row()));
        Ok(Self { keys, rows, ..view })
    }

    /// The value of `expr` over all the rows of each chosen key.
    pub fn column_totals(pivot: &'a Pivot, chosen: &Chosen, expr: &Bound) -> Result<ArrayRef> {
        let mut view = Self::bare(pivot);
        view.add_total_rows(0)?;
        let columns = Spots::new(chosen.slots.iter().map(|&slot| Spot::Slot(slot)));
        let reader = view.reader();
        let cells = reader.locate(&[view.grand_row()], &columns);
        in_pieces(cells.count(), |piece| {
            reader.evaluate(expr, &mut Cells::new(Vec::from_iter(piece.map(|at| cells.get(at)))))
        })
    }

    fn bare(pivot: &'a Pivot) -> Self {
        let mut nothing = States::new(pivot.program.aggregates.clone());
        nothing.resize(1);
        Self {
            pivot,
            totals: Vec::new(),
            rolled: Vec::new(),
            nothing,
            keys: Vec::new(),
            rows: Vec::new(),
            columns: Spots::new([]),
            total: Spot::Nowhere,
        }
    }

    fn add_total_rows(&mut self, columns: usize) -> Result<()> {
        let finer = self.totals.last().unwrap_or(&self.pivot.store);
        self.totals.push(finer.roll_up(columns, &self.pivot.program, &self.pivot.on)?);
        Ok(())
    }

    /// Adds a column that totals every slot but those of `except`.
    fn roll_up_slots(&mut self, except: &[u32]) -> Result<Spot> {
        let Pivot { program, on, store, .. } = self.pivot;
        let mut slots = vec![0; program.slots(on)];
        except.iter().for_each(|&slot| slots[slot as usize] = NO_SLOT);
        let total = |shard: &Shard| shard.grid.with_slots(&slots, 1, &store.budget);
        let grids = parallel::map(self.shards(), store.cells(), total)?;
        self.rolled.push(grids);
        Ok(Spot::Rolled(self.rolled.len() - 1))
    }

    pub fn shards(&self) -> Vec<&Shard> {
        [&self.pivot.store]
            .into_iter()
            .chain(&self.totals)
            .flat_map(|store| &store.shards)
            .collect()
    }

    /// The total over all index keys, if the plan needs one.
    pub fn grand_row(&self) -> RowRef {
        (self.shards().len() as u32 - 1, 0)
    }

    pub fn reader(&self) -> Reader<'_> {
        let shards = self.shards();
        let grids = shards.iter().map(|shard| &shard.grid).chain(self.rolled.iter().flatten());
        let states = [&self.nothing].into_iter().chain(grids.map(|grid| &grid.states)).collect();
        Reader { pivot: self.pivot, shards, states }
    }
}
