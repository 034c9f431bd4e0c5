//! The hash table that gives one column's values their codes.

use std::hash::BuildHasher;

use arrow::buffer::NullBuffer;
use foldhash::fast::FixedState;

/// Fixed, so that keys fall into the same buckets in every run and process.
pub const HASHER: FixedState = FixedState::with_seed(0);

const VACANT: u32 = u32::MAX;

/// The distinct values of a column, by code.
pub trait Store {
    type Key<'a>: Copy;

    fn hash(key: Self::Key<'_>) -> u64;
    fn hash_at(&self, code: usize) -> u64;
    /// False for a code that is not in use.
    fn holds(&self, code: u32, key: Self::Key<'_>) -> bool;
    /// `None` keeps a place for null.
    fn push(&mut self, key: Option<Self::Key<'_>>);
    fn count(&self) -> usize;
}

impl Store for Vec<u64> {
    type Key<'a> = u64;

    #[inline(always)]
    fn hash(key: u64) -> u64 {
        HASHER.hash_one(key)
    }

    fn hash_at(&self, code: usize) -> u64 {
        Self::hash(self[code])
    }

    #[inline(always)]
    fn holds(&self, code: u32, key: u64) -> bool {
        self.get(code as usize) == Some(&key)
    }

    fn push(&mut self, key: Option<u64>) {
        Vec::push(self, key.unwrap_or_default());
    }

    fn count(&self) -> usize {
        self.len()
    }
}

/// Linear probing over codes. Unlike a general hash map, it is kept nearly empty while it is small
/// and busy: the first probe then almost always hits, and that branch is what a lookup costs.
#[derive(Clone, Default)]
pub struct Coder<S> {
    pub store: S,
    slots: Vec<u32>,
    null: Option<u32>,
    lookups: usize,
}

impl<S: Store> Coder<S> {
    /// Writes the code of each of `keys`; `nulls` is their validity from the given offset.
    #[inline(always)]
    pub fn encode<'a>(
        &mut self,
        keys: impl Iterator<Item = S::Key<'a>>,
        nulls: Option<(&NullBuffer, usize)>,
        codes: &mut [u32],
    ) {
        self.make_room(codes.len());
        let Self { store, slots, null, .. } = self;
        let slots = slots.as_mut_slice();
        let rows = codes.iter_mut().zip(keys);
        match nulls {
            None => rows.for_each(|(code, key)| *code = code_of(store, slots, key)),
            Some((nulls, start)) => rows.zip(start..).for_each(|((code, key), row)| {
                *code = match nulls.is_valid(row) {
                    true => code_of(store, slots, key),
                    false => *null.get_or_insert_with(|| push(store, None)),
                }
            }),
        }
    }

    /// The validity of the stored values.
    pub fn nulls(&self) -> Option<NullBuffer> {
        self.null.map(|null| (0..self.store.count()).map(|code| code != null as usize).collect())
    }

    /// Drops the slots, for a caller that adds to the store itself. They are rebuilt on next use.
    pub fn forget_slots(&mut self) {
        self.slots = Vec::new();
    }

    fn make_room(&mut self, rows: usize) {
        self.lookups += rows;
        let count = self.store.count();
        let sparse =
            (32 * count).min(1 << 14).max((8 * count).min(1 << 17)).max((4 * count).min(1 << 20));
        let wanted = sparse.min(self.lookups / 2).max((count + rows) * 3 / 2 + 1);
        if wanted > self.slots.len() {
            self.rehash(wanted.next_power_of_two());
        }
    }

    fn rehash(&mut self, size: usize) {
        self.slots = vec![VACANT; size];
        for code in (0..self.store.count()).filter(|&code| Some(code as u32) != self.null) {
            let mut at = self.store.hash_at(code) as usize & (size - 1);
            while self.slots[at] != VACANT {
                at = (at + 1) & (size - 1);
            }
            self.slots[at] = code as u32;
        }
    }
}

#[inline(always)]
fn code_of<S: Store>(store: &mut S, slots: &mut [u32], key: S::Key<'_>) -> u32 {
    let at = S::hash(key) as usize & (slots.len() - 1);
    let code = slots[at];
    if store.holds(code, key) { code } else { probe(store, slots, key, at) }
}

#[cold]
#[inline(never)]
fn probe<S: Store>(store: &mut S, slots: &mut [u32], key: S::Key<'_>, mut at: usize) -> u32 {
    while slots[at] != VACANT {
        at = (at + 1) & (slots.len() - 1);
        if store.holds(slots[at], key) {
            return slots[at];
        }
    }
    slots[at] = push(store, Some(key));
    slots[at]
}

fn push<S: Store>(store: &mut S, key: Option<S::Key<'_>>) -> u32 {
    store.push(key);
    (store.count() - 1) as u32
}
