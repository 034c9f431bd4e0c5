//! One dictionary for all the chunks of a dictionary-encoded column.

use std::sync::Arc;

use arrow::array::{Array, ArrayData, ArrayRef, UInt32Array};
use arrow::buffer::NullBuffer;
use arrow::compute::{filter, is_not_null};
use arrow::datatypes::DataType;

use super::{Codec, KeyTable};
use crate::arrays::{cast, dictionary};
use crate::{Result, interrupt, parallel};

/// The distinct non-null entries of every dictionary so far, in first-seen order.
#[derive(Clone)]
pub struct Categories {
    codec: Codec,
    table: KeyTable,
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
        Ok(Self { table: KeyTable::new(std::slice::from_ref(&codec)), codec, last: None })
    }

    /// Adds the entries of a dictionary.
    pub(super) fn learn(&mut self, entries: &ArrayRef) -> Result<Recoding> {
        let data = entries.to_data();
        if let Some((_, recoding)) =
            self.last.as_ref().filter(|last| last.0.ptr_eq(&data) || last.0 == data)
        {
            return Ok(recoding.clone());
        }
        let categories = self.add(entries)?;
        let in_place =
            categories.values().iter().zip(0..).all(|(&category, entry)| category == entry);
        let recoding =
            Recoding { is_identity: in_place && categories.null_count() == 0, categories };
        self.last = Some((data, recoding.clone()));
        Ok(recoding)
    }

    /// The category of each of `values`, new ones being added.
    pub fn add(&mut self, values: &ArrayRef) -> Result<UInt32Array> {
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
        self.table.count()
    }

    /// The value of each category, as a [roomy](crate::arrays::roomy_type) array.
    pub fn values(&self) -> Result<ArrayRef> {
        self.codec.decode(&self.table.keys()?[0])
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
        let values = self.values()?;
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
