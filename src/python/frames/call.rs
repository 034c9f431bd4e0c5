//! Runs the engine without the GIL, and carries errors across the border in both directions.

use pyo3::import_exception;
use pyo3::prelude::*;

use super::exit::checkpoint;
use crate::{Error, Result, interrupt};

import_exception!(pivotry._errors, PivotryError);
import_exception!(pivotry._errors, SpecError);
import_exception!(pivotry._errors, DuplicateCellError);
import_exception!(pivotry._errors, UnlistedValueError);
import_exception!(pivotry._errors, PrecisionError);
import_exception!(pivotry._errors, LimitError);
import_exception!(pivotry._errors, QueryError);

/// Runs `work` with the GIL released, stopping it on Ctrl-C and keeping its progress bar alive.
pub fn released<T: Send>(py: Python<'_>, work: impl FnOnce() -> Result<T> + Send) -> PyResult<T> {
    Ok(py.detach(|| {
        let result = interrupt::watch(poll, work);
        checkpoint();
        result
    })?)
}

fn poll() -> Result<()> {
    attached(|py| {
        py.check_signals()?;
        py.import("pivotry._progress")?.call_method0("advance").map(drop)
    })
}

/// Calls back into Python from inside the engine.
pub(super) fn attached<T>(call: impl FnOnce(Python<'_>) -> PyResult<T>) -> Result<T> {
    checkpoint();
    match Python::try_attach(call) {
        Some(result) => Ok(result?),
        None => Err(Error::External("Python is shutting down".into())),
    }
}

impl From<PyErr> for Error {
    fn from(error: PyErr) -> Self {
        Self::External(Box::new(error))
    }
}

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        match error {
            Error::Spec(message) => SpecError::new_err(message),
            Error::DuplicateCell(message) => DuplicateCellError::new_err(message),
            Error::UnlistedValue(message) => UnlistedValueError::new_err(message),
            Error::Precision(message) => PrecisionError::new_err(message),
            Error::Limit(message) => LimitError::new_err(message),
            Error::Query(message) => QueryError::new_err(message),
            Error::Arrow(error) => PivotryError::new_err(error.to_string()),
            Error::External(error) => match error.downcast::<Self>() {
                Ok(original) => *original,
                Err(other) => PivotryError::new_err(other.to_string()),
            },
        }
    }
}
