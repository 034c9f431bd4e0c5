//! A vector shortcut for a busy column with few short keys, the commonest kind of text key.
//!
//! It about halves the cost of a lookup, by keeping a key in one register from its load to its
//! comparison. Without the processor's AES instructions, which do the hashing, it is not used.

use super::bytes::{ByteHead, Window};

const ENTRIES_PER_KEY: usize = 64;
const MAX_KEYS: usize = 512;
const MAX_ENTRIES: usize = 1 << 14;

/// Recent keys and their codes, each in the one place that its hash gives.
#[derive(Clone, Default)]
pub struct Memo {
    entries: Vec<Entry>,
}

#[derive(Clone, Copy)]
#[repr(C, align(32))]
#[cfg_attr(not(target_arch = "x86_64"), expect(dead_code))]
struct Entry {
    head: [u8; 16],
    code: u32,
}

impl Memo {
    /// Gets ready for so many keys. False if it would not pay for so few lookups, or cannot run.
    pub fn fit(&mut self, keys: usize, lookups: usize) -> bool {
        let size = (keys.max(16) * ENTRIES_PER_KEY).next_power_of_two().min(MAX_ENTRIES);
        let pays = keys <= MAX_KEYS && lookups >= 2 * size && vector::is_available();
        if !pays {
            self.entries = Vec::new();
        } else if self.entries.len() < size {
            // No short key has this length.
            self.entries = vec![Entry { head: [u8::MAX; 16], code: 0 }; size];
        }
        pays
    }

    /// Writes the code of each row, asking `find` for those that it does not remember.
    pub fn encode<'a>(
        &mut self,
        window: impl Window<'a>,
        mut find: impl FnMut(usize) -> u32,
        codes: &mut [u32],
    ) {
        let mut row = 0;
        while row < codes.len() {
            let place;
            (row, place) = vector::first_miss(&self.entries, window, codes, row);
            let Some(code) = codes.get_mut(row) else { break };
            *code = find(row);
            if let Some(head) = ByteHead::read(window(row)) {
                self.entries[place] = Entry { head: head.to_bytes(), code: *code };
            }
            row += 1;
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod vector {
    use std::arch::x86_64::{
        __m128i, _mm_aesenc_si128, _mm_and_si128, _mm_cvtsi128_si32, _mm_or_si128, _mm_set1_epi64x,
        _mm_testz_si128, _mm_xor_si128,
    };

    use super::super::bytes::{SHAPES, Window};
    use super::Entry;

    pub fn is_available() -> bool {
        is_x86_feature_detected!("aes") && is_x86_feature_detected!("avx")
    }

    /// Writes codes from `start` on. Gives the first row that is missing, and the place for it.
    pub fn first_miss<'a>(
        entries: &[Entry],
        window: impl Window<'a>,
        codes: &mut [u32],
        start: usize,
    ) -> (usize, usize) {
        assert!(is_available());
        // SAFETY: the processor has the features that the function is compiled for.
        unsafe { run(entries, window, codes, start) }
    }

    #[target_feature(enable = "aes,avx")]
    fn run<'a>(
        entries: &[Entry],
        window: impl Window<'a>,
        codes: &mut [u32],
        mut row: usize,
    ) -> (usize, usize) {
        let Some(mask) = entries.len().checked_sub(1) else { return (row, 0) };
        let entries = &entries[..=mask];
        let seed = _mm_set1_epi64x(0x243f_6a88_85a3_08d3);
        while row < codes.len() {
            let Some((bytes, len)) = window(row) else { break };
            let Some(shape) = SHAPES.get(len) else { break };
            let [kept, length]: [__m128i; 2] = bytemuck::cast(*shape);
            let head = _mm_or_si128(_mm_and_si128(bytemuck::cast(*bytes), kept), length);
            let hash = (0..3).fold(head, |hash, _| _mm_aesenc_si128(hash, seed));
            let place = _mm_cvtsi128_si32(hash) as u32 as usize & mask;
            let difference = _mm_xor_si128(head, bytemuck::cast(entries[place].head));
            if _mm_testz_si128(difference, difference) == 0 {
                return (row, place);
            }
            codes[row] = entries[place].code;
            row += 1;
        }
        (row, 0)
    }
}

#[cfg(not(target_arch = "x86_64"))]
mod vector {
    use super::{Entry, Window};

    pub fn is_available() -> bool {
        false
    }

    pub fn first_miss<'a>(
        _: &[Entry],
        _: impl Window<'a>,
        _: &mut [u32],
        start: usize,
    ) -> (usize, usize) {
        (start, 0)
    }
}
