//! The names and fields of a pivot's result.

use arrow::array::ArrayRef;
use arrow::datatypes::SchemaRef;

use super::{Heading, Plan};
use crate::Result;

#[derive(Clone, Debug, Default)]
pub enum Names {
    #[default]
    Default,
    Template(String),
}

/// What a plan needs in order to name its columns.
#[derive(Clone, Debug, Default)]
pub struct Naming {}

impl Plan {
    /// The result's schema: the index columns, `level` if there are total rows, then for each
    /// measure each of `headings`. `keys` has an array for each `on` column, which
    /// [`Heading::Key`] points into. Two columns with one name are an error.
    pub fn result_schema(&self, _keys: &[ArrayRef], _headings: &[Heading]) -> Result<SchemaRef> {
        todo!()
    }
}
