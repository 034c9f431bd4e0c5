//! Python's scalars, and those of NumPy, pandas and pyarrow, to and from [`Value`].

use arrow::array::RecordBatch;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyBool, PyBytes, PyFloat, PyInt, PyString};

use crate::python::frames::{Data, PyTable};
use crate::value::Value;
use crate::{Error, Result, Table};

pub fn to_value(option: &str, object: &Bound<'_, PyAny>) -> Result<Value> {
    convert(object).map_err(|cause| {
        Error::Spec(format!(
            "{option}: {object:?} is not a value that a column can hold ({}). Give one number, \
             text, date or time",
            cause.value(object.py())
        ))
    })
}

fn convert(object: &Bound<'_, PyAny>) -> PyResult<Value> {
    if object.is_none() {
        Ok(Value::Null)
    } else if let Ok(flag) = object.cast::<PyBool>() {
        Ok(Value::Boolean(flag.is_true()))
    } else if object.is_instance_of::<PyInt>() {
        let as_decimal = || object.py().import("decimal")?.call_method1("Decimal", (object,));
        object.extract().map(Value::Integer).or_else(|_| through_pyarrow(&as_decimal()?))
    } else if let Ok(float) = object.cast::<PyFloat>() {
        Ok(Value::Float(float.value()))
    } else if object.is_instance_of::<PyString>() {
        object.extract().map(Value::Text)
    } else if let Ok(bytes) = object.cast::<PyBytes>() {
        Ok(Value::Bytes(bytes.as_bytes().to_vec()))
    } else if let Some(exact) = object.getattr_opt("asm8")? {
        from_pandas_time(object, &exact)
    } else if object.hasattr("ordinal")? || object.hasattr("closed_left")? {
        // Columns of pandas' periods and intervals travel as their text.
        object.str()?.extract().map(Value::Text)
    } else if object.hasattr("dtype")? && object.hasattr("item")? {
        from_numpy(object)
    } else {
        through_pyarrow(object)
    }
}

/// pyarrow would drop the nanoseconds, which `exact`, the NumPy form, has. That one has no zone.
fn from_pandas_time(object: &Bound<'_, PyAny>, exact: &Bound<'_, PyAny>) -> PyResult<Value> {
    let mut value = from_numpy(exact)?;
    if let Value::Timestamp { zone, .. } = &mut value
        && !object.getattr("tzinfo")?.is_none()
    {
        *zone = object
            .py()
            .import("pyarrow")?
            .call_method1("scalar", (object,))?
            .getattr("type")?
            .getattr("tz")?
            .extract()?;
    }
    Ok(value)
}

fn from_numpy(object: &Bound<'_, PyAny>) -> PyResult<Value> {
    let item = object.call_method0("item")?;
    let kind: String = object.getattr("dtype")?.getattr("kind")?.extract()?;
    // A time that Python's own types cannot hold comes as a bare count of ticks.
    let is_ticks = matches!(&*kind, "m" | "M") && item.is_instance_of::<PyInt>();
    if is_ticks || item.hasattr("dtype")? {
        return first_of(&object.call_method1("reshape", (1,))?);
    }
    convert(&item)
}

fn through_pyarrow(object: &Bound<'_, PyAny>) -> PyResult<Value> {
    let pyarrow = object.py().import("pyarrow")?;
    let scalar = if object.is_instance(&pyarrow.getattr("Scalar")?)? {
        object.clone()
    } else {
        let na_is_null = [("from_pandas", true)].into_py_dict(object.py())?;
        pyarrow.call_method("scalar", (object,), Some(&na_is_null))?
    };
    first_of(&pyarrow.call_method1("repeat", (scalar, 1))?)
}

fn first_of(array: &Bound<'_, PyAny>) -> PyResult<Value> {
    let py = array.py();
    let table = py.import("pyarrow")?.call_method1("table", ([("", array)].into_py_dict(py)?,))?;
    let data = py.get_type::<Data>().call_method1("from_table", (table, [""]))?;
    let PyTable(table) = data.extract()?;
    Ok(Value::from_array(table.batches[0].column(0), 0)?)
}

/// The plain Python value, or a pyarrow scalar where there is no exact one.
pub fn to_python<'py>(py: Python<'py>, value: &Value) -> PyResult<Bound<'py, PyAny>> {
    match value {
        Value::Null => Ok(py.None().into_bound(py)),
        Value::Boolean(flag) => flag.into_bound_py_any(py),
        Value::Integer(number) => number.into_bound_py_any(py),
        Value::Float(number) => number.into_bound_py_any(py),
        Value::Text(text) => text.into_bound_py_any(py),
        Value::Bytes(bytes) => PyBytes::new(py, bytes).into_bound_py_any(py),
        _ => {
            let batch = RecordBatch::try_from_iter([("", value.to_array()?)]);
            let data = Data::from(Table::from(batch.map_err(Error::from)?));
            let table = py.import("pyarrow")?.call_method1("table", (data,))?;
            let scalar = table.get_item(0)?.get_item(0)?;
            match value {
                Value::Time(nanoseconds) if nanoseconds % 1000 != 0 => Ok(scalar),
                _ => Ok(scalar.call_method0("as_py").unwrap_or(scalar)),
            }
        }
    }
}
