//! Copies text and bytes from many arrays into one, on all threads.

use std::iter::once;

use arrow::array::{ArrayRef, AsArray};
use arrow::buffer::NullBuffer;
use arrow::datatypes::{ArrowNativeType, ByteArrayType};
use arrow::error::ArrowError;

use super::pick::assemble;
use super::spans::{self, Span};
use crate::runs::{Place, stretch};
use crate::{Result, parallel, prefetch};

const PIECE: usize = parallel::PIECE / 4;

/// The value at each of `places`, which are an array of `sources` and a row of it.
pub fn gather_texts<From: ByteArrayType<Offset = i64>, To: ByteArrayType<Native = From::Native>>(
    sources: &[ArrayRef],
    places: &[Place],
    nulls: Option<NullBuffer>,
) -> Result<ArrayRef> {
    let sources: Vec<_> = sources.iter().map(|source| source.as_bytes::<From>()).collect();
    let span = |&(source, row): &Place| {
        // Each source is mostly read in order, but there are too many for the processor to notice.
        prefetch::ahead(sources[source as usize].value_offsets(), row as usize);
        Span::of(sources[source as usize], row as usize)
    };
    let offset =
        |bytes| To::Offset::from_usize(bytes).ok_or(ArrowError::OffsetOverflowError(bytes));

    // Each piece's offsets first count from its own start. An empty piece gives the leading zero.
    let pieces = || places.chunks(PIECE);
    let parts = once((1, &[][..])).chain(pieces().map(|places| (places.len(), places)));
    let mut offsets = parallel::fill(parts, |places, room| {
        let (ends, mut end) = (parallel::zeroed(room), 0);
        for (place, written) in places.iter().zip(&mut *ends) {
            end += span(place).len;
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
            return Ok(room.write_copy_of_slice(span(&places[0]).onward(room.len())));
        }
        let text = parallel::zeroed(room);
        spans::copy(&Vec::from_iter(places.iter().map(span)), text);
        Ok(text)
    })?;
    // SAFETY: `text` is whole values of valid arrays of the same kind, and `offsets` are their
    // running lengths.
    Ok(unsafe { assemble::<To>(offsets, text, nulls) })
}
