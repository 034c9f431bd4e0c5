//! Binding: finding an expression's columns and aggregates in a schema.

use std::sync::Arc;

use arrow::datatypes::{Field, Schema};

use super::{Aggregate, Bound, Call, Expr, Names, Operator, functions};
use crate::value::Value;
use crate::{Error, Result};

/// How far back an equal call is looked for, so that thousands of measures bind in linear time.
const RECENT_CALLS: usize = 256;

/// Binds expressions to the columns of one schema.
///
/// A fault in an expression from text is a query error with a caret; any other is a spec error.
pub struct Binder<'a> {
    schema: &'a Schema,
    names: Names<'a>,
}

/// What an expression over groups can use.
struct Groups<'a> {
    keys: &'a [Bound],
    calls: &'a mut Vec<Aggregate<Bound>>,
}

impl<'a> Binder<'a> {
    pub fn new(schema: &'a Schema) -> Self {
        Self { schema, names: Names::new(schema) }
    }

    /// Lets identifiers be qualified by the table's name, as in `t.a`.
    pub fn with_table(self, table: Option<&'a str>) -> Self {
        Self { names: self.names.with_table(table), ..self }
    }

    pub fn schema(&self) -> &'a Schema {
        self.schema
    }

    pub fn names(&self) -> &Names<'a> {
        &self.names
    }

    /// Binds an expression without aggregates.
    pub fn bind(&self, expr: &Expr) -> Result<Bound> {
        self.bind_in(expr, None)
    }

    /// Binds an expression that must be boolean; it evaluates to a plain `BooleanArray`.
    pub fn bind_predicate(&self, expr: &Expr) -> Result<Bound> {
        self.bind(expr)?.into_predicate().map_err(|error| expr.place().locate(error))
    }

    /// Binds an expression over aggregate calls. The calls are checked and added to `calls`,
    /// unless just added. Column `i` of the batch that the result evaluates is `calls[i]`.
    pub fn bind_measure(&self, expr: &Expr, calls: &mut Vec<Aggregate<Bound>>) -> Result<Bound> {
        if !expr.has_aggregate() {
            // An unknown column or function is the likelier mistake, so it is reported first.
            self.bind(expr)?;
            let message = format!("{expr} has no aggregate. Use one, as in sum({expr})");
            return Err(expr.place().error(message));
        }
        self.bind_grouped(expr, &[], calls)
    }

    /// Binds an expression over the `keys` of a GROUP BY and aggregate calls, as
    /// [`Self::bind_measure`] does. The batch that the result evaluates has the keys, then the calls.
    pub fn bind_grouped(
        &self,
        expr: &Expr,
        keys: &[Bound],
        calls: &mut Vec<Aggregate<Bound>>,
    ) -> Result<Bound> {
        self.bind_in(expr, Some(&mut Groups { keys, calls }))
    }

    #[recursive::recursive]
    fn bind_in(&self, expr: &Expr, mut groups: Option<&mut Groups>) -> Result<Bound> {
        if let Some(groups) = &mut groups
            && let Some(bound) = self.bind_group_column(expr, groups)?
        {
            return Ok(bound);
        }
        let column = |position| Bound::column(position, self.schema.fields()[position].clone());
        match expr {
            Expr::Column(name) => self.names.find_exactly(name).map(column),
            Expr::Identifier(identifier) => self.names.resolve(identifier).map(column),
            Expr::Literal(value) => Bound::literal(value),
            Expr::Call(call) if !expr.is_aggregate() => {
                let locate = |error| call.place.locate(error);
                functions::check(&call.operator).map_err(locate)?;
                let arguments = call.arguments.iter().enumerate().map(|(at, part)| {
                    match self.quoted_text(part).filter(|_| is_compared_with(call, at)) {
                        Some(text) => Bound::literal(&text),
                        None => self.bind_in(part, groups.as_deref_mut()),
                    }
                });
                functions::bind(&call.operator, arguments.collect::<Result<_>>()?).map_err(locate)
            }
            _ => Err(expr.place().error(format!(
                "the aggregate {expr} cannot be used here, where a value is needed for each row"
            ))),
        }
    }

    /// The string that `expr` is, if it may be one and names no column.
    fn quoted_text(&self, expr: &Expr) -> Option<Value> {
        let Expr::Identifier(word) = expr else { return None };
        (word.or_text && !self.names.contains(&word.name)).then(|| Value::Text(word.name.clone()))
    }

    /// The key or the aggregate call that the whole of `expr` is, if it is one.
    fn bind_group_column(&self, expr: &Expr, groups: &mut Groups) -> Result<Option<Bound>> {
        if let Some((call, field)) = self.bind_aggregate(expr)? {
            let known = (0..groups.calls.len())
                .rev()
                .take(RECENT_CALLS)
                .find(|&at| groups.calls[at] == call);
            let position = groups.keys.len() + known.unwrap_or(groups.calls.len());
            groups.calls.extend(known.is_none().then_some(call));
            return Ok(Some(Bound::column(position, Arc::new(field))));
        }
        let is_column = expr.column_name().is_some();
        if !is_column
            && (groups.keys.iter().all(|key| key.as_column().is_some()) || expr.has_aggregate())
        {
            return Ok(None);
        }
        let bound = self.bind(expr)?;
        match groups.keys.iter().position(|key| *key == bound) {
            Some(position) if !bound.columns().is_empty() => {
                Ok(Some(Bound::column(position, groups.keys[position].field.clone())))
            }
            None if is_column => Err(expr.place().error(format!(
                "the column \"{}\" must be inside an aggregate, as in any_value({expr}){}",
                bound.field.name(),
                if groups.keys.is_empty() { "" } else { ", or in GROUP BY" }
            ))),
            _ => Ok(None),
        }
    }

    /// The call that `expr` is and the field of its result, if it is an aggregate.
    fn bind_aggregate(&self, expr: &Expr) -> Result<Option<(Aggregate<Bound>, Field)>> {
        let bound = match expr {
            Expr::Aggregate(call) => self.bind_call(call, expr),
            Expr::Call(call)
                if let Call { operator, arguments, .. } = &**call
                    && let Operator::Aggregate { name, distinct, filtered } = operator =>
            {
                let (arguments, filter) =
                    arguments.split_at(arguments.len().saturating_sub(*filtered as usize));
                Aggregate::written(name, arguments, *distinct, filter.first())
                    .and_then(|call| self.bind_call(&call, expr))
            }
            _ => return Ok(None),
        };
        bound.map(Some).map_err(|error| expr.place().locate(error))
    }

    fn bind_call(&self, call: &Aggregate<Expr>, expr: &Expr) -> Result<(Aggregate<Bound>, Field)> {
        let arguments = call.arguments.iter().map(|part| self.bind(part));
        let arguments = arguments.collect::<Result<Vec<_>>>()?;
        let fields: Vec<_> = arguments.iter().map(|argument| argument.field.clone()).collect();
        let field = call.function.result_field(&fields).ok_or_else(|| {
            Error::Spec(format!(
                "{expr} cannot be computed over {}. Cast it, or choose another aggregate",
                functions::describe(&arguments)
            ))
        })?;
        let filter = call.filter.as_ref().map(|test| self.bind_predicate(test)).transpose()?;
        let (function, distinct) = (call.function.clone(), call.distinct);
        Ok((Aggregate { function, arguments, distinct, filter }, field))
    }
}

/// Whether the argument `at` is what a test holds its subject against. The subject itself is never
/// taken for a string, so that a misspelt column stays an error.
fn is_compared_with(call: &Call, at: usize) -> bool {
    use Operator::{Between, Compare, In, Like};
    at > 0 && matches!(call.operator, Compare(_) | In | Between | Like { .. })
}
