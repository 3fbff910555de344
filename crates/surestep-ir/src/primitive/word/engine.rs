//! What words are computed by.

use super::{Mask, Word};
use crate::primitive::{Features, Primitive, Width};

/// Something that carries out primitives: at once, or by recording them.
pub trait Engine: Copy {
    /// Stands for a word or a mask.
    type Value: Copy;

    /// A constant word, whose bits fit the width.
    fn constant(self, width: Width, bits: u64) -> Self::Value;
    /// A primitive's result on operands of this width.
    fn apply(self, primitive: Primitive, width: Width, operands: [Self::Value; 3]) -> Self::Value;
    /// `special` where `when` is set, else `usual`. A recording engine may leave `special` to a later pass.
    fn rarely<const N: usize>(
        self,
        when: Mask<Self>,
        usual: [Word<Self>; N],
        special: impl FnOnce() -> [Word<Self>; N],
    ) -> [Word<Self>; N];
    /// The optional primitives that it takes.
    fn features(self) -> Features;
    /// The value's bits, if they are known by now.
    fn known(self, value: Self::Value) -> Option<u64>;
}

/// Computes at once.
#[derive(Clone, Copy)]
pub struct Direct;

impl Engine for Direct {
    type Value = u64;

    #[inline(always)]
    fn constant(self, _: Width, bits: u64) -> u64 {
        bits
    }

    #[inline(always)]
    fn apply(self, primitive: Primitive, width: Width, operands: [u64; 3]) -> u64 {
        primitive.evaluate_unguarded(width, operands)
    }

    #[inline(always)]
    fn rarely<const N: usize>(
        self,
        when: Mask<Self>,
        usual: [Word<Self>; N],
        special: impl FnOnce() -> [Word<Self>; N],
    ) -> [Word<Self>; N] {
        if when.value != 0 { special() } else { usual }
    }

    fn features(self) -> Features {
        Features::default()
    }

    fn known(self, value: u64) -> Option<u64> {
        Some(value)
    }
}
