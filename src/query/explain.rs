//! A query as text: an operator a line, each above its inputs.

use std::fmt::{self, Display, Formatter};

use arrow::compute::SortOptions;

use super::Query;
use super::tree::{
    Aliased, Axis, Entry, GroupBy, Keys, Node, OrderBy, Pivot, Select, Selection, Star, Step, Test,
    Unpivot, UnpivotItem,
};
use crate::expr::Quoted;
use crate::types::type_name;

impl Display for Query {
    /// A CTE stands where it is scanned, or after the query if it is scanned more than once.
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut lines = Vec::new();
        self.describe(&self.root, 0, &mut lines);
        for (relation, usage) in self.relations.iter().zip(&self.usage) {
            if let Some(definition) = relation.definition.as_ref().filter(|_| usage.scans > 1) {
                lines.push(format!("With {}", Quoted(&relation.name)));
                self.describe(definition, 1, &mut lines);
            }
        }
        f.write_str(&lines.join("\n"))
    }
}

impl Query {
    #[recursive::recursive]
    fn describe(&self, node: &Node, mut indent: usize, lines: &mut Vec<String>) {
        let own = match &node.step {
            Step::Scan(at) => match &self.relations[*at].definition {
                Some(definition) if self.usage[*at].scans == 1 => {
                    return self.describe(definition, indent, lines);
                }
                _ => vec![format!("Scan {}", Quoted(&self.relations[*at].name))],
            },
            Step::Values(rows) => vec![format!("Values rows={}", rows.len())],
            Step::Rename(names) => vec![format!("Rename {}", quoted(names))],
            Step::Select(select) => select.describe(),
            Step::Pivot(pivot) => {
                let kind = if node.step.is_dynamic() { "dynamic" } else { "static" };
                vec![format!("Pivot {kind} {pivot}")]
            }
            Step::Unpivot(unpivot) => vec![format!("Unpivot {unpivot}")],
            Step::Union => vec!["UnionAll".into()],
        };
        for line in own {
            lines.push(format!("{}{line}", "  ".repeat(indent)));
            indent += 1;
        }
        node.inputs.iter().for_each(|input| self.describe(input, indent, lines));
    }
}

impl Select {
    /// A line for each clause, the last to act first.
    fn describe(&self) -> Vec<String> {
        let order = self.order_by.as_ref().map(|order_by| match order_by {
            OrderBy::All(options) => format!("ALL{}", direction(*options)),
            OrderBy::These(keys) => {
                list(keys.iter().map(|(key, way)| format!("{key}{}", direction(*way))))
            }
        });
        let groups = self.is_grouped().then(|| match &self.group_by {
            Some(GroupBy::All) => "ALL".into(),
            Some(GroupBy::These(keys)) => list(keys),
            None => String::new(),
        });
        let lines = [
            self.limit.as_ref().map(|count| format!("Limit {count}")),
            self.offset.as_ref().map(|count| format!("Offset {count}")),
            order.map(|keys| format!("Sort {keys}")),
            self.distinct.then(|| "Distinct".into()),
            self.items.as_ref().map(|items| format!("Project {}", list(items))),
            self.having.as_ref().map(|test| format!("Filter {test}")),
            groups.map(|keys| format!("Aggregate group_by=[{keys}]")),
            self.filter.as_ref().map(|test| format!("Filter {test}")),
        ];
        lines.into_iter().flatten().collect()
    }
}

impl Display for Pivot {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "on=[{}] using=[{}]", list(&self.on), list(&self.using))?;
        self.group_by.iter().try_for_each(|groups| write!(f, " group_by=[{}]", list(groups)))?;
        self.default.iter().try_for_each(|default| write!(f, " default={default}"))
    }
}

impl Display for Axis {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&tuple(&self.exprs))?;
        match &self.keys {
            Keys::Discovered(None) => Ok(()),
            Keys::Discovered(Some(options)) => write!(f, " sorted{}", direction(*options)),
            Keys::Listed(entries) => write!(f, " IN ({})", list(entries)),
            Keys::Subquery => f.write_str(" IN subquery"),
        }
    }
}

impl Display for Entry {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let item = match &self.test {
            Test::Key(values) => tuple(values),
            Test::Predicate(test) => test.to_string(),
        };
        Aliased { item, alias: self.alias.clone() }.fmt(f)
    }
}

impl Display for Unpivot {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let nulls = if self.include_nulls { "include" } else { "exclude" };
        let (on, name, values) = (list(&self.items), Quoted(&self.name), quoted(&self.values));
        write!(f, "on=[{on}] name={name} values=[{values}] nulls={nulls}")
    }
}

impl Display for UnpivotItem {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&tuple(self.parts()))
    }
}

impl<T: Display> Display for Aliased<T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.item.fmt(f)?;
        self.alias.iter().try_for_each(|alias| write!(f, " AS {}", Quoted(alias)))
    }
}

impl Display for Selection {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Expr(expr) => expr.fmt(f),
            Self::Star(star) => star.fmt(f),
        }
    }
}

impl Display for Star {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match &self.pattern {
            Some(pattern) => write!(f, "COLUMNS('{pattern}')")?,
            None if self.exclude.is_empty() => f.write_str("*")?,
            None => write!(f, "* EXCLUDE ({})", list(&self.exclude))?,
        }
        self.cast.iter().try_for_each(|(to, _)| write!(f, " cast to {}", type_name(to)))
    }
}

fn direction(options: SortOptions) -> String {
    let nulls = if options.nulls_first { " NULLS FIRST" } else { "" };
    format!("{}{nulls}", if options.descending { " DESC" } else { "" })
}

fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

fn quoted(names: &[String]) -> String {
    list(names.iter().map(|name| Quoted(name)))
}

fn tuple(parts: &[impl Display]) -> String {
    if parts.len() == 1 { list(parts) } else { format!("({})", list(parts)) }
}
