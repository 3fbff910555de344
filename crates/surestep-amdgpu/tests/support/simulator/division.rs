//! The steps of a division, in either width. A binary32 is passed as the binary64 that equals it.
//!
//! Taken to the letter, the manual's pseudocode does not divide. Three places follow its prose instead, and LLVM's own
//! division then gives correctly rounded quotients: `v_div_fmas` undoes the scaling in whichever direction it went, a
//! huge denominator is scaled down, and `v_div_fixup` looks for overflow in the quotient.

use libm::scalbn;

use super::float::Format;

impl Format {
    /// The power of two that operands are scaled by.
    fn scaling(self) -> i32 {
        self.choose(64, 128)
    }

    /// The scaled value, and whether the quotient must be scaled back.
    pub(super) fn scale(self, [value, denominator, numerator]: [f64; 3]) -> (f64, bool) {
        let (up, down) = (scalbn(value, self.scaling()), scalbn(value, -self.scaling()));
        let only = |chosen: f64, scaled| (if value == chosen { scaled } else { value }, true);
        let is_tiny = |x: f64| self.exponent(x) == 0;
        match (is_tiny(1.0 / denominator), is_tiny(numerator / denominator)) {
            _ if numerator == 0.0 || denominator == 0.0 => (f64::NAN, false),
            _ if self.exponent(numerator) - self.exponent(denominator) >= self.choose(96, 768) => only(denominator, up),
            _ if is_tiny(denominator) => (up, false),
            (true, true) => only(denominator, down),
            (true, false) => (down, false),
            (false, true) => only(numerator, up),
            _ if self.exponent(numerator) <= self.choose(23, 53) => (up, false),
            _ => (value, false),
        }
    }

    /// `a*b + quotient`, scaled back if asked, and rounded once.
    pub(super) fn fmas(self, [a, b, quotient]: [f64; 3], scales_back: bool) -> f64 {
        let (sum, scaling) = (self.fma(a, b, quotient), self.scaling());
        if !scales_back || quotient.abs() >= 1.0 {
            return scalbn(sum, if scales_back { scaling } else { 0 });
        }
        // Rounding twice goes wrong only where the first lands halfway between two subnormals.
        let is_halfway = (scalbn(self.round(scalbn(sum, -scaling)), scaling) - sum).abs()
            == scalbn(1.0, scaling + self.half_least_power());
        let lost = scalbn(a, scaling).mul_add(b, scalbn(quotient - sum, scaling));
        let nudged = if lost > 0.0 { sum.next_up() } else { sum.next_down() };
        scalbn(if is_halfway && lost != 0.0 { nudged } else { sum }, -scaling)
    }

    /// The power of two that is half of the least subnormal.
    fn half_least_power(self) -> i32 {
        self.choose(-150, -1075)
    }

    pub(super) fn fixup(self, [quotient, denominator, numerator]: [f64; 3]) -> f64 {
        let (top, bottom) = (numerator.abs(), denominator.abs());
        let underflows = self.exponent(top) - self.exponent(bottom) < self.half_least_power();
        let magnitude = match () {
            () if top.is_nan() || bottom.is_nan() || top == bottom && (top == 0.0 || top.is_infinite()) => f64::NAN,
            () if bottom == 0.0 || top.is_infinite() => f64::INFINITY,
            () if bottom.is_infinite() || top == 0.0 || underflows => 0.0,
            () if !quotient.is_finite() => f64::INFINITY,
            () => quotient.abs(),
        };
        if numerator.is_sign_negative() == denominator.is_sign_negative() { magnitude } else { -magnitude }
    }
}
