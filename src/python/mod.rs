//! The `pivotry._native` module. The only user of pyo3 and numpy.

mod flux;
mod frames;
mod pivot;
mod query;
mod unpivot;

use pyo3::prelude::*;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    frames::register(module)?;
    pivot::register(module)?;
    unpivot::register(module)?;
    query::register(module)?;
    flux::register(module)
}
