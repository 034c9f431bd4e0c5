//! The options that say what a result's columns are called.

use std::any::Any;
use std::fmt::Debug;
use std::sync::Arc;

use crate::value::Value;
use crate::{Error, Result};

#[derive(Clone, Debug, Default)]
pub enum Names {
    /// `{label}` for one measure, `{measure}_{label}` for several.
    #[default]
    Default,
    /// Over `{label}`, `{measure}`, `{value}` and `{agg}`.
    Template(String),
    Function(Arc<dyn NameFunction>),
}

pub trait NameFunction: Any + Debug + Send + Sync {
    /// `key` is the key's values. For a column with a label of its own, it is just that label.
    fn name(&self, key: &[Value], measure: &str) -> Result<String>;
}

/// What the columns that a pivot adds are called.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ExtraNames {
    pub other: String,
    pub total: String,
    pub level: String,
}

impl Default for ExtraNames {
    fn default() -> Self {
        Self { other: "other".into(), total: "Total".into(), level: "level".into() }
    }
}

impl ExtraNames {
    /// Renames the column that is `default` by default.
    pub fn rename(&mut self, default: &str, name: String) -> Result<()> {
        *match default {
            "other" => &mut self.other,
            "Total" => &mut self.total,
            "level" => &mut self.level,
            _ => {
                return Err(Error::Spec(format!(
                    "extra_names: no column \"{default}\" is ever added. Rename \"other\", \
                     \"Total\" or \"level\""
                )));
            }
        } = name;
        Ok(())
    }

    /// The default and the new name of each column that is renamed.
    pub fn renamed(&self) -> impl Iterator<Item = (&'static str, &str)> {
        [("other", &*self.other), ("Total", &*self.total), ("level", &*self.level)]
            .into_iter()
            .filter(|(default, name)| default != name)
    }
}
