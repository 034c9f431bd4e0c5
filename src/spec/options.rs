//! A pivot as the caller describes it, before any schema is known.

use arrow::datatypes::SchemaRef;

use super::{Names, Plan};
use crate::Result;
use crate::expr::Expr;
use crate::value::Value;

#[derive(Clone, Debug, Default)]
pub struct PivotSpec {
    pub on: Vec<Named>,
    pub top: Option<Top>,
    /// `None` is every column that the pivot does not otherwise use.
    pub index: Option<Vec<Named>>,
    pub values: Option<Vec<Named>>,
    pub agg: Agg,
    /// `None` discovers the keys.
    pub on_columns: Option<Vec<Listed>>,
    pub unlisted: Option<Unlisted>,
    pub fill: Option<Value>,
    pub sort: Sort,
    pub names: Names,
    pub totals: Totals,
    pub subtotals: bool,
    pub normalize: Option<Normalize>,
}

impl PivotSpec {
    /// Checks the spec against the input's schema.
    pub fn bind(&self, _input: &SchemaRef) -> Result<Plan> {
        todo!()
    }
}

/// A column or expression, with the name that it has in the result.
#[derive(Clone, Debug, PartialEq)]
pub struct Named {
    pub expr: Expr,
    pub name: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Top {
    pub count: usize,
    /// An expression over aggregates. `None` ranks by rows.
    pub by: Option<Expr>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Agg {
    /// Each cell takes its one row's value.
    #[default]
    None,
    /// Aggregates by name, each applied to each of `values`.
    Functions(Vec<String>),
    /// Expressions over aggregate calls.
    Measures(Vec<Named>),
}

/// One column of a static pivot.
#[derive(Clone, Debug, PartialEq)]
pub struct Listed {
    pub label: Option<String>,
    pub rule: Rule,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Rule {
    /// One value for each `on` column.
    Key(Vec<Value>),
    Predicate(Expr),
}

/// What becomes of a row that matches no listed column.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Unlisted {
    /// It feeds no cell, but its index key gets a row.
    #[default]
    Ignore,
    Drop,
    Error,
    Other,
}

/// Which axes are sorted by value. The others are in first-seen order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sort {
    pub rows: bool,
    pub columns: bool,
}

impl Default for Sort {
    fn default() -> Self {
        Self { rows: false, columns: true }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Totals {
    /// A last row, over all index keys.
    pub rows: bool,
    /// A last column for each measure, over all pivot keys.
    pub columns: bool,
}

/// The total that each cell is divided by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Normalize {
    All,
    /// Its row's.
    Index,
    /// Its column's.
    Columns,
}
