//! Text and bytes as keys. A short one is two machine words, and is compared as such.

use std::hash::{BuildHasher, Hasher};

use arrow::array::LargeBinaryArray;
use arrow::buffer::{Buffer, NullBuffer, OffsetBuffer};

use super::coder::Keys;
use super::store::{HASHER, Head, Store};
use crate::prefetch;

/// The most bytes that fit in a head beside their length.
const SHORT: usize = 15;
/// In the length's place of a longer key's head.
const LONG: u64 = 0xff << 56;

/// For each short length, the bits of a head that are the key's, and the bits of the length.
pub static SHAPES: [[u128; 2]; SHORT + 1] = {
    let mut shapes = [[0; 2]; SHORT + 1];
    let mut len = 0;
    while len <= SHORT {
        shapes[len] = [(1 << (8 * len)) - 1, (len as u128) << 120];
        len += 1;
    }
    shapes
};

/// Gives the 16 bytes at which a row's key starts, and the key's length. Reading past its end and
/// masking is far cheaper than a copy of unknown length, but does not work at the end of a buffer.
pub trait Window<'a>: Fn(usize) -> Option<(&'a [u8; 16], usize)> + Copy {}

impl<'a, F: Fn(usize) -> Option<(&'a [u8; 16], usize)> + Copy> Window<'a> for F {}

/// Gives a row's key.
pub trait Bytes<'a>: Fn(usize) -> &'a [u8] + Copy {}

impl<'a, F: Fn(usize) -> &'a [u8] + Copy> Bytes<'a> for F {}

/// A short key's bytes and length; a long key's hash and [`LONG`].
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct ByteHead(u64, u64);

impl ByteHead {
    /// The head of a short key.
    #[inline(always)]
    pub fn read(window: Option<(&[u8; 16], usize)>) -> Option<Self> {
        let (bytes, len) = window?;
        let [kept, length] = SHAPES.get(len)?;
        let head = u128::from_le_bytes(*bytes) & kept | length;
        Some(Self(head as u64, (head >> 64) as u64))
    }

    pub fn to_bytes(self) -> [u8; 16] {
        (u128::from(self.0) | u128::from(self.1) << 64).to_le_bytes()
    }
}

impl Head for ByteHead {
    #[inline(always)]
    fn hash(self) -> u64 {
        HASHER.hash_one(u128::from_le_bytes(self.to_bytes()))
    }

    #[inline(always)]
    fn same(self, other: Self) -> bool {
        (self.0 ^ other.0) | (self.1 ^ other.1) == 0
    }

    fn number(self) -> Option<u64> {
        None
    }
}

#[derive(Clone, Copy)]
pub struct ByteKey<'a> {
    pub head: ByteHead,
    /// Empty for a short key.
    long: &'a [u8],
}

impl<'a> ByteKey<'a> {
    const EMPTY: Self = Self { head: ByteHead(0, 0), long: &[] };

    #[inline(always)]
    fn new(bytes: &'a [u8], window: impl FnOnce() -> Option<(&'a [u8; 16], usize)>) -> Self {
        if bytes.len() > SHORT {
            let mut hasher = HASHER.build_hasher();
            each_word(bytes.len(), |at| hasher.write_u128(word(bytes, at)));
            return Self {
                head: ByteHead(hasher.finish(), LONG | bytes.len() as u64),
                long: bytes,
            };
        }
        let padded = || {
            let padded = bytes.iter().rfold(0, |padded, &byte| padded << 8 | u128::from(byte));
            ByteHead::read(Some((&padded.to_le_bytes(), bytes.len())))
        };
        ByteHead::read(window())
            .or_else(padded)
            .map_or(Self::EMPTY, |head| Self { head, long: &[] })
    }
}

/// Some rows of a plain array of bytes.
#[derive(Clone, Copy)]
pub struct ByteKeys<W, B> {
    pub window: W,
    pub bytes: B,
}

impl<'a, W: Window<'a>, B: Bytes<'a>> Keys<'a, ByteStore> for ByteKeys<W, B> {
    #[inline(always)]
    fn key(self, row: usize) -> ByteKey<'a> {
        ByteKey::new((self.bytes)(row), || (self.window)(row))
    }

    #[inline(always)]
    fn whole_head(self, row: usize) -> Option<ByteHead> {
        ByteHead::read((self.window)(row))
    }

    #[inline(always)]
    fn has(self, row: usize, key: ByteKey<'a>) -> bool {
        if key.long.is_empty() {
            return self.whole_head(row).unwrap_or_else(|| self.key(row).head).same(key.head);
        }
        let bytes = (self.bytes)(row);
        bytes.len() == key.long.len() && same_long(bytes, key.long)
    }
}

/// For long keys of one length.
#[inline(always)]
fn same_long(a: &[u8], b: &[u8]) -> bool {
    let mut difference = 0;
    each_word(a.len(), |at| difference |= word(a, at) ^ word(b, at));
    difference == 0
}

/// Visits the start of 16-byte words that cover a long key; the last may overlap. For keys of
/// ordinary length, this costs less than calling a general hash or comparison.
#[inline(always)]
fn each_word(len: usize, mut visit: impl FnMut(usize)) {
    let mut at = 0;
    while at + 16 < len {
        visit(at);
        at += 16;
    }
    visit(len - 16);
}

#[inline(always)]
fn word(bytes: &[u8], at: usize) -> u128 {
    bytemuck::pod_read_unaligned(&bytes[at..at + 16])
}

#[derive(Clone)]
pub struct ByteStore {
    heads: Vec<ByteHead>,
    offsets: Vec<i64>,
    bytes: Vec<u8>,
}

impl Default for ByteStore {
    fn default() -> Self {
        Self { heads: Vec::new(), offsets: vec![0], bytes: Vec::new() }
    }
}

impl ByteStore {
    pub fn to_array(&self, nulls: Option<NullBuffer>) -> LargeBinaryArray {
        let offsets = OffsetBuffer::new(self.offsets.clone().into());
        LargeBinaryArray::new(offsets, Buffer::from_vec(self.bytes.clone()), nulls)
    }

    pub fn bytes(&self) -> usize {
        self.bytes.len() + 24 * self.heads.len()
    }
}

impl Store for ByteStore {
    type Head = ByteHead;
    type Key<'a> = ByteKey<'a>;

    fn head(key: ByteKey<'_>) -> ByteHead {
        key.head
    }

    fn heads(&self) -> &[ByteHead] {
        &self.heads
    }

    fn prefetch(&self) {
        prefetch::all(&self.heads);
        prefetch::all(&self.offsets);
        prefetch::all(&self.bytes);
    }

    #[inline(always)]
    fn confirms(&self, code: u32, ByteKey { long, .. }: ByteKey<'_>) -> bool {
        // Equal heads have equal lengths.
        let held = || &self.bytes[self.offsets[code as usize] as usize..][..long.len()];
        long.is_empty() || same_long(long, held())
    }

    #[inline(always)]
    fn push(&mut self, key: Option<ByteKey<'_>>) {
        let ByteKey { head, long } = key.unwrap_or(ByteKey::EMPTY);
        if long.is_empty() {
            let end = self.bytes.len() + (head.1 >> 56) as usize;
            self.bytes.extend_from_slice(&head.to_bytes());
            self.bytes.truncate(end);
        } else {
            self.bytes.extend_from_slice(long);
        }
        self.heads.push(head);
        self.offsets.push(self.bytes.len() as i64);
    }
}
