//! Dense codes for the distinct rows of several plain key arrays.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, UInt32Array, UInt64Array};
use arrow::buffer::BooleanBuffer;
use arrow::compute::take;

use super::bytes::{ByteKeys, ByteStore, Bytes, Window};
use super::coder::{Coder, Keys};
use super::memo::Memo;
use super::plain::{Visitor, visit};
use super::store::Store;
use super::{BLOCK, Codec, Pairs};
use crate::{Result, interrupt, parallel};

/// Numbers keys from 0 in first-seen order. With no columns there is one key, from the start.
#[derive(Clone)]
pub struct KeyTable {
    columns: Vec<Column>,
    /// `joins[i]` pairs the code of columns `0..=i` with the code of column `i + 1`.
    joins: Vec<Pairs>,
}

impl KeyTable {
    pub fn new(codecs: &[Codec]) -> Self {
        let column = |codec: &Codec| match codec.is_word() {
            true => Column::Words(Coder::default()),
            false => Column::Bytes(Coder::default(), Memo::default()),
        };
        let joins = vec![Pairs::default(); codecs.len().saturating_sub(1)];
        Self { columns: codecs.iter().map(column).collect(), joins }
    }

    pub fn count(&self) -> usize {
        self.joins
            .last()
            .map_or_else(|| self.columns.first().map_or(1, Column::count), Pairs::count)
    }

    /// The first and last key, if the keys are single numbers that have come in ascending order.
    pub fn ascending_range(&self) -> Option<(i64, i64)> {
        if let [Column::Words(coder)] = self.columns.as_slice() {
            coder.ascending_range()
        } else {
            None
        }
    }

    /// About how much memory the table holds.
    pub fn bytes(&self) -> usize {
        let joins = self.joins.iter().map(|pairs| 16 * pairs.count());
        self.columns.iter().map(Column::bytes).chain(joins).sum()
    }

    /// Asks for the memory that lookups read.
    pub fn prefetch(&self) {
        self.columns.iter().for_each(|column| match column {
            Column::Words(coder) => coder.prefetch(),
            Column::Bytes(coder, _) => coder.prefetch(),
        });
    }

    pub fn codes(&mut self, columns: &[ArrayRef], rows: Range<usize>) -> Result<Vec<u32>> {
        let mut codes = vec![0; rows.len()];
        self.encode(columns, rows.start, &mut codes).map(|()| codes)
    }

    /// Writes the codes of the rows from `start` on.
    pub fn encode(&mut self, columns: &[ArrayRef], start: usize, codes: &mut [u32]) -> Result<()> {
        let Some((first, others)) = self.columns.split_first_mut() else {
            codes.fill(0);
            return Ok(());
        };
        let mut scratch = vec![0; if others.is_empty() { 0 } else { 2 * codes.len().min(BLOCK) }];
        for (rows, codes) in
            parallel::ranges(start..start + codes.len(), BLOCK).zip(codes.chunks_mut(BLOCK))
        {
            if (rows.start - start + BLOCK).is_multiple_of(64 * BLOCK) {
                interrupt::check()?;
            }
            first.encode(&columns[0], rows.clone(), codes);
            let mut count = first.count();
            for ((column, join), array) in others.iter_mut().zip(&mut self.joins).zip(&columns[1..])
            {
                let (left, right) = scratch[..2 * rows.len()].split_at_mut(rows.len());
                left.copy_from_slice(codes);
                column.encode(array, rows.clone(), right);
                join.encode(left, right, (count, column.count()), codes);
                count = join.count();
            }
        }
        Ok(())
    }

    /// The key of each code, as a plain array for each column.
    pub fn keys(&self) -> Result<Vec<ArrayRef>> {
        let mut keys: Vec<ArrayRef> = self.columns.iter().map(Column::to_array).collect();
        if self.joins.is_empty() {
            return Ok(keys);
        }
        let mut codes: Vec<u32> = (0..self.count() as u32).collect();
        for (join, key) in self.joins.iter().zip(&mut keys[1..]).rev() {
            let right: Vec<u32>;
            (codes, right) = codes.iter().map(|&code| join.get(code as usize)).unzip();
            *key = take(key, &UInt32Array::from(right), None)?;
        }
        keys[0] = take(&keys[0], &UInt32Array::from(codes), None)?;
        Ok(keys)
    }
}

#[derive(Clone)]
enum Column {
    Words(Coder<Vec<u64>>),
    Bytes(Coder<ByteStore>, Memo),
}

impl Column {
    fn count(&self) -> usize {
        match self {
            Self::Words(coder) => coder.count(),
            Self::Bytes(coder, _) => coder.count(),
        }
    }

    fn bytes(&self) -> usize {
        match self {
            Self::Words(_) => 16 * self.count(),
            Self::Bytes(coder, _) => 8 * self.count() + coder.store.bytes(),
        }
    }

    fn to_array(&self) -> ArrayRef {
        match self {
            Self::Words(coder) => {
                Arc::new(UInt64Array::new(coder.store.clone().into(), coder.nulls()))
            }
            Self::Bytes(coder, _) => Arc::new(coder.store.to_array(coder.nulls())),
        }
    }

    fn encode(&mut self, array: &dyn Array, rows: Range<usize>, codes: &mut [u32]) {
        let nulls = array.nulls().filter(|nulls| nulls.null_count() > 0);
        let nulls = nulls.map(|nulls| nulls.slice(rows.start, rows.len()));
        let valid =
            nulls.as_ref().filter(|nulls| nulls.null_count() > 0).map(|nulls| nulls.inner());
        visit(array, rows, Encode { column: self, valid, codes });
    }
}

struct Encode<'a> {
    column: &'a mut Column,
    valid: Option<&'a BooleanBuffer>,
    codes: &'a mut [u32],
}

impl Visitor for Encode<'_> {
    #[inline(never)]
    fn words<W: Copy + Into<u64>>(self, keys: &[W]) {
        let Column::Words(coder) = self.column else { unreachable!("a codec has one plain form") };
        coder.encode(move |row: usize| keys[row].into(), self.valid, self.codes);
    }

    #[inline(never)]
    fn bytes<'a>(self, keys: ByteKeys<impl Window<'a>, impl Bytes<'a>>) {
        let Column::Bytes(coder, memo) = self.column else {
            unreachable!("a codec has one plain form")
        };
        let (heads, rows) = (coder.store.heads(), self.codes.len());
        if self.valid.is_none() && keys.whole_head(0).is_some() && memo.fit(heads, coder.null, rows)
        {
            coder.make_room(rows);
            let find = |rows: Range<usize>, codes: &mut [u32]| {
                rows.zip(codes).for_each(|(row, code)| *code = coder.code_of(keys.key(row)))
            };
            return memo.encode(keys.window, find, self.codes);
        }
        coder.encode(keys, self.valid, self.codes);
    }
}

/// The first position in `codes` of each of the `new` codes, which come in first-seen order.
pub fn first_positions(codes: &[u32], new: Range<usize>) -> Vec<u32> {
    if 12 * new.len() < codes.len() {
        let mut codes = codes.iter().zip(0..);
        return new.filter_map(|new| Some(codes.find(|row| *row.0 == new as u32)?.1)).collect();
    }
    // With so many, it is quicker to note every row, and have later ones overwrite it.
    let (mut positions, mut found) = (vec![0; new.len() + 1], 0);
    for (&code, at) in codes.iter().zip(0..) {
        positions[found] = at;
        found += usize::from((code as usize).wrapping_sub(new.start) == found);
    }
    positions.truncate(found);
    positions
}
