//! Assignments to small parts of large arrays, at the cost of those parts.
//!
//! For `x[3] = 2*x[2]`, the whole plan writes a new `x` aside and swaps it in. Where the state owns `x`, a second plan
//! writes only `2*x[2]` aside, as a *patch*, which is copied into `x` once the step has passed.
//!
//! The verdict is that of the whole plan. Each element of the new `x` comes from the old one, which must be known to be
//! finite, or from a patch, which is checked. If a patch fails the whole program decides, since a later one may hide it.

mod apply;
mod find;
mod reads;

use surestep_ir::typed::ValueId;
use surestep_ir::{Layout, Nonfinite, Storage};
use surestep_plan as plan;

use self::find::{Site, patches_of};
use super::aside::Kept;
use crate::binding::{Binding, Port};
use crate::execute::List;
use crate::prepared::{Failure, Prepared};
use crate::state::Key;
use crate::value::Form;
use crate::{Runtime, State, StepError, Value};

/// An output that is patched.
#[derive(Debug)]
struct Target {
    key: Key,
    /// Where each patch goes, in order.
    sites: Vec<Site>,
}

/// The second plan. Its outputs are those that are written whole, and then each patch, followed by any indices of it.
#[derive(Debug)]
pub(super) struct Patching {
    pub(super) prepared: Prepared,
    whole_outputs: usize,
    targets: Vec<Target>,
}

impl Patching {
    /// `None` if no output is worth patching.
    pub(super) fn new(runtime: &Runtime, whole: &Binding) -> Result<Option<Box<Self>>, StepError> {
        let patches: List<_> = (0..whole.outputs.len()).map(|output| patches_of(whole, output)).collect();
        if patches.iter().all(Option::is_none) {
            return Ok(None);
        }
        let mut binding = Binding { outputs: vec![], planned_outputs: vec![], ..whole.clone() };
        for (output, _) in patches.iter().enumerate().filter(|(_, patches)| patches.is_none()) {
            binding.outputs.push(whole.outputs[output].clone());
            binding.planned_outputs.push(whole.planned_outputs[output].clone());
        }
        let (whole_outputs, mut targets) = (binding.outputs.len(), vec![]);
        for (Port { key, form }, patches) in whole.outputs.iter().zip(patches) {
            let Some(patches) = patches else { continue };
            let mut sites = vec![];
            for patch in patches {
                add_output(&mut binding, key, &patch.parts, form.storage);
                for &index in &patch.indices {
                    add_output(&mut binding, key, &[index], Storage::I64);
                }
                sites.push(patch.site);
            }
            targets.push(Target { key: key.clone(), sites });
        }
        let (program, ids) = reads::rewritten(&binding.program);
        binding.program = program;
        for part in binding.planned_outputs.iter_mut().flat_map(|output| &mut output.parts) {
            *part = ids[part.index()];
        }
        Ok(Some(Box::new(Self { prepared: Prepared::new(runtime, binding)?, whole_outputs, targets })))
    }

    /// Whether `state` owns each target in row-major order, and nothing in one would fail the step.
    pub(super) fn suits(&mut self, state: &State<'_>) -> bool {
        let is_checked = self.prepared.binding.nonfinite != Nonfinite::Allow;
        self.targets.iter_mut().all(|target| match state.find(&mut target.key) {
            Some(Value::Array(array)) => array.layout.as_range().is_some() && (!is_checked || array.is_finite()),
            _ => false,
        })
    }

    /// Runs the step on a state that [suits](Self::suits) it, and publishes.
    pub(super) fn run(
        &mut self,
        runtime: &Runtime,
        buffers: &mut Kept<'_>,
        state: &mut State<'_>,
    ) -> Result<(), Failure> {
        let mut inputs = List::new();
        let has_forms = self.prepared.find_inputs(state, &mut inputs);
        assert!(has_forms, "both plans are for the same inputs");
        self.prepared.write_aside(runtime, buffers, &inputs, &[])?;
        drop(inputs);
        self.prepared.publish(&mut buffers.aside[..self.whole_outputs], state);
        let is_checked = self.prepared.binding.nonfinite != Nonfinite::Allow;
        let mut rest = &buffers.aside[self.whole_outputs..];
        for Target { key, sites } in &mut self.targets {
            let Some(Value::Array(array)) = state.find_mut(key) else { unreachable!("the state suits the step") };
            for site in sites {
                let (own, later) = rest.split_at(1 + site.index_count());
                apply::apply(array, site, &own[0], &own[1..]);
                rest = later;
            }
            array.set_known_finite(is_checked);
        }
        Ok(())
    }
}

fn add_output(binding: &mut Binding, key: &Key, parts: &[ValueId], storage: Storage) {
    let form = Form::in_memory(Layout::row_major(&binding.program[parts[0]].shape), storage);
    // Admission needs a name for each buffer.
    let key = Key::new(&format!("{}, patch {}", key.name, binding.outputs.len()));
    binding.outputs.push(Port { key, form });
    binding.planned_outputs.push(plan::Output::checked(parts, storage));
}
