//! Which type NumPy computes an elementwise operation in, and the operation on that type.

use smallvec::SmallVec;

use super::constant::compare;
use super::operand::{Operand, Operands};
use super::promotion::{Category, complex_with, inexact, promote, smallest_float, working};
use super::real::Real;
use super::tensor::Tensor;
use super::{Fault, Result, Tracer, complex, power};
use crate::{AdmissionError, Op, Profile, Scalar, Storage};

impl Tracer {
    /// NumPy's function for `op`.
    pub(crate) fn apply<'t>(&'t self, op: Op, operands: &[Operand<'t>]) -> Result<Tensor<'t>> {
        self.check_profile(power::suited(op, operands))?;
        let is_integer = |operand: &Operand<'_>| operand.storage().is_integer();
        match (op, operands) {
            (Op::Where, &[condition, a, b]) => {
                let (condition, storage) = (self.typed(condition, Storage::Bool)?.re, self.common_type(&[a, b]));
                Ok(self.typed(a, storage)?.zip(self.typed(b, storage)?, |a, b| condition.choose(a, b)))
            }
            (Op::Power | Op::LiteralPower, &[base, exponent]) => self.power(base, exponent),
            (Op::Clip, &[x, low, high]) => self.clip(x, Some(low), Some(high)),
            (_, &[a, b]) if op.is_comparison() && operands.iter().all(is_integer) => {
                self.compare_integers(op, a, b).map(Tensor::from)
            }
            _ if op.is_logical() && !operands.iter().all(is_integer) => self.apply_promoted(op, &self.flags(operands)?),
            _ => self.apply_promoted(op, operands),
        }
    }

    fn apply_promoted<'t>(&'t self, op: Op, operands: &[Operand<'t>]) -> Result<Tensor<'t>> {
        self.apply_in(op, operands, self.loop_type(op, operands)?)
    }

    /// A plain float that is bound when the step runs may stand for a truth value, as 0 or 1 from Rust does.
    fn flags<'t>(&'t self, operands: &[Operand<'t>]) -> Result<Operands<'t>> {
        let flag = |&operand: &Operand<'t>| match operand {
            Operand::Weak(Tensor { re: number, im: None }) if number.storage == Storage::F64 => {
                (number.equal(0.0) | number.equal(1.0)).require(number, "is neither 0 nor 1, so it is no truth value");
                Operand::Weak(number.cast(Storage::Bool).into())
            }
            other => other,
        };
        let has_integer = operands.iter().any(|operand| operand.storage().is_integer());
        Ok(if has_integer { operands.into() } else { operands.iter().map(flag).collect() })
    }

    /// The type that NumPy gives the operands of `op`.
    pub(super) fn loop_type(&self, op: Op, operands: &[Operand<'_>]) -> Result<Storage> {
        use Op::*;
        let common = self.common_type(operands);
        let category = Category::of(common);
        let undefined = |advice| Err(self.error(Fault::Undefined { storage: common, advice }));
        match op {
            _ if self.profile == Profile::Exact && category != Category::Complex => Ok(Storage::F64),
            Xor if category > Category::Integer => undefined("; a power is written `**`"),
            And | Or | Not if common.is_float() && operands.iter().any(|it| it.storage().is_float()) => {
                Err(AdmissionError::NotBoolean { place: self.place() })
            }
            And | Or | Not | LeftShift | RightShift if category > Category::Integer => undefined(""),
            Negate if category == Category::Bool => undefined("; `~` negates a truth value"),
            Subtract if category == Category::Bool => undefined("; use `^`, or `astype` for numbers"),
            Sign if category == Category::Bool => undefined(""),
            Square | Cube | FourthPower | Reciprocal | Conj | Remainder | Fmod | FloorDivide | Power | LeftShift
            | RightShift => Ok(promote(common, if category == Category::Bool { Storage::I8 } else { common })),
            Negate | Subtract | Sign | Add | Multiply | And | Or | Xor | Not | Abs | Floor | Ceil | Trunc | Minimum
            | Maximum | Clip | Real | Imag | Where => Ok(common),
            Round if category == Category::Integer => Ok(common),
            _ if op.is_comparison() || op.is_classification() => Ok(common),
            Divide | Fma | PositiveGate => Ok(inexact(common)),
            Angle if category == Category::Bool => Ok(Storage::F64),
            RoundF32 | RoundBf16 | Complex => Ok(working(inexact(common))),
            // SciPy has no loops for the 16-bit floats.
            Erf | Erfc | Sigmoid => Ok(working(smallest_float(common))),
            _ => Ok(self.float_type(operands)),
        }
    }

    /// The type for a function that is defined only on floats: the smallest that each operand can safely become.
    pub(super) fn float_type(&self, operands: &[Operand<'_>]) -> Storage {
        let common = self.common_type(operands);
        if Category::of(common) >= Category::Float || operands.iter().any(|operand| operand.is_weak()) {
            return smallest_float(common);
        }
        operands.iter().map(|operand| smallest_float(operand.storage())).fold(Storage::F16, promote)
    }

    /// `op` on the operands as this type, which is one that [`loop_type`](Self::loop_type) can give.
    pub(super) fn apply_in<'t>(&'t self, op: Op, operands: &[Operand<'t>], storage: Storage) -> Result<Tensor<'t>> {
        if storage.is_complex() {
            // A real operand stays real, since that can save work.
            let own = |operand: Operand<'_>| if operand.storage().is_complex() { storage } else { storage.part() };
            let tensors = operands.iter().map(|&operand| self.typed(operand, own(operand)));
            let tensors = tensors.collect::<Result<SmallVec<[_; 3]>>>()?;
            return complex::apply(op, &tensors).ok_or_else(|| self.not_complex());
        }
        let first = self.typed(operands[0], storage)?.re;
        let mut others = [first; 2];
        for (other, &operand) in others.iter_mut().zip(&operands[1..]) {
            *other = self.typed(operand, storage)?.re;
        }
        if op == Op::Complex {
            return Ok(complex::join(first, others[0]).cast(complex_with(storage)));
        }
        Ok(apply_to_reals(op, first, &others[..operands.len() - 1]).into())
    }

    /// `np.clip`. A bound that is left out, or is a Python integer past the range of `x`, does nothing.
    pub(super) fn clip<'t>(
        &'t self,
        x: Operand<'t>,
        low: Option<Operand<'t>>,
        high: Option<Operand<'t>>,
    ) -> Result<Tensor<'t>> {
        self.check_profile(Op::Clip)?;
        let x = Operand::Strong(self.strong(x)?);
        match (self.bound(x, low, Op::Maximum), self.bound(x, high, Op::Minimum)) {
            (None, None) => self.strong(x),
            (Some(low), None) => self.apply_promoted(Op::Maximum, &[x, low]),
            (None, Some(high)) => self.apply_promoted(Op::Minimum, &[x, high]),
            (Some(low), Some(high)) => {
                // `ml_dtypes` has no loop for it.
                let common = self.common_type(&[x, low, high]);
                self.apply_in(Op::Clip, &[x, low, high], if common == Storage::Bf16 { Storage::F32 } else { common })
            }
        }
    }

    /// A bound that `op` applies to `x`, less what a Python integer has past the range of `x` on the idle side.
    fn bound<'t>(&'t self, x: Operand<'t>, bound: Option<Operand<'t>>, op: Op) -> Option<Operand<'t>> {
        let bound = bound?;
        if !(x.storage().is_integer() && bound.storage() == Storage::I64) {
            return Some(bound);
        }
        let (least, greatest) = x.storage().limits();
        let (limit, is_past) = if op == Op::Maximum { (least, Op::LessEqual) } else { (greatest, Op::GreaterEqual) };
        match bound {
            Operand::Constant(constant) if compare(is_past, constant.value.integer()?, limit)? => None,
            Operand::Weak(tensor) => {
                let limit = self.constant(Scalar::from_integer(Storage::I64, limit.min(i64::MAX.into())));
                Some(Operand::Weak(tensor.re.apply(op, &[limit]).into()))
            }
            _ => Some(bound),
        }
    }

    /// Compares integers exactly, whatever their types and even where a Python integer does not fit the other's.
    fn compare_integers<'t>(&'t self, op: Op, a: Operand<'t>, b: Operand<'t>) -> Result<Real<'t>> {
        let mixes_signs = self.common_type(&[a, b]).is_float();
        let needs_swap = match (a, b) {
            (Operand::Strong(_), Operand::Strong(_)) => mixes_signs && a.storage().is_signed(),
            (Operand::Constant(_), _) | (Operand::Weak(_), Operand::Strong(_)) => true,
            _ => false,
        };
        // From here on, `wide` may hold values that the type of `x` cannot.
        let (op, x, wide) = if needs_swap { (mirrored(op), b, a) } else { (op, a, b) };
        let x = self.strong(x)?.re;
        let (least, greatest) = x.storage.limits();
        let wide = match wide {
            Operand::Constant(constant) => match constant.value.integer() {
                Some(integer) if !(least..=greatest).contains(&integer) => {
                    let answer = if compare(op, 0, integer) == Some(true) { Op::LessEqual } else { Op::Greater };
                    return Ok(x.apply(answer, &[self.constant(Scalar::from_integer(x.storage, greatest))]));
                }
                _ => None,
            },
            Operand::Weak(tensor) => (x.storage != Storage::I64).then_some(tensor.re),
            Operand::Strong(tensor) => mixes_signs.then(|| tensor.re.cast(Storage::I64)),
        }
        .ok_or(wide);
        match wide {
            Err(other) => Ok(self.apply_promoted(op, &[x.into(), other])?.re),
            Ok(wide) => {
                // A value that does not fit compares with every `x` as it does with 0.
                let nearest = self.nearest_that_fits(wide, x.storage);
                let beyond = wide.lift(0.0).apply(op, &[wide]).with_taint_of(x);
                Ok(nearest.equal(wide).choose(x.apply(op, &[nearest.cast(x.storage)]), beyond))
            }
        }
    }
}

/// The comparison with its operands exchanged.
fn mirrored(op: Op) -> Op {
    match op {
        Op::Less => Op::Greater,
        Op::LessEqual => Op::GreaterEqual,
        Op::Greater => Op::Less,
        Op::GreaterEqual => Op::LessEqual,
        other => other,
    }
}

/// `op` on operands of one real type, in the operations that the program has for that type.
fn apply_to_reals<'t>(op: Op, x: Real<'t>, others: &[Real<'t>]) -> Real<'t> {
    let (is_bool, is_float) = (x.storage == Storage::Bool, x.storage.is_float());
    match op {
        Op::Conj | Op::Real => x,
        Op::RoundF32 if x.storage == Storage::F32 => x,
        _ if is_float => x.apply(op, others),
        Op::Add | Op::Maximum if is_bool => x | others[0],
        Op::Multiply | Op::Minimum if is_bool => x & others[0],
        Op::Clip if is_bool => (x | others[0]) & others[1],
        Op::Abs if !x.storage.is_signed() => x,
        Op::Floor | Op::Ceil | Op::Trunc | Op::Round => x,
        _ => x.apply(op, others),
    }
}
