//! PIVOT, in both its syntaxes.

use arrow::compute::SortOptions;
use sqlparser::tokenizer::{Location, Token};

use super::{Parsed, Statement, error_at};
use crate::expr::{Expr, Operator};
use crate::query::tree::{
    Aliased, Axis, Entry, GroupBy, Keys, Layout, Node, Pivot, Select, Selection, Step, Test,
};
use crate::value::Value;

impl Statement<'_, '_> {
    /// `source [ON axis, ...] [USING aggregate, ...] [GROUP BY column, ...]`.
    pub(super) fn simplified_pivot(&mut self, at: Location) -> Parsed<Node> {
        let mut inputs = vec![self.source()?];
        let on = self.clause("ON", |this| this.list(|this| this.axis(&mut inputs)))?;
        let using = self.clause("USING", Self::aggregates)?;
        let group_by = self.pivot_groups()?;
        let step = match (on, using, group_by) {
            (None, None, None) => return self.expected("ON, USING or GROUP BY"),
            (None, using, groups) => {
                plain_aggregate(using.unwrap_or_default(), groups.unwrap_or_default())
            }
            (Some(on), using, group_by) => {
                let using = using.unwrap_or_else(|| vec![count_rows()]);
                Step::Pivot(Box::new(Pivot {
                    on,
                    using,
                    group_by,
                    default: None,
                    layout: Layout::KeyFirst,
                }))
            }
        };
        self.node(step, inputs, at)
    }

    /// `(aggregate, ... FOR axis ... [GROUP BY column, ...] [DEFAULT ON NULL (value)])`.
    pub(super) fn pivot_clause(&mut self, input: Node, at: Location) -> Parsed<Node> {
        let mut inputs = vec![input];
        let pivot = self.parenthesized(|this| {
            let using = this.aggregates()?;
            this.expect("FOR")?;
            let mut on = vec![this.listed_axis(&mut inputs)?];
            while !matches!(this.token(0), Token::RParen | Token::EOF)
                && !this.is_word(0, "GROUP DEFAULT")
            {
                on.push(this.listed_axis(&mut inputs)?);
            }
            let mut default = this.pivot_default()?;
            let group_by = this.pivot_groups()?;
            if default.is_none() {
                default = this.pivot_default()?;
            }
            Ok(Pivot { on, using, group_by, default, layout: Layout::KeyFirst })
        })?;
        self.node(Step::Pivot(Box::new(pivot)), inputs, at)
    }

    pub(super) fn aggregates(&mut self) -> Parsed<Vec<Aliased<Expr>>> {
        self.list(|this| this.aliased(Self::expression))
    }

    pub(super) fn pivot_groups(&mut self) -> Parsed<Option<Vec<Expr>>> {
        self.clause("GROUP BY", |this| {
            if this.is_word(0, "ALL") {
                return this.expected("columns (leave GROUP BY out to group by all the others)");
            }
            Ok(this.list(|this| this.one_or_more(Self::column))?.concat())
        })
    }

    fn pivot_default(&mut self) -> Parsed<Option<Expr>> {
        self.clause("DEFAULT ON NULL", |this| this.parenthesized(Self::expression))
    }

    /// `expression [IN (...)]`. A subquery is added to `inputs`.
    fn axis(&mut self, inputs: &mut Vec<Node>) -> Parsed<Axis> {
        let exprs = self.axis_exprs()?;
        let keys = self.clause("IN", |this| this.keys(&exprs, inputs))?;
        Ok(Axis { exprs, keys: keys.unwrap_or(Keys::Discovered(None)) })
    }

    fn listed_axis(&mut self, inputs: &mut Vec<Node>) -> Parsed<Axis> {
        let exprs = self.axis_exprs()?;
        self.expect("IN")?;
        Ok(Axis { keys: self.keys(&exprs, inputs)?, exprs })
    }

    fn axis_exprs(&mut self) -> Parsed<Vec<Expr>> {
        let at = self.parser.location();
        let exprs = self.tuple_or(|this| this.parser.expression_before_in())?;
        match exprs.iter().find(|expr| matches!(expr, Expr::Literal(_))) {
            Some(constant) => Err(error_at(
                at,
                format!(
                    "cannot pivot on the constant {constant}. A column's name goes in double quotes"
                ),
            )),
            None => Ok(exprs),
        }
    }

    /// `(value [AS alias], ...)`, `(subquery)` or `(ANY [ORDER BY ...])`.
    fn keys(&mut self, on: &[Expr], inputs: &mut Vec<Node>) -> Parsed<Keys> {
        self.parenthesized(|this| {
            if this.at_query() {
                inputs.push(this.query()?);
                Ok(Keys::Subquery)
            } else if this.is_word(0, "ANY")
                && (*this.token(1) == Token::RParen || this.is_word(1, "ORDER"))
            {
                this.expect("ANY")?;
                this.clause("ORDER BY", |this| this.key_order(on)).map(Keys::Discovered)
            } else {
                this.list(|this| this.entry(on.len())).map(Keys::Listed)
            }
        })
    }

    fn key_order(&mut self, on: &[Expr]) -> Parsed<SortOptions> {
        let at = self.parser.location();
        let by = self.expression()?;
        match on {
            [on] if on.default_name().to_lowercase() == by.default_name().to_lowercase() => {
                self.sort_options()
            }
            _ => Err(error_at(
                at,
                "ANY is ordered only by its own column. Use a subquery in its place",
            )),
        }
    }

    fn entry(&mut self, width: usize) -> Parsed<Entry> {
        let at = self.parser.location();
        let values: Vec<_> =
            self.tuple_or(Self::expression)?.into_iter().map(word_as_text).collect();
        if values.len() != width {
            let message =
                format!("each entry needs a value for each column: {width}, not {}", values.len());
            return Err(error_at(at, message));
        }
        Ok(Entry { test: Test::Key(values), alias: self.alias()?, place: self.parser.place_at(at) })
    }
}

/// Among listed values, a bare word is a string.
pub(super) fn word_as_text(expr: Expr) -> Expr {
    match expr {
        Expr::Identifier(word) if word.table.is_none() => Expr::literal(Value::Text(word.name)),
        other => other,
    }
}

fn count_rows() -> Aliased<Expr> {
    let count = Operator::Aggregate { name: "count_star".into(), distinct: false, filtered: false };
    Aliased { item: Expr::call(count, Vec::new()), alias: None }
}

/// A PIVOT without ON is a SELECT of its groups and aggregates.
fn plain_aggregate(using: Vec<Aliased<Expr>>, groups: Vec<Expr>) -> Step {
    let items =
        groups.iter().map(|group| Aliased { item: group.clone(), alias: None }).chain(using);
    let items = items.map(|Aliased { item, alias }| Aliased { item: Selection::Expr(item), alias });
    let items = Some(items.collect());
    Step::Select(Box::new(Select {
        items,
        group_by: Some(GroupBy::These(groups)),
        ..Select::default()
    }))
}
