//! The operations that wait for a plan, in relative form, beside what their names are bound to.

use crate::bindings::Bindings;
use crate::relative::{Entry, Header, Sequence};
use crate::{Call, Error, Operand, Operation, Operations, Tensor, TensorId};

pub(crate) struct Queue<O: Operation> {
    pub(crate) sequence: Sequence<O>,
    pub(crate) bindings: Bindings<O::Element>,
    pub(crate) scalars: Vec<O::Scalar>,
    /// One an operation; `None` for a drop.
    pub(crate) payloads: Vec<Option<O::Payload>>,
    /// Scratch space for renumbering: the id and the extents of each operand that stays.
    carried_ids: Vec<TensorId>,
    carried_extents: Vec<usize>,
}

impl<O: Operation> Queue<O> {
    pub(crate) fn new() -> Self {
        Self {
            sequence: Sequence::new(),
            bindings: Bindings::new(),
            scalars: Vec::new(),
            payloads: Vec::new(),
            carried_ids: Vec::new(),
            carried_extents: Vec::new(),
        }
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.sequence.entries.len()
    }

    #[inline]
    pub(crate) fn operations(&self) -> Operations<'_, O> {
        self.sequence.view()
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, call: Call<'_, O>) -> Result<(), Error> {
        let (first_operand, first_scalar) = (self.sequence.operands.len(), self.scalars.len());
        for input in call.inputs {
            self.push_operand(&input.tensor, input.last_use)?;
        }
        for result in call.results {
            self.push_operand(result, false)?;
        }
        for &scalar in call.scalars {
            self.scalars.push(scalar);
        }
        let scalars = first_scalar..first_scalar + call.scalars.len();
        let operands = first_operand..first_operand + call.inputs.len() + call.results.len();
        let header = Header { kind: Some(call.kind), inputs: call.inputs.len(), scalars };
        self.sequence.entries.push(Entry { header, operands });
        self.payloads.push(Some(call.payload));
        Ok(())
    }

    #[inline(always)]
    fn push_operand(&mut self, tensor: &Tensor<'_, O::Element>, last_use: bool) -> Result<(), Error> {
        match self.bindings.bind(tensor) {
            Ok(name) => {
                self.sequence.operands.push(Operand::new(name, last_use));
                Ok(())
            }
            Err(refusal) => {
                self.truncate(self.len());
                Err(refusal.of(tensor))
            }
        }
    }

    /// Queues the drop if a queued operation names the tensor, and says whether one does.
    #[inline]
    pub(crate) fn push_drop(&mut self, id: TensorId) -> bool {
        let Ok(binding) = self.bindings.find(id) else { return false };
        let (operand, scalar) = (self.sequence.operands.len(), self.scalars.len());
        self.sequence.operands.push(Operand::new(binding.name, true));
        let header = Header { kind: None, inputs: 1, scalars: scalar..scalar };
        self.sequence.entries.push(Entry { header, operands: operand..operand + 1 });
        self.payloads.push(None);
        true
    }

    #[inline]
    pub(crate) fn clear(&mut self) {
        self.sequence.entries.clear();
        self.sequence.operands.clear();
        self.bindings.clear();
        self.scalars.clear();
        self.payloads.clear();
    }

    /// Keeps the first `count` operations, and nothing of one that was only partly pushed.
    #[cold]
    pub(crate) fn truncate(&mut self, count: usize) {
        let (operands, scalars) = self.ends(count);
        self.sequence.entries.truncate(count);
        self.sequence.operands.truncate(operands);
        self.scalars.truncate(scalars);
        self.payloads.truncate(count);
        self.renumber();
    }

    /// Removes the first `count` operations, and numbers the rest from zero.
    #[inline]
    pub(crate) fn consume(&mut self, count: usize) {
        if count == self.len() {
            return self.clear();
        }
        let (operands, scalars) = self.ends(count);
        self.sequence.entries.drain(..count);
        self.sequence.operands.drain(..operands);
        self.scalars.drain(..scalars);
        self.payloads.drain(..count);
        for entry in &mut self.sequence.entries {
            entry.operands = entry.operands.start - operands..entry.operands.end - operands;
            entry.header.scalars = entry.header.scalars.start - scalars..entry.header.scalars.end - scalars;
        }
        self.renumber();
    }

    /// How many operands and scalars the first `count` operations have.
    fn ends(&self, count: usize) -> (usize, usize) {
        self.sequence.entries[..count].last().map_or((0, 0), |entry| (entry.operands.end, entry.header.scalars.end))
    }

    fn renumber(&mut self) {
        self.carried_ids.clear();
        self.carried_extents.clear();
        for operand in &self.sequence.operands {
            let binding = &self.bindings.tensors[operand.tensor().index()];
            self.carried_ids.push(binding.id);
            for &extent in binding.shape(&self.bindings.extents) {
                self.carried_extents.push(extent);
            }
        }
        self.bindings.clear();
        let mut extents = self.carried_extents.as_slice();
        for (operand, &id) in self.sequence.operands.iter_mut().zip(&self.carried_ids) {
            let shape;
            (shape, extents) = extents.split_at(operand.tensor().rank());
            let name = self.bindings.bind(&Tensor { id, shape, element: operand.tensor().element() });
            *operand = Operand::new(name.expect("it was bound once, among more tensors"), operand.is_last_use());
        }
    }
}
