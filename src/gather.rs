//! Gathers rows from many arrays straight into one, on all threads.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray};
use arrow::buffer::{BooleanBuffer, Buffer, NullBuffer};
use arrow::compute::interleave;
use arrow::datatypes::{
    ArrowNativeType, BinaryType, DataType, LargeBinaryType, LargeUtf8Type, Utf8Type,
};

use crate::arrays::{from_raw, in_pieces, raw_values};
use crate::runs::{Place, stretch};
use crate::texts::gather_texts;
use crate::{Result, parallel, prefetch};

/// The values at `places` of roomy arrays. Text and bytes are of the type `to` if they fit it.
pub fn gather(sources: &[ArrayRef], places: &[Place], to: &DataType) -> Result<ArrayRef> {
    use DataType::{Binary, LargeBinary, LargeUtf8, Utf8};
    if let [only] = sources
        && stretch(places) == Some((0, 0..only.len()))
    {
        return Ok(only.clone());
    }
    let from = sources[0].data_type();
    let fits = sources.iter().map(|source| source.get_buffer_memory_size()).sum::<usize>()
        <= i32::MAX as usize;
    let nulls = || nulls(sources, places);
    match (from, from.primitive_width()) {
        (LargeUtf8, _) if *to == Utf8 && fits => {
            gather_texts::<LargeUtf8Type, Utf8Type>(sources, places, nulls()?)
        }
        (LargeUtf8, _) => gather_texts::<LargeUtf8Type, LargeUtf8Type>(sources, places, nulls()?),
        (LargeBinary, _) if *to == Binary && fits => {
            gather_texts::<LargeBinaryType, BinaryType>(sources, places, nulls()?)
        }
        (LargeBinary, _) => {
            gather_texts::<LargeBinaryType, LargeBinaryType>(sources, places, nulls()?)
        }
        (_, Some(4)) => from_raw(from, places.len(), words::<u32>(sources, places)?, nulls()?),
        (_, Some(8)) => from_raw(from, places.len(), words::<u64>(sources, places)?, nulls()?),
        _ => in_pieces(places.len(), |piece| {
            let places = places[piece].iter().map(|&(source, row)| (source as usize, row as usize));
            Ok(interleave(
                &Vec::from_iter(sources.iter().map(AsRef::as_ref)),
                &Vec::from_iter(places),
            )?)
        }),
    }
}

fn words<W: ArrowNativeType>(sources: &[ArrayRef], places: &[Place]) -> Result<Buffer> {
    let raw: Vec<_> = sources.iter().map(|source| raw_values(source).unwrap_or_default()).collect();
    let sources: Vec<&[W]> = raw.iter().map(Buffer::typed_data).collect();
    let pieces = places.chunks(parallel::PIECE / 4);
    let words = parallel::fill(pieces.map(|places| (places.len(), places)), |places, room| {
        if let Some((source, rows)) = stretch(places) {
            return Ok(room.write_copy_of_slice(&sources[source][rows]));
        }
        let words = parallel::zeroed(room);
        for (word, &(source, row)) in words.iter_mut().zip(places) {
            prefetch::ahead(sources[source as usize], row as usize);
            *word = sources[source as usize][row as usize];
        }
        Ok(words)
    })?;
    Ok(Buffer::from_vec(words))
}

fn nulls(sources: &[ArrayRef], places: &[Place]) -> Result<Option<NullBuffer>> {
    if sources.iter().all(|source| source.null_count() == 0) {
        return Ok(None);
    }
    let nulls: Vec<_> = sources.iter().map(|source| source.nulls()).collect();
    let is_valid = |(source, row): Place| {
        nulls[source as usize].is_none_or(|nulls| nulls.is_valid(row as usize))
    };
    let valid = in_pieces(places.len(), |piece| {
        let valid =
            BooleanBuffer::collect_bool(piece.len(), |at| is_valid(places[piece.start + at]));
        Ok(Arc::new(BooleanArray::from(valid)))
    })?;
    Ok(Some(valid.as_boolean().values().clone().into()))
}
