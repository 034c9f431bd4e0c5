//! The rows that an expression runs on.

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, UInt64Array, new_null_array};
use arrow::buffer::BooleanBuffer;
use arrow::compute::{concat, take};

use super::operand::Operand;
use crate::Result;
use crate::types::decode;

/// Some rows of a batch. A column is copied down to them only when it is read.
pub(super) struct Rows<'a> {
    columns: Columns<'a>,
    /// The positions of the rows in `columns`, unless they are all of them.
    chosen: Option<UInt64Array>,
    count: usize,
}

#[derive(Clone, Copy)]
enum Columns<'a> {
    Batch(&'a [ArrayRef]),
    /// What stands in for the only column that the expression reads.
    Only(&'a ArrayRef),
}

impl<'a> Rows<'a> {
    pub fn of(batch: &'a RecordBatch) -> Self {
        Self { columns: Columns::Batch(batch.columns()), chosen: None, count: batch.num_rows() }
    }

    /// One row without columns.
    pub fn one() -> Self {
        Self { columns: Columns::Batch(&[]), chosen: None, count: 1 }
    }

    pub fn len(&self) -> usize {
        self.count
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// Those of the rows whose bit is set.
    pub fn choose(&self, mask: &BooleanBuffer) -> Self {
        let count = mask.count_set_bits();
        let position = |row| self.chosen.as_ref().map_or(row as u64, |chosen| chosen.value(row));
        let chosen = match count == self.count {
            true => self.chosen.clone(),
            false => Some(mask.set_indices().map(position).collect::<Vec<_>>().into()),
        };
        Self { columns: self.columns, chosen, count }
    }

    pub fn column(&self, position: usize) -> Result<ArrayRef> {
        let whole = self.whole_column(position);
        Ok(self.chosen.as_ref().map_or(Ok(whole.clone()), |chosen| take(whole, chosen, None))?)
    }

    /// Runs `compute`, which reads only this column, once for each entry if it is a dictionary.
    pub fn by_entry(
        &self,
        position: usize,
        compute: &dyn Fn(&Rows) -> Result<Operand>,
    ) -> Result<Operand> {
        let entries = self.whole_column(position).as_any_dictionary_opt().map(|all| all.values());
        if !entries.is_some_and(|entries| (1..self.count).contains(&entries.len())) {
            return compute(self);
        }
        let on = |values: &ArrayRef| {
            let (values, count) = (decode(values)?, values.len());
            let rows = Rows { columns: Columns::Only(&values), chosen: None, count };
            compute(&rows)?.into_array(count)
        };
        let column = self.column(position)?;
        // An entry that fails may be one that no row has.
        Ok(Operand::column(on_entries(&column, &on).or_else(|_| on(&column))?))
    }

    fn whole_column(&self, position: usize) -> &ArrayRef {
        match self.columns {
            Columns::Batch(columns) => &columns[position],
            Columns::Only(column) => column,
        }
    }
}

fn on_entries(column: &ArrayRef, on: &dyn Fn(&ArrayRef) -> Result<ArrayRef>) -> Result<ArrayRef> {
    let dictionary = column.as_any_dictionary();
    let (keys, entries) = (dictionary.keys(), dictionary.values());
    let results = on(entries)?;
    if keys.null_count() > 0 {
        let for_null = on(&new_null_array(entries.data_type(), 1))?;
        if for_null.logical_null_count() == 0 {
            let each = dictionary.normalized_keys().into_iter().enumerate();
            let keys = each.map(|(row, key)| if keys.is_null(row) { entries.len() } else { key });
            let keys = UInt64Array::from_iter_values(keys.map(|key| key as u64));
            return Ok(take(&concat(&[&results, &for_null])?, &keys, None)?);
        }
    }
    Ok(take(&results, keys, None)?)
}
