//! After a careful run: the verdict, and the way back from a tainted element to where its taint began.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::sync::atomic::Ordering::Relaxed;

use foldhash::HashMap;
use surestep_pointwise::{Node, NodeId, Nonfinite, Origin, Refusal};

use crate::function::Function;
use crate::fuse::TAINTED;
use crate::graph::{Published, function_of};
use crate::layout::{Layout, Walk, count};
use crate::plan::{Reduced, Schedule, Space};
use crate::run::{Offenders, Replay};

/// A careful schedule, and everything that it has just read and stored.
pub(crate) struct Evidence<'a> {
    pub(crate) schedule: &'a Schedule,
    pub(crate) buffers: RefCell<Replay<'a>>,
}

/// The elementwise work behind one node, back to values that are in memory, ready to be redone for any element.
struct Cone<'e, 'a> {
    evidence: &'e Evidence<'a>,
    root: NodeId,
    nodes: Vec<(NodeId, Option<(usize, Walk)>)>,
    values: HashMap<NodeId, (f64, bool)>,
}

impl<'e, 'a> Cone<'e, 'a> {
    fn new(evidence: &'e Evidence<'a>, root: NodeId) -> Self {
        let graph = &evidence.schedule.graph;
        let (mut waiting, mut nodes) = (BTreeSet::from([root]), vec![]);
        while let Some(id) = waiting.pop_last() {
            let node = &graph.program.nodes()[id.index()];
            waiting.extend(node.operands());
            let tensor = graph.of_node[id.index()]
                .filter(|_| matches!(node, Node::Input(_)))
                .map(|tensor| &graph.tensors[tensor]);
            nodes.push((id, tensor.map(|tensor| (tensor.base, tensor.layout.walk(evidence.shape(root))))));
        }
        nodes.reverse();
        Self { evidence, root, nodes, values: HashMap::default() }
    }

    fn tainting_operand(&self, id: NodeId) -> Option<NodeId> {
        let program = &self.evidence.schedule.graph.program;
        program.tainting_operand(&program.nodes()[id.index()], |id| self.values[&id].0, |id| self.values[&id].1)
    }

    /// Whether the root is tainted at this element.
    fn evaluate(&mut self, element: usize) -> bool {
        let schedule = self.evidence.schedule;
        for (id, stored) in &self.nodes {
            let read =
                |buffer| stored.as_ref().map_or(0.0, |(_, walk)| self.evidence.read(buffer, walk.position(element)));
            let base = stored.as_ref().map(|stored| stored.0);
            let value = match schedule.graph.program.nodes()[id.index()] {
                Node::Input(_) => base.map_or(0.0, read),
                Node::Number(bits) => f64::from_bits(bits),
                Node::Boolean(value) => value.into(),
                Node::Apply(op, operands) => op.evaluate(operands.map(|operand| self.values[&operand].0)),
                Node::Assign(_, value) => self.values[&value].0,
            };
            let is_masked = base.and_then(|base| schedule.masks[base]).is_some_and(|mask| read(mask) == TAINTED);
            let tainted = !value.is_finite() || is_masked || self.tainting_operand(*id).is_some();
            self.values.insert(*id, (value, tainted));
        }
        self.values[&self.root].1
    }
}

