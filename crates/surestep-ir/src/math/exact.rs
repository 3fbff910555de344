//! Operations with one right answer that take more than one primitive.

use super::format::{EXPONENT, MANTISSA, MANTISSA_BITS, MIN_POSITIVE, PerFormat, WHOLE};
use crate::primitive::Rounding;
use crate::primitive::word::{Engine, Mask, Word, power_of_two};

pub(super) fn round_to_bfloat16<E: Engine>(x: Word<E>) -> Word<E> {
    if x.is_single() {
        // Just under half of the last place that is kept, or exactly half if that place is odd.
        let half = (x >> 16 & 1).integer_add(0x7fff);
        return x.is_nan().select(f64::NAN, x.integer_add(half) & 0xffff_0000);
    }
    // Adding a number whose last place is that of the result does the rounding.
    let binade = (x & EXPONENT).at_least(power_of_two(-126)).at_most(power_of_two(128));
    let rounder = binade * power_of_two((f64::MANTISSA_DIGITS - half::bf16::MANTISSA_DIGITS) as i32);
    let rounded = (x.abs() + rounder) - rounder;
    // This overflows exactly where the narrow type does.
    (rounded * power_of_two(896) * power_of_two(-896)).with_sign_of(x)
}

pub(super) fn sign<E: Engine>(x: Word<E>) -> Word<E> {
    x.abs().greater(0.0).select(x.lift(1.0).with_sign_of(x), x.abs())
}

pub(super) fn signbit<E: Engine>(x: Word<E>) -> Mask<E> {
    x.has_sign_bit() & !x.is_nan()
}

pub(super) fn copysign<E: Engine>(magnitude: Word<E>, sign: Word<E>) -> Word<E> {
    magnitude.with_sign_of(sign.is_nan().select(0.0, sign))
}

pub(super) fn minimum<E: Engine>(a: Word<E>, b: Word<E>) -> Word<E> {
    b.is_nan().select(b, a.at_most(b))
}

pub(super) fn maximum<E: Engine>(a: Word<E>, b: Word<E>) -> Word<E> {
    b.is_nan().select(b, a.at_least(b))
}

pub(super) fn nextafter<E: Engine>(from: Word<E>, toward: Word<E>) -> Word<E> {
    let outward = toward.times_sign_of(from).greater(from.abs());
    let neighbour = from.integer_add(outward.select(1, u64::MAX));
    let neighbour = from.equal(0.0).select(from.lift(1).with_sign_of(toward), neighbour);
    let differ = from.less(toward) | from.greater(toward);
    differ.select(neighbour, from.is_nan().select(from, toward))
}

pub(super) fn fmod<E: Engine>(x: Word<E>, y: Word<E>) -> Word<E> {
    remainder_of_magnitudes(x, y).with_sign_of(x)
}

pub(super) fn remainder<E: Engine>(x: Word<E>, y: Word<E>) -> Word<E> {
    let (dividend, divisor) = (x.times_sign_of(y), y.abs());
    let magnitude = divide_out(dividend, divisor).unless(is_hard((dividend / divisor).abs(), divisor), || {
        let rest = long_division(x.abs(), divisor);
        wraps(x, y, rest).select(divisor - rest, rest)
    });
    magnitude.times_sign_of(y)
}

/// As Python and NumPy define it, so that it agrees with [`remainder`].
pub(super) fn floor_divide<E: Engine>(x: Word<E>, y: Word<E>) -> Word<E> {
    let rest = remainder_of_magnitudes(x, y);
    let nearly_whole = (x - rest.with_sign_of(x)) / y - wraps(x, y, rest).number();
    let floor = nearly_whole.round(Rounding::Down);
    let whole = floor + (nearly_whole - floor).greater(0.5).number();
    whole.with_sign_of(x ^ y).unless(y.equal(0.0), || x / y)
}

/// Whether flooring the quotient differs from truncating it.
fn wraps<E: Engine>(x: Word<E>, y: Word<E>, rest: Word<E>) -> Mask<E> {
    (x ^ y).has_sign_bit() & rest.greater(0.0)
}

fn remainder_of_magnitudes<E: Engine>(x: Word<E>, y: Word<E>) -> Word<E> {
    let (dividend, divisor) = (x.abs(), y.abs());
    divide_out(dividend, divisor).unless(is_hard(dividend / divisor, divisor), || long_division(dividend, divisor))
}

fn is_hard<E: Engine>(quotient: Word<E>, divisor: Word<E>) -> Mask<E> {
    quotient.greater(WHOLE) | divisor.equal(f64::INFINITY)
}

/// Each step divides by the largest multiple of the divisor that leaves a quotient below [`WHOLE`].
fn long_division<E: Engine>(dividend: Word<E>, divisor: Word<E>) -> Word<E> {
    /// From the least subnormal number to the greatest number.
    const BINADES: PerFormat<u32> = PerFormat { single: 277, double: 2098 };
    let bits_a_step = MANTISSA_BITS.of(divisor) - 1;
    let steps = BINADES.of(divisor).div_ceil(bits_a_step.into());
    let shrink = power_of_two(-i32::from(bits_a_step));
    let digits = divisor.less(MIN_POSITIVE).select(divisor * power_of_two(54), divisor) & MANTISSA;
    let step = |rest: Word<E>| divide_out(rest, divisor.at_least((rest & EXPONENT | digits) * shrink));
    let rest = (0..steps).fold(dividend, |rest, _| step(rest));
    dividend.less(divisor).select(dividend, divisor.equal(0.0).select(f64::NAN, rest))
}

/// The remainder from 0 up to a positive divisor, for a quotient within ±[`WHOLE`]. Rounding can only make that
/// quotient one too large. The result is exact for a positive dividend, and otherwise rounded once.
fn divide_out<E: Engine>(dividend: Word<E>, divisor: Word<E>) -> Word<E> {
    let rest = dividend.minus_product((dividend / divisor).round(Rounding::Down), divisor);
    rest + rest.less(0.0).select(divisor, 0.0)
}
