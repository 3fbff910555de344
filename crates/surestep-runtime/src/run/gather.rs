//! Copies a block of a broadcast or strided operand into row-major order.

use multiversion::multiversion;

use crate::layout::Walk;

/// Fills `block` with the elements of the walk from `element` on. `source` begins at position `start`.
#[multiversion(targets("x86_64+avx512f+avx512dq+avx512bw+avx512vl", "x86_64+avx2"))]
pub(super) fn gather<T: Copy>(source: &[T], start: usize, walk: &Walk, mut element: usize, mut block: &mut [T]) {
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
fn offset(first: usize, index: usize, step: isize) -> usize {
    first.wrapping_add_signed(index as isize * step)
}

#[inline(always)]
fn row<T: Copy>(source: &[T], first: usize, step: isize, row: &mut [T]) {
    let len = row.len();
    match step {
        0 => row.fill(source[first]),
        1 => row.copy_from_slice(&source[first..first + len]),
        -1 => row.iter_mut().zip(source[first + 1 - len..=first].iter().rev()).for_each(|(to, from)| *to = *from),
        _ => row.iter_mut().enumerate().for_each(|(index, to)| *to = source[offset(first, index, step)]),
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
