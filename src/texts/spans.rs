//! Copies text and bytes from all over memory, one value after another.

use arrow::array::{BinaryViewArray, ByteView, GenericByteArray, MAX_INLINE_VIEW_LEN};
use arrow::datatypes::{ArrowNativeType, ByteArrayType};

use crate::prefetch;

/// Copying a fixed number of bytes and giving back the rest is quicker than copying a varying few.
pub(super) const NARROW: usize = 16;
pub(super) const WIDE: usize = 48;
/// How many values ahead their bytes are asked for.
const AHEAD: usize = 32;

/// The first `len` of `bytes`, which go on to the end of their buffer.
#[derive(Clone, Copy)]
pub(super) struct Span<'a> {
    bytes: &'a [u8],
    pub len: usize,
}

impl<'a> Span<'a> {
    #[inline(always)]
    pub(super) fn of<T: ByteArrayType>(array: &'a GenericByteArray<T>, row: usize) -> Self {
        let end = array.value_offsets()[row + 1].as_usize();
        let start = array.value_offsets()[row].as_usize();
        Self { bytes: &array.value_data()[start..], len: end - start }
    }

    #[inline(always)]
    pub(super) fn of_view(array: &'a BinaryViewArray, row: usize) -> Self {
        let ByteView { length, buffer_index, offset, .. } = array.views()[row].into();
        let bytes = match length <= MAX_INLINE_VIEW_LEN {
            true => &array.views().inner()[16 * row + 4..],
            false => &array.data_buffers()[buffer_index as usize][offset as usize..],
        };
        Self { bytes, len: length as usize }
    }

    /// Its bytes, and so many that follow them that there are `len` in all.
    pub(super) fn onward(self, len: usize) -> &'a [u8] {
        &self.bytes[..len]
    }
}

/// Whether so many `values`, of so many `bytes` in all, are best copied [`NARROW`] bytes at a time.
pub(super) fn are_narrow(values: usize, bytes: usize) -> bool {
    bytes <= values * (NARROW * 3 / 4)
}

/// `text` is as long as all the spans.
pub(super) fn copy(spans: &[Span], text: &mut [u8]) {
    match are_narrow(spans.len(), text.len()) {
        true => copy_by::<NARROW>(spans, text),
        false => copy_by::<WIDE>(spans, text),
    }
}

fn copy_by<const WIDTH: usize>(spans: &[Span], mut text: &mut [u8]) {
    for (at, &Span { bytes, len }) in spans.iter().enumerate() {
        if let Some(later) = spans.get(at + AHEAD) {
            prefetch::line(later.bytes, 0);
            prefetch::line(later.bytes, WIDTH - 1);
        }
        match (bytes.first_chunk::<WIDTH>(), text.first_chunk_mut()) {
            (Some(from), Some(to)) if len <= WIDTH => *to = *from,
            _ => copy_exactly(&bytes[..len], text),
        }
        text = &mut text[len..];
    }
}

/// Inlined, this would be merged with the copy of a fixed width, and make that a call too.
#[inline(never)]
fn copy_exactly(bytes: &[u8], text: &mut [u8]) {
    text[..bytes.len()].copy_from_slice(bytes);
}
