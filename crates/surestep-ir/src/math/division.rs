//! Correctly rounded division without the divider, for a divisor that many elements share.
//!
//! With `r = 1/b` and `q = a r`, each rounded, the quotient is `q + (a - q b) r` in two fused steps. To see why, scale
//! `a` and `b` to lie from 1 to 2. Let `u` be a last place just below 1, and `Q = a/b`.
//!
//! - `r` is `(1 + δ)/b` with `|δ| <= b u/2`. So if `a - q b` is exact, the sum is `Q + (Q - q) δ` before it is rounded. It
//!   rounds as `Q` does if that error is below the distance `d` from `Q` to each midpoint between two floats.
//! - For `a < b`, `a - b m` is a multiple of `u²` and not 0 at any midpoint `m`, so `d >= u²/b`. At a midpoint next to `q`,
//!   the error is at most `(u/2 + d) b u/2`. That is below `d`, since `b <= 2 - 2u`.
//! - `q` is within `(a + 1) u/2` of `Q`, so any other midpoint has `d >= (2 - a) u/2`, and only towards one of those can
//!   `a - q b` be inexact. The error is then below `2.5 u²`, which is below `d` unless `a = 2 - 4u` and `b = 2 - 2u`. There
//!   `d` is nearly `u/2`.
//! - For `a >= b`, `q` is within a last place of `Q`. The second point holds with `Q - q` and `d` doubled.

use super::format::{PerFormat, powers_of_two};
use crate::primitive::word::{Engine, Mask, Word};

/// Within these bounds, no step loses digits to underflow.
const LEAST_DIVIDEND: PerFormat<f64> = powers_of_two(-85, -800);
const USUAL_DIVISORS: [PerFormat<f64>; 2] = [powers_of_two(-40, -200), powers_of_two(40, 200)];

/// Where [`divide_by_invariant`] takes every dividend as rare. A negative divisor would lose the sign of a zero.
pub fn is_rare_divisor<E: Engine>(divisor: Word<E>) -> Mask<E> {
    let [least, greatest] = USUAL_DIVISORS;
    !(divisor.greater_equal(least) & divisor.less_equal(greatest))
}

/// The bits of `dividend / divisor`, with the divider needed only for the divisor's reciprocal and for rare arguments.
///
/// If the caller `finds_nonfinite` results by itself, a quotient that is infinite or nearly so may be NaN instead.
pub fn divide_by_invariant<E: Engine>(dividend: Word<E>, divisor: Word<E>, finds_nonfinite: bool) -> Word<E> {
    let reciprocal = 1.0 / divisor;
    let rough = dividend * reciprocal;
    let quotient = rough.minus_product(rough.mul_sub(divisor, dividend), reciprocal);
    // One less in the bits of a zero is a NaN, so a zero is not rare.
    let mut is_rare = dividend.abs().integer_add(u64::MAX).less(LEAST_DIVIDEND) | is_rare_divisor(divisor);
    if !finds_nonfinite {
        is_rare = is_rare | dividend.abs().greater(1.0 / LEAST_DIVIDEND.of(dividend));
    }
    quotient.unless(is_rare, || dividend / divisor)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::primitive::Width;
    use crate::primitive::word::Direct;

    #[track_caller]
    fn check(width: Width, operands: [u64; 2]) {
        let [a, b] = operands.map(|bits| Word::constant(Direct, width, bits));
        for finds_nonfinite in [false, true] {
            let [found, expected] = [divide_by_invariant(a, b, finds_nonfinite), a / b].map(f64::from);
            let may_be_nan = expected.is_nan() || finds_nonfinite && expected.abs() > 1e38;
            let is_right = found.to_bits() == expected.to_bits() || found.is_nan() && may_be_nan;
            assert!(is_right, "{:e} / {:e} gave {found:e} in {width:?}", f64::from(a), f64::from(b));
        }
    }

    #[test]
    fn edges_of_the_usual_ranges_and_special_values() {
        for width in [Width::Bits32, Width::Bits64] {
            let limits = [[LEAST_DIVIDEND, powers_of_two(85, 800)], USUAL_DIVISORS].concat();
            let limits = limits.iter().map(|limit| limit.of(Word::constant(Direct, width, 0)));
            let centres = limits.chain([0.0, 1.0, 3.0, f64::INFINITY]).map(|number| width.float_bits(number));
            let near = centres.flat_map(|bits| (-6..=6).map(move |step| bits.wrapping_add_signed(step)));
            let values: Vec<_> = near.flat_map(|bits| [bits, bits ^ width.sign_bit()]).collect();
            for &a in &values {
                values.iter().for_each(|&b| check(width, [a, b]));
            }
        }
    }

    /// For an odd `b` and a small odd `k`, the midpoint `m` with `b m = k` in its low digits is as near to a quotient as
    /// any can be.
    #[test]
    fn quotients_next_to_a_midpoint() {
        for (width, digits) in [(Width::Bits32, 24), (Width::Bits64, 53)] {
            for count in 0..4000u64 {
                let low_digits = if count < 500 { !(2 * count) } else { count.wrapping_mul(0x9e37_79b9_7f4a_7c15) | 1 };
                let b = low_digits & ((1 << digits) - 1) | 1 << (digits - 1);
                let inverse = (0..6).fold(b, |x, _| x.wrapping_mul(2u64.wrapping_sub(b.wrapping_mul(x))));
                for (k, shift) in [-3i64, -1, 1, 3].into_iter().flat_map(|k| [(k, digits), (k, digits + 1)]) {
                    let midpoint = inverse.wrapping_mul(k as u64) & ((1 << shift) - 1) | 1 << digits;
                    let a = (i128::from(b) * i128::from(midpoint) - i128::from(k)) >> shift;
                    check(width, [a as f64, b as f64].map(|number| width.float_bits(number)));
                }
            }
        }
    }
}
