//! Drops the repeats within each group of values.

use std::hash::BuildHasher;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, UInt64Array};
use arrow::datatypes::{DataType, UInt64Type};
use foldhash::fast::FixedState;

use crate::arrays::cast;
use crate::keys::{BLOCK, Codec, Grouper, Groups};
use crate::{Result, interrupt, parallel};

/// Values that span less than this need no hash.
const NARROW: u64 = 1 << 17;

/// The first row of each distinct value in each group. A group's rows ascend.
pub fn first_rows(values: &ArrayRef, groups: Groups) -> Result<Groups> {
    let words = words(values)?;
    let words = words.as_primitive::<UInt64Type>().values().as_ref();
    let extend =
        |(least, greatest): (i64, i64), &word| (least.min(word as i64), greatest.max(word as i64));
    let (least, greatest) = words.iter().fold((i64::MAX, i64::MIN), extend);
    let span = greatest.abs_diff(least);
    if span < NARROW.min(8 * words.len() as u64) {
        return retain(
            groups,
            Marks { words, least: least as u64, groups: vec![0; span as usize + 1], group: 0 },
        );
    }
    retain(groups, Table { words, rows: Vec::new() })
}

/// The values of one group so far.
trait Seen {
    fn start_group(&mut self, rows: usize);
    /// Whether a row's value is new.
    fn insert(&mut self, row: u32) -> bool;
}

fn retain(Groups { mut rows, mut starts }: Groups, mut seen: impl Seen) -> Result<Groups> {
    let (mut kept, mut start, mut marks) = (0, 0, [(0, false); BLOCK]);
    for end in &mut starts[1..] {
        let group = std::mem::replace(&mut start, *end as usize)..*end as usize;
        seen.start_group(group.len());
        for block in parallel::ranges(group, BLOCK) {
            if block.len() == BLOCK {
                interrupt::check()?;
            }
            // Moving rows up in the same loop would make each lookup wait for the one before.
            let marked = rows[block.clone()].iter().zip(&mut marks);
            marked.for_each(|(&row, mark)| *mark = (row, seen.insert(row)));
            for &(row, is_new) in &marks[..block.len()] {
                rows[kept] = row;
                kept += usize::from(is_new);
            }
        }
        *end = kept as u32;
    }
    rows.truncate(kept);
    Ok(Groups { rows, starts })
}

/// For each value of a narrow range, the last group that had it.
struct Marks<'a> {
    words: &'a [u64],
    least: u64,
    groups: Vec<u32>,
    group: u32,
}

impl Seen for Marks<'_> {
    fn start_group(&mut self, _: usize) {
        self.group += 1;
    }

    #[inline(always)]
    fn insert(&mut self, row: u32) -> bool {
        let at = self.words[row as usize].wrapping_sub(self.least) as usize;
        std::mem::replace(&mut self.groups[at], self.group) != self.group
    }
}

/// A hash table of rows. Each group gets one of its own size, which usually fits the fastest cache.
struct Table<'a> {
    words: &'a [u64],
    rows: Vec<u32>,
}

impl Seen for Table<'_> {
    fn start_group(&mut self, rows: usize) {
        self.rows.clear();
        self.rows.resize((4 * rows).min(rows * 3 / 2 + (1 << 16)).next_power_of_two(), u32::MAX);
    }

    #[inline(always)]
    fn insert(&mut self, row: u32) -> bool {
        let (word, mask) = (self.words[row as usize], self.rows.len() - 1);
        let mut slot = FixedState::default().hash_one(word) as usize & mask;
        // A vacant slot compares as the row itself, so that only a collision branches.
        while self.words[self.rows[slot].min(row) as usize] != word {
            slot = (slot + 1) & mask;
        }
        std::mem::replace(&mut self.rows[slot], row) == u32::MAX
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
