//! Elementwise operations whose types are settled.

use crate::{Fold, Op, Storage};

/// A [`Function`] on real operands of one type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Operation {
    /// What is computed.
    pub function: Function,
    /// The type of the operands. The condition of `where` and the flag of [`Function::WithTaint`] are bool instead.
    pub storage: Storage,
}

/// An operation of the language, a conversion, or a way to move taint.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Function {
    /// An operation of the language, on a type that NumPy has a loop for.
    Op(Op),
    /// The operand as this type. Integers wrap, and a float that does not fit taints.
    Cast(Storage),
    /// Two values as a fold combines them. Integers wrap, and that taints nothing.
    Combine(Fold),
    /// Its float operand, which is a constant or comes from memory. An infinity there is deliberate, and no taint.
    Deliberate,
    /// Its float operand, made nonfinite where that is tainted. So a value takes its taint to memory. If the operand
    /// can be a deliberate infinity, taint becomes NaN.
    Poison,
    /// Whether its operand is tainted. The answer is not.
    IsTainted,
    /// Its first operand, which is also tainted where the second is true or tainted.
    WithTaint,
    /// Its operand, an integer or a truth value, without any taint.
    Untainted,
}

impl Operation {
    /// `function` on operands of this type.
    pub fn new(function: impl Into<Function>, storage: Storage) -> Self {
        Self { function: function.into(), storage }
    }

    /// How many operands it takes, from 1 to 3.
    #[inline]
    pub fn arity(self) -> usize {
        match self.function {
            Function::Op(op) => op.arity(),
            Function::Combine(_) | Function::WithTaint => 2,
            _ => 1,
        }
    }

    /// The type of the operand at a position.
    pub fn operand_storage(self, position: usize) -> Storage {
        match (self.function, position) {
            (Function::Op(Op::Where), 0) | (Function::WithTaint, 1) => Storage::Bool,
            _ => self.storage,
        }
    }

    /// The type of its result.
    pub fn result(self) -> Storage {
        match self.function {
            Function::Op(op) if op.is_comparison() || op.is_classification() || op == Op::Signbit => Storage::Bool,
            Function::Cast(to) => to,
            Function::IsTainted => Storage::Bool,
            _ => self.storage,
        }
    }
}

impl From<Op> for Function {
    fn from(op: Op) -> Self {
        Self::Op(op)
    }
}
