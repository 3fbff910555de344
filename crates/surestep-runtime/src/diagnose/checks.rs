//! Finds the first index that is out of range, or requirement that is not met. No policy lets one through.

use surestep_ir::typed::{Kind, Requirement, ValueId};
use surestep_ir::{Nonfinite, Op, Scalar, unravel};

use super::{Inquiry, Scope};
use crate::StepError;

struct Check {
    /// The last value that it needs. Checks count in this order.
    at: ValueId,
    /// The value whose place a message gives.
    labelled: ValueId,
    /// Truth values that tell where it fails.
    fails: ValueId,
    /// The value that a message quotes.
    subject: ValueId,
    rule: Rule,
}

enum Rule {
    InRange { axis: usize, extent: usize },
    Holds(Requirement),
}

impl Inquiry<'_> {
    pub(super) fn check_indices_and_requirements(&mut self) -> Result<(), StepError> {
        let mut scope = Scope::of(&self.binding.program);
        loop {
            let checks = self.checks(&scope);
            let searches: Vec<_> = checks.iter().map(|check| check.fails).collect();
            let found = self.first_true_of_each(&searches, Nonfinite::Allow)?.into_iter().zip(checks);
            let first = found.filter_map(|(element, check)| Some((element?, check))).min_by_key(|(_, check)| check.at);

            scope.values.retain(|&value| first.as_ref().is_none_or(|(_, check)| value < check.at));
            match (self.first_failing_round(&scope.values, Nonfinite::Allow)?, first) {
                (Some(round), _) => scope = round,
                (None, Some((element, check))) => return Err(self.error(check, element)?),
                (None, None) => return Ok(()),
            }
        }
    }

    fn checks(&mut self, scope: &Scope) -> Vec<Check> {
        let mut checks = vec![];
        for requirement in &scope.requirements {
            let Requirement { holds, subject, .. } = *requirement;
            let fails = self.program.apply(Op::Not, &[holds]);
            checks.push(Check {
                at: holds.max(subject),
                labelled: holds,
                fails,
                subject,
                rule: Rule::Holds(requirement.clone()),
            });
        }
        for &at in &scope.values {
            let (Kind::Gather(axes, operands) | Kind::Scatter(_, axes, operands)) = self.program[at].kind.clone()
            else {
                continue;
            };
            for (&axis, &indices) in axes.iter().zip(&operands[operands.len() - axes.len()..]) {
                let extent = self.program[operands[0]].shape[axis];
                let is_below = self.program.compare(indices, Op::Less, -(extent as i64));
                let is_above = self.program.compare(indices, Op::GreaterEqual, extent as i64);
                let fails = self.program.apply(Op::Or, &[is_below, is_above]);
                checks.push(Check { at, labelled: at, fails, subject: indices, rule: Rule::InRange { axis, extent } });
            }
        }
        checks
    }

    fn error(&mut self, check: Check, element: usize) -> Result<StepError, StepError> {
        let position: Box<[usize]> = unravel(element, &self.program[check.fails].shape)[..].into();
        let subject = self.program.element(check.subject, &self.broadcast_index(check.subject, &position));
        let value: Scalar = self.single(subject, Nonfinite::Allow)?;
        let (rounds, place) =
            (self.rounds_of(check.labelled).into(), self.program.label_of(check.labelled).place.clone());
        Ok(match check.rule {
            Rule::InRange { axis, extent } => {
                StepError::Index { index: value.bits as i64, axis, extent, position, rounds, place }
            }
            Rule::Holds(Requirement { fault, .. }) => {
                StepError::Requirement { value, fault: (*fault).into(), position, rounds, place }
            }
        })
    }
}
