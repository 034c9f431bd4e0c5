//! Medians and other interpolated quantiles.

use arrow::array::ArrayRef;
use arrow::datatypes::DataType;
use bytemuck::Pod;

use super::finishers::Finisher;
use super::fold::collect;
use super::input::typed;
use super::kept::Lists;
use super::number::Native;
use super::sums::Total;
use crate::arrays::raw_values;
use crate::{Result, interrupt};

/// For numbers whose digits stand for `1 / unit` each.
pub fn of_numbers<N: Native + Into<T::Value>, T: Total>(fraction: f64, unit: f64) -> Finisher {
    let between = |low: N, high: N, share: f64| {
        if share == 0.0 || low.key() == high.key() {
            return low.to_f64();
        }
        // Added before any rounding, two large integers of opposite signs leave their difference.
        let mut both = T::empty();
        [low, high].into_iter().for_each(|value| both.add(value.into()));
        let middle = Some(both.to_f64() / 2.0).filter(|middle| share == 0.5 && middle.is_finite());
        middle.unwrap_or_else(|| low.to_f64() * (1.0 - share) + high.to_f64() * share)
    };
    Box::new(move |lists| {
        Ok(quantiles(lists, fraction, &DataType::Float64, |low, high, share| {
            between(low, high, share) / unit
        })?)
    })
}

/// For times, to the nearest tick.
pub fn of_ticks(fraction: f64) -> Finisher {
    Box::new(move |lists| {
        let blend = |low: i64, high: i64, share: f64| {
            let step = (u128::from(high.abs_diff(low)) * (share * 2f64.powi(64)) as u128
                + (1 << 63))
                >> 64;
            low.wrapping_add_unsigned(step as u64)
        };
        Ok(quantiles(lists, fraction, &DataType::Int64, blend)?)
    })
}

fn quantiles<N: Native, O: Pod>(
    lists: &Lists,
    fraction: f64,
    output: &DataType,
    blend: impl Fn(N, N, f64) -> O,
) -> Result<ArrayRef> {
    let raw = raw_values(&lists.columns[0]).unwrap_or_default();
    let mut keys: Vec<N::Key> = Vec::with_capacity(lists.columns[0].len());
    for values in typed::<N>(&raw).chunks(1 << 20) {
        keys.extend(values.iter().map(|value| value.key()));
        interrupt::check()?;
    }
    let spans: Vec<_> = (0..lists.count()).map(|list| lists.span(list)).collect();
    collect(output, &spans, |span| {
        let keys = &mut keys[span.clone()];
        let Some(last) = keys.len().checked_sub(1) else { return (O::zeroed(), false) };
        let position = last as f64 * fraction.clamp(0.0, 1.0);
        let (rank, share) = (position as usize, position - position as usize as f64);
        let (_, low, above) = keys.select_nth_unstable(rank);
        let high = above.iter().copied().min().unwrap_or(*low);
        (blend(N::from_key(*low), N::from_key(high), share), true)
    })
}
