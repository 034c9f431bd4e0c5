//! Keys that come in ascending order are new if they differ from the last, so they need no table.

use std::cmp::Ordering::{Equal, Greater, Less};
use std::iter::once;

use super::Coder;
use crate::keys::first_positions;
use crate::keys::plain::same_bytes;
use crate::keys::store::{Bodies, Head, Keys, Rank};

impl<B: Bodies> Coder<B> {
    /// Whether the keys have never gone down.
    pub fn ascends(&self) -> bool {
        self.lookups == 0 && self.slots.is_empty()
    }

    /// The first and last key, if the keys ascend.
    #[inline(always)]
    pub fn ascending_range(&self) -> Option<(Rank<'_>, Rank<'_>)> {
        let last = self.count().checked_sub(1).filter(|_| self.ascends())?;
        let rank = |code: usize| Rank::new(Some(self.heads[code]), self.bodies.get(code));
        Some((rank(0), rank(last)))
    }

    /// `None`, unless the row's key is the last or follows it.
    #[inline(always)]
    pub(super) fn ascending_code<'a>(
        &mut self,
        keys: impl Keys<'a, B::Head>,
        row: usize,
    ) -> Option<u32> {
        match self.ascending_range().map_or(Greater, |range| Rank::of(keys, row).cmp(&range.1)) {
            Less => return None,
            Equal => {}
            Greater => self.push(keys, once(row)),
        }
        Some(self.count() as u32 - 1)
    }

    /// False, unless the keys go on ascending from `start`. It may have added the first by then.
    #[inline(never)]
    pub(super) fn encode_ascending<'a>(
        &mut self,
        keys: impl Keys<'a, B::Head>,
        codes: &mut [u32],
        start: usize,
    ) -> bool {
        let rank = |row: usize| Rank::of(keys, row);
        let starts_well = (start..codes.len()).take(8).map(rank).is_sorted();
        let Some(code) = starts_well.then(|| self.ascending_code(keys, start)).flatten() else {
            return false;
        };
        let (mut last_code, mut last) = (code, keys.whole_head(start));
        codes[start] = code;
        for (place, row) in codes[start + 1..].iter_mut().zip(start + 1..) {
            let head = keys.whole_head(row);
            last_code += u32::from(!match std::mem::replace(&mut last, head).zip(head) {
                Some((last, head)) => last.same(head),
                None => same_bytes(keys.body(row - 1), keys.body(row)),
            });
            *place = last_code;
        }
        let firsts = first_positions(&codes[start..], code as usize..last_code as usize + 1);
        let rows = firsts.iter().map(|&at| start + at as usize);
        let ascends = rows.clone().map(rank).is_sorted();
        if ascends {
            self.push(keys, rows.skip(1));
        }
        ascends
    }

    /// Adds the keys of `rows`, and gives them no slots.
    #[inline(always)]
    fn push<'a>(
        &mut self,
        keys: impl Keys<'a, B::Head>,
        rows: impl Iterator<Item = usize> + Clone,
    ) {
        let known = self.count();
        self.heads.extend(rows.clone().map(
            #[inline(always)]
            |row| keys.head(row),
        ));
        self.bodies.extend(self.heads[known..].iter().copied().zip(rows.map(|row| keys.body(row))));
    }
}
