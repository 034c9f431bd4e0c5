//! The names and fields of a pivot's result.

use std::any::Any;
use std::fmt::Debug;
use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::datatypes::{DataType, Field, FieldRef, Schema, SchemaRef};
use foldhash::{HashMap, HashMapExt};

use super::problems::Problems;
use super::template::Template;
use super::titles::{Origin, Title};
use super::{Heading, Measure, PivotSpec, Plan, portable};
use crate::value::Value;
use crate::{Error, Result};

#[derive(Clone, Debug, Default)]
pub enum Names {
    /// `{label}` for one measure, `{measure}_{label}` for several.
    #[default]
    Default,
    /// Over `{label}`, `{measure}`, `{value}` and `{agg}`.
    Template(String),
    Function(Arc<dyn NameFunction>),
}

pub trait NameFunction: Any + Debug + Send + Sync {
    /// `key` is the key's values. For a column with a label of its own, it is just that label.
    fn name(&self, key: &[Value], measure: &str) -> Result<String>;
}

/// What the columns that a pivot adds are called.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ExtraNames {
    pub other: String,
    pub total: String,
    pub level: String,
}

impl Default for ExtraNames {
    fn default() -> Self {
        Self { other: "other".into(), total: "Total".into(), level: "level".into() }
    }
}

impl ExtraNames {
    /// Renames the column that is `default` by default.
    pub fn rename(&mut self, default: &str, name: String) -> Result<()> {
        *match default {
            "other" => &mut self.other,
            "Total" => &mut self.total,
            "level" => &mut self.level,
            _ => {
                return Err(Error::Spec(format!(
                    "extra_names: no column \"{default}\" is ever added. Rename \"other\", \
                     \"Total\" or \"level\""
                )));
            }
        } = name;
        Ok(())
    }

    /// The default and the new name of each column that is renamed.
    pub fn renamed(&self) -> impl Iterator<Item = (&'static str, &str)> {
        [("other", &*self.other), ("Total", &*self.total), ("level", &*self.level)]
            .into_iter()
            .filter(|(default, name)| default != name)
    }
}

/// What a plan needs in order to name its columns.
#[derive(Clone, Debug, Default)]
pub struct Naming {
    names: Names,
    portable: bool,
    pub(super) extra: ExtraNames,
    pub(super) measures: Vec<MeasureName>,
    /// The caller's own label for each listed key.
    pub(super) key_labels: Vec<Option<String>>,
    pub(super) predicate_labels: Vec<String>,
}

/// What a template can say of a measure.
#[derive(Clone, Debug)]
pub(super) struct MeasureName {
    pub name: String,
    pub value: String,
    pub agg: String,
}

impl MeasureName {
    pub fn new(name: &str, value: &str, agg: &str) -> Self {
        Self { name: name.into(), value: value.into(), agg: agg.into() }
    }

    /// A measure that is known by one name only.
    pub fn plain(name: &str) -> Self {
        Self::new(name, name, name)
    }
}

/// The columns that come before the cells.
pub(super) struct Leading<'a> {
    pub index: Vec<&'a str>,
    pub has_level: bool,
}

impl Naming {
    pub(super) fn new(spec: &PivotSpec, measures: impl Iterator<Item = MeasureName>) -> Self {
        Self {
            names: spec.names.clone(),
            portable: spec.portable,
            extra: spec.extra_names.clone(),
            measures: measures.collect(),
            ..Self::default()
        }
    }

    /// The name of each column of cells, measure by measure. Clashes go into `problems`.
    pub(super) fn generate(
        &self,
        leading: &Leading,
        measures: &[MeasureName],
        titles: &[Title],
        problems: &mut Problems,
    ) -> Result<Vec<String>> {
        let template = match &self.names {
            Names::Template(text) => text,
            _ if measures.len() == 1 => "{label}",
            _ => "{measure}_{label}",
        };
        let Some(template) = problems.keep("names", Template::parse(template)) else {
            return Ok(Vec::new());
        };
        let mut names = Vec::with_capacity(measures.len() * titles.len());
        for measure in measures {
            for title in titles {
                names.push(match &self.names {
                    Names::Function(function) => function.name(&title.key()?, &measure.name)?,
                    _ => template.render(&title.label, measure),
                });
            }
        }
        let mut taken = leading.index.clone();
        taken.extend(leading.has_level.then_some(&*self.extra.level));
        if self.portable {
            portable::apply(&taken, titles, &mut names, problems)?;
        }
        let all = taken.into_iter().chain(names.iter().map(String::as_str));
        Layout { leading, measures, titles }.report_clashes(all, problems);
        Ok(names)
    }
}

