//! Runs of points with one key. InfluxDB sends series one after another, and comparing neighbours
//! costs far less than hashing them.

use std::ops::Range;

use arrow::array::{
    Array, ArrayRef, AsArray, GenericStringArray, OffsetSizeTrait, make_comparator,
};
use arrow::compute::SortOptions;
use arrow::datatypes::DataType;

use crate::arrays::raw_values;
use crate::parallel::ranges;

/// Runs are worth finding if they are this long on average, or this few.
const SHORTEST_RUN: usize = 16;
const FEW_RUNS: usize = 256;
/// This many rows are compared at once, and one by one only if a run starts among them.
const STRIDE: usize = 32;

/// Whether each of some rows surely has the value of the row before it.
type Repeats<'a> = Box<dyn Fn(Range<usize>) -> bool + 'a>;

/// The first row of each run, or `None` if the runs are short.
pub(super) fn run_starts(keys: &[ArrayRef], rows: usize) -> Option<Vec<u32>> {
    let tests = keys.iter().map(|key| repeats(key)).collect::<Option<Vec<_>>>()?;
    let continues = |rows: Range<usize>| tests.iter().all(|repeats| repeats(rows.clone()));
    let mut starts = vec![0];
    for stride in ranges(1..rows, STRIDE).filter(|stride| !continues(stride.clone())) {
        starts.extend(stride.clone().filter(|&row| !continues(row..row + 1)).map(|row| row as u32));
        if starts.len() > FEW_RUNS + stride.end / SHORTEST_RUN {
            return None;
        }
    }
    Some(starts)
}

fn repeats(key: &dyn Array) -> Option<Repeats<'_>> {
    let by_value = make_comparator(key, key, SortOptions::default()).ok()?;
    let by_bytes = if key.null_count() == 0 { repeats_bytes(key) } else { None };
    Some(Box::new(move |mut rows| {
        by_bytes.as_ref().is_some_and(|repeats| repeats(rows.clone()))
            || rows.all(|row| by_value(row - 1, row).is_eq())
    }))
}

fn repeats_bytes(key: &dyn Array) -> Option<Repeats<'_>> {
    let (bytes, width) = match key.data_type() {
        DataType::Utf8 => return Some(repeats_text(key.as_string::<i32>())),
        DataType::LargeUtf8 => return Some(repeats_text(key.as_string::<i64>())),
        DataType::Dictionary(..) => return repeats_bytes(key.as_any_dictionary().keys()),
        DataType::Utf8View => (key.as_string_view().views().inner().clone(), size_of::<u128>()),
        other => (raw_values(key)?, other.primitive_width()?),
    };
    Some(Box::new(move |rows| {
        has_period(&bytes[(rows.start - 1) * width..rows.end * width], width)
    }))
}

fn repeats_text<O: OffsetSizeTrait>(key: &GenericStringArray<O>) -> Repeats<'_> {
    Box::new(|rows| {
        let offsets = &key.value_offsets()[rows.start - 1..=rows.end];
        let (start, end, width) = (offsets[0], offsets[offsets.len() - 1], offsets[1] - offsets[0]);
        // A fold has no early exit, so it is vectorised.
        offsets.windows(2).fold(true, |all, ends| all & (ends[1] - ends[0] == width))
            && has_period(&key.value_data()[start.as_usize()..end.as_usize()], width.as_usize())
    })
}

fn has_period(bytes: &[u8], period: usize) -> bool {
    bytes[period..] == bytes[..bytes.len() - period]
}
