//! Puts rows in order: by a dense code, or by value.

use std::ops::Range;

use arrow::array::ArrayRef;
use arrow::compute::SortOptions;
use arrow::row::{Row, RowConverter, SortField};

use crate::{Result, parallel, runs};

/// Rows gathered by a dense code, in their first order within each group.
#[derive(Clone)]
pub struct Groups {
    pub rows: Vec<u32>,
    /// Group `i` is `rows[starts[i]..starts[i + 1]]`.
    pub starts: Vec<u32>,
}

impl Groups {
    /// A counting sort of `codes`, which are less than `count`.
    #[inline(always)]
    pub fn new(codes: impl ExactSizeIterator<Item = u32> + Clone, count: usize) -> Self {
        let mut starts = vec![0u32; count + 1];
        let cursors = &mut starts[1..];
        codes.clone().for_each(|code| cursors[code as usize] += 1);
        let mut total = 0;
        for cursor in cursors.iter_mut() {
            total += std::mem::replace(cursor, total);
        }
        let mut rows = vec![0; codes.len()];
        // Where codes repeat, a cursor is read only once the last write's place is known. Taking
        // several places before writing to any hides that wait.
        let mut place =
            |code: u32| (cursors[code as usize], cursors[code as usize] += 1).0 as usize;
        let (mut codes, mut row) = (codes, 0..);
        for _ in 0..rows.len() / 8 {
            let mut places = [0; 8];
            for at in &mut places {
                *at = place(codes.next().unwrap_or_default());
            }
            places.into_iter().zip(&mut row).for_each(|(at, row)| rows[at] = row);
        }
        codes.zip(row).for_each(|(code, row)| rows[place(code)] = row);
        Self { rows, starts }
    }

    /// The runs of equal `codes` as groups, and the code of each.
    pub fn of_runs(codes: &[u32]) -> (Self, Vec<u32>) {
        let mut starts = Vec::new();
        let rest = runs::take_while_long(0..codes.len(), 16, |rows| {
            starts.push(rows.start as u32);
            Some(runs::length(&codes[rows]))
        });
        let mut count = starts.len();
        starts.resize(count + codes.len() - rest + 1, 0);
        let mut last = None;
        for (&code, at) in codes[rest..].iter().zip(rest as u32..) {
            starts[count] = at;
            count += usize::from(last.replace(code) != Some(code));
        }
        starts[count] = codes.len() as u32;
        starts.truncate(count + 1);
        let firsts = starts[..count].iter().map(|&start| codes[start as usize]).collect();
        (Self { rows: (0..codes.len() as u32).collect(), starts }, firsts)
    }

    /// Drops the empty groups, and gives the numbers of the others, counted from `first`.
    pub fn drop_empty(&mut self, first: u32) -> Vec<u32> {
        let (mut numbers, mut count, mut start) = (vec![0; self.count()], 0, 0);
        for group in 0..numbers.len() {
            let end = self.starts[group + 1];
            (numbers[count], self.starts[count + 1]) = (first + group as u32, end);
            (count, start) = (count + usize::from(end > start), end);
        }
        numbers.truncate(count);
        self.starts.truncate(count + 1);
        numbers
    }

    pub fn count(&self) -> usize {
        self.starts.len() - 1
    }

    /// Where some consecutive groups are in `rows`.
    pub fn span(&self, groups: Range<usize>) -> Range<usize> {
        self.starts[groups.start] as usize..self.starts[groups.end] as usize
    }

    pub fn get(&self, group: usize) -> &[u32] {
        &self.rows[self.span(group..group + 1)]
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u32]> {
        (0..self.count()).map(|group| self.get(group))
    }
}

/// Rows that one task converts, and about as many as one sorts.
const RUN: usize = 1 << 16;

/// The stable order of `rows` rows by the values of `columns`, with NaN and then null last.
/// Floats must be [canonical](crate::arrays::canonical_floats).
pub fn sorted_order(columns: &[ArrayRef], rows: usize) -> Result<Vec<u32>> {
    let ascending = SortOptions { descending: false, nulls_first: false };
    sorted_order_by(columns, &vec![ascending; columns.len()], rows)
}

