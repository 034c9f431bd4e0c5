//! What to do, as plain data: options, their checks against a schema, and column names.

mod naming;
mod options;
mod plan;

pub use naming::*;
pub use options::*;
pub use plan::*;
