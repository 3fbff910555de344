//! Copies a block of a broadcast or strided operand into row-major order.

use std::array::from_fn;

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use fearless_simd::{Level, Simd, dispatch};
use prefetch_index::prefetch_index;
use surestep_pointwise::Slice;

use super::word::{PIECE, Word, by_width};
use crate::layout::Walk;

const PAGE_BYTES: usize = 4096;

/// Fills `block` with the elements of the walk from `element` on. `source` begins at position `start`.
#[inline]
pub(super) fn gather(source: Slice<'_>, start: usize, walk: &Walk, element: usize, block: &mut [u8]) {
    by_width!(source.storage(), gather_as(cast_slice(source.bytes()), start, walk, element, cast_slice_mut(block)));
}

/// Asks for as much memory as `piece` takes, a page further on in a direction. The hardware's own prefetch stops at each
/// page. A loop should spread these out, since a CPU may drop those that come in a burst.
#[inline(always)]
pub(super) fn prefetch_ahead<T: Pod, const N: usize>(piece: &[T; N], direction: isize) {
    let bytes: &[u8] = cast_slice(piece);
    for line in 0..size_of::<[T; N]>().div_ceil(64) {
        prefetch_index(bytes, offset(64 * line, PAGE_BYTES, direction));
    }
}

fn gather_as<T: Word>(source: &[T], start: usize, walk: &Walk, element: usize, block: &mut [T]) {
    dispatch!(Level::new(), simd => gather_rows(simd, source, start, walk, element, block));
}

#[inline(always)]
fn gather_rows<S: Simd, T: Word>(
    simd: S,
    source: &[T],
    start: usize,
    walk: &Walk,
    mut element: usize,
    mut block: &mut [T],
) {
    let ((width, step), (height, row_step)) = (walk.axes[0], walk.axes.get(1).copied().unwrap_or((1, 0)));
    while !block.is_empty() {
        let (first, column) = (walk.position(element) - start, element % width);
        let whole_rows = if column == 0 { (height - element / width % height).min(block.len() / width) } else { 0 };
        let len = if whole_rows == 0 { block.len().min(width - column) } else { whole_rows * width };
        let (part, rest) = block.split_at_mut(len);
        match width {
            _ if whole_rows == 0 => row(simd, source, first, step, part),
            2 => short_rows::<T, 2>(source, first, step, row_step, part),
            3 => short_rows::<T, 3>(source, first, step, row_step, part),
            4 => short_rows::<T, 4>(source, first, step, row_step, part),
            8 => short_rows::<T, 8>(source, first, step, row_step, part),
            _ => {
                for (index, part) in part.chunks_exact_mut(width).enumerate() {
                    row(simd, source, offset(first, index, row_step), step, part);
                }
            }
        }
        (element, block) = (element + len, rest);
    }
}

#[inline(always)]
pub(super) fn offset(first: usize, index: usize, step: isize) -> usize {
    first.wrapping_add_signed(index as isize * step)
}

#[inline(always)]
pub(super) fn row<S: Simd, T: Word>(simd: S, source: &[T], first: usize, step: isize, row: &mut [T]) {
    let len = row.len();
    let (pieces, mut done) = (row.as_chunks_mut::<PIECE>().0, len / PIECE * PIECE);
    match step {
        0 => return row.fill(source[first]),
        1 => return row.copy_from_slice(&source[first..first + len]),
        -1 => {
            for (to, from) in pieces.iter_mut().zip(source[..=first].as_rchunks().1.iter().rev()) {
                prefetch_ahead(from, -1);
                *to = T::reversed(simd, *from);
            }
        }
        2 => {
            let pairs = source[first..].as_chunks::<PIECE>().0.as_chunks::<2>().0;
            done = done.min(pairs.len() * PIECE);
            for (to, [low, high]) in pieces.iter_mut().zip(pairs) {
                prefetch_ahead(low, 1);
                prefetch_ahead(high, 1);
                *to = T::evens(simd, *low, *high);
            }
        }
        _ => done = 0,
    }
    for (index, to) in row.iter_mut().enumerate().skip(done) {
        *to = source[offset(first, index, step)];
    }
}

#[inline(always)]
fn short_rows<T: Word, const N: usize>(source: &[T], first: usize, step: isize, row_step: isize, block: &mut [T]) {
    let rows = block.as_chunks_mut::<N>().0;
    let row_at = |first| from_fn::<T, N, _>(|index| source[offset(first, index, step)]);
    match (step, row_step) {
        (0, 1) => {
            // The compiler vectorises a plain loop, but not one with a prefetch in it.
            for (rows, values) in rows.chunks_mut(8 * PIECE).zip(source[first..].chunks(8 * PIECE)) {
                values.first_chunk::<{ 8 * PIECE }>().into_iter().for_each(|values| prefetch_ahead(values, 1));
                rows.iter_mut().zip(values).for_each(|(row, &value)| *row = [value; N]);
            }
        }
        (_, 0) => rows.fill(row_at(first)),
        _ => rows.iter_mut().enumerate().for_each(|(index, row)| *row = row_at(offset(first, index, row_step))),
    }
}
