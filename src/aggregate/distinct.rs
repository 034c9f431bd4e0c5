//! Drops the repeats within each group of values.

use std::hash::BuildHasher;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, UInt64Array};
use arrow::datatypes::{DataType, UInt64Type};
use foldhash::fast::FixedState;

use crate::arrays::cast;
use crate::keys::{Codec, Grouper, Groups};
use crate::{Result, interrupt};

/// The first row of each distinct value in each group. A group's rows ascend.
pub fn first_rows(values: &ArrayRef, Groups { mut rows, mut starts }: Groups) -> Result<Groups> {
    let words = words(values)?;
    let words = words.as_primitive::<UInt64Type>().values().as_ref();
    let hasher = FixedState::default();
    // Each group gets a table of its own size, which usually fits the fastest cache.
    let mut table: Vec<u32> = Vec::new();
    let (mut kept, mut start) = (0, 0);
    for end in &mut starts[1..] {
        let group = std::mem::replace(&mut start, *end as usize)..*end as usize;
        let mask = (4 * group.len()).min(group.len() * 3 / 2 + (1 << 16)).next_power_of_two() - 1;
        table.clear();
        table.resize(mask + 1, u32::MAX);
        for at in group {
            if at % (1 << 16) == 0 {
                interrupt::check()?;
            }
            let (row, word) = (rows[at], words[rows[at] as usize]);
            let mut slot = hasher.hash_one(word) as usize & mask;
            // A vacant slot compares as the row itself, so that only a collision branches.
            while words[table[slot].min(row) as usize] != word {
                slot = (slot + 1) & mask;
            }
            rows[kept] = row;
            kept += usize::from(table[slot] == u32::MAX);
            table[slot] = row;
        }
        *end = kept as u32;
    }
    rows.truncate(kept);
    Ok(Groups { rows, starts })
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
