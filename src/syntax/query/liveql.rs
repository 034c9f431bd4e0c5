//! LiveQL's pivot query.

use sqlparser::tokenizer::Token;

use super::pivot::word_as_text;
use super::{Parsed, Statement, error_at};
use crate::expr::{Expr, Operator};
use crate::query::tree::{Axis, Entry, Keys, Layout, Node, Pivot, Select, Step, Test};
use crate::value::Value;

impl Statement<'_, '_> {
    /// `SELECT * FROM table [WHERE test] PIVOT aggregate, ... [FOR column] VALUES [entry, ...]
    /// [GROUP BY column, ...]`.
    pub(super) fn live_query(&mut self) -> Parsed<Node> {
        let input = self.live_input()?;
        let at = self.parser.location();
        self.refuse_other_clauses()?;
        self.expect("PIVOT")?;
        let mut using = self.aggregates()?;
        let unnamed = using.iter_mut().filter(|aggregate| aggregate.alias.is_none());
        unnamed.zip(0..).for_each(|(aggregate, n)| aggregate.alias = Some(format!("expr_{n}")));

        let column = self.clause("FOR", Self::column)?;
        self.expect("VALUES")?;
        self.expect_token(Token::LBracket)?;
        let mut entries = self.list(|this| this.live_entry(column.is_some()))?;
        self.expect_token(Token::RBracket)?;
        let unnamed = entries.iter_mut().filter(|entry| entry.alias.is_none());
        unnamed.zip(0..).for_each(|(entry, n)| entry.alias = Some(format!("_{n}")));

        let on = vec![Axis { exprs: column.into_iter().collect(), keys: Keys::Listed(entries) }];
        let group_by = Some(self.pivot_groups()?.unwrap_or_default());
        let pivot = Pivot { on, using, group_by, default: None, layout: Layout::AggregateFirst };
        self.node(Step::Pivot(Box::new(pivot)), vec![input], at)
    }

    fn live_input(&mut self) -> Parsed<Node> {
        self.expect("SELECT")?;
        if !self.eat_token(Token::Mul) || *self.token(0) == Token::Comma {
            return Err(error_at(self.parser.location(), "a LiveQL pivot can select only *"));
        }
        self.expect("FROM")?;
        if !matches!(self.token(0), Token::Word(_)) {
            return self.expected("a table");
        }
        let table = self.primary_source()?;
        let at = self.parser.location();
        let Some(test) = self.clause("WHERE", Self::expression)? else { return Ok(table) };
        let select = Select { filter: Some(test), ..Select::default() };
        Ok(Node {
            alias: table.alias.clone(),
            ..self.node(Step::Select(Box::new(select)), vec![table], at)?
        })
    }

    /// A literal gets its label here. A predicate without an alias is numbered later.
    fn live_entry(&mut self, has_column: bool) -> Parsed<Entry> {
        let (at, start) = (self.parser.location(), self.parser.index());
        let place = self.parser.place();
        let expr = word_as_text(self.expression()?);
        let Some(text) = self.literal_text(&expr, start) else {
            return Ok(Entry { test: Test::Predicate(expr), alias: self.alias()?, place });
        };
        if !has_column {
            let message = format!(
                "the literal {expr} needs a column to be compared with. Add FOR column before \
                 VALUES, or write a predicate such as column = {expr}"
            );
            return Err(error_at(at, message));
        }
        let label = text.chars().map(|c| if c.is_alphanumeric() { c } else { '_' }).collect();
        Ok(Entry { test: Test::Key(vec![expr]), alias: self.alias()?.or(Some(label)), place })
    }

    /// The text of `expr` if it is a literal, which was read from the token `start` on.
    fn literal_text(&self, expr: &Expr, start: usize) -> Option<String> {
        match expr {
            Expr::Literal(value) if let Value::Text(text) = &**value => Some(text.clone()),
            Expr::Literal(_) => {
                let tokens = (start..self.parser.index()).map(|at| &self.parser.token_at(at).token);
                Some(tokens.map(Token::to_string).collect())
            }
            // As in `DATE '2020-01-02'`.
            Expr::Call(call) => match (&call.operator, call.arguments.as_slice()) {
                (Operator::Cast { .. }, [text @ Expr::Literal(_)]) => {
                    self.literal_text(text, start)
                }
                _ => None,
            },
            _ => None,
        }
    }
}
