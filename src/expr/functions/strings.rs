//! Reads and builds arrays of text, for the kernels that work row by row.

use arrow::array::{Array, ArrayRef, AsArray, LargeStringArray, StringArray, StringViewArray};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::compute::cast;
use arrow::datatypes::DataType::{self, LargeUtf8, Utf8};

use crate::expr::operand::Operand;
use crate::{Error, Result};

/// Reads text in any of its plain layouts.
pub(super) struct Strings<'a> {
    layout: Layout<'a>,
    operand: &'a Operand,
}

enum Layout<'a> {
    Small(&'a StringArray),
    Large(&'a LargeStringArray),
    View(&'a StringViewArray),
}

impl<'a> Strings<'a> {
    pub fn of(operand: &'a Operand) -> Self {
        let layout = match operand.data_type() {
            Utf8 => Layout::Small(operand.array.as_string()),
            LargeUtf8 => Layout::Large(operand.array.as_string()),
            _ => Layout::View(operand.array.as_string_view()),
        };
        Self { layout, operand }
    }

    /// Empty for a null.
    #[inline]
    pub fn get(&self, row: usize) -> &'a str {
        let index = self.operand.index(row);
        match self.layout {
            Layout::Small(texts) if texts.is_valid(index) => texts.value(index),
            Layout::Large(texts) if texts.is_valid(index) => texts.value(index),
            Layout::View(texts) if texts.is_valid(index) => texts.value(index),
            _ => "",
        }
    }
}

/// An array of text, for which `write` appends the value of each row that is not null.
pub(super) fn build(
    data_type: &DataType,
    count: usize,
    nulls: Option<NullBuffer>,
    mut write: impl FnMut(usize, &mut String) -> Result<()>,
) -> Result<ArrayRef> {
    let (mut all, mut offsets) = (String::new(), Vec::with_capacity(count + 1));
    offsets.push(0);
    for row in 0..count {
        if nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)) {
            write(row, &mut all)?;
        }
        offsets.push(all.len() as i64);
    }
    let offsets = OffsetBuffer::new(offsets.into());
    let texts = LargeStringArray::try_new(offsets, all.into_bytes().into(), nulls)?;
    cast(&texts, data_type).map_err(|_| {
        Error::Limit(
            "the computed text is over 2 GiB in one batch. Pass it in as large_string".into(),
        )
    })
}

/// As [`build`], with a null wherever an argument has one.
pub(super) fn build_from(
    values: &[Operand],
    data_type: &DataType,
    write: impl FnMut(usize, &mut String) -> Result<()>,
) -> Result<ArrayRef> {
    build(data_type, Operand::count(values), Operand::nulls(values), write)
}
