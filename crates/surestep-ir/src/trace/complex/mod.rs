//! Complex numbers, as pairs of real ones. Nothing after the tracer knows of them.
//!
//! Two things hold of every formula here. Both parts of a value, and any real result, depend on every operand, so they
//! have the shape that the operands broadcast to. And taint in any part of an operand reaches some part of the result.

mod arithmetic;
mod division;
mod functions;
mod range;

use self::arithmetic::Parts;
use super::real::Real;
use super::tensor::Tensor;
use crate::{Op, Part, Reduction, Storage};

/// The largest magnitude of `n` in `z**n`, for a complex `z`.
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
    fn cast(self, storage: Storage) -> Self {
        Self { re: self.re.cast(storage), im: self.im.cast(storage) }
    }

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
    if n < 0 { z.in_float64(|z| z.power(n)) } else { z.power(n) }.into()
}

/// `op` on operands whose parts have one type, and of which some are complex. `None` if it does not take them.
pub(super) fn apply<'t>(op: Op, operands: &[Tensor<'t>]) -> Option<Tensor<'t>> {
    match *operands {
        [z] => unary(op, z.into()),
        [z, Tensor { re: x, im: None }] if op == Op::Divide => Some(Parts::from(z).over_real(x).into()),
        [a, b] => binary(op, a.into(), b.into()),
        _ => None,
    }
}

/// A reduction other than `mean`, `any` and `all`, which keeps its axes. `None` if it does not take complex values.
pub(super) fn reduce<'t>(reduction: Reduction, z: Tensor<'t>, axes: &[usize]) -> Option<Tensor<'t>> {
    (reduction == Reduction::Sum).then(|| z.map(|part| part.reduce(reduction, axes)))
}

fn unary(op: Op, z: Parts<'_>) -> Option<Tensor<'_>> {
    let Parts { re, im } = z;
    Some(match op {
        Op::Negate => Parts { re: -re, im: -im }.into(),
        Op::Conj => Parts { re, im: -im }.into(),
        Op::Square => z.power(2).into(),
        Op::Cube => z.power(3).into(),
        Op::FourthPower => z.power(4).into(),
        Op::Reciprocal => z.in_float64(Parts::reciprocal).into(),
        Op::Sqrt => z.in_float64(Parts::sqrt).into(),
        Op::Exp => z.in_float64(Parts::exp).into(),
        Op::Log => z.in_float64(Parts::log).into(),
        Op::Real => part(z.into(), Part::Real).into(),
        Op::Imag => part(z.into(), Part::Imaginary).into(),
        Op::Abs => re.hypot(im).into(),
        Op::Angle => im.arctan2(re).into(),
        Op::IsNan => (re.isnan() | im.isnan()).into(),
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
        Op::Divide => a.in_float64(|a| a.over(b.cast(Storage::F64))).into(),
        Op::Equal => a.equal(b).into(),
        Op::NotEqual => (!a.equal(b)).into(),
        _ => return None,
    })
}
