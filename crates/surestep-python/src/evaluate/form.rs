//! What is known of a result before it is computed.

use surestep::ir::typed::{Kind, TypedProgram};
use surestep::ir::{AdmissionError, Elaborated, Given, Interface, Nonfinite, Program, Shape, Storage, Wanted, count};

/// Below about this many operations on elements, taking the GIL back could cost far more than the work.
const LONG_WORK: usize = 100_000;

#[derive(Clone)]
pub(super) struct Form {
    pub(super) storage: Storage,
    pub(super) shape: Shape,
    /// Whether other threads should run meanwhile.
    pub(super) takes_long: bool,
    /// Whether some values are an error under every policy, as a negative power of an integer is.
    pub(super) has_requirements: bool,
    /// Whether each element depends only on the operands' elements at the same place, and on no shape.
    pub(super) is_elementwise: bool,
}

impl Form {
    /// Also tells whether it depends on the value of a plain number, as that of `zeros(n)` does.
    pub(super) fn of(program: &Program, inputs: &[Given<'_>]) -> Result<(Self, bool), AdmissionError> {
        let Elaborated { program: typed, outputs, pinned, .. } = elaborate(program, inputs)?;
        let work = typed.values().iter().map(|value| match value.kind {
            Kind::Loop(..) => LONG_WORK,
            _ => count(&value.shape).min(LONG_WORK),
        });
        let form = Self {
            storage: outputs[0].storage,
            shape: outputs[0].shape.clone(),
            takes_long: work.sum::<usize>() >= LONG_WORK,
            has_requirements: !typed.requirements.is_empty(),
            is_elementwise: is_elementwise(program, inputs, &typed),
        };
        Ok((form, !pinned.is_empty()))
    }
}

fn elaborate(program: &Program, inputs: &[Given<'_>]) -> Result<Elaborated, AdmissionError> {
    let outputs = [Wanted { name: program.last_assigned(), storage: None }];
    program.elaborate(&Interface { inputs, outputs: &outputs, adds_changed: false }, Nonfinite::Allow.into())
}

/// It is if it does the very same to single numbers. `x.size` and the like become constants, which would then differ.
fn is_elementwise(program: &Program, inputs: &[Given<'_>], typed: &TypedProgram) -> bool {
    let kinds = || typed.values().iter().map(|value| &value.kind);
    if !kinds().all(|kind| matches!(kind, Kind::Input(..) | Kind::Constant(_) | Kind::Parameter(_) | Kind::Apply(..))) {
        return false;
    }
    let singles: Vec<_> = inputs.iter().map(|&input| Given { shape: &[], ..input }).collect();
    elaborate(program, &singles).is_ok_and(|single| {
        single.outputs[0].shape.is_empty() && single.program.values().iter().map(|value| &value.kind).eq(kinds())
    })
}
