//! The few operations that all others are made of. A back end that gets these right gives every operation's bits.

mod evaluate;
pub(crate) mod fallback;
mod features;
mod integer;
mod width;
pub mod word;

pub use fallback::fallback;
pub use features::Features;
pub use width::{Sign, Width};

pub use crate::math::division::{divide_by_invariant, is_rare_divisor};
pub use crate::math::expand;

/// One operation on words `a`, `b`, `c` or masks, all of one [`Width`]. A word is a float or an integer, as the
/// operation needs. Floats have 32 or 64 bits, and the others take any width unless they say otherwise.
///
/// Floating-point results are correctly rounded to nearest even, with subnormals. Any NaN may stand for any other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Primitive {
    /// `a + b`.
    Add,
    /// `a - b`.
    Subtract,
    /// `a*b`.
    Multiply,
    /// `a/b`.
    Divide,
    /// The square root.
    Sqrt,
    /// `a*b + c`, rounded once.
    MultiplyAdd,
    /// `a*b - c`, rounded once.
    MultiplySubtract,
    /// `c - a*b`, rounded once.
    NegatedMultiplyAdd,
    /// `a` if `a < b`, else `b`.
    Lesser,
    /// `a` if `a > b`, else `b`.
    Greater,
    /// Rounds to an integer.
    Round(Rounding),
    /// `a` times 2 to the whole power `b`, rounded once.
    Scale,
    /// Bitwise and.
    And,
    /// Bitwise or.
    Or,
    /// Bitwise exclusive or.
    Xor,
    /// The bits of `b` where `a` has ones, and of `c` elsewhere.
    Blend,
    /// `a ^ (b & c)`.
    XorAnd,
    /// Wrapping integer addition.
    IntegerAdd,
    /// Wrapping integer subtraction.
    IntegerSubtract,
    /// The low half of the integer product.
    IntegerMultiply,
    /// The high half of the integer product.
    MultiplyHigh(Sign),
    /// The unsigned product of the low 32 bits of each operand. Only at 64 bits.
    MultiplyLowHalves,
    /// The integer sum, or the nearest one that fits. Only at 8 and 16 bits.
    SaturatingAdd(Sign),
    /// The same for the difference.
    SaturatingSubtract(Sign),
    /// The lesser integer.
    IntegerLesser(Sign),
    /// The greater integer.
    IntegerGreater(Sign),
    /// Shifts left by at least one bit, and by less than the width.
    ShiftLeft(u8),
    /// The same to the right, filling with zeros.
    ShiftRight(u8),
    /// The same, filling with the sign.
    ShiftRightSigned(u8),
    /// Shifts left by the unsigned count `b`. The width or more gives 0.
    ShiftLeftBy,
    /// The same to the right. The width or more gives 0, or the sign in every bit.
    ShiftRightBy(Sign),
    /// The same integer in this wider lane.
    Widen(Sign, Width),
    /// The low bits, in this narrower lane.
    Narrow(Width),
    /// The same mask at this other width.
    ResizeMask(Width),
    /// A float16 as a float32, or a float32 as a float64.
    WidenFloat,
    /// A float64 as the nearest float32, or a float32 as the nearest float16.
    NarrowFloat,
    /// A signed integer as the nearest float of the same width.
    ToFloat,
    /// A float as a signed integer of the same width, rounded toward zero. If that does not fit, any bits will do.
    ToInteger,
    /// The mask of a floating-point comparison.
    Compare(Predicate),
    /// The mask of an integer comparison.
    IntegerCompare(Sign, Predicate),
    /// The mask of `a & b != 0`, where `b` has one bit set.
    TestBit,
    /// The mask of whether `a` is NaN or infinite.
    NonFinite,
    /// Both masks.
    Both,
    /// Either mask.
    Either,
    /// The opposite mask.
    Not,
    /// `b` where the mask `a` is set, else `c`.
    Select,
}

/// A direction for [`Primitive::Round`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rounding {
    /// To nearest, ties to even.
    Nearest,
    /// Toward minus infinity.
    Down,
    /// Toward plus infinity.
    Up,
    /// Toward zero.
    TowardZero,
}

/// A relation for [`Primitive::Compare`], or its opposite. No relation holds for NaN, so every opposite does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Predicate {
    /// What is tested.
    pub relation: Relation,
    /// Whether the mask is set where it does not hold.
    pub negated: bool,
}

/// A relation between two numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Relation {
    /// `a < b`.
    Less,
    /// `a <= b`.
    LessEqual,
    /// `a == b`.
    Equal,
}

impl Primitive {
    /// How many operands it takes.
    #[inline]
    pub fn arity(self) -> usize {
        use Primitive::*;
        match self {
            Sqrt | Round(_) | ShiftLeft(_) | ShiftRight(_) | ShiftRightSigned(_) | NonFinite | Not => 1,
            Widen(..) | Narrow(_) | ResizeMask(_) | WidenFloat | NarrowFloat | ToFloat | ToInteger => 1,
            MultiplyAdd | MultiplySubtract | NegatedMultiplyAdd | Blend | XorAnd | Select => 3,
            _ => 2,
        }
    }

    /// Whether its result is a mask.
    #[inline]
    pub fn gives_mask(self) -> bool {
        use Primitive::*;
        matches!(self, Compare(_) | IntegerCompare(..) | TestBit | NonFinite | Both | Either | Not | ResizeMask(_))
    }

    /// Whether its first two operands can change places.
    #[inline]
    pub fn commutes(self) -> bool {
        use Primitive::*;
        match self {
            Compare(predicate) | IntegerCompare(_, predicate) => predicate.relation == Relation::Equal,
            Add | Multiply | MultiplyAdd | MultiplySubtract | NegatedMultiplyAdd => true,
            And | Or | Xor | Both | Either => true,
            IntegerAdd | IntegerMultiply | MultiplyHigh(_) | MultiplyLowHalves | SaturatingAdd(_) => true,
            IntegerLesser(_) | IntegerGreater(_) => true,
            _ => false,
        }
    }

    /// The width of its result, given that of its operands.
    #[inline]
    pub fn result_width(self, operands: Width) -> Width {
        match (self, operands) {
            (Self::Widen(_, to) | Self::Narrow(to) | Self::ResizeMask(to), _) => to,
            (Self::WidenFloat, Width::Bits16) | (Self::NarrowFloat, Width::Bits64) => Width::Bits32,
            (Self::WidenFloat, _) => Width::Bits64,
            (Self::NarrowFloat, _) => Width::Bits16,
            _ => operands,
        }
    }
}
