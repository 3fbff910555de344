//! Tells whether a sum or a product of many terms has overflowed, whatever their order.
//!
//! Integers wrap, so their result is either right or off by a multiple of their whole range. The same sum in float64 is
//! near enough to tell which.

use surestep_ir::{Function, Op, Reduction, Scalar, Storage};

use super::Kind;
use super::builder::Builder;
use super::tensor::Tensor;

/// How many values are looked through for a bound.
const DEEPEST_BOUND: usize = 4;

impl Builder {
    /// `result` comes from the `operands`, by a sum or product of up to `terms` of their elements for each of its own.
    /// `combine` does the same for other operands.
    pub(super) fn with_overflow_taint(
        &mut self,
        result: Tensor,
        reduction: Reduction,
        operands: &[Tensor],
        terms: usize,
        combine: impl FnOnce(&mut Self, &[Tensor]) -> Tensor,
    ) -> Tensor {
        let storage = self.storage(&result);
        if !self.graph.follows_taint || storage == Storage::Bool {
            return result;
        }
        let overflows = if storage.is_float() {
            if !self.value(&result).facts.can_be_deliberate {
                return result;
            }
            // An infinity among the terms is deliberate. Without one, an infinite result is not.
            let are_infinite: Vec<_> = operands.iter().map(|operand| self.apply(Op::IsInf, &[operand])).collect();
            let (any_infinite, is_infinite) = (combine(self, &are_infinite), self.apply(Op::IsInf, &[&result]));
            self.apply(Op::Greater, &[&is_infinite, &any_infinite])
        } else {
            let largest = operands.iter().map(|operand| self.largest_magnitude(operand)).max();
            let total = largest.and_then(|largest| match reduction {
                Reduction::Sum => largest.checked_mul(terms as i128),
                _ => largest.checked_pow(terms.try_into().unwrap_or(u32::MAX)),
            });
            if total.is_some_and(|total| total <= storage.limits().1) {
                return result;
            }
            self.with_exactness(true, |builder| builder.integer_overflows(&result, operands, combine))
        };
        self.apply(Function::WithTaint, &[&result, &overflows])
    }

    fn integer_overflows(
        &mut self,
        wrapped: &Tensor,
        operands: &[Tensor],
        combine: impl FnOnce(&mut Self, &[Tensor]) -> Tensor,
    ) -> Tensor {
        let mut as_float = |tensor: &Tensor| {
            let untainted = self.untainted(tensor);
            self.cast(&untainted, Storage::F64)
        };
        let (floats, rounded): (Vec<_>, _) = (operands.iter().map(&mut as_float).collect(), as_float(wrapped));
        let estimate = combine(self, &floats);
        let difference = self.apply(Op::Subtract, &[&estimate, &rounded]);
        let distance = self.apply(Op::Abs, &[&difference]);
        // The estimate is NaN only for a product that has a zero, which fits.
        let is_far = self.apply_with(Op::Greater, &distance, 1 << (8 * self.storage(wrapped).width() - 1));
        self.untainted(&is_far)
    }

    /// A bound on the magnitude of integers, from what they are made of.
    pub(super) fn largest_magnitude(&self, tensor: &Tensor) -> i128 {
        self.magnitude_within(tensor, DEEPEST_BOUND)
    }

    fn magnitude_within(&self, tensor: &Tensor, depth: usize) -> i128 {
        let value = self.value(tensor);
        let of_type = |storage: Storage| storage.limits().1.max(-storage.limits().0);
        let of_operand = |operand: &super::Operand| {
            self.magnitude_within(&Tensor { operand: operand.clone(), ..tensor.clone() }, depth - 1)
        };
        match &value.kind {
            &Kind::Constant(bits) | &Kind::Parameter(bits) => {
                Scalar { storage: value.storage, bits }.to_integer().map_or(0, i128::abs)
            }
            Kind::Counter => value.len() as i128,
            Kind::Apply(operation, operands) if depth > 0 => match operation.function {
                Function::Cast(_) if operation.storage == Storage::Bool => 1,
                // A negative number would wrap to a large one.
                Function::Cast(to)
                    if operation.storage.is_integer() && (to.is_signed() || !operation.storage.is_signed()) =>
                {
                    of_operand(&operands[0]).min(of_type(to))
                }
                Function::Op(Op::Where) => of_operand(&operands[1]).max(of_operand(&operands[2])),
                _ => of_type(value.storage),
            },
            _ => of_type(value.storage),
        }
    }
}
