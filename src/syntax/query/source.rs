//! Where rows come from: WITH, FROM, VALUES, and the names of tables.

use sqlparser::tokenizer::{Location, Token};

use super::{MAX_CTES, MAX_STEPS, Parsed, Statement, error_at, too_deep};
use crate::query::tree::{Node, Relation, Step};

impl Statement<'_, '_> {
    /// `name [(column, ...)] AS [[NOT] MATERIALIZED] (query)`, which stays in scope.
    pub(super) fn cte(&mut self) -> Parsed<String> {
        let at = self.parser.location();
        self.ctes += 1;
        if self.ctes > MAX_CTES {
            return Err(error_at(at, format!("a query may have {MAX_CTES} CTEs. Run it in parts")));
        }
        let name = self.name()?;
        let columns = self.column_aliases()?;
        self.expect("AS")?;
        if self.clause("NOT MATERIALIZED", |_| Ok(()))?.is_none() {
            self.eat("MATERIALIZED");
        }
        let query = self.parenthesized(Self::query)?;
        let definition = Some(self.renamed(query, columns, at)?);
        self.in_scope.push(self.relations.len());
        self.relations.push(Relation { name: name.clone(), definition });
        Ok(name)
    }

    /// A table, a subquery or VALUES, with any aliases and PIVOT and UNPIVOT clauses after it.
    pub(super) fn source(&mut self) -> Parsed<Node> {
        let mut node = self.primary_source()?;
        loop {
            node = self.with_alias(node)?;
            let at = self.parser.location();
            node = if self.eat("PIVOT") {
                self.pivot_clause(node, at)?
            } else if self.eat("UNPIVOT") {
                self.unpivot_clause(node, at)?
            } else if *self.token(0) == Token::Comma {
                return Err(self.unsupported("a JOIN of several tables"));
            } else {
                return self.refuse_other_clauses().map(|()| node);
            };
        }
    }

    pub(super) fn primary_source(&mut self) -> Parsed<Node> {
        let at = self.parser.location();
        match (self.token(0), self.token(1)) {
            (Token::LParen, _) if !self.at_query() => {
                self.parenthesized(|this| this.nested(Self::source))
            }
            (Token::LParen, _) => Ok(Node { alias: None, ..self.parenthesized(Self::query)? }),
            _ if self.is_call("VALUES") => self.values(),
            (Token::Word(name), Token::LParen) => {
                Err(self.unsupported(&format!("the table function {name}")))
            }
            (Token::Word(_), _) if !self.is_word(0, "WHERE SELECT FROM ON USING") => {
                let mut name = self.name()?;
                while self.eat_token(Token::Period) {
                    name = format!("{name}.{}", self.name()?);
                }
                self.scan(name, at)
            }
            _ => self.expected("a table or a subquery"),
        }
    }

    pub(super) fn with_alias(&mut self, node: Node) -> Parsed<Node> {
        let at = self.parser.location();
        let Some(alias) = self.alias()? else { return Ok(node) };
        let columns = self.column_aliases()?;
        Ok(Node { alias: Some(alias), ..self.renamed(node, columns, at)? })
    }

    fn column_aliases(&mut self) -> Parsed<Option<Vec<String>>> {
        (*self.token(0) == Token::LParen).then(|| self.one_or_more(Self::name)).transpose()
    }

    fn renamed(&self, node: Node, columns: Option<Vec<String>>, at: Location) -> Parsed<Node> {
        match columns {
            Some(names) => self.node(Step::Rename(names), vec![node], at),
            None => Ok(node),
        }
    }

    /// `VALUES (expression, ...), ...`.
    pub(super) fn values(&mut self) -> Parsed<Node> {
        let at = self.parser.location();
        self.expect("VALUES")?;
        let mut width = None;
        let rows = self.list(|this| {
            let at = this.parser.location();
            let row = this.parenthesized(|this| this.list(Self::expression))?;
            match *width.get_or_insert(row.len()) {
                width if width == row.len() => Ok(row),
                width => {
                    Err(error_at(at, format!("this row has {} values, not {width}", row.len())))
                }
            }
        })?;
        self.node(Step::Values(rows), Vec::new(), at)
    }

    fn scan(&mut self, name: String, at: Location) -> Parsed<Node> {
        let relation = self.relation(&name).map_err(|message| error_at(at, message))?;
        let mut node = self.node(Step::Scan(relation), Vec::new(), at)?;
        if let Some(definition) = &self.relations[relation].definition {
            node.depth = definition.depth;
            node.depth.steps += 1;
        }
        if node.depth.steps > MAX_STEPS {
            return Err(too_deep(at));
        }
        Ok(Node { alias: Some(name), ..node })
    }

    /// The position of the CTE or table of this name. A table is added when it is first named.
    fn relation(&mut self, name: &str) -> Result<usize, String> {
        let ctes =
            self.in_scope.iter().rev().map(|&at| (self.relations[at].name.as_str(), Some(at)));
        let known = ctes.chain(self.tables.iter().map(|table| (table.as_str(), None)));
        let (found, cte) = find_table(name, known)?;
        let is_found =
            |relation: &Relation| relation.definition.is_none() && relation.name == found;
        if let Some(relation) = cte.or_else(|| self.relations.iter().position(is_found)) {
            return Ok(relation);
        }
        self.relations.push(Relation { name: found.to_owned(), definition: None });
        Ok(self.relations.len() - 1)
    }
}

/// The first of `known` with exactly this name, else the one that has it in another case.
fn find_table<'a, T>(
    name: &str,
    known: impl Iterator<Item = (&'a str, T)> + Clone,
) -> Result<(&'a str, T), String> {
    if let Some(exact) = known.clone().find(|(known, _)| *known == name) {
        return Ok(exact);
    }
    let folded = name.to_lowercase();
    let mut alike = known.clone().filter(|(known, _)| known.to_lowercase() == folded);
    let first = alike.next().ok_or_else(|| unknown_table(name, known.map(|(known, _)| known)))?;
    match alike.find(|other| other.0 != first.0) {
        None => Ok(first),
        Some((other, _)) => Err(format!(
            "\"{name}\" could be the table \"{}\" or \"{other}\". Write it in its exact case",
            first.0
        )),
    }
}

fn unknown_table<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> String {
    let hint = known.min_by_key(|known| strsim::osa_distance(name, known)).map_or_else(
        || "Pass it by name".into(),
        |nearest| format!("Did you mean \"{nearest}\"? If not, pass it by name"),
    );
    format!("there is no table \"{name}\". {hint}, as in tables={{\"{name}\": frame}}")
}
