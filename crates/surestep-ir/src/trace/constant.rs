//! Python numbers whose values are known, and Python's arithmetic on them.

use std::fmt;

use crate::{Complex64, Op, Profile, Storage};

/// The value of a Python number.
#[derive(Clone, Copy, Debug)]
pub enum Literal {
    /// `True` or `False`.
    Bool(bool),
    /// An `int`.
    Int(i128),
    /// A `float`.
    Float(f64),
    /// A `complex`.
    Complex(Complex64),
}

/// A Python number whose value is known. Like every Python number it is weak: it takes the type of an array beside it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Constant {
    /// Its value.
    pub value: Literal,
    origin: Origin,
    /// It is an `int` of more than 128 bits, of which `value` is only the nearest float.
    is_rounded: bool,
}

/// How a constant came about. Only the first two choose the shorter methods for `x**y`, whose bits differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Origin {
    /// A literal, perhaps with a minus sign.
    Written,
    /// A quotient of two literals.
    Fraction,
    Computed,
    /// It depends on shapes or on pinned inputs, so code must not.
    Varying,
}

/// Whole numbers up to this magnitude are all binary64 values.
const EXACT_INTEGERS: u128 = 1 << f64::MANTISSA_DIGITS;

impl Literal {
    /// The type that it has when nothing else decides.
    pub(super) fn storage(self) -> Storage {
        match self {
            Self::Bool(_) => Storage::Bool,
            Self::Int(_) => Storage::I64,
            Self::Float(_) => Storage::F64,
            Self::Complex(_) => Storage::Complex128,
        }
    }

    /// Its value if it is an `int` or a `bool`.
    pub(crate) fn integer(self) -> Option<i128> {
        match self {
            Self::Bool(truth) => Some(truth.into()),
            Self::Int(integer) => Some(integer),
            _ => None,
        }
    }

    /// Its value as a `float`, unless it is complex.
    pub(crate) fn real(self) -> Option<f64> {
        match self {
            Self::Float(number) => Some(number),
            _ => self.integer().map(|integer| integer as f64),
        }
    }
}

/// Floats are compared by their bits, so that -0 is not 0 and a NaN is itself.
impl PartialEq for Literal {
    fn eq(&self, other: &Self) -> bool {
        let same = |a: f64, b: f64| a.to_bits() == b.to_bits();
        match (*self, *other) {
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Int(a), Self::Int(b)) => a == b,
            (Self::Float(a), Self::Float(b)) => same(a, b),
            (Self::Complex(a), Self::Complex(b)) => same(a.re, b.re) && same(a.im, b.im),
            _ => false,
        }
    }
}

impl fmt::Display for Literal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Bool(truth) => formatter.write_str(if truth { "True" } else { "False" }),
            Self::Int(integer) => write!(formatter, "{integer}"),
            Self::Float(number) => write!(formatter, "{number:?}"),
            Self::Complex(number) => write!(formatter, "complex({:?}, {:?})", number.re, number.im),
        }
    }
}

impl Constant {
    pub(super) fn written(value: Literal) -> Self {
        Self { value, origin: Origin::Written, is_rounded: false }
    }

    pub(super) fn varying(value: Literal) -> Self {
        Self { value, origin: Origin::Varying, is_rounded: false }
    }

    pub(super) fn named(self) -> Self {
        Self { is_rounded: self.is_rounded, ..self.derived(self.value) }
    }

    /// A value that is computed from this one.
    pub(super) fn derived(self, value: Literal) -> Self {
        Self { value, origin: self.origin.max(Origin::Computed), is_rounded: false }
    }

    /// The same literal as a `float`, unless it is complex.
    pub(super) fn as_float(self) -> Self {
        Self { value: self.value.real().map_or(self.value, Literal::Float), is_rounded: false, ..self }
    }

    pub(super) fn varies(self) -> bool {
        self.origin == Origin::Varying
    }

    fn is_int(self) -> bool {
        self.is_rounded || self.value.integer().is_some()
    }

    /// Whether Python's answer depends on digits that an `int` of more than 128 bits has lost.
    pub(super) fn needs_lost_digits(op: Op, operands: &[Self]) -> bool {
        operands.iter().any(|operand| operand.is_rounded)
            && operands.iter().all(|operand| operand.is_int())
            && !matches!(op, Op::Negate | Op::Multiply | Op::Divide | Op::Power)
    }

    pub(super) fn is_literal(self) -> bool {
        self.origin <= Origin::Fraction
    }

