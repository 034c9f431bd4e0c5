//! CASE and COALESCE, whose branches run on their own rows only.

use arrow::array::{Array, ArrayRef, new_null_array};
use arrow::buffer::BooleanBuffer;
use arrow::compute::interleave;

use super::Draft;
use super::coerce::unify;
use super::logic::{predicate, rows_that_are, test_where};
use crate::Result;
use crate::expr::Bound;
use crate::expr::operand::Operand;
use crate::expr::rows::Rows;

pub(super) fn case(mut draft: Draft) -> Result<Bound> {
    let last = draft.arguments.len() - 1;
    for test in draft.arguments[..last].iter_mut().step_by(2) {
        *test = predicate(test.clone())?;
    }
    let results: Vec<_> = (1..last).step_by(2).chain([last]).collect();
    let data_type = unify(&mut draft, &results)?;
    Ok(draft.infallible().lazy(data_type, move |arguments, rows| {
        let mut picks = Picks::new(rows);
        for [test, result] in arguments[..last].as_chunks().0 {
            if picks.open.has_true() {
                let hits =
                    &rows_that_are(true, &test_where(test, rows, &picks.open)?) & &picks.open;
                picks.offer(result, &hits, true)?;
            }
        }
        picks.finish(&arguments[last])
    }))
}

pub(super) fn coalesce(mut draft: Draft) -> Result<Bound> {
    let all: Vec<_> = (0..draft.arguments.len()).collect();
    let data_type = unify(&mut draft, &all)?;
    let last = all.len() - 1;
    Ok(draft.infallible().lazy(data_type, move |arguments, rows| {
        let mut picks = Picks::new(rows);
        for candidate in &arguments[..last] {
            picks.offer(candidate, &picks.open.clone(), false)?;
        }
        picks.finish(&arguments[last])
    }))
}

/// Gathers each row's value from the branch that gives it.
struct Picks<'a> {
    rows: &'a Rows<'a>,
    /// The rows that have no value yet.
    open: BooleanBuffer,
    branches: Vec<ArrayRef>,
    /// For each row, a branch and a position in it.
    sources: Vec<(usize, usize)>,
}

impl<'a> Picks<'a> {
    fn new(rows: &'a Rows<'a>) -> Self {
        let (open, sources) = (BooleanBuffer::new_set(rows.len()), vec![(0, 0); rows.len()]);
        Self { rows, open, branches: Vec::new(), sources }
    }

    /// Runs a branch on the rows `own`. Unless `null_counts`, a row where it is null stays open.
    fn offer(&mut self, branch: &Bound, own: &BooleanBuffer, null_counts: bool) -> Result<()> {
        if !own.has_true() {
            return Ok(());
        }
        // A column or a constant is there already, so choosing its rows would only copy them.
        let is_ready = branch.as_column().is_some() || branch.as_constant().is_some();
        let values =
            if is_ready { branch.run(self.rows)? } else { branch.run(&self.rows.choose(own))? };
        for (place, row) in own.set_indices().enumerate() {
            let position = values.index(if is_ready { row } else { place });
            self.sources[row] = (self.branches.len(), position);
        }
        self.open = match values.array.logical_nulls().filter(|_| !null_counts) {
            Some(nulls) => BooleanBuffer::collect_bool(own.len(), |row| {
                own.value(row) && nulls.is_null(self.sources[row].1)
            }),
            None => &self.open & &!own,
        };
        self.branches.push(values.array);
        Ok(())
    }

    fn finish(mut self, otherwise: &Bound) -> Result<Operand> {
        self.offer(otherwise, &self.open.clone(), true)?;
        let branches: Vec<&dyn Array> = self.branches.iter().map(AsRef::as_ref).collect();
        Ok(Operand::column(match branches.as_slice() {
            _ if otherwise.data_type().is_null() => {
                new_null_array(otherwise.data_type(), self.rows.len())
            }
            [only] if only.len() == self.rows.len() => self.branches[0].clone(),
            _ => interleave(&branches, &self.sources)?,
        }))
    }
}
