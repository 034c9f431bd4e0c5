//! Plain key arrays: unsigned integers of any width, or bytes in any layout.

use std::hint::select_unpredictable;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BinaryViewArray, ByteView, GenericBinaryArray, MAX_INLINE_VIEW_LEN,
    OffsetSizeTrait, UInt32Array,
};
use arrow::buffer::Buffer;
use arrow::datatypes::{DataType, ToByteSlice, UInt8Type, UInt16Type, UInt32Type, UInt64Type};
use bytemuck::{Pod, cast_slice};

use super::store::Runs;
use crate::pick::pick;
use crate::{Result, prefetch, runs};

/// A loop over keys by their position, compiled once for each plain layout.
pub trait Visitor {
    fn words<W: Pod + Into<u64>>(self, keys: &[W]);
    fn bytes<'a>(self, keys: impl Layout<'a>);
}

/// Some rows of a plain array of bytes.
pub trait Layout<'a>: Runs + Copy {
    fn bytes(self, row: usize) -> &'a [u8];
    /// The `N` bytes at which a row's key starts, and the key's length. Reading past its end and
    /// masking is far cheaper than a copy of unknown length, but fails at the end of a buffer.
    fn window<const N: usize>(self, row: usize) -> Option<(&'a [u8; N], usize)>;

    /// Shows `each` the windows of so many `ROWS` from `start`. False if a key has none, or is
    /// longer than `most`, which is at most `N`.
    fn each_window<const N: usize, const ROWS: usize>(
        self,
        start: usize,
        most: usize,
        each: impl FnMut(usize, &'a [u8; N], usize),
    ) -> bool;

    /// The keys of the rows from `start`, if they are short and close together.
    #[cfg_attr(not(target_arch = "x86_64"), expect(dead_code))]
    fn sixteen(self, start: usize) -> Option<Sixteen<'a>>;
}

/// Sixteen keys of under 255 bytes in all, with enough memory after them to read whole registers.
#[cfg_attr(not(target_arch = "x86_64"), expect(dead_code))]
pub enum Sixteen<'a> {
    /// The `text` from the first key on, and its `offsets` and the next, of `width` bytes each.
    Offsets {
        text: &'a [u8; 320],
        offsets: &'a [u8; 136],
        width: usize,
    },
    Views(&'a [u128; 16]),
}

#[inline(always)]
fn one_by_one<'a, const N: usize, const ROWS: usize>(
    keys: impl Layout<'a>,
    start: usize,
    most: usize,
    mut each: impl FnMut(usize, &'a [u8; N], usize),
) -> bool {
    for at in 0..ROWS {
        let Some((bytes, len)) = keys.window(start + at).filter(|window| window.1 <= most) else {
            return false;
        };
        each(at, bytes, len);
    }
    true
}

/// Shows `visitor` the keys of `rows`. Those under nulls are arbitrary.
#[inline(always)]
pub fn visit(array: &dyn Array, rows: Range<usize>, visitor: impl Visitor) {
    match array.data_type() {
        DataType::UInt8 => visitor.words(&array.as_primitive::<UInt8Type>().values()[rows]),
        DataType::UInt16 => visitor.words(&array.as_primitive::<UInt16Type>().values()[rows]),
        DataType::UInt32 => visitor.words(&array.as_primitive::<UInt32Type>().values()[rows]),
        DataType::UInt64 => visitor.words(&array.as_primitive::<UInt64Type>().values()[rows]),
        DataType::Binary => visitor.bytes(Offsets::new(array.as_binary::<i32>(), rows)),
        DataType::LargeBinary => visitor.bytes(Offsets::new(array.as_binary::<i64>(), rows)),
        _ => visitor.bytes(Views::new(array.as_binary_view(), rows)),
    }
}

#[derive(Clone, Copy)]
struct Offsets<'a, O> {
    offsets: &'a [O],
    bytes: &'a [u8],
}

