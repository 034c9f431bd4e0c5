//! What every binding shares: tables in and out, errors, and running without the GIL.

mod call;
mod data;
mod ffi;

use pyo3::prelude::*;

pub use call::released;
#[allow(unused_imports)]
pub use data::{Data, PySchema, PySource, PyTable};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Data>()?;
    module.add_function(wrap_pyfunction!(data::unknown_column, module)?)
}
