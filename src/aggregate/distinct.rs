//! Drops the repeats within each group of values.
//!
//! No loop ends with a group, which would cost more than the few values that most have.

use std::hash::BuildHasher;

use arrow::array::{Array, ArrayRef, AsArray, DynComparator, make_comparator};
use arrow::compute::SortOptions;
use arrow::datatypes::{DataType, UInt64Type};
use foldhash::fast::FixedState;

use crate::arrays::cast;
use crate::keys::{BLOCK, Codec, Groups, KeyTable, hash_rows};
use crate::{Result, interrupt, parallel};

/// Values that are closer than this to the first need no hash.
const NARROW: u64 = 1 << 17;
/// So many values show whether they are few enough to be numbered in no time.
const SAMPLE: usize = 1 << 11;

/// The first row of each distinct value in each group. A group's rows ascend.
pub fn first_rows(values: &ArrayRef, groups: Groups) -> Result<Groups> {
    let codec = Codec::by_value(values.data_type())?;
    let plain = [codec.encode_values(values)?];
    let widen = |words: Vec<u32>| Vec::from_iter(words.into_iter().map(u64::from));
    if codec.is_word() && values.logical_null_count() == 0 {
        let words = cast(&plain[0], &DataType::UInt64)?;
        return first_of_words(words.as_primitive::<UInt64Type>().values(), groups, None);
    }
    let mut table = KeyTable::new(&[codec]);
    let sample = table.codes(&plain, 0..values.len().min(SAMPLE))?;
    if table.count() <= SAMPLE * 3 / 4 {
        let rest = table.codes(&plain, sample.len()..values.len())?;
        return first_of_words(&widen([sample, rest].concat()), groups, None);
    }
    let compare = make_comparator(&plain[0], &plain[0], SortOptions::default())?;
    first_of_words(&widen(hash_rows(&plain, values.len())), groups, Some(&compare))
}

/// Equal values have the same word. So may others, if there is a way to `compare` them.
fn first_of_words(
    words: &[u64],
    Groups { rows, mut starts }: Groups,
    compare: Option<&DynComparator>,
) -> Result<Groups> {
    let longest = starts.windows(2).map(|ends| ends[1] - ends[0]).max().unwrap_or(0);
    let narrow = Seen::narrow(words).filter(|_| compare.is_none());
    let (mut seen, mut firsts) =
        (narrow.unwrap_or_else(|| Seen::new(longest)), vec![0; rows.len()]);
    // First where each group starts, and then how many rows are kept before each position.
    let mut marks = vec![0; rows.len() + 1];
    starts.iter().for_each(|&start| marks[start as usize] = start);
    let (mut kept, mut start) = (0, 0);
    let (mut grouped, mut is_new) = (Vec::with_capacity(rows.len()), [false; BLOCK]);
    for block in parallel::ranges(0..rows.len(), BLOCK) {
        interrupt::check_at(4 * block.end - 1)?;
        grouped.extend(rows[block.clone()].iter().map(|&row| words[row as usize]));
        let marked = &marks[block.clone()];
        start = match compare {
            None => seen.insert(&grouped, marked, start, &mut is_new, |_, _| true),
            Some(compare) => seen.insert(&grouped, marked, start, &mut is_new, |a, b| {
                a == b || compare(rows[a] as usize, rows[b] as usize).is_eq()
            }),
        };
        // Moving rows up in the same loop would make each lookup wait for the one before.
        for (at, &is_new) in block.zip(&is_new) {
            (marks[at], firsts[kept]) = (kept as u32, rows[at]);
            kept += usize::from(is_new);
        }
    }
    marks[rows.len()] = kept as u32;
    starts.iter_mut().for_each(|start| *start = marks[*start as usize]);
    firsts.truncate(kept);
    Ok(Groups { rows: firsts, starts })
}

/// One more than the last position of each value. That of an earlier group counts as vacant.
struct Seen {
    slots: Vec<u32>,
    /// The value in the first slot, if values are their own slots.
    least: Option<u64>,
}

impl Seen {
    fn new(longest_group: u32) -> Self {
        let rows = longest_group as usize;
        let size = (16 * rows).min(rows * 3 / 2 + (1 << 16)).next_power_of_two();
        Self { slots: vec![0; size], least: None }
    }

    /// `None` unless the words are close enough to be their own slots.
    fn narrow(words: &[u64]) -> Option<Self> {
        // Unlike the least and the greatest, this bound on their distance is vectorised.
        let first = words.first().copied().unwrap_or_default();
        let distances = words.iter().map(|word| word.wrapping_sub(first) as i64);
        let reach = distances.fold(0, |all, distance| all | (distance ^ (distance >> 63)) as u64);
        (reach < NARROW.min(4 * words.len() as u64)).then(|| Self {
            slots: vec![0; 2 * (reach as usize + 1)],
            least: Some(first.wrapping_sub(reach + 1)),
        })
    }

    /// Enters the last of `words`, one for each of `marks`. Takes and gives the start of the group.
    /// `confirm` says whether two positions with one word have the same value.
    #[inline(never)]
    fn insert(
        &mut self,
        words: &[u64],
        marks: &[u32],
        mut start: u32,
        is_new: &mut [bool],
        confirm: impl Fn(usize, usize) -> bool,
    ) -> u32 {
        let (slots, first) = (self.slots.as_mut_slice(), words.len() - marks.len());
        let (new, is_new) = (&words[first..][..marks.len()], &mut is_new[..marks.len()]);
        if let Some(least) = self.least {
            for row in 0..marks.len() {
                let slot = &mut slots[new[row].wrapping_sub(least) as usize];
                start = start.max(marks[row]);
                is_new[row] = std::mem::replace(slot, (first + row + 1) as u32) <= start;
            }
            return start;
        }
        let mask = slots.len() - 1;
        for row in 0..marks.len() {
            let (at, word) = ((first + row) as u32, new[row]);
            start = start.max(marks[row]);
            let mut slot = FixedState::default().hash_one(word) as usize & mask;
            // A vacant slot compares as the row itself, so that only a collision branches.
            let held = |slot: u32| std::hint::select_unpredictable(slot > start, slot, at + 1) - 1;
            let is_same =
                |other: u32| words[other as usize] == word && confirm(other as usize, at as usize);
            while !is_same(held(slots[slot])) {
                slot = (slot + 1) & mask;
            }
            is_new[row] = std::mem::replace(&mut slots[slot], at + 1) <= start;
        }
        start
    }
}
