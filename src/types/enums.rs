//! polars' enums, the only dictionaries whose type fixes their entries.

use arrow::datatypes::Field;

/// The key of the field metadata that lists the entries, each as `<length in bytes>;<text>`.
pub const ENUM_NOTE: &str = "_PL_ENUM_VALUES2";

/// Whether `field` is an enum without this entry, which polars would read as null.
pub fn enum_lacks(field: &Field, text: &str) -> bool {
    field.metadata().get(ENUM_NOTE).is_some_and(|note| entries(note).all(|entry| entry != text))
}

fn entries(mut note: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let (length, rest) = note.split_once(';')?;
        let entry;
        (entry, note) = rest.split_at_checked(length.parse().ok()?)?;
        Some(entry)
    })
}
