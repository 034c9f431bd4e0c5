//! Puts the rows of several shards in the result's order.

use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, new_null_array};
use arrow::buffer::BooleanBuffer;

use super::program::Program;
use super::shard::Shard;
use crate::gather::gather;
use crate::keys::{Groups, sorted_order};
use crate::pick::pick_values;
use crate::{Result, interrupt, parallel};

/// A shard, and a row of it.
pub type RowRef = (u32, u32);

fn all_rows(shards: &[&Shard]) -> Result<Vec<RowRef>> {
    parallel::fill(shards.iter().map(|shard| shard.keys.count()).zip(0..), |shard, room| {
        let rows = parallel::zeroed(room);
        rows.iter_mut().zip(0..).for_each(|(place, row)| *place = (shard, row));
        Ok(rows)
    })
}

/// By each key's first row in the input, which has `input_rows` rows.
pub fn first_seen(shards: &[&Shard], input_rows: u64) -> Result<Vec<RowRef>> {
    let rows: usize = shards.iter().map(|shard| shard.keys.count()).sum();
    let ends = shards.iter().flat_map(|shard| [shard.first_rows.first(), shard.first_rows.last()]);
    if ends.flatten().is_sorted()
        && !parallel::map(shards, rows / 16, |shard| Ok(shard.first_rows.is_sorted()))?
            .contains(&false)
    {
        return all_rows(shards);
    }
    // Each task takes one range of the input from every shard.
    let shift = (input_rows / (rows as u64 / 16384 + 1)).next_power_of_two().ilog2();
    let ranges = (input_rows >> shift) as usize + 1;
    let by_range = parallel::map(shards, rows, |shard| {
        Ok(Groups::new(shard.first_rows.iter().map(|first| (first >> shift) as u32), ranges))
    })?;
    let count = |range| by_range.iter().map(|groups| groups.get(range).len()).sum();
    parallel::fill((0..ranges).map(|range| (count(range), range)), |range, room| {
        let sorted = parallel::zeroed(room);
        let mut rows: Vec<(u64, RowRef)> = Vec::with_capacity(sorted.len());
        for ((shard, groups), at) in shards.iter().zip(&by_range).zip(0..) {
            let offset = |row: u32| shard.first_rows[row as usize] - ((range as u64) << shift);
            rows.extend(groups.get(range).iter().map(|&row| (offset(row), (at, row))));
        }
        by_distinct_number(rows, 1 << shift, sorted);
        Ok(sorted)
    })
}

/// Sorts by numbers that are all different and less than `bound`.
fn by_distinct_number(mut rows: Vec<(u64, RowRef)>, bound: u64, sorted: &mut [RowRef]) {
    if bound / 256 > rows.len() as u64 {
        rows.sort_unstable_by_key(|row| row.0);
        return sorted.iter_mut().zip(rows).for_each(|(place, row)| *place = row.1);
    }
    // A number's rank is the count of bits before its own.
    let mut words = vec![(0u64, 0u32); bound.div_ceil(64) as usize];
    rows.iter().for_each(|(number, _)| words[*number as usize / 64].0 |= 1 << (number % 64));
    words.iter_mut().fold(0, |before, word| {
        word.1 = before;
        before + word.0.count_ones()
    });
    for (number, row) in rows {
        let (bits, before) = words[number as usize / 64];
        sorted[(before + (bits & ((1 << (number % 64)) - 1)).count_ones()) as usize] = row;
    }
}

/// By value. A shard with fewer keys holds totals, each of which follows the rows that it covers.
pub fn sorted(program: &Program, shards: &[&Shard], keys: &[Vec<ArrayRef>]) -> Result<Vec<RowRef>> {
    let rows = all_rows(shards)?;
    let mut columns = Vec::new();
    for column in program.index() {
        let is_rolled_up = |shard: u32| keys[shard as usize].len() <= column;
        if (0..shards.len() as u32).any(is_rolled_up) {
            let flags = BooleanBuffer::collect_bool(rows.len(), |at| is_rolled_up(rows[at].0));
            columns.push(Arc::new(BooleanArray::from(flags)) as ArrayRef);
        }
        interrupt::check()?;
        let parts = keys.iter().zip(shards).map(|(theirs, shard)| {
            theirs
                .get(column)
                .cloned()
                .unwrap_or_else(|| new_null_array(keys[0][column].data_type(), shard.keys.count()))
        });
        let plain = gather(&Vec::from_iter(parts), &rows, keys[0][column].data_type())?;
        columns.extend(program.sortable(column..column + 1, &[plain])?);
    }
    let order = sorted_order(&columns, rows.len())?;
    parallel::fill(
        order.chunks(parallel::PIECE).map(|piece| (piece.len(), piece)),
        |piece, room| Ok(room.write_copy_of_slice(&pick_values(&rows, piece))),
    )
}
