//! The listed columns of a static pivot: keys by typed value, and predicates.

use arrow::array::{ArrayRef, BooleanArray, new_empty_array};
use arrow::compute::filter;
use arrow::datatypes::DataType;

use super::problems::Problems;
use super::titles::show_key;
use super::{Columns, Heading, Listing, Naming, PivotSpec, Rule, portable};
use crate::Result;
use crate::arrays::join;
use crate::expr::{Binder, Bound};
use crate::keys::Grouper;
use crate::label::show_value;
use crate::types::{decoded_type, type_name};
use crate::value::Value;

impl PivotSpec {
    /// Entries with a problem are left out, so that the rest can still be checked. The labels of
    /// those that stay go into `naming`.
    pub(super) fn bind_listing(
        &self,
        binder: &Binder,
        on: &[Bound],
        naming: &mut Naming,
        problems: &mut Problems,
    ) -> Result<Columns> {
        let Some(entries) = &self.on_columns else { return Ok(Columns::Discovered) };
        if entries.is_empty() {
            problems.add("on_columns: list at least one key, or leave it out to discover them");
        }
        if self.top.is_some() {
            problems.add("on_columns: pv.top chooses the keys itself. Leave out one of the two");
        }
        if self.portable {
            portable::check_count(entries.len(), problems);
        }

        let typed: Vec<_> = (entries.iter())
            .map(|entry| match &entry.rule {
                Rule::Key(values) => typed_key(values, on, problems),
                Rule::Predicate(_) => None,
            })
            .collect();
        let (keys, is_first) = distinct(&typed.iter().flatten().collect::<Vec<_>>(), on, problems)?;
        let mut is_first = is_first.values().iter();

        let (mut predicates, mut order) = (Vec::new(), Vec::new());
        for (entry, key) in entries.iter().zip(&typed) {
            if let Rule::Predicate(predicate) = &entry.rule {
                let label = entry.written_label()?;
                let context = format!("on_columns, in \"{label}\"");
                if let Some(bound) = problems.keep(&context, binder.bind_predicate(predicate)) {
                    order.push(Heading::Predicate(predicates.len()));
                    predicates.push(bound);
                    naming.predicate_labels.push(label);
                }
            } else if key.is_some() && is_first.next() == Some(true) {
                order.push(Heading::Key(naming.key_labels.len()));
                naming.key_labels.push(entry.label.clone());
            }
        }
        let unlisted = self.unlisted.unwrap_or_default();
        Ok(Columns::Listed(Listing { keys, predicates, order, unlisted }))
    }

    /// What the listed keys have for the `on` column at `position`.
    pub(super) fn listed_values(&self, position: usize) -> impl Iterator<Item = &Value> {
        self.listed().iter().filter_map(move |listed| match &listed.rule {
            Rule::Key(key) => key.get(position),
            Rule::Predicate(_) => None,
        })
    }
}

/// An array of one value for each `on` column.
fn typed_key(values: &[Value], on: &[Bound], problems: &mut Problems) -> Option<Vec<ArrayRef>> {
    if values.len() != on.len() {
        let shown: Vec<_> = values.iter().map(show_value).collect();
        let names: Vec<_> = on.iter().map(|key| format!("\"{}\"", key.field.name())).collect();
        problems.add(format!(
            "on_columns: the key ({}) must have one value for each column of on ({})",
            shown.join(", "),
            names.join(", ")
        ));
        return None;
    }
    let typed = |(value, column): (&Value, &Bound)| {
        let data_type = decoded_type(column.field.data_type());
        value.exactly_as(data_type).or_else(|| {
            problems.add(format!(
                "on_columns: \"{}\" is of type {}, which cannot hold the key {}. List values \
                 of that type",
                column.field.name(),
                type_name(data_type),
                show_value(value)
            ));
            None
        })
    };
    let arrays: Vec<_> = values.iter().zip(on).filter_map(typed).collect();
    (arrays.len() == on.len()).then_some(arrays)
}

/// The distinct keys as an array for each `on` column, and which of `keys` they are.
fn distinct(
    keys: &[&Vec<ArrayRef>],
    on: &[Bound],
    problems: &mut Problems,
) -> Result<(Vec<ArrayRef>, BooleanArray)> {
    let types: Vec<DataType> =
        on.iter().map(|column| decoded_type(column.field.data_type()).clone()).collect();
    if keys.is_empty() {
        return Ok((types.iter().map(new_empty_array).collect(), Vec::<bool>::new().into()));
    }
    let column = |at: usize| join(keys.iter().map(|key| key[at].clone()).collect());
    let columns = (0..on.len()).map(column).collect::<Result<Vec<_>>>()?;

    let mut seen = 0;
    let mut is_first = Vec::with_capacity(keys.len());
    for (code, key) in Grouper::new(&types)?.codes(&columns, keys.len())?.into_iter().zip(keys) {
        is_first.push(code == seen);
        if code == seen {
            seen += 1;
        } else {
            let key = show_key(key, 0);
            problems.add(format!("on_columns: the key {key} is given twice. List it once"));
        }
    }
    let is_first = BooleanArray::from(is_first);
    let columns = columns.iter().map(|column| filter(column, &is_first));
    Ok((columns.collect::<Result<_, _>>()?, is_first))
}
