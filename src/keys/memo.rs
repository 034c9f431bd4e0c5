//! A vector shortcut for a busy column with few short keys, the commonest kind of text key.
//!
//! It halves the cost of a lookup, by keeping a key in one register from its load to its
//! comparison, and branching once for eight rows. It hashes with the processor's AES instructions,
//! and is not used where there are none.

use std::ops::Range;

use super::bytes::{ByteHead, Window};

const MAX_KEYS: usize = 400;
const ENTRIES_PER_KEY: usize = 64;
const MAX_ENTRIES: usize = 1 << 14;
/// How many seeds are tried for one under which no keys collide.
const SEEDS: i64 = 16;
const GROUP: usize = 8;

/// Short keys and their codes, each in the one place that its hash gives.
#[derive(Clone, Default)]
pub struct Memo {
    entries: Vec<Entry>,
    seed: i64,
    /// How many keys there were when it was built, and how many lookups have been made since.
    keys: usize,
    lookups: usize,
}

#[derive(Clone, Copy)]
#[repr(C, align(32))]
#[cfg_attr(not(target_arch = "x86_64"), expect(dead_code))]
struct Entry {
    head: [u8; 16],
    code: u32,
}

impl Memo {
    /// Gets ready for `rows` lookups among `heads`, of which `null` is no key. False if it cannot.
    pub fn fit(&mut self, heads: &[ByteHead], null: Option<u32>, rows: usize) -> bool {
        self.lookups += rows;
        let size = (heads.len() * ENTRIES_PER_KEY).next_power_of_two().min(MAX_ENTRIES);
        // Building waits until lookups have paid for it.
        if heads.len() != self.keys
            && heads.len() <= MAX_KEYS
            && self.lookups > size + 2048
            && vector::is_available()
        {
            self.build(heads, null, size);
        }
        self.keys > 0 && heads.len() <= self.keys + self.keys / 16
    }

    fn build(&mut self, heads: &[ByteHead], null: Option<u32>, size: usize) {
        let place = |head: &ByteHead, seed| vector::hash(head.to_bytes(), seed) & (size - 1);
        let collisions = |&seed: &i64| {
            let mut taken = vec![false; size];
            heads
                .iter()
                .filter(|head| std::mem::replace(&mut taken[place(head, seed)], true))
                .count()
        };
        let seed = (0..SEEDS)
            .find(|seed| collisions(seed) == 0)
            .or_else(|| (0..SEEDS).min_by_key(collisions))
            .unwrap_or_default();
        // No short key has this length.
        let mut entries = vec![Entry { head: [u8::MAX; 16], code: 0 }; size];
        for (head, code) in heads.iter().zip(0..).filter(|&(_, code)| Some(code) != null) {
            entries[place(head, seed)] = Entry { head: head.to_bytes(), code };
        }
        *self = Self { entries, seed, keys: heads.len(), lookups: 0 };
    }

    /// Writes the code of each row, but has `find` write those of the rows that it is unsure of.
    pub fn encode<'a>(
        &self,
        window: impl Window<'a>,
        mut find: impl FnMut(Range<usize>, &mut [u32]),
        codes: &mut [u32],
    ) {
        let mut row = 0;
        while row < codes.len() {
            let start = vector::first_miss(&self.entries, self.seed, window, codes, row);
            row = codes.len().min(start + GROUP);
            find(start..row, &mut codes[start..row]);
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod vector {
    use std::arch::x86_64::{
        __m128i, _mm_aesenc_si128, _mm_and_si128, _mm_cvtsi128_si32, _mm_or_si128, _mm_set1_epi64x,
        _mm_setzero_si128, _mm_testz_si128, _mm_xor_si128,
    };

    use super::super::bytes::{SHAPES, Window};
    use super::{Entry, GROUP};

    pub fn is_available() -> bool {
        is_x86_feature_detected!("aes") && is_x86_feature_detected!("avx")
    }

    pub fn hash(head: [u8; 16], seed: i64) -> usize {
        assert!(is_available());
        // SAFETY: the processor has the features that the function is compiled for.
        unsafe { mix(bytemuck::cast(head), seed) }
    }

    /// Writes codes from `start` on, up to the first group of rows that it cannot do in full.
    pub fn first_miss<'a>(
        entries: &[Entry],
        seed: i64,
        window: impl Window<'a>,
        codes: &mut [u32],
        start: usize,
    ) -> usize {
        assert!(is_available());
        // SAFETY: the processor has the features that the function is compiled for.
        unsafe { run(entries, seed, window, codes, start) }
    }

    #[inline]
    #[target_feature(enable = "aes,avx")]
    fn mix(head: __m128i, seed: i64) -> usize {
        let seed = _mm_set1_epi64x(seed.wrapping_mul(0x243f_6a88_85a3_08d3));
        // After two rounds, keys that differ in certain bytes only would still share most bits.
        _mm_cvtsi128_si32((0..3).fold(head, |hash, _| _mm_aesenc_si128(hash, seed))) as u32 as usize
    }

    #[target_feature(enable = "aes,avx")]
    fn run<'a>(
        entries: &[Entry],
        seed: i64,
        window: impl Window<'a>,
        codes: &mut [u32],
        mut start: usize,
    ) -> usize {
        let Some(mask) = entries.len().checked_sub(1) else { return start };
        for codes in codes[start..].as_chunks_mut::<GROUP>().0 {
            let mut difference = _mm_setzero_si128();
            for (at, code) in codes.iter_mut().enumerate() {
                let Some((bytes, len)) = window(start + at) else { return start };
                let Some(shape) = SHAPES.get(len) else { return start };
                let [kept, length]: [__m128i; 2] = bytemuck::cast(*shape);
                let head = _mm_or_si128(_mm_and_si128(bytemuck::cast(*bytes), kept), length);
                // SAFETY: no masked value exceeds the mask, which is the last index.
                let entry = unsafe { entries.get_unchecked(mix(head, seed) & mask) };
                difference =
                    _mm_or_si128(difference, _mm_xor_si128(head, bytemuck::cast(entry.head)));
                *code = entry.code;
            }
            if _mm_testz_si128(difference, difference) == 0 {
                break;
            }
            start += GROUP;
        }
        start
    }
}

#[cfg(not(target_arch = "x86_64"))]
mod vector {
    use super::{Entry, Window};

    pub fn is_available() -> bool {
        false
    }

    pub fn hash(_: [u8; 16], _: i64) -> usize {
        0
    }

    pub fn first_miss<'a>(
        _: &[Entry],
        _: i64,
        _: impl Window<'a>,
        _: &mut [u32],
        start: usize,
    ) -> usize {
        start
    }
}
