//! What a column of cells is called before its measure and template are applied.

use arrow::array::ArrayRef;

use super::{Heading, Naming};
use crate::label::{label, show};
use crate::value::Value;
use crate::{Result, interrupt};

/// Between the labels of several `on` columns.
const SEPARATOR: &str = "_";

pub struct Title<'a> {
    pub label: String,
    pub origin: Origin<'a>,
}

#[derive(Clone, Copy)]
pub enum Origin<'a> {
    /// A row of one array for each `on` column.
    Key {
        columns: &'a [ArrayRef],
        row: usize,
        is_labelled: bool,
    },
    Predicate,
    Other,
    Total,
}

impl<'a> Title<'a> {
    pub fn of_headings(
        naming: &Naming,
        keys: &'a [ArrayRef],
        headings: &[Heading],
    ) -> Result<Vec<Self>> {
        let title = |(at, heading): (usize, &Heading)| {
            interrupt::check_at(at)?;
            Ok(match *heading {
                Heading::Key(row) => {
                    Self::of_key(keys, row, naming.key_labels.get(row).cloned().flatten())?
                }
                Heading::Predicate(at) => Self::predicate(naming.predicate_label(at).to_owned()),
                Heading::Other => Self::other(naming),
                Heading::Total => Self::total(naming),
            })
        };
        headings.iter().enumerate().map(title).collect()
    }

    /// `given` is the caller's own label for the key.
    pub fn of_key(columns: &'a [ArrayRef], row: usize, given: Option<String>) -> Result<Self> {
        let origin = Origin::Key { columns, row, is_labelled: given.is_some() };
        Ok(Self { label: given.map_or_else(|| key_label(columns, row), Ok)?, origin })
    }

    pub fn predicate(label: String) -> Self {
        Self { label, origin: Origin::Predicate }
    }

    pub fn other(naming: &Naming) -> Self {
        Self { label: naming.extra.other.clone(), origin: Origin::Other }
    }

    pub fn total(naming: &Naming) -> Self {
        Self { label: naming.extra.total.clone(), origin: Origin::Total }
    }

    /// What a names function is given: the key's values, or else just the label.
    pub fn key(&self) -> Result<Vec<Value>> {
        match self.origin {
            Origin::Key { columns, row, is_labelled: false } => {
                columns.iter().map(|column| Value::from_array(column, row)).collect()
            }
            _ => Ok(vec![Value::Text(self.label.clone())]),
        }
    }

    /// As an error message shows it.
    pub fn source(&self) -> String {
        match self.origin {
            Origin::Key { columns, row, .. } => format!("the key {}", show_key(columns, row)),
            Origin::Predicate => format!("the predicate \"{}\"", self.label),
            Origin::Other => "the column for other keys".to_owned(),
            Origin::Total => "the column of totals".to_owned(),
        }
    }
}

/// The label of one key, whatever the caller has called it.
pub fn key_label(columns: &[ArrayRef], row: usize) -> Result<String> {
    if let [only] = columns {
        return label(only, row);
    }
    let parts = columns.iter().map(|column| label(column, row));
    Ok(parts.collect::<Result<Vec<_>>>()?.join(SEPARATOR))
}

/// A key as an error message shows it: `2005`, or `(2005, "EU")`.
pub fn show_key(columns: &[ArrayRef], row: usize) -> String {
    let parts: Vec<_> = columns.iter().map(|column| show(column, row)).collect();
    if parts.len() == 1 { parts.concat() } else { format!("({})", parts.join(", ")) }
}
