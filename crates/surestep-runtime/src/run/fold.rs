//! The arithmetic of reductions. Each is a balanced tree whose form depends on lengths alone.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f64x8};

use super::gather::prefetch_ahead;
use crate::function::Reduction;
use crate::plan::BLOCK;

const LANES: usize = 8;

trait Combine {
    /// Changes no bit of the other operand.
    const NEUTRAL: f64;
    fn combine(a: f64, b: f64) -> f64;
    /// The same in each lane.
    fn lanes<S: Simd>(a: f64x8<S>, b: f64x8<S>) -> f64x8<S>;
}

macro_rules! combinations {
    ($($name:ident $neutral:expr, |$a:ident, $b:ident| $one:expr, $lanes:expr;)*) => {$(
        struct $name;

        impl Combine for $name {
            const NEUTRAL: f64 = $neutral;

            #[inline(always)]
            fn combine($a: f64, $b: f64) -> f64 {
                $one
            }

            #[inline(always)]
            fn lanes<S: Simd>($a: f64x8<S>, $b: f64x8<S>) -> f64x8<S> {
                $lanes
            }
        }
    )*};
}

combinations! {
    Add -0.0, |a, b| a + b, a + b;
    Multiply 1.0, |a, b| a * b, a * b;
    Least f64::INFINITY, |a, b| if (a < b) | a.is_nan() { a } else { b }, (a.simd_lt(b) | a.is_nan()).select(a, b);
    Greatest f64::NEG_INFINITY, |a, b| if (a > b) | a.is_nan() { a } else { b }, (a.simd_gt(b) | a.is_nan()).select(a, b);
}

