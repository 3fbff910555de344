//! Fuses pointwise operations that always have the same shape, also across other operations.

use std::collections::{BTreeMap, HashSet};

use surestep_fusion::{Equalities, Extent, Fuser, Group, Kernel, Operations, RelativeOperation, Status};

use super::kernel::{self, Instruction};
use super::operation::Op;

#[derive(Default)]
pub(crate) struct Pointwise {
    taken: Vec<usize>,
    results: HashSet<usize>,
    equalities: Equalities,
    /// Unfusable operations that need none of the results, and so can run first.
    hoisted: Vec<usize>,
}

impl Fuser<Op> for Pointwise {
    fn name(&self) -> &'static str {
        "pointwise"
    }

    fn reset(&mut self) {
        *self = Self::default();
    }

    fn offer(&mut self, position: usize, operation: RelativeOperation<'_, Op>) -> Status {
        if operation.kind().is_some_and(|kind| kind.pointwise().is_some()) {
            self.taken.push(position);
            self.results.extend(operation.results().map(|result| result.index()));
            self.equalities.broadcast(operation);
        } else if self.taken.is_empty() {
            return Status::Closed("not pointwise");
        } else if operation.inputs().iter().any(|input| self.results.contains(&input.tensor().index())) {
            return Status::Closed("an unfusable operation reads a result");
        } else {
            self.hoisted.push(position);
        }
        Status::Open
    }

    fn propose(&mut self, seen: Operations<'_, Op>) -> Vec<Group> {
        // Broadcasting only adds axes or widens them, so in this order each kernel follows those that it reads.
        let mut kernels = BTreeMap::<_, Vec<_>>::new();
        for &position in &self.taken {
            let result = seen.get(position).and_then(|operation| operation.results().next());
            let shape = self.equalities.shape(result.expect("each operation has a result"));
            let wide_axes = shape.iter().filter(|&&extent| extent != Extent::One).count();
            kernels.entry((shape.len() + wide_axes, shape)).or_default().push(position);
        }
        let hoisted = self.hoisted.iter().copied().map(Group::unfused);
        hoisted.chain(kernels.into_values().map(Group::fused)).collect()
    }

    fn compile(&mut self, body: Operations<'_, Op>, kernel: &Kernel<Op>) -> Vec<Instruction> {
        kernel::compile(body, kernel)
    }
}
