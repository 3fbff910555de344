//! Inverse circular functions, each as a multiple of π/4 plus an odd polynomial.

use super::coefficients::{ARCSIN, ARCTAN, HALF_PI};
use super::format::powers_of_two;
use super::polynomial;
use crate::primitive::word::{Engine, Word, power_of_two};

/// The largest argument of the arctangent's polynomial. Above it the angle is over 1/2, so errors weigh half as much.
const FOLD: f64 = 0.55;

pub(super) fn arctan<E: Engine>(x: Word<E>) -> Word<E> {
    angle(x.abs().at_most(power_of_two(100)), x.lift(1.0)).with_sign_of(x)
}

pub(super) fn arctan2<E: Engine>(y: Word<E>, x: Word<E>) -> Word<E> {
    let (rise, run) = (y.abs(), x.abs());
    let size = rise + run;
    let (tiny, huge) = (size.less(powers_of_two(-90, -900)), size.greater(powers_of_two(120, 1000)));
    let [rise, x] = (tiny | huge).rarely([rise, x], || {
        let infinite = rise.equal(f64::INFINITY) | run.equal(f64::INFINITY);
        let factor = tiny.select(powers_of_two(60, 200), 0.25);
        let tame = |side: Word<E>| infinite.select(side.equal(f64::INFINITY).number(), side * factor);
        [tame(rise), size.equal(0.0).select(1.0, tame(run)).with_sign_of(x)]
    });
    angle(rise, x).with_sign_of(y)
}

/// The angle from 0 to π of a point that is `rise` above `x`. The point is first turned back by a multiple of π/4, whose
/// cosine and sine are in the ratio of two numbers that are 0 or ±1.
fn angle<E: Engine>(rise: Word<E>, x: Word<E>) -> Word<E> {
    let run = x.abs();
    // Both hold for a NaN, which so reaches the quotient.
    let (has_cosine, has_sine) = (!run.less_equal(rise * FOLD), !rise.less_equal(run * FOLD));
    let cosine = has_cosine.select(x.lift(1.0).times_sign_of(x), 0.0);
    let t = rise.mul_sub(cosine, has_sine.select(x, 0.0)) / x.mul_add(cosine, has_sine.select(rise, 0.0));
    let eighths = cosine.mul_add(has_sine.number() - 2.0, 2.0);
    let (z, half_pi) = (t * t, HALF_PI.of(t));
    eighths.mul_add(half_pi[0] / 2.0, t + polynomial(z, ARCTAN.of(z)).mul_add(z * t, eighths * (half_pi[1] / 2.0)))
}

pub(super) fn arcsin<E: Engine>(x: Word<E>) -> Word<E> {
    let near_one = x.abs().greater(0.5);
    offset_arcsine(x, near_one.number(), near_one.select(-2.0, 1.0)).with_sign_of(x)
}

pub(super) fn arccos<E: Engine>(x: Word<E>) -> Word<E> {
    let near_one = x.abs().greater(0.5);
    let quarters = near_one.select(x.has_sign_bit().select(2.0, 0.0), 1.0);
    offset_arcsine(x, quarters, near_one.select(2.0, -1.0).times_sign_of(x))
}

/// `quarters * π/2 + factor * arcsin(s)`, where `s` is `|x|` up to 1/2, and `sqrt((1 - |x|) / 2)` beyond.
fn offset_arcsine<E: Engine>(x: Word<E>, quarters: Word<E>, factor: Word<E>) -> Word<E> {
    let (magnitude, near_one) = (x.abs(), x.abs().greater(0.5));
    let z = near_one.select(magnitude.mul_add(-0.5, 0.5), x * x);
    let s = near_one.select(z.sqrt(), magnitude) * factor;
    // Moving a little of π/2 to the second term keeps the first below 1, and so exact, wherever the result is.
    const MOVED: f64 = 1.0 / 64.0;
    let half_pi = HALF_PI.of(x);
    quarters.mul_add(half_pi[0] - MOVED, s)
        + polynomial(z, ARCSIN.of(z)).mul_add(z * s, quarters * (half_pi[1] + MOVED))
}
