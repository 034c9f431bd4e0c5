//! Puts the rows of several shards in the result's order.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BooleanArray, new_null_array};
use arrow::buffer::BooleanBuffer;
use arrow::compute::interleave;

use super::program::Program;
use super::shard::Shard;
use crate::arrays::{in_pieces, join};
use crate::keys::{Groups, sorted_order};
use crate::{Result, interrupt, parallel};

/// A shard, and a row of it.
pub type RowRef = (u32, u32);

fn all_rows<'a>(shards: &'a [&Shard]) -> impl Iterator<Item = RowRef> + 'a {
    shards
        .iter()
        .zip(0..)
        .flat_map(|(shard, at)| (0..shard.keys.count() as u32).map(move |row| (at, row)))
}

/// By each key's first row in the input, which has `input_rows` rows.
pub fn first_seen(shards: &[&Shard], input_rows: u64) -> Result<Vec<RowRef>> {
    if shards.iter().flat_map(|shard| &shard.first_rows).is_sorted() {
        return Ok(all_rows(shards).collect());
    }
    // Each task takes one range of the input from every shard.
    let rows: usize = shards.iter().map(|shard| shard.keys.count()).sum();
    let shift = (input_rows / (rows as u64 / 4096 + 1)).next_power_of_two().ilog2();
    let ranges = (input_rows >> shift) as usize + 1;
    let by_range = parallel::map(shards, rows, |shard| {
        Ok(Groups::new(shard.first_rows.iter().map(|first| (first >> shift) as u32), ranges))
    })?;
    let sorted = parallel::map(0..ranges, rows, |range| {
        let mut rows: Vec<(u64, RowRef)> = Vec::new();
        for ((shard, groups), at) in shards.iter().zip(&by_range).zip(0..) {
            let offset = |row: u32| shard.first_rows[row as usize] - ((range as u64) << shift);
            rows.extend(groups.get(range).iter().map(|&row| (offset(row), (at, row))));
        }
        Ok(by_distinct_number(rows, 1 << shift))
    })?;
    Ok(sorted.concat())
}

/// Sorts by numbers that are all different and less than `bound`.
fn by_distinct_number(mut rows: Vec<(u64, RowRef)>, bound: u64) -> Vec<RowRef> {
    if bound / 256 > rows.len() as u64 {
        rows.sort_unstable_by_key(|row| row.0);
        return rows.into_iter().map(|row| row.1).collect();
    }
    // A number's rank is the count of bits before its own.
    let mut words = vec![(0u64, 0u32); bound.div_ceil(64) as usize];
    rows.iter().for_each(|(number, _)| words[*number as usize / 64].0 |= 1 << (number % 64));
    words.iter_mut().fold(0, |before, word| {
        word.1 = before;
        before + word.0.count_ones()
    });
    let mut sorted = vec![(0, 0); rows.len()];
    for (number, row) in rows {
        let (bits, before) = words[number as usize / 64];
        sorted[(before + (bits & ((1 << (number % 64)) - 1)).count_ones()) as usize] = row;
    }
    sorted
}

/// By value. A shard with fewer keys holds totals, each of which follows the rows that it covers.
pub fn sorted(program: &Program, shards: &[&Shard], keys: &[Vec<ArrayRef>]) -> Result<Vec<RowRef>> {
    let rows: Vec<RowRef> = all_rows(shards).collect();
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
        let plain = join(parts.collect())?;
        interrupt::check()?;
        columns.extend(program.sortable(column..column + 1, &[plain])?);
    }
    Ok(sorted_order(&columns, rows.len())?.into_iter().map(|at| rows[at as usize]).collect())
}

/// One column of the index for `rows`, as a plain array that is null where it is rolled up.
pub fn index_column(keys: &[Vec<ArrayRef>], column: usize, rows: &[RowRef]) -> Result<ArrayRef> {
    let shards = || keys.iter().map_while(|keys| keys.get(column)).zip(0..);
    let as_they_lie =
        shards().flat_map(|(keys, shard)| (0..keys.len() as u32).map(move |row| (shard, row)));
    if rows.iter().copied().eq(as_they_lie) {
        return join(shards().map(|shard| shard.0.clone()).collect());
    }
    let null = new_null_array(keys[0][column].data_type(), 1);
    let arrays: Vec<&dyn Array> =
        keys.iter().map(|keys| keys.get(column).unwrap_or(&null).as_ref()).collect();
    let place = |&(shard, row): &RowRef| {
        (shard as usize, if keys[shard as usize].len() > column { row as usize } else { 0 })
    };
    in_pieces(rows.len(), |piece| {
        Ok(interleave(&arrays, &Vec::from_iter(rows[piece].iter().map(place)))?)
    })
}
