//! How the distinct values of one column are hashed, compared and held.

use std::hash::BuildHasher;
use std::ops::Range;

use bytemuck::Pod;
use foldhash::fast::FixedState;

use crate::{prefetch, runs};

/// Fixed, so that keys fall into the same buckets in every run and process.
pub const HASHER: FixedState = FixedState::with_seed(0);

/// The fixed-size part of a key, which is all of most keys.
pub trait Head: Pod {
    fn hash(self) -> u64;
    fn same(self, other: Self) -> bool;
    /// The key as a number, if it is one.
    fn number(self) -> Option<u64>;
}

/// The keys of at most [`BLOCK`](super::BLOCK) rows, by their position.
pub trait Keys<'a, H>: Copy {
    fn head(self, row: usize) -> H;
    /// The key's head, if that is cheap to read and all of the key.
    fn whole_head(self, row: usize) -> Option<H>;
    /// The key, if it is not a number.
    fn body(self, row: usize) -> &'a [u8];
}

/// Keys that lie one after another.
pub trait Runs {
    /// Runs of fewer equal keys cost more to find than they save.
    const WORTHWHILE: usize;

    /// How many of the first of `rows` have the same key.
    fn run_length(self, rows: Range<usize>) -> usize;
}

/// A key as it sorts: a signed number, or bytes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank<'a>(i64, &'a [u8]);

impl<'a> Rank<'a> {
    #[inline(always)]
    pub(super) fn new(head: Option<impl Head>, body: &'a [u8]) -> Self {
        Self(head.and_then(Head::number).unwrap_or_default() as i64, body)
    }

    #[inline(always)]
    pub(super) fn of<H: Head>(keys: impl Keys<'a, H>, row: usize) -> Self {
        Self::new(keys.whole_head(row), keys.body(row))
    }
}

/// What there is of the distinct values of a column beside their heads, by code.
pub trait Bodies: Default {
    type Head: Head;

    fn get(&self, _code: usize) -> &[u8] {
        &[]
    }
    fn extend<'a>(&mut self, _keys: impl Iterator<Item = (Self::Head, &'a [u8])>) {}
    /// Makes room for `scale` times as much as `sample` has.
    fn reserve_like(&mut self, _sample: &Self, _scale: f64) {}
    fn truncate(&mut self, _count: usize) {}
    /// Whether the heads of all keys so far tell them apart.
    fn are_needless(&self) -> bool {
        true
    }
    /// Whether `body` is the one at `code`, given that their heads are the same.
    fn confirm(&self, _code: u32, _body: &[u8]) -> bool {
        true
    }
    /// Loads what lookups read into cache.
    fn prefetch(&self) {}
}

/// Makes room for `scale` times `len` items in all.
pub fn reserve<T>(items: &mut Vec<T>, len: usize, scale: f64) {
    items.reserve_exact(((len as f64 * scale) as usize).saturating_sub(items.len()));
}

/// Numbers are all head.
#[derive(Clone, Default)]
pub struct NoBodies;

impl Bodies for NoBodies {
    type Head = u64;
}

impl Head for u64 {
    #[inline(always)]
    fn hash(self) -> u64 {
        HASHER.hash_one(self)
    }

    #[inline(always)]
    fn same(self, other: Self) -> bool {
        self == other
    }

    #[inline(always)]
    fn number(self) -> Option<u64> {
        Some(self)
    }
}

impl<'a, W: Pod + Into<u64>> Keys<'a, u64> for &[W] {
    #[inline(always)]
    fn head(self, row: usize) -> u64 {
        self[row].into()
    }

    #[inline(always)]
    fn whole_head(self, row: usize) -> Option<u64> {
        prefetch::onward(self, row);
        Some((*self.get(row)?).into())
    }

    #[inline(always)]
    fn body(self, _: usize) -> &'a [u8] {
        &[]
    }
}

impl<W: Pod> Runs for &[W] {
    const WORTHWHILE: usize = 32;

    #[inline(always)]
    fn run_length(self, rows: Range<usize>) -> usize {
        runs::length(&self[rows])
    }
}

/// The keys of some rows.
#[derive(Clone, Copy)]
pub struct Among<'r, K> {
    pub keys: K,
    pub rows: &'r [u32],
}

impl<'a, H, K: Keys<'a, H>> Keys<'a, H> for Among<'_, K> {
    #[inline(always)]
    fn head(self, at: usize) -> H {
        self.keys.head(self.rows[at] as usize)
    }

    #[inline(always)]
    fn whole_head(self, at: usize) -> Option<H> {
        self.keys.whole_head(*self.rows.get(at)? as usize)
    }

    #[inline(always)]
    fn body(self, at: usize) -> &'a [u8] {
        self.keys.body(self.rows[at] as usize)
    }
}
