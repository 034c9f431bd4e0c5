//! The columns that a star stands for, and the names of a step's result.

use arrow::datatypes::Schema;
use foldhash::{HashMap, HashSet};

use super::Context;
use super::rows::{all_columns, project};
use super::tree::Star;
use crate::Result;
use crate::expr::{Binder, Expr, Operator, Place};
use crate::table::Source;

const MAX_WIDTH: usize = 1_000_000;

impl Context<'_> {
    pub fn binder<'a>(&'a self, schema: &'a Schema) -> Binder<'a> {
        Binder::new(schema).with_table(self.table)
    }

    /// Refuses a list that has grown past any real table's width, as stars of stars would.
    pub fn check_width(&self, columns: usize) -> Result<()> {
        match columns > MAX_WIDTH {
            true => Err(self
                .place
                .error(format!("the list has {columns} columns, and the limit is {MAX_WIDTH}"))),
            false => Ok(()),
        }
    }
}

impl Star {
    /// The positions of its columns in `schema`, of which there is at least one.
    pub(super) fn columns(
        &self,
        schema: &Schema,
        binder: &Binder,
        table: Option<&str>,
    ) -> Result<Vec<usize>> {
        if let Some(written) = &self.table
            && table.map(str::to_lowercase) != Some(written.to_lowercase())
        {
            return Err(self.place.error(format!("there is no table \"{written}\" here")));
        }
        let excluded = used_columns(&self.exclude, binder)?;
        let matches = |at: &usize| {
            let name = schema.field(*at).name();
            !excluded.contains(at) && self.pattern.as_ref().is_none_or(|regex| regex.is_match(name))
        };
        let columns: Vec<_> = (0..schema.fields().len()).filter(matches).collect();
        if columns.is_empty() {
            return Err(self.place.error(format!("{self} matches no column")));
        }
        Ok(columns)
    }

    /// What it makes of the column `name`.
    pub(super) fn expr(&self, name: &str) -> Expr {
        let column = Expr::identifier(name, self.place.clone());
        match self.cast.clone() {
            Some((to, or_null)) => Expr::call(Operator::Cast { to, or_null }, vec![column]),
            None => column,
        }
    }
}

/// The positions of the columns that `exprs` name.
pub(super) fn used_columns<'a>(
    exprs: impl IntoIterator<Item = &'a Expr>,
    binder: &Binder,
) -> Result<HashSet<usize>> {
    let columns =
        exprs.into_iter().flat_map(Expr::walk).filter(|part| part.column_name().is_some());
    columns
        .filter_map(|column| binder.bind(column).map(|bound| bound.as_column()).transpose())
        .collect()
}

/// Gives each name that an earlier one has taken the first suffix, `_1`, `_2` and so on, that makes
/// it unlike all the others.
pub(super) fn make_unique(names: &mut [String]) {
    let mut taken = HashSet::default();
    let repeats: Vec<_> =
        (0..names.len()).filter(|&at| !taken.insert(names[at].as_str())).collect();
    let mut last_suffix = HashMap::default();
    // Two different names never become one, because a suffix holds no underscore of its own.
    let renamed: Vec<_> = (repeats.iter())
        .map(|&at| {
            let suffix = last_suffix.entry(names[at].as_str()).or_insert(0);
            loop {
                *suffix += 1;
                let name = format!("{}_{suffix}", names[at]);
                if !taken.contains(name.as_str()) {
                    break name;
                }
            }
        })
        .collect();
    repeats.into_iter().zip(renamed).for_each(|(at, name)| names[at] = name);
}

pub(super) fn column_names(schema: &Schema) -> Vec<String> {
    schema.fields().iter().map(|field| field.name().clone()).collect()
}

/// Gives the first columns new names.
pub(super) fn rename(input: Source, first: &[String], place: &Place) -> Result<Source> {
    let mut names = column_names(input.schema());
    let count = names.len();
    let replaced = names.get_mut(..first.len()).ok_or_else(|| {
        place.error(format!("there are {} names for {count} columns", first.len()))
    })?;
    replaced.clone_from_slice(first);
    make_unique(&mut names);
    let columns = all_columns(input.schema());
    project(input, columns, &names)
}
