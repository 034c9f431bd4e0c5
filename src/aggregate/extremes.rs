//! The least and greatest of fixed-width values.

use std::hint::select_unpredictable;
use std::marker::PhantomData;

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

impl<N: Native, const GREATEST: bool> Fold for Extreme<N, GREATEST> {
    type State = Best<N::Key>;
    type Output = N;

    fn stepper(arguments: &Arguments) -> impl Fn(&mut Self::State, usize) -> bool {
        let values = arguments.values::<N>(0);
        move |best, row| Self::merge(best, Best { key: values[row].key(), seen: 1 })
    }

    #[inline(always)]
    fn merge(best: &mut Self::State, Best { key, seen }: Self::State) -> bool {
        let held = best.key;
        let better = if GREATEST { key > held } else { key < held };
        best.key = select_unpredictable((best.seen == 0) | (better & (seen != 0)), key, held);
        best.seen |= seen;
        true
    }

    fn finish(&self, best: Self::State) -> Option<N> {
        (best.seen != 0).then_some(N::from_key(best.key))
    }
}
