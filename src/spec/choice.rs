//! Options that take one of a few settings, spelled alike in Python and in a saved spec.

use std::fmt;

use super::{Normalize, Sort, Totals, Unlisted};
use Setting::{Flag, Word};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Setting<'a> {
    Flag(bool),
    Word(&'a str),
}

impl fmt::Display for Setting<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Flag(true) => f.write_str("True"),
            Flag(false) => f.write_str("False"),
            Word(word) => write!(f, "{word:?}"),
        }
    }
}

pub trait Choice: Copy + PartialEq + 'static {
    /// Each value of the type, once.
    const SETTINGS: &'static [(Setting<'static>, Self)];

    fn choose(setting: Option<Setting>) -> Option<Self> {
        Self::SETTINGS.iter().find(|(known, _)| Some(*known) == setting).map(|(_, choice)| *choice)
    }

    /// As Python writes them.
    fn choices() -> String {
        let known: Vec<_> = Self::SETTINGS.iter().map(|(known, _)| known.to_string()).collect();
        format!("one of {}", known.join(", "))
    }

    fn setting(self) -> Setting<'static> {
        let found = Self::SETTINGS.iter().find(|(_, choice)| *choice == self);
        found.expect("every value has a setting").0
    }
}

impl Choice for bool {
    const SETTINGS: &'static [(Setting<'static>, Self)] =
        &[(Flag(true), true), (Flag(false), false)];
}

impl Choice for Unlisted {
    const SETTINGS: &'static [(Setting<'static>, Self)] = &[
        (Word("ignore"), Self::Ignore),
        (Word("drop"), Self::Drop),
        (Word("error"), Self::Error),
        (Word("other"), Self::Other),
    ];
}

impl Choice for Normalize {
    const SETTINGS: &'static [(Setting<'static>, Self)] =
        &[(Word("all"), Self::All), (Word("index"), Self::Index), (Word("columns"), Self::Columns)];
}

macro_rules! choice_of_axes {
    ($($option:ty),*) => {$(
        impl Choice for $option {
            const SETTINGS: &'static [(Setting<'static>, Self)] = &[
                (Word("columns"), Self { rows: false, columns: true }),
                (Word("rows"), Self { rows: true, columns: false }),
                (Flag(true), Self { rows: true, columns: true }),
                (Flag(false), Self { rows: false, columns: false }),
            ];
        }
    )*};
}

choice_of_axes!(Sort, Totals);
