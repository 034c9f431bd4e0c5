//! Measures that are just what one call folds to, and so are written without an array in between.

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::DataType;

use super::Pivot;
use crate::arrays::{bytes_of, cast, raw_bytes, roomy, roomy_type};
use crate::limits::Claim;
use crate::spec::Measure;
use crate::{Result, parallel};

/// Values are recalled a column at a time only if there are so many for the threads to share.
const RECALLED_COLUMNS: usize = 4;

pub struct Folded<'a> {
    pivot: &'a Pivot,
    measure: &'a Measure,
    pub call: usize,
    pub data_type: &'a DataType,
    /// One value of that type, which replaces nulls.
    fill: Option<ArrayRef>,
}

impl<'a> Folded<'a> {
    /// For a result with so many `columns` of the measure.
    pub fn of(pivot: &'a Pivot, measure: &'a Measure, columns: usize) -> Option<Self> {
        let call = measure.expr.as_column().filter(|_| pivot.plan().normalize.is_none())?;
        let kernel = &pivot.program.aggregates.kernels[call];
        if kernel.recalls && (measure.fill.is_some() || columns < RECALLED_COLUMNS) {
            return None;
        }
        let data_type = kernel.folded_type()?;
        let fill = measure.fill.as_ref().map(|fill| cast(&roomy(fill)?, data_type));
        Some(Self { pivot, measure, call, data_type, fill: fill.transpose().ok()? })
    }

    pub fn fill(&self) -> Option<&[u8]> {
        self.fill.as_deref().map(raw_bytes)
    }

    /// Makes the measure's values of what was folded: bytes become booleans, and row numbers are
    /// looked up, which adds to the `claims`.
    pub fn finish(&self, columns: Vec<ArrayRef>, claims: &mut Vec<Claim>) -> Result<Vec<ArrayRef>> {
        let cells = columns.len() * columns.first().map_or(0, Array::len);
        let (to, budget) = (self.measure.expr.field.data_type(), &self.pivot.store.budget);
        if let Some(archive) = self.pivot.archives.of(self.call) {
            let recalled = parallel::map(columns, 4 * cells, |rows| {
                let values = archive.get(rows.as_primitive(), to, budget)?;
                Ok((budget.claim(bytes_of(&values), || "the result".into())?, values))
            })?;
            let (more, columns): (Vec<_>, _) = recalled.into_iter().unzip();
            claims.extend(more);
            return Ok(columns);
        }
        match roomy_type(to) {
            to if to == *self.data_type => Ok(columns),
            to => parallel::map(columns, cells / 4, |column| cast(&column, &to)),
        }
    }
}
