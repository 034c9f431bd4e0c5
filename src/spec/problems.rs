//! Gathers every problem of one part of a spec, where an error would stop at the first.

use crate::{Error, Result};

/// An error shows this many; `validate` lists them all.
const SHOWN: usize = 10;

#[derive(Debug, Default)]
pub struct Problems(Vec<String>);

/// Why a spec has no plan.
pub enum Refusal {
    Invalid(Vec<String>),
    /// No fault of the spec: a limit, or the caller's own function.
    Failed(Error),
}

impl Problems {
    pub fn add(&mut self, message: impl Into<String>) {
        self.0.push(message.into());
    }

    /// The value, or `None` with its error noted under `context`.
    pub fn keep<T>(&mut self, context: &str, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.add(format!("{context}: {error}"))).ok()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Ends a part, and fails if it had any problem.
    pub fn finish(&mut self) -> Result<(), Refusal> {
        let mut messages = std::mem::take(&mut self.0);
        let mut seen = foldhash::HashSet::default();
        messages.retain(|message| seen.insert(message.clone()));
        if messages.is_empty() { Ok(()) } else { Err(Refusal::Invalid(messages)) }
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        match error {
            Error::Spec(message) => Self::Invalid(vec![message]),
            other => Self::Failed(other),
        }
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Failed(error) => error,
            Refusal::Invalid(mut messages) => {
                if messages.len() > SHOWN {
                    let rest = messages.split_off(SHOWN).len();
                    messages.push(format!("and {rest} more problems"));
                }
                Self::Spec(messages.join("\n"))
            }
        }
    }
}

/// Each name that has come before.
pub fn repeats<'a>(names: impl IntoIterator<Item = &'a str>) -> impl Iterator<Item = &'a str> {
    let mut seen = foldhash::HashSet::default();
    names.into_iter().filter(move |name| !seen.insert(*name))
}
