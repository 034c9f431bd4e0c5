//! Unknown keys below the top level of our own documents.

use foldhash::{HashMap, HashSet};

use super::Json;

/// The entries that had unknown keys, as they were loaded. An entry is one item of an option's
/// list, or else its whole value. It is written back for as long as the spec still has it.
#[derive(Clone, Debug, Default)]
pub struct Annotated(HashMap<(String, Json), Json>);

impl Annotated {
    /// `loaded` is an option as it was read, and `ours` as we would write it. `paths` has the
    /// entries with unknown keys, such as `on[0]` and `top`.
    pub fn keep(&mut self, option: &str, loaded: &Json, ours: Json, paths: &HashSet<String>) {
        let entries = match (loaded, ours) {
            (Json::Array(loaded), Json::Array(ours)) => (loaded.iter().zip(ours).enumerate())
                .map(|(at, (loaded, ours))| (format!("{option}[{at}]"), loaded, ours))
                .collect(),
            (loaded, ours) => vec![(option.to_owned(), loaded, ours)],
        };
        let annotated = entries.into_iter().filter(|(path, ..)| paths.contains(path));
        self.0.extend(annotated.map(|(_, loaded, ours)| ((option.into(), ours), loaded.clone())));
    }

    /// An option as we would write it, with the unknown keys of its entries.
    pub fn restore(&self, option: &str, ours: Json) -> Json {
        let as_loaded = |entry| {
            let key = (option.to_owned(), entry);
            self.0.get(&key).cloned().unwrap_or(key.1)
        };
        match ours {
            _ if self.0.is_empty() => ours,
            Json::Array(items) => items.into_iter().map(as_loaded).collect(),
            whole => as_loaded(whole),
        }
    }
}