    /// Python's result. `None` if it would be tainted, or is one that the program may as well compute.
    pub(super) fn fold(op: Op, operands: &[Self], profile: Profile) -> Option<Self> {
        let (a, b) = (operands[0].value, operands[operands.len() - 1].value);
        let exact = match (a, b) {
            (Literal::Bool(a), Literal::Bool(b)) if op.is_logical() => fold_truths(op, a, b),
            _ => a.integer().zip(b.integer()).and_then(|(a, b)| fold_integers(op, a, b)),
        };
        let value = match exact {
            // The exact profile computes in binary64, but it still needs whole numbers for subscripts.
            Some(Literal::Int(integer)) if profile == Profile::Exact => {
                let float = fold_floats(op, operands)?;
                let is_same = float == Literal::Float(integer as f64) && integer.unsigned_abs() <= EXACT_INTEGERS;
                if is_same { Literal::Int(integer) } else { float }
            }
            Some(exact) => exact,
            None => fold_floats(op, operands)?,
        };
        let origin = match (op, operands.iter().map(|operand| operand.origin).max()?) {
            (Op::Negate, Origin::Written) => Origin::Written,
            (Op::Divide, Origin::Written) => Origin::Fraction,
            (_, origin) => origin.max(Origin::Computed),
        };
        let is_whole = matches!(op, Op::Negate | Op::Add | Op::Subtract | Op::Multiply | Op::Power)
            && operands.iter().all(|operand| operand.is_int());
        let is_rounded = is_whole && matches!(value, Literal::Float(number) if number.abs() >= i128::MAX as f64);
        Some(Self { value, origin, is_rounded: is_rounded && profile != Profile::Exact })
    }
}

fn fold_truths(op: Op, a: bool, b: bool) -> Option<Literal> {
    Some(Literal::Bool(match op {
        Op::And => a & b,
        Op::Or => a | b,
        Op::Xor => a ^ b,
        Op::Not => !a,
        _ => return None,
    }))
}

/// `None` if the result is no integer or truth value, or needs more than 128 bits.
fn fold_integers(op: Op, a: i128, b: i128) -> Option<Literal> {
    let floor_divide = || Some(a.checked_div(b)? - i128::from(a.checked_rem(b)? != 0 && (a < 0) != (b < 0)));
    let integer = match op {
        Op::Negate => a.checked_neg(),
        Op::Abs => a.checked_abs(),
        Op::Real => Some(a),
        Op::Imag => Some(0),
        Op::Not => Some(!a),
        Op::Add => a.checked_add(b),
        Op::Subtract => a.checked_sub(b),
        Op::Multiply => a.checked_mul(b),
        Op::FloorDivide => floor_divide(),
        Op::Remainder => Some(a.wrapping_sub(floor_divide()?.wrapping_mul(b))),
        Op::Power => a.checked_pow(b.try_into().ok()?),
        Op::And => Some(a & b),
        Op::Or => Some(a | b),
        Op::Xor => Some(a ^ b),
        Op::LeftShift => a.checked_mul(2_i128.checked_pow(b.try_into().ok()?)?),
        Op::RightShift => (b >= 0).then(|| a >> b.min(127)),
        _ => return compare(op, a, b).map(Literal::Bool),
    };
    integer.map(Literal::Int)
}

/// `None` unless `op` is a comparison.
pub(super) fn compare<T: PartialOrd>(op: Op, a: T, b: T) -> Option<bool> {
    Some(match op {
        Op::Less => a < b,
        Op::LessEqual => a <= b,
        Op::Greater => a > b,
        Op::GreaterEqual => a >= b,
        Op::Equal => a == b,
        Op::NotEqual => a != b,
        _ => return None,
    })
}

fn fold_floats(op: Op, operands: &[Constant]) -> Option<Literal> {
    let last = operands[operands.len() - 1];
    let (a, b) = (operands[0].value.real()?, last.value.real()?);
    if op == Op::Negate {
        return Some(Literal::Float(-a));
    }
    let is_arithmetic = !op.is_logical() && !matches!(op, Op::LeftShift | Op::RightShift);
    if !(is_arithmetic && operands.len() <= 2 && a.is_finite() && b.is_finite()) {
        return None;
    }
    let op = if op == Op::Power && last.is_literal() { Op::for_literal_power(b) } else { op };
    let result = op.evaluate_unguarded([a, b, a]);
    if op.is_comparison() || op.is_classification() || op == Op::Signbit {
        return Some(Literal::Bool(result != 0.0));
    }
    result.is_finite().then_some(Literal::Float(result))
}
