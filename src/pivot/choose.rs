//! Chooses the keys that get a column, and their order.

use arrow::array::{ArrayRef, UInt32Array};
use arrow::compute::{SortOptions, take};

use super::Pivot;
use super::view::View;
use crate::Result;
use crate::arrays::{canonical_floats, in_pieces};
use crate::expr::Bound;
use crate::keys::{KeyTable, sorted_order, sorted_order_by};
use crate::spec::{Columns, Heading, Plan};

pub struct Chosen {
    /// The slot of each [`Heading::Key`].
    pub slots: Vec<u32>,
}

impl Chosen {
    pub fn new(pivot: &Pivot) -> Result<Self> {
        pivot.check_usable()?;
        let Pivot { program, on, .. } = pivot;
        let sorted = || sorted_order(&program.sortable(program.on(), &on.keys()?)?, on.count());
        let slots = match &program.plan.columns {
            Columns::Top { count, by } => top(pivot, Self { slots: sorted()? }, *count, by)?,
            Columns::Discovered if program.plan.sort.columns => sorted()?,
            _ => (0..on.count() as u32).collect(),
        };
        Ok(Self { slots })
    }

    pub fn headings(&self, plan: &Plan) -> Vec<Heading> {
        plan.with_extra_headings(match &plan.columns {
            Columns::Listed(listing) => listing.order.clone(),
            _ => (0..self.slots.len()).map(Heading::Key).collect(),
        })
    }

    pub fn plain_keys(&self, on: &KeyTable) -> Result<Vec<ArrayRef>> {
        let slots = UInt32Array::from(self.slots.clone());
        let in_order = |keys: &ArrayRef| {
            in_pieces(slots.len(), |at| Ok(take(keys, &slots.slice(at.start, at.len()), None)?))
        };
        on.keys()?.iter().map(in_order).collect()
    }
}

/// The slots with the greatest `by`. Ties keep the order of `all`.
fn top(pivot: &Pivot, all: Chosen, count: usize, by: &Bound) -> Result<Vec<u32>> {
    let scores = canonical_floats(&View::column_totals(pivot, &all, by)?)?;
    let greatest_first = SortOptions { descending: true, nulls_first: false };
    let ranked = sorted_order_by(&[scores], &[greatest_first], all.slots.len())?;
    Ok(ranked.into_iter().take(count).map(|at| all.slots[at as usize]).collect())
}
