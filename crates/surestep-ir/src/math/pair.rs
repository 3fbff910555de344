//! Numbers held as the sum of two words, for about twice the digits.

use crate::primitive::word::{Engine, Operand, Word};

#[derive(Clone, Copy)]
pub(super) struct Pair<E: Engine> {
    pub(super) high: Word<E>,
    pub(super) low: Word<E>,
}

impl<E: Engine> Pair<E> {
    /// The exact sum, if `large` is zero or has an exponent no less than that of `small`.
    pub(super) fn ordered_sum(large: Word<E>, small: Word<E>) -> Self {
        let high = large + small;
        Self { high, low: (large - high) + small }
    }

    /// The exact sum.
    pub(super) fn sum(a: Word<E>, b: impl Operand<E>) -> Self {
        let high = a + b;
        let from_b = high - a;
        Self { high, low: (a - (high - from_b)) + (a.lift(b) - from_b) }
    }

    /// The exact product, barring underflow.
    pub(super) fn product(a: Word<E>, b: impl Operand<E>) -> Self {
        let high = a * b;
        Self { high, low: a.mul_sub(b, high) }
    }

    pub(super) fn plus_low(self, small: Word<E>) -> Self {
        Self { low: self.low + small, ..self }
    }

    pub(super) fn times_word(self, factor: Word<E>) -> Self {
        let Self { high, low } = Self::product(self.high, factor);
        Self { high, low: self.low.mul_add(factor, low) }
    }

    pub(super) fn times(self, other: Self) -> Self {
        let Self { high, low } = self.times_word(other.high);
        Self { high, low: self.high.mul_add(other.low, low) }
    }

    pub(super) fn over(self, divisor: Self) -> Self {
        let reciprocal = 1.0 / divisor.high;
        let high = self.high * reciprocal;
        let residual = self.high.minus_product(high, divisor.high) + self.low.minus_product(high, divisor.low);
        Self { high, low: residual * reciprocal }
    }

    /// For a pair that is not negative, and to only three bits more than one word has.
    pub(super) fn sqrt(self) -> Self {
        let high = self.high.sqrt();
        let residual = self.high.minus_product(high, high) + self.low;
        Self { high, low: residual * (high + high).rough_reciprocal() }
    }

    pub(super) fn rounded(self) -> Word<E> {
        self.high + self.low
    }
}
