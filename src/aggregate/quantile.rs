//! Medians and other interpolated quantiles.

use arrow::array::ArrayRef;
use arrow::datatypes::DataType;
use bytemuck::Pod;

use super::fold::collect;
use super::input::typed;
use super::keeper::Finisher;
use super::kept::Lists;
use super::number::Native;
use crate::Result;
use crate::arrays::raw_values;

/// For numbers whose digits stand for `1 / unit` each.
pub fn of_numbers<N: Native>(fraction: f64, unit: f64) -> Finisher {
    Box::new(move |lists| {
        let blend = |low: N, high: N, share: f64| match share == 0.0 || low.key() == high.key() {
            true => low.to_f64() / unit,
            false => (low.to_f64() * (1.0 - share) + high.to_f64() * share) / unit,
        };
        Ok(quantiles(lists, fraction, &DataType::Float64, blend)?)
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
    let mut keys: Vec<N::Key> = typed::<N>(&raw).iter().map(|value| value.key()).collect();
    collect(output, lists.count(), |list| {
        let keys = &mut keys[lists.span(list)];
        let position = keys.len().checked_sub(1)? as f64 * fraction.clamp(0.0, 1.0);
        let (rank, share) = (position as usize, position - position as usize as f64);
        let (_, low, above) = keys.select_nth_unstable(rank);
        let high = above.iter().copied().min().unwrap_or(*low);
        Some(blend(N::from_key(*low), N::from_key(high), share))
    })
}
