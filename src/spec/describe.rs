//! What can be said of a spec without a schema. Keys are labelled as they are written.

use arrow::array::ArrayRef;

use super::naming::Leading;
use super::problems::Problems;
use super::titles::{Title, key_label};
use super::{Listed, Naming, PivotSpec, Rule, Unlisted, measures};
use crate::Result;
use crate::value::Value;

/// A description shows this many labels.
const SHOWN: usize = 3;

impl PivotSpec {
    /// `Pivot "YEAR" into 2000, 2011, 2012 and 2 more`, or without `values` just `Pivot "YEAR"`.
    pub fn describe(&self, values: bool) -> Result<String> {
        let mut text = "Pivot".to_owned();
        if !self.on.is_empty() {
            let on: Vec<_> = self.on.iter().map(|key| format!("\"{}\"", key.name)).collect();
            text += &format!(" {}", on.join(", "));
        }
        let listed = self.listed();
        if values && !listed.is_empty() {
            let labels = listed.iter().take(SHOWN).map(Listed::written_label);
            text += &format!(" into {}", labels.collect::<Result<Vec<_>>>()?.join(", "));
            if listed.len() > SHOWN {
                text += &format!(" and {} more", listed.len() - SHOWN);
            }
        } else if let (true, Some(top)) = (values, &self.top) {
            text += &format!(" into its top {}", top.count);
        }
        Ok(text)
    }

    /// The names of the columns of cells. `None` if the data or the schema decides them.
    pub fn column_names(&self) -> Result<Option<Vec<String>>> {
        let Some(listed) = &self.on_columns else { return Ok(None) };
        if self.values.is_none() && self.agg.needs_values() {
            return Ok(None);
        }
        // An editor shows the names of an unfinished spec too, and its problems separately.
        let problems = &mut Problems::default();
        let naming = Naming::new(self, measures::list(self, problems).into_iter().map(|m| m.name));
        let keys = listed.iter().map(Listed::written_key).collect::<Result<Vec<_>>>()?;
        let titles = listed.iter().zip(&keys).map(|(entry, columns)| match entry.rule {
            Rule::Key(_) => Title::of_key(columns, 0, entry.label.clone()),
            Rule::Predicate(_) => entry.written_label().map(Title::predicate),
        });
        let mut titles = titles.collect::<Result<Vec<_>>>()?;
        titles.extend((self.unlisted == Some(Unlisted::Other)).then(|| Title::other(&naming)));
        titles.extend(self.totals.columns.then(|| Title::total(&naming)));

        let index: Vec<_> = self.index.iter().flatten().map(|key| key.name.as_str()).collect();
        let leading = Leading { has_level: self.has_total_rows(index.len()), index };
        let names = naming.generate(&leading, &naming.measures, &titles, problems)?;
        Ok((titles.is_empty() || !names.is_empty()).then_some(names))
    }
}

impl Listed {
    /// The caller's label, or else the text of the key or predicate.
    pub fn written_label(&self) -> Result<String> {
        match (&self.label, &self.rule) {
            (Some(label), _) => Ok(label.clone()),
            (None, Rule::Predicate(predicate)) => Ok(predicate.to_string()),
            (None, Rule::Key(_)) => key_label(&self.written_key()?, 0),
        }
    }

    fn written_key(&self) -> Result<Vec<ArrayRef>> {
        match &self.rule {
            Rule::Key(values) => values.iter().map(Value::to_array).collect(),
            Rule::Predicate(_) => Ok(Vec::new()),
        }
    }
}
