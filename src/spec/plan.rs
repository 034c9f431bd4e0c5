//! A pivot that is bound to a schema and known to be valid: all that the engine needs.

use std::collections::BTreeSet;

use arrow::array::ArrayRef;
use arrow::datatypes::SchemaRef;

use super::{Naming, Normalize, Sort, Totals, Unlisted};
use crate::expr::{Aggregate, Bound};

#[derive(Clone, Debug)]
pub struct Plan {
    pub input: SchemaRef,
    /// Each one's field is as the result has it, but for the nulls of total rows.
    pub index: Vec<Bound>,
    /// With no `on` and no listed columns there is one key, the empty one: a plain GROUP BY.
    pub on: Vec<Bound>,
    pub columns: Columns,
    /// The distinct aggregate calls of all measures, and of [`Columns::Top`].
    pub calls: Vec<Aggregate<Bound>>,
    pub measures: Vec<Measure>,
    /// `rows` is set whenever there are subtotals.
    pub sort: Sort,
    pub totals: Totals,
    pub subtotals: bool,
    pub normalize: Option<Normalize>,
    /// The default suits a front end that names its own columns.
    pub naming: Naming,
}

/// Where the result's columns come from.
#[derive(Clone, Debug)]
pub enum Columns {
    /// One for each key in the data.
    Discovered,
    /// The `count` keys with the greatest `by`, an expression over the calls; then `other`.
    Top {
        count: usize,
        by: Bound,
    },
    Listed(Listing),
}

#[derive(Clone, Debug)]
pub struct Listing {
    /// An array for each `on` column, of its decoded type, with a row for each key. None twice.
    pub keys: Vec<ArrayRef>,
    pub predicates: Vec<Bound>,
    /// The keys and predicates, each once, in the caller's order.
    pub order: Vec<Heading>,
    pub unlisted: Unlisted,
}

/// What a column of cells stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Heading {
    /// A row of the listed or discovered keys.
    Key(usize),
    Predicate(usize),
    Other,
    Total,
}

#[derive(Clone, Debug)]
pub struct Measure {
    pub name: String,
    /// Over the plan's calls. Normalized cells are float64; others have this expression's type.
    pub expr: Bound,
    /// One value of the cells' type, not null, which replaces nulls.
    pub fill: Option<ArrayRef>,
}

impl Measure {
    /// A `fill` of null is none.
    pub fn new(name: String, expr: Bound, fill: Option<ArrayRef>) -> Self {
        Self { name, expr, fill: fill.filter(|fill| fill.logical_null_count() == 0) }
    }
}

impl Plan {
    pub fn has_total_rows(&self) -> bool {
        self.totals.rows || (self.subtotals && self.index.len() > 1)
    }

    /// The input's columns that some expressions read, each once and in order.
    pub fn columns_read<'a>(&self, exprs: impl Iterator<Item = &'a Bound>) -> Vec<Bound> {
        let read: BTreeSet<_> = exprs.flat_map(Bound::columns).collect();
        read.into_iter().map(|at| Bound::column(at, self.input.fields()[at].clone())).collect()
    }

    /// The result's headings, given those of its own keys and predicates.
    pub fn with_extra_headings(&self, mut headings: Vec<Heading>) -> Vec<Heading> {
        let has_other = match &self.columns {
            Columns::Discovered => false,
            Columns::Top { .. } => true,
            Columns::Listed(listing) => listing.unlisted == Unlisted::Other,
        };
        headings.extend(has_other.then_some(Heading::Other));
        headings.extend(self.totals.columns.then_some(Heading::Total));
        headings
    }
}
