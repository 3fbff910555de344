//! Words and masks with operators, so that each function is written once and is both run and compiled.

mod engine;
mod mask;
mod operators;

pub use self::engine::{Direct, Engine};
pub use self::mask::Mask;
use super::{Predicate, Primitive, Relation, Rounding, Width};

/// Adding this rounds a binary64 number below 2^51 to an integer, and leaves that integer in the low bits.
pub(crate) const ROUNDER: f64 = power_of_two(52) * 1.5;

/// For an exponent in the normal range.
pub(crate) const fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((1023 + exponent) as u64) << 52)
}

/// Some bits in each lane.
#[derive(Clone, Copy)]
pub struct Word<E: Engine> {
    /// What works on it.
    pub engine: E,
    /// What stands for it there.
    pub value: E::Value,
    /// How many bits.
    pub width: Width,
}

impl From<f64> for Word<Direct> {
    fn from(number: f64) -> Self {
        Word::constant(Direct, Width::Bits64, number)
    }
}

impl From<f32> for Word<Direct> {
    fn from(number: f32) -> Self {
        Word::constant(Direct, Width::Bits32, u64::from(number.to_bits()))
    }
}

impl From<Word<Direct>> for f64 {
    fn from(word: Word<Direct>) -> f64 {
        word.width.float(word.value)
    }
}

/// A word, or a constant that takes the width of the word that it meets. A number is rounded to it, and bits are cut.
pub trait Operand<E: Engine>: Copy {
    /// What stands for it in `engine`.
    fn value(self, engine: E, width: Width) -> E::Value;

    /// Its width, unless it is a constant.
    fn width(self) -> Option<Width> {
        None
    }
}

impl<E: Engine> Operand<E> for Word<E> {
    #[inline(always)]
    fn value(self, _: E, width: Width) -> E::Value {
        debug_assert_eq!(self.width, width);
        self.value
    }

    fn width(self) -> Option<Width> {
        Some(self.width)
    }
}

impl<E: Engine> Operand<E> for f64 {
    #[inline(always)]
    fn value(self, engine: E, width: Width) -> E::Value {
        engine.constant(width, width.float_bits(self))
    }
}

impl<E: Engine> Operand<E> for u64 {
    #[inline(always)]
    fn value(self, engine: E, width: Width) -> E::Value {
        engine.constant(width, self & width.ones())
    }
}

impl<E: Engine> Word<E> {
    /// `operand` as a word of this width.
    #[inline(always)]
    pub fn constant(engine: E, width: Width, operand: impl Operand<E>) -> Self {
        Self { engine, value: operand.value(engine, width), width }
    }

    /// A primitive with this as its first operand.
    #[inline(always)]
    pub fn with(self, primitive: Primitive, b: impl Operand<E>, c: impl Operand<E>) -> Self {
        let Self { engine, value, width } = self;
        let value = engine.apply(primitive, width, [value, b.value(engine, width), c.value(engine, width)]);
        Self { engine, value, width: primitive.result_width(width) }
    }

    /// The same for a primitive that gives a mask.
    #[inline(always)]
    pub(crate) fn test(self, primitive: Primitive, b: impl Operand<E>) -> Mask<E> {
        let Self { engine, value, width } = self.with(primitive, b, self);
        Mask { engine, value, width }
    }

    /// Its bits, if they are known by now.
    pub fn known(self) -> Option<u64> {
        self.engine.known(self.value)
    }

    /// Whether the engine has `primitive` at this word's width.
    pub(crate) fn has(self, primitive: Primitive) -> bool {
        self.engine.features().has(primitive, self.width)
    }

    #[inline(always)]
    fn compare(self, relation: Relation, b: impl Operand<E>) -> Mask<E> {
        self.test(Primitive::Compare(Predicate { relation, negated: false }), b)
    }

    /// `operand` as a word of the same engine and width.
    pub fn lift(self, operand: impl Operand<E>) -> Self {
        Self::constant(self.engine, self.width, operand)
    }

    pub(crate) fn sqrt(self) -> Self {
        self.with(Primitive::Sqrt, self, self)
    }

    /// `self*b + c`.
    pub fn mul_add(self, b: impl Operand<E>, c: impl Operand<E>) -> Self {
        self.with(Primitive::MultiplyAdd, b, c)
    }

