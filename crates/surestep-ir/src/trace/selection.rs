//! `x[mask]`, whose length is known only when the step runs.
//!
//! It is kept at the full shape of `x`, beside its mask. Elementwise functions work on all of it, and what was not
//! selected is dropped by a `where` once it is stored through the same mask or reduced.

use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

use super::cells::{Array, Class};
use super::tensor::Tensor;
use super::{Object, Result, Tracer};
use crate::typed::ValueId;
use crate::{AdmissionError, Shape};

/// The elements of an array that a mask selects. It can be stored through the same mask or reduced, after any
/// elementwise functions.
#[derive(Clone, Debug, PartialEq)]
pub struct Selection {
    /// All of the elements, selected or not.
    pub(super) values: Array,
    pub(super) mask: Mask,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Mask {
    /// Truth values that broadcast to `shape`.
    pub(super) keeps: ValueId,
    /// The axes that it covers, which NumPy makes into one.
    pub(super) axes: Range<usize>,
    /// The shape of the whole array.
    pub(super) shape: Shape,
}

impl Mask {
    /// The axes after those that it covers. An array with no more than these lines up with every selected element.
    pub(super) fn later_axes(&self) -> usize {
        self.shape.len() - self.axes.end
    }
}

impl Tracer {
    pub(super) fn unknown_length(&self) -> AdmissionError {
        self.unsupported(
            "on `x[mask]`, whose length depends on the data; reduce it, assign it through the same mask, or use `where`",
        )
    }

    pub(super) fn select(&self, values: Tensor<'_>, mask: Mask) -> Object {
        Object::Selection(Arc::new(Selection { values: self.new_array(values, Class::Writable), mask }))
    }

    /// Calls an elementwise function. If some operands are selections, its result is one.
    pub(super) fn elementwise(
        &self,
        operands: &[Object],
        function: impl FnOnce(&[Object]) -> Result<Object>,
    ) -> Result<Object> {
        let first = operands.iter().find_map(|it| if let Object::Selection(it) = it { Some(it) } else { None });
        let Some(Selection { mask, .. }) = first.map(|first| &**first) else { return function(operands) };
        let whole = operands.iter().map(|operand| self.beside_mask(operand, mask));
        let requirements = self.graph.borrow().program.requirements.len();
        let result = self.tensor(&function(&whole.collect::<Result<SmallVec<[_; 3]>>>()?)?)?;
        self.excuse_unselected(requirements, mask);
        if result.shape() != mask.shape {
            return Err(self.unknown_length());
        }
        Ok(self.select(result, mask.clone()))
    }

    /// An object that is combined with the elements that `mask` selects, as one that can be combined with them all.
    pub(super) fn beside_mask(&self, object: &Object, mask: &Mask) -> Result<Object> {
        match object {
            Object::Selection(selection) if selection.mask == *mask => Ok(Object::Array(selection.values.clone())),
            Object::Selection(_) => Err(self.unsupported("on selections by different masks")),
            Object::Array(_) | Object::Sequence(_) | Object::Range(_) => {
                let shape = self.operand(object)?.shape();
                let earlier = &shape[..shape.len().saturating_sub(mask.later_axes())];
                let lines_up = earlier.len() <= mask.axes.start + 1 && earlier.iter().all(|&extent| extent == 1);
                if lines_up { Ok(object.clone()) } else { Err(self.unknown_length()) }
            }
            _ => Ok(object.clone()),
        }
    }

    /// Lets the requirements from `first` on hold wherever nothing is selected.
    fn excuse_unselected(&self, first: usize, mask: &Mask) {
        let added = self.graph.borrow_mut().program.requirements.split_off(first);
        for requirement in added {
            let holds = self.real(requirement.holds);
            let holds = if holds.rank() == 0 { holds } else { holds | !self.real(mask.keeps) };
            holds.require(self.real(requirement.subject), &requirement.fault);
        }
    }

    /// The selected elements in their places, and zero in the others.
    pub(super) fn zero_elsewhere(&self, selection: &Selection) -> Result<Tensor<'_>> {
        let keeps = self.real(selection.mask.keeps);
        Ok(self.read(&selection.values)?.map(|part| keeps.choose(part, 0.0)))
    }
}
