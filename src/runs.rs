//! Finds runs of equal values, many bytes at a time. Sorted input is little else.

use std::ops::Range;

use bytemuck::{Pod, cast_slice, pod_read_unaligned};

use crate::prefetch;

/// How many of the first `values` are the same.
#[inline(always)]
pub fn length<T: Pod>(values: &[T]) -> usize {
    repeats(cast_slice(values), size_of::<T>())
}

/// How often the first `width` of `bytes` come in a row. `width` is not 0.
#[inline(always)]
pub fn repeats(bytes: &[u8], width: usize) -> usize {
    let Some(later) = bytes.get(width..) else { return 0 };
    1 + shared_prefix(bytes, later) / width
}

#[inline(always)]
fn shared_prefix(long: &[u8], short: &[u8]) -> usize {
    let pairs = long.as_chunks::<32>().0.iter().zip(short.as_chunks::<32>().0);
    let same =
        32 * pairs.inspect(|(_, b)| prefetch::onward(*b, 0)).take_while(|(a, b)| a == b).count();
    let (long, short) = (&long[same..], &short[same..]);
    let Some((a, b)) = long.first_chunk::<32>().zip(short.first_chunk::<32>()) else {
        return same + long.iter().zip(short).take_while(|(a, b)| a == b).count();
    };
    let equal_bytes = |a: &[u8], b: &[u8]| {
        let difference = pod_read_unaligned::<u128>(a) ^ pod_read_unaligned::<u128>(b);
        u128::from_le(difference).trailing_zeros() as usize / 8
    };
    let (low, high) = (equal_bytes(&a[..16], &b[..16]), equal_bytes(&a[16..], &b[16..]));
    same + low + high * (low / 16)
}

/// Has `take` deal with the first run of some rows and give its length, for as long as runs average
/// `worthwhile` rows and it gives one. Returns the first row that is left.
#[inline(always)]
pub fn take_while_long(
    Range { start, end }: Range<usize>,
    worthwhile: usize,
    mut take: impl FnMut(Range<usize>) -> Option<usize>,
) -> usize {
    // The first run may be the short end of a long one.
    let (mut row, mut cost) = (start, 0);
    while row < end && cost <= row - start + worthwhile {
        let Some(length) = take(row..end) else { break };
        (row, cost) = (row + length, cost + worthwhile);
    }
    row
}

/// Sets the first `length` of `values`, and perhaps some more, which saves a branch on the length.
#[inline(always)]
pub fn fill_at_least(values: &mut [u32], length: usize, value: u32) {
    match values.get_mut(..length.next_multiple_of(16)) {
        Some(values) => values.as_chunks_mut::<16>().0.fill([value; 16]),
        None => values.fill(value),
    }
}

/// An array, and a row of it.
pub type Place = (u32, u32);

/// The array and its rows, if `places` are consecutive rows of one.
#[inline(always)]
pub fn stretch(places: &[Place]) -> Option<(usize, Range<usize>)> {
    let (&(source, start), &last) = places.first().zip(places.last())?;
    let follows = |all, (place, row): (&Place, u32)| all & (place.0 == source) & (place.1 == row);
    let rows = start..start.wrapping_add(places.len() as u32);
    (last == (source, rows.end.wrapping_sub(1))
        && places.iter().zip(rows.clone()).fold(true, follows))
    .then_some((source as usize, rows.start as usize..rows.end as usize))
}
