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
mod trace;

use std::sync::Arc;

use surestep_cpu::Pool;
use surestep_ir::typed::{Requirement, TypedProgram, Unread, ValueId};
use surestep_ir::{Nonfinite, Op, unravel};
use surestep_plan::{Budget, Request};
use surestep_pointwise::Refusal;

use self::draft::Draft;
use self::elements::Kept;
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
    /// Truth values that tell which of its elements the policy refuses.
    offends: ValueId,
}

fn judge_outputs(program: &mut Draft, binding: &Binding, policy: Nonfinite) -> Vec<Judged> {
    let mut judged = vec![];
    for (port, output) in binding.outputs.iter().zip(&binding.planned_outputs) {
        for &value in &output.parts {
            let mut offends = program.is_nonfinite(value);
            if policy == Nonfinite::Refuse {
                let is_tainted = program.is_tainted(value);
                offends = program.apply(Op::Or, &[offends, is_tainted]);
            }
            judged.push(Judged { name: port.key.name.as_str().into(), value, offends });
        }
    }
    judged
}

fn judge_unread(program: &mut Draft, unread: &[Unread]) -> Vec<Judged> {
    let judge = |Unread { name, value }: &Unread| Judged {
        name: name.clone(),
        value: *value,
        offends: program.is_tainted(*value),
    };
    unread.iter().map(judge).collect()
}

/// The published values, and then the others that the step's policy looks at outside loops.
fn judge_all(program: &mut Draft, binding: &Binding) -> Vec<Judged> {
    let mut judged = judge_outputs(program, binding, binding.nonfinite);
    if binding.nonfinite == Nonfinite::Refuse {
        judged.extend(judge_unread(program, &binding.program.unread));
    }
    judged
}

/// The memory that the search for the lowest offending element would take, if there were `free` bytes.
pub(crate) fn search_bytes(runtime: &Runtime, binding: &Binding, free: u64) -> Result<u64, StepError> {
    if binding.nonfinite == Nonfinite::Allow {
        return Ok(0);
    }
    let mut program = Draft(binding.program.clone());
    let outputs: Vec<_> = judge_all(&mut program, binding).iter().map(|judged| probe::search(judged.offends)).collect();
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

    pub(crate) fn explain(mut self) -> StepError {
        match self.check_indices_and_requirements().and_then(|()| self.refusal()) {
            Ok(refusal) => StepError::Refused(Box::new(refusal)),
            Err(error) => error,
        }
    }

    fn refusal(&mut self) -> Result<Refusal, StepError> {
        let (element, Judged { name, value: root, .. }) = self.offender()?;
        let index = unravel(element, &self.program[root].shape);
        let cause = self.trace(root, index.clone())?;

        let is_published = self.binding.planned_outputs.iter().any(|output| output.parts.contains(&root));
        let outputs_fail = is_published && !cause.root_value.is_finite() || {
            let judged = judge_outputs(&mut self.program, self.binding, Nonfinite::Outputs);
            self.lowest_offender(judged, Nonfinite::Outputs)?.is_some()
        };
        Ok(Refusal {
            element,
            index: index.to_vec(),
            name: name.to_string(),
            origin: cause.origin,
            origin_index: cause.index.to_vec(),
            rounds: self.rounds_of(cause.source),
            value: cause.value.to_f64(),
            place: self.program.label_of(cause.source).place.clone(),
            allowed_by: if outputs_fail { Nonfinite::Allow } else { Nonfinite::Outputs },
        })
    }

    /// The lowest element that offends outside loops, or else in the first round of a loop where one does.
    fn offender(&mut self) -> Result<(usize, Judged), StepError> {
        let (policy, mut scope) = (self.binding.nonfinite, Scope::of(&self.binding.program));
        if policy == Nonfinite::Allow {
            return Err(StepError::Irreproducible);
        }
        let mut judged = judge_all(&mut self.program, self.binding);
        loop {
            if let Some(offender) = self.lowest_offender(judged, policy)? {
                return Ok(offender);
            }
            scope = self.first_failing_round(&scope.values, policy)?.ok_or(StepError::Irreproducible)?;
            judged = judge_unread(&mut self.program, &scope.unread);
        }
    }

    /// The lowest element that offends in any of the values, and the first of them in which it does.
    fn lowest_offender(&self, judged: Vec<Judged>, policy: Nonfinite) -> Result<Option<(usize, Judged)>, StepError> {
        let searches: Vec<_> = judged.iter().map(|judged| judged.offends).collect();
        let found = self.first_true_of_each(&searches, policy)?.into_iter().zip(judged);
        Ok(found.filter_map(|(element, judged)| Some((element?, judged))).min_by_key(|&(element, _)| element))
    }

    /// The round of each loop in the text that is around a value, whether that was unrolled or is a loop of the program.
    fn rounds_of(&self, value: ValueId) -> Vec<usize> {
        self.program.label_of(value).rounds_within(self.rounds.get(&value).map_or(&[], |rounds| rounds))
    }
}
