//! The workload on burn-fusion, over a runtime that computes nothing.

use std::sync::atomic::{AtomicU64, Ordering};

use burn_backend::{DType, Device, DeviceId, DeviceOps, DeviceSettings, ExecutionError, Shape};
use burn_fusion::stream::{Context, Operation, OrderedExecution, StreamId};
use burn_fusion::{
    Client, FuserProperties, FuserStatus, FusionRuntime, FusionTensor, NumOperations, OperationFuser, Optimization,
};
use burn_ir::{
    BinaryOpIr, CustomOpIr, FloatOperationIr, HandleContainer, InitOperationIr, NumericOperationIr, OperationIr,
    ScalarIr, ScalarOpIr, TensorId, TensorIr, UnaryOpIr,
};
use burn_std::{BoolDType, FloatDType, IntDType};

use crate::workload::Op;
use crate::{Library, SHAPE};

/// burn makes its fusers on its own thread, from nothing but a device id.
static OFFERS: AtomicU64 = AtomicU64::new(0);

pub(crate) struct BurnLibrary {
    client: Client<NullRuntime>,
    value: Option<FusionTensor<NullRuntime>>,
    addend: FusionTensor<NullRuntime>,
}

impl BurnLibrary {
    /// Each device has a plan store of its own.
    pub(crate) fn new(device: u16) -> Self {
        let client = Client::<NullRuntime>::load(&NullDevice(device));
        let [value, addend] = [(); 2].map(|()| {
            let out = TensorIr::uninit(client.create_empty_handle(), Shape::from(SHAPE.to_vec()), DType::F64);
            submit(&client, out.id, OperationIr::Init(InitOperationIr { out }))
        });
        let mut library = Self { client, value: Some(value), addend };
        library.sync();
        library
    }

    fn apply(&self, kind: Op, value: TensorIr) -> FusionTensor<NullRuntime> {
        let id = self.client.create_empty_handle();
        let numeric = |operation| OperationIr::NumericFloat(DType::F64, operation);
        let float = |operation| OperationIr::Float(DType::F64, operation);
        let operation = match kind {
            Op::Add => {
                numeric(NumericOperationIr::Add(BinaryOpIr::create(value, self.addend.clone().into_ir(), || id)))
            }
            Op::Scale => numeric(NumericOperationIr::MulScalar(ScalarOpIr::create(value, ScalarIr::Float(1.5), || id))),
            Op::Exp => float(FloatOperationIr::Exp(UnaryOpIr::create(value, || id))),
            Op::Opaque => float(FloatOperationIr::Log(UnaryOpIr::create(value, || id))),
            Op::Variant(number) => OperationIr::Custom(CustomOpIr {
                id: number.to_string(),
                outputs: vec![TensorIr::uninit(id, value.shape.clone(), DType::F64)],
                inputs: vec![value],
                scalars: Vec::new(),
            }),
        };
        submit(&self.client, id, operation)
    }
}

fn submit(client: &Client<NullRuntime>, result: TensorId, operation: OperationIr) -> FusionTensor<NullRuntime> {
    client.register(StreamId::current(), operation, Unfused { result }).pop().expect("there is one result")
}

impl Library for BurnLibrary {
    fn step(&mut self, operations: &[Op]) {
        let start = self.value.take().expect("each step leaves a value");
        self.value = Some(operations.iter().fold(start, |value, &kind| self.apply(kind, value.into_ir())));
    }

    fn sync(&mut self) {
        self.client.sync(|| ());
    }

    fn offers(&self) -> u64 {
        OFFERS.load(Ordering::Relaxed)
    }
}

#[derive(Debug)]
struct NullRuntime;

impl FusionRuntime for NullRuntime {
    type OptimizationState = (usize, Option<TensorId>);
    type Optimization = NullKernel;
    type FusionHandle = ();
    type FusionDevice = NullDevice;

    fn fusers(_: NullDevice) -> Vec<Box<dyn OperationFuser<NullKernel>>> {
        vec![Box::<NullFuser>::default()]
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
struct NullDevice(u16);

impl Device for NullDevice {
    fn from_id(id: DeviceId) -> Self {
        Self(id.index_id)
    }

    fn to_id(&self) -> DeviceId {
        DeviceId { type_id: 0, index_id: self.0 }
    }
}

impl DeviceOps for NullDevice {
    fn defaults(&self) -> DeviceSettings {
        DeviceSettings::with_dtypes(FloatDType::F64, IntDType::I64, BoolDType::Native)
    }
}

#[derive(Debug)]
struct Unfused {
    result: TensorId,
}

impl Operation<NullRuntime> for Unfused {
    fn execute(&self, handles: &mut HandleContainer<()>) -> Result<(), ExecutionError> {
        handles.register_handle(self.result, ());
        Ok(())
    }
}

#[derive(Clone, Debug, Default)]
struct NullKernel {
    operations: usize,
    output: Option<TensorId>,
}

impl NumOperations for NullKernel {
    fn len(&self) -> usize {
        self.operations
    }

    fn name(&self) -> &'static str {
        "null"
    }
}

impl Optimization<NullRuntime> for NullKernel {
    fn execute(&mut self, context: &mut Context<()>, _: &OrderedExecution<NullRuntime>) {
        if let Some(output) = self.output {
            context.handles.register_handle(context.tensors[&output].id, ());
        }
    }

    fn to_state(&self) -> (usize, Option<TensorId>) {
        (self.operations, self.output)
    }

    fn from_state(_: &NullDevice, (operations, output): (usize, Option<TensorId>)) -> Self {
        Self { operations, output }
    }
}

/// Takes everything up to the operation that stands for [`Op::Opaque`].
#[derive(Clone, Default)]
struct NullFuser {
    kernel: NullKernel,
    closed: bool,
}

impl OperationFuser<NullKernel> for NullFuser {
    fn fuse(&mut self, operation: &OperationIr) {
        OFFERS.fetch_add(1, Ordering::Relaxed);
        self.closed |= matches!(operation, OperationIr::Float(_, FloatOperationIr::Log(_)) | OperationIr::Init(_));
        if !self.closed {
            self.kernel.operations += 1;
            self.kernel.output = operation.outputs().next().map(|output| output.id);
        }
    }

    fn finish(&mut self) -> NullKernel {
        self.kernel.clone()
    }

    fn reset(&mut self) {
        *self = Self::default();
    }

    fn status(&self) -> FuserStatus {
        if self.closed { FuserStatus::Closed } else { FuserStatus::Open }
    }

    fn properties(&self) -> FuserProperties {
        FuserProperties { score: self.kernel.operations as u64, ready: self.kernel.operations > 0 }
    }

    fn len(&self) -> usize {
        self.kernel.operations
    }

    fn clone_dyn(&self) -> Box<dyn OperationFuser<NullKernel>> {
        Box::new(self.clone())
    }
}
