//! A compiled step: writes aside, then swaps.

use std::ops::Range;

use smallvec::SmallVec;
use surestep_cpu::{Pool, Resolution};
use surestep_native::{Kernel, Threads};
use surestep_pointwise::{Argument, Parameter, Plan, Role, RunError, Storage};

use crate::{Array, Runtime, State, StepError, Value};

type List<T> = SmallVec<[T; 16]>;

/// A program compiled by [`Runtime::compile`], with the buffers that it writes aside.
#[derive(Debug)]
pub struct Step {
    runtime: Runtime,
    kernel: Kernel,
    /// The outputs that depend on no array.
    singles: Option<Plan>,
    /// A value for each output of the kernel, and then for each single one.
    aside: Vec<Value>,
}

struct InPool<'a>(&'a Pool);

impl Threads for InPool<'_> {
    fn share(&self, parts: usize, ns_per_part: f64, work: &(dyn Fn(Range<usize>) + Sync)) {
        self.0.for_each_range(parts, ns_per_part, work);
    }
}

impl Step {
    pub(crate) fn new(runtime: Runtime, kernel: Kernel, singles: Option<Plan>) -> Self {
        let aside = outputs(&kernel, &singles).map(placeholder).collect();
        Self { runtime, kernel, singles, aside }
    }

    /// Replaces every output in `state`, or leaves `state` bit for bit as it was.
    ///
    /// The replaced arrays become the next run's buffers, so repeating a step allocates no array.
    ///
    /// # Errors
    /// [`StepError::Refused`] for a nonfinite value. Also if shapes differ, a value is missing or of another kind than
    /// at compile time, memory is short, or no domain can be chosen.
    pub fn run(&mut self, state: &mut State) -> Result<(), StepError> {
        self.write_aside(state)?;
        self.publish(state);
        Ok(())
    }

    /// Like [`run`](Self::run), but publishes into another state.
    ///
    /// # Errors
    /// As for [`run`](Self::run).
    pub fn run_into(&mut self, inputs: &State, outputs: &mut State) -> Result<(), StepError> {
        self.write_aside(inputs)?;
        self.publish(outputs);
        Ok(())
    }

    /// The domain that a run on `state` would use, and why.
    ///
    /// # Errors
    /// If a value is missing, or no domain can be chosen.
    pub fn placement(&self, state: &State) -> Result<Resolution, StepError> {
        Ok(place(&self.runtime, &inputs(self.kernel.plan(), state)?)?.1)
    }

    fn write_aside(&mut self, state: &State) -> Result<(), StepError> {
        let plan = self.kernel.plan();
        let (values, written) = (inputs(plan, state)?, written(plan));
        let (pool, shape) = (place(&self.runtime, &values)?.0, common_shape(plan, &values)?);
        let (arrays, singles) = self.aside.split_at_mut(written.len());
        admit_memory(&self.runtime, &values, shape, written)?;
        for (value, output) in arrays.iter_mut().zip(written) {
            let fits = |array: &Array| {
                (array.shape(), array.storage(), array.domain()) == (shape, output.storage, pool.domain().id())
            };
            if !value.as_array().is_some_and(fits) {
                // The old buffer goes first, so that the two never add up.
                *value = placeholder(output);
                *value = Array::zeroed(pool, shape, output.storage)?.into();
            }
        }
        let outcome = self.kernel.run_aside_on(&InPool(pool), &mut arguments(&values, arrays));
        let Some(plan) = &self.singles else { return Ok(outcome?) };
        singles.iter_mut().zip(self::written(plan)).for_each(|(value, output)| *value = placeholder(output));
        match (plan.interpret(&mut arguments(&inputs(plan, state)?, singles)), outcome) {
            (Err(RunError::Refused(mut first)), Err(RunError::Refused(other))) => {
                first.allowed_by = first.allowed_by.max(other.allowed_by);
                Err(StepError::Refused(first))
            }
            (first, other) => Ok(first.and(other)?),
        }
    }

    fn publish(&mut self, state: &mut State) {
        for (value, output) in self.aside.iter_mut().zip(outputs(&self.kernel, &self.singles)) {
            match state.get_mut(&output.name) {
                Some(old) => std::mem::swap(old, value),
                None => drop(state.set(&output.name, std::mem::replace(value, placeholder(output)))),
            }
        }
    }
}

/// The outputs, which come after all inputs.
fn written(plan: &Plan) -> &[Parameter] {
    let parameters = plan.parameters();
    &parameters[parameters.partition_point(|parameter| parameter.role != Role::Output)..]
}

fn outputs<'a>(kernel: &'a Kernel, singles: &'a Option<Plan>) -> impl Iterator<Item = &'a Parameter> {
    written(kernel.plan()).iter().chain(singles.iter().flat_map(written))
}

fn placeholder(output: &Parameter) -> Value {
    if output.storage == Storage::Bool { false.into() } else { 0.0.into() }
}

fn inputs<'s>(plan: &Plan, state: &'s State) -> Result<List<&'s Value>, StepError> {
    let mut values = List::new();
    for Parameter { name, .. } in plan.parameters().iter().take_while(|parameter| parameter.role != Role::Output) {
        values.push(state.get(name).ok_or_else(|| StepError::Missing(name.clone()))?);
    }
    Ok(values)
}

fn arguments<'a>(inputs: &[&'a Value], outputs: &'a mut [Value]) -> List<Argument<'a>> {
    inputs.iter().map(|value| value.read()).chain(outputs.iter_mut().map(Value::write)).collect()
}

fn place<'r>(runtime: &'r Runtime, inputs: &[&Value]) -> Result<(&'r Pool, Resolution), StepError> {
    runtime.place(&inputs.iter().filter_map(|value| value.as_array()).map(Array::placement).collect::<List<_>>())
}

fn common_shape<'s>(plan: &Plan, inputs: &[&'s Value]) -> Result<&'s [usize], StepError> {
    let named = plan.parameters().iter().zip(inputs);
    let mut shapes = named.filter_map(|(parameter, value)| Some((&parameter.name, value.as_array()?.shape())));
    let Some((first, shape)) = shapes.next() else { return Ok(&[]) };
    shapes.find(|(_, other)| *other != shape).map_or(Ok(shape), |(other, other_shape)| {
        let (first, other) = (first.clone(), other.clone());
        Err(StepError::Shapes { first, first_shape: shape.into(), other, other_shape: other_shape.into() })
    })
}

fn admit_memory(runtime: &Runtime, inputs: &[&Value], shape: &[usize], outputs: &[Parameter]) -> Result<(), StepError> {
    let len = shape.iter().fold(1_u64, |len, &extent| len.saturating_mul(extent as u64));
    let outputs = len.saturating_mul(outputs.iter().map(|output| output.storage.width() as u64).sum());
    let inputs: u64 = inputs.iter().filter_map(|value| value.as_array()).map(|array| array.bytes() as u64).sum();
    let limit = runtime.memory_limit();
    if inputs.saturating_add(outputs) > limit { Err(StepError::OverLimit { inputs, outputs, limit }) } else { Ok(()) }
}
