//! Logarithms, from `log(2^k (1 + f)) = k ln 2 + 2 artanh(f / (2 + f))`.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E, LOG10_E};

use super::coefficients::{LN_2_SPLIT, LOG, LOG1P, LOG2_E_LOW, LOG10_2_SPLIT, LOG10_E_LOW};
use super::format::{MANTISSA, MANTISSA_BITS, MIN_POSITIVE, PerFormat, WHOLE, powers_of_two};
use super::polynomial;
use crate::primitive::Primitive;
use crate::primitive::word::{Engine, Mask, Word, power_of_two};

/// A positive number as `2^k m`, with `m` from √½ to √2.
#[derive(Clone, Copy)]
pub(super) struct Split<E: Engine> {
    pub(super) k: Word<E>,
    pub(super) m: Word<E>,
    /// Has `k` in its exponent field, with no bias.
    exponent: Word<E>,
}

impl<E: Engine> Split<E> {
    /// For a normal number.
    pub(super) fn normal(x: Word<E>) -> Self {
        let (unbiased, shift) = (x.integer_subtract(FRAC_1_SQRT_2), MANTISSA_BITS.of(x));
        let k = if x.has(Primitive::ToFloat) {
            let k = unbiased.with(Primitive::ShiftRightSigned(shift), x, x);
            k.with(Primitive::ToFloat, k, k)
        } else {
            // Flipping the sign of those 12 bits adds 2048 to them.
            let offset = WHOLE.double + 2048.0;
            (unbiased >> shift ^ offset) - offset
        };
        let exponent = unbiased & !MANTISSA.of(x);
        Self { k, m: x.integer_subtract(exponent), exponent }
    }

    /// Takes subnormals too, if they are in `unusual`.
    pub(super) fn new(x: Word<E>, unusual: Mask<E>) -> Self {
        let usual = Self::normal(x);
        let [k, m] = unusual.rarely([usual.k, usual.m], || {
            let tiny = x.less(MIN_POSITIVE);
            let Self { k, m, .. } = Self::normal(tiny.select(x * power_of_two(54), x));
            [k - tiny.select(54.0, 0.0), m]
        });
        Self { k, m, ..usual }
    }
}

/// Anything but a positive normal number, and some of the very largest too.
pub(super) fn is_unusual<E: Engine>(x: Word<E>) -> Mask<E> {
    // One more in the exponent carries infinity and NaN into the sign, so one comparison finds all.
    !x.integer_add(MIN_POSITIVE).greater_equal(2.0 * MIN_POSITIVE.of(x))
}

/// `log(1 + f) - f + extra`.
fn tail<E: Engine>(f: Word<E>, extra: Word<E>) -> Word<E> {
    let (s, half) = (f / (f + 2.0), f * 0.5);
    let z = s * s;
    s.mul_add(polynomial(z, LOG.of(z)).mul_add(z, half * f), extra).minus_product(half, f)
}

/// `k ln 2 + log(1 + f) + extra`, for a tiny `extra`.
fn natural<E: Engine>(k: Word<E>, f: Word<E>, extra: Option<Word<E>>) -> Word<E> {
    if f.is_single() && extra.is_none() {
        // Here a polynomial in `f` takes no more steps than one in the quotient, and one word will do for ln 2.
        return k.mul_add(LN_2, (polynomial(f, &LOG1P) * f).mul_add(f, f));
    }
    let [high, low] = LN_2_SPLIT.of(f);
    let small = extra.map_or_else(|| k * low, |extra| k.mul_add(low, extra));
    // `2s` is `f - s f`. That is three steps shorter than `tail`, and a little less precise.
    let s = f / (f + 2.0);
    let z = s * s;
    k.mul_add(high, f + small.minus_product(s, f.minus_product(polynomial(z, LOG.of(z)), z)))
}

/// Applies `finite(k, f)`, and sees to the special cases that all logarithms share.
fn logarithm<E: Engine>(x: Word<E>, finite: impl FnOnce(Word<E>, Word<E>) -> Word<E>) -> Word<E> {
    let unusual = is_unusual(x);
    let Split { k, m, .. } = Split::new(x, unusual);
    let result = finite(k, m - 1.0);
    result.unless(unusual, || special_cases(x, result))
}

fn special_cases<E: Engine>(x: Word<E>, finite: Word<E>) -> Word<E> {
    let positive = x.is_nonfinite().select(x, finite);
    x.greater(0.0).select(positive, x.equal(0.0).select(f64::NEG_INFINITY, f64::NAN))
}

pub(super) fn log<E: Engine>(x: Word<E>) -> Word<E> {
    logarithm(x, |k, f| natural(k, f, None))
}

pub(super) fn log2<E: Engine>(x: Word<E>) -> Word<E> {
    logarithm(x, |k, f| k + f.mul_add(LOG2_E, tail(f, f * (LOG2_E_LOW.of(x) / LOG2_E)) * LOG2_E))
}

pub(super) fn log10<E: Engine>(x: Word<E>) -> Word<E> {
    let [high, low] = LOG10_2_SPLIT.of(x);
    logarithm(x, |k, f| {
        k.mul_add(high, f.mul_add(LOG10_E, tail(f, f * (LOG10_E_LOW.of(x) / LOG10_E)).mul_add(LOG10_E, k * low)))
    })
}

pub(super) fn log1p<E: Engine>(x: Word<E>) -> Word<E> {
    const HUGE: PerFormat<f64> = powers_of_two(120, 1000);
    let sum = x + 1.0;
    let Split { k, m, exponent } = Split::normal(sum);
    // This is `m - 1` without the rounding of the sum.
    let inverse_power = x.lift(1.0).integer_subtract(exponent);
    let f = x.mul_add(inverse_power, inverse_power - 1.0);
    let unusual = x.less_equal(-1.0) | x.greater(HUGE);
    let result = natural(k, f.unless(unusual, || m - 1.0), None);
    result.unless(unusual, || special_cases(sum, result)).with_sign_of(x)
}

/// `log(x) + doublings * ln 2 + extra`, for a finite `x` of at least 1 and a tiny `extra`.
pub(super) fn log_plus<E: Engine>(x: Word<E>, doublings: Word<E>, extra: Word<E>) -> Word<E> {
    let Split { k, m, .. } = Split::normal(x);
    natural(k + doublings, m - 1.0, Some(extra))
}
