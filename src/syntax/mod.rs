//! SQL and LiveQL text to expressions and plans. The only user of sqlparser.

mod dialect;
mod expression;
mod literal;
mod parser;
pub mod query;

use sqlparser::keywords::Keyword;

pub use dialect::Language;
use parser::{Parsed, Parser, error_at, parse};

use crate::Result;
use crate::expr::Expr;
use crate::spec::Named;

/// Parses `expression [AS name]`. Without an alias, the name is the expression's SQL text.
pub fn parse_expression(text: &str) -> Result<Named> {
    let (expr, alias) = parse_aliased(text)?;
    Ok(Named { name: alias.unwrap_or_else(|| expr.default_name()), expr })
}

/// As [`parse_expression`], with the alias only if one is written.
pub fn parse_aliased(text: &str) -> Result<(Expr, Option<String>)> {
    parse(text, Language::Sql, |parser| {
        let expr = parser.expression()?;
        let alias = parser.parse_keyword(Keyword::AS).then(|| parser.parse_identifier());
        Ok((expr, alias.transpose()?.map(|alias| alias.value)))
    })
}
