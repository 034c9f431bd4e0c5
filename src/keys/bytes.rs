//! Text and bytes as keys. A short one is two machine words, and is compared as such.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;

use super::plain::{Layout, covering_words};
use super::store::{HASHER, Head, Keys};

/// The most bytes that fit in a head beside their length.
pub const SHORT: usize = 15;
/// In the length's place of a longer key's head.
const LONG: u64 = 0xff << 56;

/// For each short length, the bits of a head that are the key's, and the bits of the length.
const SHAPES: &[[u128; 2]; SHORT + 1] = &{
    let mut shapes = [[0; 2]; SHORT + 1];
    let mut len = 0;
    while len <= SHORT {
        shapes[len] = [(1 << (8 * len)) - 1, (len as u128) << 120];
        len += 1;
    }
    shapes
};

/// One for each word of a long key, so that the words are hashed side by side.
const WORD_SEEDS: [u64; 3] = [0, 0x9e37_79b9_7f4a_7c15, 0xd1b5_4a32_d192_ed03];

/// A short key's bytes and length; a long key's hash and [`LONG`].
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct ByteHead(u64, u64);

impl ByteHead {
    #[inline(always)]
    fn of_short((bytes, len): (&[u8; 16], usize)) -> Option<Self> {
        let [kept, length] = SHAPES.get(len)?;
        let head = u128::from_le_bytes(*bytes) & kept | length;
        Some(Self(head as u64, (head >> 64) as u64))
    }

    #[inline(always)]
    fn of(key: &[u8]) -> Self {
        let Some(words) = covering_words(key) else { return Self::of_unusual(key) };
        let hash = |at: usize| FixedState::with_seed(WORD_SEEDS[at]).hash_one(words[at]);
        Self(hash(0).wrapping_add(hash(1)).wrapping_add(hash(2)), LONG | key.len() as u64)
    }

    #[inline(never)]
    fn of_unusual(key: &[u8]) -> Self {
        let padded = (key.len() <= SHORT)
            .then(|| key.iter().rfold(0, |padded, &byte| padded << 8 | u128::from(byte)));
        (padded.and_then(|padded| Self::of_short((&padded.to_le_bytes(), key.len()))))
            .unwrap_or_else(|| Self(HASHER.hash_one(key), LONG | key.len() as u64))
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

impl<'a, L: Layout<'a>> Keys<'a, ByteHead> for L {
    #[inline(always)]
    fn head(self, row: usize) -> ByteHead {
        match self.whole_head(row) {
            Some(head) => head,
            None => ByteHead::of(self.bytes(row)),
        }
    }

    #[inline(always)]
    fn whole_head(self, row: usize) -> Option<ByteHead> {
        ByteHead::of_short(self.window(row)?)
    }

    #[inline(always)]
    fn body(self, row: usize) -> &'a [u8] {
        self.bytes(row)
    }
}
