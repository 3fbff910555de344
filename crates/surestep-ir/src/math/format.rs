//! What differs between float32 and float64. A function is written once, and a word's width picks its constants.

use crate::primitive::word::{Engine, Mask, Operand, Word, power_of_two};
use crate::primitive::{Primitive, Width};

/// A constant for each format. As an operand, it is the one for the word that it meets.
#[derive(Clone, Copy)]
pub(super) struct PerFormat<T> {
    pub(super) single: T,
    pub(super) double: T,
}

/// The binary digits after the point, which is also where the exponent's bits start.
pub(super) const MANTISSA_BITS: PerFormat<u8> = PerFormat { single: 23, double: 52 };
/// What the exponent's bits hold for 1.
pub(super) const BIAS: PerFormat<f64> = PerFormat { single: 127.0, double: 1023.0 };
pub(super) const EXPONENT: PerFormat<u64> = PerFormat { single: 0xff << 23, double: 0x7ff << 52 };
pub(super) const MANTISSA: PerFormat<u64> = PerFormat { single: (1 << 23) - 1, double: (1 << 52) - 1 };
pub(super) const MIN_POSITIVE: PerFormat<f64> = powers_of_two(-126, -1022);
/// From here up, every number is whole.
pub(super) const WHOLE: PerFormat<f64> = powers_of_two(23, 52);
/// Adding this rounds a number below half of [`WHOLE`] to an integer, and leaves that integer in the low bits.
pub(super) const ROUNDER: PerFormat<f64> = PerFormat { single: WHOLE.single * 1.5, double: WHOLE.double * 1.5 };

pub(super) const fn powers_of_two(single: i32, double: i32) -> PerFormat<f64> {
    PerFormat { single: power_of_two(single), double: power_of_two(double) }
}

impl<T> PerFormat<T> {
    /// The one for the format of `word`.
    #[inline(always)]
    pub(super) fn of<E: Engine>(self, word: Word<E>) -> T {
        if word.is_single() { self.single } else { self.double }
    }
}

impl<E: Engine, T: Operand<E>> Operand<E> for PerFormat<T> {
    #[inline(always)]
    fn value(self, engine: E, width: Width) -> E::Value {
        if width == Width::Bits32 { self.single } else { self.double }.value(engine, width)
    }
}

impl<E: Engine> Word<E> {
    #[inline(always)]
    pub(super) fn is_single(self) -> bool {
        self.width == Width::Bits32
    }

    pub(super) fn has_sign_bit(self) -> Mask<E> {
        self.has_bit(self.width.sign_bit())
    }

    /// The low bits, moved up to where the exponent is.
    pub(super) fn shifted_to_exponent(self) -> Self {
        self << MANTISSA_BITS.of(self)
    }

    /// The lowest bit, moved up to where the sign is.
    pub(super) fn shifted_to_sign(self) -> Self {
        self << (self.width.bits() - 1)
    }

    /// `self` times 2 to the whole `power`, rounded once. In float64, `self` is from 2^-100 to 2^100 and `power` within
    /// ±1800. In float32, they are from 2^-20 to 2^20 and within ±200.
    pub(crate) fn scale(self, power: Self) -> Self {
        if self.has(Primitive::Scale) {
            return self.with(Primitive::Scale, power, self);
        }
        // In two halves, so that both factors are normal and the first product is exact.
        let (rounder, bias) = (ROUNDER.of(self), BIAS.of(self));
        let first = power.mul_add(0.5, rounder + bias);
        let second = (power + (rounder + 2.0 * bias)).integer_subtract(first);
        self * first.shifted_to_exponent() * second.shifted_to_exponent()
    }
}
