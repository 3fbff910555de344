//! The arithmetic of reductions. Each is a balanced tree whose form depends on lengths alone.

use multiversion::multiversion;

use crate::function::Reduction;
use crate::plan::BLOCK;

const LANES: usize = 8;
type Lanes = [f64; LANES];

trait Combine {
    /// Changes no bit of the other operand.
    const NEUTRAL: f64;
    fn combine(a: f64, b: f64) -> f64;
}

macro_rules! combinations {
    ($($name:ident $neutral:expr, |$a:ident, $b:ident| $body:expr;)*) => {$(
        struct $name;

        impl Combine for $name {
            const NEUTRAL: f64 = $neutral;

            #[inline(always)]
            fn combine($a: f64, $b: f64) -> f64 {
                $body
            }
        }
    )*};
}

combinations! {
    Add -0.0, |a, b| a + b;
    Multiply 1.0, |a, b| a * b;
    Least f64::INFINITY, |a, b| if (a < b) | a.is_nan() { a } else { b };
    Greatest f64::NEG_INFINITY, |a, b| if (a > b) | a.is_nan() { a } else { b };
}

macro_rules! dispatch {
    ($reduction:expr, $function:ident($($argument:expr),*)) => {
        match $reduction {
            Reduction::Sum | Reduction::Mean => $function::<Add>($($argument),*),
            Reduction::Prod => $function::<Multiply>($($argument),*),
            Reduction::Min | Reduction::All => $function::<Least>($($argument),*),
            Reduction::Max | Reduction::Any => $function::<Greatest>($($argument),*),
        }
    };
}

impl Reduction {
    /// The result for no elements, before a mean is divided.
    pub(super) fn of_nothing(self) -> f64 {
        if matches!(self, Self::Prod | Self::All) { 1.0 } else { 0.0 }
    }

    /// Reduces each of the equal rows in `values`, at most a block long, to one result.
    pub(super) fn rows(self, values: &[f64], results: &mut [f64]) {
        dispatch!(self, rows(values, results));
    }

    /// Reduces the rows in `values`, each as long as `results`, to one. `values` is used up.
    pub(super) fn columns(self, values: &mut [f64], results: &mut [f64]) {
        dispatch!(self, columns(values, results));
    }

    /// Adds block number `count` to a binary counter of blocks, each `stride` apart in `levels` and `width` long.
    pub(super) fn push(self, levels: &mut [f64], stride: usize, width: usize, count: usize, values: &[f64]) {
        dispatch!(self, push(levels, stride, width, count, values));
    }

    /// Combines what [`push`](Self::push) left after `count` blocks.
    pub(super) fn collapse(self, levels: &mut [f64], stride: usize, width: usize, count: usize) -> &mut [f64] {
        let (lower, top) = levels.split_at_mut(count.ilog2() as usize * stride);
        let mut filled =
            lower.chunks_mut(stride).enumerate().filter(|(level, _)| count >> level & 1 == 1).map(|(_, block)| block);
        let top = &mut top[..width];
        if let Some(lowest) = filled.next() {
            filled.for_each(|block| dispatch!(self, merge(&mut lowest[..width], block)));
            dispatch!(self, merge(top, lowest));
        }
        top
    }
}

#[multiversion(targets("x86_64+avx512f+avx512dq+avx512bw+avx512vl", "x86_64+avx2"))]
fn merge<C: Combine>(into: &mut [f64], from: &[f64]) {
    for (a, &b) in into.iter_mut().zip(from) {
        *a = C::combine(*a, b);
    }
}

#[multiversion(targets("x86_64+avx512f+avx512dq+avx512bw+avx512vl", "x86_64+avx2"))]
fn push<C: Combine>(levels: &mut [f64], stride: usize, width: usize, count: usize, values: &[f64]) {
    let (lower, top) = levels.split_at_mut(count.trailing_ones() as usize * stride);
    let (top, padding) = top[..width].split_at_mut(values.len());
    let mut lower = lower.chunks(stride);
    let Some(first) = lower.next() else {
        top.copy_from_slice(values);
        return padding.fill(C::NEUTRAL);
    };
    for ((to, &a), &b) in top.iter_mut().zip(first).zip(values) {
        *to = C::combine(a, b);
    }
    padding.copy_from_slice(&first[values.len()..width]);
    for block in lower {
        merge::<C>(top, block);
        merge::<C>(padding, &block[values.len()..]);
    }
}

