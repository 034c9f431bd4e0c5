//! Puts rows in order by value.

use arrow::array::ArrayRef;
use arrow::compute::SortOptions;
use arrow::row::{RowConverter, SortField};

use super::Groups;
use crate::{Result, parallel};

/// Rows that one task converts, and about as many as one sorts.
const RUN: usize = 1 << 16;
/// Only so many of the keys' bytes are searched for those that differ.
const SEARCHED_BYTES: usize = 128;
/// Fewer rows with one word are sorted by their whole keys.
const MANY_TIES: usize = 32;

/// A row, after a word that sorts as its key does, except that it may tie with others.
type Entry = (u64, u32);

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
    let key = |row: u32| runs[row as usize / RUN].row(row as usize % RUN).data();
    let differing = parallel::map(&runs, rows, |run| {
        Ok(differing_bytes(key(0), run.iter().map(|row| row.data())))
    })?;
    let word = word_of(&differing);

    // A sample sort: each part lies between two splitters, so sorted parts need no merge.
    let mut sample: Vec<_> =
        (0..rows as u32).step_by(RUN / 64).map(|row| (word(key(row)), row)).collect();
    sort(&mut sample, &key, false);
    let (words, splitters): (Vec<_>, Vec<_>) = sample.into_iter().skip(32).step_by(32).unzip();
    let part_of = |&(word, row): &Entry| {
        let less = words.partition_point(|&other| other < word);
        if words.get(less) != Some(&word) {
            return less as u32;
        }
        let tied = &splitters[less..words.partition_point(|&other| other <= word)];
        (less + tied.partition_point(|&other| (key(other), other) <= (key(row), row))) as u32
    };
    let parts = parallel::map(runs.iter().zip((0..).step_by(RUN)), rows, |(run, start)| {
        let entries: Vec<Entry> = run.iter().map(|row| word(row.data())).zip(start..).collect();
        let parts: Vec<u32> = entries.iter().map(part_of).collect();
        Ok((entries, Groups::new(parts.iter().copied(), splitters.len() + 1)))
    })?;
    let len = |part| parts.iter().map(|run| run.1.get(part).len()).sum();
    parallel::fill((0..=splitters.len()).map(|part| (len(part), part)), |part, room| {
        let mut entries = Vec::with_capacity(room.len());
        for (run, groups) in &parts {
            entries.extend(groups.get(part).iter().map(|&at| run[at as usize]));
        }
        sort(&mut entries, &key, true);
        let sorted = parallel::zeroed(room);
        sorted.iter_mut().zip(entries).for_each(|(row, entry)| *row = entry.1);
        Ok(sorted)
    })
}

/// A stable sort by key. With `refines`, many rows that tie first get words of their own.
fn sort<'a>(entries: &mut [Entry], key: &impl Fn(u32) -> &'a [u8], refines: bool) {
    entries.sort_by_key(|entry| entry.0);
    for ties in entries.chunk_by_mut(|a, b| a.0 == b.0).filter(|ties| ties.len() > 1) {
        if refines && ties.len() >= MANY_TIES {
            let word =
                word_of(&[differing_bytes(key(ties[0].1), ties.iter().map(|tie| key(tie.1)))]);
            ties.iter_mut().for_each(|tie| tie.0 = word(key(tie.1)));
            sort(ties, key, false);
        } else {
            ties.sort_by_key(|tie| key(tie.1));
        }
    }
}

/// For each of the first bytes of `first`, the bits in which one of `keys` differs from it.
fn differing_bytes<'a>(first: &[u8], keys: impl Iterator<Item = &'a [u8]>) -> Vec<u8> {
    let mut differing = vec![0; first.len().min(SEARCHED_BYTES)];
    for key in keys {
        differing.iter_mut().zip(first.iter().zip(key)).for_each(|(bits, (a, b))| *bits |= a ^ b);
    }
    differing
}

/// Makes a word of a key's first eight bytes, leaving out those that nowhere are `differing`.
fn word_of(differing: &[Vec<u8>]) -> impl Fn(&[u8]) -> u64 + use<> {
    let mut places = (0..).filter(|&at| differing.iter().any(|bits| bits.get(at) != Some(&0)));
    let places: [usize; 8] = std::array::from_fn(|_| places.next().unwrap_or_default());
    move |key| places.iter().fold(0, |word, &at| word << 8 | u64::from(*key.get(at).unwrap_or(&0)))
}
