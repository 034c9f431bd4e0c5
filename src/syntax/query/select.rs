//! A query and its SELECT, UNION ALL, ORDER BY and LIMIT.

use arrow::compute::SortOptions;
use sqlparser::tokenizer::{Location, Token};

use super::{MAX_STEPS, Parsed, Statement, error_at};
use crate::query::tree::{Aliased, GroupBy, Node, OrderBy, Select, Selection, Star, Step};

const PIVOT: &str = "PIVOT PIVOT_WIDER";
const UNPIVOT: &str = "UNPIVOT PIVOT_LONGER";

/// Statements that we lack.
const OTHER_STATEMENTS: &str = "ALTER ATTACH CALL COPY CREATE DELETE DESCRIBE DROP EXPLAIN INSERT \
                                MERGE PRAGMA SET SHOW SUMMARIZE TRUNCATE UPDATE";

/// A query before its ORDER BY and LIMIT, which belong to its SELECT if it is one.
enum Body {
    Select(Box<Select>, Node, Location),
    Other(Node),
}

impl Statement<'_, '_> {
    /// Whether a query is next, perhaps in parentheses.
    pub(super) fn at_query(&self) -> bool {
        let ahead = (0..MAX_STEPS).take_while(|&ahead| *self.token(ahead) == Token::LParen).count();
        ["SELECT FROM WITH VALUES", PIVOT, UNPIVOT].iter().any(|words| self.is_word(ahead, words))
            && !matches!(self.token(ahead + 1), Token::Comma | Token::RParen)
            && !self.is_word(ahead + 1, "AS")
    }

    pub(super) fn query(&mut self) -> Parsed<Node> {
        self.nested(|this| {
            let outer_scope = this.in_scope.len();
            this.clause("WITH", Self::ctes)?;
            let body = this.union()?;
            let node = this.ordered(body);
            this.in_scope.truncate(outer_scope);
            node
        })
    }

    fn ctes(&mut self) -> Parsed<()> {
        if self.is_word(0, "RECURSIVE") && !self.is_word(1, "AS") {
            return Err(self.unsupported("WITH RECURSIVE"));
        }
        let mut names = Vec::new();
        loop {
            let at = self.parser.location();
            let name = self.cte()?;
            if names.contains(&name) {
                return Err(error_at(at, format!("there are two CTEs named \"{name}\"")));
            }
            names.push(name);
            if !self.eat_token(Token::Comma) || self.at_query() {
                return Ok(());
            }
        }
    }

    fn union(&mut self) -> Parsed<Body> {
        let first = self.body()?;
        let at = self.parser.location();
        if !self.is_word(0, "UNION") {
            return Ok(first);
        }
        let mut parts = vec![self.finish(first)?];
        while self.is_word(0, "UNION") {
            if self.is_word(1, "BY") || self.is_word(2, "BY") {
                return Err(self.unsupported("UNION BY NAME"));
            } else if !self.is_word(1, "ALL") {
                return Err(self.unsupported("UNION without ALL"));
            }
            self.clause("UNION ALL", |_| Ok(()))?;
            let part = self.body()?;
            parts.push(self.finish(part)?);
        }
        self.node(Step::Union, parts, at).map(Body::Other)
    }

    fn body(&mut self) -> Parsed<Body> {
        let at = self.parser.location();
        if self.is_word(0, "SELECT FROM") {
            self.select()
        } else if self.eat(PIVOT) {
            self.simplified_pivot(at).map(Body::Other)
        } else if self.eat(UNPIVOT) {
            self.simplified_unpivot(at).map(Body::Other)
        } else if self.is_word(0, "VALUES") {
            self.values().map(Body::Other)
        } else if *self.token(0) == Token::LParen {
            self.parenthesized(Self::query).map(Body::Other)
        } else if self.is_word(0, OTHER_STATEMENTS) {
            Err(self.unsupported(&self.token(0).to_string().to_uppercase()))
        } else {
            self.expected("SELECT, FROM, WITH, PIVOT, UNPIVOT or VALUES")
        }
    }

