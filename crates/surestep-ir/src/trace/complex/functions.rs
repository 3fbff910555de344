//! The complex `sqrt`, logarithms, general powers and `sign`.

use std::f64::consts::LN_2;

use super::arithmetic::Parts;
use super::range::Range;
use crate::primitive::word::power_of_two;
use crate::trace::real::Real;

impl<'t> Parts<'t> {
    pub(super) fn sqrt(self) -> Self {
        let (run, rise) = (self.re.abs(), self.im.abs());
        let range = Range::of(run.maximum(rise));
        let factor = range.factor();
        let (x, y) = (run * factor, rise * factor);
        let larger = ((x.fma(x, y * y).sqrt() + x) * 0.5).sqrt() * range.inverse_root();
        // Only the root of zero is below this bound.
        let smaller = rise
            .isinf()
            .choose(rise, rise / (larger + larger).maximum(power_of_two(if self.is_single() { -126 } else { -1022 })));
        let left = self.re.less(0.0);
        Self { re: left.choose(smaller, larger), im: left.choose(larger, smaller).copysign(self.im) }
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
        let shift = f64::from(range.shift) * LN_2;
        Self { re: doubled.fma(0.5, range.pick(-shift, 0.0, shift)), im: self.im.arctan2(self.re) }
    }

    /// The logarithm of the rounded `1 + z`, and what that rounding took from its real part.
    pub(super) fn log1p(self) -> Self {
        let Self { re, im } = Self { re: self.re + 1.0, im: self.im }.log();
        // Past these bounds the sum is exact, or the result is too large for its rounding to count.
        let (x, y) = (self.re.clip(-0.5, 1.0), self.im.abs().minimum(power_of_two(30)));
        let sum = x + 1.0;
        Self { re: (x - (sum - 1.0)).fma(sum / sum.fma(sum, y * y), re), im }
    }

    /// `exp(w log z)`, for float64 parts. Like NumPy it takes `z**0` as 1, and `0**w` as 0 if the real part of `w` is
    /// positive and else as NaN.
    pub(super) fn power(self, w: Self) -> Self {
        const HUGE: f64 = power_of_two(1010);
        let is_one = w.size().equal(0.0);
        let is_special = self.size().equal(0.0) | is_one;
        let base = Self { re: is_special.choose(1.0, self.re), im: is_special.choose(0.0, self.im) };
        // A logarithm is below 2^11. Its product with a huge `w` must not overflow, since the result may be zero.
        let is_huge = w.size().greater(HUGE);
        let (down, up) = (is_huge.choose(power_of_two(-12), 1.0), is_huge.choose(power_of_two(12), 1.0));
        let general = w.map(|part| part * down).times(base.log()).map(|part| part.clip(-HUGE, HUGE) * up).exp();
        let zero = self.size().zero_like() / (is_special & !is_one & !w.re.greater(0.0)).choose(0.0, 1.0);
        Self {
            re: is_special.choose(zero + is_one.choose(1.0, 0.0), general.re),
            im: is_special.choose(zero, general.im),
        }
    }

    /// `z/|z|`, or zero.
    pub(super) fn sign(self) -> Self {
        let size = self.size();
        // The modulus must neither overflow nor be subnormal.
        let factor = size.less(1.0).choose(size.lift(power_of_two(60)), size.greater(2.0).choose(size.lift(0.5), 1.0));
        let Self { re, im } = self.map(|part| part * factor);
        let is_zero = size.equal(0.0);
        let modulus = is_zero.choose(1.0, re.hypot(im));
        let unit = |part: Real<'t>, other: Real<'t>| {
            let ratio = is_zero.choose(0.0, part / modulus);
            (part.isinf() & other.isfinite()).choose(part.lift(1.0).copysign(part), ratio)
        };
        Self { re: unit(re, im), im: unit(im, re) }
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
