//! Medians and other interpolated quantiles.

use std::hint::select_unpredictable;

use arrow::array::ArrayRef;
use arrow::buffer::Buffer;
use arrow::datatypes::{ArrowNativeType, DataType};

use super::finishers::Finisher;
use super::input::typed;
use super::lists::Lists;
use super::number::Native;
use super::sums::Total;
use crate::arrays::{from_raw, raw_values};
use crate::{Result, interrupt, parallel};

/// So many keys are worked through between two looks for an interrupt.
const STRETCH: usize = 1 << 21;
const FEW: usize = 8;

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

fn quantiles<N: Native, O: ArrowNativeType>(
    lists: &Lists,
    fraction: f64,
    output: &DataType,
    blend: impl Fn(N, N, f64) -> O,
) -> Result<ArrayRef> {
    let raw = raw_values(&lists.columns[0]).unwrap_or_default();
    let mut keys: Vec<N::Key> = Vec::with_capacity(lists.columns[0].len() + FEW);
    for values in typed::<N>(&raw).chunks(STRETCH) {
        keys.extend(values.iter().map(|value| value.key()));
        interrupt::check()?;
    }
    keys.extend([N::KEYS[1]; FEW]);
    let mut values = vec![O::default(); lists.count()];
    for (list, value) in values.iter_mut().enumerate() {
        let span = lists.span(list);
        let Some(last) = span.len().checked_sub(1) else { continue };
        let position = f64::from(last as u32) * fraction.clamp(0.0, 1.0);
        let (rank, share) = (position as u32 as usize, position - f64::from(position as u32));
        let (low, high) = match last {
            ..4 => among_few::<N, 4>(&keys[span.start..], last, rank),
            4..FEW => among_few::<N, FEW>(&keys[span.start..], last, rank),
            _ => {
                let keys = &mut keys[span];
                select(keys, rank)?;
                (keys[rank], *keys[rank + 1..].iter().min().unwrap_or(&keys[rank]))
            }
        };
        *value = blend(N::from_key(low), N::from_key(high), share);
    }
    from_raw(output, lists.count(), Buffer::from_vec(values), Some(lists.nulls()))
}

/// The key of this rank among those up to `last`, and the next. It sorts without a branch.
#[inline(always)]
fn among_few<N: Native, const LEN: usize>(
    keys: &[N::Key],
    last: usize,
    rank: usize,
) -> (N::Key, N::Key) {
    let mut few = [N::KEYS[1]; LEN];
    for (at, (place, &key)) in few.iter_mut().zip(&keys[..LEN]).enumerate() {
        *place = select_unpredictable(at <= last, key, *place);
    }
    for round in 0..LEN {
        for [a, b] in few[round % 2..].as_chunks_mut().0 {
            (*a, *b) =
                (select_unpredictable(*a < *b, *a, *b), select_unpredictable(*a < *b, *b, *a));
        }
    }
    (few[rank], few[last.min(rank + 1)])
}

/// As `select_nth_unstable`, which could not be interrupted among millions of keys.
fn select<K: Ord + Copy>(mut keys: &mut [K], mut rank: usize) -> Result<()> {
    while keys.len() > STRETCH {
        let mut sample: Vec<K> = keys.iter().step_by(keys.len() / 1021).copied().collect();
        let middle = *sample.select_nth_unstable(510).1;
        let less = partition(keys, |key| key < middle)?;
        if rank < less {
            keys = &mut keys[..less];
            continue;
        }
        let no_greater = less + partition(&mut keys[less..], |key| key == middle)?;
        if rank < no_greater {
            return Ok(());
        }
        (keys, rank) = (&mut keys[no_greater..], rank - no_greater);
    }
    keys.select_nth_unstable(rank);
    Ok(())
}

/// Moves the keys that pass `test` to the front, and says how many they are.
fn partition<K: Copy>(keys: &mut [K], test: impl Fn(K) -> bool) -> Result<usize> {
    let mut passed = 0;
    for stretch in parallel::ranges(0..keys.len(), STRETCH) {
        interrupt::check()?;
        for at in stretch {
            let passes = test(keys[at]);
            keys.swap(at, passed);
            passed += usize::from(passes);
        }
    }
    Ok(passed)
}
