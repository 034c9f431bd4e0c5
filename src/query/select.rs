//! SELECT: binds its clauses, then chains their steps.

use std::cell::Cell;

use arrow::compute::SortOptions;
use arrow::datatypes::{DataType, Field, Schema};

use super::Context;
use super::group::{check_keys, group};
use super::names::make_unique;
use super::rows::{self, all_columns};
use super::sort::{SortKey, sort};
use super::tree::{Aliased, GroupBy, OrderBy, Select, Selection};
use super::union::constant;
use crate::Result;
use crate::expr::{Aggregate, Binder, Bound, Expr, Names};
use crate::table::Source;
use crate::value::Value;

/// An alias may use earlier ones twice each, so the expressions that they stand for need a bound.
const MAX_ALIAS_PARTS: usize = 200_000;

/// The select list, with its stars expanded, as the other clauses refer to it.
struct Outputs<'a> {
    binder: Binder<'a>,
    exprs: Vec<Expr>,
    /// A field for each of `exprs`, which holds just its name.
    names: Names<'a>,
    alias_parts: Cell<usize>,
    context: Context<'a>,
}

/// The keys and aggregate calls of a SELECT that groups.
struct Groups {
    keys: Vec<Bound>,
    calls: Vec<Aggregate<Bound>>,
}

impl Select {
    pub(super) fn run(&self, mut input: Source, context: Context) -> Result<Source> {
        let schema = input.schema().clone();
        let binder = context.binder(&schema);
        let (exprs, mut names) = self.list(&schema, &binder, context)?;
        let named = names.iter().map(|name| Field::new(name, DataType::Null, true));
        let named = Schema::new(named.collect::<Vec<_>>());
        let outputs = Outputs::new(binder, exprs, Names::new(&named), context)?;

        let filter = self.filter.as_ref().map(|test| outputs.predicate(test)).transpose()?;
        let mut groups = self.is_grouped().then(|| outputs.groups(&self.group_by)).transpose()?;
        let mut columns = match (&self.items, &groups) {
            (None, None) => all_columns(&schema),
            _ => outputs.columns(&mut groups)?,
        };
        let having = self.having.as_ref().map(|test| {
            outputs.bind(test, &mut groups)?.into_predicate().map_err(|e| test.place().locate(e))
        });
        let having = having.transpose()?;
        let mut order = outputs.sort_keys(&self.order_by, &columns, &mut groups)?;
        let offset = row_count(&self.offset, context)?.unwrap_or(0);
        let limit = row_count(&self.limit, context)?.unwrap_or(usize::MAX);

        if let Some(test) = filter {
            input = rows::filter(input, test)?;
        }
        if let Some(Groups { keys, calls }) = groups {
            input = group(input, keys, calls, context.limits)?;
        }
        if let Some(test) = having {
            input = rows::filter(input, test)?;
        }
        if self.distinct {
            sort_on_columns(&mut order, &columns, context)?;
            input = group(input, columns, Vec::new(), context.limits)?;
            columns = all_columns(input.schema());
        }
        if !order.is_empty() {
            input = Source::Table(sort(input, &order, offset.saturating_add(limit))?);
        }
        if (offset, limit) != (0, usize::MAX) {
            input = rows::limit(input, offset, limit)?;
        }
        if self.items.is_some() {
            make_unique(&mut names);
        }
        rows::project(input, columns, &names)
    }

    /// The expression and the name of each column of the result.
    fn list(
        &self,
        schema: &Schema,
        binder: &Binder,
        context: Context,
    ) -> Result<(Vec<Expr>, Vec<String>)> {
        let name_at = |at: usize| schema.field(at).name();
        let Some(items) = &self.items else {
            let column =
                |name: &String| (Expr::identifier(name, context.place.clone()), name.clone());
            return Ok((0..schema.fields().len()).map(name_at).map(column).unzip());
        };
        let mut list = Vec::new();
        for Aliased { item, alias } in items {
            let named = |expr, name: &str| (expr, alias.as_deref().unwrap_or(name).to_owned());
            match item {
                Selection::Star(star) => {
                    let names =
                        star.columns(schema, binder, context.table)?.into_iter().map(name_at);
                    list.extend(names.map(|name| named(star.expr(name), name)));
                }
                // A column keeps its own spelling, whatever the case in which it is written.
                Selection::Expr(expr) => match expr.column_name().map(|n| binder.names().find(n)) {
                    Some(Ok(at)) => list.push(named(expr.clone(), name_at(at))),
                    _ => list.push(named(expr.clone(), &expr.default_name())),
                },
            }
            context.check_width(list.len())?;
        }
        Ok(list.into_iter().unzip())
    }
}

impl<'a> Outputs<'a> {
    fn new(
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

    fn predicate(&self, test: &Expr) -> Result<Bound> {
        self.binder.bind_predicate(&self.expand(test.clone(), None)?)
    }

    fn groups(&self, group_by: &Option<GroupBy>) -> Result<Groups> {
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

    fn columns(&self, groups: &mut Option<Groups>) -> Result<Vec<Bound>> {
        self.exprs.iter().map(|expr| self.bind_expanded(expr, groups)).collect()
    }

    /// Binds an expression of a clause that acts after grouping.
    fn bind(&self, expr: &Expr, groups: &mut Option<Groups>) -> Result<Bound> {
        let keys = groups.as_ref().map(|groups| groups.keys.as_slice());
        self.bind_expanded(&self.expand(expr.clone(), keys)?, groups)
    }

    fn bind_expanded(&self, expr: &Expr, groups: &mut Option<Groups>) -> Result<Bound> {
        match groups {
            Some(Groups { keys, calls }) => self.binder.bind_grouped(expr, keys, calls),
            None => self.binder.bind(expr),
        }
    }

    fn sort_keys(
        &self,
        order_by: &Option<OrderBy>,
        columns: &[Bound],
        groups: &mut Option<Groups>,
    ) -> Result<Vec<SortKey>> {
        let key =
            |(expr, options): &(Expr, SortOptions)| match self.numbered(expr)?.or(self.named(expr))
            {
                Some(at) => Ok((columns[at].clone(), *options)),
                None => Ok((self.bind(expr, groups)?, *options)),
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

/// Points each sort key at the one of the distinct `columns` that it is.
fn sort_on_columns(order: &mut [SortKey], columns: &[Bound], context: Context) -> Result<()> {
    check_keys(columns, context.place)?;
    for (key, _) in order {
        let at = columns.iter().position(|column| column == key).ok_or_else(|| {
            let name = key.field.name();
            context
                .place
                .error(format!("with DISTINCT, \"{name}\" must be selected to order by it"))
        })?;
        *key = Bound::column(at, key.field.clone());
    }
    Ok(())
}

/// The number of a LIMIT or an OFFSET. NULL is none.
fn row_count(expr: &Option<Expr>, context: Context) -> Result<Option<usize>> {
    let Some(expr) = expr else { return Ok(None) };
    match Value::from_array(&constant(expr)?, 0)? {
        Value::Null => Ok(None),
        Value::Integer(count @ 0..) => Ok(Some(count.try_into().unwrap_or(usize::MAX))),
        _ => Err(context.place.error(format!(
            "LIMIT and OFFSET take a whole number that is not negative, not {expr}"
        ))),
    }
}
