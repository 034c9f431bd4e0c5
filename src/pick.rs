//! Arrow's `take`, made faster for the commonest types. The rows that it is given have no nulls.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, PrimitiveArray, UInt32Array, downcast_primitive_array,
};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::compute::take;
use arrow::datatypes::{ArrowPrimitiveType, DataType};

use crate::texts::pick_texts;
use crate::{Result, bits};

/// The values at `rows`.
pub fn pick(array: &ArrayRef, rows: &UInt32Array) -> Result<ArrayRef> {
    let nulls = array.nulls().filter(|nulls| nulls.null_count() > 0);
    pick_with(array, rows, || nulls.map(|nulls| pick_bits(nulls.inner(), rows.values()).into()))
}

/// As [`pick`], for rows that are known to hold no null.
pub fn pick_filled(array: &ArrayRef, rows: &UInt32Array) -> Result<ArrayRef> {
    pick_with(array, rows, || None)
}

fn pick_with(
    array: &dyn Array,
    rows: &UInt32Array,
    nulls: impl FnOnce() -> Option<NullBuffer>,
) -> Result<ArrayRef> {
    downcast_primitive_array!(
        array => Ok(pick_primitive(array, rows.values(), nulls())),
        DataType::Boolean => {
            Ok(Arc::new(BooleanArray::new(pick_bits(array.as_boolean().values(), rows.values()), nulls())))
        }
        DataType::Utf8 => pick_texts(array.as_string::<i32>(), rows, nulls()),
        DataType::LargeUtf8 => pick_texts(array.as_string::<i64>(), rows, nulls()),
        DataType::Binary => pick_texts(array.as_binary::<i32>(), rows, nulls()),
        DataType::LargeBinary => pick_texts(array.as_binary::<i64>(), rows, nulls()),
        _ => Ok(take(array, rows, None)?),
    )
}

fn pick_primitive<T: ArrowPrimitiveType>(
    array: &PrimitiveArray<T>,
    rows: &[u32],
    nulls: Option<NullBuffer>,
) -> ArrayRef {
    let values = pick_values(array.values(), rows).into();
    Arc::new(PrimitiveArray::<T>::new(values, nulls).with_data_type(array.data_type().clone()))
}

#[inline(never)]
pub fn pick_values<T: Copy>(values: &[T], rows: &[u32]) -> Vec<T> {
    let mut picked = Vec::with_capacity(rows.len());
    let (fours, rest) = rows.as_chunks::<4>();
    let value = |row: u32| values[row as usize];
    picked.extend(fours.iter().flat_map(|&[a, b, c, d]| [value(a), value(b), value(c), value(d)]));
    picked.extend(rest.iter().map(|&row| value(row)));
    picked
}

pub fn pick_bits(bits: &BooleanBuffer, rows: &[u32]) -> BooleanBuffer {
    let (bytes, start) = (bits.values(), bits.offset());
    bits::collect(rows, |row| {
        bytes[(start + row as usize) / 8] >> ((start + row as usize) % 8) & 1 != 0
    })
}
