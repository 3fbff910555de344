//! Copies elements from one layout to another.

#![allow(unsafe_code)]

use std::ptr;

use smallvec::SmallVec;
use surestep_cpu::Pool;

use crate::cache_hints::copy_around_cache;

/// About how many bytes one thread copies in a nanosecond, once they are too many for its own cache.
const BYTES_PER_NS: f64 = 20.0;
/// Threads share a long run in pieces of this many bytes.
const PIECE: usize = 1 << 16;
/// A run of this many bytes would only push itself out of the cache.
const UNCACHED: usize = 12 << 20;

/// An array's first element, and how many elements apart its neighbours lie along each axis.
#[derive(Clone, Copy)]
pub(crate) struct Strided<'a> {
    pub(crate) first: *mut u8,
    pub(crate) strides: &'a [isize],
}

// SAFETY: it is only an address, whose use is unsafe.
unsafe impl Sync for Strided<'_> {}

/// With strides in bytes.
#[derive(Clone, Copy)]
struct Axis {
    extent: usize,
    from: isize,
    to: isize,
}

/// Copies every element of a shape, each of `width` bytes.
///
/// # Safety
/// The elements of `from` may be read, and those of `to` written. No element of `to` overlaps another of either.
pub(crate) unsafe fn copy(pool: &Pool, shape: &[usize], width: usize, from: Strided<'_>, to: Strided<'_>) {
    if shape.contains(&0) {
        return;
    }
    if let (&[extent], &[from_stride], &[to_stride], 8) = (shape, from.strides, to.strides, width)
        && extent * width <= PIECE
    {
        let row = Axis { extent, from: 8 * from_stride, to: 8 * to_stride };
        // SAFETY: passed on from the caller. A short row of float64 is the usual store in a loop.
        return unsafe {
            if (from_stride, to_stride) == (1, 1) {
                ptr::copy_nonoverlapping(from.first, to.first, extent * 8)
            } else {
                copy_row::<8>(from.first, to.first, row)
            }
        };
    }
    let mut axes = merged_axes(shape, width as isize, from.strides, to.strides);
    let row = axes.pop().unwrap_or(Axis { extent: 1, from: width as isize, to: width as isize });
    let is_run = (row.from, row.to) == (width as isize, width as isize);
    if is_run && axes.is_empty() {
        // SAFETY: both are one run of these elements.
        return unsafe { copy_bytes(pool, from.first, to.first, row.extent * width) };
    }
    let rows = axes.iter().map(|axis| axis.extent).product();
    pool.for_each_range(rows, (row.extent * width) as f64 / BYTES_PER_NS, |numbers| {
        let (from, to) = (&from, &to);
        for mut number in numbers {
            let (mut source, mut target) = (from.first, to.first);
            for (position, axis) in axes.iter().enumerate().rev() {
                let index = if position == 0 { number } else { number % axis.extent } as isize;
                (source, target) = (source.wrapping_offset(index * axis.from), target.wrapping_offset(index * axis.to));
                number = if position == 0 { 0 } else { number / axis.extent };
            }
            // SAFETY: this is one row of each, and the pool hands it to one thread.
            unsafe {
                match width {
                    _ if is_run => ptr::copy_nonoverlapping(source, target, row.extent * width),
                    1 => copy_row::<1>(source, target, row),
                    2 => copy_row::<2>(source, target, row),
                    4 => copy_row::<4>(source, target, row),
                    8 => copy_row::<8>(source, target, row),
                    _ => copy_row::<16>(source, target, row),
                }
            }
        }
    });
}

/// # Safety
/// As for [`ptr::copy_nonoverlapping`].
#[inline]
pub(crate) unsafe fn copy_bytes(pool: &Pool, from: *const u8, to: *mut u8, len: usize) {
    if len <= PIECE {
        // SAFETY: passed on from the caller.
        return unsafe { ptr::copy_nonoverlapping(from, to, len) };
    }
    let ends = [from.cast_mut(), to].map(|first| Strided { first, strides: &[] });
    pool.for_each_range(len.div_ceil(PIECE), PIECE as f64 / BYTES_PER_NS, |pieces| {
        let ([from, to], start, end) = (&ends, pieces.start * PIECE, len.min(pieces.end * PIECE));
        // SAFETY: the pool hands each piece to one thread.
        unsafe {
            let copy = if len < UNCACHED { ptr::copy_nonoverlapping } else { copy_around_cache };
            copy(from.first.add(start), to.first.add(start), end - start);
        }
    });
}

/// As few axes as will do, ending with the one along which the target's elements are closest.
fn merged_axes(shape: &[usize], width: isize, from: &[isize], to: &[isize]) -> SmallVec<[Axis; 4]> {
    let mut axes = SmallVec::<[Axis; 4]>::new();
    for (position, &extent) in shape.iter().enumerate().filter(|(_, extent)| **extent > 1) {
        axes.push(Axis { extent, from: from[position] * width, to: to[position] * width });
    }
    if axes.len() > 1 {
        axes.sort_unstable_by_key(|axis| std::cmp::Reverse(axis.to.unsigned_abs()));
        axes.dedup_by(|inner, outer| {
            let continues =
                (inner.from * inner.extent as isize, inner.to * inner.extent as isize) == (outer.from, outer.to);
            if continues {
                *outer = Axis { extent: outer.extent * inner.extent, ..*inner };
            }
            continues
        });
    }
    axes
}

/// # Safety
/// As for [`copy`], with the first elements of one row.
#[inline]
unsafe fn copy_row<const WIDTH: usize>(from: *const u8, to: *mut u8, row: Axis) {
    for index in 0..row.extent as isize {
        // SAFETY: both are elements of the row, and arrays of bytes need no alignment.
        unsafe { *to.offset(index * row.to).cast::<[u8; WIDTH]>() = *from.offset(index * row.from).cast() };
    }
}
