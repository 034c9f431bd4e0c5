//! The fields of a pivot's result.

use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::datatypes::{DataType, Field, FieldRef, Schema, SchemaRef};

use super::naming::Leading;
use super::problems::Problems;
use super::titles::Title;
use super::{Heading, Measure, Plan};
use crate::Result;
use crate::expr::Bound;

impl Plan {
    /// The result's schema: the index columns, `level` if there are total rows, then for each
    /// measure each of `headings`. `keys` has an array for each `on` column, which
    /// [`Heading::Key`] points into. Two columns with one name are an error.
    pub fn result_schema(&self, keys: &[ArrayRef], headings: &[Heading]) -> Result<SchemaRef> {
        let mut names = self.cell_names(keys, headings)?.into_iter();
        let mut fields = self.leading_fields();
        for measure in &self.measures {
            let (unnamed, names) = (self.cell_field(measure), names.by_ref().take(headings.len()));
            fields.extend(names.map(|name| Arc::new(unnamed.clone().with_name(name))));
        }
        Ok(Arc::new(Schema::new(fields)))
    }

    /// The names of the columns of cells in [`Self::result_schema`].
    pub fn cell_names(&self, keys: &[ArrayRef], headings: &[Heading]) -> Result<Vec<String>> {
        let titles = Title::of_headings(&self.naming, keys, headings)?;
        let (measures, problems) = (&self.naming.measures, &mut Problems::default());
        let names = self.naming.generate(&self.leading_names(), measures, &titles, problems)?;
        problems.finish()?;
        Ok(names)
    }

    /// The index columns, then `level`, an int64, if there are total rows.
    pub fn leading_fields(&self) -> Vec<FieldRef> {
        let index = self.index.iter().map(|key| key.field.clone());
        if !self.has_total_rows() {
            return index.collect();
        }
        let level = Field::new(&self.naming.extra.level, DataType::Int64, false);
        let index = index.map(|field| Arc::unwrap_or_clone(field).with_nullable(true));
        index.chain([level]).map(Arc::new).collect()
    }

    /// The field of a measure's cells, without a name.
    pub fn cell_field(&self, measure: &Measure) -> Field {
        let field = self.unfilled_field(&measure.expr).with_name("");
        let is_nullable = field.is_nullable() && measure.fill.is_none();
        field.with_nullable(is_nullable)
    }

    /// The field of the cells that a measure's expression gives, before any fill.
    pub(super) fn unfilled_field(&self, expr: &Bound) -> Field {
        match self.normalize {
            Some(_) => Field::new("", DataType::Float64, true),
            None => expr.field.as_ref().clone(),
        }
    }

    pub(super) fn leading_names(&self) -> Leading<'_> {
        let index = self.index.iter().map(|key| key.field.name().as_str()).collect();
        Leading { index, has_level: self.has_total_rows() }
    }
}
