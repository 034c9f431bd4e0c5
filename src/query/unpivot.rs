//! UNPIVOT: turns its items into columns of the input, and runs the operator on them.

use super::Context;
use super::columns::used_columns;
use super::names::{column_names, make_unique};
use super::rows::{all_columns, project};
use super::tree::{Aliased, Selection, Unpivot, UnpivotItem};
use crate::Result;
use crate::expr::{Binder, Bound, Expr};
use crate::table::Source;
use crate::unpivot::{DropNulls, NameColumn, Order, UnpivotSpec, ValueColumn};

/// One value of an item.
#[derive(Clone, Copy)]
struct Part {
    /// The input column that it uses up, and is labelled by.
    column: usize,
    /// The column that holds it: that one, or one that is computed from it.
    source: usize,
}

/// Finds the parts of items, and gathers those that must be computed.
struct Parts<'a> {
    binder: Binder<'a>,
    /// They become further columns of the input.
    computed: Vec<Bound>,
    context: Context<'a>,
}

impl Unpivot {
    pub(super) fn run(&self, mut input: Source, context: Context, lazy: bool) -> Result<Source> {
        let schema = input.schema().clone();
        let binder = context.binder(&schema);
        let mut parts = Parts { binder, computed: Vec::new(), context };
        let spec = self.spec(&mut parts)?;
        if !parts.computed.is_empty() {
            let mut names = column_names(&schema);
            names.extend(parts.computed.iter().map(|part| part.field.name().clone()));
            input = project(input, [all_columns(&schema), parts.computed].concat(), &names)?;
        }
        let unpivot = spec.bind(&input)?;
        Ok(match input {
            Source::Table(_) if !lazy => Source::Table(unpivot.run(input)?),
            _ => Source::Stream(unpivot.stream(input)),
        })
    }

    fn spec(&self, parts: &mut Parts) -> Result<UnpivotSpec> {
        let schema = parts.binder.schema();
        let mut labels = Vec::new();
        let mut sources = vec![Vec::new(); self.values.len()];
        let mut is_used = vec![false; schema.fields().len()];
        for Aliased { item, alias } in &self.items {
            let found = parts.of(item)?;
            let width = if matches!(item, UnpivotItem::Single(_)) { 1 } else { found.len() };
            if width != self.values.len() {
                return Err(parts.context.place.error(format!(
                    "each item needs a column for each name of a value: {}, not {width}",
                    self.values.len()
                )));
            }
            for item in found.chunks(width) {
                let names = item.iter().map(|part| schema.field(part.column).name().as_str());
                labels.push(alias.clone().or_else(|| Some(names.collect::<Vec<_>>().join("_"))));
                for (part, sources) in item.iter().zip(&mut sources) {
                    is_used[part.column] = true;
                    sources.push(Some(part.source));
                }
            }
            parts.context.check_width(labels.len())?;
        }

        let index: Vec<_> = (0..is_used.len()).filter(|&at| !is_used[at]).collect();
        let kept = index.iter().map(|&at| schema.field(at).name());
        let mut names: Vec<_> = kept.chain([&self.name]).chain(&self.values).cloned().collect();
        make_unique(&mut names);
        let values = names.split_off(index.len() + 1).into_iter().zip(sources);
        Ok(UnpivotSpec {
            names: vec![NameColumn { name: names.swap_remove(index.len()), labels }],
            values: values.map(|(name, sources)| ValueColumn { name, sources }).collect(),
            index,
            types: Vec::new(),
            drop_nulls: if self.include_nulls { DropNulls::Never } else { DropNulls::Any },
            order: Order::Rows,
        })
    }
}

impl Parts<'_> {
    fn of(&mut self, item: &UnpivotItem) -> Result<Vec<Part>> {
        let mut parts = Vec::new();
        for selection in item.parts() {
            match selection {
                Selection::Expr(expr) => parts.push(self.part(expr)?),
                Selection::Star(star) => {
                    for column in star.columns(&self.binder)? {
                        parts.push(match star.cast {
                            Some(_) => {
                                self.part(&star.expr(self.binder.schema().field(column).name()))?
                            }
                            None => Part { column, source: column },
                        });
                    }
                }
            }
            self.context.check_width(parts.len())?;
        }
        Ok(parts)
    }

    fn part(&mut self, expr: &Expr) -> Result<Part> {
        let bound = self.binder.bind(expr)?;
        let used = used_columns([expr], &self.binder)?;
        let (Some(&column), 1) = (used.iter().next(), used.len()) else {
            let message =
                format!("an UNPIVOT item uses one column, and {expr} uses {}", used.len());
            return Err(expr.place().error(message));
        };
        let source = bound.as_column().unwrap_or_else(|| {
            self.computed.push(bound);
            self.binder.schema().fields().len() + self.computed.len() - 1
        });
        Ok(Part { column, source })
    }
}
