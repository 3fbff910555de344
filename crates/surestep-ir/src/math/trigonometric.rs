//! Sine, cosine and tangent, from `|x| = n π/2 + r`. Those of one argument share their work.

use std::f64::consts::{FRAC_1_PI, FRAC_2_PI};

use super::coefficients::{COS, HALF_PI, SIN, SIN_TO_RIGHT_ANGLE, TAN_DENOMINATOR, TAN_NUMERATOR, TWO_OVER_PI_DIGITS};
use super::format::{PerFormat, ROUNDER, powers_of_two};
use super::pair::Pair;
use super::polynomial;
use crate::primitive::Rounding;
use crate::primitive::word::{Engine, Mask, Word, power_of_two};

/// Up to here, three words of π/2 are enough.
const LARGE: PerFormat<f64> = powers_of_two(18, 39);
const DIGIT_BITS: i32 = 48;
/// The digits of 2/π that matter for any one argument.
const WINDOW: usize = 5;

/// A word with `n` in its low bits, and `r` as `finish` makes it from `n` and the exact `|x| - n HALF_PI[0]`. A
/// float32 above [`LARGE`] is left to [`in_float64_if_large`].
fn reduce<E: Engine>(x: Word<E>, finish: impl FnOnce(Word<E>, Word<E>) -> Pair<E>) -> (Word<E>, Pair<E>) {
    let magnitude = x.abs();
    let quadrant = magnitude.mul_add(FRAC_2_PI, ROUNDER);
    let n = quadrant - ROUNDER;
    let Pair { high, low } = finish(n, magnitude.minus_product(n, HALF_PI.of(x)[0]));
    if x.is_single() {
        return (quadrant, Pair { high, low });
    }
    let [quadrant, high, low] = magnitude.greater(LARGE).rarely([quadrant, high, low], || reduce_large(magnitude));
    (quadrant, Pair { high, low })
}

/// Rounding `r` to its high word costs half a last place.
fn in_one_word<E: Engine>(n: Word<E>, exact: Word<E>) -> Pair<E> {
    let [_, second, third] = HALF_PI.of(n);
    Pair { high: exact.minus_product(n, second).minus_product(n, third), low: n.lift(0.0) }
}

fn in_two_words<E: Engine>(n: Word<E>, exact: Word<E>) -> Pair<E> {
    // `exact` is a multiple of the product's last place, so `exact - high` is exact whichever is larger.
    let [_, second, third] = HALF_PI.of(n);
    let high = exact - n * second;
    Pair { high, low: (exact - high).minus_product(n, second).minus_product(n, third) }
}

fn in_float64_if_large<E: Engine>(x: Word<E>, usual: Word<E>, function: fn(Word<E>) -> Word<E>) -> Word<E> {
    usual.unless(x.abs().greater(LARGE), || function(x.widen_float()).narrow_float())
}

/// Multiplies by just those digits of 2/π that decide the quadrant and the fraction (Payne and Hanek).
fn reduce_large<E: Engine>(mut x: Word<E>) -> [Word<E>; 3] {
    let mut digits = TWO_OVER_PI_DIGITS.map(|digit| x.lift(digit));
    for skipped in [16, 8, 4, 2, 1] {
        // Then the skipped digits add only whole turns.
        let skips = x.greater_equal(power_of_two(54 + DIGIT_BITS * skipped as i32));
        x = skips.select(x * power_of_two(-DIGIT_BITS * skipped as i32), x);
        for index in 0..WINDOW + skipped - 1 {
            digits[index] = skips.select(digits[index + skipped], digits[index]);
        }
    }
    // The first two bins hold multiples of 2^-46 and 2^-92, so their sums are exact however much cancels.
    let mut bins = [x.lift(0.0); 3];
    for &digit in &digits[..WINDOW] {
        x = x * power_of_two(-DIGIT_BITS);
        let product = Pair::product(x, digit);
        for term in [product.high, product.low] {
            let mut rest = term.minus_product((term * 0.25).round(Rounding::Nearest), 4.0);
            for (bin, rounder) in bins.iter_mut().zip([-46, -92].map(|last| ROUNDER.double * power_of_two(last))) {
                let part = (rest + rounder) - rounder;
                (*bin, rest) = (*bin + part, rest - part);
            }
            bins[2] = bins[2] + rest;
        }
    }
    let quadrant = bins[0] + ROUNDER;
    let fraction = Pair::sum(bins[0] - (quadrant - ROUNDER), bins[1]).plus_low(bins[2]);
    let r = fraction.times(Pair { high: x.lift(HALF_PI.double[0]), low: x.lift(HALF_PI.double[1]) });
    let Pair { high, low } = Pair::ordered_sum(r.high, r.low);
    [quadrant, high, low]
}

