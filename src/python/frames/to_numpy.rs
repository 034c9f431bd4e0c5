//! Arrow's numbers and booleans as writable NumPy memory.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::buffer::MutableBuffer;
use arrow::datatypes::{ArrowNativeType, DataType, TimeUnit};
use half::f16;
use numpy::PyArray1;
use numpy::ndarray::ArrayView1;
use pyo3::prelude::*;

use super::gather::{fill_nulls, gather, values_of};
use crate::{Result, bits};

/// NumPy's name for the type, and the bits that stand for null in it.
pub fn numpy_type(data_type: &DataType) -> Option<(String, u64)> {
    let temporal = |kind, unit: &TimeUnit| {
        let unit = ["s", "ms", "us", "ns"][*unit as usize];
        (format!("{kind}8[{unit}]"), i64::MIN.cast_unsigned())
    };
    let width = data_type.primitive_width().unwrap_or(1);
    Some(match data_type {
        DataType::Boolean => ("?".into(), 0),
        DataType::Float16 => ("f2".into(), f16::NAN.to_bits().into()),
        DataType::Float32 => ("f4".into(), f32::NAN.to_bits().into()),
        DataType::Float64 => ("f8".into(), f64::NAN.to_bits()),
        DataType::Timestamp(unit, _) => temporal('M', unit),
        DataType::Duration(unit) => temporal('m', unit),
        _ if data_type.is_signed_integer() => (format!("i{width}"), 0),
        _ if data_type.is_unsigned_integer() => (format!("u{width}"), 0),
        _ => return None,
    })
}

/// The name of a type that NumPy has, and the values of `chunks`.
pub fn to_numpy(data_type: &DataType, chunks: Vec<ArrayRef>) -> Result<(String, Memory)> {
    let (name, null) = numpy_type(data_type).unwrap_or_default();
    let values = match data_type.primitive_width() {
        Some(1) => numbers(chunks, null as u8)?,
        Some(2) => numbers(chunks, null as u16)?,
        Some(4) => numbers(chunks, null as u32)?,
        Some(_) => numbers(chunks, null)?,
        None => gather(&chunks, None, |_, piece| bits::spread(piece.as_boolean().values()))?.into(),
    };
    Ok((name, Memory(values)))
}

/// Takes over the buffer of a lone chunk if nothing else holds it, and copies otherwise.
fn numbers<T: ArrowNativeType>(mut chunks: Vec<ArrayRef>, null: T) -> Result<MutableBuffer> {
    if let [chunk] = chunks.as_slice() {
        let (values, nulls) = (values_of::<T>(chunk).into_inner(), chunk.nulls().cloned());
        // Ours, `chunk`'s, and no other reference: then the buffer is free once `chunk` is dropped.
        if Arc::strong_count(chunk) == 1 && values.strong_count() == 2 {
            chunks.clear();
            let mut owned = values
                .into_mutable()
                .unwrap_or_else(|foreign| MutableBuffer::from(foreign.typed_data::<T>().to_vec()));
            if let Some(nulls) = nulls {
                fill_nulls(owned.typed_data_mut(), &nulls, null);
            }
            return Ok(owned);
        }
    }
    Ok(gather(&chunks, Some(null), |_, piece| values_of(piece))?.into())
}

pub fn mask(chunks: &[ArrayRef]) -> Result<Memory> {
    let read = |_, piece: &dyn Array| match piece.nulls() {
        Some(nulls) => bits::spread(&!nulls.inner()),
        None => vec![0; piece.len()].into(),
    };
    Ok(Memory(gather(chunks, None, read)?.into()))
}

#[pyclass(frozen, module = "pivotry._native")]
struct Owner(#[allow(dead_code)] MutableBuffer);

/// Bytes that become a writable NumPy array, which then owns them.
pub struct Memory(pub MutableBuffer);

impl<'py> IntoPyObject<'py> for Memory {
    type Target = PyArray1<u8>;
    type Output = Bound<'py, PyArray1<u8>>;
    type Error = PyErr;

    fn into_pyobject(mut self, py: Python<'py>) -> PyResult<Self::Output> {
        let (start, len) = (self.0.as_mut_ptr(), self.0.len());
        let owner = Bound::new(py, Owner(self.0))?.into_any();
        // SAFETY: the array keeps `owner`, which never moves, reads or writes its `len` bytes.
        Ok(unsafe { PyArray1::borrow_from_array(&ArrayView1::from_shape_ptr(len, start), owner) })
    }
}
