//! Hyperbolic functions and their inverses.

use std::f64::consts::{LN_2, LOG2_E};

use super::coefficients::{COTH, EXP};
use super::exponential::{NEAR_OVERFLOW, OVERFLOW, Reduced};
use super::format::{BIAS, PerFormat, ROUNDER, powers_of_two};
use super::logarithm::log_plus;
use super::pair::Pair;
use super::{horner, polynomial};
use crate::primitive::word::{Engine, Word, power_of_two};

/// Below this, `arcsinh(x)` and `arctanh(x)` round to `x`.
const TINY: PerFormat<f64> = powers_of_two(-12, -28);
/// Above this `tanh` is 1.
const SATURATION: PerFormat<f64> = PerFormat { single: 10.0, double: 20.0 };
/// Up to this, a square is finite.
const HUGE: PerFormat<f64> = powers_of_two(60, 500);

pub(super) fn sinh<E: Engine>(x: Word<E>) -> Word<E> {
    by_angle_sum(x, -1.0).with_sign_of(x)
}

pub(super) fn cosh<E: Engine>(x: Word<E>) -> Word<E> {
    if x.is_single() {
        // The sum of angles rounds `2^12 + 2^-12` on a tie, which would take the error past its bound.
        let reduced = Reduced::new(x.abs().at_most(OVERFLOW));
        let half = reduced.fraction().scale(reduced.k - 1.0);
        return half + 0.25 / half;
    }
    by_angle_sum(x, 1.0)
}

/// `(exp(|x|) + sign * exp(-|x|)) / 2`, from the same function and its derivative at `k ln 2`.
fn by_angle_sum<E: Engine>(x: Word<E>, sign: f64) -> Word<E> {
    let reduced = Reduced::new(x.abs().at_most(OVERFLOW));
    let (half_power, r) = (reduced.power() * 0.5, reduced.high + reduced.low());
    // Past 2^-60 the smaller exponential no longer counts, and its bits would wrap.
    let inverse = reduced.power().at_most(power_of_two(60)).rough_reciprocal();
    let (value, slope) = (inverse.mul_add(0.5 * sign, half_power), inverse.mul_add(-0.5 * sign, half_power));
    let z = r * r;
    let every_other = |first: usize| horner(z, EXP.of(z)[first..].iter().copied().step_by(2));
    let (cosh_less_one, sinh_less_r) = (every_other(0) * z, every_other(1).mul_add(z * r, reduced.low()));
    let result = slope.mul_add(reduced.high, value) + value.mul_add(cosh_less_one, slope * sinh_less_r);
    result.unless(x.abs().greater(NEAR_OVERFLOW), || reduced.fraction().scale(reduced.k - 1.0))
}

/// By the sum of angles: `|x| = k ln 2 / 2 + s`, and the first has the hyperbolic tangent `(1 - 2^-k) / (1 + 2^-k)`.
pub(super) fn tanh<E: Engine>(x: Word<E>) -> Word<E> {
    let a = x.abs().at_most(SATURATION);
    let rounder = ROUNDER.of(x) + BIAS.of(x);
    let biased = a.mul_add(-2.0 * LOG2_E, rounder);
    let s = (biased - rounder).mul_add(LN_2 / 2.0, a);
    // `tanh(s)` is `s / (1 + w)`.
    let z = s * s;
    let w = polynomial(z, COTH.of(x)) * z;
    let power = biased.shifted_to_exponent();
    let (below, above) = (1.0 - power, power + 1.0);
    let denominator = above + above.mul_add(w, below * s);
    // Only the distance from a first guess is divided, which keeps the roundings of both sides small.
    let guess = below * below;
    let (constant, slope) = (below.minus_product(guess, above), above.minus_product(guess, below));
    (guess + constant.mul_add(w, slope.mul_add(s, constant)) / denominator).with_sign_of(x)
}

pub(super) fn arcsinh<E: Engine>(x: Word<E>) -> Word<E> {
    let magnitude = x.abs();
    magnitude.greater_equal(TINY).select(log_of_sum_with_root(magnitude, 1.0), magnitude).with_sign_of(x)
}

pub(super) fn arccosh<E: Engine>(x: Word<E>) -> Word<E> {
    x.greater_equal(1.0).select(log_of_sum_with_root(x, -1.0), f64::NAN)
}

/// `log(x + sqrt(x² + offset))`.
fn log_of_sum_with_root<E: Engine>(x: Word<E>, offset: f64) -> Word<E> {
    let square = Pair::product(x, x);
    let radicand = Pair::sum(square.high, offset).plus_low(square.low);
    let root = Pair::ordered_sum(radicand.high, radicand.low).sqrt();
    let sum = Pair::sum(x, root.high).plus_low(root.low);
    let (huge, zero) = (x.greater(HUGE), x.lift(0.0));
    let [high, extra, doublings] = huge.rarely([sum.high, relative_low(sum), zero], || [x, zero, x.lift(1.0)]);
    let result = log_plus(high, doublings, extra);
    result.unless(huge, || x.is_nonfinite().select(x, result))
}

/// What the low word adds to a logarithm. One Newton step is enough, since its error vanishes as `high` nears 1.
fn relative_low<E: Engine>(Pair { high, low }: Pair<E>) -> Word<E> {
    let rough = high.rough_reciprocal();
    (low * rough) * high.lift(2.0).minus_product(high, rough)
}

pub(super) fn arctanh<E: Engine>(x: Word<E>) -> Word<E> {
    let (magnitude, one) = (x.abs(), x.lift(1.0));
    let ratio = Pair::ordered_sum(one, magnitude).over(Pair::ordered_sum(one, -magnitude));
    let twice = log_plus(ratio.high, x.lift(0.0), relative_low(ratio));
    let inside = magnitude.greater_equal(TINY).select(twice * 0.5, magnitude);
    inside.unless(magnitude.greater_equal(1.0), || magnitude.equal(1.0).select(f64::INFINITY, f64::NAN)).with_sign_of(x)
}