    fn select(&mut self) -> Parsed<Body> {
        let at = self.parser.location();
        let mut select = Box::<Select>::default();
        let mut input = self.clause("FROM", Self::source)?;
        if self.eat("SELECT") {
            if self.is_word(0, "DISTINCT") && self.is_word(1, "ON") {
                return Err(self.unsupported("DISTINCT ON"));
            }
            select.distinct = !self.eat("ALL") && self.eat("DISTINCT");
            let items = self.list(|this| this.aliased(Self::selection))?;
            select.items = Some(items).filter(|items| !is_lone_star(items));
        }
        if input.is_none() {
            input = self.clause("FROM", Self::source)?;
        }
        select.filter = self.clause("WHERE", Self::expression)?;
        select.group_by = self.clause("GROUP BY", Self::group_by)?;
        select.having = self.clause("HAVING", Self::expression)?;
        let input = match input {
            Some(input) => input,
            None if select.items.is_none() => return self.expected("FROM"),
            None => self.node(Step::Values(vec![Vec::new()]), Vec::new(), at)?,
        };
        Ok(Body::Select(select, input, at))
    }

    fn group_by(&mut self) -> Parsed<GroupBy> {
        if self.is_call("ROLLUP CUBE") || (self.is_word(0, "GROUPING") && self.is_word(1, "SETS")) {
            return Err(self.unsupported("GROUPING SETS, ROLLUP or CUBE"));
        } else if self.eat("ALL") {
            return Ok(GroupBy::All);
        }
        Ok(GroupBy::These(self.list(|this| this.tuple_or(Self::expression))?.concat()))
    }

    /// The body with its ORDER BY, LIMIT and OFFSET.
    fn ordered(&mut self, body: Body) -> Parsed<Node> {
        let (mut select, input, at) = match body {
            Body::Select(select, input, at) => (select, input, at),
            Body::Other(node) => (Box::default(), node, self.parser.location()),
        };
        select.order_by = self.clause("ORDER BY", Self::order_by)?;
        select.offset = self.clause("OFFSET", Self::expression)?;
        let limit = |this: &mut Self| (!this.eat("ALL")).then(|| this.expression()).transpose();
        select.limit = self.clause("LIMIT", limit)?.flatten();
        if select.offset.is_none() {
            select.offset = self.clause("OFFSET", Self::expression)?;
        }
        self.finish(Body::Select(select, input, at))
    }

    /// `SELECT * FROM x` is just `x`, so that both syntaxes of a reshape give one plan.
    fn finish(&self, body: Body) -> Parsed<Node> {
        match body {
            Body::Select(select, input, at) if !select.changes_nothing() => {
                self.node(Step::Select(select), vec![input], at)
            }
            Body::Select(_, node, _) | Body::Other(node) => Ok(node),
        }
    }

    fn order_by(&mut self) -> Parsed<OrderBy> {
        if self.eat("ALL") {
            return self.sort_options().map(OrderBy::All);
        }
        self.list(|this| Ok((this.expression()?, this.sort_options()?))).map(OrderBy::These)
    }

    pub(super) fn sort_options(&mut self) -> Parsed<SortOptions> {
        let descending = !self.eat("ASC") && self.eat("DESC");
        let nulls_first = self.clause("NULLS", |this| {
            let first = this.is_word(0, "FIRST");
            this.expect("FIRST LAST").map(|()| first)
        })?;
        Ok(SortOptions { descending, nulls_first: nulls_first.unwrap_or(false) })
    }
}

fn is_lone_star(items: &[Aliased<Selection>]) -> bool {
    matches!(
        items,
        [Aliased { item: Selection::Star(Star { table: None, pattern: None, cast: None, exclude, .. }), alias: None }]
            if exclude.is_empty()
    )
}