/// `cos(r)` where `is_cosine`, else `sin(r)`. Both ways give the same bits.
fn sine_or_cosine<E: Engine>(r: Word<E>, is_cosine: Mask<E>) -> Word<E> {
    let z = r * r;
    if !r.engine.features().cheap_select {
        let cosine = polynomial(z, &COS).mul_add(z, -0.5).mul_add(z, 1.0);
        return is_cosine.select(cosine, polynomial(z, &SIN).mul_add(z * r, r));
    }
    let term = |i: usize| is_cosine.select(if i == 0 { -0.5 } else { COS[i - 1] }, SIN.get(i).copied().unwrap_or(0.0));
    let series = (0..COS.len()).rev().fold(term(COS.len()), |sum, i| sum.mul_add(z, term(i)));
    let first = is_cosine.select(1.0, r);
    series.mul_add(z * first, first)
}

/// `sin(|x| - n π)` in float32, where one polynomial can reach to a right angle.
fn sine_after_half_turns<E: Engine>(x: Word<E>, n: Word<E>) -> Word<E> {
    let r = HALF_PI.single.iter().fold(x.abs(), |rest, &part| rest.minus_product(n, 2.0 * part));
    let z = r * r;
    // Near a right angle, rounding can lead past 1, where an arcsine would then fail.
    polynomial(z, &SIN_TO_RIGHT_ANGLE).mul_add(z * r, r).at_most(1.0).at_least(-1.0)
}

pub(super) fn sin<E: Engine>(x: Word<E>) -> Word<E> {
    if x.is_single() {
        let half_turns = x.abs().mul_add(FRAC_1_PI, ROUNDER);
        let usual = sine_after_half_turns(x, half_turns - ROUNDER).times_sign_of(half_turns.shifted_to_sign() ^ x);
        return in_float64_if_large(x, usual, sin);
    }
    let (quadrant, r) = reduce(x, in_one_word);
    sine_or_cosine(r.high, quadrant.has_bit(1)).times_sign_of(quadrant << 62 ^ x)
}

pub(super) fn cos<E: Engine>(x: Word<E>) -> Word<E> {
    if x.is_single() {
        let half_turns = x.abs().mul_add(FRAC_1_PI, 0.5) + ROUNDER;
        let usual = sine_after_half_turns(x, (half_turns - ROUNDER) - 0.5) ^ half_turns.shifted_to_sign();
        return in_float64_if_large(x, usual, cos);
    }
    let (quadrant, r) = reduce(x, in_one_word);
    let quadrant = quadrant.integer_add(1);
    sine_or_cosine(r.high, quadrant.has_bit(1)).times_sign_of(quadrant << 62)
}

/// A rational function of `r`, upside down in odd quadrants. Each side is an exact leading term and a tail.
pub(super) fn tan<E: Engine>(x: Word<E>) -> Word<E> {
    let (quadrant, Pair { high: r, low }) = reduce(x, in_two_words);
    let z = r * r;
    // `low (1 + z)` is near enough to `low` times the denominator and the slope.
    let above = Pair { high: r, low: polynomial(z, &TAN_NUMERATOR.of(x)[1..]).mul_add(r, low).mul_add(z, low) };
    let below = Pair { high: r.lift(1.0), low: polynomial(z, &TAN_DENOMINATOR.of(x)[1..]) * z };
    let odd = quadrant.has_bit(1);
    let pick = |a: Pair<E>, b: Pair<E>| Pair { high: odd.select(a.high, b.high), low: odd.select(a.low, b.low) };
    let (above, below) = (pick(below, above), pick(above, below));
    let reciprocal = 1.0 / below.rounded();
    let quotient = above.rounded() * reciprocal;
    let residual = above.high.minus_product(quotient, below.high).minus_product(quotient, below.low) + above.low;
    let result = residual.mul_add(reciprocal, quotient).times_sign_of(quadrant.shifted_to_sign() ^ x);
    if x.is_single() { in_float64_if_large(x, result, tan) } else { result }
}
