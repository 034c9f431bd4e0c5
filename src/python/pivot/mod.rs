//! Pivots: their options, specs and running states.

mod accumulator;
mod arguments;
mod attributes;
mod options;
mod scalar;
mod sparse;
mod spec;

use pyo3::prelude::*;

pub use arguments::PyLimits;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<accumulator::Accumulator>()?;
    module.add_class::<arguments::Expr>()?;
    module.add_class::<arguments::Top>()?;
    module.add_class::<spec::Spec>()
}
