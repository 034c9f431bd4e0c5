//! What to do, as plain data: options, their checks against a schema, and column names.

mod bind;
mod choice;
mod defaults;
mod describe;
mod fields;
mod fill;
mod fit;
mod hints;
mod listing;
mod measures;
mod names;
mod naming;
mod options;
mod plan;
mod portable;
mod problems;
mod reports;
mod template;
mod titles;
mod untyped;

pub use choice::{Choice, Setting};
pub use defaults::Selection;
pub use fill::Fill;
pub use names::*;
pub use naming::Naming;
pub use options::*;
pub use plan::*;
