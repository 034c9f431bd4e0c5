//! A pivot as the caller describes it, before any schema is known.

use std::fmt;

use super::{ExtraNames, Fill, Names};
use crate::expr::{Expr, Quoted};
use crate::value::Value;
use crate::{Error, Result};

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
    pub fill: Option<Fill>,
    pub sort: Sort,
    pub names: Names,
    pub totals: Totals,
    pub subtotals: bool,
    pub normalize: Option<Normalize>,
    pub extra_names: ExtraNames,
    /// Keeps to names that a case-blind database can hold.
    pub portable: bool,
}

impl PivotSpec {
    pub(super) fn listed(&self) -> &[Listed] {
        self.on_columns.as_deref().unwrap_or_default()
    }

    pub(super) fn has_total_rows(&self, index_columns: usize) -> bool {
        (self.totals.rows && index_columns > 0) || (self.subtotals && index_columns > 1)
    }
}

/// A column or expression, with the name that it has in the result.
#[derive(Clone, Debug, PartialEq)]
pub struct Named {
    pub expr: Expr,
    pub name: String,
}

impl Named {
    /// The column of exactly this name.
    pub fn column(name: impl Into<String>) -> Self {
        let name = name.into();
        Self { expr: Expr::Column(name.clone()), name }
    }

    /// The name, if this is what [`Named::column`] makes.
    pub fn as_column(&self) -> Option<&str> {
        matches!(&self.expr, Expr::Column(name) if *name == self.name).then_some(&self.name)
    }
}

/// As text that parses back to it: `year(ts) AS year`.
impl fmt::Display for Named {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.expr.default_name() == self.name {
            true => write!(f, "{}", self.expr),
            false => write!(f, "{} AS {}", self.expr, Quoted(&self.name)),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Top {
    pub count: usize,
    /// An expression over aggregates. `None` ranks by rows.
    pub by: Option<Expr>,
}

impl Top {
    pub fn new(count: i64, by: Option<Expr>) -> Result<Self> {
        match usize::try_from(count) {
            Ok(count @ 1..) => Ok(Self { count, by }),
            _ => Err(Error::Spec(format!("pv.top keeps 1 key or more, not {count}"))),
        }
    }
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
