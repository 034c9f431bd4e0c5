//! Dense codes for the distinct rows of several plain key arrays.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, UInt32Array, UInt64Array};
use arrow::buffer::BooleanBuffer;
use bytemuck::Pod;

use super::bodies::ByteBodies;
use super::coder::Coder;
use super::memo::Memo;
use super::plain::{Layout, Visitor, visit};
use super::store::{NoBodies, Rank};
use super::{BLOCK, Codec, Pairs};
use crate::pick::pick;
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

    /// The first and last value of the first column, if its values have never gone down.
    pub fn ascending_range(&self) -> Option<(Rank<'_>, Rank<'_>)> {
        match self.columns.first()? {
            Column::Words(coder) => coder.ascending_range(),
            Column::Bytes(coder, _) => coder.ascending_range(),
        }
    }

    /// About how much memory the table holds.
    pub fn bytes(&self) -> usize {
        let joins = self.joins.iter().map(|pairs| 16 * pairs.count());
        self.columns.iter().map(Column::bytes).chain(joins).sum()
    }

    /// Makes room for `scale` times as many keys as `sample` has, which is of the same columns.
    pub fn reserve_like(&mut self, sample: &Self, scale: f64) {
        for columns in self.columns.iter_mut().zip(&sample.columns) {
            match columns {
                (Column::Words(ours), Column::Words(theirs)) => ours.reserve_like(theirs, scale),
                (Column::Bytes(ours, _), Column::Bytes(theirs, _)) => {
                    ours.reserve_like(theirs, scale)
                }
                _ => {}
            }
        }
        self.joins
            .iter_mut()
            .zip(&sample.joins)
            .for_each(|(ours, theirs)| ours.reserve_like(theirs, scale));
    }

    /// Gets ready for so many `rows` of the keys that it has.
    pub fn prepare_for(&mut self, rows: usize) {
        for column in &mut self.columns {
            if let Column::Bytes(coder, memo) = column {
                memo.refresh(coder, rows);
            }
        }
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
        let end = start + codes.len();
        for (rows, codes) in parallel::ranges(start..end, BLOCK).zip(codes.chunks_mut(BLOCK)) {
            if (rows.start - start + BLOCK).is_multiple_of(64 * BLOCK) {
                interrupt::check()?;
            }
            let mut known = first.count();
            first.encode(&columns[0], rows.clone(), end - rows.end, codes);
            let mut count = first.count();
            for ((column, join), array) in others.iter_mut().zip(&mut self.joins).zip(&columns[1..])
            {
                let (left, right) = scratch[..2 * rows.len()].split_at_mut(rows.len());
                column.encode(array, rows.clone(), end - rows.end, right);
                let joined = join.count();
                if !join.add_if_implied(codes, right, known, count) {
                    left.copy_from_slice(codes);
                    join.encode(left, right, (count, column.count()), codes);
                }
                (known, count) = (joined, join.count());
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
            let right: Vec<u32> = codes.iter().map(|&code| join.get(code as usize).1).collect();
            codes.iter_mut().for_each(|code| *code = join.get(*code as usize).0);
            *key = pick(key, &UInt32Array::from(right))?;
        }
        keys[0] = pick(&keys[0], &UInt32Array::from(codes))?;
        Ok(keys)
    }
}

#[derive(Clone)]
enum Column {
    Words(Coder<NoBodies>),
    Bytes(Coder<ByteBodies>, Memo),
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
            Self::Bytes(coder, _) => 24 * self.count() + coder.bodies.bytes(),
        }
    }

    fn to_array(&self) -> ArrayRef {
        match self {
            Self::Words(coder) => {
                Arc::new(UInt64Array::new(coder.heads.clone().into(), coder.nulls()))
            }
            Self::Bytes(coder, _) => Arc::new(coder.bodies.to_array(coder.nulls())),
        }
    }

    fn encode(&mut self, array: &dyn Array, rows: Range<usize>, coming: usize, codes: &mut [u32]) {
        let nulls = array.nulls().filter(|nulls| nulls.null_count() > 0);
        let nulls = nulls.map(|nulls| nulls.slice(rows.start, rows.len()));
        let valid =
            nulls.as_ref().filter(|nulls| nulls.null_count() > 0).map(|nulls| nulls.inner());
        visit(array, rows, Encode { column: self, valid, codes, coming });
    }
}

struct Encode<'a> {
    column: &'a mut Column,
    valid: Option<&'a BooleanBuffer>,
    codes: &'a mut [u32],
    /// How many rows follow.
    coming: usize,
}

impl Visitor for Encode<'_> {
    #[inline(never)]
    fn words<W: Pod + Into<u64>>(self, keys: &[W]) {
        let Column::Words(coder) = self.column else { unreachable!("a codec has one plain form") };
        coder.encode(keys, self.valid, self.codes);
    }

    #[inline(never)]
    fn bytes<'a>(self, keys: impl Layout<'a>) {
        let Column::Bytes(coder, memo) = self.column else {
            unreachable!("a codec has one plain form")
        };
        if self.valid.is_some_and(|valid| memo.encode_nullable(coder, keys, valid, self.codes)) {
            return;
        }
        let known = coder.count();
        let start = coder.encode_patterns(keys, self.valid, self.codes);
        let start = memo.encode(coder, keys, self.codes, start);
        coder.look_up(keys, self.codes, start);
        // Once new keys are rare, the rows to come are likely to repeat the known ones.
        let has_settled =
            start < self.codes.len() / 2 && 256 * (coder.count() - known) < self.codes.len();
        let counts_ahead = has_settled && memo.is_outgrown(coder.count());
        memo.refresh(coder, if counts_ahead { self.coming } else { 0 });
    }
}
