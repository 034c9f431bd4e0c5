//! A query as a tree of operators, before any schema is known.

use arrow::compute::SortOptions;
use arrow::datatypes::DataType;
use regex::Regex;

use crate::expr::{Expr, Place};

/// A table or a CTE. A CTE reads only the relations that come before it.
#[derive(Debug)]
pub struct Relation {
    pub name: String,
    /// `None` for a table that the caller supplies.
    pub definition: Option<Node>,
}

#[derive(Debug)]
pub struct Node {
    pub step: Step,
    pub inputs: Vec<Node>,
    /// The name that may qualify its columns in the node above.
    pub alias: Option<String>,
    pub place: Place,
    pub depth: Depth,
}

/// The most that lies on one path from a node down to a table, through CTEs too.
#[derive(Clone, Copy, Debug, Default)]
pub struct Depth {
    pub steps: usize,
    pub dynamic_pivots: usize,
}

#[derive(Debug)]
pub enum Step {
    /// One of the query's relations.
    Scan(usize),
    /// Rows of constants. A SELECT without FROM reads one row of none.
    Values(Vec<Vec<Expr>>),
    /// New names for the first columns.
    Rename(Vec<String>),
    Select(Box<Select>),
    /// Its inputs are the rows, then the subquery of each [`Keys::Subquery`].
    Pivot(Box<Pivot>),
    Unpivot(Box<Unpivot>),
    Union,
}

/// The clauses of a SELECT, in the order in which they act.
#[derive(Debug, Default)]
pub struct Select {
    pub filter: Option<Expr>,
    pub group_by: Option<GroupBy>,
    pub having: Option<Expr>,
    /// `None` leaves the columns as they are.
    pub items: Option<Vec<Aliased<Selection>>>,
    pub distinct: bool,
    pub order_by: Option<OrderBy>,
    pub offset: Option<Expr>,
    pub limit: Option<Expr>,
}

#[derive(Debug)]
pub enum GroupBy {
    All,
    These(Vec<Expr>),
}

#[derive(Debug)]
pub enum OrderBy {
    All(SortOptions),
    These(Vec<(Expr, SortOptions)>),
}

#[derive(Debug)]
pub struct Aliased<T> {
    pub item: T,
    pub alias: Option<String>,
}

#[derive(Debug)]
pub enum Selection {
    Expr(Expr),
    Star(Star),
}

/// `*`, `* EXCLUDE (...)` or `COLUMNS(...)`.
#[derive(Clone, Debug, Default)]
pub struct Star {
    pub table: Option<String>,
    pub pattern: Option<Regex>,
    pub exclude: Vec<Expr>,
    /// The type that each column is cast to, and whether a failure gives null.
    pub cast: Option<(DataType, bool)>,
    pub place: Place,
}

#[derive(Debug)]
pub struct Pivot {
    /// The columns are the cross product of the axes, the first slowest.
    pub on: Vec<Axis>,
    pub using: Vec<Aliased<Expr>>,
    /// `None` is every column that `on` and `using` do not use.
    pub group_by: Option<Vec<Expr>>,
    pub default: Option<Expr>,
    pub layout: Layout,
}

/// The order and names of a pivot's columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// SQL's: key by key, as `label_aggregate`. A name that is taken gets a suffix.
    KeyFirst,
    /// LiveQL's: aggregate by aggregate, as `aggregate_label`. A name that is taken is an error.
    AggregateFirst,
}

#[derive(Debug)]
pub struct Axis {
    /// One expression, or a tuple's. There may be none if all entries are predicates.
    pub exprs: Vec<Expr>,
    pub keys: Keys,
}

#[derive(Debug)]
pub enum Keys {
    /// Those in the data, sorted by value with these options, or else by their labels.
    Discovered(Option<SortOptions>),
    Listed(Vec<Entry>),
    Subquery,
}

#[derive(Debug)]
pub struct Entry {
    pub test: Test,
    pub alias: Option<String>,
    pub place: Place,
}

