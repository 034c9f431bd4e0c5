//! Feeds a morsel's rows to a grid, a block at a time.

use std::ops::Range;

use super::grid::Grid;
use super::morsel::Morsel;
use crate::aggregate::{Fault, Rows};
use crate::keys::BLOCK;
use crate::{bits, parallel};

/// Room to work in.
#[derive(Default)]
pub struct Feeder {
    picks: Vec<u32>,
    rows: Vec<u32>,
    slots: Vec<u32>,
    cells: Vec<u32>,
}

impl Feeder {
    /// `rows` has the grid's row for each of `range`, and `map` its slot for each code.
    pub fn feed(
        &mut self,
        grid: &mut Grid,
        morsel: &Morsel,
        range: Range<usize>,
        rows: &[u32],
        map: Option<&[u32]>,
    ) -> Result<(), Fault> {
        for (block, rows) in parallel::ranges(range, BLOCK).zip(rows.chunks(BLOCK)) {
            match (morsel.codes.get(block.clone()), morsel.listed) {
                (None, _) => {}
                (Some(codes), Some(listed)) => {
                    self.pick_listed(codes, listed, block.start);
                    self.slots.clear();
                    self.slots.extend(self.picks.iter().map(|&row| morsel.codes[row as usize]));
                    self.feed_picks(grid, morsel, rows, block.start)?;
                }
                (Some(mut codes), None) => {
                    if let Some(map) = map {
                        self.slots.clear();
                        self.slots.extend(codes.iter().map(|&code| map[code as usize]));
                        codes = &self.slots;
                    }
                    grid.locate(rows, codes, &mut self.cells)?;
                    grid.states.update(
                        &morsel.arguments,
                        Rows { cells: &self.cells, start: block.start, picks: None },
                    )?;
                }
            }
            for (slot, passed) in &morsel.tests {
                self.picks.resize(block.len() + bits::SLACK, 0);
                let kept = bits::write_set(passed, block.clone(), &mut self.picks);
                self.picks.truncate(kept);
                self.slots.clear();
                self.slots.resize(self.picks.len(), *slot);
                self.feed_picks(grid, morsel, rows, block.start)?;
            }
        }
        Ok(())
    }

    fn pick_listed(&mut self, codes: &[u32], listed: u32, start: usize) {
        self.picks.resize(codes.len() + bits::SLACK, 0);
        let are_listed = bits::collect(codes, |code| code < listed);
        let kept = bits::write_set(&are_listed, 0..codes.len(), &mut self.picks);
        self.picks[..kept].iter_mut().for_each(|pick| *pick += start as u32);
        self.picks.truncate(kept);
    }

    /// `rows` are those of the block from `start`, and each pick has its slot.
    fn feed_picks(
        &mut self,
        grid: &mut Grid,
        morsel: &Morsel,
        rows: &[u32],
        start: usize,
    ) -> Result<(), Fault> {
        self.rows.clear();
        self.rows.extend(self.picks.iter().map(|&row| rows[row as usize - start]));
        grid.locate(&self.rows, &self.slots, &mut self.cells)?;
        grid.states
            .update(&morsel.arguments, Rows { cells: &self.cells, start, picks: Some(&self.picks) })
    }
}