impl Evidence<'_> {
    /// `None` if the step passes.
    pub(crate) fn refusal(&self, offenders: &[Offenders], published: &[Published]) -> Option<Refusal> {
        let (schedule, program) = (self.schedule, &self.schedule.graph.program);
        let judged = || schedule.judged.iter().copied().zip(offenders);
        let lowest = |offenders: &Offenders| match schedule.target.nonfinite {
            Nonfinite::Refuse => offenders.tainted.load(Relaxed),
            _ => offenders.nonfinite.load(Relaxed),
        };
        let (element, root) =
            judged().map(|(node, offenders)| (lowest(offenders), node)).min().filter(|first| first.0 != usize::MAX)?;
        let outputs_fail = judged().any(|(node, offenders)| {
            offenders.nonfinite.load(Relaxed) != usize::MAX
                && published.iter().any(|output| output.parts.contains(&node))
        });
        let allowed_by = if outputs_fail { Nonfinite::Allow } else { Nonfinite::Outputs };

        let (mut node, mut at) = (root, element);
        loop {
            let mut cone = Cone::new(self, node);
            cone.evaluate(at);
            let first = std::iter::successors(Some(node), |&id| cone.tainting_operand(id)).last()?;
            if let Some(earlier) =
                self.tainted_source(first, Layout::row_major(self.shape(first)).walk(self.shape(node)).position(at))
            {
                (node, at) = earlier;
                continue;
            }
            let (name, made) = (schedule.name_of(first).to_owned(), &program.nodes()[first.index()]);
            let origin = match *made {
                Node::Input(_) if program.outer_call(first).is_some() => Origin::Outer(name),
                Node::Input(_) => Origin::Input(name),
                Node::Apply(op, _) => {
                    Origin::Operation(op, made.operands().iter().map(|id| cone.values[id].0).collect())
                }
                _ => Origin::Literal,
            };
            let (name, value, place) = (schedule.name_of(root).to_owned(), cone.values[&first].0, program.place(first));
            return Some(Refusal { element, name, origin, value, place, allowed_by });
        }
    }

    /// The first tainted operand and element behind this element of a view, a reduction or a foreign result.
    fn tainted_source(&self, node: NodeId, element: usize) -> Option<(NodeId, usize)> {
        let graph = &self.schedule.graph;
        let call = graph.program.outer_call(node)?;
        let (operand, shape) = (call.operands[0], self.shape(call.operands[0]));
        let search = |operand: NodeId, elements: &mut dyn Iterator<Item = usize>| {
            let mut cone = Cone::new(self, operand);
            elements.filter(|&element| cone.evaluate(element)).map(|element| (operand, element)).next()
        };
        match function_of(call)? {
            Function::View(rearrangement) => {
                let viewed = rearrangement.apply(Layout::row_major(shape)).ok()?;
                Some((operand, viewed.walk(&viewed.shape).position(element)))
            }
            Function::Reduce(..) => {
                let (mut tensor, mut element) = (graph.of_node[node.index()]?, element);
                loop {
                    let (earlier, mut lane) = self.lane(tensor, element)?;
                    // Axes that are not neighbours are reduced one run after another.
                    if graph.tensors[earlier].node != node {
                        return search(operand, &mut lane);
                    }
                    let mask = self.schedule.masks[earlier]?;
                    let is_tainted =
                        |&at: &usize| self.read(mask, at) == TAINTED || !self.read(earlier, at).is_finite();
                    (tensor, element) = (earlier, lane.find(is_tainted)?);
                }
            }
            Function::Foreign(_) => {
                call.operands.iter().find_map(|&operand| search(operand, &mut (0..count(self.shape(operand)))))
            }
        }
    }

    /// The operand of a reduction, and those of its elements in which the first taint on this result lies.
    fn lane(&self, result: usize, element: usize) -> Option<(usize, impl Iterator<Item = usize> + use<>)> {
        let Reduced { operand, space, partial_masks } = *self.schedule.reductions.get(&self.schedule.masks[result]?)?;
        let Space { extent, inner, leaf, leaves, .. } = space;
        let along = move |extent: usize, step: usize| (element / inner * extent + step) * inner + element % inner;
        let first = match partial_masks {
            Some(masks) => leaf * (0..leaves).find(|&leaf| self.read(masks, along(leaves, leaf)) == TAINTED)?,
            None => 0,
        };
        Some((operand, (first..extent.min(first + leaf)).map(move |step| along(extent, step))))
    }

    fn shape(&self, node: NodeId) -> &[usize] {
        self.schedule.graph.of_node[node.index()].map_or(&[], |tensor| self.schedule.graph.shape(tensor))
    }

    /// The verdict stands even if a source fails now, so that only leaves the account short.
    fn read(&self, buffer: usize, position: usize) -> f64 {
        self.buffers.borrow_mut().read(buffer, position).unwrap_or(f64::NAN)
    }
}
