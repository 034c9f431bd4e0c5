//! Calls of scalar and aggregate functions.

use sqlparser::ast::{self, FunctionArg, FunctionArgExpr, FunctionArguments};

use super::{Converter, NO_SUBQUERY, Parsed};
use crate::expr::{Call, Expr, Operator, is_aggregate_name};

impl Converter<'_> {
    pub(super) fn function(&mut self, call: &ast::Function) -> Parsed<Expr> {
        if let Some(name) = call.name.0.first().and_then(|part| part.as_ident()) {
            self.at = name.span.start;
        }
        let place = self.parser.place_at(self.at);
        let list = self.argument_list(call)?;
        let mut parts = self.parts(list)?;
        let name = call.name.to_string().replace('"', "").to_lowercase();
        let name = match (name.as_str(), parts.len()) {
            ("count", 0) => "count_star",
            // `len` counts rows in the keyword API, and characters in DuckDB.
            ("len", 1) => "length",
            ("ifnull", 2) => "coalesce",
            ("isnull", 1) => return self.call(Operator::IsNull, &parts),
            ("notnull", 1) => return self.call(Operator::IsNotNull, &parts),
            ("columns", _) => return Err(self.unsupported("COLUMNS inside an expression")),
            (name, _) => name,
        };
        let distinct = list.duplicate_treatment == Some(ast::DuplicateTreatment::Distinct);
        let filtered = call.filter.is_some();
        let operator = if distinct && parts.is_empty() {
            return Err(self.error("DISTINCT needs a column, as in count(DISTINCT a)"));
        } else if is_aggregate_name(name) {
            Operator::Aggregate { name: name.into(), distinct, filtered }
        } else if distinct || filtered {
            return Err(
                self.error(format!("{name} is no aggregate, so it has no DISTINCT or FILTER"))
            );
        } else {
            Operator::Function(name.into())
        };
        parts.extend(call.filter.as_deref());
        let arguments = parts.into_iter().map(|part| self.convert(part)).collect::<Parsed<_>>()?;
        Ok(Expr::Call(Box::new(Call { operator, arguments, place })))
    }

    /// The arguments of a call that has none of the clauses that we lack.
    fn argument_list<'a>(&self, call: &'a ast::Function) -> Parsed<&'a ast::FunctionArgumentList> {
        let refused = match &call.args {
            _ if call.over.is_some() => "a window function (OVER)",
            _ if !call.within_group.is_empty() => "WITHIN GROUP",
            _ if call.null_treatment.is_some() => "IGNORE NULLS or RESPECT NULLS",
            FunctionArguments::Subquery(_) => return Err(self.error(NO_SUBQUERY)),
            FunctionArguments::List(list) if call.parameters == FunctionArguments::None => {
                match list.clauses.first() {
                    None => return Ok(list),
                    Some(ast::FunctionArgumentClause::OrderBy(_)) => "ORDER BY in an aggregate",
                    Some(_) => "this clause of a call",
                }
            }
            _ => "this kind of call",
        };
        Err(self.unsupported(refused))
    }

    /// `(*)` is no arguments.
    fn parts<'a>(&self, list: &'a ast::FunctionArgumentList) -> Parsed<Vec<&'a ast::Expr>> {
        if let [FunctionArg::Unnamed(FunctionArgExpr::Wildcard)] = list.args.as_slice() {
            return Ok(Vec::new());
        }
        let parts = list.args.iter().map(|argument| match argument {
            FunctionArg::Unnamed(FunctionArgExpr::Expr(part)) => Ok(part),
            _ => Err(self.unsupported("a named argument or a * among arguments")),
        });
        parts.collect()
    }
}
