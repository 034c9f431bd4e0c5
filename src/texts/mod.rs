//! Reads text and bytes from any layout, and copies them into a roomy array.

mod gather;
mod pick;

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BinaryArray, BinaryViewArray, LargeBinaryArray, LargeStringArray,
    UInt64Array,
};
use arrow::buffer::{Buffer, NullBuffer, OffsetBuffer};
use arrow::compute::cast;
use arrow::datatypes::DataType;

pub use self::gather::gather_texts;
pub use self::pick::{pick_texts, repeat_strings};
use crate::limits::Budget;
use crate::{Result, prefetch};

#[derive(Clone)]
pub enum Texts {
    Small(BinaryArray),
    Large(LargeBinaryArray),
    Views(BinaryViewArray),
    Dictionary(UInt64Array, Box<Self>),
}

impl Texts {
    /// `None` for an array of anything but text or bytes, and for a run-end encoded one.
    pub fn new(array: &dyn Array) -> Option<Self> {
        Some(match array.data_type() {
            DataType::Utf8 => Self::Small(array.as_string::<i32>().clone().into()),
            DataType::Binary => Self::Small(array.as_binary().clone()),
            DataType::LargeUtf8 => Self::Large(array.as_string::<i64>().clone().into()),
            DataType::LargeBinary => Self::Large(array.as_binary().clone()),
            DataType::Utf8View => Self::Views(array.as_string_view().clone().to_binary_view()),
            DataType::BinaryView => Self::Views(array.as_binary_view().clone()),
            _ => {
                let dictionary = array.as_any_dictionary_opt()?;
                let entries = Box::new(Self::new(dictionary.values())?);
                Self::Dictionary(
                    cast(dictionary.keys(), &DataType::UInt64).ok()?.as_primitive().clone(),
                    entries,
                )
            }
        })
    }

    /// Asks for what [`Texts::get`] will read first.
    #[inline(always)]
    pub fn prefetch(&self, row: usize) {
        match self {
            Self::Small(array) => prefetch::line(array.offsets(), row),
            Self::Large(array) => prefetch::line(array.offsets(), row),
            Self::Views(array) => prefetch::line(array.views(), row),
            Self::Dictionary(indices, _) => prefetch::line(indices.values(), row),
        }
    }

    #[inline]
    pub fn get(&self, row: usize) -> Option<&[u8]> {
        match self {
            Self::Small(array) => array.is_valid(row).then(|| array.value(row)),
            Self::Large(array) => array.is_valid(row).then(|| array.value(row)),
            Self::Views(array) => array.is_valid(row).then(|| array.value(row)),
            Self::Dictionary(indices, entries) => {
                indices.is_valid(row).then(|| entries.get(indices.value(row) as usize))?
            }
        }
    }
}

/// Copies `values` into an array of `roomy_type`, unless they would exceed `budget`.
pub fn copy<'a>(
    values: impl Iterator<Item = Option<&'a [u8]>>,
    roomy_type: &DataType,
    budget: &Budget,
) -> Result<ArrayRef> {
    let values: Vec<_> = values.collect();
    let offsets =
        OffsetBuffer::<i64>::from_lengths(values.iter().map(|value| value.map_or(0, <[u8]>::len)));
    let len = offsets[values.len()] as usize;
    let _claim = budget.claim(len, || format!("the text of {} cells", values.len()))?;
    let mut bytes = Vec::with_capacity(len);
    for (at, value) in values.iter().enumerate() {
        // Values may lie far apart.
        if let Some(Some(later)) = values.get(at + 16) {
            [0, later.len().saturating_sub(1)].into_iter().for_each(|at| prefetch::line(later, at));
        }
        bytes.extend_from_slice(value.unwrap_or_default());
    }
    let nulls: NullBuffer = values.iter().map(Option::is_some).collect();
    let array = LargeBinaryArray::new(offsets, Buffer::from_vec(bytes), Some(nulls));
    Ok(match roomy_type {
        DataType::LargeUtf8 => Arc::new(LargeStringArray::try_from_binary(array)?),
        _ => Arc::new(array),
    })
}
