//! Rust's operators on words. Arithmetic is that of floats, and the others work on bits.

use std::ops;

use super::{Engine, Operand, Word};
use crate::primitive::Primitive;

macro_rules! word_operators {
    ($($trait:ident $method:ident $primitive:ident,)*) => {$(
        impl<E: Engine, R: Operand<E>> ops::$trait<R> for Word<E> {
            type Output = Self;

            fn $method(self, right: R) -> Self {
                self.with(Primitive::$primitive, right, self)
            }
        }

        impl<E: Engine> ops::$trait<Word<E>> for f64 {
            type Output = Word<E>;

            fn $method(self, right: Word<E>) -> Word<E> {
                right.lift(self).$method(right)
            }
        }
    )*};
}

word_operators! {
    Add add Add, Sub sub Subtract, Mul mul Multiply, Div div Divide, BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor,
}

impl<E: Engine> ops::Neg for Word<E> {
    type Output = Self;

    fn neg(self) -> Self {
        self ^ self.width.sign_bit()
    }
}

impl<E: Engine> ops::Shl<u8> for Word<E> {
    type Output = Self;

    fn shl(self, count: u8) -> Self {
        self.with(Primitive::ShiftLeft(count), self, self)
    }
}

impl<E: Engine> ops::Shr<u8> for Word<E> {
    type Output = Self;

    fn shr(self, count: u8) -> Self {
        self.with(Primitive::ShiftRight(count), self, self)
    }
}