/// Tells where each column of a result comes from.
struct Layout<'a> {
    leading: &'a Leading<'a>,
    measures: &'a [MeasureName],
    titles: &'a [Title<'a>],
}

impl Layout<'_> {
    fn report_clashes<'n>(&self, names: impl Iterator<Item = &'n str>, problems: &mut Problems) {
        let mut first_with_name = HashMap::with_capacity(names.size_hint().0);
        for (position, name) in names.enumerate() {
            let first = *first_with_name.entry(name).or_insert(position);
            if first != position {
                let ((one, one_is_extra), (two, two_is_extra)) =
                    (self.source(first), self.source(position));
                let way_out = if one_is_extra || two_is_extra {
                    "Rename the added column with extra_names="
                } else {
                    "Tell them apart with names= (a template or a function), or with labels in \
                     on_columns="
                };
                problems.add(format!(
                    "two columns would be named \"{name}\": {one} and {two}. {way_out}"
                ));
            }
        }
    }

    /// The column's source, and whether it is one that the pivot adds.
    fn source(&self, position: usize) -> (String, bool) {
        let index = &self.leading.index;
        if let Some(name) = index.get(position) {
            return (format!("the index column \"{name}\""), false);
        }
        let Some(cell) = position.checked_sub(index.len() + usize::from(self.leading.has_level))
        else {
            return ("the column that gives each row's level".to_owned(), true);
        };
        let title = &self.titles[cell % self.titles.len()];
        let mut source = title.source();
        if self.measures.len() > 1 {
            source += &format!(" for \"{}\"", self.measures[cell / self.titles.len()].name);
        }
        (source, matches!(title.origin, Origin::Other | Origin::Total))
    }
}

impl Plan {
    /// The result's schema: the index columns, `level` if there are total rows, then for each
    /// measure each of `headings`. `keys` has an array for each `on` column, which
    /// [`Heading::Key`] points into. Two columns with one name are an error.
    pub fn result_schema(&self, keys: &[ArrayRef], headings: &[Heading]) -> Result<SchemaRef> {
        let mut names = self.cell_names(keys, headings)?.into_iter();
        let mut fields = self.leading_fields();
        for measure in &self.measures {
            let of_measure = names.by_ref().take(headings.len());
            fields.extend(of_measure.map(|name| Arc::new(self.cell_field(measure, name))));
        }
        Ok(Arc::new(Schema::new(fields)))
    }

    /// The names of the columns of cells in [`Self::result_schema`].
    pub fn cell_names(&self, keys: &[ArrayRef], headings: &[Heading]) -> Result<Vec<String>> {
        let by_name_only: Vec<_>;
        let measures = if self.naming.measures.is_empty() {
            by_name_only = self.measures.iter().map(|m| MeasureName::plain(&m.name)).collect();
            &by_name_only
        } else {
            &self.naming.measures
        };
        let titles = Title::of_headings(&self.naming, keys, headings)?;
        let problems = &mut Problems::default();
        let names = self.naming.generate(&self.leading_names(), measures, &titles, problems)?;
        problems.finish()?;
        Ok(names)
    }

    /// The index columns, then `level`, an int64, if there are total rows.
    pub fn leading_fields(&self) -> Vec<FieldRef> {
        let index = self.index.iter().map(|key| key.field.clone());
        if !self.has_total_rows() {
            return index.collect();
        }
        let level = Field::new(&self.naming.extra.level, DataType::Int64, false);
        let index = index.map(|field| Arc::unwrap_or_clone(field).with_nullable(true));
        index.chain([level]).map(Arc::new).collect()
    }

    /// The field of one column of a measure's cells.
    pub fn cell_field(&self, measure: &Measure, name: String) -> Field {
        let source = &measure.expr.field;
        let is_normalized = self.normalize.is_some();
        let data_type = self.cell_type(&measure.expr);
        let is_nullable = (source.is_nullable() || is_normalized) && measure.fill.is_none();
        let field = match is_normalized {
            true => Field::new(name, data_type.clone(), true),
            false => source.as_ref().clone().with_name(name),
        };
        field.with_nullable(is_nullable)
    }

    pub(super) fn leading_names(&self) -> Leading<'_> {
        let index = self.index.iter().map(|key| key.field.name().as_str()).collect();
        Leading { index, has_level: self.has_total_rows() }
    }
}
