//! The least and greatest values.

use std::hint::select_unpredictable;
use std::marker::PhantomData;
use std::ops::Range;

use arrow::array::AsArray;
use bytemuck::{Pod, Zeroable};

use super::Arguments;
use super::fold::Fold;
use super::number::Native;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub struct Best<K> {
    key: K,
    seen: u8,
}

pub struct Extreme<N, const GREATEST: bool>(pub PhantomData<N>);

impl<N: Native, const GREATEST: bool> Extreme<N, GREATEST> {
    #[inline(always)]
    fn better(held: N::Key, key: N::Key) -> N::Key {
        select_unpredictable(if GREATEST { key > held } else { key < held }, key, held)
    }
}

impl<N: Native, const GREATEST: bool> Fold for Extreme<N, GREATEST> {
    type State = Best<N::Key>;
    type Output = N;

    fn empty() -> Self::State {
        Best { key: N::KEYS[usize::from(!GREATEST)], seen: 0 }
    }

    #[inline(always)]
    fn stepper(
        arguments: &Arguments,
        rows: Range<usize>,
    ) -> impl Fn(&mut Self::State, usize) -> bool {
        let values = arguments.values::<N>(0, &rows);
        move |best, row| {
            *best = Best { key: Self::better(best.key, values[row].key()), seen: 1 };
            true
        }
    }

    #[inline(always)]
    fn merge(best: &mut Self::State, Best { key, seen }: Self::State) -> bool {
        *best = Best { key: Self::better(best.key, key), seen: best.seen | seen };
        true
    }

    fn finish(&self, best: Self::State) -> (N, bool) {
        (
            N::from_key(select_unpredictable(best.seen != 0, best.key, Zeroable::zeroed())),
            best.seen != 0,
        )
    }
}

/// The best start of a text so far. A step is true only for a row that may be the best, which
/// spares the keeper nearly all the others.
pub struct BestPrefix<const GREATEST: bool>;

impl<const GREATEST: bool> Fold for BestPrefix<GREATEST> {
    /// Greater is better, and zero is worse than any row.
    type State = [u8; 16];
    type Output = [u8; 16];

    #[inline(always)]
    fn stepper(arguments: &Arguments, rows: Range<usize>) -> impl Fn(&mut [u8; 16], usize) -> bool {
        let texts = arguments.arrays[0].as_string::<i64>();
        let (offsets, bytes) = (&texts.value_offsets()[rows.start..], texts.value_data());
        #[inline(always)]
        move |best, row| {
            let (start, len) = (offsets[row] as usize, (offsets[row + 1] - offsets[row]) as usize);
            // Near the buffer's end, the row passes unjudged.
            let Some(prefix) = bytes[start..].first_chunk() else { return true };
            let prefix = u128::from_be_bytes(*prefix) & !(u128::MAX >> (8 * len.min(15)));
            let rank = prefix | (len.min(16) + 1) as u128;
            let (rank, held) = (if GREATEST { rank } else { !rank }, u128::from_ne_bytes(*best));
            *best = rank.max(held).to_ne_bytes();
            (rank > held) | ((rank == held) & (len > 15))
        }
    }

    fn merge(best: &mut [u8; 16], other: [u8; 16]) -> bool {
        *best = u128::from_ne_bytes(*best).max(u128::from_ne_bytes(other)).to_ne_bytes();
        true
    }

    fn finish(&self, best: [u8; 16]) -> ([u8; 16], bool) {
        (best, true)
    }
}
