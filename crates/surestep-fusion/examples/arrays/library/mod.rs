//! Arrays whose operators only record, and the device that runs what the stream decides.

pub(crate) mod fuser;
pub(crate) mod kernel;
pub(crate) mod operation;

use std::cell::{Cell, RefCell};
use std::ops::{Add, Mul};
use std::rc::Rc;

use surestep_fusion::{Call, Execution, Input, Release, Statistics, Stream, Tensor, TensorId};

use kernel::Memory;
use operation::{Buffer, Op};

#[derive(Clone)]
pub(crate) struct Device(pub(crate) Rc<RefCell<State>>);

pub(crate) struct State {
    pub(crate) stream: Stream<Op>,
    pub(crate) executor: Executor,
    next_id: u64,
}

#[derive(Default)]
pub(crate) struct Executor {
    pub(crate) memory: Memory,
    /// The explanation of each plan run.
    runs: Vec<String>,
}

impl Executor {
    fn run(&mut self, execution: Execution<'_, Op>) {
        self.runs.push(execution.to_string());
        kernel::run(&execution, &mut self.memory);
    }
}

impl Default for Device {
    fn default() -> Self {
        Self::new(Stream::default().with_fuser(fuser::Pointwise::default()))
    }
}

impl Device {
    pub(crate) fn new(stream: Stream<Op>) -> Self {
        Self(Rc::new(RefCell::new(State { stream, executor: Executor::default(), next_id: 0 })))
    }

    /// An array with `value(index)` at each row-major index.
    pub(crate) fn array(&self, shape: &[usize], value: impl FnMut(usize) -> f64) -> Array {
        let array = self.handle(shape.to_vec());
        self.0.borrow_mut().executor.memory.insert(array.0.id, Buffer::new(shape, value));
        array
    }

    pub(crate) fn sync(&self) {
        let State { stream, executor, .. } = &mut *self.0.borrow_mut();
        stream.sync(|execution| executor.run(execution)).expect("the fuser is sound");
    }

    pub(crate) fn take_runs(&self) -> Vec<String> {
        std::mem::take(&mut self.0.borrow_mut().executor.runs)
    }

    pub(crate) fn statistics(&self) -> Statistics {
        self.0.borrow().stream.statistics()
    }

    fn handle(&self, shape: Vec<usize>) -> Array {
        let mut state = self.0.borrow_mut();
        state.next_id += 1;
        Array(Rc::new(Handle { device: self.clone(), id: TensorId(state.next_id), shape, consumed: Cell::new(false) }))
    }
}

/// Operators take arrays by value. Clone one to keep it.
#[derive(Clone)]
pub(crate) struct Array(Rc<Handle>);

struct Handle {
    device: Device,
    id: TensorId,
    shape: Vec<usize>,
    /// An operation took the last handle, so no drop is to be recorded.
    consumed: Cell<bool>,
}

impl Array {
    /// Panics if the shapes do not suit the operation.
    pub(crate) fn apply(kind: Op, arguments: &[Self], scalars: &[f64]) -> Self {
        let device = &arguments[0].0.device;
        let shapes: Vec<_> = arguments.iter().map(|argument| argument.0.shape.as_slice()).collect();
        let result = device.handle(kind.result_shape(&shapes).expect("the shapes suit the operation"));
        let inputs: Vec<_> = arguments.iter().map(Self::consume).collect();
        let call = Call { kind, inputs: &inputs, results: &[result.tensor()], scalars, payload: () };
        let State { stream, executor, .. } = &mut *device.0.borrow_mut();
        stream.record(call, |execution| executor.run(execution)).expect("handles keep ids and uses straight");
        result
    }

    pub(crate) fn exp(self) -> Self {
        Self::apply(Op::Exp, &[self], &[])
    }

    pub(crate) fn log(self) -> Self {
        Self::apply(Op::Log, &[self], &[])
    }

    pub(crate) fn sum(self, axis: usize) -> Self {
        Self::apply(Op::Sum { axis }, &[self], &[])
    }

    pub(crate) fn transpose(self) -> Self {
        Self::apply(Op::Transpose, &[self], &[])
    }

    pub(crate) fn values(&self) -> Vec<f64> {
        self.0.device.sync();
        self.0.device.0.borrow().executor.memory[&self.0.id].values.clone()
    }

    fn tensor(&self) -> Tensor<'_, ()> {
        Tensor { id: self.0.id, shape: &self.0.shape, element: () }
    }

    fn consume(&self) -> Input<'_, ()> {
        let last_use = Rc::strong_count(&self.0) == 1;
        self.0.consumed.set(last_use);
        Input { tensor: self.tensor(), last_use }
    }
}

impl Add for Array {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self::apply(Op::Add, &[self, other], &[])
    }
}

impl Mul<f64> for Array {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        Self::apply(Op::Scale, &[self], &[factor])
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        if self.consumed.get() || std::thread::panicking() {
            return;
        }
        let State { stream, executor, .. } = &mut *self.device.0.borrow_mut();
        let release = stream.drop_tensor(self.id, |execution| executor.run(execution));
        if release.expect("a handle is dropped once") == Release::Now {
            executor.memory.remove(&self.id);
        }
    }
}
