//! What the aggregates that keep values make of them.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, Int64Array, LargeStringBuilder, ListArray, UInt32Array,
};
use arrow::buffer::OffsetBuffer;
use arrow::compute::take;
use arrow::datatypes::FieldRef;

use super::lists::Lists;
use super::{Aggregates, Arguments, CellRef, Fault, Kernel, Rows, States};
use crate::arrays::cast;
use crate::{Error, Result};

/// Makes one value of each list.
pub type Finisher = Box<dyn Fn(&Lists) -> Result<ArrayRef, Fault> + Send + Sync>;

/// The one value of each list.
pub fn only_value() -> Finisher {
    Box::new(|lists| {
        let rows: UInt32Array =
            lists.starts.windows(2).map(|pair| (pair[0] < pair[1]).then_some(pair[0])).collect();
        Ok(if rows.null_count() == 0 {
            lists.columns[0].clone()
        } else {
            take(&lists.columns[0], &rows, None)?
        })
    })
}

pub fn length() -> Finisher {
    Box::new(|lists| {
        Ok(Arc::new(Int64Array::from_iter_values(
            (0..lists.count()).map(|list| lists.span(list).len() as i64),
        )))
    })
}

pub fn list(item: FieldRef) -> Finisher {
    Box::new(move |lists| {
        let too_long =
            |_| Error::Limit("a list has over 2^31 values, the most that its type holds".into());
        let offsets: Vec<i32> = lists
            .starts
            .iter()
            .map(|&start| start.try_into().map_err(too_long))
            .collect::<Result<_>>()?;
        let values = cast(&lists.columns[0], item.data_type())?;
        Ok(Arc::new(ListArray::try_new(
            item.clone(),
            OffsetBuffer::new(offsets.into()),
            values,
            Some(lists.nulls()),
        )?))
    })
}

pub fn joined(separator: String) -> Finisher {
    Box::new(move |lists| {
        let (values, mut joined) = (lists.columns[0].as_string::<i64>(), LargeStringBuilder::new());
        for list in 0..lists.count() {
            let parts: Vec<&str> = lists.span(list).map(|row| values.value(row)).collect();
            joined.append_option((!parts.is_empty()).then(|| parts.join(&separator)));
        }
        Ok(Arc::new(joined.finish()))
    })
}

/// Another aggregate, over each list.
pub fn folded(kernel: Kernel) -> Finisher {
    let aggregates = Arc::new(Aggregates::new(vec![kernel]));
    Box::new(move |lists| {
        let mut states = States::new(aggregates.clone());
        states.resize(lists.count());
        let cells: Vec<u32> = (0..lists.count())
            .flat_map(|list| lists.span(list).map(move |_| list as u32))
            .collect();
        let arguments = Arguments::new(lists.columns.clone(), std::iter::empty());
        states.update(&[arguments], Rows { cells: &cells, start: 0, picks: None })?;
        let cells: Vec<_> =
            (0..lists.count() as u32).map(|cell| CellRef { source: 0, cell }).collect();
        aggregates.finish(0, &[&states], &cells.into())
    })
}
