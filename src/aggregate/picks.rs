//! Aggregates that take one row's value as it is: a cell's only row, its first or its last.

use std::hint::select_unpredictable;
use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::Arguments;
use super::fold::Fold;

const NO_ROW: u8 = 0;
const NULL: u8 = 1;
const VALUE: u8 = 2;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub struct Picked<V> {
    value: V,
    kind: u8,
}

#[inline(always)]
fn reader<const WIDTH: usize>(
    arguments: &Arguments,
    rows: Range<usize>,
) -> impl Fn(usize) -> Picked<[u8; WIDTH]> {
    let values = arguments.values::<[u8; WIDTH]>(0, &rows);
    let validity = arguments.validity().get(rows).unwrap_or_default();
    #[inline(always)]
    move |row| Picked { value: values[row], kind: NULL + validity.get(row).unwrap_or(&1) }
}

/// The only row's value.
pub struct Single<const WIDTH: usize>;

impl<const WIDTH: usize> Fold for Single<WIDTH> {
    type State = Picked<[u8; WIDTH]>;
    type Output = [u8; WIDTH];

    #[inline(always)]
    fn stepper(
        arguments: &Arguments,
        rows: Range<usize>,
    ) -> impl Fn(&mut Self::State, usize) -> bool {
        let read = reader(arguments, rows);
        #[inline(always)]
        move |state, row| std::mem::replace(state, read(row)).kind == NO_ROW
    }

    #[inline(always)]
    fn merge(state: &mut Self::State, other: Self::State) -> bool {
        let is_alone = (state.kind == NO_ROW) | (other.kind == NO_ROW);
        *select_unpredictable(other.kind != NO_ROW, state, &mut Zeroable::zeroed()) = other;
        is_alone
    }

    fn finish(&self, state: Self::State) -> ([u8; WIDTH], bool) {
        (state.value, state.kind == VALUE)
    }
}

pub const ONLY: u8 = 0;
pub const FIRST: u8 = 1;
pub const LAST: u8 = 2;

/// The number of the only, first or last row. The last argument has the row numbers.
pub struct Which<const ROW: u8>;

impl<const ROW: u8> Fold for Which<ROW> {
    /// One more than the number, or zero.
    type State = [u8; 8];
    type Output = u64;

    #[inline(always)]
    fn stepper(arguments: &Arguments, rows: Range<usize>) -> impl Fn(&mut [u8; 8], usize) -> bool {
        let numbers = arguments.values::<u64>(arguments.arrays.len() - 1, &rows);
        move |state, row| Self::merge(state, (numbers[row] + 1).to_ne_bytes())
    }

    #[inline(always)]
    fn merge(state: &mut [u8; 8], other: [u8; 8]) -> bool {
        let (held, other) = (u64::from_ne_bytes(*state), u64::from_ne_bytes(other));
        let least = held.wrapping_sub(1).min(other.wrapping_sub(1)).wrapping_add(1);
        *state = if ROW == FIRST { least } else { held.max(other) }.to_ne_bytes();
        ROW != ONLY || held.min(other) == 0
    }

    fn renumber(state: &mut [u8; 8], rows: u64) {
        let held = u64::from_ne_bytes(*state);
        *state = (held + rows * held.min(1)).to_ne_bytes();
    }

    fn finish(&self, state: [u8; 8]) -> (u64, bool) {
        (u64::from_ne_bytes(state).saturating_sub(1), state != [0; 8])
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub struct Numbered<V> {
    picked: Picked<V>,
    /// So that totals, which merge cells in no particular order, find the right row.
    row: u64,
}

/// The first or last row's value. The second argument is the row number.
pub struct End<const WIDTH: usize, const ROW: u8>;

impl<const WIDTH: usize, const ROW: u8> Fold for End<WIDTH, ROW> {
    type State = Numbered<[u8; WIDTH]>;
    type Output = [u8; WIDTH];

    #[inline(always)]
    fn stepper(
        arguments: &Arguments,
        rows: Range<usize>,
    ) -> impl Fn(&mut Self::State, usize) -> bool {
        let (read, numbers) = (reader(arguments, rows.clone()), arguments.values::<u64>(1, &rows));
        #[inline(always)]
        move |state, row| {
            // A cell's rows arrive in input order.
            let new = Numbered { picked: read(row), row: numbers[row] };
            let wins = ROW == LAST || state.picked.kind == NO_ROW;
            *select_unpredictable(wins, state, &mut Zeroable::zeroed()) = new;
            true
        }
    }

    #[inline(always)]
    fn run(
        state: &mut Self::State,
        rows: Range<usize>,
        step: &impl Fn(&mut Self::State, usize) -> bool,
    ) -> bool {
        step(state, if ROW == LAST { rows.end - 1 } else { rows.start })
    }

    #[inline(always)]
    fn merge(state: &mut Self::State, other: Self::State) -> bool {
        let (held, row) = (state.row, other.row);
        let wins =
            (state.picked.kind == NO_ROW) | if ROW == LAST { row > held } else { row < held };
        *select_unpredictable(
            wins & (other.picked.kind != NO_ROW),
            state,
            &mut Zeroable::zeroed(),
        ) = other;
        true
    }

    fn renumber(state: &mut Self::State, rows: u64) {
        if state.picked.kind != NO_ROW {
            state.row += rows;
        }
    }

    fn finish(&self, state: Self::State) -> ([u8; WIDTH], bool) {
        Fold::finish(&Single, state.picked)
    }
}
