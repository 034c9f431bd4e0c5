//! The pivot operator.
//!
//! Both keys of a row become dense codes, and the row updates one cell, so a pivot costs rows plus
//! cells. The state is fed batch by batch, merges, and rolls up; streams, live results, clusters,
//! totals and top keys are all that one mechanism.

mod archives;
mod assemble;
mod choose;
mod classes;
mod draft;
mod feeder;
mod folded;
mod grid;
mod input;
mod melted;
mod morsel;
mod order;
mod program;
mod reader;
mod restore;
mod retype;
mod sample;
mod scattered;
mod schedule;
mod shard;
mod shares;
mod sparse;
mod store;
mod task;
mod transport;
mod update;
mod view;

use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::datatypes::Schema;
use foldhash::HashMap;

use self::archives::Archives;
use self::choose::Chosen;
use self::program::Program;
pub use self::sparse::Sparse;
use self::store::Store;
use self::view::View;
use crate::arrays::cast;
use crate::keys::KeyTable;
use crate::limits::{Budget, Claim};
use crate::spec::{Heading, PivotSpec, Plan};
use crate::table::Source;
use crate::types::decoded_type;
use crate::{Error, Limits, Result, Table};

/// Pivots `input` in one pass.
pub fn pivot(input: Source, spec: &PivotSpec, limits: Limits) -> Result<Table> {
    Pivot::of(spec.bind_within(input.schema(), &limits)?, input, limits)?.result()
}

/// A pivot in progress. After a failed `update` or `merge`, every method returns an error.
pub struct Pivot {
    program: Program,
    /// The listed or discovered pivot keys, by slot.
    on: KeyTable,
    store: Store,
    archives: Archives,
    archives_claim: Claim,
    rows: u64,
    limits: Limits,
    /// Why it may be half updated.
    failure: Option<String>,
}

/// One column of cells, for a front end that chooses and names its own.
pub struct CellColumn {
    pub name: String,
    pub measure: usize,
    /// `None` is a column that no row feeds.
    pub heading: Option<Heading>,
}

impl Pivot {
    pub fn new(plan: Plan, limits: Limits) -> Result<Self> {
        let mut program = Program::new(plan)?;
        let on = program.listed_keys()?;
        let store = Store::new(&program, program.index().len(), &on, &Budget::new(limits.bytes))?;
        let (archives, archives_claim) = (Archives::new(&program), store.budget.empty_claim());
        Ok(Self { program, on, store, archives, archives_claim, rows: 0, limits, failure: None })
    }

    /// The pivot of all of `input`, for a caller that takes the result and lets go of it. Until then
    /// it may hold on to a table's arrays.
    pub fn of(plan: Plan, input: Source, limits: Limits) -> Result<Self> {
        let mut pivot = Self::new(plan, limits)?;
        pivot.read(input).map(|()| pivot)
    }

    pub fn plan(&self) -> &Plan {
        &self.program.plan
    }

    /// Rows read so far.
    pub fn rows(&self) -> u64 {
        self.rows
    }

    /// Reads all of `input`, which has the plan's column types. Tiny batches are gathered.
    pub fn update(&mut self, input: Source) -> Result<()> {
        self.change(|pivot| pivot.read(input).and_then(|()| pivot.settle_archives()))
    }

    /// Adds the state of a pivot with the same plan. Its rows count as later ones.
    pub fn merge(&mut self, other: &Self) -> Result<()> {
        other.check_usable()?;
        self.change(|pivot| pivot.absorb(other.snapshot()?))
    }

    /// The keys of the result's columns, in their order (listed, sorted, first seen or by rank):
    /// an array for each `on` column, of its decoded type. `Heading::Key` points into these.
    pub fn keys(&self) -> Result<Vec<ArrayRef>> {
        self.keys_of(&Chosen::new(self)?)
    }

    /// The result, as the plan names it.
    pub fn result(&self) -> Result<Table> {
        let chosen = Chosen::new(self)?;
        let headings = chosen.headings(self.plan());
        if !self.plan().on.is_empty() {
            self.limits.check_columns(headings.len().saturating_mul(self.plan().measures.len()))?;
        }
        let schema = self.plan().result_schema(&self.keys_of(&chosen)?, &headings)?;
        let headings: Vec<_> = headings.into_iter().map(Some).collect();
        let view = View::new(self, &chosen, &headings)?;
        let (cells, _claim) = view.assemble()?;
        view.to_table(schema, cells.into_iter().flatten())
    }

    /// The index columns, then just these columns of cells. Names are not checked.
    pub fn arrange(&self, columns: &[CellColumn]) -> Result<Table> {
        let (mut headings, mut positions) = (Vec::new(), HashMap::default());
        for CellColumn { heading, .. } in columns {
            positions
                .entry(*heading)
                .or_insert_with(|| (headings.len(), headings.push(*heading)).0);
        }
        let chosen = Chosen::new(self)?;
        let view = View::new(self, &chosen, &headings)?;
        let (cells, _claim) = view.assemble()?;
        let plan = self.plan();
        let mut fields = plan.leading_fields();
        let unnamed: Vec<_> = plan.measures.iter().map(|each| plan.cell_field(each)).collect();
        let field = |column: &CellColumn| unnamed[column.measure].clone().with_name(&column.name);
        fields.extend(columns.iter().map(field).map(Arc::new));
        let arrays =
            columns.iter().map(|column| cells[column.measure][positions[&column.heading]].clone());
        view.to_table(Arc::new(Schema::new(fields)), arrays)
    }

    fn keys_of(&self, chosen: &Chosen) -> Result<Vec<ArrayRef>> {
        if let Some(listing) = self.program.listing() {
            return Ok(listing.keys.clone());
        }
        let keys = self.program.decode(self.program.on(), &chosen.plain_keys(&self.on)?)?;
        keys.iter()
            .zip(&self.plan().on)
            .map(|(keys, on)| cast(keys, decoded_type(on.field.data_type())))
            .collect()
    }

    /// Lets go of archived values once most of them are needless.
    fn settle_archives(&mut self) -> Result<()> {
        if !self.archives.0.is_empty() {
            self.archives.compact(&self.store, 2 * self.store.cells() + 64)?;
        }
        self.archives_claim
            .resize(self.archives.bytes(), || "the values of the pivot's cells".into())
    }

    fn change(&mut self, change: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.check_usable()?;
        self.failure = Some("it was cut short".into());
        let result = change(self);
        self.failure = result.as_ref().err().map(Error::to_string);
        result
    }

    fn check_usable(&self) -> Result<()> {
        self.failure.as_ref().map_or(Ok(()), |failure| {
            Err(Error::Spec(format!("this pivot is unusable, since an update failed part of the way. Start a new one. The failure: {failure}")))
        })
    }
}
