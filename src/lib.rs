//! Fast, lossless pivot and unpivot for Arrow tables.
//!
//! The modules are listed in layers: each uses only those declared before it.

// The foundations.
mod bits;
pub mod error;
pub mod interrupt;
pub mod limits;
pub mod parallel;
mod prefetch;
mod runs;
pub mod table;
mod wide;

// Values and their types.
pub mod arrays;
mod gather;
pub mod label;
mod pick;
pub mod texts;
pub mod types;
pub mod value;

// Kernels.
pub mod keys;

pub mod aggregate;

pub mod expr;

// What to do, as plain data.
pub mod spec;

// The two operators.
pub mod pivot;
pub mod unpivot;

// Front ends.
pub mod query;

pub mod syntax;

pub mod flux;
pub mod saved;

#[cfg(feature = "python")]
mod python;

pub use error::{Error, Result};
pub use limits::Limits;
pub use table::Table;
