//! Picks and repeats values. Arrow's `take` does both for any type; the commonest cases go faster.

use std::iter::repeat_n;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, DictionaryArray, GenericStringArray, OffsetSizeTrait, PrimitiveArray,
    StringViewArray, UInt32Array, downcast_dictionary_array, downcast_primitive_array,
};
use arrow::buffer::{BooleanBuffer, NullBuffer, OffsetBuffer, ScalarBuffer};
use arrow::compute::take;
use arrow::datatypes::{ArrowPrimitiveType, DataType};
use arrow::error::ArrowError;

use crate::Result;

/// The values at `rows`.
pub fn pick(array: &ArrayRef, rows: &UInt32Array) -> Result<ArrayRef> {
    match array.data_type() {
        DataType::Utf8 => pick_strings(array.as_string::<i32>(), rows),
        DataType::LargeUtf8 => pick_strings(array.as_string::<i64>(), rows),
        _ => Ok(take(array, rows, None)?),
    }
}

/// As [`pick`], for rows that are known to hold no null.
pub(super) fn pick_filled(array: &ArrayRef, rows: &UInt32Array) -> Result<ArrayRef> {
    let plain = array.as_ref();
    downcast_primitive_array!(
        plain => Ok(take(&with_values(plain, plain.values().clone()), rows, None)?),
        _ => pick(array, rows),
    )
}

fn pick_strings<O: OffsetSizeTrait>(
    array: &GenericStringArray<O>,
    rows: &UInt32Array,
) -> Result<ArrayRef> {
    /// Copying this many bytes and giving back the rest is quicker than copying a varying few.
    const SHORT: usize = 32;
    let (offsets, bytes) = (array.value_offsets(), array.value_data());
    let span = move |row: &u32| {
        let ends = &offsets[*row as usize..*row as usize + 2];
        (ends[0].as_usize(), (ends[1] - ends[0]).as_usize())
    };
    let total = rows.values().iter().map(|row| span(row).1).sum();
    O::from_usize(total).ok_or(ArrowError::OffsetOverflowError(total))?;

    let mut ends = vec![O::usize_as(0); rows.len() + 1];
    let mut text = Vec::<u8>::with_capacity(total + SHORT);
    let (room, mut end) = (text.spare_capacity_mut(), 0);
    for ((start, length), slot) in rows.values().iter().map(span).zip(&mut ends[1..]) {
        let (from, to) = (&bytes[start..], &mut room[end..]);
        let padded = from.first_chunk::<SHORT>().map(|head| to[..SHORT].write_copy_of_slice(head));
        if padded.is_none() || length > SHORT {
            to[..length].write_copy_of_slice(&from[..length]);
        }
        end += length;
        *slot = O::usize_as(end);
    }
    let valid = |nulls: &NullBuffer| {
        BooleanBuffer::collect_bool(rows.len(), |at| nulls.is_valid(rows.value(at) as usize)).into()
    };
    let nulls = array.nulls().filter(|nulls| nulls.null_count() > 0).map(valid);
    // SAFETY: the first `total` bytes were written. They are whole strings of a valid array, and
    // `ends` are their running lengths.
    Ok(Arc::new(unsafe {
        text.set_len(total);
        let offsets = OffsetBuffer::new_unchecked(ends.into());
        GenericStringArray::new_unchecked(offsets, text.into(), nulls)
    }))
}

/// Each value as many times as its count says.
pub fn repeat(array: &ArrayRef, counts: &[usize]) -> Result<ArrayRef> {
    let general = || pick(array, &repeated(0.., counts).into());
    let array = array.as_ref();
    if array.null_count() > 0 {
        return general();
    }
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
    with_values(array, repeated(array.values().iter().copied(), counts).into())
}

fn with_values<T: ArrowPrimitiveType>(
    like: &PrimitiveArray<T>,
    values: ScalarBuffer<T::Native>,
) -> PrimitiveArray<T> {
    PrimitiveArray::new(values, None).with_data_type(like.data_type().clone())
}

pub fn repeated<T: Copy>(values: impl Iterator<Item = T>, counts: &[usize]) -> Vec<T> {
    let mut result = Vec::with_capacity(counts.iter().sum());
    for (value, &count) in values.zip(counts) {
        result.extend(repeat_n(value, count));
    }
    result
}
