//! Makes one array of text or bytes from the rows of arrays in any layout.

use arrow::array::ArrayRef;
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::datatypes::{
    ArrowNativeType, BinaryType, ByteArrayType, DataType, LargeBinaryType, LargeUtf8Type, Utf8Type,
};
use arrow::error::ArrowError;
use arrow::util::bit_util::set_bit;

use super::Texts;
use super::pick::assemble;
use super::spans::{self, Span};
use crate::limits::Budget;
use crate::{Result, interrupt, parallel};

/// So many rows are asked for before any is read.
const AHEAD: usize = 256;

/// An array of `count` values. `source` gives the array and row for each position that is `valid`.
/// The result has 32-bit offsets if `to` does and they are enough, and 64-bit ones otherwise.
pub fn collect<'a>(
    count: usize,
    valid: Option<&NullBuffer>,
    mut source: impl FnMut(usize) -> Option<(&'a Texts, usize)>,
    to: &DataType,
    budget: &Budget,
) -> Result<ArrayRef> {
    let mut positions = Vec::with_capacity(count - valid.map_or(0, NullBuffer::null_count));
    match valid {
        Some(valid) => positions.extend(valid.valid_indices()),
        None => positions.extend(0..count),
    }
    let (mut spans, mut len, mut is_utf8) = (Vec::with_capacity(positions.len()), 0, true);
    let mut sources = [None; AHEAD];
    for (number, block) in parallel::ranges(0..positions.len(), AHEAD).enumerate() {
        interrupt::check_at(number)?;
        for (found, &position) in sources.iter_mut().zip(&positions[block.clone()]) {
            *found = source(position).inspect(|(texts, row)| texts.prefetch(*row));
        }
        for (at, found) in block.zip(&sources) {
            if let Some((texts, row)) = *found
                && let Some(span) = texts.get(row)
            {
                (len, is_utf8) = (len + span.len, is_utf8 & texts.is_utf8);
                positions[spans.len()] = positions[at];
                spans.push(span);
            }
        }
    }
    positions.truncate(spans.len());
    let _claim = budget.claim(len, || format!("the text of {count} cells"))?;
    let fits = len <= i32::MAX as usize;
    let build = match to {
        _ if to.is_string() && !is_utf8 => {
            return Err(ArrowError::CastError(format!("bytes are not {to}")).into());
        }
        DataType::Utf8 if fits => build::<Utf8Type>,
        _ if to.is_string() => build::<LargeUtf8Type>,
        DataType::Binary if fits => build::<BinaryType>,
        _ => build::<LargeBinaryType>,
    };
    // SAFETY: the positions ascend. The type holds `len` bytes, and is text only if all spans are.
    Ok(unsafe { build(&positions, &spans, count, len) })
}

/// # Safety
///
/// `positions` ascend, and `spans` are values of the type, which can hold their `len` bytes in all.
unsafe fn build<T: ByteArrayType>(
    positions: &[usize],
    spans: &[Span],
    count: usize,
    len: usize,
) -> ArrayRef {
    let mut offsets = vec![T::Offset::default(); count + 1];
    for (&position, span) in positions.iter().zip(spans) {
        offsets[position + 1] = T::Offset::usize_as(span.len);
    }
    let mut end = T::Offset::default();
    for offset in &mut offsets {
        end += *offset;
        *offset = end;
    }
    let mut text = vec![0; len];
    spans::copy(spans, &mut text);
    let nulls = (spans.len() < count).then(|| {
        let mut validity = vec![0; count.div_ceil(8)];
        positions.iter().for_each(|&position| set_bit(&mut validity, position));
        NullBuffer::new(BooleanBuffer::new(validity.into(), 0, count))
    });
    // SAFETY: the spans were copied in the order of their positions, so `offsets` cut them apart.
    unsafe { assemble::<T>(offsets, text, nulls) }
}
