//! The hash table: from the head of a key to its code.

use super::store::Head;
use crate::prefetch;

const VACANT: u32 = u32::MAX;
/// How many keys are hashed before any is looked up.
pub const BATCH: usize = 256;
/// A table of more slots is unlikely to be in a near cache.
const NEAR_SLOTS: usize = 1 << 18;

/// Linear probing over codes. Unlike a general hash map, it is kept nearly empty while it is small
/// and busy: the first probe then almost always hits, and that branch is what a lookup costs.
///
/// Its methods take the head of each code, and the code of null, which has no slot.
#[derive(Clone, Default)]
pub struct Slots {
    codes: Vec<u32>,
    /// How many keys there are likely to be in the end.
    pub expected: usize,
    /// Numbers that span less than the table need no hash: they are their own slots.
    is_direct: bool,
    /// The least and greatest of the first so many keys.
    span: Option<(i64, i64)>,
    spanned: usize,
}

impl Slots {
    pub fn is_empty(&self) -> bool {
        self.codes.is_empty()
    }

    pub fn are_near(&self) -> bool {
        self.codes.len() <= NEAR_SLOTS
    }

    pub fn clear(&mut self) {
        self.codes = Vec::new();
    }

    pub fn prefetch(&self) {
        prefetch::all(&self.codes);
    }

    /// Makes room for `more` keys, and as much to spare as so many `lookups` have paid for.
    pub fn fit<H: Head>(&mut self, heads: &[H], null: Option<u32>, more: usize, lookups: usize) {
        let count = heads.len();
        let needed = ((count + more) * 3 / 2 + 1).max(2 * self.expected);
        // The larger the table, the fuller it may be, since it has to stay in cache.
        let busy = (64 * count).min(lookups / 4).min(NEAR_SLOTS);
        let sparse = busy.max((8 * count).min(1 << 17)).max((3 * count).min(1 << 20));
        let mut size = sparse.min(4 * lookups).max(needed).next_power_of_two();
        // While most keys are new, one rebuild in two is saved.
        if size > self.codes.len()
            && (self.expected + 1..1 << 15).contains(&count)
            && 2 * count > lookups
        {
            size *= 2;
        }
        size = size.max(self.codes.len());
        // Entering waits for room to spare, so that the table is not rebuilt again and again.
        let is_direct = self.span(heads, null) < (size as u64 >> u32::from(!self.is_direct));
        if size > self.codes.len() || is_direct != self.is_direct {
            self.is_direct = is_direct;
            self.rebuild(heads, null, size);
        }
    }

    /// How far apart the least and the greatest key are, if they are numbers.
    fn span<H: Head>(&mut self, heads: &[H], null: Option<u32>) -> u64 {
        let new = heads[self.spanned..].iter().zip(self.spanned as u32..);
        for number in new.filter(|&(_, code)| Some(code) != null).map_while(|new| new.0.number()) {
            let (least, greatest) = self.span.unwrap_or((i64::MAX, i64::MIN));
            self.span = Some((least.min(number as i64), greatest.max(number as i64)));
        }
        self.spanned = heads.len();
        self.span.map_or(u64::MAX, |(least, greatest)| greatest.abs_diff(least))
    }

    fn rebuild<H: Head>(&mut self, heads: &[H], null: Option<u32>, size: usize) {
        let mut codes = vec![VACANT; size];
        for (&head, code) in heads.iter().zip(0..).filter(|&(_, code)| Some(code) != null) {
            let mut at = home(head, self.is_direct) & (size - 1);
            while codes[at] != VACANT {
                at = (at + 1) & (size - 1);
            }
            codes[at] = code;
        }
        self.codes = codes;
    }

    /// The code with this head that `confirm` accepts, or else the next, which then has a slot.
    #[inline(always)]
    pub fn find_or_claim<H: Head>(
        &mut self,
        heads: &[H],
        null: Option<u32>,
        head: H,
        confirm: impl Fn(u32) -> bool,
    ) -> u32 {
        let mask = self.codes.len() - 1;
        let mut at = home(head, self.is_direct) & mask;
        while let Some(held) = heads.get(self.codes[at] as usize) {
            if held.same(head) && confirm(self.codes[at]) {
                return self.codes[at];
            }
            at = (at + 1) & mask;
            // The numbers have outgrown the table, and probing a solid run of them would take long.
            if std::mem::take(&mut self.is_direct) {
                self.rebuild(heads, null, mask + 1);
                at = home(head, false) & mask;
            }
        }
        self.codes[at] = heads.len() as u32;
        self.codes[at]
    }

