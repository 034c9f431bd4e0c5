//! Specs as JSON documents.