#[derive(Debug)]
pub enum Test {
    /// A constant for each expression of the axis.
    Key(Vec<Expr>),
    Predicate(Expr),
}

#[derive(Debug)]
pub struct Unpivot {
    /// Each has a part for each of `values`, once its stars are expanded.
    pub items: Vec<Aliased<UnpivotItem>>,
    pub name: String,
    pub values: Vec<String>,
    pub include_nulls: bool,
}

#[derive(Debug)]
pub enum UnpivotItem {
    /// A star here stands for an item for each of its columns.
    Single(Selection),
    Tuple(Vec<Selection>),
}

impl Node {
    pub fn new(step: Step, inputs: Vec<Self>, place: Place) -> Self {
        let most = |of: fn(Depth) -> usize| inputs.iter().map(|input| of(input.depth)).max();
        let depth = Depth {
            steps: most(|depth| depth.steps).unwrap_or(0) + 1,
            dynamic_pivots: most(|depth| depth.dynamic_pivots).unwrap_or(0)
                + usize::from(step.is_dynamic()),
        };
        Self { step, inputs, alias: None, place, depth }
    }
}

impl Step {
    /// Whether its columns depend on the data.
    pub fn is_dynamic(&self) -> bool {
        let is_listed = |axis: &Axis| matches!(axis.keys, Keys::Listed(_));
        matches!(self, Self::Pivot(pivot) if !pivot.on.iter().all(is_listed))
    }
}

impl Select {
    /// The expressions of every clause that can name a column.
    pub fn exprs(&self) -> impl Iterator<Item = &Expr> {
        let groups = match &self.group_by {
            Some(GroupBy::These(groups)) => groups.as_slice(),
            _ => &[],
        };
        let order = match &self.order_by {
            Some(OrderBy::These(keys)) => keys.as_slice(),
            _ => &[],
        };
        let items = self.items.iter().flatten().filter_map(|item| item.item.as_expr());
        let tests = self.filter.iter().chain(&self.having);
        items.chain(tests).chain(groups).chain(order.iter().map(|(key, _)| key))
    }

    /// Whether it compares columns that it does not name: all of them, or one by its position.
    pub fn needs_whole_rows(&self) -> bool {
        let by_position = match &self.order_by {
            Some(OrderBy::These(keys)) => keys.iter().any(|key| matches!(key.0, Expr::Literal(_))),
            other => other.is_some(),
        };
        by_position || self.distinct || self.is_grouped()
    }

    pub fn changes_nothing(&self) -> bool {
        let rows = [&self.filter, &self.offset, &self.limit];
        rows.iter().all(|clause| clause.is_none())
            && self.items.is_none()
            && self.order_by.is_none()
            && !self.needs_whole_rows()
    }

    pub fn is_grouped(&self) -> bool {
        self.group_by.is_some() || self.aggregates()
    }

    pub fn aggregates(&self) -> bool {
        self.having.is_some() || self.exprs().any(Expr::has_aggregate)
    }
}

impl Selection {
    pub fn as_expr(&self) -> Option<&Expr> {
        match self {
            Self::Expr(expr) => Some(expr),
            Self::Star(_) => None,
        }
    }
}

impl Pivot {
    /// The expressions that make the cells, which is all but GROUP BY's.
    pub fn exprs(&self) -> impl Iterator<Item = &Expr> {
        let on = self.on.iter().flat_map(|axis| axis.exprs.iter().chain(axis.predicates()));
        on.chain(self.using.iter().map(|aggregate| &aggregate.item))
    }
}

impl Axis {
    pub fn predicates(&self) -> impl Iterator<Item = &Expr> {
        let entries = match &self.keys {
            Keys::Listed(entries) => entries.as_slice(),
            _ => &[],
        };
        entries.iter().filter_map(|entry| match &entry.test {
            Test::Predicate(test) => Some(test),
            Test::Key(_) => None,
        })
    }
}

impl UnpivotItem {
    pub fn parts(&self) -> &[Selection] {
        match self {
            Self::Single(part) => std::slice::from_ref(part),
            Self::Tuple(parts) => parts,
        }
    }
}
