//! The reference interpreter. It follows the taint rule to the letter, and shares no logic with the compiled checks.

use std::ops::Range;

use smallvec::SmallVec;
use surestep_float::{isolate_callback, with_default_mode};

use crate::formula::{Term, TermId, offends};
use crate::plan::{Judged, Required};
use crate::{Argument, Nonfinite, Origin, Plan, Port, Refusal, RunError, Scalar, Tracked, Unmet};

/// Runs a plan one element at a time. It defines the results and verdicts that back ends must match.
#[derive(Debug)]
pub struct Interpreter<'p> {
    plan: &'p Plan,
    values: SmallVec<[Tracked; 64]>,
}

impl<'p> Interpreter<'p> {
    /// An interpreter that has not yet evaluated an element.
    pub fn new(plan: &'p Plan) -> Self {
        Self { plan, values: SmallVec::from_elem(Tracked::of(false.into()), plan.formula().terms().len()) }
    }

    /// Evaluates one element, given the value at each port that is read, and tells whether it passes.
    pub fn evaluate(&mut self, value_at: impl Fn(Port) -> Scalar) -> bool {
        let (plan, values) = (self.plan, &mut self.values);
        with_default_mode(|| plan.formula().evaluate(values, |term| value_at(plan.source(term))));
        self.offender().is_none() && self.unmet().is_none()
    }

    /// Each port that is written, and its value for the last element evaluated.
    pub fn results(&self) -> impl Iterator<Item = (Port, Scalar)> {
        self.plan.published().map(|(port, term)| (port, self.values[term.index()].value))
    }

    /// Why the policy refuses the last element evaluated, which is numbered `element`. An element may also fail
    /// [a requirement](Plan::check_requirements), and then have no refusal.
    ///
    /// `later_outputs_are_finite` is asked only if the `outputs` policy would pass this element.
    pub fn refusal(&self, element: usize, later_outputs_are_finite: impl FnOnce() -> bool) -> Option<Refusal> {
        let judged = self.offender()?;
        let first = std::iter::successors(Some(judged.term), |&term| self.tainting_operand(term)).last()?;
        let (term, Tracked { value, is_tainted }) = (self.plan.formula()[first], self.values[first.index()]);
        let origin = match term {
            _ if !is_tainted => Origin::Infinity,
            Term::Load(..) | Term::Scalar(..) => Origin::Input(self.plan.name_of(self.plan.source(term))),
            Term::Constant(_) => Origin::Literal,
            Term::Apply(operation, _) => {
                let operands: Vec<_> = term.operands().iter().map(|id| self.values[id.index()].value).collect();
                Origin::of(operation, &operands)
            }
        };
        let outputs_pass = self.results().all(|(_, value)| value.is_finite())
            && with_default_mode(|| isolate_callback(later_outputs_are_finite));
        Some(Refusal {
            element,
            index: vec![element],
            name: judged.name.to_string(),
            origin,
            origin_index: vec![element],
            rounds: Vec::new(),
            value: value.to_f64(),
            place: self.plan.place(first),
            allowed_by: if outputs_pass { Nonfinite::Outputs } else { Nonfinite::Allow },
        })
    }

    fn offender(&self) -> Option<&'p Judged> {
        let policy = self.plan.rules().nonfinite;
        let offenders = self.plan.judged().iter().filter(|judged| offends(policy, self.values[judged.term.index()]));
        offenders.min_by_key(|judged| judged.term)
    }

    fn unmet(&self) -> Option<&'p Required> {
        self.plan.required().iter().find(|required| !self.values[required.holds.index()].value.is_true())
    }

    fn tainting_operand(&self, term: TermId) -> Option<TermId> {
        let Term::Apply(operation, operands) = self.plan.formula()[term] else { return None };
        operation.tainting_operand(operands.map(|id| self.values[id.index()])).map(|position| operands[position])
    }
}

impl Plan {
    /// Looks among `elements` for a value that NumPy raises an error for, given the value of a port at an element. One
    /// anywhere in a run takes precedence over a [`Refusal`], since no policy would let it through.
    ///
    /// # Errors
    /// [`RunError::Unmet`] for the lowest element.
    pub fn check_requirements(
        &self,
        elements: Range<usize>,
        value_at: impl Fn(Port, usize) -> Scalar,
    ) -> Result<(), RunError> {
        // What is required only of scalars is settled by one element.
        let count = self.required().iter().map(|required| if required.varies { usize::MAX } else { 1 }).max();
        let mut interpreter = Interpreter::new(self);
        for element in elements.take(count.unwrap_or(0)) {
            interpreter.evaluate(|port| value_at(port, element));
            if let Some(required) = interpreter.unmet() {
                return Err(RunError::Unmet(Box::new(Unmet {
                    subject: interpreter.values[required.subject.index()].value,
                    fault: required.fault.to_string(),
                    index: if required.varies { vec![element] } else { vec![] },
                    place: self.place(required.holds),
                })));
            }
        }
        Ok(())
    }

    /// Runs the plan in the reference interpreter: every output is written, or none.
    ///
    /// # Errors
    /// [`RunError::Refused`], [`RunError::Unmet`], or arguments that do not suit the parameters.
    pub fn interpret(&self, arguments: &mut [Argument<'_>]) -> Result<(), RunError> {
        let len = self.check(arguments)?;
        self.check_requirements(0..len, |port, element| arguments[port.parameter].get(element, port.part))?;
        let mut interpreter = Interpreter::new(self);
        let passes = |interpreter: &mut Interpreter<'_>, element| {
            interpreter.evaluate(|port| arguments[port.parameter].get(element, port.part))
        };
        // Judging everything first needs no staging.
        let judged = if self.judged().is_empty() { 0 } else { len };
        if let Some(element) = (0..judged).find(|&element| !passes(&mut interpreter, element)) {
            let later_outputs_are_finite = || {
                let lenient = self.with_nonfinite(Nonfinite::Outputs);
                let mut later = Interpreter::new(&lenient);
                (element..len).all(|element| passes(&mut later, element))
            };
            let refusal = interpreter.refusal(element, later_outputs_are_finite);
            return Err(Box::new(refusal.expect("the element did not pass")).into());
        }
        for element in 0..len {
            interpreter.evaluate(|port| arguments[port.parameter].get(element, port.part));
            interpreter.results().for_each(|(port, value)| arguments[port.parameter].set(element, port.part, value));
        }
        Ok(())
    }
}