    /// Writes the codes of up to a [`BATCH`] of heads, which follow the `known` ones, and keeps just
    /// the new among them. `firsts` gets the position of each of those in the batch.
    ///
    /// Gives how many it did, which is all unless numbers turn out to need a hash.
    #[inline(never)]
    pub fn find_or_add<H: Head>(
        &mut self,
        all_heads: &mut Vec<H>,
        known: usize,
        codes: &mut [u32],
        firsts: &mut [u8; BATCH],
    ) -> usize {
        let (slots, heads) = (self.codes.as_mut_slice(), all_heads.as_mut_slice());
        let (mask, is_direct) = (slots.len() - 1, self.is_direct);
        let mut homes = [0; BATCH];
        for (at, &head) in homes.iter_mut().zip(&heads[known..]) {
            *at = home(head, is_direct) & mask;
            prefetch::line(slots, *at);
        }
        let (mut count, mut done) = (known, 0);
        'rows: for (code, mut at) in codes.iter_mut().zip(homes) {
            let (own, head) = (known + done, heads[known + done]);
            // A vacant slot compares as the row itself, so that only a collision branches.
            while !heads[own.min(slots[at] as usize)].same(head) {
                if is_direct {
                    break 'rows;
                }
                at = (at + 1) & mask;
            }
            let is_new = slots[at] == VACANT;
            *code = slots[at].min(count as u32);
            (slots[at], heads[count], firsts[(count - known) % BATCH]) = (*code, head, done as u8);
            (count, done) = (count + usize::from(is_new), done + 1);
        }
        all_heads.truncate(count);
        done
    }

    /// Frees the slots of the codes from `first` on, which came last.
    pub fn remove<H: Head>(&mut self, heads: &[H], first: usize) {
        let mask = self.codes.len() - 1;
        for (code, &head) in heads.iter().enumerate().skip(first) {
            let mut at = home(head, self.is_direct) & mask;
            while self.codes[at] != code as u32 {
                at = (at + 1) & mask;
            }
            self.codes[at] = VACANT;
        }
    }

    /// As [`Slots::find_known`], by a shorter loop, for numbers that are their own slots. It leaves
    /// all rows from the first group that has a new one.
    #[inline(always)]
    pub fn find_direct<H: Head>(
        &mut self,
        (heads, null): (&[H], Option<u32>),
        numbers: &[impl Copy + Into<u64>],
        codes: &mut [u32],
        mut start: usize,
    ) -> usize {
        const GROUP: usize = 32;
        // No other number of the span shares a slot with one that is known.
        let span = if self.is_direct { self.span(heads, null) } else { u64::MAX };
        let (slots, Some((least, _))) = (self.codes.as_slice(), self.span) else { return start };
        if span >= slots.len() as u64 {
            return start;
        }
        let groups = numbers[start..].as_chunks::<GROUP>().0;
        for (codes, numbers) in codes[start..].as_chunks_mut::<GROUP>().0.iter_mut().zip(groups) {
            (0..GROUP).step_by(8).for_each(|at| prefetch::onward(numbers, at));
            let outside =
                numbers.iter().fold(0, |all, &n| all | n.into().wrapping_sub(least as u64));
            for (code, &number) in codes.iter_mut().zip(numbers) {
                *code = slots[number.into() as usize & (slots.len() - 1)];
            }
            let last = codes.iter().fold(0, |last, &code| last.max(code));
            if outside >= slots.len() as u64 || last == VACANT {
                break;
            }
            start += GROUP;
        }
        start
    }

    /// Writes codes from `start` on, and gives the first row that has no `head` or a new one.
    #[inline(always)]
    pub fn find_known<H: Head>(
        &self,
        heads: &[H],
        head: impl Fn(usize) -> Option<H>,
        codes: &mut [u32],
        start: usize,
    ) -> usize {
        match self.is_direct && H::zeroed().number().is_some() {
            true => find_known::<_, true>(&self.codes, heads, head, codes, start),
            false => find_known::<_, false>(&self.codes, heads, head, codes, start),
        }
    }
}

#[inline(always)]
fn home(head: impl Head, is_direct: bool) -> usize {
    head.number().filter(|_| is_direct).unwrap_or_else(|| head.hash()) as usize
}

/// With no call in it, this loop keeps all that it needs in registers.
#[inline(never)]
fn find_known<H: Head, const DIRECT: bool>(
    slots: &[u32],
    heads: &[H],
    head: impl Fn(usize) -> Option<H>,
    codes: &mut [u32],
    start: usize,
) -> usize {
    let Some(mask) = slots.len().checked_sub(1) else { return start };
    #[expect(clippy::needless_range_loop, reason = "it compiles to the shortest loop")]
    for row in start..codes.len() {
        let Some(head) = head(row) else { return row };
        let mut at = home(head, DIRECT);
        codes[row] = loop {
            let code = slots[at & mask];
            match heads.get(code as usize) {
                Some(held) if held.same(head) => break code,
                Some(_) if !DIRECT => std::hint::cold_path(),
                _ => return row,
            }
            at += 1;
        };
    }
    codes.len()
}
