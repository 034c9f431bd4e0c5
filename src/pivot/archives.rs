//! The archives of a pivot's calls that pick values of no fixed width.

use arrow::array::RecordBatch;

use super::program::Program;
use super::store::Store;
use crate::aggregate::Archive;
use crate::{Result, parallel};

/// Each archive, after the position of its call.
#[derive(Clone)]
pub struct Archives(pub Vec<(usize, Archive)>);

impl Archives {
    pub fn new(program: &Program) -> Self {
        let kernels =
            program.aggregates.kernels.iter().enumerate().filter(|(_, kernel)| kernel.recalls);
        Self(
            kernels.map(|(call, kernel)| (call, Archive::new(kernel.result.data_type()))).collect(),
        )
    }

    pub fn bytes(&self) -> usize {
        self.0.iter().map(|(_, archive)| archive.bytes).sum()
    }

    /// Adds the values of `batches`, which start at `first_row`.
    pub fn add(
        &mut self,
        program: &Program,
        batches: &[RecordBatch],
        first_row: u64,
    ) -> Result<()> {
        for (call, archive) in &mut self.0 {
            let argument = &program.plan.calls[*call].arguments[0];
            // Threads share what has to be computed. Otherwise fewer chunks are quicker to search.
            let step = if argument.as_column().is_some() { usize::MAX } else { 1 << 20 };
            let slices = batches.iter().flat_map(|batch| {
                parallel::ranges(0..batch.num_rows(), step).map(move |rows| (batch, rows))
            });
            let arrays = parallel::map(
                slices,
                batches.iter().map(RecordBatch::num_rows).sum(),
                |(batch, rows)| argument.evaluate(&batch.slice(rows.start, rows.len())),
            )?;
            let mut row = first_row;
            for array in arrays {
                archive.push(row, None, &array)?;
                row += array.len() as u64;
            }
        }
        Ok(())
    }

    /// Drops the values that no cell of `store` refers to, from archives with more than `slack`.
    pub fn compact(&mut self, store: &Store, slack: usize) -> Result<()> {
        for (call, archive) in self.0.iter_mut().filter(|(_, archive)| archive.values > slack) {
            let rows = store.shards.iter().flat_map(|shard| shard.grid.states.recalled_rows(*call));
            *archive = archive.only(rows.collect(), &store.budget)?;
        }
        Ok(())
    }

    /// The archive of a call that finishes with row numbers.
    pub fn of(&self, call: usize) -> Option<&Archive> {
        Some(&self.0[self.0.binary_search_by_key(&call, |archive| archive.0).ok()?].1)
    }
}
