//! Operations on truth values.

use crate::Op;
use crate::primitive::word::{Engine, Mask, Word};

pub(super) fn apply<E: Engine>(op: Op, [a, b, c]: [Mask<E>; 3]) -> Mask<E> {
    match op {
        Op::And | Op::Minimum => a & b,
        Op::Or | Op::Maximum => a | b,
        Op::Clip => (a | b) & c,
        Op::Not => !a,
        Op::Xor | Op::NotEqual => (a | b) & !(a & b),
        Op::Equal => a & b | !(a | b),
        Op::Less => !a & b,
        Op::LessEqual => !a | b,
        Op::Greater => a & !b,
        Op::GreaterEqual => a | !b,
        Op::IsFinite | Op::IsNan | Op::IsInf | Op::Imag => constant(a, op == Op::IsFinite),
        // The absolute value, rounding, and the real part.
        _ => a,
    }
}

/// All lanes or none, for the engine of `like`.
pub(super) fn constant<E: Engine>(like: Mask<E>, is_set: bool) -> Mask<E> {
    Word::constant(like.engine, like.width, u64::from(is_set)).integer_equal(1)
}
