//! The objects that a caller passes to a pivot: expressions, `pv.top`, limits and functions.

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyString, PyTuple, PyType};

use super::{attributes, options};
use crate::spec::{self, NameFunction, Named};
use crate::syntax::parse_aliased;
use crate::value::Value;
use crate::{Error, Limits, Result};

/// A SQL expression with its name, as `pivotry.expr` makes it.
#[pyclass(frozen, eq, module = "pivotry")]
pub struct Expr {
    pub named: Named,
    /// The expression as SQL, with its alias.
    #[pyo3(get)]
    text: String,
}

impl From<Named> for Expr {
    fn from(named: Named) -> Self {
        let is_own_name = named_as_written(&named.name).is_ok_and(|parsed| parsed == named);
        Self { text: if is_own_name { named.name.clone() } else { named.to_string() }, named }
    }
}

/// Spelling does not matter, though it is the name of an expression without an alias.
impl PartialEq for Expr {
    fn eq(&self, other: &Self) -> bool {
        self.named.expr == other.named.expr && self.alias() == other.alias()
    }
}

impl Expr {
    fn alias(&self) -> Option<&str> {
        let unaliased = self.named.expr.column_name().unwrap_or(self.text.trim());
        Some(self.name()).filter(|name| *name != unaliased)
    }
}

#[pymethods]
impl Expr {
    #[new]
    fn new(text: String) -> Result<Self> {
        Ok(Self { named: named_as_written(&text)?, text })
    }

    /// The name that it has in a result.
    #[getter]
    fn name(&self) -> &str {
        &self.named.name
    }

    fn __str__(&self) -> &str {
        &self.text
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        Ok(format!("expr({})", PyString::new(py, &self.text).repr()?))
    }

    fn __hash__(&self, py: Python<'_>) -> PyResult<isize> {
        PyString::new(py, &self.named.expr.to_string()).hash()
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> (Bound<'py, PyType>, (String,)) {
        (py.get_type::<Self>(), (self.text.clone(),))
    }
}

/// Without an alias, a calculation is named by the caller's own text and not as SQL would print it.
fn named_as_written(text: &str) -> Result<Named> {
    let (expr, alias) = parse_aliased(text)?;
    let name = alias.unwrap_or_else(|| expr.column_name().unwrap_or(text.trim()).to_owned());
    Ok(Named { expr, name })
}

/// The keys that rank highest, as `pivotry.top` asks for them.
#[pyclass(frozen, eq, module = "pivotry")]
#[derive(PartialEq)]
pub struct Top {
    pub on: Vec<Named>,
    pub top: spec::Top,
}

#[pymethods]
impl Top {
    #[new]
    fn new(column: &Bound<'_, PyAny>, n: &Bound<'_, PyAny>, by: &Bound<'_, PyAny>) -> Result<Self> {
        let count = n.extract().ok().filter(|_| !n.is_instance_of::<PyBool>());
        let count =
            count.ok_or_else(|| options::expected("pv.top", "a whole number of keys", n))?;
        let by = options::optional(by, |by| options::expression("pv.top, by", by))?;
        Ok(Self { on: options::columns("pv.top", column)?, top: spec::Top::new(count, by)? })
    }

    #[getter]
    fn column<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        match self.on.as_slice() {
            [only] => attributes::column(py, only),
            several => attributes::columns(py, several),
        }
    }

    #[getter]
    fn n(&self) -> usize {
        self.top.count
    }

    #[getter]
    fn by(&self) -> Option<String> {
        self.top.by.as_ref().map(ToString::to_string)
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        let by = self.by().map(|by| format!(", by={:?}", PyString::new(py, &by)));
        Ok(format!("top({:?}, {}{})", self.column(py)?, self.n(), by.unwrap_or_default()))
    }

    fn __hash__(&self, py: Python<'_>) -> PyResult<isize> {
        PyTuple::new(py, self.on.iter().map(|key| &key.name))?.hash()
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        (py.get_type::<Self>(), (self.column(py)?, self.n(), self.by())).into_pyobject(py)
    }
}

/// An argument that is a `pivotry.Limits`, or `None` for the default ones.
pub struct PyLimits(pub Limits);

impl FromPyObject<'_, '_> for PyLimits {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let py = object.py();
        let read = |object: &Bound<'_, PyAny>| {
            PyResult::Ok(Limits {
                columns: object.getattr(intern!(py, "columns"))?.extract()?,
                bytes: object.getattr(intern!(py, "bytes"))?.extract()?,
                rows: object.getattr(intern!(py, "rows"))?.extract()?,
                depth: object.getattr(intern!(py, "depth"))?.extract()?,
            })
        };
        let limits = options::optional(&object, |object| {
            read(object).map_err(|_| options::expected("limits", "a pv.Limits", object))
        });
        Ok(Self(limits?.unwrap_or_default()))
    }
}

/// The caller's own function for column names.
#[derive(Debug)]
pub struct PyNames(pub Py<PyAny>);

impl NameFunction for PyNames {
    fn name(&self, key: &[Value], measure: &str) -> Result<String> {
        Python::attach(|py| {
            let key = attributes::key(py, key)?;
            let name = self.0.bind(py).call1((&key, measure))?;
            name.extract().map_err(|_| {
                Error::Spec(format!(
                    "names: the function returned {name:?} for the key {key:?}. It must return a \
                     string"
                ))
            })
        })
    }
}
