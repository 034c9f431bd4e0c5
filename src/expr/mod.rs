//! Expressions: as written, bound to a schema, and evaluated by Arrow's kernels.

mod aggregate;
mod bind;
mod bound;
mod display;
mod functions;
mod names;
mod operand;
mod place;
mod rows;
mod tree;

pub use aggregate::{Aggregate, is_aggregate_name};
pub use bind::Binder;
pub use bound::Bound;
pub use display::{Quoted, TYPE_NAMES};
pub use names::Names;
pub use place::Place;
pub use tree::{Arithmetic, Call, Comparison, Expr, Identifier, MAX_DEPTH, Operator, number};
