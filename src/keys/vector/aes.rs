//! Looks up one key in each register of 16 bytes.

use std::arch::x86_64::{
    __m128i, _mm_aesenc_si128, _mm_and_si128, _mm_cvtsi128_si64, _mm_or_si128, _mm_set1_epi64x,
    _mm_setzero_si128, _mm_testz_si128, _mm_xor_si128,
};
use std::ptr::read_volatile;

use bytemuck::{cast, cast_ref};

use super::{GROUP, Layout, Lookup, MAX_WORDS, TAIL, WORD, place};

/// The bits of an entry's last word that are not its code.
pub(super) const KEY_BITS: u128 = u128::MAX >> 16;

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

pub(super) fn round_key(seed: u64) -> i64 {
    seed.wrapping_mul(0x243f_6a88_85a3_08d3) as i64
}

#[inline]
#[target_feature(enable = "aes,avx")]
fn mix(mut words: impl Iterator<Item = __m128i>, seed: u64) -> u64 {
    let seed = _mm_set1_epi64x(round_key(seed));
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
        let start = if WORDS == 1 { self.find_in_fours(keys, codes, start) } else { start };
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
                    codes[row] =
                        unsafe { read_volatile(&cast_ref::<_, [u16; 8]>(&entry[WORDS - 1])[7]) }
                            .into();
                },
            );
            let all = _mm_or_si128(differences[0], _mm_and_si128(differences[1], cast(KEY_BITS)));
            if !fit || _mm_testz_si128(all, all) == 0 {
                break;
            }
            start += GROUP;
        }
        start
    }
}
