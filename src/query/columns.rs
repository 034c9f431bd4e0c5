//! The columns of its input that a star stands for, or that expressions use.

use foldhash::HashSet;

use super::Context;
use super::tree::Star;
use crate::Result;
use crate::expr::{Binder, Expr, Operator};

const MAX_WIDTH: usize = 1_000_000;

impl Context<'_> {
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
    /// The positions of its columns, of which there is at least one.
    pub(super) fn columns(&self, binder: &Binder) -> Result<Vec<usize>> {
        if let Some(written) = &self.table
            && !binder.names().is_table(written)
        {
            return Err(self.place.error(format!("there is no table \"{written}\" here")));
        }
        let (schema, excluded) = (binder.schema(), used_columns(&self.exclude, binder)?);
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
