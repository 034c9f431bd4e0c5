//! A pivot that is fed by hand. Python's `Accumulator` lets one thread in at a time.

mod conform;
mod replay;
mod state;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use arrow::datatypes::{Fields, Schema};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use super::PyLimits;
use super::sparse::SparseParts;
use super::spec::{Spec, untyped};
use crate::python::frames::{Data, PySchema, PySource, released};
use crate::{Error, Result};
use state::{Packed, State};

#[pyclass(module = "pivotry._native")]
pub struct Accumulator(Mutex<State>);

impl Accumulator {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[pymethods]
impl Accumulator {
    /// `spec` has its defaults spelled out. Without a schema, its columns have no types yet.
    #[new]
    fn new(spec: &Spec, schema: Option<PySchema>, limits: PyLimits) -> Result<Self> {
        let spec = spec.0.spec.clone();
        let schema = schema.map(|schema| schema.0).unwrap_or_else(|| {
            Arc::new(Schema::new(spec.named_columns().map(untyped).collect::<Fields>()))
        });
        Ok(Self(Mutex::new(State::new(spec, &schema, limits.0)?)))
    }

    fn update(&mut self, py: Python<'_>, input: PySource) -> PyResult<()> {
        released(py, || self.state().update(input.0))
    }

    fn merge(&mut self, py: Python<'_>, other: &Self) -> PyResult<()> {
        released(py, || self.state().merge(&other.state()))
    }

    fn copy(&self, py: Python<'_>, limits: PyLimits) -> PyResult<Self> {
        released(py, || self.state().copy(limits.0)).map(|state| Self(Mutex::new(state)))
    }

    fn split(&self, py: Python<'_>, parts: usize) -> PyResult<Vec<Self>> {
        let parts = released(py, || self.state().split(parts))?;
        Ok(parts.into_iter().map(|state| Self(Mutex::new(state))).collect())
    }

    fn rows(&self) -> u64 {
        self.state().pivot().rows()
    }

    fn result(&self, py: Python<'_>) -> PyResult<Data> {
        released(py, || self.state().pivot().result()).map(Data::from)
    }

    fn sparse(&self, py: Python<'_>) -> PyResult<SparseParts> {
        released(py, || {
            let state = self.state();
            state.pivot().plan().check_sparse()?;
            SparseParts::of(state.pivot())
        })
    }

    /// The spec with its defaults spelled out.
    fn spec(&self) -> Spec {
        Spec::default().with(self.state().spec().clone())
    }

    fn pack(&self, py: Python<'_>) -> PyResult<(&str, Packed<Vec<u8>>)> {
        Ok((VERSION, released(py, || self.state().pack())?))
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
        Ok(Self(Mutex::new(state)))
    }
}

const VERSION: &str = env!("CARGO_PKG_VERSION");
