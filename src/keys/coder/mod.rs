//! Gives one column's values their codes, by the quickest loop that each block of rows allows.

mod ascending;

use std::iter::once;
use std::ops::Range;

use arrow::buffer::{BooleanBuffer, NullBuffer};
use bytemuck::{Pod, Zeroable};

use super::BLOCK;
use super::slots::{BATCH, Slots};
use super::store::{Among, Bodies, Keys, NoBodies, Runs, reserve};
use crate::{bits, parallel, prefetch, runs, wide};

#[derive(Clone)]
pub struct Coder<B: Bodies> {
    pub heads: Vec<B::Head>,
    pub bodies: B,
    pub null: Option<u32>,
    slots: Slots,
    lookups: usize,
}

impl<B: Bodies> Default for Coder<B> {
    fn default() -> Self {
        let (heads, bodies, slots) = Default::default();
        Self { heads, bodies, null: None, slots, lookups: 0 }
    }
}

impl<B: Bodies> Coder<B> {
    pub fn count(&self) -> usize {
        self.heads.len()
    }

    /// Writes the codes of rows that ascend, come in runs or are among nulls. Gives the first other.
    #[inline(never)]
    pub fn encode_patterns<'a, K: Keys<'a, B::Head> + Runs>(
        &mut self,
        keys: K,
        valid: Option<&BooleanBuffer>,
        codes: &mut [u32],
    ) -> usize {
        let mut start = 0;
        if self.ascends() && valid.is_none() {
            start = by_runs(keys, codes, 0, |row| self.ascending_code(keys, row));
            if start == codes.len() || self.encode_ascending(keys, codes, start) {
                return codes.len();
            }
        }
        self.lookups += codes.len();
        self.expect(codes.len());
        match valid {
            Some(valid) => self.encode_nullable(keys, valid, codes),
            None => by_runs(keys, codes, start, |row| Some(self.code_of(keys, row))),
        }
    }

