//! Plain key arrays: unsigned integers of any width, or bytes in any layout.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BinaryViewArray, ByteView, GenericBinaryArray, MAX_INLINE_VIEW_LEN,
    OffsetSizeTrait, UInt32Array,
};
use arrow::datatypes::{DataType, UInt8Type, UInt16Type, UInt32Type, UInt64Type};

use super::bytes::{ByteKeys, Bytes, Window};
use crate::Result;
use crate::texts::pick;

/// A loop over keys by their position, compiled once for each plain layout.
pub trait Visitor {
    fn words<W: Copy + Into<u64>>(self, keys: &[W]);
    fn bytes<'a>(self, keys: ByteKeys<impl Window<'a>, impl Bytes<'a>>);
}

/// Shows `visitor` the keys of `rows`. Those under nulls are arbitrary.
#[inline(always)]
pub fn visit(array: &dyn Array, rows: Range<usize>, visitor: impl Visitor) {
    match array.data_type() {
        DataType::UInt8 => visitor.words(&array.as_primitive::<UInt8Type>().values()[rows]),
        DataType::UInt16 => visitor.words(&array.as_primitive::<UInt16Type>().values()[rows]),
        DataType::UInt32 => visitor.words(&array.as_primitive::<UInt32Type>().values()[rows]),
        DataType::UInt64 => visitor.words(&array.as_primitive::<UInt64Type>().values()[rows]),
        DataType::Binary => visit_offsets(array.as_binary::<i32>(), rows, visitor),
        DataType::LargeBinary => visit_offsets(array.as_binary::<i64>(), rows, visitor),
        _ => visit_views(array.as_binary_view(), rows, visitor),
    }
}

fn visit_offsets<O: OffsetSizeTrait>(
    array: &GenericBinaryArray<O>,
    rows: Range<usize>,
    visitor: impl Visitor,
) {
    let (bytes, offsets) = (array.value_data(), array.value_offsets());
    let (starts, ends) = (&offsets[rows.clone()], &offsets[rows.start + 1..][..rows.len()]);
    // Offsets are not negative. Saying so spares the loops a check for overflow.
    let position = |offset: O| {
        offset.as_usize() & if O::IS_LARGE { usize::MAX >> 1 } else { u32::MAX as usize }
    };
    let window = move |row: usize| {
        let (start, end) = (position(*starts.get(row)?), position(*ends.get(row)?));
        Some((sixteen(bytes, start)?, end.wrapping_sub(start)))
    };
    let bytes = move |row: usize| &bytes[position(starts[row])..position(ends[row])];
    visitor.bytes(ByteKeys { window, bytes });
}

fn visit_views(array: &BinaryViewArray, rows: Range<usize>, visitor: impl Visitor) {
    let (views, buffers) = (&array.views()[rows.clone()], &array.data_buffers()[..]);
    let view_bytes = &array.views().inner()[16 * rows.start..];
    let window = move |row: usize| {
        let ByteView { length, buffer_index, offset, .. } = (*views.get(row)?).into();
        let bytes = match length <= MAX_INLINE_VIEW_LEN {
            true => sixteen(view_bytes, 16 * row + 4),
            false => sixteen(buffers.get(buffer_index as usize)?, offset as usize),
        };
        Some((bytes?, length as usize))
    };
    let start = rows.start;
    // The view under a null may point anywhere.
    let bytes = move |row| if array.is_null(start + row) { &[] } else { array.value(start + row) };
    visitor.bytes(ByteKeys { window, bytes });
}

#[inline(always)]
fn sixteen(bytes: &[u8], start: usize) -> Option<&[u8; 16]> {
    bytes.get(start..start + 16)?.first_chunk()
}

/// The keys at `rows`, with their bytes next to each other.
pub fn take_plain(array: &ArrayRef, rows: &UInt32Array) -> Result<ArrayRef> {
    let taken = pick(array, rows)?;
    Ok(match taken.as_binary_view_opt() {
        Some(views) if !views.data_buffers().is_empty() => Arc::new(views.gc()),
        _ => taken,
    })
}
