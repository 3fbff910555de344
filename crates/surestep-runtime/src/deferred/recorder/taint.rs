//! Keeps taint from one segment to the next.
//!
//! A compiled step judges only what it publishes, so `t = log(x)` may hold NaNs that a later `where` drops. If a segment
//! ends between the two, `t` goes to memory with a state for each element. That is rare, so a segment first runs as if
//! all its values were published, and only if that fails does it run again with states.

use std::sync::Arc;

use surestep_ir::trace::TaintState;
use surestep_ir::{Part, Storage, ravel, unravel};
use surestep_pointwise::{Nonfinite, Origin, Refusal};

use super::blocks::{Address, BlockId, Blocks, Host, Inputs};
use super::graph::{Source, Taint};
use super::machine::Machine;
use super::segment::{Compiled, Segment, Storing};
use super::window::index_at;
use crate::StepError;
use crate::binding::Binding;
use crate::cache::Slot;
use crate::diagnose::Inquiry;
use crate::prepared::Failure;

/// Following a taint back takes a millisecond or more, and a guarded loop may never need the answer. So after this many,
/// a value takes over the cause of a tainted operand, or else is itself named as the cause.
const MOST_INQUIRIES: u32 = 16;

impl Machine {
    /// Runs a segment again whose clean run has failed. Its outputs have their blocks.
    #[cold]
    pub(super) fn run_with_taint(
        &mut self,
        host: Host<'_>,
        segment: Segment<'_, '_>,
        slot: Slot,
    ) -> Result<(), StepError> {
        self.blocks.taping = None;
        if host.runtime.rules.nonfinite != Nonfinite::Refuse {
            return Err(self.inquire(host, slot, None));
        }
        if self.plans[slot].with_taint.is_none() {
            let compiled =
                surestep_float::with_default_mode(|| segment.compile(host.runtime, &self.graph, Storing::WithTaint))?;
            self.plans[slot].with_taint = Some(compiled);
        }
        let values = std::mem::take(&mut self.wiring.outputs);
        for (&node, &block) in self.outputs.iter().zip(&values) {
            self.wiring.outputs.extend([block, self.blocks.allocate(host, self.graph.nodes[node].layout.len())?]);
        }
        let compiled = self.plans[slot].with_taint.as_mut().expect("it was just compiled");
        match self.blocks.run(host, &mut compiled.kernels, &self.wiring) {
            Ok(()) => {}
            // An index is out of range or tainted, or a requirement is not met.
            Err(Failure::Element) => return Err(self.inquire(host, slot, None)),
            Err(Failure::Other(error)) => return Err(error),
        }
        for (output, &block) in values.iter().enumerate() {
            let states = self.wiring.outputs[2 * output + 1];
            let bytes = self
                .blocks
                .read(Address { block: states, offset: 0 }, self.graph.nodes[self.outputs[output]].layout.len());
            let any = TaintState(bytes.iter().fold(0, |any, state| any | state));
            if any == TaintState::default() {
                self.blocks.free(states);
                continue;
            }
            let is_tainted = Part::BOTH.iter().any(|&part| any.is_tainted(part));
            let cause = if is_tainted { Some(self.cause(host, slot, output, states)) } else { None };
            self.graph.contents_mut(block).taint = Some(Box::new(Taint { states, cause }));
        }
        Ok(())
    }

    /// Where the taint of the first tainted element of an output began.
    fn cause(&mut self, host: Host<'_>, slot: Slot, output: usize, states: BlockId) -> Arc<Refusal> {
        self.inquiries += 1;
        if self.inquiries <= MOST_INQUIRIES
            && let StepError::Refused(refusal) = self.inquire(host, slot, Some(output))
            && refusal.origin != Origin::Infinity
        {
            return refusal.into();
        }
        let mut taints =
            self.inputs.iter().filter_map(|&input| self.graph.contents(self.graph.nodes[input].block?).taint.as_ref());
        if let Some(cause) = taints.find_map(|taint| taint.cause.clone()) {
            return cause;
        }
        let (node, binding) =
            (&self.graph.nodes[self.outputs[output]], &self.plans[slot].clean.kernels.prepared.binding);
        let states = self.blocks.read(Address { block: states, offset: 0 }, node.layout.len());
        let is_tainted = |&state: &u8| Part::BOTH.iter().any(|&part| TaintState(state).is_tainted(part));
        let element = states.iter().position(is_tainted).unwrap_or(0);
        let value =
            self.blocks.number(Address { offset: element * node.storage.width(), ..node.address() }, node.storage);
        let label = binding.program.label_of(binding.planned_outputs[output].parts[0]);
        let index = unravel(element, &node.layout.shape).to_vec();
        Arc::new(Refusal {
            element,
            index: index.clone(),
            name: String::new(),
            origin: made_by(&label.name, node.storage),
            origin_index: index,
            rounds: vec![],
            value: value.scalar(Part::Real).to_f64(),
            place: label.place.clone(),
            allowed_by: Nonfinite::Allow,
        })
    }

