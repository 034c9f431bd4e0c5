//! A parser over one text: its limits, and its errors with their carets.

use std::fmt::Display;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use sqlparser::dialect::{Dialect, Precedence};
use sqlparser::keywords::Keyword;
use sqlparser::parser::ParserError;
use sqlparser::tokenizer::{Location, Token, Tokenizer};

use super::Language;
use super::expression::convert;
use crate::expr::{Expr, MAX_DEPTH, Place};
use crate::{Error, Result};

/// The longest text that is parsed.
const MAX_BYTES: usize = 2 << 20;

/// An expression of the greatest depth prints with up to three of sqlparser's levels for each.
const MAX_NESTING: usize = 3 * MAX_DEPTH + 1;

/// sqlparser builds a chain such as `a + a + ...` in a loop but drops it by recursion, wherever it
/// fails. So a parse runs on a stack with this much room for each level and for each token.
const STACK_FOR_LEVEL: usize = 16 << 10;
const STACK_FOR_TOKEN: usize = 256;

/// The result of a step inside [`parse`].
pub type Parsed<T> = std::result::Result<T, ParserError>;

/// sqlparser's parser, to which it dereferences, with our expressions.
pub struct Parser<'a> {
    tokens: sqlparser::parser::Parser<'a>,
    text: Arc<str>,
    pub(super) language: Language,
}

/// Runs `grammar`, which must use up the text. Its error becomes a query error with a caret.
pub fn parse<T>(
    text: &str,
    language: Language,
    grammar: impl FnOnce(&mut Parser) -> Parsed<T>,
) -> Result<T> {
    if text.len() > MAX_BYTES {
        return Err(Error::Query(format!(
            "the text has {} bytes, and the limit is {MAX_BYTES}. Pass long lists in as tables",
            text.len()
        )));
    }
    let text: Arc<str> = text.trim_start_matches('\u{feff}').into();
    let place = |at: Location| Place::new(&text, at.line, at.column);
    let tokens = Tokenizer::new(&language, &text)
        .tokenize_with_location()
        .map_err(|error| place(error.location).error(error.message))?;
    let tokens = language.respell(tokens);
    let end = tokens.last().map_or(Location::empty(), |token| token.span.end);
    let stack = tokens.len().min(MAX_NESTING) * STACK_FOR_LEVEL + tokens.len() * STACK_FOR_TOKEN;
    let tokens = sqlparser::parser::Parser::new(&language)
        .with_recursion_limit(MAX_NESTING)
        .with_tokens_with_locations(tokens);
    let mut parser = Parser { tokens, text: text.clone(), language };
    let parsed = stacker::maybe_grow(stack, stack, || {
        let parsed = grammar(&mut parser)?;
        match parser.peek_token_ref() {
            token if token.token == Token::EOF => Ok(parsed),
            token => parser.expected_ref("the end of the text", token),
        }
    });
    parsed.map_err(|error| {
        let (message, at) = split_location(error);
        let known = |at: &Location| at.line > 0;
        let next = Some(parser.location()).filter(|at| known(at) && !message.ends_with("EOF"));
        place(at.or(next).unwrap_or(end)).error(message)
    })
}

/// An error that [`parse`] shows with a caret at `location`.
pub fn error_at(location: Location, message: impl Display) -> ParserError {
    ParserError::ParserError(format!("{message}{location}"))
}

pub(super) fn too_deep() -> String {
    format!("the expression is nested more than {MAX_DEPTH} levels deep. Split it into steps")
}

/// sqlparser has the location only as the end of its message.
fn split_location(error: ParserError) -> (String, Option<Location>) {
    let (ParserError::ParserError(text) | ParserError::TokenizerError(text)) = error else {
        return (too_deep(), None);
    };
    let located = text.rsplit_once(" at Line: ").and_then(|(message, location)| {
        let (line, column) = location.split_once(", Column: ")?;
        Some((message.to_owned(), Some(Location::new(line.parse().ok()?, column.parse().ok()?))))
    });
    located.unwrap_or((text, None))
}

impl Parser<'_> {
    pub fn expression(&mut self) -> Parsed<Expr> {
        let start = self.index();
        convert(&self.tokens.parse_expr()?, self, start)
    }

    /// An expression that stops before IN, as in `ON x > 2 IN (...)`.
    pub fn expression_before_in(&mut self) -> Parsed<Expr> {
        let start = self.index();
        let mut written =
            self.tokens.parse_subexpr(self.language.prec_value(Precedence::Between))?;
        while !self.peek_keyword(Keyword::IN)
            && let precedence @ 1.. = self.get_next_precedence()?
        {
            written = self.parse_infix(written, precedence)?;
        }
        convert(&written, self, start)
    }

    /// Where the next token starts.
    pub fn location(&self) -> Location {
        self.peek_token_ref().span.start
    }

    /// The place of the next token, for an error that is only found when binding.
    pub fn place(&self) -> Place {
        self.place_at(self.location())
    }

    pub fn place_at(&self, location: Location) -> Place {
        Place::new(&self.text, location.line, location.column)
    }
}

impl<'a> Deref for Parser<'a> {
    type Target = sqlparser::parser::Parser<'a>;

    fn deref(&self) -> &Self::Target {
        &self.tokens
    }
}

impl DerefMut for Parser<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.tokens
    }
}
