//! Lays columns out row by row.

use std::borrow::Cow;

use arrow::array::{Array, ArrayRef, UInt32Array};
use arrow::buffer::{BooleanBuffer, Buffer, MutableBuffer, NullBuffer};
use arrow::datatypes::{ArrowNativeType, DataType};

use super::arrays::{join, slice};
use crate::arrays::{from_raw, raw_bytes};
use crate::pick::pick;
use crate::{Result, bits, prefetch};

/// So many columns are read side by side, which fills a cache line of the result at once.
const ABREAST: usize = 8;

/// An array, and the first of its rows that is wanted.
pub(super) type Column<'a> = (Cow<'a, ArrayRef>, usize);

/// The first of `rows` rows of each column, then the second, and so on.
pub(super) fn transpose(columns: &[Column], rows: usize) -> Result<ArrayRef> {
    let data_type = columns[0].0.data_type();
    // An interval of 8 bytes may be aligned to 4 only.
    let width = data_type.primitive_width().filter(|_| !matches!(data_type, DataType::Interval(_)));
    let values = match width {
        Some(1) => values::<u8>(columns, rows),
        Some(2) => values::<u16>(columns, rows),
        Some(4) => values::<u32>(columns, rows),
        Some(8) => values::<u64>(columns, rows),
        _ => {
            let mut cells = Vec::with_capacity(rows * columns.len());
            for row in 0..rows {
                cells.extend((0..columns.len()).map(|column| (column * rows + row) as u32));
            }
            return pick(&stack(columns, rows)?, &UInt32Array::from(cells));
        }
    };
    from_raw(data_type, rows * columns.len(), values, nulls(columns, rows))
}

/// `rows` rows of one column after another.
pub(super) fn stack(columns: &[Column], rows: usize) -> Result<ArrayRef> {
    join(&Vec::from_iter(
        columns.iter().map(|(array, start)| slice(array, &(*start..start + rows))),
    ))
}

fn values<W: ArrowNativeType + bytemuck::Pod>(columns: &[Column], rows: usize) -> Buffer {
    let columns: Vec<&[W]> = (columns.iter())
        .map(|(array, start)| {
            &bytemuck::try_cast_slice(raw_bytes(array.as_ref())).unwrap_or_default()
                [*start..start + rows]
        })
        .collect();
    let mut values = vec![W::default(); rows * columns.len()];
    let (groups, rest) = columns.as_chunks::<ABREAST>();
    for (group, first) in groups.iter().zip((0..).step_by(ABREAST)) {
        let group = group.map(|column| &column[..rows]);
        let next = columns.get(first + ABREAST..first + 2 * ABREAST).unwrap_or_default();
        for (row, line) in (0..rows).zip(values.chunks_exact_mut(columns.len())) {
            // The columns are too short for the processor to get ahead in them by itself.
            next.get(row % ABREAST).inspect(|column| prefetch::line(column, row));
            line[first..first + ABREAST]
                .iter_mut()
                .zip(&group)
                .for_each(|(to, from)| *to = from[row]);
        }
    }
    for (column, at) in rest.iter().zip(ABREAST * groups.len()..) {
        values
            .chunks_exact_mut(columns.len())
            .zip(*column)
            .for_each(|(line, &value)| line[at] = value);
    }
    Buffer::from_vec(values)
}

fn nulls(columns: &[Column], rows: usize) -> Option<NullBuffer> {
    columns.iter().find(|column| column.0.null_count() > 0)?;
    let (cells, mut unset) = (rows * columns.len(), vec![0; rows + bits::SLACK]);
    let mut validity = MutableBuffer::new(cells.div_ceil(8)).with_bitset(cells.div_ceil(8), true);
    let bytes = validity.as_slice_mut();
    for (at, (array, start)) in columns.iter().enumerate() {
        let Some(nulls) = array.nulls() else { continue };
        let count = bits::write_unset(nulls.inner(), *start..start + rows, &mut unset);
        for cell in unset[..count].iter().map(|&row| (row as usize - start) * columns.len() + at) {
            bytes[cell / 8] &= !(1 << (cell % 8));
        }
    }
    Some(BooleanBuffer::new(validity.into(), 0, cells).into())
}
