//! How sqlparser is to read our two languages.

use std::any::TypeId;

use sqlparser::ast::helpers::attached_token::AttachedToken;
use sqlparser::ast::{CaseWhen, Expr};
use sqlparser::dialect::{Dialect, DuckDbDialect, Precedence};
use sqlparser::keywords::Keyword;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::{Token, TokenWithSpan};

use super::{Parsed, error_at};

pub(super) const NO_SUBQUERY: &str = "a subquery is not supported inside an expression. Run it in \
                                      DuckDB or polars, and pass in the result";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Sql,
    /// Adds `if (test) then a else b`, `!`, `&&`, and `||` as OR.
    LiveQl,
}

impl Language {
    /// Drops white space, and spells what sqlparser lacks in a way that it knows.
    pub(super) fn respell(self, written: Vec<TokenWithSpan>) -> Vec<TokenWithSpan> {
        let mut tokens: Vec<TokenWithSpan> = Vec::new();
        let written =
            written.into_iter().filter(|token| !matches!(token.token, Token::Whitespace(_)));
        let mut written = written.peekable();
        while let Some(TokenWithSpan { token, span }) = written.next() {
            let is_called = written.peek().is_some_and(|next| next.token == Token::LParen);
            let token = match (self, token) {
                (Self::LiveQl, Token::ExclamationMark) => Token::make_keyword("NOT"),
                (Self::LiveQl, Token::Overlap) => Token::make_keyword("AND"),
                (Self::LiveQl, Token::StringConcat) => Token::make_keyword("OR"),
                // It would pass for an alias.
                (_, Token::Word(word))
                    if word.quote_style.is_none()
                        && word.value.eq_ignore_ascii_case("ISNULL")
                        && !is_called =>
                {
                    tokens.push(TokenWithSpan::new(Token::make_keyword("IS"), span));
                    Token::make_keyword("NULL")
                }
                (_, token) => token,
            };
            if let [.., close, filter, open] = tokens.as_slice()
                && (&close.token, &open.token) == (&Token::RParen, &Token::LParen)
                && is_word(&filter.token, Keyword::FILTER)
                && !is_word(&token, Keyword::WHERE)
            {
                tokens.push(TokenWithSpan::new(Token::make_keyword("WHERE"), span));
            }
            tokens.push(TokenWithSpan::new(token, span));
        }
        tokens
    }
}

fn is_word(token: &Token, keyword: Keyword) -> bool {
    matches!(token, Token::Word(word) if word.keyword == keyword)
}

impl Dialect for Language {
    fn dialect(&self) -> TypeId {
        DuckDbDialect.dialect()
    }

    fn is_identifier_start(&self, c: char) -> bool {
        DuckDbDialect.is_identifier_start(c)
    }

    fn is_identifier_part(&self, c: char) -> bool {
        DuckDbDialect.is_identifier_part(c)
    }

    fn is_delimited_identifier_start(&self, c: char) -> bool {
        matches!(c, '"' | '`')
    }

    fn supports_trailing_commas(&self) -> bool {
        true
    }

    fn supports_filter_during_aggregation(&self) -> bool {
        true
    }

    fn supports_tilde_like_match_operator(&self) -> bool {
        true
    }

    fn allow_extract_single_quotes(&self) -> bool {
        true
    }

    fn supports_notnull_operator(&self) -> bool {
        true
    }

    fn supports_comma_separated_trim(&self) -> bool {
        true
    }

    fn supports_numeric_literal_underscores(&self) -> bool {
        true
    }

    fn supports_nested_comments(&self) -> bool {
        true
    }

    /// A CASE or a CAST that fails is not tried again as a name, which would hide its error.
    fn is_reserved_for_identifier(&self, _: Keyword) -> bool {
        true
    }

    fn get_next_precedence(&self, parser: &Parser) -> Option<Parsed<u8>> {
        match parser.peek_token_ref().token {
            // DuckDB binds it more loosely than `+`; sqlparser would bind it as `*`.
            Token::StringConcat => Some(Ok(self.prec_value(Precedence::PgOther))),
            _ => None,
        }
    }

    /// Most of sqlparser's keywords, such as `user` and `interval`, are good column names.
    fn parse_prefix(&self, parser: &mut Parser) -> Option<Parsed<Expr>> {
        use Keyword::*;
        let token = parser.peek_token_ref();
        let next = &parser.peek_nth_token_ref(1).token;
        if is_word(&token.token, SELECT) || (token.token == Token::LParen && is_word(next, SELECT))
        {
            return Some(Err(error_at(token.span.start, NO_SUBQUERY)));
        }
        let Token::Word(word) = &token.token else { return None };
        match (word.keyword, next) {
            (FROM | WHERE | AS | AND | OR | WHEN | THEN | ELSE | HAVING | UNION | USING, _) => {
                Some(parser.expected_ref("an expression", token))
            }
            (IF, Token::LParen | Token::Word(_)) if *self == Self::LiveQl => Some(parse_if(parser)),
            (CASE | NOT | TRUE | FALSE | NULL, _)
            | (_, Token::LParen | Token::SingleQuotedString(_))
            | (INTERVAL, Token::Number(..)) => None,
            (TIMESTAMP, Token::Word(next)) if matches!(next.keyword, WITH | WITHOUT) => None,
            _ => Some(parser.parse_identifier().map(Expr::Identifier)),
        }
    }
}

/// `if (test) then a else b`, as a CASE.
fn parse_if(parser: &mut Parser) -> Parsed<Expr> {
    let start = AttachedToken(parser.next_token());
    let condition = parser.parse_expr()?;
    parser.expect_keyword_is(Keyword::THEN)?;
    let result = parser.parse_expr()?;
    parser.expect_keyword_is(Keyword::ELSE)?;
    Ok(Expr::Case {
        case_token: start.clone(),
        end_token: start,
        operand: None,
        conditions: vec![CaseWhen { condition, result }],
        else_result: Some(Box::new(parser.parse_expr()?)),
    })
}
