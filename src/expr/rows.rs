//! The rows that an expression runs on, and the values that it gives.

use arrow::array::{Array, ArrayRef, AsArray, Datum, RecordBatch, UInt64Array, new_null_array};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::compute::{concat, take};
use arrow::datatypes::DataType;

use crate::Result;
use crate::types::decode;

/// A value for each row, or one value for all.
#[derive(Clone)]
pub(super) struct Operand {
    pub array: ArrayRef,
    pub is_scalar: bool,
}

impl Operand {
    pub fn column(array: ArrayRef) -> Self {
        Self { array, is_scalar: false }
    }

    pub fn scalar(array: ArrayRef) -> Self {
        Self { array, is_scalar: true }
    }

    /// How many values a kernel gives for these operands.
    pub fn count<'a>(operands: impl IntoIterator<Item = &'a Self>) -> usize {
        operands.into_iter().find(|operand| !operand.is_scalar).map_or(1, |one| one.array.len())
    }

    /// The rows where any of these operands is null.
    pub fn nulls<'a>(operands: impl IntoIterator<Item = &'a Self> + Copy) -> Option<NullBuffer> {
        let each = operands.into_iter().filter_map(|operand| {
            let nulls = operand.array.logical_nulls().filter(|nulls| nulls.null_count() > 0)?;
            Some(if operand.is_scalar {
                NullBuffer::new_null(Self::count(operands))
            } else {
                nulls
            })
        });
        each.reduce(|a, b| (a.inner() & b.inner()).into())
    }

    /// The first two operands as arrays of one length.
    pub fn arrays(operands: &[Self]) -> Result<[ArrayRef; 2]> {
        let array = |side: usize| operands[side].clone().into_array(Self::count(operands));
        Ok([array(0)?, array(1)?])
    }

    pub fn data_type(&self) -> &DataType {
        self.array.data_type()
    }

    /// Where in the array the value of `row` is.
    pub fn index(&self, row: usize) -> usize {
        if self.is_scalar { 0 } else { row }
    }

    /// Other values for the same rows.
    pub fn with(&self, array: ArrayRef) -> Self {
        Self { array, is_scalar: self.is_scalar }
    }

    pub fn slice(&self, start: usize, count: usize) -> Self {
        if self.is_scalar { self.clone() } else { self.with(self.array.slice(start, count)) }
    }

    pub fn into_array(self, count: usize) -> Result<ArrayRef> {
        if !self.is_scalar || count == 1 {
            return Ok(self.array);
        }
        Ok(take(&self.array, &UInt64Array::from_value(0, count), None)?)
    }
}

impl Datum for Operand {
    fn get(&self) -> (&dyn Array, bool) {
        (&self.array, self.is_scalar)
    }
}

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
