//! The complex inverse circular and hyperbolic functions, for float64 parts.
//!
//! The formulas are Kahan's, from "Branch Cuts for Complex Elementary Functions". No sum in them cancels, and the sign of
//! a zero chooses the side of a cut.

use std::f64::consts::LN_2;

use super::arithmetic::Parts;
use crate::Op;
use crate::primitive::word::power_of_two;
use crate::trace::real::Real;

/// Beside this 1 is nothing, and its square is finite.
const HUGE: f64 = power_of_two(500);

/// What `arcsin` and `arccos` share.
struct Roots<'t> {
    /// The real part of `z`, made smaller if `z` is huge.
    x: Real<'t>,
    /// `sqrt(1 - z)`, for `z` in the upper half of the plane.
    below: Parts<'t>,
    /// `sqrt(1 + z)` likewise.
    above: Parts<'t>,
    /// The imaginary part of `arcsin(z)`.
    height: Real<'t>,
}

impl<'t> Roots<'t> {
    fn of(z: Parts<'t>) -> Self {
        // A huge `z` keeps its angle and gives up some of its modulus, whose logarithm is added back.
        let size = z.size();
        let (huge, infinite) = (size.greater(HUGE), size.isinf());
        let factor = huge.choose(infinite.choose(0.0, 0.25), 1.0);
        let Parts { re: x, im: y } = z.map(|part| {
            let finite = part.clip(f64::MIN, f64::MAX) * factor;
            part.isinf().choose(part.lift(HUGE).copysign(part), finite)
        });
        let given_up = huge.choose(infinite.choose(size, 2.0 * LN_2), 0.0);
        let (below, above) = (Parts { re: 1.0 - x, im: -y.abs() }.sqrt(), Parts { re: 1.0 + x, im: y.abs() }.sqrt());
        let height = below.re.fma(above.im, -(below.im * above.re)).apply(Op::Arcsinh, &[]) + given_up;
        Self { x, below, above, height: height.copysign(y) }
    }
}

impl<'t> Parts<'t> {
    pub(super) fn arcsin(self) -> Self {
        let Roots { x, below, above, height } = Roots::of(self);
        Self { re: x.arctan2(below.re.fma(above.re, -(below.im * above.im))), im: height }
    }

    pub(super) fn arccos(self) -> Self {
        let Roots { below, above, height, .. } = Roots::of(self);
        Self { re: below.re.arctan2(above.re) * 2.0, im: -height }
    }

    pub(super) fn arccosh(self) -> Self {
        let Self { re, im } = self.arccos();
        Self { re: im.abs(), im: re.copysign(self.im) }
    }

    /// The real part is `log1p(4x / |1 - z|²) / 4`, for a positive `x`.
    pub(super) fn arctanh(self) -> Self {
        let (x, y) = (self.re.abs(), self.im.abs());
        let factor = self.size().greater(HUGE).choose(0.5, 1.0);
        let distance = ((1.0 - x) * factor).hypot(y * factor);
        // Next to the pole the quotient would overflow. There the real part is `(log(2^-100 / distance) + 101 ln 2) / 2`.
        let near_pole = distance.less(power_of_two(-200));
        let numerator = near_pole.choose(power_of_two(-100), x.minimum(f64::MAX) * (factor * factor * 4.0));
        let logarithm = (numerator / distance / near_pole.choose(1.0, distance)).log1p();
        let re = logarithm.fma(near_pole.choose(0.5, 0.25), near_pole.choose(50.5 * LN_2, 0.0));

        let (x, y) = (x.minimum(HUGE), y.minimum(HUGE));
        let im = (y + y).arctan2((1.0 - x).fma(1.0 + x, -(y * y))) * 0.5;
        Self { re: re.copysign(self.re), im: im.copysign(self.im) }
    }
}
