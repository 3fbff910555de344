//! Inverse circular functions, each as a multiple of π/4 plus an odd polynomial.

use super::coefficients::{ARCSIN, ARCTAN, HALF_PI};
use super::format::powers_of_two;
use super::polynomial;
use crate::primitive::word::{Engine, Word, power_of_two};

/// The largest argument of the arctangent's polynomial. Above it the angle is over 1/2, so errors weigh half as much.
const FOLD: f64 = 0.55;

pub(super) fn arctan<E: Engine>(x: Word<E>) -> Word<E> {
    let one = x.lift(1.0);
    angle(x.abs().at_most(power_of_two(100)), one, one).with_sign_of(x)
}

pub(super) fn arctan2<E: Engine>(y: Word<E>, x: Word<E>) -> Word<E> {
    let (rise, run) = (y.abs(), x.abs());
    let size = rise + run;
    let (tiny, huge) = (size.less(powers_of_two(-90, -900)), size.greater(powers_of_two(120, 1000)));
    let [rise, run] = (tiny | huge).rarely([rise, run], || {
        let infinite = rise.equal(f64::INFINITY) | run.equal(f64::INFINITY);
        let factor = tiny.select(powers_of_two(60, 200), 0.25);
        let tame = |side: Word<E>| infinite.select(side.equal(f64::INFINITY).number(), side * factor);
        [tame(rise), size.equal(0.0).select(1.0, tame(run))]
    });
    angle(rise, run, x).with_sign_of(y)
}

/// The angle from 0 to π of a point with these distances from the axes, on the side that the sign of `x` gives.
fn angle<E: Engine>(rise: Word<E>, run: Word<E>, x: Word<E>) -> Word<E> {
    let steep = rise.greater(run);
    // A NaN on either side reaches the quotient.
    let (small, large) = (rise.at_most(run), run.at_least(rise));
    let folds = small.greater(large * FOLD);
    let t = folds.select(small - large, small) / folds.select(small + large, large);
    // Reflections about π/4 and π/2 turn the angle `eighths * π/4 + arctan(t)` of the first octant into the answer.
    let eighths = folds.number();
    let eighths = 2.0 - steep.select(eighths, 2.0 - eighths).times_sign_of(x);
    let t = t.times_sign_of(steep.select(-x, x));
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
