//! Looks up padded text keys in vector registers. It hashes with the processor's AES instructions,
//! and is not used where there are none.

#[cfg(target_arch = "x86_64")]
mod aes;
#[cfg(target_arch = "x86_64")]
mod avx512;

pub use self::aes::{hash, is_available};
use super::plain::Layout;

/// How many rows share one branch.
pub const GROUP: usize = 8;
/// An entry is up to so many words of 16 bytes: a key, zeros, and a tail of its length and its code.
pub const MAX_WORDS: usize = 3;
pub const WORD: usize = 16;
pub const TAIL: usize = 3;

/// Entries, each in the one place that its hash gives.
#[derive(Clone, Default)]
#[cfg_attr(not(target_arch = "x86_64"), expect(dead_code))]
pub struct Lookup {
    /// In an entry; 0 if there are none.
    pub words: usize,
    pub seed: u64,
    entries: Vec<u128>,
    /// One for each [`bucket`], or none.
    displacements: Vec<u8>,
}

impl Lookup {
    /// `size` is a power of two.
    pub fn vacant(words: usize, size: usize, seed: u64, displacements: Vec<u8>) -> Self {
        // No key has this length.
        Self { words, seed, entries: vec![u128::MAX; size * words], displacements }
    }

    pub fn put(&mut self, hash: u64, entry: &[u128]) {
        let at = place(hash, &self.displacements, self.entries.len() / self.words);
        self.entries[at * self.words..][..self.words].copy_from_slice(entry);
    }

    /// Writes codes from `start` on, up to the first group of rows that it cannot do in full.
    #[inline(always)]
    pub fn find<'a>(&self, keys: impl Layout<'a>, codes: &mut [u32], start: usize) -> usize {
        match self.words {
            1 => self.find_as::<16, 1>(keys, codes, start),
            2 => self.find_as::<32, 2>(keys, codes, start),
            _ => self.find_as::<48, 3>(keys, codes, start),
        }
    }
}

pub fn push_entry(entries: &mut Vec<u128>, words: usize, key: &[u8], code: u16) {
    let start = entries.len();
    entries.resize(start + words, 0);
    let entry: &mut [u8] = bytemuck::cast_slice_mut(&mut entries[start..]);
    let [low, high] = code.to_le_bytes();
    entry[..key.len()].copy_from_slice(key);
    entry[words * WORD - TAIL..].copy_from_slice(&[key.len() as u8, low, high]);
}

#[inline(always)]
pub fn bucket(hash: u64, size: usize) -> usize {
    (hash >> 32) as usize & (size - 1)
}

#[inline(always)]
fn place(hash: u64, displacements: &[u8], size: usize) -> usize {
    let by = if displacements.len() == size { displacements[bucket(hash, size)] } else { 0 };
    (hash as usize ^ usize::from(by)) & (size - 1)
}

#[cfg(not(target_arch = "x86_64"))]
mod aes {
    use super::{Layout, Lookup};

    pub fn is_available() -> bool {
        false
    }

    pub fn hash(_: &[u128], _: u64) -> u64 {
        0
    }

    impl Lookup {
        pub(super) fn find_as<'a, const BYTES: usize, const WORDS: usize>(
            &self,
            _: impl Layout<'a>,
            _: &mut [u32],
            start: usize,
        ) -> usize {
            start
        }
    }
}
