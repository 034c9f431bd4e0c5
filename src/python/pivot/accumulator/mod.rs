//! A pivot that is fed by hand. Python's `Accumulator` lets one thread in at a time.

mod conform;
mod replay;
mod state;

use std::sync::Arc;

use arrow::datatypes::{Fields, Schema};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use super::PyLimits;
use super::sparse::SparseParts;
use super::spec::{Spec, untyped};
use crate::python::frames::{Data, PySchema, PySource, released};
use crate::{Error, Result};
use state::{Packed, State};

const VERSION: &str = env!("CARGO_PKG_VERSION");

#[pyclass(module = "pivotry._native")]
pub struct Accumulator(State);

#[pymethods]
impl Accumulator {
    /// `spec` has its defaults spelled out. Without a schema, its columns have no types yet.
    #[new]
    fn new(spec: &Spec, schema: Option<PySchema>, limits: PyLimits) -> Result<Self> {
        let spec = spec.0.spec.clone();
        let schema = schema.map(|schema| schema.0).unwrap_or_else(|| {
            Arc::new(Schema::new(
                spec.assumed_columns().into_iter().map(untyped).collect::<Fields>(),
            ))
        });
        Ok(Self(State::new(spec, &schema, limits.0)?))
    }

    fn update(&mut self, py: Python<'_>, input: PySource) -> PyResult<()> {
        released(py, || self.0.update(input.0))
    }

    fn merge(&mut self, py: Python<'_>, other: &Self) -> PyResult<()> {
        released(py, || self.0.merge(&other.0))
    }

    fn copy(&self, py: Python<'_>, limits: PyLimits) -> PyResult<Self> {
        released(py, || self.0.copy(limits.0)).map(Self)
    }

    fn split(&self, py: Python<'_>, parts: usize, whole: &Self) -> PyResult<Vec<Self>> {
        let parts = released(py, || self.0.split(parts, &whole.0))?;
        Ok(parts.into_iter().map(Self).collect())
    }

    fn outline(&self, py: Python<'_>) -> PyResult<Self> {
        released(py, || self.0.outline()).map(Self)
    }

    /// The result's index keys and columns of cells.
    fn shape(&self, py: Python<'_>) -> PyResult<(usize, usize)> {
        released(py, || Ok((self.0.pivot().index_keys(), self.0.width()?)))
    }

    fn rows(&self) -> u64 {
        self.0.pivot().rows()
    }

    /// Only the column limit is taken from `limits`. It may be lower than the state's own.
    fn result(&self, py: Python<'_>, limits: PyLimits) -> PyResult<Data> {
        released(py, || {
            limits.0.check_columns(self.0.width()?)?;
            Ok(self.0.pivot().result()?.into())
        })
    }

    fn sparse(&self, py: Python<'_>) -> PyResult<SparseParts> {
        released(py, || {
            self.0.pivot().plan().check_sparse()?;
            SparseParts::of(self.0.pivot())
        })
    }

    /// `spec`, fitted to the keys that this state found. It ran what `Spec.discovery` gave.
    fn fit(&self, spec: &Spec, schema: PySchema, limits: PyLimits) -> Result<Spec> {
        let keys = self.0.pivot().keys()?;
        Ok(spec.with(spec.0.spec.fitted(&schema.0, Some(&keys), &limits.0)?))
    }

    /// The spec with its defaults spelled out.
    fn spec(&self) -> Spec {
        Spec::default().with(self.0.spec().clone())
    }

    fn pack(&self, py: Python<'_>) -> PyResult<(&str, Packed<Vec<u8>>)> {
        Ok((VERSION, released(py, || self.0.pack())?))
    }

    #[staticmethod]
    fn unpack(
        py: Python<'_>,
        spec: &Spec,
        limits: PyLimits,
        packed: (String, Packed<PyBackedBytes>),
    ) -> PyResult<Self> {
        let (version, packed) = packed;
        if version != VERSION {
            return Err(Error::Spec(format!(
                "this accumulator was pickled by pivotry {version}, and this is {VERSION}. Run one \
                 version in every process"
            ))
            .into());
        }
        let state = released(py, || State::unpack(spec.0.spec.clone(), limits.0, &packed))?;
        Ok(Self(state))
    }
}
