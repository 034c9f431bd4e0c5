//! Spreads rows over buckets by a hash of their key.

use arrow::array::{Array, ArrayRef};
use arrow::buffer::NullBuffer;

use super::bytes::{ByteKeys, Bytes, Window};
use super::coder::Keys;
use super::plain::{Visitor, visit};
use super::store::Head;
use super::{BLOCK, Groups};
use crate::parallel;

/// Enough that one bucket's cells usually fit in cache, and few enough to write to at once.
pub const BUCKETS: usize = 256;

/// A hash of each row of some plain key arrays. It is the same in every process, and unrelated to
/// the bits that place a key in its table.
pub fn hash_rows(columns: &[ArrayRef], rows: usize) -> Vec<u32> {
    let mut hashes = vec![0; rows];
    for (rows, hashes) in parallel::ranges(0..rows, BLOCK).zip(hashes.chunks_mut(BLOCK)) {
        for column in columns {
            let nulls = column.nulls().map(|nulls| (nulls, rows.start));
            visit(column, rows.clone(), Mix { nulls, hashes });
        }
    }
    hashes
}

/// The rows of each of the [`BUCKETS`] buckets.
pub fn sort_by_bucket(columns: &[ArrayRef], rows: usize) -> Groups {
    let hashes = hash_rows(columns, rows);
    Groups::new(hashes.iter().map(|hash| hash >> (u32::BITS - BUCKETS.ilog2())), BUCKETS)
}

struct Mix<'a> {
    nulls: Option<(&'a NullBuffer, usize)>,
    hashes: &'a mut [u32],
}

impl Mix<'_> {
    #[inline(always)]
    fn mix(self, hash_of: impl Fn(usize) -> u64) {
        for (row, hash) in self.hashes.iter_mut().enumerate() {
            let is_valid = self.nulls.is_none_or(|(nulls, start)| nulls.is_valid(start + row));
            let mixed = (hash_of(row) * u64::from(is_valid)) ^ u64::from(*hash);
            *hash = (mixed.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32;
        }
    }
}

impl Visitor for Mix<'_> {
    fn words<W: Copy + Into<u64>>(self, keys: &[W]) {
        self.mix(|row| keys[row].into().hash());
    }

    fn bytes<'a>(self, keys: ByteKeys<impl Window<'a>, impl Bytes<'a>>) {
        self.mix(|row| keys.key(row).head.hash());
    }
}
