//! Explains a step that has failed: which element is the lowest to offend, and where its taint began.
//!
//! A run stops at the first failure that any thread meets, and keeps nothing for this. So a question is asked by adding
//! values to a [copy](draft) of the program, such as "is this element tainted?", and running it for those outputs. Such
//! a run is a [probe], and is planned like any step.
//!
//! An index out of range or an unmet requirement [comes first](checks), since no policy would let it through. Otherwise
//! the taint is [followed back](trace) one element at a time, also through [indexing](indexed) and [loops].

mod checks;
mod draft;
mod elements;
mod indexed;
mod loops;
mod probe;
mod remembered;
mod trace;

use std::sync::Arc;

use surestep_cpu::Pool;
use surestep_ir::typed::{Requirement, TypedProgram, Unread, ValueId};
use surestep_ir::{Nonfinite, unravel};
use surestep_plan::{Budget, Request};
use surestep_pointwise::Refusal;

use self::draft::Draft;
use self::elements::Kept;
pub(crate) use self::remembered::Remembered;
use crate::binding::Binding;
use crate::value::Elements;
use crate::{Runtime, StepError};

/// Probes may take this much more than is free, so that a step which only just fits is still explained.
const ALLOWANCE: u64 = 256 << 10;

pub(crate) struct Inquiry<'a> {
    runtime: &'a Runtime,
    pool: &'a Pool,
    binding: &'a Binding,
    inputs: &'a [Elements<'a>],
    /// The step's program, and the values that have been added to it.
    program: Draft,
    /// For a value that is a copy from the body of a loop, the round of that loop and of each around it.
    rounds: foldhash::HashMap<ValueId, Arc<[usize]>>,
    /// The memory that probes may take.
    budget: u64,
    kept: Kept,
}

/// The step's own program, or one round of a loop that has been written out.
struct Scope {
    values: Vec<ValueId>,
    requirements: Vec<Requirement>,
    unread: Vec<Unread>,
}

impl Scope {
    fn of(program: &TypedProgram) -> Self {
        let values = program.numbered_values().map(|(id, _)| id).collect();
        Self { values, requirements: program.requirements.clone(), unread: program.unread.clone() }
    }
}

/// A value that the policy looks at.
struct Judged {
    name: Arc<str>,
    value: ValueId,
}

/// The lowest element that offends in any of some values, and the position of the first in which it does.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Offender {
    element: usize,
    position: usize,
}

/// Each part of each output.
fn published(binding: &Binding) -> Vec<Judged> {
    let mut judged = vec![];
    for (port, output) in binding.outputs.iter().zip(&binding.planned_outputs) {
        judged.extend(output.parts.iter().map(|&value| Judged { name: port.key.name.as_str().into(), value }));
    }
    judged
}

fn unread(unread: &[Unread]) -> impl Iterator<Item = Judged> {
    unread.iter().map(|Unread { name, value }| Judged { name: name.clone(), value: *value })
}

/// For each value, which of its elements are tainted or, under a policy that does not follow taint, nonfinite.
///
/// A probe for both at once would have to store some intermediates twice, and might not fit where the step does.
fn searches(program: &mut Draft, judged: &[Judged], policy: Nonfinite) -> Vec<ValueId> {
    let offends = if policy == Nonfinite::Refuse { Draft::is_tainted } else { Draft::is_nonfinite };
    judged.iter().map(|judged| offends(program, judged.value)).collect()
}

/// The memory that the search for the lowest offending element would take, if there were `free` bytes.
pub(crate) fn search_bytes(runtime: &Runtime, binding: &Binding, free: u64) -> Result<u64, StepError> {
    if binding.nonfinite == Nonfinite::Allow {
        return Ok(0);
    }
    let mut program = Draft(binding.program.clone());
    let mut judged = published(binding);
    if binding.nonfinite == Nonfinite::Refuse {
        judged.extend(unread(&binding.program.unread));
    }
    let outputs: Vec<_> = searches(&mut program, &judged, binding.nonfinite).into_iter().map(probe::search).collect();
    let request = Request { program: &program, outputs: &outputs, checks: false, ..binding.request() };
    let budget = Budget { threads: runtime.most_threads(), bytes: free.saturating_add(ALLOWANCE) };
    Ok(request.plan(budget)?.memory().total_bytes())
}

impl<'a> Inquiry<'a> {
    pub(crate) fn new(
        runtime: &'a Runtime,
        pool: &'a Pool,
        binding: &'a Binding,
        inputs: &'a [Elements<'a>],
        free: u64,
    ) -> Self {
        let (program, budget) = (Draft(binding.program.clone()), free.saturating_add(ALLOWANCE));
        Self { runtime, pool, binding, inputs, program, rounds: Default::default(), budget, kept: Kept::default() }
    }

    pub(crate) fn explain(mut self, remembered: Remembered) -> StepError {
        let _lease = remembered.stand_in(&mut self.program.0);
        self.explain_with_source().0
    }

    /// For a refusal, it also gives the value in which the taint began.
    pub(crate) fn explain_with_source(mut self) -> (StepError, Option<ValueId>) {
        match self.check_indices_and_requirements().and_then(|()| self.refusal()) {
            Ok((refusal, source)) => (StepError::Refused(Box::new(refusal)), Some(source)),
            Err(error) => (error, None),
        }
    }

    fn refusal(&mut self) -> Result<(Refusal, ValueId), StepError> {
        if self.binding.nonfinite == Nonfinite::Allow {
            return Err(StepError::Irreproducible);
        }
        let mut judged = published(self.binding);
        let nonfinite = self.lowest_offender(&judged, Nonfinite::Outputs)?;
        let mut offender = nonfinite;
        if self.binding.nonfinite == Nonfinite::Refuse {
            judged.extend(unread(&self.binding.program.unread));
            offender = offender.into_iter().chain(self.lowest_offender(&judged, Nonfinite::Refuse)?).min();
        }
        // If nothing offends outside loops, then an unread assignment does in some round.
        let mut scope = Scope::of(&self.binding.program);
        while offender.is_none() {
            scope =
                self.first_failing_round(&scope.values, self.binding.nonfinite)?.ok_or(StepError::Irreproducible)?;
            judged = unread(&scope.unread).collect();
            offender = self.lowest_offender(&judged, Nonfinite::Refuse)?;
        }
        let Offender { element, position } = offender.expect("the loop above has found one");
        let Judged { name, value: root } = judged.swap_remove(position);
        let index = unravel(element, &self.program[root].shape);
        let cause = self.trace(root, index.clone())?;
        let refusal = Refusal {
            element,
            index: index.to_vec(),
            name: name.to_string(),
            origin: cause.origin,
            origin_index: cause.index.to_vec(),
            rounds: self.rounds_of(cause.source),
            value: cause.value.to_f64(),
            place: self.program.label_of(cause.source).place.clone(),
            allowed_by: if nonfinite.is_some() { Nonfinite::Allow } else { Nonfinite::Outputs },
        };
        Ok((refusal, cause.source))
    }

    fn lowest_offender(&mut self, judged: &[Judged], policy: Nonfinite) -> Result<Option<Offender>, StepError> {
        let searches = searches(&mut self.program, judged, policy);
        let found = self.first_true_of_each(&searches, policy)?.into_iter().enumerate();
        Ok(found.filter_map(|(position, element)| Some(Offender { element: element?, position })).min())
    }

    /// The round of each loop in the text that is around a value, whether that was unrolled or is a loop of the program.
    fn rounds_of(&self, value: ValueId) -> Vec<usize> {
        self.program.label_of(value).rounds_within(self.rounds.get(&value).map_or(&[], |rounds| rounds))
    }
}