/// Calls a function for the reduction's combination, compiled for this CPU's vectors.
macro_rules! combining {
    ($reduction:expr, $function:ident($($argument:expr),*)) => {
        match $reduction {
            Reduction::Sum | Reduction::Mean => dispatch!(Level::new(), simd => $function::<_, Add>(simd, $($argument),*)),
            Reduction::Prod => dispatch!(Level::new(), simd => $function::<_, Multiply>(simd, $($argument),*)),
            Reduction::Min | Reduction::All => dispatch!(Level::new(), simd => $function::<_, Least>(simd, $($argument),*)),
            Reduction::Max | Reduction::Any => dispatch!(Level::new(), simd => $function::<_, Greatest>(simd, $($argument),*)),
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
        combining!(self, rows(values, results));
    }

    /// Reduces the rows in `values`, each as long as `results`, to one. `values` is used up.
    pub(super) fn columns(self, values: &mut [f64], results: &mut [f64]) {
        let (width, mut rows) = (results.len(), values.len() / results.len());
        while rows > 1 {
            let (kept, folded) = values[..rows * width].split_at_mut(rows.div_ceil(2) * width);
            self.merge(kept, folded);
            rows = rows.div_ceil(2);
        }
        results.copy_from_slice(&values[..width]);
    }

    /// Adds block number `count` to a binary counter of blocks, each `stride` apart in `levels` and `width` long.
    pub(super) fn push(self, levels: &mut [f64], stride: usize, width: usize, count: usize, values: &[f64]) {
        combining!(self, push(levels, stride, width, count, values));
    }

    /// Combines what [`push`](Self::push) left after `count` blocks.
    pub(super) fn collapse(self, levels: &mut [f64], stride: usize, width: usize, count: usize) -> &mut [f64] {
        let (lower, top) = levels.split_at_mut(count.ilog2() as usize * stride);
        let mut filled =
            lower.chunks_mut(stride).enumerate().filter(|(level, _)| count >> level & 1 == 1).map(|(_, block)| block);
        let top = &mut top[..width];
        if let Some(lowest) = filled.next() {
            filled.for_each(|block| self.merge(&mut lowest[..width], block));
            self.merge(top, lowest);
        }
        top
    }

    fn merge(self, into: &mut [f64], from: &[f64]) {
        combining!(self, merge(into, from));
    }
}

#[inline(always)]
fn merge<S: Simd, C: Combine>(_: S, into: &mut [f64], from: &[f64]) {
    for (a, &b) in into.iter_mut().zip(from) {
        *a = C::combine(*a, b);
    }
}

/// A short block counts as padded with the neutral value.
#[inline(always)]
fn push<S: Simd, C: Combine>(simd: S, levels: &mut [f64], stride: usize, width: usize, count: usize, values: &[f64]) {
    const RUN: usize = 4 * LANES;
    let (lower, top) = levels.split_at_mut(count.trailing_ones() as usize * stride);
    let ((runs, rest), mut padded) = (values.as_chunks::<RUN>(), [C::NEUTRAL; RUN]);
    padded[..rest.len()].copy_from_slice(rest);
    for (index, top) in top[..width.next_multiple_of(RUN)].as_chunks_mut::<RUN>().0.iter_mut().enumerate() {
        let run = runs.get(index).unwrap_or(if index == runs.len() { &padded } else { &[C::NEUTRAL; RUN] });
        prefetch_ahead(run, 1);
        let mut vectors = [f64x8::splat(simd, C::NEUTRAL); 4];
        for (at, vector) in vectors.iter_mut().enumerate() {
            *vector = f64x8::from_slice(simd, &run[at * LANES..][..LANES]);
        }
        for level in 0..count.trailing_ones() as usize {
            let earlier = &lower[level * stride + index * RUN..][..RUN];
            for (at, vector) in vectors.iter_mut().enumerate() {
                *vector = C::lanes(f64x8::from_slice(simd, &earlier[at * LANES..][..LANES]), *vector);
            }
        }
        for (at, vector) in vectors.iter().enumerate() {
            vector.store_slice(&mut top[at * LANES..][..LANES]);
        }
    }
}

#[inline(always)]
fn short_rows<C: Combine, const N: usize>(values: &[f64], results: &mut [f64]) {
    for (result, row) in results.iter_mut().zip(values.as_chunks::<N>().0) {
        let (mut row, mut len) = (*row, N);
        // A fixed count, so that the loop unrolls.
        for _ in 0..LANES.ilog2() {
            for index in 0..len / 2 {
                row[index] = C::combine(row[index], row[index + len.div_ceil(2)]);
            }
            len = len.div_ceil(2);
        }
        *result = row[0];
    }
}

#[inline(always)]
fn two<S: Simd, C: Combine>(simd: S, a: &[f64; LANES], b: &[f64; LANES]) -> f64x8<S> {
    C::lanes(f64x8::load_array_ref(simd, a), f64x8::load_array_ref(simd, b))
}

/// Combines neighbouring lanes: those of `a`, and then those of `b`.
#[inline(always)]
fn neighbours<S: Simd, C: Combine>(a: f64x8<S>, b: f64x8<S>) -> f64x8<S> {
    let (even, odd) = a.deinterleave(b);
    C::lanes(even, odd)
}

/// Reduces a row of at least a vector to one. `partial` is only room to work in.
#[inline(always)]
fn row_to_vector<S: Simd, C: Combine>(simd: S, row: &[f64], partial: &mut [f64x8<S>]) -> f64x8<S> {
    let (vectors, tail) = row.as_chunks::<LANES>();
    let (eights, rest) = vectors.as_chunks::<8>();
    let (twos, odd) = rest.as_chunks::<2>();
    let mut len = 0;
    for all @ [a, b, c, d, e, f, g, h] in eights {
        prefetch_ahead(all, 1);
        let low = C::lanes(two::<S, C>(simd, a, b), two::<S, C>(simd, c, d));
        partial[len] = C::lanes(low, C::lanes(two::<S, C>(simd, e, f), two::<S, C>(simd, g, h)));
        len += 1;
    }
    for [a, b] in twos {
        partial[len] = two::<S, C>(simd, a, b);
        len += 1;
    }
    if let [a] = odd {
        partial[len] = f64x8::load_array_ref(simd, a);
        len += 1;
    }
    if let (false, Some(last)) = (tail.is_empty(), row.last_chunk::<LANES>()) {
        let is_new = f64x8::load_array(simd, [8.0, 7.0, 6.0, 5.0, 4.0, 3.0, 2.0, 1.0]).simd_le(tail.len() as f64);
        partial[len] = is_new.select(f64x8::load_array_ref(simd, last), f64x8::splat(simd, C::NEUTRAL));
        len += 1;
    }
    while len > 2 {
        for index in 0..len / 2 {
            partial[index] = C::lanes(partial[index], partial[index + len.div_ceil(2)]);
        }
        len = len.div_ceil(2);
    }
    if len == 2 { C::lanes(partial[0], partial[1]) } else { partial[0] }
}

#[inline(always)]
fn rows<S: Simd, C: Combine>(simd: S, values: &[f64], results: &mut [f64]) {
    let width = values.len() / results.len();
    match width {
        1 => return results.copy_from_slice(values),
        2 => return short_rows::<C, 2>(values, results),
        3 => return short_rows::<C, 3>(values, results),
        4 => return short_rows::<C, 4>(values, results),
        5 => return short_rows::<C, 5>(values, results),
        6 => return short_rows::<C, 6>(values, results),
        7 => return short_rows::<C, 7>(values, results),
        _ => {}
    }
    let neutral = f64x8::splat(simd, C::NEUTRAL);
    let (mut partial, mut vectors) = ([neutral; BLOCK / LANES / 8 + 4], [neutral; LANES]);
    for (results, values) in results.chunks_mut(LANES).zip(values.chunks(LANES * width)) {
        for (index, vector) in vectors[..results.len()].iter_mut().enumerate() {
            *vector = row_to_vector::<S, C>(simd, &values[index * width..][..width], &mut partial);
        }
        let ([a, b, c, d, e, f, g, h], pair) = (vectors, neighbours::<S, C>);
        let all = pair(pair(pair(a, b), pair(c, d)), pair(pair(e, f), pair(g, h)));
        match results {
            [only] => *only = all[0],
            [_, _, _, _, _, _, _, _] => all.store_slice(results),
            _ => results.copy_from_slice(&all.as_slice()[..results.len()]),
        }
    }
}

pub(super) fn all_finite(values: &[f64]) -> bool {
    #[inline(always)]
    fn check(values: &[f64]) -> bool {
        let mut finite = true;
        for value in values {
            finite &= value.is_finite();
        }
        finite
    }
    dispatch!(Level::new(), _ => check(values))
}
