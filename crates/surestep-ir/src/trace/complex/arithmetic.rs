//! Sums, products and powers of complex values.

use crate::Storage;
use crate::trace::real::Real;

/// A complex value. Both parts have the same shape.
#[derive(Clone, Copy)]
pub(super) struct Parts<'t> {
    pub(super) re: Real<'t>,
    pub(super) im: Real<'t>,
}

impl<'t> Parts<'t> {
    pub(super) fn from_real(x: Real<'t>) -> Self {
        Self { re: x, im: x.zero_like() }
    }

    /// Makes each a number with the shape and the taint of both. Subtracting +0 changes no value, not even -0.
    pub(super) fn join(re: Real<'t>, im: Real<'t>) -> Self {
        Self { re: re - im.zero_like(), im: im - re.zero_like() }
    }

    pub(super) fn is_single(self) -> bool {
        self.re.storage == Storage::F32
    }

    pub(super) fn map(self, function: impl Fn(Real<'t>) -> Real<'t>) -> Self {
        Self { re: function(self.re), im: function(self.im) }
    }

    pub(super) fn zip(self, other: Self, function: impl Fn(Real<'t>, Real<'t>) -> Real<'t>) -> Self {
        Self { re: function(self.re, other.re), im: function(self.im, other.im) }
    }

    pub(super) fn cast(self, storage: Storage) -> Self {
        self.map(|part| part.cast(storage))
    }

    /// The greater magnitude of the two parts.
    pub(super) fn size(self) -> Real<'t> {
        self.re.abs().maximum(self.im.abs())
    }

    pub(super) fn plus(self, other: Self) -> Self {
        Self { re: self.re + other.re, im: self.im + other.im }
    }

    pub(super) fn minus(self, other: Self) -> Self {
        Self { re: self.re - other.re, im: self.im - other.im }
    }

    pub(super) fn times(self, other: Self) -> Self {
        Self { re: self.re.fma(other.re, -(self.im * other.im)), im: self.re.fma(other.im, self.im * other.re) }
    }

    /// Multiplies in NumPy's order, for its signs of zero. Unlike NumPy it divides first, so that a negative power
    /// does not overflow on its way to a small result.
    pub(super) fn whole_power(self, exponent: i32) -> Self {
        let one = || Self::from_real(self.re.lift(1.0));
        match exponent {
            ..0 => one().over(self).whole_power(-exponent),
            0 => Self { re: self.re.zero_like() + 1.0, im: self.im.zero_like() },
            1 => self,
            2 | 3 => self.times(self.whole_power(exponent - 1)),
            _ => {
                let squares = std::iter::successors(Some(self), |z| Some(z.times(*z)));
                let factors = (0..=exponent.ilog2()).zip(squares).filter(|(bit, _)| exponent >> bit & 1 == 1);
                factors.fold(one(), |product, (_, factor)| product.times(factor))
            }
        }
    }

    /// `&` would let one unequal part hide the taint of the other.
    pub(super) fn equal(self, other: Self) -> Real<'t> {
        self.re.equal(other.re).greater(self.im.not_equal(other.im))
    }
}
