//! Spreads rows over buckets by their key.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, UInt32Array};
use arrow::buffer::NullBuffer;
use bytemuck::Pod;

use super::plain::{Layout, Visitor, take_plain, visit};
use super::store::{Head, Keys};
use super::{BLOCK, Codec, Groups, Intervals, KeyTable};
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

/// What decides which of the [`BUCKETS`] buckets a key is in.
#[derive(Clone, PartialEq)]
pub enum Bucketing {
    /// Of these columns.
    Hash(Range<usize>),
    /// Of the first column.
    Intervals(Arc<Intervals>),
}

impl Bucketing {
    /// The bucket of each row of some plain key arrays.
    pub fn buckets(&self, keys: &[ArrayRef], rows: usize) -> Vec<u32> {
        match self {
            Self::Hash(columns) => {
                let mut hashes = hash_rows(&keys[columns.clone()], rows);
                hashes.iter_mut().for_each(|hash| *hash >>= u32::BITS - BUCKETS.ilog2());
                hashes
            }
            Self::Intervals(intervals) => intervals.buckets(&keys[0]),
        }
    }

    /// The rows of each bucket.
    pub fn sort(&self, keys: &[ArrayRef], rows: usize) -> Groups {
        Groups::new(self.buckets(keys, rows).iter().copied(), BUCKETS)
    }
}

/// Plain keys in the order of their groups, which are usually buckets.
pub struct ByBucket {
    pub keys: Vec<ArrayRef>,
    /// Where each key was.
    pub buckets: Groups,
}

impl ByBucket {
    pub fn new(keys: &[ArrayRef], rows: usize) -> Result<Self> {
        Self::of_groups(keys, Bucketing::Hash(0..keys.len()).sort(keys, rows))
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
