//! True values, from MPFR.

use rug::Float;
use rug::ops::Pow;
use surestep_pointwise::Op;

use crate::Format;

/// Enough to tell an error to a thousandth of a last place.
const PRECISION: u32 = 64;
/// Enough to hold any sum or remainder of two binary64 numbers.
const EXACT: u32 = 2200;

pub(crate) fn true_value(op: Op, a: f64, b: f64) -> Float {
    let (x, y) = (Float::with_val(PRECISION, a), Float::with_val(PRECISION, b));
    match op {
        Op::Exp => x.exp(),
        Op::Exp2 => x.exp2(),
        Op::Expm1 => x.exp_m1(),
        Op::Log => x.ln(),
        Op::Log2 => x.log2(),
        Op::Log10 => x.log10(),
        Op::Log1p => x.ln_1p(),
        Op::Power | Op::LiteralPower => x.pow(y),
        Op::Cube => x.pow(3),
        Op::FourthPower => x.pow(4),
        Op::Sin => x.sin(),
        Op::Cos => x.cos(),
        Op::Tan => x.tan(),
        Op::Arcsin => x.asin(),
        Op::Arccos => x.acos(),
        Op::Arctan => x.atan(),
        Op::Arctan2 => x.atan2(&y),
        Op::Sinh => x.sinh(),
        Op::Cosh => x.cosh(),
        Op::Tanh => x.tanh(),
        Op::Arcsinh => x.asinh(),
        Op::Arccosh => x.acosh(),
        Op::Arctanh => x.atanh(),
        Op::Hypot => x.hypot(&y),
        Op::Cbrt => x.cbrt(),
        // MPFR's own gives plus infinity at -0, where IEEE 754 gives minus.
        Op::Rsqrt => x.sqrt().recip(),
        Op::Erf => x.erf(),
        Op::Erfc => x.erfc(),
        Op::Sigmoid => ((-x).exp() + 1u8).recip(),
        Op::Fmod => x % y,
        Op::Remainder => floored_remainder(a, b),
        _ => unreachable!("{op} is not in the table of bounds"),
    }
}

fn floored_remainder(a: f64, b: f64) -> Float {
    let rest = Float::with_val(EXACT, a) % b;
    let wraps = !rest.is_zero() && (a < 0.0) != (b < 0.0);
    if wraps { rest + b } else { rest.copysign(&Float::with_val(2, b)) }
}

/// The distance in last places of the true value. A wrong special value or sign is infinitely far.
pub(crate) fn error_in_ulps(format: Format, found: f64, truth: &Float) -> f64 {
    let nearest = format.nearest(truth);
    if found.is_nan() || nearest.is_nan() {
        return if found.is_nan() == nearest.is_nan() { 0.0 } else { f64::INFINITY };
    }
    if found.is_sign_negative() != nearest.is_sign_negative() {
        return f64::INFINITY;
    }
    if !truth.is_normal() || found.is_infinite() && nearest.is_infinite() {
        return if found == nearest { 0.0 } else { f64::INFINITY };
    }
    // Infinity counts as the number after the largest.
    let found = if found.is_infinite() {
        Float::with_val(2, found.signum()) << format.overflow_exponent()
    } else {
        Float::with_val(53, found)
    };
    (Float::with_val(PRECISION, &found - truth) >> format.last_place(truth)).to_f64().abs()
}
