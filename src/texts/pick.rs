//! Picks and repeats text and bytes that are laid out with offsets.

use std::mem::MaybeUninit;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, GenericByteArray, GenericStringArray, OffsetSizeTrait, UInt32Array,
};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::datatypes::{ArrowNativeType, ByteArrayType, GenericStringType};
use arrow::error::ArrowError;

use super::spans::{NARROW, WIDE, are_narrow};
use crate::Result;

/// The values at `rows`, with these `nulls`.
pub fn pick_texts<O: OffsetSizeTrait, T: ByteArrayType<Offset = O>>(
    array: &GenericByteArray<T>,
    rows: &UInt32Array,
    nulls: Option<NullBuffer>,
) -> Result<ArrayRef> {
    let (starts, stops) = (&array.value_offsets()[..array.len()], &array.value_offsets()[1..]);
    let (mut offsets, mut total) = (vec![O::usize_as(0); rows.len() + 1], 0);
    for (&row, end) in rows.values().iter().zip(&mut offsets[1..]) {
        total += (stops[row as usize] - starts[row as usize]).as_usize();
        *end = O::usize_as(total);
    }
    O::from_usize(total).ok_or(ArrowError::OffsetOverflowError(total))?;

    let mut text = Vec::with_capacity(total + WIDE);
    let is_narrow = are_narrow(rows.len(), total);
    let copy = if is_narrow { copy_texts::<T, NARROW> } else { copy_texts::<T, WIDE> };
    // SAFETY: the rows were in bounds above, and `offsets` are their running lengths, up to `total`.
    // So that many bytes get written.
    unsafe {
        copy(array, rows.values(), &offsets, text.spare_capacity_mut());
        text.set_len(total);
    }
    // SAFETY: `text` is whole strings of a valid array, and `offsets` are their running lengths.
    Ok(unsafe { assemble::<T>(offsets, text, nulls) })
}

/// # Safety
///
/// `rows` are in bounds, `offsets` are their running lengths from 0, and `text` is `WIDTH` longer
/// than the last of those.
unsafe fn copy_texts<T: ByteArrayType, const WIDTH: usize>(
    array: &GenericByteArray<T>,
    rows: &[u32],
    offsets: &[T::Offset],
    text: &mut [MaybeUninit<u8>],
) {
    let (starts, bytes) = (array.value_offsets(), array.value_data());
    let padded_starts = (bytes.len() + 1).saturating_sub(WIDTH);
    for ((&row, &at), &end) in rows.iter().zip(offsets).zip(&offsets[1..]) {
        // SAFETY: the caller vouches for the row.
        let start = unsafe { starts.get_unchecked(row as usize) }.as_usize();
        let (length, at) = ((end - at).as_usize(), at.as_usize());
        if length <= WIDTH && start < padded_starts {
            // SAFETY: `WIDTH` bytes follow `start`, as just tested, and `at`, as the caller vouches.
            let (from, to) = unsafe {
                (bytes.get_unchecked(start..start + WIDTH), text.get_unchecked_mut(at..at + WIDTH))
            };
            to.write_copy_of_slice(from);
        } else {
            text[at..at + length].write_copy_of_slice(&bytes[start..start + length]);
        }
    }
}

/// For an array without nulls.
pub fn repeat_strings<O: OffsetSizeTrait>(
    array: &GenericStringArray<O>,
    counts: &[usize],
) -> Result<ArrayRef> {
    let strings = || array.iter().flatten().zip(counts).filter(|(_, count)| **count > 0);
    let total = strings().map(|(string, count)| string.len() * count).sum();
    O::from_usize(total).ok_or(ArrowError::OffsetOverflowError(total))?;
    let mut offsets = Vec::with_capacity(counts.iter().sum::<usize>() + 1);
    let mut text = Vec::with_capacity(total);
    for (string, &count) in strings() {
        let (start, length) = (text.len(), string.len());
        offsets.extend((0..count).map(|copy| O::usize_as(start + copy * length)));
        text.extend_from_slice(string.as_bytes());
        let end = start + count * length;
        while text.len() < end {
            text.extend_from_within(start..text.len().min(start + end - text.len()));
        }
    }
    offsets.push(O::usize_as(total));
    // SAFETY: `text` is whole strings of a valid array, and `offsets` are their running lengths.
    Ok(unsafe { assemble::<GenericStringType<O>>(offsets, text, None) })
}

/// # Safety
///
/// `offsets` ascend from 0, and cut `text` into valid values of the type.
pub(super) unsafe fn assemble<T: ByteArrayType>(
    offsets: Vec<T::Offset>,
    text: Vec<u8>,
    nulls: Option<NullBuffer>,
) -> ArrayRef {
    // SAFETY: the caller vouches for both.
    Arc::new(unsafe {
        GenericByteArray::<T>::new_unchecked(
            OffsetBuffer::new_unchecked(offsets.into()),
            text.into(),
            nulls,
        )
    })
}
