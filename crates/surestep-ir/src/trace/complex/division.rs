//! Complex division. Zeros get the signs that Smith's method gives them, as in NumPy.

use super::arithmetic::Parts;
use super::range::Range;
use crate::Storage;
use crate::primitive::word::power_of_two;
use crate::trace::real::Real;

impl<'t> Parts<'t> {
    pub(super) fn over_real(self, x: Real<'t>) -> Self {
        let slope = x.lift(0.0).copysign(x);
        Self { re: self.im.fma(slope, self.re) / x, im: self.re.fma(-slope, self.im) / x }
    }

    /// NumPy's `reciprocal` differs from its `1/z` in the sign of a zero.
    pub(super) fn reciprocal(self) -> Self {
        Self { re: self.re.lift(1.0), im: self.re.lift(-0.0) }.over(self)
    }

    pub(super) fn over(self, divisor: Self) -> Self {
        // Turn both by right angles until `c >= |d|`. The half turn of the dividend comes last, as `sign`.
        let steep = divisor.im.abs().greater(divisor.re.abs());
        let turn = |z: Self| Self { re: steep.choose(z.im, z.re), im: steep.choose(-z.re, z.im) };
        let Self { re: c, im: d } = turn(divisor);
        let sign = c.lift(1.0).copysign(c);
        let divisor = Self { re: c.abs(), im: d * sign };
        if self.is_single() {
            return turn(self).widened_quotient(divisor).map(|part| part * sign);
        }
        turn(self).scaled_quotient(divisor, sign)
    }

    /// `(a + bi)(c - di)/(c² + d²)` for float32 parts. In float64 their products are exact and far from overflow.
    fn widened_quotient(self, divisor: Self) -> Self {
        // A divisor that is zero or infinite counts as real, so that the quotient is infinite or zero.
        let is_real = divisor.size().equal(0.0) | divisor.size().isinf();
        let direction = Self { re: is_real.choose(1.0, divisor.re), im: is_real.choose(0.0, divisor.im) };
        let [Self { re: a, im: b }, Self { re: c, im: d }] = [self, direction].map(|z| z.cast(Storage::F64));
        let reciprocal = 1.0 / c.fma(divisor.re.cast(Storage::F64), d * d);
        Self { re: a.fma(c, b * d), im: b.fma(c, -(a * d)) }.map(|part| part * reciprocal).cast(Storage::F32)
    }

    /// The same formula on scaled float64 parts, times `sign`. Scaling loses a part that is far smaller than its partner,
    /// which matters only if the divisor lies nearly on an axis. There the quotient is `(a/c + bi/c)(1 - di/c)`, unscaled.
    /// The two ways share their divisions.
    fn scaled_quotient(self, Self { re: c, im: d }: Self, sign: Real<'t>) -> Self {
        let Self { re: a, im: b } = self;
        let (above, below) = (Range::of(self.size()), Range::of(c));
        let (up, down) = (above.factor(), below.factor());
        let [sa, sb, sc, sd] = [a * up, b * up, c * down, d * down];
        let near_axis = (sd.abs() * power_of_two(100)).less_equal(sc);
        let denominator = near_axis.choose(c, sc.fma(sc, sd * sd));
        let u = near_axis.choose(a, dot([sa, sb], [sc, sd])) / denominator;
        let v = near_axis.choose(b, dot([sb, -sa], [sc, sd])) / denominator;

        // Where `d/c` would underflow, `u` and `v` lend it some of their range. The test keeps its two sides far from
        // overflow, where they would send every element to the slow pass.
        let underflows = (d.abs().minimum(4.0) * power_of_two(400)).less(c * power_of_two(-622)) & d.not_equal(0.0);
        let slope = d * underflows.choose(power_of_two(1022), 1.0) / c;
        let lent = underflows.choose(power_of_two(-1022), 1.0);
        let tilts = near_axis & c.greater(0.0);
        let (re, im) = (tilts.choose((v * lent).fma(slope, u), u), tilts.choose((u * lent).fma(-slope, v), v));

        // The whole factor could be 2^1400, so it comes in two halves.
        let half = near_axis.choose(1.0, above.inverse_root() * below.root());
        let signed_half = half * sign;
        Self { re: re * half * signed_half, im: im * half * signed_half }
    }
}

/// `a*c + b*d` to within 1.5 ulp however much cancels (Kahan), and with the plain formula's sign of zero.
fn dot<'t>([a, b]: [Real<'t>; 2], [c, d]: [Real<'t>; 2]) -> Real<'t> {
    let product = b * d;
    a.fma(c, product) - b.fma(-d, product)
}
