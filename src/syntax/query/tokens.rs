//! The small pieces that every clause is made of: words, names, lists and tuples.

use sqlparser::parser::ParserError;
use sqlparser::tokenizer::Token;

use super::{Parsed, Statement, error_at};
use crate::expr::Expr;
use crate::query::tree::Aliased;

/// Words that begin a clause, and so are no alias unless they follow AS or are quoted.
const CLAUSES: &str = "AS DEFAULT FOR FROM GROUP HAVING IN INTO LIMIT OFFSET ON ORDER PIVOT SELECT \
                       UNION UNPIVOT USING VALUES WHERE WITH";

/// Words that begin a clause that we lack, with its name.
const REFUSED: [(&str, &str); 9] = [
    ("JOIN INNER LEFT RIGHT FULL CROSS NATURAL ASOF POSITIONAL SEMI ANTI", "JOIN"),
    ("LATERAL", "LATERAL"),
    ("EXCEPT", "EXCEPT"),
    ("INTERSECT", "INTERSECT"),
    ("QUALIFY", "QUALIFY, which filters on a window function,"),
    ("WINDOW", "WINDOW"),
    ("TABLESAMPLE", "TABLESAMPLE"),
    ("USING", "USING SAMPLE"),
    ("FETCH", "FETCH"),
];

fn is_among(word: &str, words: &str) -> bool {
    words.split(' ').any(|known| known.eq_ignore_ascii_case(word))
}

impl Statement<'_, '_> {
    pub(super) fn token(&self, ahead: usize) -> &Token {
        &self.parser.token_at(self.parser.index() + ahead).token
    }

    /// Whether the token `ahead` is one of these `words`, in any case and without quotes.
    pub(super) fn is_word(&self, ahead: usize, words: &str) -> bool {
        matches!(self.token(ahead), Token::Word(word) if word.quote_style.is_none() && is_among(&word.value, words))
    }

    /// Whether one of these `words` is next, and a parenthesis after it.
    pub(super) fn is_call(&self, words: &str) -> bool {
        self.is_word(0, words) && *self.token(1) == Token::LParen
    }

    /// Takes the next token if it is one of these `words`.
    pub(super) fn eat(&mut self, words: &str) -> bool {
        self.is_word(0, words).then(|| self.parser.advance_token()).is_some()
    }

    pub(super) fn eat_token(&mut self, token: Token) -> bool {
        self.parser.consume_token(&token)
    }

    pub(super) fn expect(&mut self, words: &str) -> Parsed<()> {
        if self.eat(words) { Ok(()) } else { self.expected(&words.replace(' ', " or ")) }
    }

    pub(super) fn expect_token(&mut self, token: Token) -> Parsed<()> {
        self.parser.expect_token(&token).map(drop)
    }

    pub(super) fn expected<T>(&self, what: &str) -> Parsed<T> {
        self.parser.expected_ref(what, self.parser.peek_token_ref())
    }

    /// An error at the next token, for SQL that is left to other tools.
    pub(super) fn unsupported(&self, what: &str) -> ParserError {
        let hint = "Run that part in DuckDB or polars, and pass in the result";
        error_at(self.parser.location(), format!("{what} is not supported. {hint}"))
    }

    pub(super) fn refuse_other_clauses(&self) -> Parsed<()> {
        match REFUSED.iter().find(|(words, _)| self.is_word(0, words)) {
            Some(("USING", _)) if !self.is_word(1, "SAMPLE") => Ok(()),
            Some((_, clause)) => Err(self.unsupported(clause)),
            None => Ok(()),
        }
    }

    /// Reads the clause that `words` begin, one after the other, if it is next.
    pub(super) fn clause<T>(
        &mut self,
        words: &str,
        read: impl FnOnce(&mut Self) -> Parsed<T>,
    ) -> Parsed<Option<T>> {
        let mut words = words.split(' ');
        if !words.next().is_some_and(|first| self.eat(first)) {
            return Ok(None);
        }
        words.try_for_each(|word| self.expect(word))?;
        read(self).map(Some)
    }

