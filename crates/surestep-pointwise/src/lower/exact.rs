//! Checks that follow taint lane by lane.

use surestep_ir::lanes::{Fault, Lane};

use super::checks::{Alarms, Checks, keeps_nan};
use super::recorder::Recorder;
use super::{Lanes, Value};
use crate::formula::{Formula, Term, TermId};
use crate::{Function, Nonfinite, Op, Operation, Storage};

/// A term is tainted where its hidden mask is set or its value shows it: by being NaN, or by being infinite if that
/// cannot be deliberate.
pub(super) struct Exact<'f, 'r> {
    formula: &'f Formula,
    hidden: Vec<Lanes<'r>>,
    no_lanes: Lanes<'r>,
}

impl<'f, 'r> Exact<'f, 'r> {
    pub(super) fn new(formula: &'f Formula, recorder: &'r Recorder) -> Self {
        let no_lanes = recorder.no_lanes();
        Self { formula, hidden: vec![no_lanes; formula.terms().len()], no_lanes }
    }

    fn nonfinite(&self, term: TermId, values: &[Value<'r>]) -> Lanes<'r> {
        match values[term.index()] {
            Lane::Float(word) if self.formula.facts(term).can_be_nonfinite => word.is_nonfinite(),
            _ => self.no_lanes,
        }
    }

    /// The hidden taint that `term` takes from its operands.
    fn inherited(&self, term: TermId, operation: Operation, operands: [TermId; 3], values: &[Value<'r>]) -> Lanes<'r> {
        let (tainted, truth) = (|term| self.tainted(term, values), |term: TermId| values[term.index()].truth());
        let is_deliberate = |term| self.formula.facts(term).can_be_deliberate;
        let passed_on = |position: usize| {
            let operand = operands[position];
            // In a result that can be deliberate, only NaN shows taint.
            let stays_visible = if is_deliberate(term) {
                is_deliberate(operand) && keeps_nan(operation, position)
            } else {
                !operation.swallows(position)
            };
            if stays_visible { self.hidden[operand.index()] } else { tainted(operand) }
        };
        let [a, b, _] = operands;
        match operation.function {
            _ if operation.sees_through_taint() => self.no_lanes,
            Function::Deliberate | Function::Poison => self.no_lanes,
            Function::Op(Op::Where) => tainted(a) | truth(a) & passed_on(1) | !truth(a) & passed_on(2),
            Function::Op(op @ (Op::And | Op::Or)) if operation.storage == Storage::Bool => {
                let leaves_it_open = |side| if op == Op::And { truth(side) } else { !truth(side) };
                tainted(a) & (tainted(b) | leaves_it_open(b)) | tainted(b) & leaves_it_open(a)
            }
            _ => (0..operation.arity()).fold(self.no_lanes, |lanes, position| lanes | passed_on(position)),
        }
    }

    /// Where a term that can be deliberate is infinite by overflow or at a pole.
    fn accidents(&self, term: TermId, operation: Operation, operands: [TermId; 3], values: &[Value<'r>]) -> Lanes<'r> {
        if !(self.formula.facts(term).can_be_deliberate && operation.can_make_nonfinite()) {
            return self.no_lanes;
        }
        let mut lanes = self.nonfinite(term, values);
        for (position, &operand) in operands[..operation.arity()].iter().enumerate() {
            if operation.keeps_infinity(position) && self.formula.facts(operand).can_be_deliberate {
                lanes = lanes & !self.nonfinite(operand, values);
            }
        }
        lanes
    }
}

impl<'r> Checks<'r> for Exact<'_, 'r> {
    fn alarms_on_fault(&self, _: TermId) -> bool {
        false
    }

    fn alarms_on_nonfinite(&self, _: TermId) -> bool {
        false
    }

    fn visit(&mut self, term: TermId, fault: Fault<&'r Recorder>, values: &[Value<'r>]) {
        if let (Nonfinite::Refuse, Term::Apply(operation, operands)) = (self.formula.nonfinite, self.formula[term]) {
            self.hidden[term.index()] = self.inherited(term, operation, operands, values)
                | self.accidents(term, operation, operands, values)
                | fault.mask().unwrap_or(self.no_lanes);
        }
    }

    fn tainted(&self, term: TermId, values: &[Value<'r>]) -> Lanes<'r> {
        self.hidden[term.index()]
            | match values[term.index()] {
                Lane::Float(word) if self.formula.facts(term).can_be_deliberate => word.is_nan(),
                _ => self.nonfinite(term, values),
            }
    }

    fn poison(&self, term: TermId, values: &[Value<'r>]) -> Value<'r> {
        let Lane::Float(word) = values[term.index()] else { return values[term.index()] };
        let mut lanes = self.hidden[term.index()];
        if !self.formula.facts(term).can_be_deliberate {
            lanes = lanes & !self.nonfinite(term, values);
        }
        Lane::Float(lanes.select(f64::NAN, word))
    }

    fn finish(self, values: &[Value<'r>]) -> Alarms<'r> {
        let mut alarms = Alarms::new(self.no_lanes.engine);
        for &root in &self.formula.judged {
            alarms.raise(self.hidden[root.index()]);
            alarms.raise(self.nonfinite(root, values));
        }
        alarms
    }
}
