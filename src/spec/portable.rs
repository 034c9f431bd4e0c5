//! The rules that let a pivot's names live in a database that ignores case.

use caseless::Caseless;
use foldhash::{HashMap, HashSet};
use unicode_normalization::UnicodeNormalization;

use super::Plan;
use super::problems::Problems;
use super::titles::{Origin, Title, key_label};
use crate::Result;

const MAX_KEYS: usize = 100;
const MAX_NAME_CHARACTERS: usize = 128;

pub fn check_count(keys: usize, problems: &mut Problems) {
    if keys > MAX_KEYS {
        problems.add(format!(
            "on_columns: a portable pivot has at most {MAX_KEYS} keys, not {keys}. List fewer"
        ));
    }
}

/// Checks the keys and their names, and numbers each name that folds to one before it.
pub fn apply(
    leading: &[&str],
    titles: &[Title],
    names: &mut [String],
    problems: &mut Problems,
) -> Result<()> {
    check_keys(titles, problems)?;
    let mut taken: HashSet<_> = leading.iter().map(|name| fold(name)).collect();
    let mut last_numbers = HashMap::default();
    for (name, title) in names.iter_mut().zip(titles.iter().cycle()) {
        let (stem, folded) = (name.clone(), fold(name));
        let number = last_numbers.entry(folded).or_insert(1);
        while !taken.insert(fold(name)) {
            *number += 1;
            *name = format!("{stem}_{number}");
        }
        if let Some(fault) = fault(&stem).or_else(|| fault(name)) {
            problems.add(format!(
                "on_columns: {} gives no portable name, since it {fault}. Give it a label",
                title.source()
            ));
        }
    }
    Ok(())
}

fn check_keys(titles: &[Title], problems: &mut Problems) -> Result<()> {
    let is_own = |title: &&Title| !matches!(title.origin, Origin::Other | Origin::Total);
    check_count(titles.iter().filter(is_own).count(), problems);
    let mut seen = HashMap::default();
    for title in titles {
        let Origin::Key { columns, row, .. } = title.origin else { continue };
        if let Some(earlier) = seen.insert(fold(&key_label(columns, row)?), title) {
            problems.add(format!(
                "on_columns: {} and {} are equal but for case or character form, which a portable \
                 pivot cannot tell apart. List one of them",
                earlier.source(),
                title.source()
            ));
        }
    }
    Ok(())
}

fn fault(name: &str) -> Option<String> {
    if name.is_empty() {
        Some("is empty".into())
    } else if name.trim() != name {
        Some("starts or ends with white space".into())
    } else if name.chars().count() > MAX_NAME_CHARACTERS {
        Some(format!("is longer than {MAX_NAME_CHARACTERS} characters"))
    } else {
        let banned = name.chars().find(|c| matches!(c, '"' | '\\') || c.is_control());
        banned.map(|character| format!("contains the character {character:?}"))
    }
}

/// Folding can undo a normal form, so the text is normalized on both sides of it.
fn fold(text: &str) -> String {
    text.nfkc().default_case_fold().nfkc().collect()
}

pub fn check_aggregated(plan: &Plan, problems: &mut Problems) {
    let arguments = plan.calls.iter().flat_map(|call| &call.arguments);
    let aggregated: HashSet<_> = arguments.flat_map(|argument| argument.columns()).collect();
    for (option, keys) in [("index", &plan.index), ("on", &plan.on)] {
        let positions = keys.iter().filter_map(|key| key.as_column());
        for position in positions.filter(|position| aggregated.contains(position)) {
            problems.add(format!(
                "values: \"{}\" is also in {option}, which a portable pivot does not allow. \
                 Aggregate another column",
                plan.input.field(position).name()
            ));
        }
    }
}
