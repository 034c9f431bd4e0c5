//! InfluxDB's `pivot()`, as a front end over the pivot engine.
//!
//! A *point* is an input row, and a *group* the points of one output table. Each group numbers its
//! own labels from 0, so all groups can share one pivot on those numbers however their labels
//! differ. Its cells say which point came last, and the values are fetched when it is done.
//! For series of times, as InfluxDB sends them, `timeline` finds those cells without the engine.

mod cells;
mod groups;
mod label;
mod outputs;
mod points;
mod runs;
mod timeline;

use std::ops::Range;

use arrow::array::RecordBatch;

use self::groups::Groups;
use self::points::Points;
use self::timeline::Timelines;
use crate::{Error, Result, Table};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct FluxPivot {
    pub row_key: Vec<String>,
    pub column_key: Vec<String>,
    pub value_column: String,
    pub group_key: Vec<String>,
}

/// The output tables. Small ones with the same columns share a batch, one after another.
#[derive(Clone, Debug, Default)]
pub struct Outputs {
    pub batches: Vec<RecordBatch>,
    /// The batch and rows of each table, in first-seen order.
    pub tables: Vec<(usize, Range<usize>)>,
}

impl FluxPivot {
    /// One table for each value of the group key, less the column key and the value column.
    pub fn run(&self, tables: &[Table]) -> Result<Outputs> {
        self.check()?;
        if tables.is_empty() {
            return Ok(Outputs::default());
        }
        let points = Points::read(self, tables)?;
        if points.chunks.is_empty() {
            return Ok(Outputs::default());
        }
        let (groups, placings) = Groups::find(&points)?;
        let grids = match Timelines::new(&points, &groups, &placings) {
            Some(timelines) => timelines.last_points()?,
            None => cells::last_points(&points, &groups, placings)?,
        };
        outputs::assemble(&points, &groups, &grids)
    }

    fn check(&self) -> Result<()> {
        if self.column_key.is_empty() {
            return Err(Error::Spec("column_key is empty. Name at least one column".into()));
        }
        match self.row_key.iter().find(|name| self.column_key.contains(name)) {
            Some(name) => Err(Error::Spec(format!(
                "column \"{name}\" is in both row_key and column_key. Keep it in one"
            ))),
            None => Ok(()),
        }
    }

    fn groups_by(&self, name: &String) -> bool {
        self.group_key.contains(name)
            && !self.column_key.contains(name)
            && *name != self.value_column
    }
}
