//! Reads text and bytes from any layout, and copies them.

mod collect;
mod gather;
mod pick;
mod spans;
mod views;

use arrow::array::{Array, AsArray, BinaryArray, BinaryViewArray, LargeBinaryArray, UInt64Array};
use arrow::compute::cast;
use arrow::datatypes::DataType;

pub use self::collect::collect;
pub use self::gather::gather_texts;
pub use self::pick::{pick_texts, repeat_strings};
use self::spans::Span;
pub use self::views::to_views;
use crate::prefetch;

#[derive(Clone)]
pub struct Texts {
    /// Those of a dictionary.
    indices: Option<UInt64Array>,
    entries: Entries,
    is_utf8: bool,
}

#[derive(Clone)]
enum Entries {
    Small(BinaryArray),
    Large(LargeBinaryArray),
    Views(BinaryViewArray),
}

impl Texts {
    /// `None` for an array of anything but text or bytes, or a dictionary of those.
    pub fn new(array: &dyn Array) -> Option<Self> {
        let dictionary = array.as_any_dictionary_opt();
        let array = dictionary.map_or(array, |dictionary| dictionary.values());
        let entries = match array.data_type() {
            DataType::Utf8 => Entries::Small(array.as_string::<i32>().clone().into()),
            DataType::Binary => Entries::Small(array.as_binary().clone()),
            DataType::LargeUtf8 => Entries::Large(array.as_string::<i64>().clone().into()),
            DataType::LargeBinary => Entries::Large(array.as_binary().clone()),
            DataType::Utf8View => Entries::Views(array.as_string_view().clone().to_binary_view()),
            DataType::BinaryView => Entries::Views(array.as_binary_view().clone()),
            _ => return None,
        };
        let indices = dictionary.map(|dictionary| cast(dictionary.keys(), &DataType::UInt64));
        let indices = indices.transpose().ok()?.map(|indices| indices.as_primitive().clone());
        Some(Self { indices, entries, is_utf8: array.data_type().is_string() })
    }

    /// Asks for what [`Texts::get`] will read first.
    #[inline(always)]
    fn prefetch(&self, row: usize) {
        match (&self.indices, &self.entries) {
            (Some(indices), _) => prefetch::line(indices.values(), row),
            (_, Entries::Small(array)) => prefetch::line(array.offsets(), row),
            (_, Entries::Large(array)) => prefetch::line(array.offsets(), row),
            (_, Entries::Views(array)) => prefetch::line(array.views(), row),
        }
    }

    #[inline(always)]
    fn get(&self, mut row: usize) -> Option<Span<'_>> {
        if let Some(indices) = &self.indices {
            row = indices.is_valid(row).then(|| indices.value(row))? as usize;
        }
        match &self.entries {
            Entries::Small(array) => array.is_valid(row).then(|| Span::of(array, row)),
            Entries::Large(array) => array.is_valid(row).then(|| Span::of(array, row)),
            Entries::Views(array) => array.is_valid(row).then(|| Span::of_view(array, row)),
        }
    }
}
