//! Traces the operations that the stream has matched, as one program.

use std::ops::Range;

use surestep_fusion::{Execution, RelativeOperation};
use surestep_ir::trace::{Object, Traced, Tracer};
use surestep_ir::{AdmissionError, Layout, Nonfinite, Storage};
use surestep_plan as plan;

use super::blocks::Kernels;
use super::calls::{Call, Calls};
use super::graph::{Graph, NodeId};
use super::rounds::{Action, Census, ElementKind};
use super::template::leaves;
use crate::binding::{Binding, Port};
use crate::prepared::Prepared;
use crate::region::Reach;
use crate::state::Key;
use crate::value::Form;
use crate::{Runtime, StepError};

/// A segment as it is about to run.
#[derive(Clone, Copy)]
pub(super) struct Segment<'a, 'e> {
    pub(super) execution: &'a Execution<'e, Action>,
    pub(super) census: &'a Census,
    pub(super) calls: &'a Calls,
}

/// What is stored of a segment's values.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Storing {
    /// Their elements. The run fails unless all pass.
    Clean,
    /// Their elements as they are, each followed by its taint states.
    WithTaint,
}

pub(super) struct Compiled {
    pub(super) kernels: Kernels,
    /// For each node that it reads, the values of the program that make up that input.
    pub(super) input_values: Vec<Range<usize>>,
}

struct Translation<'a> {
    tracer: &'a Tracer,
    inputs: Vec<Port>,
    /// For each value of the segment, by its index in the plan.
    objects: Vec<Object>,
}

impl Segment<'_, '_> {
    /// Each value of the segment, in order.
    pub(super) fn nodes(&self) -> impl Iterator<Item = (NodeId, super::rounds::Use)> {
        self.execution.ids().map(|id| NodeId::new(id.0 as usize)).zip(self.census.values.iter().copied())
    }

    /// Its inputs are each node that it does not make, followed by any taint states of that, and then its numbers. Its
    /// outputs are the nodes that it makes and that something else refers to.
    #[cold]
    pub(super) fn compile(&self, runtime: &Runtime, graph: &Graph, storing: Storing) -> Result<Compiled, StepError> {
        let (tracer, body) = (Tracer::new(runtime.rules.profile), self.execution.plan().body());
        let mut translation =
            Translation { tracer: &tracer, inputs: vec![], objects: vec![Object::None; self.census.values.len()] };
        let mut kinds = vec![(Storage::F64, false); self.census.values.len()];
        for input in body.iter().flat_map(|operation| operation.inputs()) {
            kinds[input.tensor().index()] = input.tensor().element();
        }
        let (mut input_values, mut next_value) = (vec![], 0);
        for (index, (id, _)) in self.nodes().enumerate().filter(|(_, (_, own))| !own.is_made) {
            let node = &graph.nodes[id];
            let mut object = translation.input(&node.layout, kinds[index])?;
            if graph.contents(node.address().block).taint.is_some() {
                let states = translation.input(&node.layout, (Storage::U8, false))?;
                object = tracer.with_taint_states(&object, &states)?;
            }
            let Traced { real, imaginary, .. } = tracer.result(&object, None)?;
            let end = imaginary.map_or(real, |imaginary| imaginary.max(real)).index() + 1;
            input_values.push(std::mem::replace(&mut next_value, end)..end);
            translation.objects[index] = object;
        }
        for (position, operation) in body.iter().enumerate() {
            self.trace(&mut translation, position, operation)?;
        }

        let (mut outputs, mut planned) = (vec![], vec![]);
        for (index, (id, own)) in self.nodes().enumerate() {
            if !own.is_made || graph.nodes[id].references == own.count {
                continue;
            }
            let value = &translation.objects[index];
            let states = if storing == Storing::WithTaint { Some(tracer.taint_states(value)?) } else { None };
            for object in [value].into_iter().chain(&states) {
                let Traced { real, imaginary, storage, shape, .. } = tracer.result(object, None)?;
                let parts: Vec<_> = [real].into_iter().chain(imaginary).collect();
                let key = Key::new(&format!("value {}", outputs.len()));
                outputs.push(Port { key, form: Form::in_memory(Layout::row_major(&shape), storage) });
                planned.push(plan::Output {
                    is_checked: storing == Storing::Clean,
                    ..plan::Output::checked(&parts, storage)
                });
            }
        }
        // Without taint to follow, only what is published is judged, and that is not known yet.
        let nonfinite = if runtime.rules.nonfinite == Nonfinite::Refuse { Nonfinite::Refuse } else { Nonfinite::Allow };
        let inputs = translation.inputs;
        let binding = Binding::of(tracer.finish().program, inputs, outputs, planned, nonfinite);
        Ok(Compiled { kernels: Kernels::new(Prepared::new(runtime, binding)?), input_values })
    }

    fn trace(
        &self,
        translation: &mut Translation<'_>,
        position: usize,
        operation: RelativeOperation<'_, Action>,
    ) -> Result<(), AdmissionError> {
        let tracer = translation.tracer;
        let operands =
            operation.inputs().iter().map(|input| tracer.detached(&translation.objects[input.tensor().index()]));
        let operands = operands.collect::<Result<Vec<_>, _>>()?;
        let window =
            || self.execution.payload(position).and_then(Option::as_ref).expect("a view or a store has a window");
        let results = match *operation.kind().expect("no drop is recorded") {
            Action::Call(call) => translation.call(self.calls.call(call), &operands)?,
            Action::View => {
                let shape = self.execution.shape(operation.results().next().expect("a view has a result"));
                vec![tracer.mapped(&operands[0], &window().source, &window().map, shape)?]
            }
            Action::Store(call) => {
                tracer.at(self.calls.call(call).template.place.clone());
                vec![tracer.updated(&operands[0], &window().source, &window().map, &operands[1])?]
            }
        };
        for (tensor, object) in operation.results().zip(results) {
            translation.objects[tensor.index()] = object;
        }
        Ok(())
    }
}

impl Translation<'_> {
    fn input(&mut self, layout: &Layout, (storage, is_weak): ElementKind) -> Result<Object, AdmissionError> {
        let position = self.inputs.len();
        let layout = Layout::strided(Reach::of(&layout.shape, &layout.strides).before, &layout.shape, &layout.strides);
        let key = Key::new(&format!("value {position}"));
        let input = self.tracer.input(position, &key.name, storage, &layout.shape, is_weak)?;
        self.inputs.push(Port { key, form: Form { is_weak, ..Form::in_memory(layout, storage) } });
        Ok(input)
    }

    /// The values that a call makes.
    fn call(&mut self, call: &Call, arrays: &[Object]) -> Result<Vec<Object>, AdmissionError> {
        self.tracer.at(call.template.place.clone());
        let numbers = call.numbers.iter().map(|&kind| self.input(&Layout::default(), kind));
        let (numbers, mut all) = (numbers.collect::<Result<Vec<_>, _>>()?, vec![]);
        leaves(call.template.trace(self.tracer, arrays, numbers.into_iter())?, &mut all);
        let new = call.new_leaves.iter().map(|&leaf| all[leaf].clone());
        Ok(new.chain(call.changed.map(|array| arrays[array].clone())).collect())
    }
}
