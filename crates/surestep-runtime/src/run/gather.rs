//! Copies a block of a broadcast or strided operand into row-major order.

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use multiversion::multiversion;
use surestep_pointwise::Slice;

use crate::layout::Walk;

/// Calls a function with the unsigned integer that is as wide as a real storage.
macro_rules! by_width {
    ($storage:expr, $function:ident($($argument:expr),*)) => {
        match $storage.width() {
            1 => $function::<u8>($($argument),*),
            2 => $function::<u16>($($argument),*),
            4 => $function::<u32>($($argument),*),
            _ => $function::<u64>($($argument),*),
        }
    };
}

pub(super) use by_width;

/// Fills `block` with the elements of the walk from `element` on. `source` begins at position `start`.
#[inline]
pub(super) fn gather(source: Slice<'_>, start: usize, walk: &Walk, element: usize, block: &mut [u8]) {
    by_width!(source.storage(), gather_as(cast_slice(source.bytes()), start, walk, element, cast_slice_mut(block)));
}

/// Fills `pairs` with the parts of complex numbers, in turns.
#[multiversion(targets("x86_64+avx512f+avx512dq+avx512bw+avx512vl", "x86_64+avx2"))]
pub(super) fn interleave(real: &[f64], imaginary: &[f64], pairs: &mut [[f64; 2]]) {
    for ((pair, &real), &imaginary) in pairs.iter_mut().zip(real).zip(imaginary) {
        *pair = [real, imaginary];
    }
}

#[multiversion(targets("x86_64+avx512f+avx512dq+avx512bw+avx512vl", "x86_64+avx2"))]
fn gather_as<T: Pod>(source: &[T], start: usize, walk: &Walk, mut element: usize, mut block: &mut [T]) {
    let ((width, step), (height, row_step)) = (walk.axes[0], walk.axes.get(1).copied().unwrap_or((1, 0)));
    while !block.is_empty() {
        let (first, column) = (walk.position(element) - start, element % width);
        let whole_rows = if column == 0 { (height - element / width % height).min(block.len() / width) } else { 0 };
        let len = if whole_rows == 0 { block.len().min(width - column) } else { whole_rows * width };
        let (part, rest) = block.split_at_mut(len);
        match width {
            _ if whole_rows == 0 => row(source, first, step, part),
            2 => short_rows::<T, 2>(source, first, step, row_step, part),
            3 => short_rows::<T, 3>(source, first, step, row_step, part),
            4 => short_rows::<T, 4>(source, first, step, row_step, part),
            8 => short_rows::<T, 8>(source, first, step, row_step, part),
            _ => {
                for (index, part) in part.chunks_exact_mut(width).enumerate() {
                    row(source, offset(first, index, row_step), step, part);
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
pub(super) fn row<T: Copy>(source: &[T], first: usize, step: isize, row: &mut [T]) {
    let len = row.len();
    match step {
        0 => row.fill(source[first]),
        1 => row.copy_from_slice(&source[first..first + len]),
        2 if first + 2 * len <= source.len() => every_other::<T, 0>(&source[first..], row),
        2 if first > 0 => every_other::<T, 1>(&source[first - 1..], row),
        -1 => row.iter_mut().zip(source[first + 1 - len..=first].iter().rev()).for_each(|(to, from)| *to = *from),
        _ => row.iter_mut().enumerate().for_each(|(index, to)| *to = source[offset(first, index, step)]),
    }
}

#[inline(always)]
fn every_other<T: Copy, const PART: usize>(pairs: &[T], row: &mut [T]) {
    for (to, pair) in row.iter_mut().zip(pairs.as_chunks::<2>().0) {
        *to = pair[PART];
    }
}

#[inline(always)]
fn short_rows<T: Copy, const N: usize>(source: &[T], first: usize, step: isize, row_step: isize, block: &mut [T]) {
    let rows = block.as_chunks_mut::<N>().0;
    let row_at = |first| std::array::from_fn::<T, N, _>(|index| source[offset(first, index, step)]);
    match (step, row_step) {
        (0, 1) => rows.iter_mut().zip(&source[first..]).for_each(|(row, &value)| *row = [value; N]),
        (_, 0) => rows.fill(row_at(first)),
        _ => rows.iter_mut().enumerate().for_each(|(index, row)| *row = row_at(offset(first, index, row_step))),
    }
}
