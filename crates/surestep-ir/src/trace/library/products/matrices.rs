//! The product of two batches of matrices, for each kind of element.

use crate::trace::promotion::working;
use crate::trace::real::Real;
use crate::trace::rearrange::other_extents;
use crate::trace::tensor::Tensor;
use crate::typed::Kind;
use crate::{Coordinate, IndexMap, PRODUCT_RUN, Reduction, Scalar, Shape, Storage};

/// `[.., M, K] @ [.., K, N]`, with the same leading extents. The operands have one type, except that 16-bit floats count
/// as float32 and give that.
pub(super) fn multiply<'t>(a: Tensor<'t>, b: Tensor<'t>) -> Tensor<'t> {
    match (a.im, b.im) {
        (Some(a_im), Some(b_im)) => {
            Tensor { re: real(a.re, b.re) - real(a_im, b_im), im: Some(real(a.re, b_im) + real(a_im, b.re)) }
        }
        _ => real(a.re, b.re).into(),
    }
}

/// The sum along ascending axes, which go. It keeps the type as [`multiply`] does, so for truth values it is `any`.
pub(super) fn sum<'t>(x: Real<'t>, axes: &[usize]) -> Real<'t> {
    let reduction = if x.storage == Storage::Bool { Reduction::Any } else { Reduction::Sum };
    x.cast(working(x.storage)).reduce(reduction, axes).reshape(&other_extents(&x.shape(), axes))
}

fn real<'t>(a: Real<'t>, b: Real<'t>) -> Real<'t> {
    let (storage, shape, last) = (working(a.storage), result_shape(a, b), a.rank() - 1);
    let depth = a.shape()[last];
    if depth == 0 || shape.contains(&0) {
        a.tracer.constant(Scalar::zero(storage)).broadcast_to(&shape)
    } else if !storage.is_float() {
        let (a, b) = (a.with_trailing_axes(1), with_axis(b, last - 1));
        sum(if storage == Storage::Bool { a & b } else { a * b }, &[last])
    } else if depth == 1 {
        a.cast(storage).fma(b.cast(storage), 0.0)
    } else if depth <= PRODUCT_RUN {
        product(a, b)
    } else {
        in_runs(a, b, depth)
    }
}

fn result_shape(a: Real<'_>, b: Real<'_>) -> Shape {
    let (mut shape, last) = (a.shape(), a.rank() - 1);
    shape[last] = b.shape()[last];
    shape
}

fn product<'t>(a: Real<'t>, b: Real<'t>) -> Real<'t> {
    a.tracer.add(Kind::Product([a.id, b.id]), working(a.storage), result_shape(a, b))
}

/// The runs of a long product become a new first axis of the batch, which is then summed.
fn in_runs<'t>(a: Real<'t>, b: Real<'t>, depth: usize) -> Real<'t> {
    let last = a.rank() - 1;
    let totals =
        |start, count, len| product(runs(a, last, start, [count, len]), runs(b, last - 1, start, [count, len]));
    let (whole, rest) = (depth / PRODUCT_RUN, depth % PRODUCT_RUN);
    let mut pieces = vec![totals(0, whole, PRODUCT_RUN)];
    if rest > 0 {
        pieces.push(totals(depth - rest, 1, rest));
    }
    sum(a.tracer.join(0, &pieces), &[0])
}

/// `count` runs of `len` along an axis, from `start` on. A new first axis counts them.
fn runs(x: Real<'_>, axis: usize, start: usize, [count, len]: [usize; 2]) -> Real<'_> {
    let mut shape = x.shape();
    let mut slice = IndexMap::identity(&shape);
    (shape[axis], slice[axis]) = (count * len, Coordinate::range(start, 1, count * len, axis));
    let sliced = x.view(&slice, &shape);

    shape[axis] = len;
    let mut split = shape.clone();
    split.insert(axis, count);
    shape.insert(0, count);
    let moved = |own: usize| if own == axis { 0 } else { own + usize::from(own < axis) };
    let map = (0..split.len()).map(|own| Coordinate::range(0, 1, split[own], moved(own))).collect();
    sliced.reshape(&split).view(&map, &shape)
}

/// With a new axis of extent 1.
fn with_axis(x: Real<'_>, axis: usize) -> Real<'_> {
    let mut shape = x.shape();
    shape.insert(axis, 1);
    x.reshape(&shape)
}
