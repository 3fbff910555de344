//! A library that computes nothing, so that only recording and matching cost time.

use std::hint::black_box;

use surestep_fusion::{
    Call, Execution, Fuser, Group, Input, Kernel, Operation, Operations, RelativeOperation, Statistics, Status, Stream,
    Tensor, TensorId,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Op {
    Add,
    Scale,
    Exp,
    /// Fusable, and literal in its number: it makes any count of distinct plans.
    Variant(u32),
    /// Not fusable.
    Opaque,
}

impl Operation for Op {
    type Element = u8;
    type Scalar = f64;
    type Payload = &'static std::panic::Location<'static>;
    type Recipe = ();
}

/// A chain of `length` operations that ends with `tail`.
pub(crate) fn chain(length: usize, tail: &[Op]) -> Vec<Op> {
    [Op::Add, Op::Scale, Op::Exp].into_iter().cycle().take(length - tail.len()).chain(tail.iter().copied()).collect()
}

#[derive(Default)]
struct NullFuser(Vec<usize>);

impl Fuser<Op> for NullFuser {
    fn name(&self) -> &'static str {
        "null"
    }

    fn reset(&mut self) {
        self.0.clear();
    }

    fn offer(&mut self, position: usize, operation: RelativeOperation<'_, Op>) -> Status {
        if operation.kind() == Some(&Op::Opaque) {
            return Status::Closed("opaque");
        }
        self.0.push(position);
        Status::Open
    }

    fn propose(&mut self, _: Operations<'_, Op>) -> Vec<Group> {
        if self.0.is_empty() { Vec::new() } else { vec![Group::fused(self.0.drain(..))] }
    }

    fn compile(&mut self, _: Operations<'_, Op>, _: &Kernel<Op>) {}
}

/// Holds one value, which each operation replaces, and tensor 0, which is what `Add` adds.
pub(crate) struct NullLibrary {
    stream: Stream<Op>,
    value: u64,
    /// Whether a value is dropped after it is read, where otherwise its reader consumes it.
    drops: bool,
}

impl NullLibrary {
    pub(crate) fn new(drops: bool) -> Self {
        Self { stream: Stream::default().with_fuser(NullFuser::default()), value: 1, drops }
    }

    /// Applies the operations in turn. The compiler cannot see the kinds, the rank or the operand counts.
    pub(crate) fn step(&mut self, operations: &[Op], shape: &[usize]) {
        let shape = black_box(shape);
        let tensor = |id| Tensor { id: TensorId(id), shape, element: 0 };
        for &kind in black_box(operations) {
            let value = Input { tensor: tensor(self.value), last_use: !self.drops };
            self.value += 1;
            let call = Call {
                kind,
                inputs: &[value, tensor(0).read()][..1 + usize::from(kind == Op::Add)],
                results: &[tensor(self.value)],
                scalars: &[1.5][..usize::from(kind == Op::Scale)],
                payload: std::panic::Location::caller(),
            };
            self.stream.record(call, run).expect("the operation is valid");
            if self.drops {
                let _ = self.stream.drop_tensor(value.tensor.id, run).expect("it is dropped once");
            }
        }
    }

    pub(crate) fn sync(&mut self) {
        self.stream.sync(run).expect("the proposal is valid");
    }

    pub(crate) fn statistics(&self) -> Statistics {
        self.stream.statistics()
    }
}

/// Looks up what a launch would need.
fn run(execution: Execution<'_, Op>) {
    for kernel in execution.plan().kernels() {
        for tensor in kernel.inputs().iter().map(|input| input.tensor()).chain(kernel.outputs().iter().copied()) {
            black_box((execution.id(tensor), execution.shape(tensor)));
        }
    }
    black_box(execution.scalars());
}
