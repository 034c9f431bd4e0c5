//! SQL and LiveQL statements.
