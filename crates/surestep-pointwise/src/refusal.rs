//! The account of a refused step.

use std::fmt;

use surestep_float::with_default_mode;

use crate::{Function, Nonfinite, Op, Operation, Place, Scalar, Storage};

/// A step that published nothing because of a NaN, an infinity or an integer that went wrong.
#[derive(Clone, Debug, thiserror::Error)]
pub struct Refusal {
    /// The lowest offending element, counted in row-major order.
    pub element: usize,
    /// The same element, along each axis.
    pub index: Vec<usize>,
    /// The name whose value was judged.
    pub name: String,
    /// Where the taint began.
    pub origin: Origin,
    /// The element at which it began, along each axis of the origin.
    pub origin_index: Vec<usize>,
    /// The round, from 0, of each loop around the origin, the outermost first.
    pub rounds: Vec<usize>,
    /// The origin's value there: a NaN or an infinity, or what an integer became.
    pub value: f64,
    /// Where the origin was written.
    pub place: Place,
    /// The strictest policy that would have let the whole step through.
    pub allowed_by: Nonfinite,
}

/// Where a taint began.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Origin {
    /// An input with this name.
    Input(String),
    /// A literal.
    Literal,
    /// An operation on float64, and the operands on which it gave a nonfinite result.
    Operation(Op, Vec<f64>),
    /// The same for a cast, or for an operation on another type. On integers, it overflowed or divided by zero.
    Typed(Operation, Vec<Scalar>),
    /// A reduction or a foreign function with this name, on untainted operands.
    Outer(String),
    /// A function with this name, whose exact result does not fit this integer type.
    OuterOverflow(String, Storage),
    /// There is no taint, but a deliberate infinity would be published.
    Infinity,
}

impl Origin {
    /// An operation, with as many operands as it takes.
    pub fn of(operation: Operation, operands: &[Scalar]) -> Self {
        match operation {
            Operation { function: Function::Op(op), storage: Storage::F64 } => {
                Self::Operation(op, operands.iter().map(|operand| operand.to_f64()).collect())
            }
            _ => Self::Typed(operation, operands.to_vec()),
        }
    }

    /// Says what happened, given the value that came of it.
    fn describe(&self, value: f64, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Input(input) => write!(formatter, "the input `{input}` is {value}"),
            Self::Literal => write!(formatter, "it uses the literal {value}"),
            Self::Outer(function) => write!(formatter, "{function} gave {value}"),
            Self::OuterOverflow(function, storage) => write!(formatter, "{function} overflows {storage}"),
            Self::Infinity => write!(formatter, "an infinity may be used along the way, but not published"),
            Self::Operation(op, operands) => {
                let operands: Vec<_> = operands.iter().map(|&operand| operand.into()).collect();
                describe(Operation::new(*op, Storage::F64), &operands, value, formatter)
            }
            Self::Typed(operation, operands) => describe(*operation, operands, value, formatter),
        }
    }

    fn is_integer_overflow(&self) -> bool {
        match self {
            Self::Typed(Operation { function: Function::Op(op), storage }, operands) => {
                storage.is_integer() && !divides_by_zero(*op, operands)
            }
            _ => matches!(self, Self::OuterOverflow(..)),
        }
    }
}

fn divides_by_zero(op: Op, operands: &[Scalar]) -> bool {
    matches!(op, Op::FloorDivide | Op::Remainder | Op::Fmod | Op::Reciprocal)
        && operands.last().is_some_and(|divisor| !divisor.is_true())
}

fn describe(operation: Operation, operands: &[Scalar], value: f64, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
    let shown: Vec<_> = operands.iter().map(Scalar::to_string).collect();
    let (all, first, storage) = (shown.join(", "), shown.first().map_or("", String::as_str), operation.storage);
    let narrowed = |formatter: &mut fmt::Formatter<'_>, to: Storage| {
        write!(formatter, "{first} overflows when it is narrowed to {to}")
    };
    match operation.function {
        Function::Op(Op::RoundF32) => narrowed(formatter, Storage::F32),
        Function::Op(Op::RoundBf16) => narrowed(formatter, Storage::Bf16),
        Function::Cast(to) if to.is_float() => narrowed(formatter, to),
        Function::Cast(to) => write!(formatter, "{first} does not fit {to}"),
        Function::Op(op) if storage == Storage::F64 => write!(formatter, "{op}({all}) gave {value}"),
        Function::Op(op) if storage.is_float() => write!(formatter, "{op}({all}) gave {value} in {storage}"),
        Function::Op(op) if divides_by_zero(op, operands) => write!(formatter, "{op}({all}) divides by zero"),
        Function::Op(op) => write!(formatter, "{op}({all}) overflows {storage}"),
        Function::WithTaint => write!(formatter, "{first} is not the exact result, which does not fit {storage}"),
        _ => write!(formatter, "combining {all} gave {value}"),
    }
}

/// Any NaN equals any other here.
impl PartialEq for Refusal {
    fn eq(&self, other: &Self) -> bool {
        let Self { element, index, name, origin, origin_index, rounds, value, place, allowed_by } = self;
        Scalar::from(*value).is_same(other.value.into())
            && (element, index, name) == (&other.element, &other.index, &other.name)
            && (origin_index, rounds, place) == (&other.origin_index, &other.rounds, &other.place)
            && with_default_mode(|| (origin, allowed_by) == (&other.origin, &other.allowed_by))
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        with_default_mode(|| {
            let Self { index, name, origin, origin_index, rounds, value, place, allowed_by, .. } = self;
            match origin {
                Origin::Infinity => write!(formatter, "`{name}` is {value}{}: ", At(index))?,
                _ => write!(formatter, "`{name}` is tainted{}: ", At(index))?,
            }
            origin.describe(*value, formatter)?;
            if origin_index != index {
                write!(formatter, "{}", At(origin_index))?;
            }
            for (depth, round) in rounds.iter().rev().enumerate() {
                write!(formatter, " {} round {round}", if depth == 0 { "in" } else { "of" })?;
            }
            write!(
                formatter,
                "{place}\nNothing was published. The nonfinite policy `{allowed_by}` would let this step through."
            )?;
            if origin.is_integer_overflow() {
                write!(formatter, "\nCast to a wider type first, or use `allow` if integers are meant to wrap.")?;
            }
            Ok(())
        })
    }
}

/// A value that NumPy raises an error for. It stops a step under every policy.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{subject} {fault}{}{place}\nNothing was published.", At(index))]
pub struct Unmet {
    /// The value.
    pub subject: Scalar,
    /// What is wrong with it, such as "does not fit uint8".
    pub fault: String,
    /// The lowest such element, along each axis. A single value has none.
    pub index: Vec<usize>,
    /// Where it is used.
    pub place: Place,
}

/// Shows an element as ` at [i, j]`, and that of a single value as nothing.
struct At<'a>(&'a [usize]);

impl fmt::Display for At<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() { Ok(()) } else { write!(formatter, " at {:?}", self.0) }
    }
}
