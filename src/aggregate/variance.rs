//! Variance and standard deviation.

use std::marker::PhantomData;
use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::Arguments;
use super::fold::Fold;
use super::number::Native;

/// Welford's running moments, of each value's distance from the first one. Subtracting that before
/// any rounding keeps the result accurate when the mean is large.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub struct Moments<N> {
    origin: N,
    count: f64,
    mean: f64,
    squares: f64,
}

pub struct Variance<N> {
    pub sample: bool,
    pub root: bool,
    /// What a decimal's digits are divided by.
    pub unit: f64,
    pub input: PhantomData<N>,
}

impl<N: Native> Fold for Variance<N> {
    type State = Moments<N>;
    type Output = f64;

    #[inline(always)]
    fn stepper(
        arguments: &Arguments,
        rows: Range<usize>,
    ) -> impl Fn(&mut Moments<N>, usize) -> bool {
        let values = arguments.values::<N>(0, &rows);
        move |state, row| {
            state.origin =
                std::hint::select_unpredictable(state.count == 0.0, values[row], state.origin);
            let distance = values[row].minus(state.origin);
            let step = distance - state.mean;
            state.count += 1.0;
            state.mean += step * state.count.recip();
            state.squares += step * (distance - state.mean);
            true
        }
    }

    /// Each of Welford's steps waits for the last. Two plain passes do not, and are as accurate.
    #[inline(always)]
    fn run(
        state: &mut Moments<N>,
        mut rows: Range<usize>,
        step: &impl Fn(&mut Moments<N>, usize) -> bool,
    ) -> bool {
        if rows.len() < 16 {
            return rows.all(|row| step(state, row));
        }
        let value = |row| {
            let mut alone = Moments::zeroed();
            step(&mut alone, row);
            alone.origin
        };
        let (origin, count) = (value(rows.start), rows.len() as f64);
        let distances = rows.map(|row| value(row).minus(origin));
        let mean = distances.clone().sum::<f64>() / count;
        let squares = distances.map(|distance| (distance - mean).powi(2)).sum();
        Self::merge(state, Moments { origin, count, mean, squares })
    }

    fn merge(state: &mut Moments<N>, other: Moments<N>) -> bool {
        if state.count == 0.0 {
            *state = other;
        } else if other.count > 0.0 {
            let step = other.origin.minus(state.origin) + (other.mean - state.mean);
            let share = other.count / (state.count + other.count);
            state.squares += other.squares + step * step * state.count * share;
            state.mean += step * share;
            state.count += other.count;
        }
        true
    }

    fn finish(&self, state: Moments<N>) -> (f64, bool) {
        let freedom = state.count - f64::from(u8::from(self.sample));
        let variance = state.squares / (freedom.max(1.0) * (self.unit * self.unit));
        (if self.root { variance.sqrt() } else { variance }, freedom > 0.0)
    }
}
