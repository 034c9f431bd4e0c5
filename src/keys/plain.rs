//! Plain key arrays: unsigned integers of any width, or bytes in any layout.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BinaryViewArray, ByteView, GenericBinaryArray, MAX_INLINE_VIEW_LEN,
    OffsetSizeTrait, UInt32Array,
};
use arrow::compute::{concat, take};
use arrow::datatypes::{DataType, UInt8Type, UInt16Type, UInt32Type, UInt64Type};

use super::bytes::ByteKey;
use crate::Result;
use crate::arrays::cast;

/// A loop over keys, compiled once for each plain layout.
pub trait Visitor {
    fn words(self, keys: impl Iterator<Item = u64>);
    fn bytes<'a>(self, keys: impl Iterator<Item = ByteKey<'a>>);
}

/// Shows `visitor` the keys of `rows`. Those under nulls are arbitrary.
#[inline(always)]
pub fn visit(array: &dyn Array, rows: Range<usize>, visitor: impl Visitor) {
    macro_rules! words {
        ($type:ty) => {
            visitor
                .words(array.as_primitive::<$type>().values()[rows].iter().map(|&key| key.into()))
        };
    }
    match array.data_type() {
        DataType::UInt8 => words!(UInt8Type),
        DataType::UInt16 => words!(UInt16Type),
        DataType::UInt32 => words!(UInt32Type),
        DataType::UInt64 => {
            visitor.words(array.as_primitive::<UInt64Type>().values()[rows].iter().copied())
        }
        DataType::Binary => visitor.bytes(offset_keys(array.as_binary::<i32>(), rows)),
        DataType::LargeBinary => visitor.bytes(offset_keys(array.as_binary::<i64>(), rows)),
        _ => visitor.bytes(view_keys(array.as_binary_view(), rows)),
    }
}

#[inline(always)]
fn offset_keys<O: OffsetSizeTrait>(
    array: &GenericBinaryArray<O>,
    rows: Range<usize>,
) -> impl Iterator<Item = ByteKey<'_>> {
    let (bytes, offsets) = (array.value_data(), &array.value_offsets()[rows.start..=rows.end]);
    offsets.iter().zip(&offsets[1..]).map(
        #[inline(always)]
        move |(start, end)| {
            ByteKey::new(bytes, start.as_usize(), end.as_usize() - start.as_usize())
        },
    )
}

#[inline(always)]
fn view_keys(array: &BinaryViewArray, rows: Range<usize>) -> impl Iterator<Item = ByteKey<'_>> {
    let (views, buffers) = (array.views().inner().as_slice(), array.data_buffers());
    array.views()[rows.clone()].iter().zip(rows).map(
        #[inline(always)]
        move |(&view, row)| match ByteView::from(view) {
            ByteView { length, .. } if length <= MAX_INLINE_VIEW_LEN => {
                ByteKey::new(views, 16 * row + 4, length as usize)
            }
            // The view under a null may point anywhere.
            _ if array.is_null(row) => ByteKey::new(views, 0, 0),
            view => ByteKey::new(
                &buffers[view.buffer_index as usize],
                view.offset as usize,
                view.length as usize,
            ),
        },
    )
}

/// The keys at `rows`, with their bytes next to each other.
pub fn take_plain(array: &ArrayRef, rows: &UInt32Array) -> Result<ArrayRef> {
    let taken = take(array, rows, None)?;
    Ok(match taken.as_binary_view_opt() {
        Some(views) if !views.data_buffers().is_empty() => Arc::new(views.gc()),
        _ => taken,
    })
}

/// Joins arrays of one type. Plain keys past 2 GiB get wider offsets.
pub fn concat_plain(mut arrays: Vec<ArrayRef>) -> Result<ArrayRef> {
    if arrays.len() == 1 {
        return Ok(arrays.remove(0));
    }
    let spans = arrays
        .iter()
        .filter_map(|array| array.as_binary_opt::<i32>())
        .map(|array| array.value_offsets());
    if spans.map(|offsets| (offsets[offsets.len() - 1] - offsets[0]) as usize).sum::<usize>()
        > i32::MAX as usize
    {
        arrays = arrays
            .iter()
            .map(|array| cast(array, &DataType::LargeBinary))
            .collect::<Result<_>>()?;
    }
    Ok(concat(&arrays.iter().map(AsRef::as_ref).collect::<Vec<_>>())?)
}
