//! Makes the names of a pivot's columns, and finds those that clash.

use foldhash::{HashMap, HashMapExt};

use super::problems::Problems;
use super::template::Template;
use super::titles::{Origin, Title};
use super::{ExtraNames, Names, PivotSpec, portable};
use crate::{Result, interrupt};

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

    /// The label of the listed predicate at `position`.
    pub fn predicate_label(&self, position: usize) -> &str {
        self.predicate_labels.get(position).map_or("", String::as_str)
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
                interrupt::check_at(names.len())?;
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
        Layout { leading, measures, titles }.report_clashes(all, problems)?;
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
    fn report_clashes<'n>(
        &self,
        names: impl Iterator<Item = &'n str>,
        problems: &mut Problems,
    ) -> Result<()> {
        let mut first_with_name = HashMap::with_capacity(names.size_hint().0);
        for (position, name) in names.enumerate() {
            interrupt::check_at(position)?;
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
        Ok(())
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
