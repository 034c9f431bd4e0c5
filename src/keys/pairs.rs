//! Dense codes for pairs of dense codes.

use super::BLOCK;
use super::coder::Coder;
use super::store::NoBodies;
use crate::runs;

const VACANT: u32 = u32::MAX;

/// Numbers distinct pairs in first-seen order: through a grid of all possible pairs while enough
/// of those occur, and by hashing otherwise.
#[derive(Clone, Default)]
pub struct Pairs {
    coder: Coder<NoBodies>,
    /// Indexed by `left << shift | right`; empty while hashing.
    grid: Vec<u32>,
    shift: u32,
}

impl Pairs {
    pub fn count(&self) -> usize {
        self.coder.heads.len()
    }

    /// Makes room for so many new pairs at once.
    pub fn expect(&mut self, pairs: usize) {
        self.coder.heads.reserve(pairs);
        if self.grid.is_empty() {
            // Most lookups will be for new pairs, which probe until a vacant slot.
            self.coder.expect(2 * pairs);
        }
    }

    pub fn reserve_like(&mut self, sample: &Self, scale: f64) {
        self.coder.reserve_like(&sample.coder, scale);
    }

    /// Lets go of the hash table, which is rebuilt if more pairs come.
    pub fn shrink(&mut self) {
        self.coder.forget_slots();
    }

    pub fn get(&self, code: usize) -> (u32, u32) {
        let pair = self.coder.heads[code];
        ((pair >> 32) as u32, pair as u32)
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (u32, u32)> + Clone {
        (0..self.count()).map(|code| self.get(code))
    }

    /// Adds the pairs if each left value has only one right value, as an ID has one name. A pair's
    /// code is then its left value. Those are codes, of which there were `known` before these rows.
    pub fn add_if_implied(
        &mut self,
        left: &[u32],
        right: &[u32],
        known: usize,
        count: usize,
    ) -> bool {
        if self.count() != known || !self.coder.ascends() {
            return false;
        }
        let (pairs, rows) = (&mut self.coder.heads, || left.iter().zip(right));
        if count > known {
            // The last place takes the known ones, which spares a branch.
            pairs.resize(count + 1, 0);
            let new = &mut pairs[known..];
            for (&left, &right) in rows() {
                new[(left as usize).wrapping_sub(known).min(count - known)] = pack(left, right);
            }
        }
        let are_implied = rows().all(|(&left, &right)| pairs[left as usize] as u32 == right);
        pairs.truncate(if are_implied { count } else { known });
        are_implied
    }

    /// Writes the code of each pair. `bounds` is greater than every left and right value so far.
    pub fn encode(
        &mut self,
        left: &[u32],
        right: &[u32],
        bounds: (usize, usize),
        codes: &mut [u32],
    ) {
        self.fit_grid(bounds, codes.len());
        let start = runs::take_while_long(0..codes.len(), 32, |rows| {
            let (left, right, codes) =
                (&left[rows.clone()], &right[rows.clone()], &mut codes[rows]);
            let length = runs::length(&left[..runs::length(&right[..right.len().min(BLOCK)])]);
            self.encode_each(&left[..1], &right[..1], &mut codes[..1]);
            runs::fill_at_least(codes, length, codes[0]);
            Some(length)
        });
        self.encode_each(&left[start..], &right[start..], &mut codes[start..]);
    }

    #[inline(never)]
    fn encode_each(&mut self, left: &[u32], right: &[u32], codes: &mut [u32]) {
        if self.grid.is_empty() {
            let mut pairs = Vec::new();
            let blocks = left.chunks(BLOCK).zip(right.chunks(BLOCK)).zip(codes.chunks_mut(BLOCK));
            for ((left, right), codes) in blocks {
                pairs.clear();
                pairs.extend(left.iter().zip(right).map(|(&left, &right)| pack(left, right)));
                self.coder.encode(pairs.as_slice(), None, codes);
            }
            return;
        }
        // Reading is a loop of its own, which has no branch, and new pairs soon become rare.
        let (grid, shift, pairs) = (self.grid.as_mut_slice(), self.shift, &mut self.coder.heads);
        let places = || left.iter().zip(right).map(|(&left, &right)| left << shift | right);
        let read = |grid: &[u32], codes: &mut [u32]| {
            codes.iter_mut().zip(places()).for_each(|(code, place)| *code = place);
            let (fours, rest) = codes.as_chunks_mut::<4>();
            fours.iter_mut().for_each(|four| *four = four.map(|place| grid[place as usize]));
            rest.iter_mut().for_each(|code| *code = grid[*code as usize]);
        };
        read(grid, codes);
        if !codes.contains(&VACANT) {
            return;
        }
        // Each is written as if it were new, and the next overwrites it unless it is.
        let (mut unknown, mut count, mut last) = (vec![0; codes.len() + 1], 0, VACANT);
        for (&code, place) in codes.iter().zip(places()) {
            unknown[count] = place;
            count += usize::from((code == VACANT) & (std::mem::replace(&mut last, place) != place));
        }
        let mut known = pairs.len();
        pairs.resize(known + count, 0);
        for &place in &unknown[..count] {
            let slot = &mut grid[place as usize];
            pairs[known] = pack(place >> shift, place & ((1 << shift) - 1));
            let code = (*slot).min(known as u32);
            known += usize::from(std::mem::replace(slot, code) == VACANT);
        }
        pairs.truncate(known);
        read(grid, codes);
    }

    fn fit_grid(&mut self, (left, right): (usize, usize), rows: usize) {
        let shift = right.next_power_of_two().trailing_zeros();
        let size = left.max(1) << shift;
        if shift == self.shift && size <= self.grid.len() {
            return;
        }
        // Slower to leave the grid than to enter it, so that neither happens often.
        let slack = if self.grid.is_empty() { 8 } else { 32 };
        if size > (slack * (self.count() + rows)).min(1 << 31) {
            self.grid = Vec::new();
            return;
        }
        if self.grid.is_empty() || shift != self.shift {
            let mut grid = vec![VACANT; size];
            for (code, (left, right)) in self.iter().enumerate() {
                grid[(left as usize) << shift | right as usize] = code as u32;
            }
            (self.grid, self.shift) = (grid, shift);
            self.coder.forget_slots();
        }
        self.grid.resize(size, VACANT);
    }
}

#[inline(always)]
fn pack(left: u32, right: u32) -> u64 {
    u64::from(left) << 32 | u64::from(right)
}
