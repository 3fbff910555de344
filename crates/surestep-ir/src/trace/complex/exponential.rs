//! The complex exponentials, and the hyperbolic and circular functions.

use std::f64::consts::LN_2;

use super::arithmetic::Parts;
use crate::primitive::word::power_of_two;
use crate::trace::real::Real;
use crate::{Op, Storage};

/// How to take an exponential in steps. A tiny sine can bring one that would overflow back into range.
struct Steps {
    /// Up to this, the real `exp` is finite.
    limit: f64,
    /// Twice this, plus the limit, overflows even beside the smallest sine.
    step: f64,
    /// The exponential of the step, which is within 0.04 ulp of this.
    factor: f64,
}

impl Steps {
    fn of(x: Real<'_>) -> Self {
        match x.storage {
            Storage::F32 => Self { limit: 88.0, step: 57.0, factor: 5.685720022003016e24 },
            _ => Self { limit: 709.0, step: 430.0, factor: 5.579910311786494e186 },
        }
    }
}

impl<'t> Parts<'t> {
    pub(super) fn exp(self) -> Self {
        let Steps { limit, step, factor } = Steps::of(self.re);
        let large = self.re.greater(limit);
        let growth = large.choose((self.re - 2.0 * step).minimum(limit), self.re).exp();
        Self::polar(growth, large.choose(self.re.lift(factor), 1.0), self.im)
    }

    /// For float64 parts.
    pub(super) fn exp2(self) -> Self {
        const LIMIT: f64 = 1023.0;
        const STEP: i32 = 550;
        let large = self.re.greater(LIMIT);
        let exponent = large.choose((self.re - f64::from(2 * STEP)).minimum(LIMIT), self.re);
        Self::polar(exponent.apply(Op::Exp2, &[]), large.choose(power_of_two(STEP), 1.0), self.im * LN_2)
    }

    /// The number with the modulus `growth * factor²` and this angle.
    fn polar(growth: Real<'t>, factor: Real<'t>, angle: Real<'t>) -> Self {
        Self { re: angle.cos(), im: angle.sin() }.map(|part| part * factor * growth * factor)
    }

    /// Near zero, the real part is `expm1(x) cos(y) - 2 sin²(y/2)`.
    pub(super) fn expm1(self) -> Self {
        let Self { re, im } = self.exp();
        let half_sine = (self.im * 0.5).sin();
        let near_zero = self.re.minimum(1.0).apply(Op::Expm1, &[]).fma(self.im.cos(), half_sine * -2.0 * half_sine);
        Self { re: self.re.greater(1.0).choose(re - 1.0, near_zero), im }
    }

    pub(super) fn sinh(self) -> Self {
        self.by_angle_sum(Op::Sinh, Op::Cosh)
    }

    pub(super) fn cosh(self) -> Self {
        self.by_angle_sum(Op::Cosh, Op::Sinh)
    }

    /// `function(x) cos(y) + i derivative(x) sin(y)`. Steps come off a large `x` only while that leaves it so large that
    /// both functions are half of an exponential.
    fn by_angle_sum(self, function: Op, derivative: Op) -> Self {
        let Steps { limit, step, factor } = Steps::of(self.re);
        let (size, step, factor) = (self.re.abs(), self.re.lift(step), self.re.lift(factor));
        let once = size.greater(limit);
        let size = size - once.choose(step, 0.0);
        let twice = size.greater(limit);
        let x = (size - twice.choose(step, 0.0)).minimum(limit).copysign(self.re);
        let part = |wave: Real<'t>, op| wave * once.choose(factor, 1.0) * x.apply(op, &[]) * twice.choose(factor, 1.0);
        Self { re: part(self.im.cos(), function), im: part(self.im.sin(), derivative) }
    }

    /// `(sinh(x) cosh(x) + i sin(y) cos(y)) / (sinh²(x) + cos²(y))`, with both sides times `4 exp(-2|x|)`.
    pub(super) fn tanh(self) -> Self {
        let exponent = self.re.abs().minimum(1000.0) * -2.0;
        let (decay, rest) = (exponent.exp(), exponent.apply(Op::Expm1, &[]).abs());
        let weighted_cosine = self.im.cos() * 4.0 * decay;
        let denominator = rest.fma(rest, weighted_cosine * self.im.cos());
        let re = (rest.fma(decay, rest) / denominator).copysign(self.re);
        Self { re, im: self.im.sin() * (weighted_cosine / denominator) }
    }

    pub(super) fn cos(self) -> Self {
        Self { re: -self.im, im: self.re }.cosh()
    }

    /// `-i function(iz)`, for an odd function that is real on the real axis. That makes a circular function of a
    /// hyperbolic one, or the reverse. By those symmetries, exchanging the parts does as well as turning them.
    pub(super) fn mirrored(self, function: fn(Self) -> Self) -> Self {
        let Self { re, im } = function(Self { re: self.im, im: self.re });
        Self { re: im, im: re }
    }
}
