//! `pv.sql`, `pv.liveql` and `pv.explain`.

use pyo3::prelude::*;

use super::frames::{Data, PySchema, PySource, released};
use super::pivot::PyLimits;
use crate::query::{self, Input};
use crate::syntax::Language;
use crate::syntax::query::parse_query;
use crate::table::Source;
use crate::{Result, Table};

#[pyclass(frozen, module = "pivotry._native")]
struct Query(query::Query);

#[pymethods]
impl Query {
    #[new]
    fn new(text: &str, tables: Vec<String>, liveql: bool) -> Result<Self> {
        let language = if liveql { Language::LiveQl } else { Language::Sql };
        parse_query(text, language, &tables).map(Self)
    }

    fn tables(&self) -> Vec<&str> {
        self.0.tables().collect()
    }

    fn columns_used(&self, table: usize, names: Vec<String>) -> Vec<usize> {
        self.0.columns_used(table, &names)
    }

    fn schema(&self, tables: Vec<(Vec<String>, PySchema)>) -> Result<Option<PySchema>> {
        let input = |(names, PySchema(schema))| Input {
            names,
            source: Source::Table(Table { schema, batches: Vec::new() }),
        };
        Ok(self.0.schema(tables.into_iter().map(input).collect())?.map(PySchema))
    }

    /// The result, and whether it is a stream that has not been read yet, as only `lazy` allows.
    fn run(
        &self,
        py: Python<'_>,
        tables: Vec<(Vec<String>, PySource)>,
        limits: PyLimits,
        lazy: bool,
    ) -> PyResult<(Data, bool)> {
        let tables = tables.into_iter().map(|(names, PySource(source))| Input { names, source });
        let tables = tables.collect();
        let result = released(py, || {
            let result = self.0.run(tables, limits.0, lazy)?;
            if lazy { Ok(result) } else { result.into_table().map(Source::Table) }
        })?;
        let is_stream = matches!(result, Source::Stream(_));
        Ok((Data::from(result), is_stream))
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Query>()
}
