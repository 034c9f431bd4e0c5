//! Copies text and bytes from many arrays into one, on all threads.

use std::iter::once;

use arrow::array::{ArrayRef, AsArray};
use arrow::buffer::NullBuffer;
use arrow::datatypes::{ArrowNativeType, ByteArrayType};
use arrow::error::ArrowError;

use super::pick::{NARROW, assemble};
use crate::runs::{Place, stretch};
use crate::{Result, parallel, prefetch};

/// So many values are asked for before any is copied.
const AHEAD: usize = 256;
const PIECE: usize = parallel::PIECE / 4;

/// The value at each of `places`, which are an array of `sources` and a row of it.
pub fn gather_texts<From: ByteArrayType<Offset = i64>, To: ByteArrayType<Native = From::Native>>(
    sources: &[ArrayRef],
    places: &[Place],
    nulls: Option<NullBuffer>,
) -> Result<ArrayRef> {
    let sources = sources.iter().map(|source| source.as_bytes::<From>());
    let sources: Vec<_> =
        sources.map(|source| (source.value_offsets(), source.value_data())).collect();
    let span = |&(source, row): &Place| {
        let ((offsets, bytes), row) = (sources[source as usize], row as usize);
        (&bytes[offsets[row] as usize..], (offsets[row + 1] - offsets[row]) as usize)
    };
    let offset =
        |bytes| To::Offset::from_usize(bytes).ok_or(ArrowError::OffsetOverflowError(bytes));

    // Each piece's offsets first count from its own start. An empty piece gives the leading zero.
    let pieces = || places.chunks(PIECE);
    let parts = once((1, &[][..])).chain(pieces().map(|places| (places.len(), places)));
    let mut offsets = parallel::fill(parts, |places, room| {
        let (ends, mut end) = (parallel::zeroed(room), 0);
        for (place, written) in places.iter().zip(&mut *ends) {
            end += span(place).1;
            *written = To::Offset::usize_as(end);
        }
        offset(end)?;
        Ok(ends)
    })?;
    let mut total = 0;
    let parts =
        Vec::from_iter(pieces().zip(offsets[1..].chunks_mut(PIECE)).map(|(places, ends)| {
            let length = ends[ends.len() - 1].as_usize();
            total += length;
            (length, (places, ends, total - length))
        }));
    offset(total)?;
    let text = parallel::fill(parts, |(places, ends, start), room| {
        ends.iter_mut().for_each(|end| *end = To::Offset::usize_as(start + end.as_usize()));
        if stretch(places).is_some() {
            return Ok(room.write_copy_of_slice(&span(&places[0]).0[..room.len()]));
        }
        let (text, mut values, mut at) = (parallel::zeroed(room), Vec::with_capacity(AHEAD), 0);
        for places in places.chunks(AHEAD) {
            values
                .extend(places.iter().map(span).inspect(|value| prefetch::line(value.0, value.1)));
            for (bytes, length) in values.drain(..) {
                match (bytes.first_chunk::<NARROW>(), text[at..].first_chunk_mut()) {
                    (Some(from), Some(to)) if length <= NARROW => *to = *from,
                    _ => text[at..at + length].copy_from_slice(&bytes[..length]),
                }
                at += length;
            }
        }
        Ok(text)
    })?;
    // SAFETY: `text` is whole values of valid arrays of the same kind, and `offsets` are their
    // running lengths.
    Ok(unsafe { assemble::<To>(offsets, text, nulls) })
}
