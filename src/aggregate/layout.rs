//! Lays out the states of several aggregate calls in one cell, and makes results of them.

use arrow::array::{ArrayRef, BooleanBufferBuilder};
use arrow::buffer::MutableBuffer;

use super::fold::Place;
use super::kept::Head;
use super::{CellBlock, Fault, Finished, Kernel, Sink, States};
use crate::Result;
use crate::arrays::{cast, from_raw};

/// Some kernels, and where their states are in a cell.
pub struct Aggregates {
    pub kernels: Vec<Kernel>,
    /// For each kernel, the place of its fold's state and of its keeper's.
    pub(super) places: Vec<(Place, Place)>,
    /// The bytes of a cell that no row has fed.
    pub(super) empty: Vec<u8>,
}

impl Aggregates {
    pub fn new(kernels: Vec<Kernel>) -> Self {
        let mut empty = Vec::new();
        let mut offsets = Vec::new();
        for kernel in &kernels {
            let fold = empty.len();
            empty.extend(kernel.own_folder().iter().flat_map(|folder| folder.empty()));
            offsets.push((fold, empty.len()));
            empty.extend(kernel.keeper.iter().flat_map(|_| Head::default()));
        }
        let place = |offset: usize| Place { width: empty.len() as u32, offset: offset as u32 };
        let offsets =
            kernels.iter().enumerate().map(|(at, kernel)| offsets[kernel.host.unwrap_or(at)]);
        let places = offsets.map(|(fold, head)| (place(fold), place(head))).collect();
        Self { kernels, places, empty }
    }

    /// Bytes for each cell.
    pub fn width(&self) -> usize {
        self.empty.len()
    }

    /// Whether some kernel keeps values.
    pub fn keep(&self) -> bool {
        self.kernels.iter().any(|kernel| kernel.keeper.is_some())
    }

    /// Whether some kernel keeps values, and has no sieve that spares it nearly all.
    pub fn keep_most(&self) -> bool {
        self.kernels.iter().any(|kernel| kernel.keeper.is_some() && kernel.folder.is_none())
    }

    /// The result of one kernel for each of `cells`, as a roomy array.
    pub fn finish(
        &self,
        at: usize,
        sources: &[&States],
        cells: &CellBlock,
    ) -> Result<ArrayRef, Fault> {
        let kernel = &self.kernels[at];
        let array = match &kernel.keeper {
            Some(keeper) => keeper.finish(sources, at, self.places[at].1, cells)?,
            None => self.fold(at, sources, cells, None)?,
        };
        Ok(kernel.outputs.iter().try_fold(array, |array, to| cast(&array, to))?)
    }

    /// What a kernel [folds to](Kernel::folded_type), with the bytes of `fill` in place of nulls.
    pub fn fold(
        &self,
        at: usize,
        sources: &[&States],
        cells: &CellBlock,
        fill: Option<&[u8]>,
    ) -> Result<ArrayRef, Fault> {
        let (output, count) = (&self.kernels[at].outputs[0], cells.count());
        let width = output.primitive_width().unwrap_or_default();
        let mut values = MutableBuffer::with_capacity(count * width);
        let mut validity = BooleanBufferBuilder::new(count);
        self.fold_into(at, sources, cells, fill, &mut |finished: Finished| {
            values.extend_from_slice(finished.values);
            validity.append_word(finished.validity, finished.rows);
        })?;
        Ok(from_raw(output, count, values.into(), Some(validity.build().into()))?)
    }

    /// As [`Aggregates::fold`], without an array.
    pub fn fold_into(
        &self,
        at: usize,
        sources: &[&States],
        cells: &CellBlock,
        fill: Option<&[u8]>,
        sink: Sink,
    ) -> Result<(), Fault> {
        let folder = self.kernels[at].folder.as_ref().expect("a kernel folds or keeps");
        folder.finish(sources, self.places[at].0, cells, fill, sink).map_err(Fault::Overflow)
    }
}
