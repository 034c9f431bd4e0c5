//! Looks up padded text keys in vector registers. It hashes with the processor's AES instructions,
//! and is not used where there are none.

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

pub use instructions::{hash, is_available};

#[cfg(target_arch = "x86_64")]
mod instructions {
    use std::arch::x86_64::{
        __m128i, _mm_aesenc_si128, _mm_and_si128, _mm_cvtsi128_si64, _mm_or_si128, _mm_set1_epi64x,
        _mm_setzero_si128, _mm_testz_si128, _mm_xor_si128,
    };
    use std::ptr::read_volatile;

    use bytemuck::{cast, cast_ref};

    use super::{GROUP, Layout, Lookup, MAX_WORDS, TAIL, WORD, place};

    /// The bits of an entry's last word that are not its code.
    const KEY_BITS: u128 = u128::MAX >> 16;

    /// For each length, the bits of each word of an entry that are the key's; and those of its length.
    const SHAPES: &[[u128; MAX_WORDS * WORD]; MAX_WORDS + 1] = &{
        let mut shapes = [[0; MAX_WORDS * WORD]; MAX_WORDS + 1];
        let mut len = 0;
        while len < MAX_WORDS * WORD {
            let mut word = 0;
            while word < len / WORD {
                shapes[word][len] = u128::MAX;
                word += 1;
            }
            shapes[word][len] = (1 << (8 * (len % WORD))) - 1;
            shapes[MAX_WORDS][len] = (len as u128) << (8 * (WORD - TAIL));
            len += 1;
        }
        shapes
    };

    pub fn is_available() -> bool {
        is_x86_feature_detected!("aes") && is_x86_feature_detected!("avx")
    }

    pub fn hash(entry: &[u128], seed: u64) -> u64 {
        let bits = |at| if at + 1 < entry.len() { u128::MAX } else { KEY_BITS };
        let words = entry.iter().enumerate().map(|(at, word)| cast(word & bits(at)));
        assert!(is_available());
        // SAFETY: the processor has the features that the function is compiled for.
        unsafe { mix(words, seed) }
    }

    #[inline]
    #[target_feature(enable = "aes,avx")]
    fn mix(mut words: impl Iterator<Item = __m128i>, seed: u64) -> u64 {
        let seed = _mm_set1_epi64x(seed.wrapping_mul(0x243f_6a88_85a3_08d3) as i64);
        let mut hash = _mm_aesenc_si128(words.next().unwrap_or(seed), seed);
        for word in words {
            hash = _mm_aesenc_si128(_mm_aesenc_si128(hash, word), seed);
        }
        // After two rounds, keys that differ in certain bytes only would still share most bits.
        _mm_cvtsi128_si64(_mm_aesenc_si128(_mm_aesenc_si128(hash, seed), seed)) as u64
    }

    impl Lookup {
        #[inline(always)]
        pub(super) fn find_as<'a, const BYTES: usize, const WORDS: usize>(
            &self,
            keys: impl Layout<'a>,
            codes: &mut [u32],
            start: usize,
        ) -> usize {
            assert!(is_available());
            // SAFETY: the processor has the features that the functions are compiled for.
            unsafe {
                match self.displacements.is_empty() {
                    true => self.run::<BYTES, WORDS, false>(keys, codes, start),
                    false => self.run::<BYTES, WORDS, true>(keys, codes, start),
                }
            }
        }

        #[target_feature(enable = "aes,avx")]
        fn run<'a, const BYTES: usize, const WORDS: usize, const DISPLACES: bool>(
            &self,
            keys: impl Layout<'a>,
            codes: &mut [u32],
            mut start: usize,
        ) -> usize {
            let (entries, seed) = (self.entries.as_chunks::<WORDS>().0, self.seed);
            if entries.is_empty() {
                return start;
            }
            let displacements = if DISPLACES { &self.displacements[..entries.len()] } else { &[] };
            for codes in codes[start..].as_chunks_mut::<GROUP>().0 {
                let mut differences = [_mm_setzero_si128(); 2];
                let fit = keys.each_window::<BYTES, GROUP>(
                    start,
                    BYTES - TAIL,
                    #[inline(always)]
                    |row, bytes, len| {
                        let mut key = [_mm_setzero_si128(); WORDS];
                        for (word, bytes) in bytes.as_chunks::<WORD>().0.iter().enumerate() {
                            key[word] = _mm_and_si128(cast(*bytes), cast(SHAPES[word][len]));
                        }
                        key[WORDS - 1] = _mm_or_si128(key[WORDS - 1], cast(SHAPES[MAX_WORDS][len]));
                        let at = place(mix(key.into_iter(), seed), displacements, entries.len());
                        // SAFETY: a place is masked by the last index.
                        let entry = unsafe { entries.get_unchecked(at) };
                        for word in 0..WORDS {
                            let all = &mut differences[usize::from(word + 1 == WORDS)];
                            *all = _mm_or_si128(*all, _mm_xor_si128(key[word], cast(entry[word])));
                        }
                        // SAFETY: it is a reference. Being volatile keeps it a load, which is cheaper
                        // than taking the code out of a register.
                        codes[row] = unsafe {
                            read_volatile(&cast_ref::<_, [u16; 8]>(&entry[WORDS - 1])[7])
                        }
                        .into();
                    },
                );
                let all =
                    _mm_or_si128(differences[0], _mm_and_si128(differences[1], cast(KEY_BITS)));
                if !fit || _mm_testz_si128(all, all) == 0 {
                    break;
                }
                start += GROUP;
            }
            start
        }
    }
}

#[cfg(not(target_arch = "x86_64"))]
mod instructions {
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
