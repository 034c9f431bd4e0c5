//! Spreads rows over buckets by a hash of their key.

use arrow::array::{Array, ArrayRef};
use arrow::buffer::NullBuffer;

use super::bytes::{ByteKey, ByteStore};
use super::coder::Store;
use super::plain::{Visitor, visit};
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
    fn mix(self, keys: impl Iterator<Item = u64>) {
        let mix = |hash: &mut u32, key: u64| {
            *hash = ((key ^ u64::from(*hash)).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32;
        };
        let rows = self.hashes.iter_mut().zip(keys);
        match self.nulls {
            None => rows.for_each(|(hash, key)| mix(hash, key)),
            Some((nulls, start)) => rows
                .zip(start..)
                .for_each(|((hash, key), row)| mix(hash, key * u64::from(nulls.is_valid(row)))),
        }
    }
}

impl Visitor for Mix<'_> {
    fn words(self, keys: impl Iterator<Item = u64>) {
        self.mix(keys.map(<Vec<u64> as Store>::hash));
    }

    fn bytes<'a>(self, keys: impl Iterator<Item = ByteKey<'a>>) {
        self.mix(keys.map(ByteStore::hash));
    }
}
