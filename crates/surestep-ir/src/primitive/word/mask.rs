//! The results of tests, and the choices that they make.

use std::ops;

use super::{Engine, Operand, Word};
use crate::primitive::{Primitive, Width};

/// One bit in each lane.
#[derive(Clone, Copy)]
pub struct Mask<E: Engine> {
    /// What works on it.
    pub engine: E,
    /// What stands for it there.
    pub value: E::Value,
    /// The width of the words that it can select as it is.
    pub width: Width,
}

impl<E: Engine> Mask<E> {
    /// `set` in the lanes that it has, and `clear` in the others. Two constants take the mask's width.
    #[inline(always)]
    pub fn select(self, set: impl Operand<E>, clear: impl Operand<E>) -> Word<E> {
        let Self { engine, value, width } = self.resize(set.width().or(clear.width()).unwrap_or(self.width));
        Word { engine, value, width }.with(Primitive::Select, set, clear)
    }

    /// The same lanes at another width.
    #[inline(always)]
    pub fn resize(self, width: Width) -> Self {
        if width == self.width { self } else { self.with(Primitive::ResizeMask(width), self) }
    }

    #[inline(always)]
    fn with(self, primitive: Primitive, b: Self) -> Self {
        let value = self.engine.apply(primitive, self.width, [self.value, b.value, self.value]);
        Self { value, width: primitive.result_width(self.width), ..self }
    }

    /// Masks of two widths meet at the narrower, which takes fewer registers. A constant takes the other's.
    #[inline(always)]
    fn meet(self, primitive: Primitive, other: Self) -> Self {
        let width = match (self.engine.known(self.value), self.engine.known(other.value)) {
            (Some(_), None) => other.width,
            (None, Some(_)) => self.width,
            _ => self.width.min(other.width),
        };
        self.resize(width).with(primitive, other.resize(width))
    }

    pub(crate) fn number(self) -> Word<E> {
        self.select(1.0, 0.0)
    }

    /// `special` for the rare lanes in this mask, else `usual`.
    pub(crate) fn rarely<const N: usize>(
        self,
        usual: [Word<E>; N],
        special: impl FnOnce() -> [Word<E>; N],
    ) -> [Word<E>; N] {
        self.engine.rarely(self, usual, special)
    }
}

impl<E: Engine> ops::BitAnd for Mask<E> {
    type Output = Self;

    fn bitand(self, right: Self) -> Self {
        self.meet(Primitive::Both, right)
    }
}

impl<E: Engine> ops::BitOr for Mask<E> {
    type Output = Self;

    fn bitor(self, right: Self) -> Self {
        self.meet(Primitive::Either, right)
    }
}

impl<E: Engine> ops::Not for Mask<E> {
    type Output = Self;

    fn not(self) -> Self {
        self.with(Primitive::Not, self)
    }
}
