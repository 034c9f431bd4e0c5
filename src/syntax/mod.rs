//! SQL and LiveQL text to expressions and plans. The only user of sqlparser.

use crate::Result;
use crate::spec::Named;

/// Parses `expression [AS name]`. Without an alias, the name is the expression's SQL text.
pub fn parse_expression(_text: &str) -> Result<Named> {
    todo!()
}
