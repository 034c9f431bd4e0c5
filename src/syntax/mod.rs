//! SQL and LiveQL text to expressions and plans. The only user of sqlparser.

mod dialect;
mod expression;
mod literal;
mod parser;
pub mod query;

pub use dialect::Language;
use parser::{Parsed, Parser, error_at, parse};

use crate::Result;
use crate::spec::Named;

/// Parses `expression [AS name]`. Without an alias, the name is the expression's SQL text.
pub fn parse_expression(text: &str) -> Result<Named> {
    parse(text, Language::Sql, |parser| {
        let expr = parser.expression()?;
        let name = if parser.parse_keyword(sqlparser::keywords::Keyword::AS) {
            parser.parse_identifier()?.value
        } else {
            expr.default_name()
        };
        Ok(Named { expr, name })
    })
}
