//! Counts, sums and means.

use std::marker::PhantomData;
use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::Arguments;
use super::fold::Fold;
use super::number::{Integer, Native};

/// A running total, which knows whether anything was added.
pub trait Total: Pod + Send + Sync {
    type Value: Native;

    fn empty() -> Self;
    fn add(&mut self, value: Self::Value);
    fn merge(&mut self, other: Self);
    fn is_empty(self) -> bool;
    fn value(self) -> Self::Value;
    /// Whether [`Total::value`] is right, and has no more than `bounds` allow.
    fn fits(self, bounds: Option<(Self::Value, Self::Value)>) -> bool;
    /// Whether [`Total::to_f64`] is right.
    fn is_known(self) -> bool {
        true
    }
    fn to_f64(self) -> f64;
    /// The bounds of a decimal with this many digits.
    fn bounds(digits: u8) -> Option<(Self::Value, Self::Value)>;
}

/// An integer total that counts its wrap-arounds, so that only the end result has to fit.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub struct Exact<I> {
    low: I,
    /// Twice the net wrap-arounds, plus one if anything was added.
    wraps: i32,
}

/// In place of a count of wrap-arounds that has passed a billion.
const LOST_COUNT: i32 = i32::MAX;

impl<I: Integer> Exact<I> {
    #[inline(always)]
    fn add_low(&mut self, value: I) {
        let wrapped;
        (self.low, wrapped) = self.low.overflowing_add(value);
        if wrapped {
            std::hint::cold_path();
            self.add_wraps(if value < I::zeroed() { -2 } else { 2 });
        }
    }

    #[inline(always)]
    fn add_wraps(&mut self, wraps: i32) {
        let is_counted = self.wraps != LOST_COUNT && wraps != LOST_COUNT;
        let total = self.wraps.checked_add(wraps & !1).filter(|_| is_counted);
        self.wraps = total.map_or(LOST_COUNT, |total| total | (wraps & 1));
    }
}

impl<I: Integer> Total for Exact<I> {
    type Value = I;

    fn empty() -> Self {
        Self::zeroed()
    }

    #[inline(always)]
    fn add(&mut self, value: I) {
        self.wraps |= 1;
        self.add_low(value);
    }

    #[inline(always)]
    fn merge(&mut self, Self { low, wraps }: Self) {
        self.add_wraps(wraps);
        self.add_low(low);
    }

    fn is_empty(self) -> bool {
        self.wraps == 0
    }

    fn value(self) -> I {
        self.low
    }

    fn fits(self, bounds: Option<(I, I)>) -> bool {
        let low = self.low;
        self.wraps >> 1 == 0
            && bounds.is_none_or(|(least, greatest)| least <= low && low <= greatest)
    }

    fn to_f64(self) -> f64 {
        self.low.to_f64() + f64::from(self.wraps >> 1) * 2f64.powi(8 * size_of::<I>() as i32)
    }

    fn is_known(self) -> bool {
        self.wraps != LOST_COUNT
    }

    fn bounds(digits: u8) -> Option<(I, I)> {
        I::bounds(digits)
    }
}

/// A float total with the rounding errors of its additions beside it (Knuth's two-sum).
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub struct Compensated {
    sum: f64,
    /// -0.0 until something is added: no addition gives it again.
    error: f64,
}

impl Total for Compensated {
    type Value = f64;

    fn empty() -> Self {
        Self { sum: 0.0, error: -0.0 }
    }

    #[inline(always)]
    fn add(&mut self, value: f64) {
        let sum = self.sum + value;
        let added = sum - self.sum;
        self.error += (self.sum - (sum - added)) + (value - added);
        self.sum = sum;
    }

    #[inline(always)]
    fn merge(&mut self, other: Self) {
        let stays_empty = self.is_empty() & other.is_empty();
        self.add(other.sum);
        // Adding zeros gives 0.0, which the sign bit turns into the mark of an empty total.
        let error = (self.error + other.error).to_bits() | u64::from(stays_empty) << 63;
        self.error = f64::from_bits(error);
    }

    fn is_empty(self) -> bool {
        self.error.to_bits() == (-0f64).to_bits()
    }

    fn value(self) -> f64 {
        self.to_f64()
    }

    fn fits(self, _: Option<(f64, f64)>) -> bool {
        true
    }

