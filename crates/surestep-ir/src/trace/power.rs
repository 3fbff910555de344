//! `x**y`, which has shorter methods for some exponents.

use surestep_float::is_whole;

use super::operand::Operand;
use super::tensor::Tensor;
use super::{MAX_COMPLEX_POWER, Result, Tracer, complex};
use crate::{Op, Scalar, Storage};

/// The operation that stands for `op` on floats. Only a power with a literal exponent has another.
pub(super) fn suited(op: Op, operands: &[Operand<'_>]) -> Op {
    match (op, operands) {
        (Op::Power | Op::LiteralPower, [_, Operand::Constant(exponent)]) if exponent.is_literal() => {
            exponent.value.real().map_or(Op::Power, Op::for_literal_power)
        }
        (Op::LiteralPower, _) => Op::Power,
        _ => op,
    }
}

impl Tracer {
    pub(super) fn power<'t>(&'t self, base: Operand<'t>, exponent: Operand<'t>) -> Result<Tensor<'t>> {
        let known = exponent.constant().and_then(|exponent| exponent.value.real());
        // NumPy takes `x**2` for `square(x)`, which is int8 for bool.
        if known == Some(2.0) && base.storage() == Storage::Bool && exponent.storage().is_integer() {
            return self.apply(Op::Square, &[base]);
        }
        let storage = self.loop_type(Op::Power, &[base, exponent])?;
        if storage.is_complex() {
            return self.complex_power(base, exponent, storage);
        }
        let op = if storage.is_integer() {
            self.require_natural(exponent)?;
            if known == Some(2.0) { Op::Square } else { Op::Power }
        } else if let Some(known) = known.filter(|_| suited(Op::Power, &[base, exponent]) != Op::Power) {
            Op::for_literal_power(Scalar::from_f64(storage, known).to_f64())
        } else {
            Op::Power
        };
        self.apply_in(op, &[base, exponent][..op.arity()], storage)
    }

    /// NumPy raises an error for a negative power of an integer.
    fn require_natural(&self, exponent: Operand<'_>) -> Result<()> {
        match exponent {
            Operand::Constant(constant) if constant.value.integer().is_some_and(|integer| integer < 0) => {
                return Err(self.expected("a float as the base of a negative power; use `astype`, or write `1/x`"));
            }
            Operand::Weak(tensor) | Operand::Strong(tensor) if tensor.storage().is_signed() => {
                tensor.re.greater_equal(0.0).require(tensor.re, "is negative, so it cannot be an integer's exponent");
            }
            _ => {}
        }
        Ok(())
    }

    fn complex_power<'t>(&'t self, base: Operand<'t>, exponent: Operand<'t>, storage: Storage) -> Result<Tensor<'t>> {
        match exponent.constant().and_then(|exponent| exponent.value.real()) {
            Some(0.5) => self.apply_in(Op::Sqrt, &[base], storage),
            Some(-1.0) => self.apply_in(Op::Reciprocal, &[base], storage),
            Some(n) if is_whole(n) && n.abs() <= MAX_COMPLEX_POWER.into() => {
                Ok(complex::whole_power(self.typed(base, storage)?, n as i32))
            }
            _ => self.apply_in(Op::Power, &[base, exponent], storage),
        }
    }
}