    /// `self*b - c`.
    pub(crate) fn mul_sub(self, b: impl Operand<E>, c: impl Operand<E>) -> Self {
        self.with(Primitive::MultiplySubtract, b, c)
    }

    /// `self - a*b`.
    pub(crate) fn minus_product(self, a: impl Operand<E>, b: impl Operand<E>) -> Self {
        self.lift(a).with(Primitive::NegatedMultiplyAdd, b, self)
    }

    /// Keeps a NaN in `self`, and ignores one in `limit`.
    pub(crate) fn at_most(self, limit: impl Operand<E>) -> Self {
        self.lift(limit).with(Primitive::Lesser, self, self)
    }

    /// Keeps a NaN in `self`, and ignores one in `limit`.
    pub(crate) fn at_least(self, limit: impl Operand<E>) -> Self {
        self.lift(limit).with(Primitive::Greater, self, self)
    }

    /// [`Fold::Minimum`](crate::Fold::Minimum). The two orders differ only for zeros and NaN, where the bits of both
    /// together make -0 and NaN.
    pub fn least(self, other: Self) -> Self {
        self.at_most(other) | other.at_most(self)
    }

    #[inline(always)]
    pub(crate) fn round(self, rounding: Rounding) -> Self {
        self.with(Primitive::Round(rounding), self, self)
    }

    /// A float16 as a float32, or a float32 as a float64.
    pub(crate) fn widen_float(self) -> Self {
        self.with(Primitive::WidenFloat, self, self)
    }

    /// A float64 as the nearest float32, or a float32 as the nearest float16.
    pub(crate) fn narrow_float(self) -> Self {
        self.with(Primitive::NarrowFloat, self, self)
    }

    /// Without the divider: exact for a power of two, and at most an eighth too large. It must be a normal number.
    pub(crate) fn rough_reciprocal(self) -> Self {
        self.lift(2 * self.width.float_bits(1.0)).integer_subtract(self)
    }

    /// Without its sign.
    pub fn abs(self) -> Self {
        self & !self.width.sign_bit()
    }

    pub(crate) fn with_sign_of(self, source: Self) -> Self {
        self.lift(self.width.sign_bit()).with(Primitive::Blend, source, self)
    }

    /// Negated where the sign bit of `source` is set.
    pub(crate) fn times_sign_of(self, source: Self) -> Self {
        self.with(Primitive::XorAnd, source, self.width.sign_bit())
    }

    pub(crate) fn integer_add(self, b: impl Operand<E>) -> Self {
        self.with(Primitive::IntegerAdd, b, self)
    }

    pub(crate) fn integer_subtract(self, b: impl Operand<E>) -> Self {
        self.with(Primitive::IntegerSubtract, b, self)
    }

    pub(crate) fn less(self, b: impl Operand<E>) -> Mask<E> {
        self.compare(Relation::Less, b)
    }

    pub(crate) fn less_equal(self, b: impl Operand<E>) -> Mask<E> {
        self.compare(Relation::LessEqual, b)
    }

    pub(crate) fn greater(self, b: impl Operand<E>) -> Mask<E> {
        self.lift(b).less(self)
    }

    pub(crate) fn greater_equal(self, b: impl Operand<E>) -> Mask<E> {
        self.lift(b).less_equal(self)
    }

    /// Whether the floats are equal.
    pub fn equal(self, b: impl Operand<E>) -> Mask<E> {
        self.compare(Relation::Equal, b)
    }

    pub(crate) fn has_bit(self, bit: u64) -> Mask<E> {
        self.test(Primitive::TestBit, bit)
    }

    /// Whether it is NaN or infinite.
    pub fn is_nonfinite(self) -> Mask<E> {
        self.test(Primitive::NonFinite, self)
    }

    /// Whether it is NaN.
    pub fn is_nan(self) -> Mask<E> {
        !self.equal(self)
    }

    /// Whether it is nonzero, as NaN is.
    pub fn truth(self) -> Mask<E> {
        !self.equal(0.0)
    }

    /// `special` for the rare lanes in `when`, else `self`.
    pub(crate) fn unless(self, when: Mask<E>, special: impl FnOnce() -> Self) -> Self {
        let [word] = when.rarely([self], || [special()]);
        word
    }
}
