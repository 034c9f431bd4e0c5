//! The select list as the other clauses of a SELECT see it: by alias and by position.

use std::cell::Cell;

use arrow::compute::SortOptions;

use super::Context;
use super::group::check_keys;
use super::sort::SortKey;
use super::tree::{GroupBy, OrderBy};
use crate::expr::{Aggregate, Binder, Bound, Expr, Identifier, Names, Place};
use crate::value::Value;
use crate::{Error, Result};

/// An alias may use earlier ones twice each, so the expressions that they stand for need a bound.
const MAX_ALIAS_PARTS: usize = 200_000;

/// The select list, with its stars expanded, as the other clauses refer to it.
pub(super) struct Outputs<'a> {
    binder: Binder<'a>,
    exprs: Vec<Expr>,
    /// A field for each of `exprs`, which holds just its name.
    names: Names<'a>,
    alias_parts: Cell<usize>,
    context: Context<'a>,
}

/// The keys and aggregate calls of a SELECT that groups.
pub(super) struct Groups {
    pub keys: Vec<Bound>,
    pub calls: Vec<Aggregate<Bound>>,
}

impl<'a> Outputs<'a> {
    pub fn new(
        binder: Binder<'a>,
        exprs: Vec<Expr>,
        names: Names<'a>,
        context: Context<'a>,
    ) -> Result<Self> {
        let mut outputs =
            Self { binder, exprs: Vec::new(), names, alias_parts: Cell::new(0), context };
        for expr in exprs {
            let expr = outputs.expand(expr, None)?;
            outputs.exprs.push(expr);
        }
        Ok(outputs)
    }

    /// The position in the list of the name that `expr` is, if it is one.
    fn named(&self, expr: &Expr) -> Option<usize> {
        match expr {
            Expr::Identifier(name) if name.table.is_none() && self.names.contains(&name.name) => {
                self.names.find(&name.name).ok().filter(|&at| at < self.exprs.len())
            }
            _ => None,
        }
    }

    /// Refuses a name that is no column of the input, and that the list has several times.
    fn check_unambiguous(&self, expr: &Expr) -> Result<()> {
        let Expr::Identifier(identifier) = expr else { return Ok(()) };
        let Identifier { table: None, name, place, .. } = &**identifier else { return Ok(()) };
        let is_alias = self.names.contains(name) && !self.binder.names().contains(name);
        if is_alias && self.named(expr).is_none() {
            return Err(ambiguous(name, place));
        }
        Ok(())
    }

    /// As [`Self::named`], where an alias may share its name with the input's own column in the
    /// list, and then comes first.
    fn aliased(&self, expr: &Expr) -> Result<Option<usize>> {
        let Expr::Identifier(identifier) = expr else { return Ok(None) };
        let Identifier { table: None, name, place, .. } = &**identifier else { return Ok(None) };
        if let Some(at) = self.named(expr) {
            return Ok(Some(at));
        }
        let own = self.binder.bind(expr).ok();
        let is_alias = |&&at: &&usize| {
            self.exprs
                .get(at)
                .is_some_and(|item| own.is_none() || self.binder.bind(item).ok() != own)
        };
        let mut aliases = self.names.ignoring_case(name).iter().filter(is_alias);
        match (aliases.next(), aliases.next()) {
            (_, Some(_)) => Err(ambiguous(name, place)),
            (only, None) => Ok(only.copied()),
        }
    }

    /// The position in the list of the whole number that `expr` is, if it is one.
    fn numbered(&self, expr: &Expr) -> Result<Option<usize>> {
        let Expr::Literal(value) = expr else { return Ok(None) };
        let count = self.exprs.len();
        match **value {
            Value::Integer(number) if (1..=count as i128).contains(&number) => Ok(Some(number as usize - 1)),
            _ => Err(self.context.place.error(format!(
                "cannot group or order by {expr}. Give a column, or its position from 1 to {count}; \
                 a name goes in double quotes"
            ))),
        }
    }

