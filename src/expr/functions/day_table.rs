//! A function of the date costs far more than a lookup, and most columns span few days.

use std::sync::{Mutex, PoisonError};

use arrow::array::{ArrayRef, Date32Array};
use arrow::compute::{max, min, take};
use arrow::datatypes::Int32Type;

use crate::Result;

/// One function's results for a span of days, kept from batch to batch.
#[derive(Default)]
pub(super) struct DayTable(Mutex<Option<(i32, i32, ArrayRef)>>);

impl DayTable {
    /// Runs `compute` once for each day of the span, if the rows are many more than its days.
    pub fn look_up(
        &self,
        days: &Date32Array,
        compute: impl Fn(&Date32Array) -> Result<ArrayRef>,
    ) -> Result<ArrayRef> {
        let Some((first, last)) = min(days).zip(max(days)) else { return compute(days) };
        let slot = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let kept = slot().clone();
        let (start, results) = match kept {
            Some((start, end, results)) if start <= first && last <= end => (start, results),
            _ if first.abs_diff(last) as usize >= days.len() / 2 => return compute(days),
            kept => {
                let joined = kept.map(|(start, end, _)| (start.min(first), end.max(last)));
                // Sorted days would otherwise extend the table, at its full cost, in every batch.
                let is_near =
                    |(start, end): &(i32, i32)| start.abs_diff(*end) / 2 <= first.abs_diff(last);
                let (start, end) = joined.filter(is_near).unwrap_or((first, last));
                let results = compute(&Date32Array::from_iter_values(start..=end))?;
                *slot() = Some((start, end, results.clone()));
                (start, results)
            }
        };
        Ok(take(&results, &days.unary::<_, Int32Type>(|day| day.wrapping_sub(start)), None)?)
    }
}
