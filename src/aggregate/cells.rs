//! Cells of several [`States`](super::States), as results are asked for.

/// Along a row of so many cells, it is enough to prefetch the next few.
pub const LONG_ROW: usize = 64;

/// One cell of one of the states.
#[derive(Clone, Copy, Default)]
pub struct CellRef {
    pub source: u32,
    pub cell: u32,
}

/// Cells in columns of `height`, one after another: for each of `offsets`, those so far past `rows`.
pub struct CellBlock {
    pub rows: Vec<CellRef>,
    pub offsets: Vec<u32>,
    pub height: usize,
}

impl From<Vec<CellRef>> for CellBlock {
    fn from(rows: Vec<CellRef>) -> Self {
        Self { height: rows.len().max(1), rows, offsets: vec![0] }
    }
}

impl CellBlock {
    pub fn count(&self) -> usize {
        self.rows.len() * self.offsets.len()
    }

    pub fn get(&self, at: usize) -> CellRef {
        let row = self.rows[at % self.rows.len()];
        CellRef { cell: row.cell + self.offsets[at / self.rows.len()], ..row }
    }
}