    /// Explains why one output of the present segment does not pass, or else why the segment itself does not.
    fn inquire(&self, host: Host<'_>, slot: Slot, output: Option<usize>) -> StepError {
        let Compiled { kernels, input_values } = &self.plans[slot].clean;
        let whole = &kernels.prepared.binding;
        let outputs = Vec::from_iter(output.map(|output| whole.outputs[output].clone()));
        let planned_outputs = Vec::from_iter(output.map(|output| whole.planned_outputs[output].clone()));
        let (binding, mut inputs) = (Binding { outputs, planned_outputs, ..whole.clone() }, Inputs::new());
        Blocks::inputs(&self.blocks.all, kernels, &self.wiring, &mut inputs);
        let free = host.runtime.memory.free();
        let (error, source) = host.pause.around(|| {
            surestep_float::with_default_mode(|| {
                Inquiry::new(host.runtime, host.threads, &binding, &inputs, free).explain_with_source()
            })
        });
        let StepError::Refused(mut refusal) = error else { return error };
        let input = source.and_then(|source| input_values.iter().position(|values| values.contains(&source.index())));
        match input {
            Some(input) => self.follow_into_input(&mut refusal, input),
            // It is one of the numbers.
            None if matches!(refusal.origin, Origin::Input(_)) => refusal.origin = Origin::Literal,
            None => {}
        }
        StepError::Refused(refusal)
    }

    /// Goes on from the element of an input at which a refusal's trace has ended.
    fn follow_into_input(&self, refusal: &mut Refusal, input: usize) {
        let node = &self.graph.nodes[self.inputs[input]];
        let rank = node.layout.shape.len();
        let index = &refusal.origin_index[refusal.origin_index.len().saturating_sub(rank)..];
        let is_inside =
            index.len() == rank && index.iter().zip(&node.layout.shape).all(|(position, extent)| position < extent);
        let position = node.layout.position(if is_inside { ravel(index, &node.layout.shape) } else { 0 });
        self.blame(refusal, node.address().block, position, !matches!(refusal.origin, Origin::Input(_)));
    }

    /// Gives a refusal the origin of the bad element at a position of a block.
    pub(super) fn blame(&self, refusal: &mut Refusal, block: BlockId, position: usize, is_known_tainted: bool) {
        let contents = self.graph.contents(block);
        let has_state = |taint: &&Taint| {
            is_known_tainted || self.blocks.read(Address { block: taint.states, offset: position }, 1)[0] != 0
        };
        if let Some(cause) = contents.taint.as_deref().filter(has_state).and_then(|taint| taint.cause.as_deref()) {
            let Refusal { origin, origin_index, value, place, .. } = cause.clone();
            (refusal.origin, refusal.origin_index, refusal.value, refusal.place) = (origin, origin_index, value, place);
        } else if let Some(Source { name, layout, is_input, place }) = &contents.source {
            refusal.origin = if *is_input { Origin::Input(name.to_string()) } else { Origin::Outer(name.to_string()) };
            refusal.origin_index = index_at(layout, position).unwrap_or_default().to_vec();
            if !is_input {
                refusal.place = place.clone();
            }
        } else {
            refusal.origin = Origin::Outer("an earlier operation".into());
        }
    }
}

fn made_by(function: &str, storage: Storage) -> Origin {
    if storage.part().is_float() {
        Origin::Outer(function.into())
    } else {
        Origin::OuterOverflow(function.into(), storage)
    }
}
