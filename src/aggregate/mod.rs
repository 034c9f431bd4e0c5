//! Aggregate functions and their mergeable states.
//!
//! Most aggregates *fold* rows into a few bytes, and a cell's bytes for all calls sit together, so
//! that a row touches one place in memory. The others *keep* values (see `kept`), or fold
//! to a row number and leave the value in an [`Archive`].

mod archive;
mod cells;
mod distinct;
mod extremes;
mod finishers;
mod fold;
mod function;
mod input;
mod keeper;
mod kept;
mod kernel;
mod layout;
mod lists;
mod number;
mod picks;
mod quantile;
mod states;
mod sums;
mod variance;

pub use archive::Archive;
pub use cells::{CellBlock, CellRef, LONG_ROW};
pub use fold::{Finished, Sink};
pub use function::Function;
pub use input::{Arguments, Need, Rows, Shape};
pub use kernel::Kernel;
pub use layout::Aggregates;
pub use states::States;

/// What went wrong in a cell. The caller knows the keys and names that the message needs.
#[derive(Debug)]
pub enum Fault {
    /// A second row for this cell, which has no aggregate.
    Duplicate(u32),
    /// The total at this position of the cells asked for does not fit its type.
    Overflow(usize),
    Other(crate::Error),
}

impl<E: Into<crate::Error>> From<E> for Fault {
    fn from(error: E) -> Self {
        Self::Other(error.into())
    }
}

impl Fault {
    /// The error, for a caller that has dealt with the faults that it can name a cell for.
    pub fn into_error(self) -> crate::Error {
        match self {
            Self::Duplicate(_) => {
                crate::Error::DuplicateCell("a cell has more than one row".into())
            }
            Self::Overflow(_) => crate::Error::Precision("a total does not fit its type".into()),
            Self::Other(error) => error,
        }
    }
}
