//! Calls of foreign functions.

use surestep_ir::{ForeignRef, Function, Op, Shape, Storage};

use super::builder::Builder;
use super::tensor::Tensor;
use super::{Kind, Operand};

impl Builder {
    /// The results of a foreign function, which are all tainted if any element of an operand is.
    pub(super) fn call(&mut self, function: &ForeignRef, operands: &[Tensor], shapes: &[Shape]) -> Vec<Tensor> {
        let (mut passed, mut taint) = (Vec::new(), None);
        for operand in operands {
            if let Some(own) = self.is_any_tainted(operand) {
                taint = Some(taint.map_or(own.clone(), |earlier| self.apply(Op::Or, &[&earlier, &own])));
            }
            let elements = (!operand.shape.contains(&0)).then(|| {
                let usable = self.foreign_operand(operand);
                self.strided(&usable)
            });
            passed.push((operand.shape.clone(), elements));
        }
        let kind = Kind::Call { function: function.clone(), operands: passed, results: shapes.into() };
        let call = self.push(kind, Storage::F64, &[]).operand.value;
        let mut results: Vec<_> =
            shapes.iter().map(|shape| self.push(Kind::Result(call), Storage::F64, shape)).collect();
        for result in results.iter_mut().filter(|result| !result.shape.contains(&0)) {
            if let Some(taint) = &taint {
                *result = self.apply(Function::WithTaint, &[result, taint]);
            }
        }
        results
    }

    /// The same values, in memory that is all float64.
    fn foreign_operand(&mut self, tensor: &Tensor) -> Tensor {
        let mut tensor = tensor.clone();
        // The result of another call needs no copy to take its operands' taint.
        if let Kind::Apply(operation, operands) = &self.value(&tensor).kind
            && operation.function == Function::WithTaint
        {
            tensor.operand = Operand { value: operands[0].value, map: operands[0].map.after(&tensor.operand.map) };
        }
        if self.is_part_of_complex_input(&tensor) || self.is_streamed(&tensor) { self.copy(&tensor) } else { tensor }
    }
}
