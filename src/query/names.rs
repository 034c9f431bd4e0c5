//! The names of a step's result.

use arrow::datatypes::Schema;
use foldhash::{HashMap, HashSet};

use super::rows::{all_columns, project};
use crate::Result;
use crate::expr::Place;
use crate::table::Source;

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
