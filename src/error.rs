//! The one error type. Each message names the column, the offending value and the way out.

use arrow::error::ArrowError;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A bad option, column, type or name.
    #[error("{0}")]
    Spec(String),
    /// Two rows for one cell, and no aggregate.
    #[error("{0}")]
    DuplicateCell(String),
    /// A row that matches no listed column, when that is not allowed.
    #[error("{0}")]
    UnlistedValue(String),
    /// A value that cannot be held exactly.
    #[error("{0}")]
    Precision(String),
    /// Past one of the [`Limits`](crate::Limits).
    #[error("{0}")]
    Limit(String),
    /// A syntax or binding error in query text.
    #[error("{0}")]
    Query(String),
    /// Raised by the caller's own stream, callback or interrupt, and handed back as it is.
    #[error("{0}")]
    External(Box<dyn std::error::Error + Send + Sync>),
    #[error("{0}")]
    Arrow(#[from] ArrowError),
}