/// As [`sorted_order`], with options for each column.
pub fn sorted_order_by(
    columns: &[ArrayRef],
    options: &[SortOptions],
    rows: usize,
) -> Result<Vec<u32>> {
    if columns.is_empty() || rows < 2 {
        return Ok((0..rows as u32).collect());
    }
    let field = |(column, options): (&ArrayRef, &SortOptions)| {
        SortField::new_with_options(column.data_type().clone(), *options)
    };
    let converter = RowConverter::new(columns.iter().zip(options).map(field).collect())?;
    let runs = parallel::map(parallel::ranges(0..rows, RUN), rows, |run| {
        let slices: Vec<_> =
            columns.iter().map(|column| column.slice(run.start, run.len())).collect();
        Ok(converter.convert_columns(&slices)?)
    })?;
    let key = |row: u32| runs[row as usize / RUN].row(row as usize % RUN);

    // A sample sort: each part lies between two splitters, so sorted parts need no merge.
    let mut sample: Vec<(Row, u32)> =
        (0..rows as u32).step_by(RUN / 64).map(|row| (key(row), row)).collect();
    sample.sort_unstable();
    let splitters: Vec<_> = sample.into_iter().skip(32).step_by(32).collect();
    let parts = parallel::map(runs.iter().zip((0..).step_by(RUN)), rows, |(run, start)| {
        let part_of = |row| splitters.partition_point(|splitter| *splitter <= row) as u32;
        let parts: Vec<u32> = run.iter().zip(start..).map(part_of).collect();
        Ok(Groups::new(parts.iter().copied(), splitters.len() + 1))
    })?;
    let sorted = parallel::map(0..=splitters.len(), rows, |part| {
        let members = parts.iter().zip((0..).step_by(RUN)).flat_map(|(run, start): (_, u32)| {
            run.get(part).iter().map(move |row| (key(start + row).data(), start + row))
        });
        Ok(sort_by_bytes(members.collect()))
    })?;
    Ok(sorted.concat())
}

/// Sorts by the first word in which the keys differ, and compares whole keys only on a tie.
fn sort_by_bytes(rows: Vec<(&[u8], u32)>) -> Vec<u32> {
    let first = rows.first().map_or(&[][..], |row| row.0);
    let shared =
        |limit, key: &[u8]| first[..limit].iter().zip(key).take_while(|(a, b)| a == b).count();
    let skip = rows.iter().fold(first.len(), |limit, row| shared(limit, row.0));
    let word = |key: &[u8]| {
        (skip..skip + 8).fold(0, |word, at| word << 8 | u64::from(*key.get(at).unwrap_or(&0)))
    };
    let mut order: Vec<(u64, u32)> =
        rows.iter().zip(0..).map(|(row, at)| (word(row.0), at)).collect();
    order.sort_unstable_by_key(|entry| entry.0);
    for ties in order.chunk_by_mut(|a, b| a.0 == b.0) {
        ties.sort_unstable_by_key(|entry| rows[entry.1 as usize]);
    }
    order.into_iter().map(|entry| rows[entry.1 as usize].1).collect()
}

/// The first position in `codes` of each of the `new` codes, which come in first-seen order.
pub fn first_positions(codes: &[u32], new: Range<usize>) -> Vec<u32> {
    if 12 * new.len() < codes.len() {
        let mut at = 0;
        let find = |new| {
            // A fold has no early exit, so it is vectorised.
            let lacks =
                |codes: &&[u32; 16]| codes.iter().fold(true, |all, &code| all & (code != new));
            at += 16 * codes[at..].as_chunks().0.iter().take_while(lacks).count();
            at += codes[at..].iter().position(|&code| code == new)?;
            Some(at as u32)
        };
        return (new.start as u32..new.end as u32).map_while(find).collect();
    }
    // With so many, it is quicker to note every row, and have earlier ones overwrite it.
    let mut positions = vec![0; new.len() + 1];
    for (at, &code) in codes.iter().enumerate().rev() {
        positions[(code as usize).wrapping_sub(new.start).min(new.len())] = at as u32;
    }
    positions.truncate(new.len().min(codes.len()));
    positions
}
