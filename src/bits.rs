//! Turns a bitmap into the positions of its set bits.

use std::ops::Range;

use arrow::buffer::BooleanBuffer;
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

/// How much longer than their count the room for positions has to be.
pub const SLACK: usize = 8;

/// Writes the positions within `range` that are set, and says how many they are.
pub fn write_set(bits: &BooleanBuffer, range: Range<usize>, positions: &mut [u32]) -> usize {
    let words = BitChunks::new(bits.values(), bits.offset() + range.start, range.len());
    let (mut start, mut count) = (range.start as u32, 0);
    for word in words.iter_padded() {
        // Eight are written for each byte, and the next overwrite those that are too many.
        for byte in word.to_le_bytes() {
            let (set, more) = &BITS_OF[usize::from(byte)];
            positions[count..count + SLACK].copy_from_slice(&set.map(|bit| start + bit));
            (count, start) = (count + more, start + 8);
        }
    }
    count
}
