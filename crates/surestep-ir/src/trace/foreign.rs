//! Calls of foreign functions.

use std::sync::Arc;

use super::tensor::Tensor;
use super::{Object, Result, Tracer};
use crate::array::check_limits;
use crate::typed::{Call, CallOperand, Kind, ValueId};
use crate::{AdmissionError, ArrayType, ForeignRef, Shape, ShapeErrorKind, Storage};

impl Tracer {
    /// Calls a foreign function, and gives each of its results.
    ///
    /// # Errors
    /// For a complex operand where the function takes real ones, or types or shapes that it declines.
    pub fn foreign(&self, function: &ForeignRef, operands: &[Object]) -> Result<Vec<Object>> {
        let named = |error| match error {
            AdmissionError::Shape(mut error) => {
                error.function = function.name().into();
                AdmissionError::Shape(error)
            }
            AdmissionError::NotComplex { place, .. } => {
                AdmissionError::NotComplex { operation: function.name().into(), place }
            }
            other => other,
        };
        self.labelled("call", || self.call_foreign(function, operands).map_err(named))
    }

    fn call_foreign(&self, function: &ForeignRef, objects: &[Object]) -> Result<Vec<Object>> {
        self.graph.borrow_mut().label_as(function.name());
        let (mut parts, mut operands, mut types) = (vec![], vec![], vec![]);
        for object in objects {
            let tensor = self.foreign_operand(object, function.operand_type())?;
            let first = parts.len();
            parts.extend([Some(tensor.re), tensor.im].into_iter().flatten().map(|part| part.id));
            let is_searched = !parts[first..].iter().all(|&part| self.is_passed_unsearched(part));
            operands.push(CallOperand { storage: tensor.storage(), is_searched });
            types.push(ArrayType { storage: tensor.storage(), shape: tensor.shape() });
        }
        let results = self.result_types(function, &types)?;
        let call = Call { function: function.clone(), operands: operands.into(), results: results.clone().into() };
        let call = self.add(Kind::Call(Arc::new(call), parts.into()), Storage::F64, Shape::new());

        let (mut objects, mut position) = (vec![], 0);
        for ArrayType { storage, shape } in results {
            let mut next_part = || {
                position += 1;
                self.add(Kind::Result(position - 1, call.id), storage.part(), shape.clone())
            };
            objects.push(self.array(Tensor { re: next_part(), im: storage.is_complex().then(next_part) }));
        }
        Ok(objects)
    }

    fn foreign_operand(&self, object: &Object, wanted: Option<Storage>) -> Result<Tensor<'_>> {
        let operand = self.operand(object)?;
        match wanted {
            Some(storage) if operand.storage().is_complex() && !storage.is_complex() => Err(self.not_complex()),
            Some(storage) => self.typed(operand, storage),
            None => self.strong(operand),
        }
    }

    fn result_types(&self, function: &ForeignRef, operands: &[ArrayType]) -> Result<Vec<ArrayType>> {
        let shapes: Vec<_> = operands.iter().map(|operand| &operand.shape[..]).collect();
        let declared = surestep_float::isolate_callback(|| function.results(operands));
        let declared = declared.filter(|results| results.len() == function.results);
        let results = declared.ok_or_else(|| self.shape_error(ShapeErrorKind::Foreign, &shapes))?;
        for result in &results {
            check_limits(&result.shape).map_err(|kind| self.shape_error(kind, &shapes))?;
        }
        Ok(results)
    }

    /// Whether a value is a view of an input array or of another call's result, which no kernel has to touch.
    ///
    /// What a loop carries is not, and nor is a result from outside the loop, since those bring their taint in their
    /// elements.
    fn is_passed_unsearched(&self, value: ValueId) -> bool {
        let (graph, pins) = (self.graph.borrow(), self.pins.borrow());
        let source = graph.program.viewed_value(value);
        match graph.program[source].kind {
            Kind::Input(..) => !pins.starts.contains_key(&source) && !graph.program[source].shape.is_empty(),
            Kind::Result(_, maker) => {
                matches!(graph.program[maker].kind, Kind::Call(..)) && pins.starts.keys().all(|&start| start < maker)
            }
            _ => false,
        }
    }
}
