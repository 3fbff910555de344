//! The finite checks. NaN and infinity survive most operations, so only judged values and the operands of operations
//! that could swallow one are tested.

use super::recorder::Recorder;
use super::{Lanes, Value};
use crate::primitive::ValueId;
use crate::program::{Node, NodeId};
use crate::{Nonfinite, Op, Plan, Type};

pub(super) trait Checks<'r> {
    /// Called in program order for each needed node, once `words` holds its value.
    fn visit(&mut self, node: NodeId, words: &[Value<'r>]);
    fn finish(self, words: &[Value<'r>]) -> Tests<'r>;
}

/// As in a [`Dataflow`](crate::primitive::Dataflow).
pub(super) struct Tests<'r> {
    pub(super) watched: Option<Value<'r>>,
    pub(super) narrowed: Vec<ValueId>,
    pub(super) alarm: Lanes<'r>,
    pub(super) uniform_alarm: Lanes<'r>,
}

/// Finds every refusal at half an operation a test, by ignoring guards and summing the tested values in pairs.
pub(super) struct Screen<'r> {
    tested: Vec<bool>,
    sum: Option<Value<'r>>,
    unpaired: Option<Value<'r>>,
    narrowed: Vec<ValueId>,
    uniform_alarm: Lanes<'r>,
}

impl<'r> Screen<'r> {
    pub(super) fn new(plan: &Plan, recorder: &'r Recorder) -> Self {
        let program = plan.program();
        // Whether a node can taint the step; must be seen if nonfinite; and is seen through a user in any case.
        let [mut matters, mut tested, mut carried] = [(); 3].map(|()| vec![false; program.nodes().len()]);
        for root in plan.judged() {
            (matters[root.index()], tested[root.index()]) = (true, true);
        }
        let is_integer = |node: &Node| matches!(*node, Node::Input(slot) if plan.stored_as(slot).is_integer());
        for (id, node) in program.numbered_nodes().rev() {
            let seen = tested[id.index()] || carried[id.index()];
            tested[id.index()] &= !carried[id.index()] && plan.type_of(id) == Type::Number && !is_integer(node);
            let op = if let Node::Apply(op, _) = *node { Some(op) } else { None };
            let judges_operands = plan.rules().nonfinite == Nonfinite::Refuse && !op.is_some_and(Op::is_classification);
            if !(matters[id.index()] && judges_operands) {
                continue;
            }
            for (position, &operand) in node.operands().iter().enumerate() {
                matters[operand.index()] = true;
                match op {
                    Some(op) if op.swallows(position) => {
                        tested[operand.index()] |= !program.is_infinite_bound(op, operand)
                    }
                    Some(Op::Where) => {}
                    _ => carried[operand.index()] |= seen,
                }
            }
        }
        Self { tested, sum: None, unpaired: None, narrowed: vec![], uniform_alarm: recorder.no_lanes() }
    }
}

impl<'r> Checks<'r> for Screen<'r> {
    fn visit(&mut self, node: NodeId, words: &[Value<'r>]) {
        let word = words[node.index()];
        if !self.tested[node.index()] {
            return;
        }
        if word.0.is_uniform(word.1) {
            self.uniform_alarm = self.uniform_alarm | word.is_nonfinite();
            return;
        }
        if let Some(unrounded) = word.0.before_rounding(word.1) {
            return self.narrowed.push(unrounded);
        }
        match (self.sum, self.unpaired) {
            (None, _) => self.sum = Some(word),
            (Some(_), None) => self.unpaired = Some(word),
            (Some(sum), Some(first)) => (self.sum, self.unpaired) = (Some(first.mul_add(word, sum)), None),
        }
    }

    fn finish(self, _: &[Value<'r>]) -> Tests<'r> {
        let watched = self.sum.map(|sum| self.unpaired.map_or(sum, |last| sum + last));
        let Self { narrowed, uniform_alarm, .. } = self;
        Tests { watched, narrowed, alarm: uniform_alarm.0.no_lanes(), uniform_alarm }
    }
}

/// Follows taint lane by lane. A node is tainted where its value is nonfinite or its hidden mask is set.
pub(super) struct Exact<'p, 'r> {
    plan: &'p Plan,
    hidden: Vec<Lanes<'r>>,
    no_lanes: Lanes<'r>,
}

impl<'p, 'r> Exact<'p, 'r> {
    pub(super) fn new(plan: &'p Plan, recorder: &'r Recorder) -> Self {
        let no_lanes = recorder.no_lanes();
        Self { plan, hidden: vec![no_lanes; plan.program().nodes().len()], no_lanes }
    }

    fn tainted(&self, node: NodeId, words: &[Value<'r>]) -> Lanes<'r> {
        match self.plan.type_of(node) {
            Type::Number => self.hidden[node.index()] | words[node.index()].is_nonfinite(),
            Type::Boolean => self.hidden[node.index()],
        }
    }
}

impl<'r> Checks<'r> for Exact<'_, 'r> {
    fn visit(&mut self, id: NodeId, words: &[Value<'r>]) {
        let program = self.plan.program();
        let node = &program.nodes()[id.index()];
        let (tainted, hidden) = (|node| self.tainted(node, words), |node: NodeId| self.hidden[node.index()]);
        let truth = |node: NodeId| words[node.index()].truth();
        self.hidden[id.index()] = match *node {
            _ if self.plan.rules().nonfinite != Nonfinite::Refuse => return,
            Node::Assign(_, value) => hidden(value),
            Node::Apply(Op::Where, [c, a, b]) => tainted(c) | truth(c) & hidden(a) | !truth(c) & hidden(b),
            Node::Apply(op @ (Op::And | Op::Or), [a, b, _]) => {
                let leaves_it_open = |side| if op == Op::And { truth(side) } else { !truth(side) };
                tainted(a) & (tainted(b) | leaves_it_open(b)) | tainted(b) & leaves_it_open(a)
            }
            Node::Apply(op, _) if !op.is_classification() => {
                let operands = node.operands().iter().enumerate();
                let tainting = operands.filter(|&(_, &operand)| !program.is_infinite_bound(op, operand));
                tainting.fold(self.no_lanes, |lanes, (position, &operand)| {
                    lanes | if op.swallows(position) { tainted(operand) } else { hidden(operand) }
                })
            }
            _ => return,
        };
    }

    fn finish(self, words: &[Value<'r>]) -> Tests<'r> {
        let alarm = self.plan.judged().iter().fold(self.no_lanes, |lanes, &root| lanes | self.tainted(root, words));
        Tests { watched: None, narrowed: vec![], alarm, uniform_alarm: self.no_lanes }
    }
}
