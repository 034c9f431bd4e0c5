//! Makes bitmaps, and turns them into positions, with no branch on any bit.

use std::ops::Range;

use arrow::buffer::{BooleanBuffer, ScalarBuffer};
use arrow::util::bit_chunk_iterator::BitChunks;

/// For each byte, the positions of its set bits and how many there are.
static BITS_OF: [([u32; 8], usize); 256] = {
    let mut table = [([0; 8], 0); 256];
    let mut at = 0;
    while at < 256 * 8 {
        let (positions, count) = &mut table[at / 8];
        if (at / 8) >> (at % 8) & 1 == 1 {
            positions[*count] = (at % 8) as u32;
            *count += 1;
        }
        at += 1;
    }
    table
};

/// A bit for each of `values`, which says whether it passes `test`.
#[inline(always)]
pub fn collect<T: Copy>(values: &[T], test: impl Fn(T) -> bool) -> BooleanBuffer {
    let word = |values: &[T]| {
        let mut bytes = [0; 64];
        bytes.iter_mut().zip(values).for_each(|(byte, &value)| *byte = u8::from(test(value)));
        pack(&bytes).to_le()
    };
    BooleanBuffer::new(Vec::<u64>::from_iter(values.chunks(64).map(word)).into(), 0, values.len())
}

/// A bit for each byte, which is 0 or 1. Bytes are quicker to make, and one product packs eight.
#[inline(always)]
pub fn pack(bytes: &[u8; 64]) -> u64 {
    let pack =
        |eight: &[u8; 8]| u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    bytes.as_chunks().0.iter().rfold(0, |word, eight| word << 8 | pack(eight))
}

/// A byte for each bit.
pub fn spread(bits: &BooleanBuffer) -> ScalarBuffer<u8> {
    // Copies the byte eight times, keeps one bit of each copy, and carries that to the lowest.
    let spread = |byte: &u8| {
        let one_bit_each = (u64::from(*byte) * 0x0101_0101_0101_0101) & 0x8040_2010_0804_0201;
        ((one_bit_each + 0x7f7f_7f7f_7f7f_7f7f) >> 7 & 0x0101_0101_0101_0101).to_le_bytes()
    };
    let bytes: Vec<[u8; 8]> = bits.sliced().iter().map(spread).collect();
    ScalarBuffer::from(bytes.into_flattened()).slice(0, bits.len())
}

/// How much longer than their count the room for positions has to be.
pub const SLACK: usize = 8;

/// Writes the positions within `range` that are set, and says how many they are.
pub fn write_set(bits: &BooleanBuffer, range: Range<usize>, positions: &mut [u32]) -> usize {
    write_where(bits, range, 0, positions)
}

/// As [`write_set`], for the others.
pub fn write_unset(bits: &BooleanBuffer, range: Range<usize>, positions: &mut [u32]) -> usize {
    write_where(bits, range, u64::MAX, positions)
}

fn write_where(
    bits: &BooleanBuffer,
    range: Range<usize>,
    flip: u64,
    positions: &mut [u32],
) -> usize {
    let words = BitChunks::new(bits.values(), bits.offset() + range.start, range.len());
    let last = (words.remainder_bits() ^ flip) & ((1 << words.remainder_len()) - 1);
    let (mut start, mut count) = (range.start as u32, 0);
    for word in words.iter().map(|word| word ^ flip).chain([last]) {
        if word & word.wrapping_sub(1) == 0 {
            positions[count] = start + word.trailing_zeros();
            (count, start) = (count + usize::from(word != 0), start + 64);
            continue;
        }
        // Eight are written for each byte, and the next overwrite those that are too many.
        for byte in word.to_le_bytes() {
            let (set, more) = &BITS_OF[usize::from(byte)];
            positions[count..count + SLACK].copy_from_slice(&set.map(|bit| start + bit));
            (count, start) = (count + more, start + 8);
        }
    }
    count
}
