//! pandas' object columns of text, as string views and back.
//!
//! Such a column mostly repeats a few objects, so each direction remembers the recent ones.

use std::hash::{BuildHasher, Hash};
use std::sync::Arc;

use arrow::array::{Array, AsArray, NullBufferBuilder, StringViewArray, make_view};
use arrow::buffer::Buffer;
use arrow::datatypes::{DataType, Field, Schema};
use bytemuck::pod_read_unaligned;
use foldhash::HashMap;
use foldhash::fast::FixedState;
use numpy::{PyArray1, PyArrayMethods};
use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyString};

use super::gather::PIECE_ROWS;
use super::{Data, PyTable};
use crate::{Table, prefetch, table};

/// How many rows ahead an object is asked for.
const AHEAD: usize = 16;

/// A cache with one place for each key, so that it stays small however many keys there are.
struct Recent<K, V>(Vec<Option<(K, V)>>);

impl<K: Copy + Hash + Eq, V: Copy> Recent<K, V> {
    fn for_rows(rows: usize) -> Self {
        Self(vec![None; rows.min(1 << 15).next_power_of_two()])
    }

    fn slot(&mut self, key: K) -> &mut Option<(K, V)> {
        let at = FixedState::default().hash_one(key) as usize & (self.0.len() - 1);
        let slot = &mut self.0[at];
        slot.take_if(|(held, _)| *held != key);
        slot
    }
}

/// The text that views point into.
#[derive(Default)]
struct Texts {
    full: Vec<Buffer>,
    open: Vec<u8>,
}

impl Texts {
    const INLINE_BYTES: usize = 12;
    const BUFFER_BYTES: usize = 1 << 24;

    fn view(&mut self, text: &str) -> u128 {
        if self.open.len() >= Self::BUFFER_BYTES {
            self.full.push(std::mem::take(&mut self.open).into());
        }
        let (text, offset) = (text.as_bytes(), self.open.len() as u32);
        // Three words that may overlap cover these lengths, on which `make_view` would branch.
        if let Some(last @ ..=8) = text.len().checked_sub(4) {
            let word = |at: usize| {
                u128::from(u32::from_le(pod_read_unaligned(&text[at..at + 4]))) << (8 * at)
            };
            return (word(0) | word(last / 2) | word(last)) << 32 | text.len() as u128;
        }
        if text.len() > Self::INLINE_BYTES {
            self.open.extend_from_slice(text);
        }
        make_view(text, self.full.len() as u32, offset)
    }
}

/// `None` if the array holds anything but strings, `None` and NaN.
#[pyfunction]
pub fn from_strings(objects: &Bound<'_, PyArray1<Py<PyAny>>>) -> PyResult<Option<Data>> {
    let (py, objects) = (objects.py(), objects.try_readonly()?);
    let (objects, rows) = (objects.as_array(), objects.as_array().len());
    let (mut views, mut nulls) = (Vec::with_capacity(rows), NullBufferBuilder::new(rows));
    let (mut texts, mut recent) = (Texts::default(), Recent::for_rows(rows));
    for (row, object) in objects.iter().enumerate() {
        if let Some(later) = objects.get(row + AHEAD) {
            prefetch::address(later.as_ptr());
            prefetch::address(later.as_ptr().wrapping_byte_add(prefetch::CACHE_LINE - 8));
        }
        let slot = recent.slot(object.as_ptr());
        let view = match slot {
            Some((_, view)) => *view,
            None => {
                let Some(text) = text_or_null(object.bind(py)) else { return Ok(None) };
                slot.insert((object.as_ptr(), text.map(|text| texts.view(text)))).1
            }
        };
        views.push(view.unwrap_or_default());
        nulls.append(view.is_some());
    }
    texts.full.push(texts.open.into());
    // SAFETY: each view is empty or was made from a `str` at that place in those buffers. Checking
    // would read every row's text again, which takes longer than all of the above.
    let strings =
        unsafe { StringViewArray::new_unchecked(views.into(), texts.full.into(), nulls.finish()) };
    let schema = Schema::new(vec![Field::new("", DataType::Utf8View, true)]);
    Ok(Some(Table::from(table::batch(schema.into(), vec![Arc::new(strings)], rows)?).into()))
}

fn text_or_null<'a>(object: &'a Bound<'_, PyAny>) -> Option<Option<&'a str>> {
    if let Ok(text) = object.cast_exact::<PyString>() {
        return text.to_str().ok().filter(|text| i32::try_from(text.len()).is_ok()).map(Some);
    }
    let is_nan = object.cast::<PyFloat>().is_ok_and(|number| number.value().is_nan());
    (is_nan || object.is_none()).then_some(None)
}

/// A table's one column of string views as an object array.
#[pyfunction]
pub fn to_strings(py: Python<'_>, table: PyTable) -> PyResult<Bound<'_, PyArray1<Py<PyAny>>>> {
    let rows = table.0.num_rows();
    let mut objects: Vec<Py<PyAny>> = Vec::with_capacity(rows);
    let mut recent = Recent::for_rows(rows);
    // An unpivot repeats the very same chunks of its index for each of its columns.
    let mut chunk_starts = HashMap::default();
    for batch in &table.0.batches {
        let strings = batch.column(0).as_string_view();
        let buffers: Vec<_> = strings.data_buffers().iter().map(Buffer::as_ptr).collect();
        let identity = (strings.views().as_ptr(), buffers, strings.len(), strings.null_count());
        let first = *chunk_starts.entry(identity).or_insert(objects.len());
        if first < objects.len() && strings.null_count() == 0 {
            py.check_signals()?;
            (first..first + strings.len()).for_each(|at| objects.push(objects[at].clone_ref(py)));
            continue;
        }
        for text in strings {
            if objects.len().is_multiple_of(PIECE_ROWS) {
                py.check_signals()?;
            }
            objects.push(match text {
                None => py.None(),
                Some(text) => match recent.slot(text) {
                    Some((_, earlier)) => Py::clone_ref(&objects[*earlier], py),
                    slot => {
                        *slot = Some((text, objects.len()));
                        PyString::new(py, text).into_any().unbind()
                    }
                },
            });
        }
    }
    Ok(PyArray1::from_vec(py, objects))
}
