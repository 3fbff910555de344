//! A step on a device, for inputs of one form.

use surestep_cuda::{Argument, Executable, TARGET};
use surestep_float::isolate_callback;
use surestep_ir::{Layout, Part, Scalar, Storage};
use surestep_plan::{self as plan, Request};

use super::array::uploaded;
use super::books::Buffer;
use super::{Device, DeviceArray};
use crate::binding::{Binding, Port};
use crate::execute::List;
use crate::explain::{Explanation, PassKind, reports};
use crate::memory::{Buffers, admit};
use crate::prepared::Prepared;
use crate::value::{Elements, Form};
use crate::{Runtime, Sink, State, StepError, Value};

#[derive(Debug)]
pub(crate) struct DevicePlan {
    device: Device,
    executable: Executable,
    /// The positions of the inputs that each run uploads.
    uploads: Vec<usize>,
    /// The bytes of each of those, then of each output, and then of the arena.
    sizes: Vec<usize>,
}

fn output_bytes(form: &Form) -> usize {
    form.layout.len().saturating_mul(form.storage.width())
}

impl DevicePlan {
    pub(crate) fn new(device: &Device, binding: &Binding) -> Result<Self, StepError> {
        let (mut inputs, mut values, mut uploads, mut sizes) = (vec![], vec![], vec![], vec![]);
        let mut resident = 0_u64;
        for (position, Port { form, .. }) in binding.inputs.iter().enumerate() {
            let mut layout = form.layout.clone();
            if form.is_on_device {
                resident = resident.saturating_add(form.bytes() as u64);
            } else if is_passed_as_value(form) {
                values.push(position);
                layout.offset = 0;
            } else {
                let bytes;
                (layout, bytes) = uploaded(form);
                uploads.push(position);
                sizes.push(bytes);
            }
            inputs.push(plan::Input { layout, storage: form.storage, is_streamed: false });
        }
        sizes.extend(binding.outputs.iter().map(|port| output_bytes(&port.form)));
        let outputs: Vec<_> =
            binding.planned_outputs.iter().map(|own| plan::Output { is_streamed: false, ..own.clone() }).collect();

        let taken = sizes.iter().map(|&bytes| bytes as u64).fold(resident, u64::saturating_add);
        let request = Request { inputs: &inputs, outputs: &outputs, ..binding.request() };
        let schedule = request.plan_grid(&TARGET, device.memory_limit().saturating_sub(taken))?;
        sizes.push(schedule.arena_bytes().try_into().unwrap_or(usize::MAX));
        let executable = Executable::new(&device.0.gpu, schedule, values)?;
        Ok(Self { device: device.clone(), executable, uploads, sizes })
    }

    /// What the buffer at a position in [`sizes`](Self::sizes) is for.
    fn name(&self, binding: &Binding, position: usize) -> String {
        match position.checked_sub(self.uploads.len()).map(|output| binding.outputs.get(output)) {
            None => format!("input `{}`", binding.inputs[self.uploads[position]].key.name),
            Some(Some(output)) => format!("output `{}`", output.key.name),
            Some(None) => "the arena of intermediates".to_owned(),
        }
    }

    /// Runs the step on inputs of its forms. If it passes, that fills [`Buffers::aside`] and the sinks. If not, the host's
    /// plan for the same step finds out why.
    pub(crate) fn write_aside(
        &mut self,
        (runtime, prepared): (&Runtime, &mut Prepared),
        buffers: &mut Buffers,
        state: &State<'_>,
        sinks: &[&dyn Sink],
    ) -> Result<(), StepError> {
        let find = |port: &mut Port| state.find(&mut port.key).expect("the inputs have been found");
        let inputs: List<_> = prepared.binding.inputs.iter_mut().map(find).collect();
        let Some(outputs) = self.run(&prepared.binding, &inputs)? else {
            return Err(diagnose(runtime, prepared, buffers, &inputs).unwrap_or_else(|error| error));
        };
        let (mut values, mut sinks) = (List::new(), sinks.iter());
        for (buffer, port) in outputs.into_iter().zip(&prepared.binding.outputs) {
            let sink = if port.form.is_streamed { sinks.next().copied() } else { None };
            values.push(deliver(buffer, port, sink)?);
        }
        buffers.aside.clear();
        buffers.aside.extend(values);
        Ok(())
    }

