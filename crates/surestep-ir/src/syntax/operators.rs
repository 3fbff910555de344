//! Python's operators and their precedence, for both reading and writing text.

use crate::Op;

/// From loosest to tightest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Precedence {
    Comparison,
    Or,
    Xor,
    And,
    Shift,
    Sum,
    Product,
    Prefix,
    Power,
    Atom,
}

/// What stands between two operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operator {
    Elementwise(Op),
    /// `@`, which becomes a call of `matmul`.
    MatrixProduct,
}

/// Longer symbols come before those that they start with.
pub(super) const INFIX: &[(&str, Op, Precedence)] = &[
    ("**", Op::Power, Precedence::Power),
    ("*", Op::Multiply, Precedence::Product),
    ("+", Op::Add, Precedence::Sum),
    ("-", Op::Subtract, Precedence::Sum),
    ("//", Op::FloorDivide, Precedence::Product),
    ("/", Op::Divide, Precedence::Product),
    ("%", Op::Remainder, Precedence::Product),
    ("&", Op::And, Precedence::And),
    ("|", Op::Or, Precedence::Or),
    ("^", Op::Xor, Precedence::Xor),
    ("<<", Op::LeftShift, Precedence::Shift),
    (">>", Op::RightShift, Precedence::Shift),
    ("<=", Op::LessEqual, Precedence::Comparison),
    ("<", Op::Less, Precedence::Comparison),
    (">=", Op::GreaterEqual, Precedence::Comparison),
    (">", Op::Greater, Precedence::Comparison),
    ("==", Op::Equal, Precedence::Comparison),
    ("!=", Op::NotEqual, Precedence::Comparison),
];

pub(crate) fn infix_of(op: Op) -> Option<(&'static str, Precedence)> {
    INFIX.iter().find(|entry| entry.1 == op).map(|&(symbol, _, precedence)| (symbol, precedence))
}

/// Whether it has a form such as `+=`.
pub(crate) fn has_in_place_form(op: Op) -> bool {
    infix_of(op).is_some_and(|(_, precedence)| precedence != Precedence::Comparison)
}
