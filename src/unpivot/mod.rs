//! The unpivot operator.