    /// The outputs, if the step passes. All its memory is admitted before anything moves or runs.
    fn run(&mut self, binding: &Binding, inputs: &[&Value<'_>]) -> Result<Option<List<Buffer>>, StepError> {
        let mut buffers = self.device.buffers(&self.sizes, |position| self.name(binding, position))?;
        let mut arena = buffers.pop().expect("the arena is the last");
        let mut outputs: List<_> = buffers.drain(self.uploads.len()..).collect();
        for (buffer, &position) in buffers.iter_mut().zip(&self.uploads) {
            let Port { key, form } = &binding.inputs[position];
            buffer.fill(&key.name, form, inputs[position].read())?;
        }

        let (mut arguments, mut uploaded) = (List::new(), buffers.iter());
        for (value, Port { key, form }) in inputs.iter().zip(&binding.inputs) {
            arguments.push(match value.device_array() {
                Some(array) => Argument::Memory(self.device.own(array)?.memory()),
                None if is_passed_as_value(form) => {
                    Argument::Value(bits(&key.name, &form.layout, value.read(), form.storage)?)
                }
                None => Argument::Memory(uploaded.next().expect("it was uploaded above").memory()),
            });
        }
        let mut memories: List<_> = outputs.iter_mut().map(Buffer::memory_mut).collect();
        let has_passed = self.executable.run(&arguments, &mut memories, arena.memory_mut())?;
        drop(memories);
        Ok(has_passed.then_some(outputs))
    }

    /// How much each run reads from sources and writes to sinks.
    pub(crate) fn streamed_bytes(binding: &Binding) -> u64 {
        let streamed = binding.inputs.iter().chain(&binding.outputs).filter(|port| port.form.is_streamed);
        streamed.map(|port| output_bytes(&port.form) as u64).fold(0, u64::saturating_add)
    }

    /// Replaces what an explanation says of the host's plan.
    pub(crate) fn explain(&self, binding: &Binding, host: Explanation) -> Explanation {
        let (schedule, sum) = (self.executable.schedule(), |sizes: &[usize]| {
            sizes.iter().map(|&bytes| bytes as u64).fold(0, u64::saturating_add)
        });
        let passes = reports(schedule.passes(), |kernel| (&kernel.summaries, kernel.stored));
        let (uploads, outputs) = self.sizes[..self.sizes.len() - 1].split_at(self.uploads.len());
        let resident: List<_> =
            binding.inputs.iter().filter(|port| port.form.is_on_device).map(|port| port.form.bytes()).collect();
        let admitted =
            self.device.admit(self.device.memory_in_use(), &self.sizes, |position| self.name(binding, position));
        Explanation {
            kernels: passes.iter().filter(|pass| pass.kind == PassKind::Kernel).count(),
            passes,
            input_bytes: sum(uploads).saturating_add(sum(&resident)),
            output_bytes: sum(outputs),
            arena_bytes: schedule.arena_bytes(),
            scratch_bytes: 0,
            peak_bytes: sum(&self.sizes).saturating_add(sum(&resident)),
            streamed_bytes: Self::streamed_bytes(binding),
            limit_bytes: self.device.memory_limit(),
            refusal: admitted.err().map(|error| error.to_string()),
            device: Some(self.device.properties().name.clone()),
            ..host
        }
    }
}

/// A single value of the host's goes with each launch.
fn is_passed_as_value(form: &Form) -> bool {
    form.layout.len() == 1
}

fn bits(name: &str, layout: &Layout, elements: Elements<'_>, storage: Storage) -> Result<[u64; 2], StepError> {
    let mut bits = [0; 2];
    for &part in storage.parts() {
        let scalar = elements.get(layout, 0, part).map_err(|source| StepError::Io { name: name.to_owned(), source })?;
        bits[part as usize] = scalar.bits;
    }
    Ok(bits)
}

/// The value to publish for an output that has passed. That of a streamed one means nothing.
fn deliver(buffer: Buffer, Port { key, form }: &Port, sink: Option<&dyn Sink>) -> Result<Value<'static>, StepError> {
    if let Some(sink) = sink {
        let failed = |source| StepError::Io { name: key.name.clone(), source };
        buffer.download_to(|offset, bytes| isolate_callback(|| sink.write_at(offset as u64, bytes)).map_err(failed))?;
        return Ok(Value::Number(0.0));
    }
    let Some(mut number) = Value::zero(form.storage).filter(|_| form.is_weak) else {
        return Ok(DeviceArray::new(buffer, form.layout.clone(), form.storage).into());
    };
    let bytes = &mut [0; size_of::<[f64; 2]>()][..form.storage.width()];
    buffer.download(0, bytes)?;
    let set = |&part: &Part| number.write().set_scalar(0, part, Scalar::read(form.storage, bytes, part));
    form.storage.parts().iter().for_each(set);
    Ok(number)
}

/// Why a step was refused, from copies of its inputs on the host.
#[cold]
fn diagnose(
    runtime: &Runtime,
    prepared: &mut Prepared,
    buffers: &mut Buffers,
    inputs: &[&Value<'_>],
) -> Result<StepError, StepError> {
    let bytes = inputs.iter().filter_map(|value| value.device_array()).map(|array| array.memory().bytes() as u64).sum();
    admit(
        [("the inputs, to find out why the step was refused".to_owned(), bytes)].into_iter(),
        runtime.memory_limit(),
    )?;
    let mut copies = List::new();
    for value in inputs {
        copies.push(value.device_array().map(|array| runtime.download(array)).transpose()?.map(Value::from));
    }
    let elements: List<_> =
        copies.iter().zip(inputs).map(|(copy, &value)| copy.as_ref().unwrap_or(value).read()).collect();
    Ok(prepared.diagnose(runtime, buffers, &elements))
}
