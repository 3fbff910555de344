//! NumPy's order of complex numbers: by their real parts, and then by their imaginary parts.

use super::arithmetic::Parts;
use crate::trace::real::Real;
use crate::{Op, Reduction};

impl<'t> Parts<'t> {
    pub(super) fn isnan(self) -> Real<'t> {
        self.re.isnan() | self.im.isnan()
    }

    /// The real part, with the taint of both, and NaN if either is.
    fn leading(self) -> Real<'t> {
        self.im.isnan().choose(self.im, self.re - self.im.zero_like())
    }

    /// One of `<`, `<=`, `>` and `>=`.
    pub(super) fn compare(self, op: Op, other: Self) -> Real<'t> {
        let (a, b) = (self.leading(), other.leading());
        a.equal(b).choose(self.im.apply(op, &[other.im]), a.apply(op, &[b]))
    }

    /// The first that has a NaN, or else the lesser. It is `self` on a tie.
    pub(super) fn minimum(self, other: Self) -> Self {
        self.or_else(self.compare(Op::LessEqual, other), other)
    }

    /// Likewise.
    pub(super) fn maximum(self, other: Self) -> Self {
        self.or_else(self.compare(Op::GreaterEqual, other), other)
    }

    fn or_else(self, wins: Real<'t>, other: Self) -> Self {
        let stays = wins | self.isnan();
        Self { re: stays.choose(self.re, other.re), im: stays.choose(self.im, other.im) }
    }

    /// `min` or `max` along these axes: the extreme real part, and the extreme imaginary part that goes with it. Any NaN
    /// makes both parts NaN.
    pub(super) fn extreme(self, reduction: Reduction, axes: &[usize]) -> Self {
        let leading = self.leading();
        let re = leading.reduce(reduction, axes);
        let loser = if reduction == Reduction::Min { f64::INFINITY } else { f64::NEG_INFINITY };
        let im = leading.equal(re).choose(self.im, loser).reduce(reduction, axes);
        Self { re, im: re.isnan().choose(re, im) }
    }
}
