//! PIVOT: plans it for the engine, then chooses, orders and names the columns.

use arrow::array::ArrayRef;
use arrow::datatypes::SchemaRef;
use foldhash::{HashMap, HashSet};

use super::Context;
use super::axis::{BoundAxis, Matching};
use super::columns::used_columns;
use super::group::{self, check_keys, group};
use super::names::{make_unique, rename};
use super::rows::all_columns;
use super::tree::{Aliased, Axis, Keys, Layout, Pivot};
use super::values::constant;
use crate::Result;
use crate::expr::{Binder, Bound, Expr};
use crate::pivot::{self as engine, CellColumn};
use crate::spec::{Columns, Heading, Listing, Measure, Plan, Unlisted};
use crate::table::Source;
use crate::types::type_name;
use crate::value::Value;

impl Pivot {
    pub(super) fn run(
        &self,
        mut input: Source,
        mut subqueries: impl Iterator<Item = Source>,
        context: Context,
    ) -> Result<Source> {
        let schema = input.schema().clone();
        let binder = context.binder(&schema);
        let axes = self.on.iter().map(|axis| self.axis(axis, &binder, &mut subqueries, context));
        let mut axes = axes.collect::<Result<Vec<_>>>()?;
        self.check_columns(axes.iter().filter(|axis| !axis.is_discovered()), context)?;
        let mut plan = self.plan(&schema, &binder, context)?;
        if axes.iter().any(BoundAxis::is_discovered) {
            for axis in axes.iter_mut().filter(|axis| !axis.is_discovered()) {
                let is_listed;
                (input, is_listed) = axis.encode(input)?;
                plan.calls.iter_mut().try_for_each(|call| call.restrict(is_listed.clone()))?;
            }
        } else {
            let tests = self.on.iter().flat_map(Axis::predicates);
            let tests = tests.map(|test| binder.bind_predicate(test)).collect::<Result<_>>()?;
            plan.columns = Columns::Listed(listing(&axes, tests)?);
        }
        plan.input = input.schema().clone();
        plan.on = axes.iter().flat_map(|axis| axis.on.iter().cloned()).collect();
        self.result(&engine::Pivot::of(plan, input, context.limits)?, &mut axes, context)
    }

    fn result(
        &self,
        state: &engine::Pivot,
        axes: &mut [BoundAxis],
        context: Context,
    ) -> Result<Source> {
        let keys = number_keys(axes, &state.keys()?)?;
        self.check_columns(axes.iter(), context)?;
        let mut columns = self.cell_columns(&cross_product(axes, &keys));
        let index: Vec<_> = state.plan().index.iter().map(|key| key.field.name().clone()).collect();
        let mut names = index.clone();
        names.extend(columns.iter_mut().map(|column| std::mem::take(&mut column.name)));
        self.settle_clashes(&mut names, context)?;
        let cell_names = names.drain(index.len()..);
        columns.iter_mut().zip(cell_names).for_each(|(column, name)| column.name = name);
        let result = Source::Table(state.arrange(&columns)?);
        if names == index { Ok(result) } else { rename(result, &names, context.place) }
    }

