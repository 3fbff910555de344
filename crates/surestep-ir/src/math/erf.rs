//! The error function and its complement.

use std::f64::consts::{FRAC_2_PI, FRAC_2_SQRT_PI};

use super::coefficients::{ERF_DENOMINATOR, ERF_NUMERATOR, ERFC, ERFC_SLOPE, FRAC_2_SQRT_PI_LOW, LOG_ERFC};
use super::exponential::Reduced;
use super::format::PerFormat;
use super::pair::Pair;
use super::polynomial;
use crate::primitive::word::{Engine, Word};

/// Above this `erf` is 1.
const SATURATION: PerFormat<f64> = PerFormat { single: 4.0, double: 6.0 };
/// Above this `erfc` is zero.
const UNDERFLOW: PerFormat<f64> = PerFormat { single: 10.125, double: 27.5 };

/// `-expm1(log(erfc(a)))`, where `-log(erfc(a)) = 2a/√π + a² (2/π + a R(a))` for a rational `R`. One formula serves the
/// whole range, so no lane computes a branch that it drops.
pub(super) fn erf<E: Engine>(x: Word<E>) -> Word<E> {
    let a = x.abs().at_most(SATURATION);
    if x.is_single() {
        // A polynomial will do for the logarithm, and one word for ln 2.
        let reduced = Reduced::new(polynomial(a, &LOG_ERFC.map(|coefficient| -coefficient)).mul_sub(a, a));
        return reduced.minus_one(None).with_sign_of(x);
    }
    let rational = polynomial(a, &ERF_NUMERATOR) / polynomial(a, &ERF_DENOMINATOR);
    let curvature = rational.mul_add(-a, -FRAC_2_PI);
    let log_erfc = a.mul_add(-FRAC_2_SQRT_PI, a * curvature.mul_sub(a, FRAC_2_SQRT_PI_LOW));
    let reduced = Reduced::new(log_erfc);
    reduced.minus_one(Some(reduced.low())).with_sign_of(x)
}

/// `exp(-a²) (1 + P(q)) / (1 + 2a)`, where `q = (a - 4) / (a + 4)`.
pub(super) fn erfc<E: Engine>(x: Word<E>) -> Word<E> {
    let (a, one) = (x.abs().at_most(UNDERFLOW), x.lift(1.0));
    let q = Pair::sum(a, -4.0).over(Pair::sum(a, 4.0));
    let numerator =
        Pair::ordered_sum(one, polynomial(q.high, ERFC.of(x))).plus_low(q.low * polynomial(q.high, ERFC_SLOPE.of(x)));
    let exponent = Pair::product(a, -a);
    let reduced = Reduced::new(exponent.high);
    let gaussian = reduced.precise_fraction(exponent.low);
    let ratio = numerator.over(Pair::sum(a + a, 1.0));
    let upper_tail = Pair::ordered_sum(gaussian.high, gaussian.low).times(ratio).rounded().scale(reduced.k);
    x.less(0.0).select(2.0 - upper_tail, upper_tail)
}
