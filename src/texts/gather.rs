//! Copies text and bytes from many arrays into one, on all threads.

use arrow::array::{ArrayRef, AsArray};
use arrow::buffer::NullBuffer;
use arrow::datatypes::{ArrowNativeType, ByteArrayType};
use arrow::error::ArrowError;

use super::pick::assemble;
use crate::{Result, parallel, prefetch};

/// So many values are asked for before any is copied.
const AHEAD: usize = 256;

/// The value at each of `places`, which are an array of `sources` and a row of it.
pub fn gather_texts<From: ByteArrayType<Offset = i64>, To: ByteArrayType<Native = From::Native>>(
    sources: &[ArrayRef],
    places: &[(u32, u32)],
    nulls: Option<NullBuffer>,
) -> Result<ArrayRef> {
    let sources = sources.iter().map(|source| source.as_bytes::<From>());
    let sources: Vec<_> =
        sources.map(|source| (source.value_offsets(), source.value_data())).collect();
    let value = |&(source, row): &(u32, u32)| {
        let ((offsets, bytes), row) = (sources[source as usize], row as usize);
        &bytes[offsets[row] as usize..offsets[row + 1] as usize]
    };
    let pieces = || places.chunks(parallel::PIECE);
    let lengths = parallel::map(pieces(), places.len(), |places| {
        Ok(places.iter().map(|place| value(place).len()).sum::<usize>())
    })?;
    let total = lengths.iter().sum();
    To::Offset::from_usize(total).ok_or(ArrowError::OffsetOverflowError(total))?;

    let (mut offsets, mut text) =
        (vec![To::Offset::default(); places.len() + 1], Vec::with_capacity(total));
    let (mut unwritten, mut end) = (&mut text.spare_capacity_mut()[..total], 0);
    let parts = lengths.iter().filter_map(|&length| {
        end += length;
        Some((end - length, unwritten.split_off_mut(..length)?))
    });
    let tasks = pieces().zip(offsets[1..].chunks_mut(parallel::PIECE)).zip(parts);
    parallel::map(tasks, places.len(), |((places, ends), (start, text))| {
        let (mut values, mut written) = (Vec::with_capacity(AHEAD), 0);
        for (places, ends) in places.chunks(AHEAD).zip(ends.chunks_mut(AHEAD)) {
            values.extend(
                places.iter().map(value).inspect(|value| prefetch::line(value, value.len())),
            );
            for (value, end) in values.drain(..).zip(ends) {
                text[written..written + value.len()].write_copy_of_slice(value);
                written += value.len();
                *end = To::Offset::usize_as(start + written);
            }
        }
        Ok(())
    })?;
    // SAFETY: each task has filled its part with whole values of valid arrays of the same kind, and
    // `offsets` are their running lengths.
    Ok(unsafe {
        text.set_len(total);
        assemble::<To>(offsets, text, nulls)
    })
}
