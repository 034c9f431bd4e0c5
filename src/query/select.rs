//! SELECT: binds its clauses, then chains their steps.

use arrow::datatypes::{DataType, Field, Schema};

use super::Context;
use super::group::{check_keys, group};
use super::names::make_unique;
use super::outputs::{Groups, Outputs};
use super::rows::{self, all_columns};
use super::sort::{SortKey, sort};
use super::tree::{Aliased, Select, Selection};
use super::values::constant;
use crate::Result;
use crate::expr::{Binder, Bound, Expr, Names};
use crate::table::Source;
use crate::value::Value;

impl Select {
    pub(super) fn run(&self, mut input: Source, context: Context) -> Result<Source> {
        let schema = input.schema().clone();
        let binder = context.binder(&schema);
        let (exprs, mut names) = self.list(&binder, context)?;
        let named = names.iter().map(|name| Field::new(name, DataType::Null, true));
        let named = Schema::new(named.collect::<Vec<_>>());
        let outputs = Outputs::new(binder, exprs, Names::new(&named), context)?;

        let filter = self.filter.as_ref().map(|test| outputs.predicate(test)).transpose()?;
        let mut groups = self.is_grouped().then(|| outputs.groups(&self.group_by)).transpose()?;
        // As in DuckDB, GROUP BY ALL over constants alone does not group.
        groups.take_if(|groups| groups.keys.is_empty() && !self.aggregates());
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
    fn list(&self, binder: &Binder, context: Context) -> Result<(Vec<Expr>, Vec<String>)> {
        let schema = binder.schema();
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
                    let names = star.columns(binder)?.into_iter().map(name_at);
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
