//! Hints that hide the wait for memory, which is most of the cost when there are many keys.

pub const CACHE_LINE: usize = 64;

/// Asks for memory that will be needed soon, without waiting for it.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
pub fn address<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch is only a hint, valid for any address, and every x86-64 has it.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(address.cast());
    }
}

/// Asks for one of `items`, or for what lies so far past their start.
#[inline(always)]
pub fn line<T>(items: &[T], at: usize) {
    address(items.as_ptr().wrapping_add(at));
}

/// Asks for the line after that of the item `at`.
#[inline(always)]
pub fn ahead<T>(items: &[T], at: usize) {
    line(items, at + CACHE_LINE / size_of::<T>());
}

/// For a loop that reads `items` in order and is at `at`. The processor alone looks less far ahead.
#[inline(always)]
pub fn onward<T>(items: &[T], at: usize) {
    line(items, at.wrapping_add(2048 / size_of::<T>()));
}

/// Asks for the first `len` of some bytes.
#[inline(always)]
pub fn start<T>(bytes: &[T], len: usize) {
    (0..len.min(bytes.len())).step_by(CACHE_LINE).for_each(|at| line(bytes, at));
}

/// Loads all of `items` into cache, in order, which memory is fastest at.
#[inline(always)]
pub fn all<T: bytemuck::Pod>(items: &[T]) {
    let bytes: &[u8] = bytemuck::cast_slice(items);
    std::hint::black_box(bytes.iter().step_by(CACHE_LINE).fold(0, |all, byte| all | byte));
}