    fn to_f64(self) -> f64 {
        // Beside an infinity, or next to one, the error is NaN.
        if self.error.is_finite() { self.sum + self.error } else { self.sum }
    }

    fn bounds(_: u8) -> Option<(f64, f64)> {
        None
    }
}

pub struct Count;

impl Fold for Count {
    type State = [u8; 8];
    type Output = u64;

    fn stepper(_: &Arguments, _: Range<usize>) -> impl Fn(&mut [u8; 8], usize) -> bool {
        |count, _| Self::merge(count, 1u64.to_ne_bytes())
    }

    fn merge(count: &mut [u8; 8], other: [u8; 8]) -> bool {
        *count = (u64::from_ne_bytes(*count) + u64::from_ne_bytes(other)).to_ne_bytes();
        true
    }

    fn finish(&self, count: [u8; 8]) -> (u64, bool) {
        (u64::from_ne_bytes(count), true)
    }
}

pub struct Sum<N, T: Total> {
    bounds: Option<(T::Value, T::Value)>,
    input: PhantomData<N>,
}

impl<N, T: Total> Sum<N, T> {
    /// `digits` is a decimal result's precision.
    pub fn new(digits: Option<u8>) -> Self {
        Self { bounds: digits.and_then(T::bounds), input: PhantomData }
    }
}

impl<N: Native + Into<T::Value>, T: Total> Fold for Sum<N, T> {
    type State = T;
    type Output = T::Value;

    fn empty() -> T {
        T::empty()
    }

    #[inline(always)]
    fn stepper(arguments: &Arguments, rows: Range<usize>) -> impl Fn(&mut T, usize) -> bool {
        let values = arguments.values::<N>(0, &rows);
        move |total, row| {
            total.add(values[row].into());
            true
        }
    }

    fn merge(total: &mut T, other: T) -> bool {
        total.merge(other);
        true
    }

    fn finish(&self, total: T) -> (T::Value, bool) {
        (total.value(), !total.is_empty())
    }

    fn fits(&self, total: T) -> bool {
        total.fits(self.bounds)
    }
}

/// It starts with the state of a [`Sum`], which may be read from it.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub struct Counted<T> {
    total: T,
    count: i64,
}

/// A mean, which `divide` makes from a total and a count that is not zero.
pub struct Mean<N, T, D> {
    divide: D,
    input: PhantomData<(N, T)>,
}

/// The mean of numbers, whose digits stand for `1 / unit` each.
pub fn mean<N: Native + Into<T::Value>, T: Total>(unit: f64) -> impl Fold {
    let divide = move |total: T, count: i64| total.to_f64() / (count as f64 * unit);
    Mean::<N, T, _> { divide, input: PhantomData }
}

/// The mean of times, to the nearest tick.
pub fn mean_ticks() -> impl Fold {
    let divide = |total: Exact<i64>, count: i64| {
        let total = i128::from(total.low) + (i128::from(total.wraps >> 1) << 64);
        (total + i128::from(count / 2)).div_euclid(count.into()) as i64
    };
    Mean::<i64, Exact<i64>, _> { divide, input: PhantomData }
}

impl<N, T, D, O> Fold for Mean<N, T, D>
where
    N: Native + Into<T::Value>,
    T: Total,
    D: Fn(T, i64) -> O + Send + Sync + 'static,
    O: Pod,
{
    type State = Counted<T>;
    type Output = O;

    fn empty() -> Counted<T> {
        Counted { total: T::empty(), count: 0 }
    }

    #[inline(always)]
    fn stepper(
        arguments: &Arguments,
        rows: Range<usize>,
    ) -> impl Fn(&mut Counted<T>, usize) -> bool {
        let values = arguments.values::<N>(0, &rows);
        move |state, row| {
            let mut total = state.total;
            total.add(values[row].into());
            *state = Counted { total, count: state.count + 1 };
            true
        }
    }

    fn merge(state: &mut Counted<T>, other: Counted<T>) -> bool {
        let mut total = state.total;
        total.merge(other.total);
        *state = Counted { total, count: state.count + other.count };
        true
    }

    fn finish(&self, state: Counted<T>) -> (O, bool) {
        ((self.divide)(state.total, state.count.max(1)), state.count > 0)
    }

    fn fits(&self, state: Counted<T>) -> bool {
        state.total.is_known()
    }
}
