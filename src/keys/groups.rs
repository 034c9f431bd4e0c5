//! Gathers rows by a dense code.

use std::ops::Range;

use crate::runs;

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
