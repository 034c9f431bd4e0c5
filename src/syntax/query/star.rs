//! An item of a list that may stand for many columns.

use regex::Regex;
use sqlparser::tokenizer::Token;

use super::{Parsed, Statement, error_at};
use crate::query::tree::{Selection, Star};
use crate::syntax::literal;

impl Statement<'_, '_> {
    pub(super) fn selection(&mut self) -> Parsed<Selection> {
        let is_cast = self.is_call("CAST TRY_CAST") && self.is_word(2, "COLUMNS");
        let star = match [0, 1, 2, 3].map(|ahead| self.token(ahead)) {
            [Token::Mul, ..] | [Token::Word(_), Token::Period, Token::Mul, _] => self.star()?,
            [Token::LParen, _, Token::LParen, _] if self.is_word(1, "COLUMNS") => {
                return self.parenthesized(Self::selection);
            }
            [.., Token::LParen] if is_cast => {
                let or_null = self.name()?.eq_ignore_ascii_case("TRY_CAST");
                self.parenthesized(|this| {
                    let star = this.columns()?;
                    this.expect("AS")?;
                    this.cast(star, or_null)
                })?
            }
            _ if self.is_call("COLUMNS") => {
                let star = self.columns()?;
                if self.eat_token(Token::DoubleColon) { self.cast(star, false)? } else { star }
            }
            _ => return self.expression().map(Selection::Expr),
        };
        Ok(Selection::Star(star))
    }

    /// `[table.]* [EXCLUDE (column, ...)]`.
    fn star(&mut self) -> Parsed<Star> {
        let mut star = Star { place: self.parser.place(), ..Star::default() };
        if *self.token(1) == Token::Period {
            star.table = Some(self.name()?);
            self.expect_token(Token::Period)?;
        }
        self.expect_token(Token::Mul)?;
        if self.eat("EXCLUDE") || (self.is_call("EXCEPT") && self.eat("EXCEPT")) {
            star.exclude = self.one_or_more(Self::column)?;
        }
        if self.is_word(0, "REPLACE RENAME LIKE ILIKE") {
            return Err(
                self.unsupported(&format!("* {}", self.token(0).to_string().to_uppercase()))
            );
        }
        Ok(star)
    }

    /// `COLUMNS(star)` or `COLUMNS('regex')`.
    fn columns(&mut self) -> Parsed<Star> {
        self.expect("COLUMNS")?;
        self.parenthesized(|this| match this.token(0) {
            Token::SingleQuotedString(_) => {
                let (place, at) = (this.parser.place(), this.parser.location());
                let pattern = Regex::new(&this.name()?).map_err(|error| error_at(at, error))?;
                Ok(Star { pattern: Some(pattern), place, ..Star::default() })
            }
            token if *token == Token::Mul || *this.token(1) == Token::Period => this.star(),
            _ => this.expected("* or a regular expression in single quotes"),
        })
    }

    fn cast(&mut self, star: Star, or_null: bool) -> Parsed<Star> {
        let at = self.parser.location();
        let to =
            literal::data_type(&self.parser.parse_data_type()?).map_err(|e| error_at(at, e))?;
        Ok(Star { cast: Some((to, or_null)), ..star })
    }
}
