//! Drops the repeats within each group of values.
//!
//! No loop ends with a group, which would cost more than the few values that most have.

use std::hash::BuildHasher;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, UInt64Array};
use arrow::datatypes::{DataType, UInt64Type};
use foldhash::fast::FixedState;

use crate::arrays::cast;
use crate::keys::{BLOCK, Codec, Grouper, Groups};
use crate::{Result, interrupt, parallel};

/// Values that are closer than this to the first need no hash.
const NARROW: u64 = 1 << 17;

/// The first row of each distinct value in each group. A group's rows ascend.
pub fn first_rows(values: &ArrayRef, Groups { mut rows, mut starts }: Groups) -> Result<Groups> {
    let words = words(values)?;
    let words = words.as_primitive::<UInt64Type>().values().as_ref();
    let mut seen =
        Seen::new(words, starts.windows(2).map(|ends| ends[1] - ends[0]).max().unwrap_or(0));
    // First where each group starts, and then how many rows are kept before each position.
    let mut marks = vec![0; rows.len() + 1];
    starts.iter().for_each(|&start| marks[start as usize] = start);
    let (mut kept, mut start) = (0, 0);
    let (mut grouped, mut is_new) = (Vec::with_capacity(rows.len()), [false; BLOCK]);
    for block in parallel::ranges(0..rows.len(), BLOCK) {
        interrupt::check_at(4 * block.end - 1)?;
        grouped.extend(rows[block.clone()].iter().map(|&row| words[row as usize]));
        start = seen.insert(&grouped, &marks[block.clone()], start, &mut is_new);
        // Moving rows up in the same loop would make each lookup wait for the one before.
        for (at, &is_new) in block.zip(&is_new) {
            (marks[at], rows[kept]) = (kept as u32, rows[at]);
            kept += usize::from(is_new);
        }
    }
    marks[rows.len()] = kept as u32;
    starts.iter_mut().for_each(|start| *start = marks[*start as usize]);
    rows.truncate(kept);
    Ok(Groups { rows, starts })
}

/// One more than the last position of each value. That of an earlier group counts as vacant.
struct Seen {
    slots: Vec<u32>,
    /// The value in the first slot, if values are their own slots.
    least: Option<u64>,
}

impl Seen {
    fn new(words: &[u64], longest_group: u32) -> Self {
        // Unlike the least and the greatest, this bound on their distance is vectorised.
        let first = words.first().copied().unwrap_or_default();
        let distances = words.iter().map(|word| word.wrapping_sub(first) as i64);
        let reach = distances.fold(0, |all, distance| all | (distance ^ (distance >> 63)) as u64);
        if reach < NARROW.min(4 * words.len() as u64) {
            let least = Some(first.wrapping_sub(reach + 1));
            return Self { slots: vec![0; 2 * (reach as usize + 1)], least };
        }
        let rows = longest_group as usize;
        let size = (16 * rows).min(rows * 3 / 2 + (1 << 16)).next_power_of_two();
        Self { slots: vec![0; size], least: None }
    }

    /// Enters the last of `words`, one for each of `marks`. Takes and gives the start of the group.
    #[inline(never)]
    fn insert(&mut self, words: &[u64], marks: &[u32], mut start: u32, is_new: &mut [bool]) -> u32 {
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
            while words[held(slots[slot]) as usize] != word {
                slot = (slot + 1) & mask;
            }
            is_new[row] = std::mem::replace(&mut slots[slot], at + 1) <= start;
        }
        start
    }
}

/// A uint64 for each value, the same only for equal ones.
fn words(values: &ArrayRef) -> Result<ArrayRef> {
    let codec = Codec::by_value(values.data_type())?;
    if codec.is_word() && values.logical_null_count() == 0 {
        return cast(&codec.encode_values(values)?, &DataType::UInt64);
    }
    let codes = Grouper::new(std::slice::from_ref(values.data_type()))?
        .codes(std::slice::from_ref(values), values.len())?;
    Ok(Arc::new(UInt64Array::from_iter_values(codes.into_iter().map(u64::from))))
}
