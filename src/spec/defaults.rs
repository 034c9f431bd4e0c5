//! Which columns a pivot reads, and what `index` and `values` are when left out. Only the names
//! of the columns matter here, so this is known before any column is converted.

use std::borrow::Cow;

use arrow::datatypes::Schema;

use super::{Agg, Named, PivotSpec, Rule};
use crate::aggregate::Function;
use crate::expr::{Aggregate, Binder, Expr};

/// What a pivot needs from one table.
pub struct Selection {
    /// With `index` and `values` spelled out, so that it means the same on just these columns.
    pub spec: PivotSpec,
    /// Ascending.
    pub positions: Vec<usize>,
    /// False if the spec names a column that the table lacks or has twice.
    pub is_complete: bool,
}

impl PivotSpec {
    /// The first `row_labels` columns, such as a pandas index, are never default `values`.
    pub fn select(&self, columns: &Schema, row_labels: usize) -> Selection {
        let binder = Binder::new(columns);
        let spec = self.spelled_out(&binder, row_labels).into_owned();
        let usage = Usage::of(&binder, spec.expressions());
        let positions = (0..usage.used.len()).filter(|&position| usage.used[position]).collect();
        Selection { positions, is_complete: usage.is_complete, spec }
    }

    /// `values` stays `None` only if it cannot be told, which is an error.
    pub(super) fn spelled_out(&self, binder: &Binder, row_labels: usize) -> Cow<'_, Self> {
        let mut spec = Cow::Borrowed(self);
        if self.values.is_none() && !self.agg.needs_values() {
            spec.to_mut().values = Some(Vec::new());
        } else if let (None, Some(index)) = (&self.values, &self.index) {
            let keys = self.on.iter().chain(index).map(|named| &named.expr);
            spec.to_mut().values = Some(Usage::of(binder, keys).rest(row_labels));
        }
        if self.index.is_none() && spec.values.is_some() {
            spec.to_mut().index = Some(Usage::of(binder, self.expressions()).rest(0));
        }
        spec
    }

    /// The columns to assume before there is any data: those that it names, and one to be the
    /// default `values` if it needs any.
    pub fn assumed_columns(&self) -> Vec<String> {
        let mut seen = foldhash::HashSet::default();
        let value = (self.values.is_none() && self.agg.needs_values()).then_some("");
        let names = self.expressions().flat_map(Expr::column_names).chain(value);
        names.filter(|name| seen.insert(*name)).map(str::to_owned).collect()
    }

    fn expressions(&self) -> impl Iterator<Item = &Expr> {
        let measures = match &self.agg {
            Agg::Measures(measures) => measures.as_slice(),
            Agg::None | Agg::Functions(_) => &[],
        };
        let predicates = self.listed().iter().filter_map(|listed| match &listed.rule {
            Rule::Predicate(predicate) => Some(predicate),
            Rule::Key(_) => None,
        });
        (self.on.iter().chain(measures))
            .chain([&self.index, &self.values].into_iter().flatten().flatten())
            .map(|named| &named.expr)
            .chain(predicates)
            .chain(self.top.iter().flat_map(|top| &top.by))
    }
}

impl Agg {
    pub(super) fn needs_values(&self) -> bool {
        match self {
            Self::None => true,
            Self::Functions(names) => names.iter().any(|name| !counts_rows(name)),
            Self::Measures(_) => false,
        }
    }
}

pub fn counts_rows(aggregate: &str) -> bool {
    Aggregate::named(aggregate, None).is_ok_and(|call| call.function == Function::Len)
}

struct Usage<'a> {
    columns: &'a Schema,
    used: Vec<bool>,
    is_complete: bool,
}

impl<'a> Usage<'a> {
    fn of<'e>(binder: &Binder<'a>, exprs: impl Iterator<Item = &'e Expr>) -> Self {
        let columns = binder.schema();
        let mut usage =
            Self { columns, used: vec![false; columns.fields().len()], is_complete: true };
        for part in exprs.flat_map(Expr::walk) {
            let found = match part {
                Expr::Column(name) => binder.names().find_exactly(name),
                Expr::Identifier(identifier) => binder.names().find(&identifier.name),
                _ => continue,
            };
            match found {
                Ok(position) => usage.used[position] = true,
                Err(_) => usage.is_complete = false,
            }
        }
        usage
    }

    /// The names of the unused columns, from `start` on, each once.
    fn rest(&self, start: usize) -> Vec<Named> {
        let fields = self.columns.fields().iter().zip(&self.used).skip(start);
        let mut seen = foldhash::HashSet::default();
        let names = fields.filter(|(_, used)| !**used).map(|(field, _)| field.name());
        names.filter(|name| seen.insert(*name)).map(Named::column).collect()
    }
}
