//! The steps of a division.
//!
//! Taken to the letter, the manual's pseudocode does not divide. Three places follow its prose instead, and LLVM's own
//! division then gives correctly rounded quotients: `v_div_fmas` undoes the scaling in whichever direction it went, a
//! huge denominator is scaled down, and `v_div_fixup` looks for overflow in the quotient.

use libm::scalbn;

const SCALING: i32 = 128;

fn exponent(x: f64) -> i32 {
    (x.to_bits() >> 52 & 0x7ff) as i32
}

/// The manual promises reciprocals only to 2^29 last places, so the simulator clears that many bits, but for the last.
/// LLVM's division needs that one where the divisor's digits are all ones, which no Newton step can round rightly.
pub(super) fn roughly(x: f64) -> f64 {
    f64::from_bits(x.to_bits() & !((1 << 29) - 2))
}

/// The scaled value, and whether the quotient must be scaled back.
pub(super) fn scale([value, denominator, numerator]: [f64; 3]) -> (f64, bool) {
    let only = |scaled: f64, power| (if value == scaled { scalbn(value, power) } else { value }, true);
    let is_tiny = |x: f64| x.abs() < f64::MIN_POSITIVE;
    match (is_tiny(1.0 / denominator), is_tiny(numerator / denominator)) {
        _ if numerator == 0.0 || denominator == 0.0 => (f64::NAN, false),
        _ if exponent(numerator) - exponent(denominator) >= 768 => only(denominator, SCALING),
        _ if is_tiny(denominator) => (scalbn(value, SCALING), false),
        (true, true) => only(denominator, -SCALING),
        (true, false) => (scalbn(value, -SCALING), false),
        (false, true) => only(numerator, SCALING),
        _ if exponent(numerator) <= 53 => (scalbn(value, SCALING), false),
        _ => (value, false),
    }
}

/// `a*b + quotient`, scaled back if asked, and rounded once.
pub(super) fn fmas([a, b, quotient]: [f64; 3], scales_back: bool) -> f64 {
    let sum = a.mul_add(b, quotient);
    if !scales_back || quotient.abs() >= 1.0 {
        return scalbn(sum, if scales_back { SCALING } else { 0 });
    }
    // Rounding twice goes wrong only where the first lands halfway between two subnormals.
    let is_halfway = (scalbn(scalbn(sum, -SCALING), SCALING) - sum).abs() == scalbn(1.0, SCALING - 1075);
    let lost = scalbn(a, SCALING).mul_add(b, scalbn(quotient - sum, SCALING));
    let nudged = if lost > 0.0 { sum.next_up() } else { sum.next_down() };
    scalbn(if is_halfway && lost != 0.0 { nudged } else { sum }, -SCALING)
}

pub(super) fn fixup([quotient, denominator, numerator]: [f64; 3]) -> f64 {
    let (top, bottom) = (numerator.abs(), denominator.abs());
    let magnitude = match () {
        () if top.is_nan() || bottom.is_nan() || top == bottom && (top == 0.0 || top.is_infinite()) => f64::NAN,
        () if bottom == 0.0 || top.is_infinite() => f64::INFINITY,
        () if bottom.is_infinite() || top == 0.0 || exponent(top) - exponent(bottom) < -1075 => 0.0,
        () if !quotient.is_finite() => f64::INFINITY,
        () => quotient.abs(),
    };
    if numerator.is_sign_negative() == denominator.is_sign_negative() { magnitude } else { -magnitude }
}
