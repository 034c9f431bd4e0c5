//! The hash table that gives one column's values their codes.

use arrow::buffer::{BooleanBuffer, NullBuffer};

use super::BLOCK;
use super::store::{Head, Store};
use crate::prefetch;

const VACANT: u32 = u32::MAX;
const AHEAD: usize = 64;
/// A table of more slots is unlikely to be in a near cache.
const NEAR_SLOTS: usize = 1 << 15;

/// The keys of at most [`BLOCK`] rows, by their position.
pub trait Keys<'a, S: Store>: Copy {
    fn key(self, row: usize) -> S::Key<'a>;
    /// The key's head, if that is cheap to read and all of the key.
    fn whole_head(self, row: usize) -> Option<S::Head>;
    /// Whether a row has this key, which takes no hash.
    fn has(self, row: usize, key: S::Key<'a>) -> bool;
}

impl<F: Fn(usize) -> u64 + Copy> Keys<'_, Vec<u64>> for F {
    #[inline(always)]
    fn key(self, row: usize) -> u64 {
        self(row)
    }

    #[inline(always)]
    fn whole_head(self, row: usize) -> Option<u64> {
        Some(self(row))
    }

    #[inline(always)]
    fn has(self, row: usize, key: u64) -> bool {
        self(row) == key
    }
}

/// Linear probing over codes. Unlike a general hash map, it is kept nearly empty while it is small
/// and busy: the first probe then almost always hits, and that branch is what a lookup costs.
#[derive(Clone, Default)]
pub struct Coder<S> {
    pub store: S,
    slots: Vec<u32>,
    pub null: Option<u32>,
    lookups: usize,
    /// Numbers that span less than the table need no hash: they are their own slots.
    is_direct: bool,
    /// The least and greatest of the first so many keys.
    span: Option<(i64, i64)>,
    spanned: usize,
}

impl<S: Store> Coder<S> {
    pub fn count(&self) -> usize {
        self.store.heads().len()
    }

