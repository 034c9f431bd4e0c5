//! Turns text into views, as polars has it. Arrow's cast branches on the length of each value.

use std::hint::select_unpredictable;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, GenericStringArray, MAX_INLINE_VIEW_LEN, OffsetSizeTrait, StringViewArray,
    make_view,
};

/// For each length, the bits of a view that hold text: all of a short value, or the start of another.
const TEXT_BITS: &[u128; 14] = &{
    let mut bits = [0xffff_ffff << 32; 14];
    let mut len = 0;
    while len <= MAX_INLINE_VIEW_LEN as usize {
        bits[len] = ((1 << (8 * len)) - 1) << 32;
        len += 1;
    }
    bits
};

/// Views of the array's own bytes. `None` if those are too many for that.
pub fn to_views<O: OffsetSizeTrait>(array: &GenericStringArray<O>) -> Option<ArrayRef> {
    let bytes = array.value_data();
    i32::try_from(bytes.len()).ok()?;
    let view = |ends: &[O]| {
        let (start, len) = (ends[0].as_usize(), (ends[1] - ends[0]).as_usize());
        let Some(window) = bytes[start..].first_chunk() else {
            return make_view(&bytes[start..start + len], 0, start as u32);
        };
        let text = (u128::from_le_bytes(*window) << 32) & TEXT_BITS[len.min(TEXT_BITS.len() - 1)];
        let offset = select_unpredictable(len > MAX_INLINE_VIEW_LEN as usize, start, 0);
        (offset as u128) << 96 | text | len as u128
    };
    let views = array.value_offsets().windows(2).map(view).collect();
    let (buffers, nulls) = (vec![array.values().clone()], array.nulls().cloned());
    // SAFETY: each view is of one value of a valid array, whose bytes are the only buffer.
    Some(Arc::new(unsafe { StringViewArray::new_unchecked(views, buffers.into(), nulls) }))
}