    /// Writes the codes that [`Coder::encode_patterns`] has left.
    #[inline(never)]
    pub fn look_up<'a>(&mut self, keys: impl Keys<'a, B::Head>, codes: &mut [u32], start: usize) {
        // A loop that stops at each new or long key pays only where those are rare.
        let (mut row, mut stops) = (start, 0);
        let is_settled = 4 * self.count() < self.lookups && self.slots.are_near();
        while is_settled && row < codes.len() && 8 * stops < row - start + 32 {
            row = self.slots.find_known(&self.heads, move |row| keys.whole_head(row), codes, row);
            if let Some(code) = codes.get_mut(row) {
                (*code, row, stops) = (self.code_of(keys, row), row + 1, stops + 1);
            }
        }
        for rows in parallel::ranges(row..codes.len(), BATCH) {
            self.encode_batch(keys, rows.clone(), &mut codes[rows]);
        }
    }

    /// Goes in stages, none of which branches on whether a key is new.
    #[inline(always)]
    fn encode_batch<'a>(
        &mut self,
        keys: impl Keys<'a, B::Head>,
        rows: Range<usize>,
        codes: &mut [u32],
    ) {
        let known = self.count();
        self.heads.resize(known + rows.len(), Zeroable::zeroed());
        for (head, row) in self.heads[known..].iter_mut().zip(rows.clone()) {
            *head = keys.head(row);
        }
        let mut firsts = [0; BATCH];
        let done = self.slots.find_or_add(&mut self.heads, known, codes, &mut firsts);
        let body = |&at: &u8| keys.body(rows.start + usize::from(at));
        self.bodies.extend(self.heads[known..].iter().copied().zip(firsts.iter().map(body)));
        let confirm = |(&code, row)| self.bodies.confirm(code, keys.body(row));
        let are_right = self.bodies.are_needless() || codes.iter().zip(rows.clone()).all(confirm);
        if !are_right {
            self.slots.remove(&self.heads, known);
            self.heads.truncate(known);
            self.bodies.truncate(known);
        }
        for (code, row) in codes.iter_mut().zip(rows).skip(if are_right { done } else { 0 }) {
            *code = self.code_of(keys, row);
        }
    }

    #[inline(never)]
    fn encode_nullable<'a>(
        &mut self,
        keys: impl Keys<'a, B::Head>,
        valid: &BooleanBuffer,
        codes: &mut [u32],
    ) -> usize {
        let first_null =
            valid.set_slices().next().filter(|rows| rows.0 == 0).map_or(0, |rows| rows.1);
        self.look_up(keys, &mut codes[..first_null], 0);
        codes[first_null..].fill(self.null_code());
        let (mut rows, mut found) = ([0; BLOCK + bits::SLACK], [0; BLOCK]);
        let count = bits::write_set(valid, first_null..codes.len(), &mut rows);
        self.look_up(Among { keys, rows: &rows[..count] }, &mut found[..count], 0);
        rows[..count].iter().zip(&found).for_each(|(&row, &code)| codes[row as usize] = code);
        codes.len()
    }

    pub fn prefetch(&self) {
        self.slots.prefetch();
        prefetch::all(&self.heads);
        self.bodies.prefetch();
    }

    /// The validity of the stored values.
    pub fn nulls(&self) -> Option<NullBuffer> {
        self.null.map(|null| (0..self.count()).map(|code| code != null as usize).collect())
    }

    /// Drops the slots, for a caller that adds heads itself. They are rebuilt on next use.
    pub fn forget_slots(&mut self) {
        self.slots.clear();
        self.lookups += 1;
    }

    fn null_code(&mut self) -> u32 {
        *self.null.get_or_insert_with(|| {
            self.heads.push(Zeroable::zeroed());
            self.bodies.extend(once((Zeroable::zeroed(), &[][..])));
            self.heads.len() as u32 - 1
        })
    }

    /// For a row of the block that [`Coder::encode_patterns`] was last given.
    #[inline(never)]
    pub fn code_of<'a>(&mut self, keys: impl Keys<'a, B::Head>, row: usize) -> u32 {
        let (head, body) = (keys.head(row), keys.body(row));
        let confirm = |code| self.bodies.confirm(code, body);
        let code = self.slots.find_or_claim(&self.heads, self.null, head, confirm);
        if code as usize == self.count() {
            self.heads.push(head);
            self.bodies.extend(once((head, body)));
        }
        code
    }

    /// Makes room for `scale` times as many keys as `sample` has.
    pub fn reserve_like(&mut self, sample: &Self, scale: f64) {
        self.slots.expected = (sample.count() as f64 * scale) as usize;
        reserve(&mut self.heads, self.slots.expected + BATCH, 1.0);
        self.bodies.reserve_like(&sample.bodies, scale);
    }

    /// Makes room for so many new keys.
    pub fn expect(&mut self, rows: usize) {
        self.slots.fit(&self.heads, self.null, rows, self.lookups);
    }
}

impl Coder<NoBodies> {
    /// Writes the code of each of a block's numbers. `valid` is given only if some are null.
    #[inline(always)]
    pub fn encode(
        &mut self,
        keys: &[impl Pod + Into<u64>],
        valid: Option<&BooleanBuffer>,
        codes: &mut [u32],
    ) {
        let start = self.encode_patterns(keys, valid, codes);
        let start = wide::run(
            #[inline(always)]
            || self.slots.find_direct((&self.heads, self.null), keys, codes, start),
        );
        self.look_up(keys, codes, start);
    }
}

/// Has `code_of` give one code for each run from `start` on, while runs are long and it gives one.
#[inline(always)]
fn by_runs<'a, H, K: Keys<'a, H> + Runs>(
    keys: K,
    codes: &mut [u32],
    start: usize,
    mut code_of: impl FnMut(usize) -> Option<u32>,
) -> usize {
    // Long keys cost the most to look up.
    let worthwhile = if keys.whole_head(start).is_some() { K::WORTHWHILE } else { 8 };
    wide::run(
        #[inline(always)]
        || {
            runs::take_while_long(
                start..codes.len(),
                worthwhile,
                #[inline(always)]
                |rows| {
                    let (code, length) = (code_of(rows.start)?, keys.run_length(rows.clone()));
                    runs::fill_at_least(&mut codes[rows], length, code);
                    Some(length)
                },
            )
        },
    )
}
