//! Repeats values. Picking does that for any type; the commonest cases go faster.

use std::iter::repeat_n;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, DictionaryArray, PrimitiveArray, StringViewArray,
    downcast_dictionary_array, downcast_primitive_array,
};
use arrow::datatypes::{ArrowPrimitiveType, DataType};

use crate::Result;
use crate::pick::pick;
use crate::texts::repeat_strings;

/// A string that is repeated this often is quicker to copy in bulk than to pick each time.
const MANY_REPEATS: usize = 16;

/// Each value as many times as its count says.
pub fn repeat(array: &ArrayRef, counts: &[usize]) -> Result<ArrayRef> {
    let general = || pick(array, &repeated(0.., counts).into());
    let array = array.as_ref();
    if array.null_count() > 0 {
        return general();
    }
    let are_many = || counts.iter().sum::<usize>() >= MANY_REPEATS * counts.len();
    Ok(downcast_primitive_array!(
        array => Arc::new(repeat_primitive(array, counts)),
        DataType::Dictionary(..) => downcast_dictionary_array!(
            array => {
                let keys = repeat_primitive(array.keys(), counts);
                // SAFETY: each key is one of a valid array with the same dictionary.
                Arc::new(unsafe { DictionaryArray::new_unchecked(keys, array.values().clone()) })
            }
            _ => general()?,
        ),
        DataType::Utf8 if are_many() => repeat_strings(array.as_string::<i32>(), counts)?,
        DataType::LargeUtf8 if are_many() => repeat_strings(array.as_string::<i64>(), counts)?,
        DataType::Utf8View => {
            let array = array.as_string_view();
            let views = repeated(array.views().iter().copied(), counts).into();
            // SAFETY: each view is one of a valid array with the same buffers.
            Arc::new(unsafe { StringViewArray::new_unchecked(views, array.data_buffers().clone(), None) })
        }
        _ => general()?,
    ))
}

fn repeat_primitive<T: ArrowPrimitiveType>(
    array: &PrimitiveArray<T>,
    counts: &[usize],
) -> PrimitiveArray<T> {
    let values = repeated(array.values().iter().copied(), counts).into();
    PrimitiveArray::new(values, None).with_data_type(array.data_type().clone())
}

pub fn repeated<T: Copy>(values: impl Iterator<Item = T>, counts: &[usize]) -> Vec<T> {
    let mut result = Vec::with_capacity(counts.iter().sum());
    for (value, &count) in values.zip(counts) {
        result.extend(repeat_n(value, count));
    }
    result
}