    /// Writes the code of each of a block's keys. `valid` is given only if some are null.
    #[inline(always)]
    pub fn encode<'a>(
        &mut self,
        keys: impl Keys<'a, S>,
        valid: Option<&BooleanBuffer>,
        codes: &mut [u32],
    ) {
        let may_ascend = self.ascends() && valid.is_none();
        if codes.is_empty() || (may_ascend && self.encode_ascending(keys, codes)) {
            return;
        }
        self.make_room(codes.len());
        // The quick loop would stop at most rows: where the first key is long, so are most.
        let is_slow = 3 * self.count() > self.lookups || keys.whole_head(0).is_none();
        let mut changes = (0..16).filter(|&at| !keys.has(3 * at + 1, keys.key(3 * at)));
        if let Some(valid) = valid {
            self.encode_nullable(keys, valid, codes);
        } else if codes.len() > 48 && changes.nth(if is_slow { 4 } else { 1 }).is_none() {
            self.encode_runs(keys, codes);
        } else if is_slow {
            self.encode_each(keys, codes);
        } else {
            self.encode_known(keys, codes);
        }
    }

    #[inline(never)]
    fn encode_each<'a>(&mut self, keys: impl Keys<'a, S>, codes: &mut [u32]) {
        // Hashing some keys ahead shortens the wait for each lookup's branch.
        let (mut ahead, slots) = (Vec::with_capacity(AHEAD), self.slots.len());
        for (codes, start) in codes.chunks_mut(AHEAD).zip((0..).step_by(AHEAD)) {
            ahead.clear();
            ahead.extend((start..start + codes.len()).map(
                #[inline(always)]
                |row| keys.key(row),
            ));
            if slots > NEAR_SLOTS {
                for &key in &ahead {
                    let at = slot(S::head(key), self.is_direct) & (slots - 1);
                    prefetch::line(&self.slots, at);
                }
            }
            codes.iter_mut().zip(&ahead).for_each(|(code, &key)| *code = self.code_of(key));
        }
    }

    #[inline(never)]
    fn encode_nullable<'a>(
        &mut self,
        keys: impl Keys<'a, S>,
        valid: &BooleanBuffer,
        codes: &mut [u32],
    ) {
        let mut row = 0;
        for next in valid.set_indices().chain([codes.len()]) {
            if next > row {
                codes[row..next].fill(self.null_code());
            }
            if let Some(code) = codes.get_mut(next) {
                *code = self.code_of(keys.key(next));
            }
            row = next + 1;
        }
    }

    /// For keys that are mostly in the table.
    #[inline(always)]
    fn encode_known<'a>(&mut self, keys: impl Keys<'a, S>, codes: &mut [u32]) {
        let (head, mut row) = (move |row| keys.whole_head(row), 0);
        while row < codes.len() {
            let (slots, heads) = (self.slots.as_slice(), self.store.heads());
            row = match self.is_direct {
                true => first_miss::<_, true>(slots, heads, head, codes, row),
                false => first_miss::<_, false>(slots, heads, head, codes, row),
            };
            if let Some(code) = codes.get_mut(row) {
                *code = self.code_of(keys.key(row));
            }
            row += 1;
        }
    }

    /// Whether the keys are numbers that have never gone down. They need no table until they do.
    fn ascends(&self) -> bool {
        self.lookups == 0 && self.slots.is_empty()
    }

    /// The first and last key, if the keys are numbers that ascend.
    pub fn ascending_range(&self) -> Option<(i64, i64)> {
        let number = |head: Option<&S::Head>| Some(head?.number()? as i64);
        number(self.store.heads().first())
            .zip(number(self.store.heads().last()))
            .filter(|_| self.ascends())
    }

    /// False, with nothing changed, unless the keys go on ascending.
    #[inline(never)]
    fn encode_ascending<'a>(&mut self, keys: impl Keys<'a, S>, codes: &mut [u32]) -> bool {
        let number = |row| Some(keys.whole_head(row)?.number()? as i64);
        let Some(first) = number(0) else { return false };
        // The first row stands for a block of one key.
        let is_run = |rows| (0..rows).fold(true, |all, row| all & (number(row) == Some(first)));
        let rows =
            if number(codes.len() - 1) == Some(first) && is_run(codes.len()) { 1 } else { BLOCK };
        let held = self.ascending_range().map(|range| range.1);
        let mut last = held.unwrap_or(first);
        let mut code = (self.count() as u32).saturating_sub(1);
        let mut new = [0; BLOCK + 1];
        let (first_code, mut goes_down) = (code, false);
        for (row, place) in codes.iter_mut().enumerate().take(rows) {
            let key = number(row).unwrap_or_default();
            goes_down |= key < last;
            code += u32::from(key != last);
            (*place, new[(code - first_code) as usize], last) = (code, key as u64, key);
        }
        if !goes_down {
            codes.iter_mut().skip(rows).for_each(|place| *place = code);
            self.store
                .push_numbers(&new[usize::from(held.is_some())..=(code - first_code) as usize]);
        }
        !goes_down
    }

    /// One lookup for each run of equal keys.
    #[inline(never)]
    fn encode_runs<'a>(&mut self, keys: impl Keys<'a, S>, codes: &mut [u32]) {
        let mut row = 0;
        while row < codes.len() {
            let key = keys.key(row);
            let code = self.code_of(key);
            loop {
                codes[row] = code;
                row += 1;
                if row >= codes.len() || !keys.has(row, key) {
                    break;
                }
            }
        }
    }

    pub fn prefetch(&self) {
        prefetch::all(&self.slots);
        self.store.prefetch();
    }

    /// The validity of the stored values.
    pub fn nulls(&self) -> Option<NullBuffer> {
        self.null.map(|null| (0..self.count()).map(|code| code != null as usize).collect())
    }

    /// Drops the slots, for a caller that adds to the store itself. They are rebuilt on next use.
    pub fn forget_slots(&mut self) {
        self.slots = Vec::new();
        self.lookups += 1;
    }

    fn null_code(&mut self) -> u32 {
        *self.null.get_or_insert_with(|| {
            self.store.push(None);
            self.store.heads().len() as u32 - 1
        })
    }

    #[inline(always)]
    pub fn code_of(&mut self, key: S::Key<'_>) -> u32 {
        let (head, mask) = (S::head(key), self.slots.len() - 1);
        let mut at = slot(head, self.is_direct) & mask;
        while let Some(held) = self.store.heads().get(self.slots[at] as usize) {
            if held.same(head) && self.store.confirms(self.slots[at], key) {
                return self.slots[at];
            }
            at = if self.is_direct { self.stop_direct(head) } else { at + 1 } & mask;
        }
        self.slots[at] = self.count() as u32;
        self.store.push(Some(key));
        self.slots[at]
    }

    /// A collision shows that the numbers have outgrown the table, and probing through a solid run
    /// of them would take very long. Gives the hash of `head`.
    #[cold]
    fn stop_direct(&mut self, head: S::Head) -> usize {
        self.is_direct = false;
        self.rehash(self.slots.len());
        slot(head, false)
    }

    /// Comes before up to `rows` calls of [`Coder::code_of`].
    pub fn make_room(&mut self, rows: usize) {
        self.lookups += rows;
        self.expect(rows);
    }

    /// Makes room for so many new keys.
    pub fn expect(&mut self, rows: usize) {
        let count = self.count();
        // The larger the table, the fuller it may be, since it has to stay in cache.
        let sparse =
            (32 * count).min(1 << 14).max((8 * count).min(1 << 17)).max((4 * count).min(1 << 20));
        let size = sparse.min(self.lookups).max((count + rows) * 3 / 2 + 1).next_power_of_two();
        let span = self.span();
        // Entering waits for room to spare, so that the table is not rebuilt again and again.
        let is_direct = span < (size.max(self.slots.len()) as u64 >> u32::from(!self.is_direct));
        if size > self.slots.len() || is_direct != self.is_direct {
            self.is_direct = is_direct;
            self.rehash(size.max(self.slots.len()));
        }
    }

    /// How far apart the least and the greatest key are, if they are numbers.
    fn span(&mut self) -> u64 {
        let heads = self.store.heads()[self.spanned..].iter().zip(self.spanned as u32..);
        for number in
            heads.filter(|&(_, code)| Some(code) != self.null).map_while(|(head, _)| head.number())
        {
            let (least, greatest) = self.span.unwrap_or((i64::MAX, i64::MIN));
            self.span = Some((least.min(number as i64), greatest.max(number as i64)));
        }
        self.spanned = self.count();
        self.span.map_or(u64::MAX, |(least, greatest)| greatest.abs_diff(least))
    }

    fn rehash(&mut self, size: usize) {
        self.slots = vec![VACANT; size];
        for (&head, code) in
            self.store.heads().iter().zip(0..).filter(|&(_, code)| Some(code) != self.null)
        {
            let mut at = slot(head, self.is_direct) & (size - 1);
            while self.slots[at] != VACANT {
                at = (at + 1) & (size - 1);
            }
            self.slots[at] = code;
        }
    }
}

#[inline(always)]
fn slot(head: impl Head, is_direct: bool) -> usize {
    head.number().filter(|_| is_direct).unwrap_or_else(|| head.hash()) as usize
}

/// Writes codes from `start` on while the first probe finds them. With no call in it, this loop
/// keeps all that it needs in registers.
#[inline(never)]
fn first_miss<H: Head, const DIRECT: bool>(
    slots: &[u32],
    heads: &[H],
    head: impl Fn(usize) -> Option<H>,
    codes: &mut [u32],
    start: usize,
) -> usize {
    let Some(mask) = slots.len().checked_sub(1) else { return start };
    let mut row = start;
    while row < codes.len() {
        let Some(head) = head(row) else { break };
        let code = slots[slot(head, DIRECT) & mask];
        if !heads.get(code as usize).is_some_and(|held| held.same(head)) {
            break;
        }
        codes[row] = code;
        row += 1;
    }
    row
}
