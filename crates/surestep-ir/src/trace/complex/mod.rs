//! Complex numbers, as pairs of real ones. Nothing after the tracer knows of them.
//!
//! Two things hold of every formula here. Both parts of a value, and any real result, depend on every operand, so they
//! have the shape that the operands broadcast to. And taint in any part of an operand reaches some part of the result.
//!
//! No step on the chosen side of a `where` overflows unless the result does. On the other side, none does for ordinary
//! operands, since that could send them to a slower pass.

mod arithmetic;
mod division;
mod exponential;
mod functions;
mod inverse;
mod order;
mod range;
mod tree;

use std::f64::consts::{LOG2_E, LOG10_E};

use self::arithmetic::Parts;
use super::real::Real;
use super::tensor::Tensor;
use crate::{Fold, Op, Part, Reduction, Storage};

/// The largest magnitude of a constant `n` for which a complex `z**n` is multiplied out.
pub const MAX_COMPLEX_POWER: u32 = 100;

impl<'t> From<Tensor<'t>> for Parts<'t> {
    /// NumPy gives a real operand the imaginary part +0, and that decides the signs of zeros in the result.
    fn from(Tensor { re, im }: Tensor<'t>) -> Self {
        im.map_or_else(|| Self::from_real(re), |im| Self { re, im })
    }
}

impl<'t> From<Parts<'t>> for Tensor<'t> {
    fn from(Parts { re, im }: Parts<'t>) -> Self {
        Self { re, im: Some(im) }
    }
}

impl<'t> Parts<'t> {
    /// A formula whose constants are for float64, rounded to the type of these parts.
    fn in_float64(self, formula: impl FnOnce(Self) -> Self) -> Self {
        formula(self.cast(Storage::F64)).cast(self.re.storage)
    }
}

/// `complex(re, im)`, from float32 or float64 parts.
pub(super) fn join<'t>(re: Real<'t>, im: Real<'t>) -> Tensor<'t> {
    Parts::join(re, im).into()
}

/// One part, with the taint of both.
pub(super) fn part(z: Tensor<'_>, part: Part) -> Real<'_> {
    let Parts { re, im } = z.into();
    if part == Part::Real { re - im.zero_like() } else { im - re.zero_like() }
}

/// `z**n`, where `n` is at most [`MAX_COMPLEX_POWER`] in magnitude.
pub(super) fn whole_power(z: Tensor<'_>, n: i32) -> Tensor<'_> {
    let z = Parts::from(z);
    if n < 0 { z.in_float64(|z| z.whole_power(n)) } else { z.whole_power(n) }.into()
}

/// `op` on operands whose parts have one type, and of which some are complex. `None` if it does not take them.
pub(super) fn apply<'t>(op: Op, operands: &[Tensor<'t>]) -> Option<Tensor<'t>> {
    match *operands {
        [z] => unary(op, z.into()),
        [z, Tensor { re: x, im: None }] if op == Op::Divide => Some(Parts::from(z).over_real(x).into()),
        [a, b] => binary(op, a.into(), b.into()),
        [z, low, high] if op == Op::Clip => Some(Parts::from(z).maximum(low.into()).minimum(high.into()).into()),
        _ => None,
    }
}

/// `sum`, `prod`, `min` or `max`, which keeps its axes.
pub(super) fn reduce<'t>(reduction: Reduction, z: Tensor<'t>, axes: &[usize]) -> Tensor<'t> {
    match reduction {
        Reduction::Prod => axes.iter().rev().fold(Parts::from(z), |z, &axis| z.product(axis)).into(),
        Reduction::Min | Reduction::Max => Parts::from(z).extreme(reduction, axes).into(),
        _ => z.map(|part| part.reduce(reduction, axes)),
    }
}

/// The running results of one of the same.
pub(super) fn scan(reduction: Reduction, z: Tensor<'_>, axis: usize) -> Tensor<'_> {
    match reduction {
        Reduction::Prod => Parts::from(z).scan(axis, Parts::times).into(),
        Reduction::Min => Parts::from(z).scan(axis, Parts::minimum).into(),
        Reduction::Max => Parts::from(z).scan(axis, Parts::maximum).into(),
        _ => z.map(|part| part.scan(Fold::Add, false, axis)),
    }
}

fn unary(op: Op, z: Parts<'_>) -> Option<Tensor<'_>> {
    let Parts { re, im } = z;
    Some(match op {
        Op::Negate => Parts { re: -re, im: -im }.into(),
        Op::Conj => Parts { re, im: -im }.into(),
        Op::Square => z.whole_power(2).into(),
        Op::Cube => z.whole_power(3).into(),
        Op::FourthPower => z.whole_power(4).into(),
        Op::Reciprocal => z.reciprocal().into(),
        Op::Round => z.map(Real::round).into(),
        Op::Sign => z.sign().into(),
        Op::Sqrt => z.sqrt().into(),
        Op::Exp => z.exp().into(),
        Op::Exp2 => z.in_float64(Parts::exp2).into(),
        Op::Expm1 => z.expm1().into(),
        Op::Log => z.log().into(),
        Op::Log2 => z.log().map(|part| part * LOG2_E).into(),
        Op::Log10 => z.log().map(|part| part * LOG10_E).into(),
        Op::Log1p => z.log1p().into(),
        Op::Sinh => z.sinh().into(),
        Op::Cosh => z.cosh().into(),
        Op::Tanh => z.tanh().into(),
        Op::Sin => z.mirrored(Parts::sinh).into(),
        Op::Cos => z.cos().into(),
        Op::Tan => z.mirrored(Parts::tanh).into(),
        Op::Arcsin => z.in_float64(Parts::arcsin).into(),
        Op::Arccos => z.in_float64(Parts::arccos).into(),
        Op::Arctan => z.in_float64(|z| z.mirrored(Parts::arctanh)).into(),
        Op::Arcsinh => z.in_float64(|z| z.mirrored(Parts::arcsin)).into(),
        Op::Arccosh => z.in_float64(Parts::arccosh).into(),
        Op::Arctanh => z.in_float64(Parts::arctanh).into(),
        Op::Real => part(z.into(), Part::Real).into(),
        Op::Imag => part(z.into(), Part::Imaginary).into(),
        Op::Abs => re.hypot(im).into(),
        Op::Angle => im.arctan2(re).into(),
        Op::IsNan => z.isnan().into(),
        Op::IsInf => (re.isinf() | im.isinf()).into(),
        Op::IsFinite => (re.isfinite() & im.isfinite()).into(),
        _ => return None,
    })
}

fn binary<'t>(op: Op, a: Parts<'t>, b: Parts<'t>) -> Option<Tensor<'t>> {
    Some(match op {
        Op::Add => a.plus(b).into(),
        Op::Subtract => a.minus(b).into(),
        Op::Multiply => a.times(b).into(),
        Op::Divide => a.over(b).into(),
        Op::Power => a.in_float64(|a| a.power(b.cast(Storage::F64))).into(),
        Op::Minimum => a.minimum(b).into(),
        Op::Maximum => a.maximum(b).into(),
        Op::Less | Op::LessEqual | Op::Greater | Op::GreaterEqual => a.compare(op, b).into(),
        Op::Equal => a.equal(b).into(),
        Op::NotEqual => (!a.equal(b)).into(),
        _ => return None,
    })
}
