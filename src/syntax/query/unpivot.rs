//! UNPIVOT, in both its syntaxes.

use sqlparser::tokenizer::{Location, Token};

use super::{Parsed, Statement};
use crate::query::tree::{Aliased, Node, Selection, Step, Unpivot, UnpivotItem};

impl Statement<'_, '_> {
    /// `source ON item, ... [INTO NAME name VALUE value, ...]`.
    pub(super) fn simplified_unpivot(&mut self, at: Location) -> Parsed<Node> {
        let input = self.source()?;
        self.expect("ON")?;
        let items = self.unpivot_items()?;
        let names = self.clause("INTO NAME", |this| {
            let name = this.name()?;
            this.expect("VALUE VALUES")?;
            Ok((name, this.list(|this| this.one_or_more(Self::name))?.concat()))
        })?;
        let (name, values) = names.unwrap_or_else(|| ("name".into(), vec!["value".into()]));
        let unpivot = Unpivot { items, name, values, include_nulls: false };
        self.node(Step::Unpivot(Box::new(unpivot)), vec![input], at)
    }

    /// `[INCLUDE NULLS | EXCLUDE NULLS] (value | (value, ...) FOR name IN (item, ...))`.
    pub(super) fn unpivot_clause(&mut self, input: Node, at: Location) -> Parsed<Node> {
        let include_nulls = self.is_word(0, "INCLUDE");
        if self.eat("INCLUDE EXCLUDE") {
            self.expect("NULLS")?;
        }
        let unpivot = self.parenthesized(|this| {
            let values = this.one_or_more(Self::name)?;
            this.expect("FOR")?;
            let name = match this.token(0) {
                Token::LParen => this.parenthesized(Self::name)?,
                _ => this.name()?,
            };
            this.expect("IN")?;
            Ok(Unpivot {
                items: this.parenthesized(Self::unpivot_items)?,
                name,
                values,
                include_nulls,
            })
        })?;
        self.node(Step::Unpivot(Box::new(unpivot)), vec![input], at)
    }

    fn unpivot_items(&mut self) -> Parsed<Vec<Aliased<UnpivotItem>>> {
        self.list(|this| {
            let item = match this.at_tuple() {
                true => UnpivotItem::Tuple(this.one_or_more(Self::unpivot_part)?),
                false => UnpivotItem::Single(this.unpivot_part()?),
            };
            let is_numbered = matches!(this.token(0), Token::Number(..));
            Ok(Aliased {
                item,
                alias: if is_numbered { Some(this.name()?) } else { this.alias()? },
            })
        })
    }

    fn unpivot_part(&mut self) -> Parsed<Selection> {
        let is_constant =
            |token: &Token| matches!(token, Token::Number(..) | Token::SingleQuotedString(_));
        if *self.token(0) == Token::LParen
            && is_constant(self.token(1))
            && *self.token(2) == Token::RParen
        {
            return self.parenthesized(Self::column).map(Selection::Expr);
        }
        let is_whole = match self.token(1) {
            Token::Word(_) => !self.is_word(1, "AND BETWEEN IN IS LIKE NOT OR"),
            next => matches!(next, Token::Comma | Token::RParen | Token::SemiColon | Token::EOF),
        };
        // `jan 'January'` is a column and its label, where an expression would be a typed literal.
        let is_labelled = matches!(self.token(0), Token::Word(_))
            && !self.is_word(0, "CASE NOT")
            && is_constant(self.token(1));
        if is_labelled || (is_constant(self.token(0)) && is_whole) {
            self.column().map(Selection::Expr)
        } else {
            self.selection()
        }
    }
}
