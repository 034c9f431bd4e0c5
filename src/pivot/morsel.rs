//! Some thousands of rows, ready to feed cells: their index keys, their slots and their values.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, UInt32Array, UInt64Array};
use arrow::buffer::BooleanBuffer;

use super::input::Window;
use super::program::{ListedSlots, Operand, Program};
use crate::aggregate::{Arguments, Shape};
use crate::arrays::{bytes_of, raw_bytes, roomy};
use crate::keys::{KeyTable, take_plain};
use crate::pick::{pick_bits, pick_values};
use crate::spec::{Listing, Unlisted};
use crate::{Error, Result, label, prefetch};

/// The most rows in a morsel, so that a row's place in it fits 16 bits.
pub const MAX_ROWS: usize = 1 << 16;

pub struct Morsel {
    pub rows: usize,
    first_row: u64,
    /// Where each row was, once rows are reordered or dropped.
    origins: Option<Vec<u16>>,
    pub index: Vec<ArrayRef>,
    /// The code of each row's pivot key; empty if all columns are predicates.
    pub codes: Vec<u32>,
    /// How many keys are listed, if some rows have a code past those.
    pub listed: Option<u32>,
    /// Slots that are fed by a test, with the rows that pass it.
    pub tests: Vec<(u32, BooleanBuffer)>,
    operands: Vec<ArrayRef>,
    /// One for each call.
    pub arguments: Vec<Arguments>,
}

impl Morsel {
    /// Reads a window, adding its pivot keys to `on`. The `codes` of an earlier one can be used again.
    pub fn read(
        program: &Program,
        window: &Window,
        on: &mut KeyTable,
        mut codes: Vec<u32>,
    ) -> Result<Self> {
        let slots = program.listed_slots();
        if !matches!(slots, Some(ListedSlots { keys: 0, .. })) {
            codes.resize(window.rows, 0);
            on.encode(&window.keys(program, program.on())?, 0, &mut codes)?;
        }
        let mut morsel = Self::with_codes(program, window, codes)?;
        let Some((listing, slots)) = program.listing().zip(slots) else { return Ok(morsel) };
        morsel.listed = (on.count() > slots.keys as usize).then_some(slots.keys);
        morsel.match_listing(program, window, listing, slots)
    }

    /// Reads a window whose rows feed the slots `codes`, and no others.
    pub fn with_codes(program: &Program, window: &Window, codes: Vec<u32>) -> Result<Self> {
        let operand = |operand: &Operand| match operand {
            Operand::Values(expr, shape) => window.column(expr, |array| shape.apply(array)),
            Operand::Rank(key) => window.key(program, *key),
            Operand::RowNumber => {
                let numbers = window.first_row..window.first_row + window.rows as u64;
                Ok(Arc::new(UInt64Array::from_iter_values(numbers)) as ArrayRef)
            }
        };
        let operands: Vec<_> = program.operands.iter().map(operand).collect::<Result<_>>()?;
        let arguments = arguments(program, &operands);
        Ok(Self { codes, operands, arguments, ..Self::of_index(program, window)? })
    }

    /// Reads just the index of a window.
    pub fn of_index(program: &Program, window: &Window) -> Result<Self> {
        Ok(Self {
            rows: window.rows,
            first_row: window.first_row,
            origins: None,
            index: window.keys(program, program.index())?,
            codes: Vec::new(),
            listed: None,
            tests: Vec::new(),
            operands: Vec::new(),
            arguments: Vec::new(),
        })
    }

    /// The slot that a row feeds by its key, and then by each test.
    pub fn slots_of(&self, row: usize) -> impl Iterator<Item = Option<u32>> {
        let by_key = self
            .codes
            .get(row)
            .copied()
            .filter(|&code| self.listed.is_none_or(|listed| code < listed));
        [by_key]
            .into_iter()
            .chain(self.tests.iter().map(move |(slot, passed)| passed.value(row).then_some(*slot)))
    }

