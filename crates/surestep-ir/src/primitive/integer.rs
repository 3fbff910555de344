//! Words as integers.

use super::word::{Engine, Mask, Operand, Word};
use super::{Predicate, Primitive, Relation, Sign, Width};

impl<E: Engine> Word<E> {
    pub(crate) fn unary(self, primitive: Primitive) -> Self {
        self.with(primitive, self, self)
    }

    pub(crate) fn binary(self, primitive: Primitive, b: impl Operand<E>) -> Self {
        self.with(primitive, b, self)
    }

    /// The same integer at another width. It wraps to a narrower one.
    pub(crate) fn resize(self, sign: Sign, width: Width) -> Self {
        match width.cmp(&self.width) {
            std::cmp::Ordering::Less => self.unary(Primitive::Narrow(width)),
            std::cmp::Ordering::Equal => self,
            std::cmp::Ordering::Greater => self.unary(Primitive::Widen(sign, width)),
        }
    }

    pub(crate) fn integer_negate(self) -> Self {
        self.lift(0).integer_subtract(self)
    }

    pub(crate) fn integer_multiply(self, b: impl Operand<E>) -> Self {
        self.binary(Primitive::IntegerMultiply, b)
    }

    pub(crate) fn multiply_high(self, sign: Sign, b: impl Operand<E>) -> Self {
        self.binary(Primitive::MultiplyHigh(sign), b)
    }

    /// Takes any count.
    pub(crate) fn shift_left(self, count: u8) -> Self {
        match count {
            0 => self,
            _ if count >= self.width.bits() => self.lift(0),
            _ => self << count,
        }
    }

    /// Takes any count.
    pub(crate) fn shift_right(self, sign: Sign, count: u8) -> Self {
        match sign {
            _ if count == 0 => self,
            Sign::Signed => self.unary(Primitive::ShiftRightSigned(count.min(self.width.bits() - 1))),
            Sign::Unsigned if count >= self.width.bits() => self.lift(0),
            Sign::Unsigned => self >> count,
        }
    }

    /// Its highest bit in every bit.
    pub(crate) fn sign_fill(self) -> Self {
        self.shift_right(Sign::Signed, u8::MAX)
    }

    pub(crate) fn integer_compare(self, sign: Sign, relation: Relation, b: impl Operand<E>) -> Mask<E> {
        self.test(Primitive::IntegerCompare(sign, Predicate { relation, negated: false }), b)
    }

    pub(crate) fn integer_less(self, sign: Sign, b: impl Operand<E>) -> Mask<E> {
        self.integer_compare(sign, Relation::Less, b)
    }

    pub(crate) fn integer_equal(self, b: impl Operand<E>) -> Mask<E> {
        self.integer_compare(Sign::Signed, Relation::Equal, b)
    }
}
