//! One dictionary for all the chunks of a dictionary-encoded column.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayData, ArrayRef, UInt32Array};
use arrow::buffer::NullBuffer;
use arrow::compute::kernels::cmp::lt;
use arrow::compute::{filter, is_not_null};
use arrow::datatypes::DataType;

use super::{ByBucket, Codec, KeyTable, are_distinct};
use crate::arrays::{cast, dictionary, roomy};
use crate::{Result, interrupt, parallel};

/// Fewer are looked up in no time.
const MANY_ENTRIES: usize = 1 << 12;

/// The distinct non-null entries of every dictionary so far, in first-seen order.
#[derive(Clone)]
pub struct Categories {
    codec: Codec,
    table: KeyTable,
    /// A first dictionary with nothing twice is the categories as it is. It enters `table` only
    /// when others have to be looked up in it.
    unread: Option<ArrayRef>,
    /// Chunks usually share one dictionary, which is then looked up once.
    last: Option<(ArrayData, Recoding)>,
}

/// The category of each entry of one dictionary.
#[derive(Clone)]
pub struct Recoding {
    pub categories: UInt32Array,
    pub is_identity: bool,
}

impl Categories {
    pub fn new(value_type: &DataType) -> Result<Self> {
        let codec = Codec::by_value(value_type)?;
        Ok(Self {
            table: KeyTable::new(std::slice::from_ref(&codec)),
            codec,
            unread: None,
            last: None,
        })
    }

    /// Adds the entries of a dictionary.
    pub(super) fn learn(&mut self, entries: &ArrayRef) -> Result<Recoding> {
        let data = entries.to_data();
        if let Some((_, recoding)) =
            self.last.as_ref().filter(|last| last.0.ptr_eq(&data) || last.0 == data)
        {
            return Ok(recoding.clone());
        }
        let categories = if self.count() == 0 && self.are_many_and_distinct(entries)? {
            self.unread = Some(entries.clone());
            UInt32Array::from_iter_values(0..entries.len() as u32)
        } else {
            self.add(entries)?
        };
        let in_place =
            categories.values().iter().zip(0..).all(|(&category, entry)| category == entry);
        let recoding =
            Recoding { is_identity: in_place && categories.null_count() == 0, categories };
        self.last = Some((data, recoding.clone()));
        Ok(recoding)
    }

    fn are_many_and_distinct(&self, entries: &ArrayRef) -> Result<bool> {
        // Floats and nested values may come back from the table in another form.
        let is_plain = entries.data_type().is_string() || entries.data_type().is_integer();
        if entries.len() < MANY_ENTRIES || !is_plain || entries.null_count() > 0 {
            return Ok(false);
        }
        let pieces = || parallel::ranges(0..entries.len(), 1 << 16);
        let ascend = parallel::map(pieces(), entries.len(), |Range { start, end }| {
            let len = end.min(entries.len() - 1) - start;
            Ok(lt(&entries.slice(start, len), &entries.slice(start + 1, len))?.false_count() == 0)
        })?;
        if !ascend.contains(&false) {
            return Ok(true);
        }
        let sorted = parallel::map(pieces(), entries.len(), |piece| {
            ByBucket::new(
                &[self.codec.encode_values(&entries.slice(piece.start, piece.len()))?],
                piece.len(),
            )
        })?;
        are_distinct(std::slice::from_ref(&self.codec), &Vec::from_iter(&sorted))
    }

    /// The category of each of `values`, new ones being added.
    pub fn add(&mut self, values: &ArrayRef) -> Result<UInt32Array> {
        if let Some(entries) = self.unread.take() {
            self.add(&entries)?;
        }
        let nulls = values.logical_nulls().filter(|nulls| nulls.null_count() > 0);
        let present =
            if nulls.is_some() { filter(values, &is_not_null(values)?)? } else { values.clone() };
        let codes = self.table.codes(&[self.codec.encode_values(&present)?], 0..present.len())?;
        let spread = |nulls: &NullBuffer| {
            let mut spread = vec![0; nulls.len()];
            nulls.valid_indices().zip(&codes).for_each(|(row, &code)| spread[row] = code);
            spread
        };
        Ok(UInt32Array::new(nulls.as_ref().map(spread).unwrap_or(codes).into(), nulls))
    }

    pub fn count(&self) -> usize {
        self.unread.as_ref().map_or(self.table.count(), |entries| entries.len())
    }

    /// The value of each category, as a [roomy](crate::arrays::roomy_type) array.
    pub fn values(&self) -> Result<ArrayRef> {
        match &self.unread {
            Some(entries) => roomy(entries),
            None => self.codec.decode(&self.table.keys()?[0]),
        }
    }

    /// Dictionary arrays of `data_type` that share all the categories. Where those have outgrown
    /// the type's indices, the indices are wider.
    pub fn to_dictionaries(
        &self,
        data_type: &DataType,
        columns: &[ArrayRef],
    ) -> Result<Vec<ArrayRef>> {
        let DataType::Dictionary(index_type, value_type) = data_type else {
            return Ok(columns.to_vec());
        };
        let values = self.unread.clone().map_or_else(|| self.values(), Ok)?;
        interrupt::check()?;
        let values = cast(&values, value_type)?;
        let last: ArrayRef =
            Arc::new(UInt32Array::from(vec![values.len().saturating_sub(1) as u32]));
        let index_type =
            if cast(&last, index_type).is_ok() { index_type.as_ref() } else { &DataType::Int32 };
        let to_dictionary = |categories| dictionary(&cast(categories, index_type)?, values.clone());
        parallel::map(columns, columns.iter().map(Array::len).sum(), to_dictionary)
    }
}