    fn match_listing(
        mut self,
        program: &Program,
        window: &Window,
        listing: &Listing,
        slots: ListedSlots,
    ) -> Result<Self> {
        for (predicate, slot) in listing.predicates.iter().zip(slots.keys..) {
            let test = window.column(predicate, |array| Shape::Condition.apply(array))?;
            let passed = test.as_boolean().clone().into_parts().1.map(|nulls| nulls.into_inner());
            self.tests.push((slot, passed.unwrap_or_else(|| BooleanBuffer::new_set(self.rows))));
        }
        if listing.unlisted == Unlisted::Ignore && slots.total.is_none() {
            return Ok(self);
        }
        let is_listed = |row| self.codes.get(row).is_some_and(|&code| code < slots.keys);
        let by_key = BooleanBuffer::collect_bool(self.rows, is_listed);
        let matched = self.tests.iter().fold(by_key, |matched, (_, passed)| &matched | passed);
        let unmatched = !&matched;
        let counted = if slots.other.is_some() { &matched | &unmatched } else { matched.clone() };
        self.tests.extend(slots.total.map(|slot| (slot, counted)));
        match (listing.unlisted, unmatched.set_indices().next()) {
            (Unlisted::Error, Some(row)) => Err(unlisted(program, window, row)?),
            (Unlisted::Drop, Some(_)) => self.select(program, matched.set_indices_u32().collect()),
            _ => {
                self.tests.extend(slots.other.map(|slot| (slot, unmatched.clone())));
                Ok(self)
            }
        }
    }

    /// The morsel of just these rows, in this order.
    pub fn select(&self, program: &Program, rows: Vec<u32>) -> Result<Self> {
        let origins = match &self.origins {
            Some(origins) => pick_values(origins, &rows),
            None => rows.iter().map(|&row| row as u16).collect(),
        };
        let codes =
            if self.codes.is_empty() { Vec::new() } else { pick_values(&self.codes, &rows) };
        let tests =
            self.tests.iter().map(|(slot, passed)| (*slot, pick_bits(passed, &rows))).collect();
        let rows = UInt32Array::from(rows);
        // Memory delivers them sooner in order than as they are picked.
        self.operands.iter().for_each(|array| prefetch::all(raw_bytes(array)));
        let take = |arrays: &[ArrayRef]| {
            arrays.iter().map(|array| take_plain(array, &rows)).collect::<Result<Vec<_>>>()
        };
        let operands = take(&self.operands)?;
        Ok(Self {
            rows: rows.len(),
            origins: Some(origins),
            index: take(&self.index)?,
            codes,
            tests,
            arguments: arguments(program, &operands),
            operands,
            ..*self
        })
    }

    /// The number of a row in the whole input.
    pub fn row_number(&self, row: usize) -> u64 {
        self.first_row + self.origins.as_ref().map_or(row as u64, |origins| origins[row].into())
    }

    pub fn bytes(&self) -> usize {
        6 * self.rows
            + self.index.iter().chain(&self.operands).map(|array| bytes_of(array)).sum::<usize>()
    }
}

fn arguments(program: &Program, operands: &[ArrayRef]) -> Vec<Arguments> {
    let of_call = |call: &super::program::Call| {
        let arrays = call.operands.iter().map(|&at| operands[at].clone()).collect();
        Arguments::new(arrays, call.required.iter().map(|&at| &operands[at]))
    };
    program.calls.iter().map(of_call).collect()
}

fn unlisted(program: &Program, window: &Window, row: usize) -> Result<Error> {
    let listing = program.listing().into_iter().flat_map(|listing| &listing.predicates);
    let tested = program.plan.columns_read(listing);
    let mut values = Vec::new();
    for column in program.plan.on.iter().cloned().chain(tested) {
        let value = format!(
            "\"{}\" = {}",
            column.field.name(),
            label::show(&window.column(&column, roomy)?, row)
        );
        if !values.contains(&value) {
            values.push(value);
        }
    }
    let row = format!("a row with {}", values.join(", "));
    Ok(Error::UnlistedValue(format!(
        "{row} matches none of the listed columns. Add it to on_columns, or say what becomes of \
         such rows with unlisted=\"other\", \"ignore\" or \"drop\""
    )))
}
