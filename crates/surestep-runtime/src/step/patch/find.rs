//! Finds the outputs that are an input of the same name, with a few elements replaced.

use smallvec::SmallVec;
use surestep_ir::typed::{Kind, Repeats, TypedProgram, ValueId};
use surestep_ir::{IndexMap, Part, Shape, count};

use crate::binding::Binding;

/// A smaller array is copied in about the time that a second plan takes to run.
const LEAST_ELEMENTS: usize = 1 << 12;
/// Patches are written twice, the second time by one thread. So they may cover one element in this many.
pub(super) const SPARSENESS: usize = 8;
/// Each patch is an output of its own.
pub(super) const MOST_PATCHES: usize = 64;

/// Where the elements of a patch go.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Site {
    /// As for [`Kind::Update`].
    View(IndexMap),
    /// As for a [`Kind::Scatter`] along these axes.
    Indexed(Shape),
}

impl Site {
    pub(super) fn index_count(&self) -> usize {
        if let Self::Indexed(axes) = self { axes.len() } else { 0 }
    }
}

pub(super) struct Patch {
    pub(super) site: Site,
    /// The new elements, or their real and imaginary parts.
    pub(super) parts: SmallVec<[ValueId; 2]>,
    pub(super) indices: Vec<ValueId>,
}

/// The patches that make an output of its input, in order, if they are worth a plan.
pub(super) fn patches_of(binding: &Binding, output: usize) -> Option<Vec<Patch>> {
    let (port, program) = (&binding.outputs[output], &binding.program);
    if port.form.layout.len() < LEAST_ELEMENTS || port.form.is_streamed {
        return None;
    }
    let (mut values, mut patches) = (binding.planned_outputs[output].parts.clone(), vec![]);
    while let Some(patch) = last_patch(program, &mut values) {
        patches.push(patch);
    }
    let Kind::Input(position, _) = program[values[0]].kind else { return None };
    let input = &binding.inputs[position];
    let is_own_part = |(&value, part): (&ValueId, Part)| matches!(program[value].kind, Kind::Input(own, own_part) if (own, own_part) == (position, part));
    let is_same_array = input.key.name == port.key.name
        && input.form.storage == port.form.storage
        && values.iter().zip(Part::BOTH).all(is_own_part);
    let patched = patches.iter().map(|patch| count(&program[patch.parts[0]].shape)).fold(0, usize::saturating_add);
    let is_sparse = (1..=MOST_PATCHES).contains(&patches.len()) && patched <= port.form.layout.len() / SPARSENESS;
    patches.reverse();
    (is_same_array && is_sparse).then_some(patches)
}

/// The store that made `values`, if it is the same for each part. They then become what it stored into.
fn last_patch(program: &TypedProgram, values: &mut SmallVec<[ValueId; 2]>) -> Option<Patch> {
    let (mut patch, mut bases) = (None::<Patch>, SmallVec::new());
    for &value in values.iter() {
        let (site, operands) = match &program[value].kind {
            Kind::Update(map, operands) => (Site::View(map.clone()), &operands[..]),
            Kind::Scatter(Repeats::Replace, axes, operands) => (Site::Indexed(axes.clone()), &operands[..]),
            _ => return None,
        };
        let indices = &operands[2..];
        let patch =
            patch.get_or_insert_with(|| Patch { site: site.clone(), parts: SmallVec::new(), indices: indices.into() });
        patch.parts.push(operands[1]);
        if patch.site != site || patch.indices != indices || program[patch.parts[0]].shape != program[operands[1]].shape
        {
            return None;
        }
        bases.push(operands[0]);
    }
    *values = bases;
    patch
}
