//! The pivot operator.

use arrow::array::{ArrayRef, Float64Array, RecordBatch};

use crate::spec::{Heading, PivotSpec, Plan};
use crate::table::Source;
use crate::{Limits, Result, Table};

/// Pivots `input` in one pass.
pub fn pivot(input: Source, spec: &PivotSpec, limits: Limits) -> Result<Table> {
    let mut state = Pivot::new(spec.bind(input.schema())?, limits)?;
    state.update(input)?;
    state.result()
}

/// A pivot in progress. After a failed `update` or `merge`, every method returns an error.
pub struct Pivot {}

/// One column of cells, for a front end that chooses and names its own.
pub struct CellColumn {
    pub name: String,
    pub measure: usize,
    /// `None` is a column that no row feeds.
    pub heading: Option<Heading>,
}

/// The cells of one measure that hold a value, as a compressed sparse row matrix.
pub struct Sparse {
    pub rows: Table,
    pub columns: Vec<String>,
    pub row_starts: Vec<i64>,
    pub column_indices: Vec<i32>,
    pub values: ArrayRef,
}

#[allow(dead_code)]
type Unused = (Float64Array, RecordBatch);

impl Pivot {
    pub fn new(_plan: Plan, _limits: Limits) -> Result<Self> {
        todo!()
    }

    pub fn plan(&self) -> &Plan {
        todo!()
    }

    /// Rows read so far.
    pub fn rows(&self) -> u64 {
        todo!()
    }

    /// Reads all of `input`, which has the plan's column types. Tiny batches are gathered.
    pub fn update(&mut self, _input: Source) -> Result<()> {
        todo!()
    }

    /// Adds the state of a pivot with the same plan. Its rows count as later ones.
    pub fn merge(&mut self, _other: &Self) -> Result<()> {
        todo!()
    }

    /// The keys of the result's columns, in their order (listed, sorted, first seen or by rank):
    /// an array for each `on` column, of its decoded type. `Heading::Key` points into these.
    pub fn keys(&self) -> Result<Vec<ArrayRef>> {
        todo!()
    }

    /// The result, as the plan names it.
    pub fn result(&self) -> Result<Table> {
        todo!()
    }

    /// The index columns, then just these columns of cells. Names are not checked.
    pub fn arrange(&self, _columns: &[CellColumn]) -> Result<Table> {
        todo!()
    }

    /// For a plan with one numeric measure, and no fill or totals.
    pub fn sparse(&self) -> Result<Sparse> {
        todo!()
    }

    /// Splits the state by a hash of the index key that is the same in every process.
    pub fn split(&self, _parts: usize) -> Result<Vec<Self>> {
        todo!()
    }

    /// The occupied cells and their key values, for another process of the same version.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        todo!()
    }

    pub fn from_bytes(_plan: Plan, _limits: Limits, _bytes: &[u8]) -> Result<Self> {
        todo!()
    }
}
