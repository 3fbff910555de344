//! Sine and cosine from `x = n π + r`, where one polynomial reaches to a right angle, and tangent from `|x| = n π/2 + r`.

use std::f64::consts::{FRAC_1_PI, FRAC_2_PI};

use super::coefficients::{HALF_PI, PI, SIN, TAN_DENOMINATOR, TAN_NUMERATOR, TWO_OVER_PI_DIGITS};
use super::format::{PerFormat, ROUNDER, WHOLE, powers_of_two};
use super::pair::Pair;
use super::polynomial;
use crate::primitive::Rounding;
use crate::primitive::word::{Engine, Word, power_of_two};

/// Up to here, three words of π/2 are enough.
const LARGE: PerFormat<f64> = powers_of_two(18, 39);
const DIGIT_BITS: i32 = 48;
/// The digits of 2/π that matter for any one argument.
const WINDOW: usize = 5;

/// A word with `n` in its low bits, and `r`. A float32 above [`LARGE`] is left to [`in_float64_if_large`].
fn quarter_turns<E: Engine>(x: Word<E>) -> (Word<E>, Pair<E>) {
    let magnitude = x.abs();
    let quadrant = magnitude.mul_add(FRAC_2_PI, ROUNDER);
    let (n, [first, second, third]) = (quadrant - ROUNDER, HALF_PI.of(x));
    // `exact` is a multiple of the next product's last place, so `exact - high` is exact whichever is larger.
    let exact = magnitude.minus_product(n, first);
    let high = exact - n * second;
    let low = (exact - high).minus_product(n, second).minus_product(n, third);
    if x.is_single() {
        return (quadrant, Pair { high, low });
    }
    let [quadrant, high, low] = magnitude.greater(LARGE).rarely([quadrant, high, low], || reduce_large(magnitude));
    (quadrant, Pair { high, low })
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

/// An angle of at most π/2 with the sine of `magnitude + quarters * π/2`, for a large float64.
fn large_angle<E: Engine>(magnitude: Word<E>, quarters: u64) -> Word<E> {
    let [quadrant, high, low] = reduce_large(magnitude);
    let quadrant = quadrant.integer_add(quarters);
    let complement = Pair::ordered_sum(high.lift(HALF_PI.double[0]), -high.abs());
    let complement = complement.plus_low(HALF_PI.double[1] - low.times_sign_of(high)).rounded();
    quadrant.has_bit(1).select(complement, high).times_sign_of(quadrant << 62)
}

/// The sine of an angle of at most π/2.
fn sine<E: Engine>(r: Word<E>) -> Word<E> {
    let z = r * r;
    // Adding zero makes the cube of -0 positive, so that the sum is -0.
    let cube = z.mul_add(r, 0.0);
    // Near a right angle, rounding can lead past 1, where an arcsine would then fail.
    polynomial(z, SIN.of(r)).mul_add(cube, r).at_most(1.0).at_least(-1.0)
}

pub(super) fn sin<E: Engine>(x: Word<E>) -> Word<E> {
    let half_turns = x.mul_add(FRAC_1_PI, ROUNDER);
    let n = half_turns - ROUNDER;
    // The parts of π are positive, which keeps the sign of a zero.
    let r = PI.of(x).iter().fold(x, |rest, &part| rest.minus_product(n, part)) ^ half_turns.shifted_to_sign();
    if x.is_single() {
        return in_float64_if_large(x, sine(r), sin);
    }
    sine(r.unless(x.abs().greater(LARGE), || large_angle(x.abs(), 0).times_sign_of(x)))
}

/// With `j` the whole part of `|x| / π`, it is the sine of `(j + 1/2) π - |x|`, negated if `j` is odd.
pub(super) fn cos<E: Engine>(x: Word<E>) -> Word<E> {
    // Just below `WHOLE` there are halves, and from there up a sum is rounded to an integer.
    let half_less = WHOLE.of(x) - 0.5;
    let half_turns = x.abs().mul_add(FRAC_1_PI, half_less).at_least(WHOLE);
    let (n, [first, second, third]) = (half_turns - half_less, PI.of(x));
    let r = n.mul_add(third, n.mul_add(second, n.mul_sub(first, x.abs()))) ^ half_turns.shifted_to_sign();
    if x.is_single() {
        return in_float64_if_large(x, sine(r), cos);
    }
    sine(r.unless(x.abs().greater(LARGE), || large_angle(x.abs(), 1)))
}

/// A rational function of `r`, upside down in odd quadrants. Each side is an exact leading term and a tail.
pub(super) fn tan<E: Engine>(x: Word<E>) -> Word<E> {
    let (quadrant, Pair { high: r, low }) = quarter_turns(x);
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
