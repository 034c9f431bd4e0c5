//! Aggregates that take one row's value as it is: a cell's only row, its first or its last.

use std::hint::select_unpredictable;

use arrow::array::Array;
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
fn reader<const WIDTH: usize>(arguments: &Arguments) -> impl Fn(usize) -> Picked<[u8; WIDTH]> {
    let (values, nulls) = (arguments.values::<[u8; WIDTH]>(0), arguments.arrays[0].nulls());
    move |row| {
        let is_valid = nulls.is_none_or(|nulls| nulls.is_valid(row));
        Picked { value: values[row], kind: NULL + u8::from(is_valid) }
    }
}

/// The only row's value.
pub struct Single<const WIDTH: usize>;

impl<const WIDTH: usize> Fold for Single<WIDTH> {
    type State = Picked<[u8; WIDTH]>;
    type Output = [u8; WIDTH];

    fn stepper(arguments: &Arguments) -> impl Fn(&mut Self::State, usize) -> bool {
        let read = reader(arguments);
        move |state, row| std::mem::replace(state, read(row)).kind == NO_ROW
    }

    #[inline(always)]
    fn merge(state: &mut Self::State, other: Self::State) -> bool {
        let is_alone = (state.kind == NO_ROW) | (other.kind == NO_ROW);
        *state = select_unpredictable(other.kind == NO_ROW, *state, other);
        is_alone
    }

    fn finish(&self, state: Self::State) -> Option<[u8; WIDTH]> {
        (state.kind == VALUE).then_some(state.value)
    }
}

/// Refuses a second row, beside a value that is kept elsewhere.
pub struct Alone;

impl Fold for Alone {
    type State = u8;
    type Output = u8;

    fn stepper(_: &Arguments) -> impl Fn(&mut u8, usize) -> bool {
        |rows, _| Self::merge(rows, 1)
    }

    fn merge(rows: &mut u8, other: u8) -> bool {
        *rows += other;
        *rows <= 1
    }

    fn finish(&self, rows: u8) -> Option<u8> {
        Some(rows)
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
pub struct End<const WIDTH: usize, const LAST: bool>;

impl<const WIDTH: usize, const LAST: bool> Fold for End<WIDTH, LAST> {
    type State = Numbered<[u8; WIDTH]>;
    type Output = [u8; WIDTH];

    fn stepper(arguments: &Arguments) -> impl Fn(&mut Self::State, usize) -> bool {
        let (read, numbers) = (reader(arguments), arguments.values::<u64>(1));
        move |state, row| {
            // A cell's rows arrive in input order.
            if LAST || state.picked.kind == NO_ROW {
                *state = Numbered { picked: read(row), row: numbers[row] };
            }
            true
        }
    }

    #[inline(always)]
    fn merge(state: &mut Self::State, other: Self::State) -> bool {
        let (held, row) = (state.row, other.row);
        let wins = state.picked.kind == NO_ROW || if LAST { row > held } else { row < held };
        if wins && other.picked.kind != NO_ROW {
            *state = other;
        }
        true
    }

    fn renumber(state: &mut Self::State, rows: u64) {
        if state.picked.kind != NO_ROW {
            state.row += rows;
        }
    }

    fn finish(&self, state: Self::State) -> Option<[u8; WIDTH]> {
        Fold::finish(&Single, state.picked)
    }
}
