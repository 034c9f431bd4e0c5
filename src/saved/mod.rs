//! Specs as stored documents: our own JSON, and Legend Cube's pivot nodes.
//!
//! Both are described in `docs/specs.md`. A document that one release wrote must open in every
//! later one, so nothing here may change its spelling.

mod annotated;
mod cube;
mod json;
mod reader;
mod value;

pub use self::annotated::Annotated;
use crate::spec::PivotSpec;

pub type Json = serde_json::Value;
pub type Object = serde_json::Map<String, Json>;

/// A spec with the keys of its document that mean nothing to us, which are written back.
#[derive(Clone, Debug, Default)]
pub struct SavedSpec {
    pub spec: PivotSpec,
    pub extra: Object,
    pub annotated: Annotated,
}
