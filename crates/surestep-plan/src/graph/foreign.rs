//! Calls of foreign functions.

use std::sync::Arc;

use surestep_ir::typed::{self, Call, CallOperand, TypedProgram};
use surestep_ir::{ArrayType, Coordinate, Function, Op, Part, Shape, Storage};

use super::builder::Builder;
use super::kind::Passed;
use super::program::Translator;
use super::tensor::Tensor;
use super::{Kind, Operand, Strided};

impl Translator<'_> {
    /// The parts of a call's results, which are all tainted if any element of a searched operand is.
    pub(super) fn call(&mut self, id: typed::ValueId, call: &Arc<Call>, parts: &[typed::ValueId]) -> Vec<Tensor> {
        let (mut operands, mut taint) = (Vec::new(), None);
        for (CallOperand { storage, is_searched }, ids) in call.operands_in(parts) {
            let tensors = self.all(ids);
            for (&part, tensor) in ids.iter().zip(&tensors) {
                let own = if is_searched {
                    self.builder.is_any_tainted(tensor)
                } else if tensor.shape.contains(&0) {
                    None
                } else {
                    maker_of(self.program, part).and_then(|maker| self.call_taints.get(&maker).cloned())
                };
                if let Some(own) = own {
                    taint = Some(taint.map_or(own.clone(), |earlier| self.builder.apply(Op::Or, &[&earlier, &own])));
                }
            }
            let shape = tensors[0].shape.clone();
            let elements = (!shape.contains(&0)).then(|| self.builder.lay_out(&tensors));
            operands.push(Passed { storage, shape, elements });
        }
        let mut results = self.builder.push_call(call, operands);
        if let Some(taint) = taint {
            for result in results.iter_mut().filter(|result| !result.shape.contains(&0)) {
                *result = self.builder.apply(Function::WithTaint, &[result, &taint]);
            }
            self.call_taints.insert(id, taint);
        }
        results
    }
}

/// The call or loop of whose result this value is a view.
fn maker_of(program: &TypedProgram, value: typed::ValueId) -> Option<typed::ValueId> {
    if let typed::Kind::Result(_, maker) = program[program.viewed_value(value)].kind { Some(maker) } else { None }
}

/// The shape of complex numbers as real ones, with the two parts along a new last axis.
fn with_parts(shape: &[usize], parts: usize) -> Shape {
    shape.iter().copied().chain([parts]).collect()
}

/// From a layout in parts to one in complex numbers, if each element starts at one.
fn in_pairs(Strided { value, offset, strides }: &Strided) -> Option<Strided> {
    let is_even = offset.is_multiple_of(2) && strides.iter().all(|stride| stride % 2 == 0);
    is_even.then(|| Strided { value: *value, offset: offset / 2, strides: strides.iter().map(|by| by / 2).collect() })
}

impl Builder {
    /// Adds a call and its results, and gives each part of those.
    fn push_call(&mut self, call: &Arc<Call>, operands: Vec<Passed>) -> Vec<Tensor> {
        let id = self.push(Kind::Call { call: call.clone(), operands }, Storage::F64, &[]).operand.value;
        let mut parts = Vec::new();
        for ArrayType { storage, shape } in &call.results {
            if !storage.is_complex() {
                parts.push(self.push(Kind::Result(id), *storage, shape));
                continue;
            }
            let pairs = self.push(Kind::Result(id), storage.part(), &with_parts(shape, 2));
            for part in 0..2 {
                let map = (0..shape.len()).map(|axis| Coordinate::range(0, 1, shape[axis], axis));
                parts.push(pairs.view(shape.clone(), &map.chain([Coordinate::fixed(part)]).collect()));
            }
        }
        parts
    }

    /// Where the elements with these one or two parts lie or will lie, counted in elements of their own type.
    fn lay_out(&mut self, parts: &[Tensor]) -> Strided {
        let parts: Vec<_> = parts.iter().map(|part| self.without_added_taint(part)).collect();
        match &parts[..] {
            [real] => self.lay_out_real(real),
            [re, im] => self.side_by_side(re, im).unwrap_or_else(|| self.interleave(re, im)),
            _ => unreachable!("a number has one part or two"),
        }
    }

    /// The result of another call needs no copy to take its operands' taint.
    fn without_added_taint(&self, tensor: &Tensor) -> Tensor {
        match &self.value(tensor).kind {
            Kind::Apply(operation, operands) if operation.function == Function::WithTaint => {
                let operand = Operand { value: operands[0].value, map: operands[0].map.after(&tensor.operand.map) };
                Tensor { shape: tensor.shape.clone(), operand }
            }
            _ => tensor.clone(),
        }
    }

    fn lay_out_real(&mut self, tensor: &Tensor) -> Strided {
        if self.is_streamed(tensor) {
            let copy = self.copy(tensor);
            return self.strided(&copy);
        }
        let mut elements = self.strided(tensor);
        if self.is_part_of_complex_input(tensor) {
            let is_imaginary = matches!(self.owner_kind(tensor), Kind::Input(_, Part::Imaginary));
            elements.offset = 2 * elements.offset + usize::from(is_imaginary);
            elements.strides.iter_mut().for_each(|stride| *stride *= 2);
        }
        elements
    }

    /// The complex numbers, if their parts already lie as those of an input or of a call's result do.
    fn side_by_side(&mut self, re: &Tensor, im: &Tensor) -> Option<Strided> {
        let is_one_array = match (self.owner_kind(re), self.owner_kind(im)) {
            (Kind::Input(first, Part::Real), Kind::Input(second, Part::Imaginary)) => first == second,
            (Kind::Result(_), _) => self.graph.owner(re.operand.value) == self.graph.owner(im.operand.value),
            _ => false,
        };
        if !is_one_array || self.is_streamed(re) {
            return None;
        }
        let (re, im) = (self.lay_out_real(re), self.lay_out_real(im));
        in_pairs(&re).filter(|_| im.offset == re.offset + 1 && im.strides == re.strides)
    }

    fn interleave(&mut self, re: &Tensor, im: &Tensor) -> Strided {
        let (shape, column) = (&re.shape, with_parts(&re.shape, 1));
        let pairs =
            self.concatenate(&with_parts(shape, 2), shape.len(), &[re.with_shape(&column), im.with_shape(&column)]);
        Strided::row_major(self.copy(&pairs).operand.value, shape)
    }
}
