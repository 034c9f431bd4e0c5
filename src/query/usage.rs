//! Which columns of each table a query can need. It goes by names alone, because even the type of
//! a pandas column is only known once the column has been converted.

use foldhash::HashSet;

use super::tree::{Aliased, Node, Relation, Select, Selection, Star, Step};
use crate::expr::Expr;

#[derive(Debug, Default)]
pub(super) struct Usage {
    /// How many nodes read the relation.
    pub scans: usize,
    needs: Needs,
}

/// A set of columns. It may hold more than are needed, never fewer.
#[derive(Clone, Debug, Default)]
struct Needs {
    /// In lower case.
    names: HashSet<String>,
    stars: Vec<Wanted>,
    everything: bool,
}

/// The columns of a [`Star`].
#[derive(Clone, Debug)]
struct Wanted {
    pattern: Option<regex::Regex>,
    excluded: HashSet<String>,
}

/// Each column is tried against each star, so past this many all columns count as needed.
const MAX_STARS: usize = 16;

impl Usage {
    pub fn of(relations: &[Relation], root: &Node) -> Vec<Self> {
        let mut usage: Vec<_> = relations.iter().map(|_| Self::default()).collect();
        visit(root, Needs::everything(), &mut usage);
        for (at, relation) in relations.iter().enumerate().rev() {
            if let Some(definition) = relation.definition.as_ref().filter(|_| usage[at].scans > 0) {
                visit(definition, std::mem::take(&mut usage[at].needs), &mut usage);
            }
        }
        usage
    }

    pub fn columns(&self, names: &[String]) -> Vec<usize> {
        (0..names.len()).filter(|&at| self.needs.contains(&names[at])).collect()
    }
}

/// Records what `node` reads, given what is needed of its own columns.
#[recursive::recursive]
fn visit(node: &Node, above: Needs, usage: &mut [Usage]) {
    let mut below = match &node.step {
        Step::Scan(relation) => {
            usage[*relation].scans += 1;
            return usage[*relation].needs.merge(above);
        }
        Step::Select(select) => select_needs(select, above),
        Step::Pivot(pivot) if let Some(groups) = &pivot.group_by => {
            Needs::default().with_exprs(pivot.exprs().chain(groups))
        }
        Step::Unpivot(unpivot) => above
            .before_suffixes()
            .with_selections(unpivot.items.iter().flat_map(|item| item.item.parts())),
        _ => Needs::everything(),
    };
    for input in &node.inputs {
        visit(input, std::mem::replace(&mut below, Needs::everything()), usage);
    }
}

fn select_needs(select: &Select, above: Needs) -> Needs {
    let needs = match &select.items {
        None if select.needs_whole_rows() => Needs::everything(),
        None => above,
        // A star passes its columns on, so only those that are named above it matter.
        Some(items) if above.is_only_names() && !select.needs_whole_rows() => {
            let renamed = items.iter().filter(|item| item.alias.is_some());
            let passed =
                if items.iter().any(is_star) { above.before_suffixes() } else { Needs::default() };
            passed.with_selections(renamed.map(|item| &item.item))
        }
        Some(items) => Needs::default().with_selections(items.iter().map(|item| &item.item)),
    };
    needs.with_exprs(select.exprs())
}

fn is_star(item: &Aliased<Selection>) -> bool {
    matches!(item.item, Selection::Star(_))
}

impl Needs {
    fn everything() -> Self {
        Self { everything: true, ..Self::default() }
    }

    fn is_only_names(&self) -> bool {
        !self.everything && self.stars.is_empty()
    }

    /// A step may have made the name `a_1` of a column `a`, if that name was taken.
    fn before_suffixes(mut self) -> Self {
        let stems = self.names.iter().filter_map(|name| name.rsplit_once('_'));
        let stems = stems.filter(|(_, suffix)| suffix.parse::<usize>().is_ok());
        let stems: Vec<_> = stems.map(|(stem, _)| stem.to_owned()).collect();
        self.names.extend(stems);
        self
    }

    fn with_exprs<'a>(mut self, exprs: impl Iterator<Item = &'a Expr>) -> Self {
        self.names.extend(exprs.flat_map(Expr::column_names).map(str::to_lowercase));
        self
    }

    fn with_selections<'a>(mut self, selections: impl Iterator<Item = &'a Selection>) -> Self {
        for selection in selections {
            match selection {
                Selection::Expr(expr) => self = self.with_exprs(std::iter::once(expr)),
                Selection::Star(Star { pattern, exclude, .. }) => {
                    let excluded = exclude.iter().map(Expr::default_name).collect();
                    self.stars.push(Wanted { pattern: pattern.clone(), excluded });
                }
            }
        }
        self
    }

    fn merge(&mut self, other: Self) {
        self.everything |= other.everything;
        self.names.extend(other.names);
        self.stars.extend(other.stars);
        if self.stars.len() > MAX_STARS {
            *self = Self::everything();
        }
    }

    fn contains(&self, name: &str) -> bool {
        let wants = |star: &Wanted| {
            !star.excluded.contains(name)
                && star.pattern.as_ref().is_none_or(|pattern| pattern.is_match(name))
        };
        self.everything || self.stars.iter().any(wants) || self.names.contains(&name.to_lowercase())
    }
}
