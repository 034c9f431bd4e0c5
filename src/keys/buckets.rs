//! Spreads rows over buckets by a hash of their key.

use arrow::array::{Array, ArrayRef, UInt32Array};
use arrow::buffer::NullBuffer;
use bytemuck::Pod;

use super::plain::{Layout, Visitor, take_plain, visit};
use super::store::{Head, Keys};
use super::{BLOCK, Codec, Groups, KeyTable};
use crate::{Result, parallel};

/// Enough that one bucket's cells usually fit in cache, and few enough to write to at once.
pub const BUCKETS: usize = 256;

/// A hash of each row of some plain key arrays. It is the same in every process, and unrelated to
/// the bits that place a key in its table.
pub fn hash_rows(columns: &[ArrayRef], rows: usize) -> Vec<u32> {
    let mut hashes = vec![0; rows];
    for (rows, hashes) in parallel::ranges(0..rows, BLOCK).zip(hashes.chunks_mut(BLOCK)) {
        for column in columns {
            let nulls = column
                .nulls()
                .filter(|nulls| nulls.null_count() > 0)
                .map(|nulls| (nulls, rows.start));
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

/// Plain keys in the order of their groups, which are usually buckets.
pub struct ByBucket {
    pub keys: Vec<ArrayRef>,
    /// Where each key was.
    pub buckets: Groups,
}

impl ByBucket {
    pub fn new(keys: &[ArrayRef], rows: usize) -> Result<Self> {
        Self::of_groups(keys, sort_by_bucket(keys, rows))
    }

    pub fn of_groups(keys: &[ArrayRef], buckets: Groups) -> Result<Self> {
        let order = UInt32Array::from(buckets.rows.clone());
        let keys = keys.iter().map(|key| take_plain(key, &order)).collect::<Result<_>>()?;
        Ok(Self { keys, buckets })
    }
}

/// Whether no key is in `pieces` twice.
pub fn are_distinct(codecs: &[Codec], pieces: &[&ByBucket]) -> Result<bool> {
    let rows: usize = pieces.iter().map(|piece| piece.buckets.rows.len()).sum();
    let buckets = parallel::ranges(0..BUCKETS, ((BUCKETS << 12) / rows.max(1)).clamp(1, BUCKETS));
    let distinct = parallel::map(buckets, rows, |buckets| {
        let (mut table, mut count) = (KeyTable::new(codecs), 0);
        for piece in pieces {
            count += table.codes(&piece.keys, piece.buckets.span(buckets.clone()))?.len();
        }
        Ok(table.count() == count)
    })?;
    Ok(!distinct.contains(&false))
}

struct Mix<'a> {
    nulls: Option<(&'a NullBuffer, usize)>,
    hashes: &'a mut [u32],
}

impl Mix<'_> {
    #[inline(always)]
    fn mix(self, hash_of: impl Fn(usize) -> u64) {
        let mix = |old: u32, new: u64| {
            ((new ^ u64::from(old)).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32
        };
        let hashes = self.hashes.iter_mut().enumerate();
        if let Some((nulls, start)) = self.nulls {
            for (row, hash) in hashes {
                *hash = mix(*hash, hash_of(row) * u64::from(nulls.is_valid(start + row)));
            }
        } else {
            for (row, hash) in hashes {
                *hash = mix(*hash, hash_of(row));
            }
        }
    }
}

impl Visitor for Mix<'_> {
    fn words<W: Pod + Into<u64>>(self, keys: &[W]) {
        self.mix(|row| keys[row].into().hash());
    }

    fn bytes<'a>(self, keys: impl Layout<'a>) {
        self.mix(
            #[inline(always)]
            |row| keys.head(row).hash(),
        );
    }
}
