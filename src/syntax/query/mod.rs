//! SQL and LiveQL statements. sqlparser has no grammar for the simplified PIVOT and UNPIVOT, so the
//! clauses are read here, and only tokens and expressions are left to it.

mod liveql;
mod pivot;
mod select;
mod source;
mod star;
mod tokens;
mod unpivot;

use sqlparser::parser::ParserError;
use sqlparser::tokenizer::{Location, Token};

use super::{Language, Parsed, Parser, error_at, parse};
use crate::Result;
use crate::query::Query;
use crate::query::tree::{Node, Relation, Step};

/// The most steps on one path from the result down to a table, and the most nested parentheses.
pub const MAX_STEPS: usize = 500;
/// The most CTEs in one query.
pub const MAX_CTES: usize = 1000;

/// Parses one statement, which may read the `tables` of these names.
pub fn parse_query(text: &str, language: Language, tables: &[String]) -> Result<Query> {
    parse(text, language, |parser| {
        let mut statement = Statement {
            parser,
            tables,
            relations: Vec::new(),
            in_scope: Vec::new(),
            ctes: 0,
            nesting: 0,
        };
        let root = match language {
            Language::Sql => statement.query()?,
            Language::LiveQl => statement.live_query()?,
        };
        statement.refuse_other_clauses()?;
        while statement.eat_token(Token::SemiColon) {
            if !matches!(statement.token(0), Token::SemiColon | Token::EOF) {
                return statement.expected("one statement only");
            }
        }
        Ok(Query::new(statement.relations, root))
    })
}

/// A statement that is being read.
struct Statement<'a, 'p> {
    parser: &'a mut Parser<'p>,
    tables: &'a [String],
    relations: Vec<Relation>,
    /// The relations that are CTEs and can be named here, the innermost last.
    in_scope: Vec<usize>,
    ctes: usize,
    nesting: usize,
}

impl Statement<'_, '_> {
    fn node(&self, step: Step, inputs: Vec<Node>, at: Location) -> Parsed<Node> {
        let node = Node::new(step, inputs, self.parser.place_at(at));
        if node.depth.steps > MAX_STEPS { Err(too_deep(at)) } else { Ok(node) }
    }

    /// Reads something that may hold itself.
    #[recursive::recursive]
    fn nested(&mut self, read: fn(&mut Self) -> Parsed<Node>) -> Parsed<Node> {
        if self.nesting == MAX_STEPS {
            return Err(too_deep(self.parser.location()));
        }
        self.nesting += 1;
        let node = read(self);
        self.nesting -= 1;
        node
    }
}

fn too_deep(at: Location) -> ParserError {
    error_at(at, format!("the query is nested more than {MAX_STEPS} levels deep. Run it in parts"))
}
