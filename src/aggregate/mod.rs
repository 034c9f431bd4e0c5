//! Aggregate functions and their mergeable states.

mod function;

pub use function::Function;