    pub(super) fn expression(&mut self) -> Parsed<Expr> {
        self.parser.expression()
    }

    /// A word, or text in quotes of any kind.
    pub(super) fn name(&mut self) -> Parsed<String> {
        let name = match self.token(0) {
            Token::Word(word) => word.value.clone(),
            Token::SingleQuotedString(text) | Token::Number(text, _) => text.clone(),
            _ => return self.expected("a name"),
        };
        self.parser.advance_token();
        Ok(name)
    }

    /// A column, which `2020` or `'jan'` names too.
    pub(super) fn column(&mut self) -> Parsed<Expr> {
        if matches!(self.token(0), Token::Word(_)) && *self.token(1) == Token::Period {
            return self.expression();
        }
        let place = self.parser.place();
        if self.at_end_of_list() {
            return self.expected("a column");
        }
        Ok(Expr::identifier(self.name()?, place))
    }

    /// `[AS] name`, if it is next.
    pub(super) fn alias(&mut self) -> Parsed<Option<String>> {
        let is_refused = REFUSED.iter().any(|(words, _)| self.is_word(0, words));
        let is_bare = matches!(self.token(0), Token::Word(_) | Token::SingleQuotedString(_))
            && !self.is_word(0, CLAUSES)
            && !is_refused;
        (self.eat("AS") || is_bare).then(|| self.name()).transpose()
    }

    pub(super) fn aliased<T>(
        &mut self,
        read: impl FnOnce(&mut Self) -> Parsed<T>,
    ) -> Parsed<Aliased<T>> {
        Ok(Aliased { item: read(self)?, alias: self.alias()? })
    }

    /// One or more items with commas between them, and perhaps after them.
    pub(super) fn list<T>(
        &mut self,
        mut read: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        let mut items = vec![read(self)?];
        while self.eat_token(Token::Comma) && !self.at_end_of_list() {
            items.push(read(self)?);
        }
        Ok(items)
    }

    fn at_end_of_list(&self) -> bool {
        use Token::{EOF, LBracket, RBracket, RParen, SemiColon};
        matches!(self.token(0), EOF | RBracket | RParen | SemiColon)
            || self.is_word(0, "FOR FROM HAVING INTO LIMIT OFFSET SELECT UNION USING WHERE")
            || (self.is_word(0, "GROUP ORDER") && self.is_word(1, "BY"))
            || (self.is_word(0, "VALUES") && *self.token(1) == LBracket)
    }

    pub(super) fn parenthesized<T>(
        &mut self,
        read: impl FnOnce(&mut Self) -> Parsed<T>,
    ) -> Parsed<T> {
        self.expect_token(Token::LParen)?;
        let inside = read(self)?;
        self.refuse_other_clauses()?;
        self.expect_token(Token::RParen)?;
        Ok(inside)
    }

    /// `item` or `(item, ...)`.
    pub(super) fn one_or_more<T>(
        &mut self,
        mut read: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        match self.token(0) {
            Token::LParen => self.parenthesized(|this| this.list(read)),
            _ => Ok(vec![read(self)?]),
        }
    }

    /// Whether `(a, b)` is next, rather than an expression such as `(a + 1) * 2`.
    pub(super) fn at_tuple(&self) -> bool {
        let mut depth = 0;
        for token in (0..).map(|ahead| self.token(ahead)) {
            match token {
                Token::LParen => depth += 1,
                Token::RParen => depth -= 1,
                Token::Comma if depth == 1 => return true,
                Token::EOF => break,
                _ => {}
            }
            if depth <= 0 {
                break;
            }
        }
        false
    }

    /// The expressions of a tuple, or else one that `single` reads.
    pub(super) fn tuple_or(
        &mut self,
        single: impl FnOnce(&mut Self) -> Parsed<Expr>,
    ) -> Parsed<Vec<Expr>> {
        if self.at_tuple() { self.one_or_more(Self::expression) } else { Ok(vec![single(self)?]) }
    }
}
