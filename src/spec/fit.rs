//! From a dynamic spec to a static one with the keys that it found.

use arrow::array::ArrayRef;
use arrow::datatypes::SchemaRef;

use super::{Agg, Columns, Listed, PivotSpec, Rule, Unlisted};
use crate::expr::Binder;
use crate::label::shortest;
use crate::value::Value;
use crate::{Error, Limits, Result};

impl PivotSpec {
    /// Checks the spec, and gives the cheapest pivot that finds the same keys in the same order.
    /// `None` if it lists some already.
    pub fn discovery(&self, input: &SchemaRef) -> Result<Option<Self>> {
        if !self.listed().is_empty() {
            return Ok(None);
        }
        Self { on_columns: None, ..self.clone() }.bind(input)?;
        Ok(Some(Self {
            on: self.on.clone(),
            top: self.top.clone(),
            index: Some(Vec::new()),
            agg: Agg::Functions(vec!["len".into()]),
            sort: self.sort,
            ..Self::default()
        }))
    }

    /// The static spec for `keys`, an array for each `on` column, or else for its own listed keys.
    /// It has `index` and `values` spelled out, and loses no row of later data unnoticed.
    pub fn fitted(
        &self,
        input: &SchemaRef,
        keys: Option<&[ArrayRef]>,
        limits: &Limits,
    ) -> Result<Self> {
        let mut spec = self.spelled_out(&Binder::new(input), 0).into_owned();
        spec.unlisted.get_or_insert(self.top.as_ref().map_or(Unlisted::Error, |_| Unlisted::Other));
        if let Some(keys) = keys {
            (spec.on_columns, spec.top) = (Some(listed(keys)?), None);
        }
        // Keys that the caller listed take their columns' types, so that 2005.0 is named `2005`.
        if let Columns::Listed(listing) = spec.bind_within(input, limits)?.columns {
            let entries = spec.on_columns.iter_mut().flatten();
            for (row, entry) in entries.filter(|e| matches!(e.rule, Rule::Key(_))).enumerate() {
                entry.rule = key_at(&listing.keys, row)?;
            }
        }
        Ok(spec)
    }
}

fn listed(keys: &[ArrayRef]) -> Result<Vec<Listed>> {
    let count = keys.first().map_or(0, |column| column.len());
    if count == 0 {
        return Err(Error::Spec(
            "fit found no keys, since the data has no rows. Fit on other data, or list the keys \
             with on_columns="
                .into(),
        ));
    }
    (0..count).map(|row| Ok(Listed { label: None, rule: key_at(keys, row)? })).collect()
}

fn key_at(keys: &[ArrayRef], row: usize) -> Result<Rule> {
    keys.iter().map(|column| as_written(column, row)).collect::<Result<_>>().map(Rule::Key)
}

/// A narrow float is listed as it prints, so that its label needs no schema.
fn as_written(column: &ArrayRef, row: usize) -> Result<Value> {
    Ok(match Value::from_array(column, row)? {
        Value::Float(number) if number.fract() != 0.0 => {
            Value::Float(shortest(number, column.data_type()))
        }
        other => other,
    })
}
