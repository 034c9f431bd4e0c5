//! What every binding shares: tables in and out, errors, and running without the GIL.

mod call;
mod data;
pub mod dtype;
mod exit;
mod ffi;
mod from_pandas;
mod gather;
mod objects;
mod polars;
mod to_numpy;
mod to_pandas;

use pyo3::prelude::*;

pub use call::released;
pub use data::{Data, PySchema, PySource, PyTable};
pub use to_numpy::{Memory, to_numpy};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Data>()?;
    module.add_function(wrap_pyfunction!(data::unknown_column, module)?)?;
    module.add_function(wrap_pyfunction!(exit::halt_other_threads, module)?)?;
    module.add_function(wrap_pyfunction!(from_pandas::from_pandas, module)?)?;
    module.add_function(wrap_pyfunction!(from_pandas::copy_lent, module)?)?;
    module.add_function(wrap_pyfunction!(objects::from_strings, module)?)?;
    module.add_function(wrap_pyfunction!(objects::to_strings, module)?)?;
    module.add_function(wrap_pyfunction!(to_pandas::to_pandas, module)?)?;
    module.add_function(wrap_pyfunction!(polars::from_polars, module)?)?;
    module.add_function(wrap_pyfunction!(polars::renumber, module)?)?;
    module.add_function(wrap_pyfunction!(polars::to_polars, module)?)
}
