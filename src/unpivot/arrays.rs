//! Slices, joins and weighs arrays of any type.

use std::ops::Range;

use arrow::array::{
    AnyDictionaryArray, Array, ArrayRef, AsArray, OffsetSizeTrait, RecordBatch, downcast_run_array,
};
use arrow::buffer::OffsetBuffer;
use arrow::compute::concat;
use arrow::datatypes::DataType;

use crate::arrays::dictionary;
use crate::{Result, parallel, table};

/// Fewer rows than this cost less to copy than to keep as a batch of their own.
pub(super) const SHORT_ROWS: usize = 1 << 12;
const MERGED_ROWS: usize = 1 << 15;
const MERGED_BYTES: usize = 256 << 20;

pub fn slice(array: &ArrayRef, rows: &Range<usize>) -> ArrayRef {
    if rows.len() == array.len() { array.clone() } else { array.slice(rows.start, rows.len()) }
}

/// Concatenates. A dictionary that all have is kept as it is, with its order and unused entries.
pub fn join(arrays: &[ArrayRef]) -> Result<ArrayRef> {
    let dictionaries = || arrays.iter().filter_map(|array| array.as_any_dictionary_opt());
    if let [only] = arrays {
        return Ok(only.clone());
    }
    if let Some(longest) = dictionaries().max_by_key(|array| array.values().len())
        && dictionaries().all(|other| other.values().is_empty() || same_dictionary(longest, other))
    {
        let keys = concat(&dictionaries().map(|array| array.keys()).collect::<Vec<_>>())?;
        return dictionary(&keys, longest.values().clone());
    }
    Ok(concat(&arrays.iter().map(AsRef::as_ref).collect::<Vec<_>>())?)
}

pub(super) fn same_dictionary(a: &dyn AnyDictionaryArray, b: &dyn AnyDictionaryArray) -> bool {
    let (a, b) = (a.values().to_data(), b.values().to_data());
    a.ptr_eq(&b) || a == b
}

/// Joins each run of short batches, unless their dictionaries would overflow the key type.
pub(super) fn merge_short(batches: Vec<RecordBatch>) -> Result<Vec<RecordBatch>> {
    if batches.len() < 2 {
        return Ok(batches);
    }
    let mut runs: Vec<Vec<RecordBatch>> = Vec::new();
    let (mut rows, mut bytes, mut cells) = (MERGED_ROWS, 0, 0);
    for batch in batches {
        if batch.num_rows() >= SHORT_ROWS {
            runs.push(vec![batch]);
            rows = MERGED_ROWS;
            continue;
        }
        let size: usize = batch.columns().iter().map(|c| bytes_as(c, c.data_type())).sum();
        cells += batch.num_rows() * batch.num_columns();
        match runs.last_mut().filter(|_| rows < MERGED_ROWS && bytes + size <= MERGED_BYTES) {
            Some(run) => {
                (rows, bytes) = (rows + batch.num_rows(), bytes + size);
                run.push(batch);
            }
            None => {
                (rows, bytes) = (batch.num_rows(), size);
                runs.push(vec![batch]);
            }
        }
    }
    Ok(parallel::map(runs, cells, |run| Ok(merge(&run).map_or(run, |batch| vec![batch])))?.concat())
}

fn merge(batches: &[RecordBatch]) -> Result<RecordBatch> {
    let rows = batches.iter().map(RecordBatch::num_rows).sum();
    let column = |at| join(&batches.iter().map(|b| b.column(at).clone()).collect::<Vec<_>>());
    let columns = (0..batches[0].num_columns()).map(column).collect::<Result<_>>()?;
    table::batch(batches[0].schema(), columns, rows)
}

/// About how many bytes a copy of the array takes as `to`. Buffers that a copy shares do not count.
pub(super) fn bytes_as(array: &dyn Array, to: &DataType) -> usize {
    use DataType::*;
    let rows = array.len();
    let own = |child: &dyn Array| bytes_as(child, child.data_type());
    let decoded = |values: &ArrayRef| bytes_as(values, to).div_ceil(values.len().max(1)) * rows;
    let items = |child: &dyn Array, span: Range<usize>| own(&child.slice(span.start, span.len()));
    match (array.data_type(), to) {
        (_, Dictionary(key, _)) => bytes_as(array, key),
        (_, Utf8View | BinaryView) => rows * 16,
        (_, Null | Boolean) => rows.div_ceil(8),
        _ if let Some(width) = to.primitive_width() => rows * width,
        (Dictionary(..), _) => decoded(array.as_any_dictionary().values()),
        (Utf8, _) => rows * 4 + span(array.as_string::<i32>().offsets()).len(),
        (LargeUtf8, _) => rows * 8 + span(array.as_string::<i64>().offsets()).len(),
        (Binary, _) => rows * 4 + span(array.as_binary::<i32>().offsets()).len(),
        (LargeBinary, _) => rows * 8 + span(array.as_binary::<i64>().offsets()).len(),
        (Utf8View, _) => rows * 8 + array.as_string_view().total_buffer_bytes_used(),
        (BinaryView, _) => rows * 8 + array.as_binary_view().total_buffer_bytes_used(),
        (FixedSizeBinary(width), _) => rows * *width as usize,
        (List(_), _) => {
            let lists = array.as_list::<i32>();
            rows * 4 + items(lists.values(), span(lists.offsets()))
        }
        (LargeList(_), _) => {
            let lists = array.as_list::<i64>();
            rows * 8 + items(lists.values(), span(lists.offsets()))
        }
        (Map(..), _) => rows * 4 + items(array.as_map().entries(), span(array.as_map().offsets())),
        (FixedSizeList(..), _) => own(array.as_fixed_size_list().values()),
        (Struct(_), _) => array.as_struct().columns().iter().map(|member| own(member)).sum(),
        _ => downcast_run_array!(array => decoded(array.values()), _ => rows * 16),
    }
}

fn span<O: OffsetSizeTrait>(offsets: &OffsetBuffer<O>) -> Range<usize> {
    offsets.first().as_usize()..offsets.last().as_usize()
}