impl<'a, O: OffsetSizeTrait> Offsets<'a, O> {
    fn new(array: &'a GenericBinaryArray<O>, rows: Range<usize>) -> Self {
        Self { offsets: &array.value_offsets()[rows.start..=rows.end], bytes: array.value_data() }
    }

    /// Offsets are not negative. Saying so spares the loops a check for overflow.
    #[inline(always)]
    fn position(offset: O) -> usize {
        offset.as_usize() & if O::IS_LARGE { usize::MAX >> 1 } else { u32::MAX as usize }
    }
}

impl<'a, O: OffsetSizeTrait> Layout<'a> for Offsets<'a, O> {
    /// One test of the buffer's length serves them all.
    #[inline(always)]
    fn each_window<const N: usize, const ROWS: usize>(
        self,
        start: usize,
        most: usize,
        mut each: impl FnMut(usize, &'a [u8; N], usize),
    ) -> bool {
        let offsets = &self.offsets[start..][..ROWS + 1];
        let mut from = Self::position(offsets[0]);
        if from + ROWS * N > self.bytes.len() {
            return one_by_one::<N, ROWS>(self, start, most, each);
        }
        for at in 0..ROWS {
            let to = Self::position(offsets[at + 1]);
            if to.wrapping_sub(from) > most.min(N) {
                return false;
            }
            prefetch::onward(self.bytes, from);
            // SAFETY: each earlier key had at most `N` bytes, so this window is within those tested.
            each(at, unsafe { &*self.bytes.as_ptr().add(from).cast() }, to - from);
            from = to;
        }
        true
    }

    #[inline(always)]
    fn sixteen(self, start: usize) -> Option<Sixteen<'a>> {
        let offsets = self.offsets.get(start..)?;
        let (first, end) = (Self::position(*offsets.first()?), Self::position(*offsets.get(16)?));
        let text = window(self.bytes, first).filter(|_| end.wrapping_sub(first) < 255)?;
        let offsets = offsets.to_byte_slice().first_chunk()?;
        Some(Sixteen::Offsets { text, offsets, width: size_of::<O>() })
    }

    #[inline(always)]
    fn bytes(self, row: usize) -> &'a [u8] {
        let end = Self::position(self.offsets[row + 1]);
        &self.bytes[Self::position(self.offsets[row])..end]
    }

    #[inline(always)]
    fn window<const N: usize>(self, row: usize) -> Option<(&'a [u8; N], usize)> {
        let end = Self::position(*self.offsets.get(row + 1)?);
        let start = Self::position(*self.offsets.get(row)?);
        Some((window(self.bytes, start)?, end.wrapping_sub(start)))
    }
}

impl<O: OffsetSizeTrait> Runs for Offsets<'_, O> {
    const WORTHWHILE: usize = 24;

    #[inline(always)]
    fn run_length(self, rows: Range<usize>) -> usize {
        let offsets = &self.offsets[rows.start..=rows.end];
        let width = offsets[1] - offsets[0];
        let bytes = &self.bytes[offsets[0].as_usize()..offsets[rows.len()].as_usize()];
        let most = match width.as_usize() {
            0 => rows.len(),
            width => runs::repeats(bytes, width).min(rows.len()),
        };
        (0..most).step_by(16).for_each(|row| prefetch::onward(offsets, row));
        // Repeating bytes may be cut into keys of other lengths.
        let fit = || offsets[..most].iter().zip(&offsets[1..]).map(|(&a, &b)| b - a == width);
        if width.as_usize() > 0 && fit().fold(true, |all, fits| all & fits) {
            return most;
        }
        fit().take_while(|&fits| fits).count()
    }
}

#[derive(Clone, Copy)]
struct Views<'a> {
    array: &'a BinaryViewArray,
    start: usize,
    /// From `start` to the end of the array.
    views: &'a [u128],
    buffers: &'a [Buffer],
}

impl<'a> Views<'a> {
    fn new(array: &'a BinaryViewArray, Range { start, .. }: Range<usize>) -> Self {
        Self { array, start, views: &array.views()[start..], buffers: array.data_buffers() }
    }
}

