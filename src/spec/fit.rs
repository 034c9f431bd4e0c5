//! From a dynamic spec to a static one with the keys that it found.

use arrow::array::ArrayRef;
use arrow::datatypes::SchemaRef;

use super::{Agg, Listed, PivotSpec, Rule, Unlisted};
use crate::expr::Binder;
use crate::value::Value;
use crate::{Error, Result};

impl PivotSpec {
    /// The cheapest pivot that finds this one's keys, in the same order. `None` if they are
    /// listed already.
    pub fn discovery(&self) -> Option<Self> {
        self.listed().is_empty().then(|| Self {
            on: self.on.clone(),
            top: self.top.clone(),
            index: Some(Vec::new()),
            agg: Agg::Functions(vec!["len".into()]),
            sort: self.sort,
            ..Self::default()
        })
    }

    /// The static spec for `keys`, an array for each `on` column, or else for its own listed keys.
    /// It has `index` and `values` spelled out, and loses no row of later data unnoticed.
    pub fn fitted(&self, input: &SchemaRef, keys: Option<&[ArrayRef]>) -> Result<Self> {
        let mut spec = self.spelled_out(&Binder::new(input), input, 0).into_owned();
        let unlisted = if spec.top.take().is_some() { Unlisted::Other } else { Unlisted::Error };
        spec.unlisted.get_or_insert(unlisted);
        if let Some(keys) = keys {
            spec.on_columns = Some(listed(keys)?);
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
    let entry = |row| {
        let values = keys.iter().map(|column| Value::from_array(column, row));
        Ok(Listed { label: None, rule: Rule::Key(values.collect::<Result<_>>()?) })
    };
    (0..count).map(entry).collect()
}
