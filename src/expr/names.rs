//! How a name in text finds its column.

use std::collections::HashMap;
use std::sync::OnceLock;

use arrow::datatypes::Schema;

use super::Identifier;
use crate::table::ColumnFinder;
use crate::{Error, Result};

/// Finds columns by name, in constant time however wide the schema is.
pub struct Names<'a> {
    schema: &'a Schema,
    /// The name that may qualify its columns.
    table: Option<&'a str>,
    exact: ColumnFinder<'a>,
    /// The positions of each name in lower case. The keyword API never needs it.
    folded: OnceLock<HashMap<String, Vec<usize>>>,
}

impl<'a> Names<'a> {
    pub fn new(schema: &'a Schema) -> Self {
        Self { schema, table: None, exact: ColumnFinder::new(schema), folded: OnceLock::new() }
    }

    pub(super) fn with_table(self, table: Option<&'a str>) -> Self {
        Self { table, ..self }
    }

    /// Whether `name` may qualify the columns, as `t` does in `t.a`.
    pub fn is_table(&self, name: &str) -> bool {
        self.table.is_some_and(|table| table.to_lowercase() == name.to_lowercase())
    }

    pub fn find_exactly(&self, name: &str) -> Result<usize> {
        self.exact.find(name)
    }

    /// Whether some column has this name, in any case.
    pub fn contains(&self, name: &str) -> bool {
        !self.ignoring_case(name).is_empty()
    }

    /// The column with exactly this name, else the only one that has it in another case.
    pub fn find(&self, name: &str) -> Result<usize> {
        let spelling = |position: &usize| self.schema.field(*position).name();
        match self.ignoring_case(name) {
            [position] => Ok(*position),
            all @ [first, second, ..] if all.iter().all(|other| spelling(other) != name) => {
                Err(Error::Spec(format!(
                    "\"{name}\" could be the column \"{}\" or \"{}\". Write it in its exact case",
                    spelling(first),
                    spelling(second)
                )))
            }
            _ => self.exact.find(name),
        }
    }

    /// As [`Self::find`], for an identifier that may be qualified.
    pub(super) fn resolve(&self, identifier: &Identifier) -> Result<usize> {
        let Identifier { table: written, name, place, .. } = identifier;
        match written {
            Some(written) if !self.is_table(written) => {
                let hint =
                    self.table.map_or(String::new(), |table| format!("\"{table}\".\"{name}\" or "));
                Err(place.error(format!(
                    "there is no table \"{written}\" here. Write {hint}\"{name}\"; a column with \
                     a dot in its name goes in double quotes as a whole"
                )))
            }
            _ => self.find(name).map_err(|error| place.locate(error)),
        }
    }

    /// The positions of the columns that have this name in any case.
    pub fn ignoring_case(&self, name: &str) -> &[usize] {
        let folded = self.folded.get_or_init(|| {
            let mut folded = HashMap::<_, Vec<_>>::new();
            for (position, field) in self.schema.fields().iter().enumerate() {
                folded.entry(field.name().to_lowercase()).or_default().push(position);
            }
            folded
        });
        folded.get(&name.to_lowercase()).map_or(&[], Vec::as_slice)
    }
}