impl<'a> Layout<'a> for Views<'a> {
    /// Counting from `start`, and in a known number of views, spares the loop its bounds checks.
    #[inline(always)]
    fn each_window<const N: usize, const ROWS: usize>(
        self,
        start: usize,
        most: usize,
        each: impl FnMut(usize, &'a [u8; N], usize),
    ) -> bool {
        let rest = Self { start: self.start + start, views: &self.views[start..], ..self };
        match rest.views.get(..ROWS + N / 16) {
            Some(views) if self.buffers.is_empty() => {
                one_by_one::<N, ROWS>(Self { views, buffers: &[], ..rest }, 0, most, each)
            }
            _ => one_by_one::<N, ROWS>(rest, 0, most, each),
        }
    }

    #[inline(always)]
    fn sixteen(self, start: usize) -> Option<Sixteen<'a>> {
        let views: &[u128; 16] = self.views.get(start..)?.first_chunk()?;
        views
            .iter()
            .all(|&view| view as u32 <= MAX_INLINE_VIEW_LEN)
            .then_some(Sixteen::Views(views))
    }

    #[inline(always)]
    fn bytes(self, row: usize) -> &'a [u8] {
        // The view under a null may point anywhere.
        if self.array.is_null(self.start + row) { &[] } else { self.array.value(self.start + row) }
    }

    #[inline(always)]
    fn window<const N: usize>(self, row: usize) -> Option<(&'a [u8; N], usize)> {
        let ByteView { length, buffer_index, offset, .. } = (*self.views.get(row)?).into();
        let inline = (cast_slice(self.views), 16 * row + 4);
        if self.buffers.is_empty() {
            return Some((window(inline.0, inline.1)?, length as usize));
        }
        // Short and long keys often come mixed, so a branch would be a guess.
        let is_inline = length <= MAX_INLINE_VIEW_LEN;
        let buffer = self.buffers.get(select_unpredictable(is_inline, 0, buffer_index) as usize)?;
        let (bytes, start) =
            select_unpredictable(is_inline, inline, (buffer.as_slice(), offset as usize));
        Some((window(bytes, start)?, length as usize))
    }
}

impl Runs for Views<'_> {
    const WORTHWHILE: usize = 16;

    #[inline(always)]
    fn run_length(self, rows: Range<usize>) -> usize {
        if self.views[rows.start] as u32 <= MAX_INLINE_VIEW_LEN {
            return runs::length(&self.views[rows]);
        }
        let key = self.bytes(rows.start);
        rows.take_while(|&row| same_bytes(key, self.bytes(row))).count()
    }
}

#[inline(always)]
fn window<const N: usize>(bytes: &[u8], start: usize) -> Option<&[u8; N]> {
    bytes.get(start..start + N)?.first_chunk()
}

/// Three words that cover a key of ordinary length, and may overlap. Going through them costs less
/// than calling a general hash or comparison.
#[inline(always)]
pub fn covering_words(key: &[u8]) -> Option<[u128; 3]> {
    let last = key.len().checked_sub(16).filter(|&last| last <= 32)?;
    let word = |start| bytemuck::pod_read_unaligned(&key[start..start + 16]);
    Some([word(0), word(last / 2), word(last)])
}

#[inline(always)]
pub fn same_bytes(a: &[u8], b: &[u8]) -> bool {
    a.len() == b.len()
        && match covering_words(a).zip(covering_words(&b[..a.len()])) {
            Some((a, b)) => (a[0] ^ b[0]) | (a[1] ^ b[1]) | (a[2] ^ b[2]) == 0,
            None => a == b,
        }
}

/// The keys at `rows`, with their bytes next to each other.
pub fn take_plain(array: &ArrayRef, rows: &UInt32Array) -> Result<ArrayRef> {
    let taken = pick(array, rows)?;
    Ok(match taken.as_binary_view_opt() {
        Some(views) if !views.data_buffers().is_empty() => Arc::new(views.gc()),
        _ => taken,
    })
}
