//! The complex `sqrt`, `exp` and `log`. No step on the chosen side of a `where` overflows unless the result does.

use std::f64::consts::LN_2;

use super::arithmetic::Parts;
use super::range::{Range, SHIFT};
use crate::trace::real::Real;

/// Up to this, the real `exp` is finite.
const EXP_LIMIT: f64 = 709.0;
/// A number and its exponential, which is within 0.01 ulp of a binary64. Twice this, plus [`EXP_LIMIT`], overflows even
/// beside the smallest sine.
const EXP_STEP: (f64, f64) = (430.0, 5.579910311786494e186);

impl<'t> Parts<'t> {
    pub(super) fn sqrt(self) -> Self {
        let (run, rise) = (self.re.abs(), self.im.abs());
        let range = Range::of(run.maximum(rise));
        let factor = range.factor();
        let (x, y) = (run * factor, rise * factor);
        let larger = ((x.fma(x, y * y).sqrt() + x) * 0.5).sqrt() * range.inverse_root();
        // Only the root of zero is below this bound.
        let smaller = rise.isinf().choose(rise, rise / (larger + larger).maximum(f64::MIN_POSITIVE));
        let left = self.re.less(0.0);
        Self { re: left.choose(smaller, larger), im: left.choose(larger, smaller).copysign(self.im) }
    }

    pub(super) fn exp(self) -> Self {
        let large = self.re.greater(EXP_LIMIT);
        let growth = large.choose((self.re - 2.0 * EXP_STEP.0).minimum(EXP_LIMIT), self.re).exp();
        let step = large.choose(EXP_STEP.1, 1.0);
        Self { re: self.im.cos() * step * growth * step, im: self.im.sin() * step * growth * step }
    }

    /// Near the unit circle the real part is what rounding takes from `|z|²`, so that sum is kept in two words.
    pub(super) fn log(self) -> Self {
        let (run, rise) = (self.re.abs(), self.im.abs());
        let (larger, smaller) = (run.maximum(rise), run.minimum(rise));
        let range = Range::of(larger);
        let factor = range.factor();
        let [(first, first_error), (second, second_error)] = [larger, smaller].map(|side| exact_square(side * factor));
        let (rough, sum_error) = ordered_sum(first, second);
        let (high, low) = ordered_sum(rough, first_error + sum_error);
        // Zero and infinity have no low word.
        let ordinary = rough.isfinite() & rough.greater(0.0);
        let doubled = ordinary.choose(high, rough).log() + ordinary.choose((low + second_error) / high, 0.0);
        let shift = f64::from(SHIFT) * LN_2;
        Self { re: doubled.fma(0.5, range.pick(-shift, 0.0, shift)), im: self.im.arctan2(self.re) }
    }
}

/// `x²` rounded, and the rest.
fn exact_square(x: Real<'_>) -> (Real<'_>, Real<'_>) {
    let square = x * x;
    (square, x.fma(x, -square))
}

/// The sum rounded, and the rest.
fn ordered_sum<'t>(larger: Real<'t>, smaller: Real<'t>) -> (Real<'t>, Real<'t>) {
    let sum = larger + smaller;
    (sum, smaller - (sum - larger))
}
