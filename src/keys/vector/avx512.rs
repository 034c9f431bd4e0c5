//! Looks up keys of one word four at a time, in registers of 64 bytes, which takes half the time.

use std::arch::x86_64::*;
use std::array::from_fn;

use bytemuck::{cast, cast_ref, pod_read_unaligned};

use super::aes::{KEY_BITS, round_key};
use super::{Layout, Lookup, TAIL, WORD, place};
use crate::keys::plain::Sixteen;
use crate::prefetch;

/// So many groups of sixteen rows are hashed before any is looked up, or each would wait for the last.
const STAGED: usize = 8;

impl Lookup {
    /// As [`Lookup::find`], in groups of sixteen rows. It does none on a lesser processor.
    #[inline(always)]
    pub(super) fn find_in_fours<'a>(
        &self,
        keys: impl Layout<'a>,
        codes: &mut [u32],
        start: usize,
    ) -> usize {
        if !is_x86_feature_detected!("avx512vbmi") || !is_x86_feature_detected!("vaes") {
            return start;
        }
        // SAFETY: the processor has the features that the functions are compiled for.
        unsafe {
            match self.displacements.is_empty() {
                true => self.run_in_fours::<false>(keys, codes, start),
                false => self.run_in_fours::<true>(keys, codes, start),
            }
        }
    }

    #[target_feature(enable = "avx512vbmi,vaes")]
    fn run_in_fours<'a, const DISPLACES: bool>(
        &self,
        keys: impl Layout<'a>,
        codes: &mut [u32],
        mut start: usize,
    ) -> usize {
        let (entries, seed) = (self.entries.as_slice(), _mm512_set1_epi64(round_key(self.seed)));
        if entries.is_empty() {
            return start;
        }
        let displacements = if DISPLACES { &self.displacements[..entries.len()] } else { &[] };
        let tails = cast(from_fn::<u32, 16, _>(|at| at as u32 % 4 * 4 + 3));
        let zeros = _mm512_setzero_si512();
        let mut staged = [[[zeros; 2]; 4]; STAGED];
        for codes in codes[start..].as_chunks_mut::<16>().0.chunks_mut(STAGED) {
            let mut ready = 0;
            while ready < codes.len()
                && let Some(sixteen) = keys.sixteen(start + 16 * ready)
            {
                // SAFETY: this function has the features.
                for (four, key) in staged[ready].iter_mut().zip(unsafe { pad(sixteen) }) {
                    *four = [key, (0..3).fold(key, |hash, _| _mm512_aesenc_epi128(hash, seed))];
                }
                ready += 1;
            }
            for (codes, fours) in codes.iter_mut().zip(&staged[..ready]) {
                let (mut differences, mut found) = (zeros, zeros);
                for (at, [key, hashes]) in fours.iter().enumerate() {
                    let entry = |row: usize| {
                        let hash = cast_ref::<_, [u64; 8]>(hashes)[2 * row];
                        // SAFETY: a place is masked by the last index.
                        cast(*unsafe {
                            entries.get_unchecked(place(hash, displacements, entries.len()))
                        })
                    };
                    let held = _mm512_inserti32x4::<1>(_mm512_castsi128_si512(entry(0)), entry(1));
                    let held = _mm512_inserti32x4::<2>(held, entry(2));
                    let held = _mm512_inserti32x4::<3>(held, entry(3));
                    differences = _mm512_or_si512(differences, _mm512_xor_si512(held, *key));
                    found = _mm512_mask_permutexvar_epi32(found, 0xf << (4 * at), tails, held);
                }
                if _mm512_test_epi64_mask(differences, cast([KEY_BITS; 4])) != 0 {
                    return start;
                }
                (*codes, start) = (cast(_mm512_srli_epi32::<16>(found)), start + 16);
            }
            if ready < STAGED {
                break;
            }
        }
        start
    }
}

/// Entries without their codes. That of a key that is too long has a length that no other has.
///
/// # Safety
///
/// The processor has AVX-512 VBMI. A function that is compiled for it could not be always inlined.
#[inline(always)]
#[expect(unsafe_op_in_unsafe_fn, reason = "nearly every line is such an instruction")]
unsafe fn pad(keys: Sixteen) -> [__m512i; 4] {
    const FIRST_BYTES: u64 = 0x0001_0001_0001_0001;
    const LENGTH_BYTES: u64 = FIRST_BYTES << (WORD - TAIL);
    let bytes = |byte: &dyn Fn(usize) -> usize| cast(from_fn::<u8, 64, _>(|at| byte(at) as u8));
    let load = |bytes: &[u8]| pod_read_unaligned(&bytes[..64]);
    let (within_word, mut padded) = (bytes(&|at| at % WORD), [_mm512_setzero_si512(); 4]);
    // Each word has a key and whatever follows it, and `lens` has its length in every byte.
    let entries = |words, lens| {
        let in_key = _mm512_mask_cmplt_epu8_mask(LENGTH_BYTES - FIRST_BYTES, within_word, lens);
        _mm512_mask_mov_epi8(_mm512_maskz_mov_epi8(LENGTH_BYTES, lens), in_key, words)
    };
    match keys {
        Sixteen::Offsets { text, offsets, width } => {
            prefetch::onward(offsets, 0);
            (0..3).for_each(|line| prefetch::onward(text, line * prefetch::CACHE_LINE));
            // The lowest byte of an offset is enough for such short distances. It leads each four.
            let lowest = |offsets: &[u8]| match width {
                4 => load(offsets),
                _ => _mm512_permutex2var_epi8(
                    load(offsets),
                    bytes(&|at| at / 4 * 8),
                    load(&offsets[64..]),
                ),
            };
            let starts = lowest(offsets);
            let lens = _mm512_sub_epi8(lowest(&offsets[width..]), starts);
            let skipped = _mm512_sub_epi8(starts, _mm512_shuffle_epi32::<0>(starts));
            for (four, padded) in padded.iter_mut().enumerate() {
                let rows = bytes(&|at| 4 * (4 * four + at / WORD));
                // Being volatile keeps it a load, which is cheaper than taking it out of a register.
                let first = std::ptr::read_volatile(&offsets[4 * four * width]);
                let text = load(&text[usize::from(first.wrapping_sub(offsets[0]))..]);
                let from = _mm512_add_epi8(_mm512_permutexvar_epi8(rows, skipped), within_word);
                *padded = entries(
                    _mm512_permutexvar_epi8(from, text),
                    _mm512_permutexvar_epi8(rows, lens),
                );
            }
        }
        Sixteen::Views(views) => {
            for (views, padded) in views.as_chunks::<4>().0.iter().zip(&mut padded) {
                prefetch::onward(views, 0);
                let lens = _mm512_shuffle_epi8(cast(*views), _mm512_setzero_si512());
                *padded = entries(_mm512_bsrli_epi128::<4>(cast(*views)), lens);
            }
        }
    }
    padded
}