fn columns<C: Combine>(values: &mut [f64], results: &mut [f64]) {
    let (width, mut rows) = (results.len(), values.len() / results.len());
    while rows > 1 {
        let (kept, folded) = values[..rows * width].split_at_mut(rows.div_ceil(2) * width);
        merge::<C>(kept, folded);
        rows = rows.div_ceil(2);
    }
    results.copy_from_slice(&values[..width]);
}

#[inline(always)]
fn pair<C: Combine>(mut a: Lanes, b: Lanes) -> Lanes {
    for lane in 0..LANES {
        a[lane] = C::combine(a[lane], b[lane]);
    }
    a
}

#[inline(always)]
fn tree<C: Combine, const N: usize>(mut values: [f64; N]) -> f64 {
    let mut len = N;
    // A fixed count, so that the loop unrolls.
    for _ in 0..LANES.ilog2() {
        for index in 0..len / 2 {
            values[index] = C::combine(values[index], values[index + len.div_ceil(2)]);
        }
        len = len.div_ceil(2);
    }
    values[0]
}

#[inline(always)]
fn short_rows<C: Combine, const N: usize>(values: &[f64], results: &mut [f64]) {
    for (result, row) in results.iter_mut().zip(values.as_chunks::<N>().0) {
        *result = tree::<C, N>(*row);
    }
}

#[multiversion(targets("x86_64+avx512f+avx512dq+avx512bw+avx512vl", "x86_64+avx2"))]
fn rows<C: Combine>(values: &[f64], results: &mut [f64]) {
    let width = values.len() / results.len();
    match width {
        1 => return results.copy_from_slice(values),
        2 => return short_rows::<C, 2>(values, results),
        3 => return short_rows::<C, 3>(values, results),
        4 => return short_rows::<C, 4>(values, results),
        5 => return short_rows::<C, 5>(values, results),
        6 => return short_rows::<C, 6>(values, results),
        7 => return short_rows::<C, 7>(values, results),
        8 => return short_rows::<C, 8>(values, results),
        _ => {}
    }
    let mut partial = [[0.0; LANES]; BLOCK / LANES / 8 + 8];
    for (result, row) in results.iter_mut().zip(values.chunks_exact(width)) {
        let (vectors, tail) = row.as_chunks::<LANES>();
        let (eights, rest) = vectors.as_chunks::<8>();
        let mut len = 0;
        for &[a, b, c, d, e, f, g, h] in eights {
            partial[len] =
                pair::<C>(pair::<C>(pair::<C>(a, b), pair::<C>(c, d)), pair::<C>(pair::<C>(e, f), pair::<C>(g, h)));
            len += 1;
        }
        let (twos, odd) = rest.as_chunks::<2>();
        for &[a, b] in twos {
            partial[len] = pair::<C>(a, b);
            len += 1;
        }
        if let &[a] = odd {
            partial[len] = a;
            len += 1;
        }
        if let (false, Some(&last)) = (tail.is_empty(), row.last_chunk::<LANES>()) {
            partial[len] = std::array::from_fn(|lane| if lane + tail.len() >= LANES { last[lane] } else { C::NEUTRAL });
            len += 1;
        }
        while len > 1 {
            for index in 0..len / 2 {
                partial[index] = pair::<C>(partial[index], partial[index + len.div_ceil(2)]);
            }
            len = len.div_ceil(2);
        }
        *result = tree::<C, LANES>(partial[0]);
    }
}

#[multiversion(targets("x86_64+avx512f+avx512dq+avx512bw+avx512vl", "x86_64+avx2"))]
pub(super) fn all_finite(values: &[f64]) -> bool {
    let mut finite = true;
    for value in values {
        finite &= value.is_finite();
    }
    finite
}