    fn axis<'a>(
        &self,
        axis: &'a Axis,
        binder: &Binder,
        subqueries: &mut impl Iterator<Item = Source>,
        context: Context,
    ) -> Result<BoundAxis<'a>> {
        let on = axis.exprs.iter().map(|expr| binder.bind(expr)).collect::<Result<Vec<_>>>()?;
        check_keys(&on, context.place)?;
        let mut bound = BoundAxis::new(axis, on)?;
        match &axis.keys {
            Keys::Listed(entries) => bound.list(entries, self.layout == Layout::AggregateFirst)?,
            Keys::Subquery if let Some(subquery) = subqueries.next() => {
                let columns = all_columns(subquery.schema());
                if columns.len() != axis.exprs.len() {
                    let (given, wanted) = (columns.len(), axis.exprs.len());
                    let message = format!("the subquery of IN gives {given} columns, not {wanted}");
                    return Err(context.place.error(message));
                }
                check_keys(&columns, context.place)?;
                let keys = group(subquery, columns, Vec::new(), context.limits)?.into_table()?;
                context.limits.check_columns(keys.num_rows())?;
                bound.list_rows(&keys)?;
            }
            _ => {}
        }
        Ok(bound)
    }

    /// The plan's groups and measures.
    fn plan(&self, input: &SchemaRef, binder: &Binder, context: Context) -> Result<Plan> {
        let index: Vec<_> = match &self.group_by {
            Some(groups) => groups.iter().map(|expr| binder.bind(expr)).collect::<Result<_>>()?,
            None => {
                let used = used_columns(self.exprs(), binder)?;
                let columns = all_columns(input).into_iter().enumerate();
                columns.filter(|(at, _)| !used.contains(at)).map(|(_, column)| column).collect()
            }
        };
        check_keys(&index, context.place)?;
        let mut plan = group::plan(input.clone(), index);
        for aggregate in &self.using {
            let expr = binder.bind_measure(&aggregate.item, &mut plan.calls)?;
            let fill =
                self.default.as_ref().map(|default| fill(default, &expr, context)).transpose()?;
            plan.measures.push(Measure::new(aggregate.name(), expr, fill));
        }
        Ok(plan)
    }

    /// Refuses too large a cross product before it is built.
    fn check_columns<'a>(
        &self,
        axes: impl Iterator<Item = &'a BoundAxis<'a>>,
        context: Context,
    ) -> Result<()> {
        let cells =
            axes.map(|axis| axis.choices.len()).fold(self.using.len(), usize::saturating_mul);
        context.limits.check_columns(cells)
    }

    fn cell_columns(&self, headings: &[(String, Option<Heading>)]) -> Vec<CellColumn> {
        let aggregates: Vec<_> = self.using.iter().map(Aliased::name).collect();
        let is_plain = matches!(self.using.as_slice(), [only] if only.alias.is_none());
        let column = |(label, heading): &(String, Option<Heading>), measure: usize| {
            let aggregate = &aggregates[measure];
            let name = match self.layout {
                Layout::KeyFirst if is_plain => label.clone(),
                Layout::KeyFirst => format!("{label}_{aggregate}"),
                Layout::AggregateFirst => {
                    format!("{}_{}", aggregate.trim_end_matches('_'), label.trim_start_matches('_'))
                }
            };
            CellColumn { name, measure, heading: *heading }
        };
        let mut columns: Vec<_> = (headings.iter())
            .flat_map(|heading| (0..aggregates.len()).map(|measure| column(heading, measure)))
            .collect();
        if self.layout == Layout::AggregateFirst {
            columns.sort_by_key(|column| column.measure);
        }
        columns
    }

    fn settle_clashes(&self, names: &mut [String], context: Context) -> Result<()> {
        if self.layout == Layout::KeyFirst {
            make_unique(names);
            return Ok(());
        }
        let mut taken = HashSet::default();
        names.iter().find(|name| !taken.insert(*name)).map_or(Ok(()), |name| {
            Err(context.place.error(format!(
                "the result would have two columns named \"{name}\". Give one of their aggregates \
                 or entries another name with AS"
            )))
        })
    }
}

impl Aliased<Expr> {
    fn name(&self) -> String {
        self.alias.clone().unwrap_or_else(|| self.item.to_string())
    }
}

/// DEFAULT ON NULL's value, in the type of `measure`.
fn fill(default: &Expr, measure: &Bound, context: Context) -> Result<ArrayRef> {
    let cells = measure.field.data_type();
    Value::from_array(&constant(default)?, 0)?.exactly_as(cells).ok_or_else(|| {
        context.place.error(format!(
            "cells of type {} cannot hold the default {default}. Choose another, or cast the \
             aggregate",
            type_name(cells)
        ))
    })
}

/// Each combination of the axes' listed keys, for a pivot that discovers none.
fn listing(axes: &[BoundAxis], predicates: Vec<Bound>) -> Result<Listing> {
    let count = axes.iter().map(BoundAxis::key_count).fold(1, usize::saturating_mul);
    let (mut keys, mut run) = (Vec::new(), count);
    for axis in axes {
        run /= axis.key_count().max(1);
        keys.extend(axis.listed_keys((0..count).map(|row| (row / run % axis.key_count()) as u32))?);
    }
    let order = (0..count).map(Heading::Key).chain((0..predicates.len()).map(Heading::Predicate));
    Ok(Listing { keys, order: order.collect(), predicates, unlisted: Unlisted::Ignore })
}

/// Finds each of the engine's keys by its choice along each axis.
fn number_keys(
    axes: &mut [BoundAxis],
    mut keys: &[ArrayRef],
) -> Result<HashMap<Vec<Matching>, usize>> {
    let count = keys.first().map_or(0, |column| column.len());
    let mut paths = vec![Vec::new(); count];
    for axis in axes {
        let own;
        (own, keys) = keys.split_at(axis.on.len());
        let codes = axis.number(own, count)?;
        paths.iter_mut().zip(codes).for_each(|(path, code)| path.push(Matching::Key(code)));
    }
    Ok(paths.into_iter().zip(0..).collect())
}

/// The label and the heading of each combination of choices, the first axis slowest.
fn cross_product(
    axes: &[BoundAxis],
    keys: &HashMap<Vec<Matching>, usize>,
) -> Vec<(String, Option<Heading>)> {
    let count = axes.iter().map(|axis| axis.choices.len()).fold(1, usize::saturating_mul);
    let combination = |at: usize| {
        let mut run = count;
        let choices = axes.iter().map(|axis| {
            run /= axis.choices.len();
            let choice = &axis.choices[at / run % axis.choices.len()];
            (choice.label.as_str(), choice.matching)
        });
        let (labels, path): (Vec<_>, Vec<_>) = choices.unzip();
        let heading = match path[..] {
            [Matching::Predicate(predicate)] => Some(Heading::Predicate(predicate)),
            _ => keys.get(&path).copied().map(Heading::Key),
        };
        (labels.join("_"), heading)
    };
    (0..count).map(combination).collect()
}
