//! Text and bytes as keys. A short one is two machine words, and is compared as such.

use std::hash::{BuildHasher, Hasher};

use arrow::array::LargeBinaryArray;
use arrow::buffer::{Buffer, NullBuffer, OffsetBuffer};

use super::coder::{HASHER, Store};

/// The most bytes that fit in a head beside their length.
const SHORT: usize = 15;
/// In the length's place of a longer key's head.
const LONG: u64 = 0xff << 56;

/// For each short length, the bits of a head that are the key's.
const MASKS: [[u64; 2]; SHORT + 1] = {
    let mut masks = [[0; 2]; SHORT + 1];
    let mut len = 0;
    while len <= SHORT {
        let mask = (1u128 << (8 * len)) - 1;
        masks[len] = [mask as u64, (mask >> 64) as u64];
        len += 1;
    }
    masks
};

#[derive(Clone, Copy)]
pub struct ByteKey<'a> {
    /// A short key's bytes and length; a long key's hash and [`LONG`].
    head: [u64; 2],
    /// Empty for a short key.
    long: &'a [u8],
}

impl<'a> ByteKey<'a> {
    /// The `len` bytes of `buffer` from `start`.
    #[inline(always)]
    pub fn new(buffer: &'a [u8], start: usize, len: usize) -> Self {
        if len > SHORT {
            let long = &buffer[start..start + len];
            let mut hasher = HASHER.build_hasher();
            hasher.write(long);
            return Self { head: [hasher.finish(), LONG], long };
        }
        // Reading past the key's end and masking is far cheaper than a copy of unknown length.
        let [low, high] = match buffer.get(start..start + 16) {
            Some(bytes) => bytemuck::pod_read_unaligned(bytes),
            None => padded(&buffer[start..start + len]),
        }
        .map(u64::from_le);
        Self { head: [low & MASKS[len][0], high & MASKS[len][1] | (len as u64) << 56], long: &[] }
    }
}

#[cold]
fn padded(bytes: &[u8]) -> [u64; 2] {
    let mut padded = [0u8; 16];
    padded[..bytes.len()].copy_from_slice(bytes);
    bytemuck::cast(padded)
}

#[derive(Clone)]
pub struct ByteStore {
    heads: Vec<[u64; 2]>,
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

    #[inline(always)]
    fn value(&self, code: usize) -> &[u8] {
        &self.bytes[self.offsets[code] as usize..self.offsets[code + 1] as usize]
    }
}

#[inline(always)]
fn hash_head([low, high]: [u64; 2]) -> u64 {
    HASHER.hash_one(u128::from(low) | u128::from(high) << 64)
}

impl Store for ByteStore {
    type Key<'a> = ByteKey<'a>;

    #[inline(always)]
    fn hash(key: ByteKey<'_>) -> u64 {
        hash_head(key.head)
    }

    fn hash_at(&self, code: usize) -> u64 {
        hash_head(self.heads[code])
    }

    #[inline(always)]
    fn holds(&self, code: u32, key: ByteKey<'_>) -> bool {
        let same_head = |head: &[u64; 2]| (head[0] ^ key.head[0]) | (head[1] ^ key.head[1]) == 0;
        self.heads.get(code as usize).is_some_and(same_head)
            && (key.long.is_empty() || self.value(code as usize) == key.long)
    }

    fn push(&mut self, key: Option<ByteKey<'_>>) {
        let ByteKey { head, long } = key.unwrap_or(ByteKey { head: [0; 2], long: &[] });
        if long.is_empty() {
            let end = self.bytes.len() + (head[1] >> 56) as usize;
            self.bytes.extend_from_slice(head.map(u64::to_le_bytes).as_flattened());
            self.bytes.truncate(end);
        } else {
            self.bytes.extend_from_slice(long);
        }
        self.heads.push(head);
        self.offsets.push(self.bytes.len() as i64);
    }

    fn count(&self) -> usize {
        self.heads.len()
    }
}