    /// Replaces aliases by their expressions. A column of the same name comes first, unless rows are
    /// grouped by `keys` that it is not among.
    fn expand(&self, expr: Expr, keys: Option<&[Bound]>) -> Result<Expr> {
        let is_column = |name: &str| match keys {
            Some(keys) => (self.binder.names().find(name))
                .is_ok_and(|at| keys.iter().any(|key| key.columns().contains(&at))),
            None => self.binder.names().contains(name),
        };
        expr.rewrite(|part| {
            if keys.is_some() && part.is_aggregate() {
                return self.expand(part.clone(), None).map(Some);
            }
            let alias =
                part.column_name().filter(|name| !is_column(name)).and_then(|_| self.named(part));
            let Some(aliased) = alias.map(|at| &self.exprs[at]) else { return Ok(None) };
            self.alias_parts.update(|parts| parts + aliased.walk().count());
            if self.alias_parts.get() > MAX_ALIAS_PARTS {
                return Err(part
                    .place()
                    .error("aliases build on each other too much. Use a subquery"));
            }
            Ok(Some(aliased.clone()))
        })
    }

    pub fn predicate(&self, test: &Expr) -> Result<Bound> {
        self.binder.bind_predicate(&self.expand(test.clone(), None)?)
    }

    pub fn groups(&self, group_by: &Option<GroupBy>) -> Result<Groups> {
        let key = |expr: &Expr| match self.numbered(expr)? {
            Some(at) => self.binder.bind(&self.exprs[at]),
            None => self.binder.bind(&self.expand(expr.clone(), None)?),
        };
        let is_key = |expr: &&Expr| !expr.has_aggregate() && expr.column_names().next().is_some();
        let keys = match group_by {
            None => Vec::new(),
            Some(GroupBy::These(exprs)) => exprs.iter().map(key).collect::<Result<_>>()?,
            Some(GroupBy::All) => self
                .exprs
                .iter()
                .filter(is_key)
                .map(|e| self.binder.bind(e))
                .collect::<Result<_>>()?,
        };
        check_keys(&keys, self.context.place)?;
        Ok(Groups { keys, calls: Vec::new() })
    }

    pub fn columns(&self, groups: &mut Option<Groups>) -> Result<Vec<Bound>> {
        self.exprs.iter().map(|expr| self.bind_expanded(expr, groups)).collect()
    }

    /// Binds an expression of a clause that acts after grouping.
    pub fn bind(&self, expr: &Expr, groups: &mut Option<Groups>) -> Result<Bound> {
        let keys = groups.as_ref().map(|groups| groups.keys.as_slice());
        self.bind_expanded(&self.expand(expr.clone(), keys)?, groups)
    }

    fn bind_expanded(&self, expr: &Expr, groups: &mut Option<Groups>) -> Result<Bound> {
        match groups {
            Some(Groups { keys, calls }) => self.binder.bind_grouped(expr, keys, calls),
            None => self.binder.bind(expr),
        }
    }

    pub fn sort_keys(
        &self,
        order_by: &Option<OrderBy>,
        columns: &[Bound],
        groups: &mut Option<Groups>,
    ) -> Result<Vec<SortKey>> {
        let key = |(expr, options): &(Expr, SortOptions)| match self
            .numbered(expr)?
            .or(self.aliased(expr)?)
        {
            Some(at) => Ok((columns[at].clone(), *options)),
            None => {
                expr.walk().try_for_each(|part| self.check_unambiguous(part))?;
                Ok((self.bind(expr, groups)?, *options))
            }
        };
        let keys: Vec<_> = match order_by {
            None => Vec::new(),
            Some(OrderBy::All(options)) => {
                columns.iter().map(|key| (key.clone(), *options)).collect()
            }
            Some(OrderBy::These(keys)) => keys.iter().map(key).collect::<Result<_>>()?,
        };
        check_keys(keys.iter().map(|(key, _)| key), self.context.place)?;
        Ok(keys)
    }
}

fn ambiguous(name: &str, place: &Place) -> Error {
    place.error(format!(
        "several selected columns are named \"{name}\". Rename one, or give its position"
    ))
}
