//! A shortcut for a busy column of text keys, the commonest kind.
//!
//! Each key is padded to one width and has a place of its own (a perfect hash), so a lookup never
//! probes, and eight rows share one branch. That halves its cost.

use arrow::buffer::BooleanBuffer;

use super::Groups;
use super::bodies::ByteBodies;
use super::coder::Coder;
use super::plain::Layout;
use super::store::Bodies;
use super::vector::{self, GROUP, Lookup, MAX_WORDS, TAIL, WORD};

const MAX_KEYS: usize = 1 << 15;
/// Up to so many keys fall into different places under some seed, with no displacement.
const FEW_KEYS: usize = 220;
/// Once there are nulls, the code of the empty text that most have under them, unless that is a key.
const BLANK: u16 = u16::MAX;
const SEEDS: u64 = 24;
/// Entering a key costs as much as is saved on so many rows, or lost on a group that misses.
const ROWS_PER_KEY: usize = 20;

#[derive(Clone, Default)]
pub struct Memo {
    lookup: Lookup,
    /// How many rows a newer one would have served.
    unserved: usize,
    /// How many keys there were when it was last built, or found not to suit.
    tried: usize,
}

impl Memo {
    /// Writes codes from `start` on while that pays, and gives the first row that is left.
    pub fn encode<'a>(
        &mut self,
        coder: &mut Coder<ByteBodies>,
        keys: impl Layout<'a>,
        codes: &mut [u32],
        start: usize,
    ) -> usize {
        let (mut row, mut misses) = (start, 0);
        while self.lookup.words > 0 && 4 * GROUP * misses < row - start + 64 {
            let end = self.lookup.find(keys, codes, row);
            if coder.null.is_some() && codes[row..end].contains(&BLANK.into()) {
                break;
            }
            row = end;
            if row + GROUP > codes.len() {
                return row;
            }
            coder.look_up(keys, &mut codes[..row + GROUP], row);
            (row, misses) = (row + GROUP, misses + 1);
            self.unserved += 2 * ROWS_PER_KEY;
        }
        self.unserved += codes.len() - row;
        row
    }

    /// Writes the codes of a block with nulls. False unless it knows all that is in the rows.
    pub fn encode_nullable<'a>(
        &mut self,
        coder: &Coder<ByteBodies>,
        keys: impl Layout<'a>,
        valid: &BooleanBuffer,
        codes: &mut [u32],
    ) -> bool {
        let null = coder.null.filter(|_| self.lookup.words > 0);
        let is_done = null.is_some_and(|null| {
            self.lookup.find(keys, codes, 0) == codes.len() && {
                (!valid).set_indices().for_each(|row| codes[row] = null);
                !codes.contains(&BLANK.into())
            }
        });
        self.unserved += if is_done { 0 } else { codes.len() };
        is_done
    }

    /// Whether most of so many keys have come since it was last tried.
    pub fn is_outgrown(&self, keys: usize) -> bool {
        keys > 2 * self.tried
    }

    /// Takes in the keys of `coder`, once the rows so far, or the `coming` ones, have paid for that.
    #[inline]
    pub fn refresh(&mut self, coder: &Coder<ByteBodies>, coming: usize) {
        if self.unserved + coming > ROWS_PER_KEY * coder.count() + 2000 {
            (self.unserved, self.tried) = (0, coder.count());
            self.lookup = build(coder, self.lookup.seed).unwrap_or_default();
        }
    }
}

/// `None` if the keys do not suit.
fn build(coder: &Coder<ByteBodies>, last_seed: u64) -> Option<Lookup> {
    let count = coder.count();
    if !(1..=MAX_KEYS).contains(&count) || !vector::is_available() {
        return None;
    }
    let codes = (0..count as u32).filter(|&code| Some(code) != coder.null);
    let keys = codes.map(|code| (coder.bodies.get(code as usize), code as u16));
    let has_blank = coder.null.is_some() && keys.clone().all(|key| !key.0.is_empty());
    let keys = has_blank.then_some((&[][..], BLANK)).into_iter().chain(keys);
    let fitting = |words: usize| keys.clone().filter(move |key| key.0.len() + TAIL <= words * WORD);
    let words =
        (1..=MAX_WORDS).find(|&words| 64 * fitting(words).count() >= 63 * keys.clone().count())?;
    let mut entries = Vec::with_capacity(count * words);
    fitting(words).for_each(|(key, code)| vector::push_entry(&mut entries, words, key, code));

    let hashes =
        |seed| Vec::from_iter(entries.chunks(words).map(|entry| vector::hash(entry, seed)));
    let sparse = (count * count).next_power_of_two().min(1 << 14);
    let are_apart = |&seed: &u64| {
        let mut taken = vec![false; sparse];
        hashes(seed)
            .iter()
            .all(|&hash| !std::mem::replace(&mut taken[hash as usize % sparse], true))
    };
    let apart = (1..=SEEDS).take_while(|_| count <= FEW_KEYS).find(are_apart);
    // The odd key that finds no place gets another chance under the next seed.
    let seed = apart.unwrap_or(last_seed + 1);
    let hashes = hashes(seed);
    let size = if apart.is_some() { sparse } else { (count * 3 / 2).next_power_of_two() };
    let displacements = if apart.is_some() { Vec::new() } else { displace(&hashes, size) };
    let mut lookup = Lookup::vacant(words, size, seed, displacements);
    // Where two share a place, the one that came first is likely to be the commoner.
    hashes
        .iter()
        .zip(entries.chunks(words))
        .rev()
        .for_each(|(&hash, entry)| lookup.put(hash, entry));
    Some(lookup)
}

/// For each bucket of hashes, a number whose XOR moves them all to free places. The fullest go first.
fn displace(hashes: &[u64], size: usize) -> Vec<u8> {
    let buckets = Groups::new(hashes.iter().map(|&hash| vector::bucket(hash, size) as u32), size);
    let by_size = Groups::new(buckets.starts.windows(2).map(|ends| (ends[1] - ends[0]).min(7)), 8);
    let (mut displacements, mut taken) = (vec![0; size], vec![false; size]);
    for &bucket in by_size.rows[by_size.span(1..8)].iter().rev() {
        let members = buckets.get(bucket as usize);
        let places =
            |by| members.iter().map(move |&key| (hashes[key as usize] as usize ^ by) & (size - 1));
        let by = (0..size.min(256)).find(|&by| !places(by).any(|at| taken[at])).unwrap_or_default();
        places(by).for_each(|at| taken[at] = true);
        displacements[bucket as usize] = by as u8;
    }
    displacements
}
