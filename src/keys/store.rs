//! How the distinct values of one column are hashed, compared and held.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;

use crate::prefetch;

/// Fixed, so that keys fall into the same buckets in every run and process.
pub const HASHER: FixedState = FixedState::with_seed(0);

/// The fixed-size part of a key, which is all of most keys.
pub trait Head: Copy {
    fn hash(self) -> u64;
    fn same(self, other: Self) -> bool;
    /// The key as a number, if it is one.
    fn number(self) -> Option<u64>;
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

/// The distinct values of a column, by code.
pub trait Store {
    type Head: Head;
    type Key<'a>: Copy;

    fn head(key: Self::Key<'_>) -> Self::Head;
    fn heads(&self) -> &[Self::Head];
    /// Whether `key` is the one at `code`, given that their heads are the same.
    fn confirms(&self, code: u32, key: Self::Key<'_>) -> bool;
    /// Loads what lookups read into cache.
    fn prefetch(&self);
    /// For a store whose keys are [numbers](Head::number).
    fn push_numbers(&mut self, _keys: &[u64]) {}
    /// `None` keeps a place for null.
    fn push(&mut self, key: Option<Self::Key<'_>>);
}

impl Store for Vec<u64> {
    type Head = u64;
    type Key<'a> = u64;

    fn head(key: u64) -> u64 {
        key
    }

    fn heads(&self) -> &[u64] {
        self
    }

    fn prefetch(&self) {
        prefetch::all(self);
    }

    fn push_numbers(&mut self, keys: &[u64]) {
        self.extend_from_slice(keys);
    }

    fn confirms(&self, _: u32, _: u64) -> bool {
        true
    }

    #[inline(always)]
    fn push(&mut self, key: Option<u64>) {
        Vec::push(self, key.unwrap_or_default());
    }
}
