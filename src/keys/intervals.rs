//! Buckets that are intervals of one column's values, so that sorted rows fall into them in runs.

use arrow::array::{Array, ArrayRef};
use bytemuck::Pod;

use super::BUCKETS;
use super::bytes::SHORT;
use super::plain::{Layout, Visitor, visit};
use super::store::Keys;
use crate::arrays::join;
use crate::{Result, wide};

/// Each key has a *word*, which mostly sorts as the key does. Where it does not, runs get shorter,
/// but equal keys still share a bucket.
#[derive(PartialEq)]
pub struct Intervals {
    /// The bytes that all texts seem to start with, which their words leave out.
    shared: usize,
    /// The least word of each bucket but the first.
    starts: Vec<u64>,
}

impl Intervals {
    /// So many intervals, a power of two, that each has as many of some `stretches` of a plain array.
    /// `None` unless their rows stay in one for `run` rows on average, and enough are not empty.
    pub fn of_sample(stretches: &[ArrayRef], count: usize, run: usize) -> Result<Option<Self>> {
        let firsts: Vec<_> = stretches.iter().map(|stretch| stretch.slice(0, 1)).collect();
        let firsts = join(firsts)?;
        let mut shared = 0;
        visit(&firsts, 0..firsts.len(), SharedBytes(&firsts, &mut shared));
        let mut words = words(&firsts, shared);
        words.sort_unstable();
        // Neighbouring buckets go to one shard, so an interval may as well be just one of them.
        // It starts between two stretches, since one that it cut would make the runs seem shorter.
        let start = |bucket| match bucket * count / BUCKETS * words.len() / count {
            0 => 0,
            at => words[at - 1].midpoint(words[at]),
        };
        let intervals = Self { shared, starts: (1..BUCKETS).map(start).collect() };

        let (mut rows, mut changes) = (0, 0);
        for buckets in stretches.iter().map(|stretch| intervals.buckets(stretch)) {
            rows += buckets.len();
            changes += buckets.windows(2).filter(|pair| pair[0] != pair[1]).count();
        }
        let used = intervals.starts.chunk_by(u64::eq).count();
        Ok((changes * run <= rows && used > (count / 8).max(2)).then_some(intervals))
    }

    /// The bucket of each row of a plain array.
    pub fn buckets(&self, keys: &dyn Array) -> Vec<u32> {
        let words = words(keys, self.shared);
        let mut buckets = Vec::with_capacity(words.len());
        wide::run(
            #[inline(always)]
            || {
                while let rest @ [first, ..] = &words[buckets.len()..] {
                    let bucket = self.starts.partition_point(|start| start <= first);
                    let least = bucket.checked_sub(1).map_or(0, |before| self.starts[before]);
                    let greatest = self.starts.get(bucket).map_or(u64::MAX, |next| next - 1);
                    let is_inside = |word: &u64| word.wrapping_sub(least) <= greatest - least;
                    // A fold has no early exit, so it is vectorised.
                    let are_inside =
                        |words: &&[u64; 16]| words.iter().fold(true, |all, w| all & is_inside(w));
                    let most = 16 * rest.as_chunks().0.iter().take_while(are_inside).count();
                    let length = most + rest[most..].iter().take_while(|w| is_inside(w)).count();
                    buckets.resize(buckets.len() + length, bucket as u32);
                }
            },
        );
        buckets
    }
}

fn words(keys: &dyn Array, shared: usize) -> Vec<u64> {
    let mut words = Vec::with_capacity(keys.len());
    visit(keys, 0..keys.len(), Words { rows: keys.len(), shared, words: &mut words });
    if let Some(nulls) = keys.nulls() {
        (!nulls.inner()).set_indices().for_each(|row| words[row] = 0);
    }
    words
}

struct Words<'a> {
    rows: usize,
    shared: usize,
    words: &'a mut Vec<u64>,
}

impl Visitor for Words<'_> {
    fn words<W: Pod + Into<u64>>(self, keys: &[W]) {
        self.words.extend(keys.iter().map(|&key| key.into()));
    }

    fn bytes<'a>(self, keys: impl Layout<'a>) {
        let Self { rows, shared, words } = self;
        words.extend((0..rows).map(
            #[inline(always)]
            |row| {
                // Sixteen bytes, among which are the eight that are wanted, or else the last.
                let (key, start) = (keys.bytes(row), keys.bytes(row).len().saturating_sub(16));
                let (start, bytes) = match key[start.min(shared)..].first_chunk() {
                    Some(bytes) if key.len() > SHORT => (start.min(shared), *bytes),
                    _ => (0, keys.head(row).to_bytes()),
                };
                (u128::from_be_bytes(bytes).unbounded_shl(8 * (shared - start).min(16) as u32)
                    >> 64) as u64
            },
        ));
    }
}

/// Counts the bytes with which all keys start.
struct SharedBytes<'a>(&'a dyn Array, &'a mut usize);

impl Visitor for SharedBytes<'_> {
    fn words<W: Pod + Into<u64>>(self, _: &[W]) {}

    fn bytes<'a>(self, keys: impl Layout<'a>) {
        let mut keys =
            (0..self.0.len()).filter(|&row| self.0.is_valid(row)).map(|row| keys.bytes(row));
        let first = keys.next().unwrap_or_default();
        let shared = |key: &[u8]| first.iter().zip(key).take_while(|(a, b)| a == b).count();
        *self.1 = keys.map(shared).min().unwrap_or_default();
    }
}
