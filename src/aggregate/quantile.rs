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
/// Among fewer values, a sample saves nothing.
const SAMPLED: usize = 256;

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
    let (all, mut keys) = (typed::<N>(&raw), Vec::new());
    let mut results = vec![O::default(); lists.count()];
    for (list, result) in results.iter_mut().enumerate() {
        let values = &all[lists.span(list)];
        let Some(last) = values.len().checked_sub(1) else { continue };
        let position = f64::from(last as u32) * fraction.clamp(0.0, 1.0);
        let (rank, share) = (position as u32 as usize, position - f64::from(position as u32));
        let (low, high) = match last {
            ..4 => among_few::<N, 4>(values, rank),
            4..8 => among_few::<N, 8>(values, rank),
            8..16 => among_few::<N, 16>(values, rank),
            16..32 => among_few::<N, 32>(values, rank),
            _ => among_many(values, rank, &mut keys)?,
        };
        *result = blend(N::from_key(low), N::from_key(high), share);
    }
    from_raw(output, lists.count(), Buffer::from_vec(results), Some(lists.nulls()))
}

/// The key of this rank among up to `LEN` values, and the next. It sorts without a branch, by
/// Batcher's network.
#[inline(always)]
fn among_few<N: Native, const LEN: usize>(values: &[N], rank: usize) -> (N::Key, N::Key) {
    let (mut keys, last) = ([N::KEYS[1]; LEN], values.len() - 1);
    for (at, key) in keys.iter_mut().enumerate() {
        *key = select_unpredictable(at <= last, values[at.min(last)].key(), *key);
    }
    merge_runs(&mut keys, 1);
    merge_runs(&mut keys, 2);
    merge_runs(&mut keys, 4);
    merge_runs(&mut keys, 8);
    merge_runs(&mut keys, 16);
    (keys[rank], keys[last.min(rank + 1)])
}

/// Merges each two sorted runs of `run` keys. Spelled out like this, it is all unrolled.
#[inline(always)]
fn merge_runs<K: Ord + Copy, const LEN: usize>(keys: &mut [K; LEN], run: usize) {
    order_pairs(keys, run, 16);
    order_pairs(keys, run, 8);
    order_pairs(keys, run, 4);
    order_pairs(keys, run, 2);
    order_pairs(keys, run, 1);
}

#[inline(always)]
fn order_pairs<K: Ord + Copy, const LEN: usize>(keys: &mut [K; LEN], run: usize, gap: usize) {
    if gap > run || run >= LEN {
        return;
    }
    for pair in 0..LEN / 2 {
        let low = pair / gap * 2 * gap + pair % gap + gap % run;
        let high = low + gap;
        if low / (2 * run) == high / (2 * run) {
            let (a, b) = (keys[low], keys[high]);
            keys[low] = select_unpredictable(a < b, a, b);
            keys[high] = select_unpredictable(a < b, b, a);
        }
    }
}

/// As [`among_few`], with `keys` as room to work in.
fn among_many<N: Native>(
    values: &[N],
    rank: usize,
    keys: &mut Vec<N::Key>,
) -> Result<(N::Key, N::Key)> {
    let wanted = rank..values.len().min(rank + 2);
    let mut below = keys_within(values, likely_bounds(values, rank, keys), keys)?;
    if wanted.start < below || wanted.end > below + keys.len() {
        below = keys_within(values, N::KEYS, keys)?;
    }
    let rank = rank - below;
    select(keys, rank)?;
    Ok((keys[rank], *keys[rank + 1..].iter().min().unwrap_or(&keys[rank])))
}

/// Two keys between which that of `rank` nearly always is (Floyd and Rivest's way).
fn likely_bounds<N: Native>(values: &[N], rank: usize, sample: &mut Vec<N::Key>) -> [N::Key; 2] {
    if values.len() < SAMPLED {
        return N::KEYS;
    }
    let step = (values.len() as f64).cbrt() as usize | 1;
    sample.clear();
    sample.extend(values.iter().step_by(step).map(|value| value.key()));
    let (margin, mut bounds) = (5 * sample.len().isqrt() / 4, N::KEYS);
    let mut rest = sample.as_mut_slice();
    if rank / step + margin < rest.len() {
        let (less, high, _) = rest.select_nth_unstable(rank / step + margin);
        (rest, bounds[1]) = (less, *high);
    }
    if let Some(low) = (rank / step).checked_sub(margin) {
        bounds[0] = *rest.select_nth_unstable(low).1;
    }
    bounds
}

/// Leaves in `keys` those of `values` that are within the bounds, and says how many are below.
fn keys_within<N: Native>(
    values: &[N],
    [low, high]: [N::Key; 2],
    keys: &mut Vec<N::Key>,
) -> Result<usize> {
    let (mut below, mut block) = (0, [low; 256]);
    keys.clear();
    for (number, values) in values.chunks(block.len()).enumerate() {
        interrupt::check_at(number)?;
        let mut kept = 0;
        for key in values.iter().map(|value| value.key()) {
            block[kept % 256] = key;
            kept += usize::from((low <= key) & (key <= high));
            below += usize::from(key < low);
        }
        keys.extend_from_slice(&block[..kept]);
    }
    Ok(below)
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
