//! Which names are still needed at each point. A name is *live* where a later read may see its present value.

use foldhash::{HashMap, HashSet};

use crate::node::{Node, NodeId};
use crate::{Program, SlotId};

pub(super) struct Liveness {
    /// Each statement and name of an assignment that nothing reads, in any round of any loop.
    unread: HashSet<(NodeId, SlotId)>,
    /// By their `For`.
    loops: HashMap<NodeId, Loop>,
}

/// What the body of a loop shares with the rest of the program.
pub(super) struct Loop {
    pub(super) end: NodeId,
    /// Every name that it mentions.
    pub(super) names: Vec<LoopName>,
    /// The earlier nodes that it uses. Only a builder makes such uses.
    pub(super) captured: Vec<NodeId>,
}

pub(super) struct LoopName {
    pub(super) slot: SlotId,
    /// Whether the body may read it before assigning it.
    is_read_first: bool,
    is_live_after_loop: bool,
    pub(super) is_live_before_round: bool,
}

impl LoopName {
    pub(super) fn is_live_after_round(&self) -> bool {
        self.is_read_first || self.is_live_after_loop
    }
}

impl Liveness {
    pub(super) fn new(program: &Program, published: impl Iterator<Item = SlotId>) -> Self {
        let mut live = vec![false; program.slots().len()];
        for slot in published {
            live[slot.index()] = true;
        }
        let (uses, mut starts) = (program.use_counts(), loop_starts(program));
        let (mut unread, mut loops, mut open) = (HashSet::default(), HashMap::default(), vec![]);
        for (id, node) in program.numbered_nodes().rev() {
            for slot in node.bound_names() {
                if !live[slot.index()] && uses[id.index()] == 0 {
                    unread.insert((id, slot));
                }
            }
            node.bound_names().for_each(|slot| live[slot.index()] = false);
            if let Some(slot) = read_name(node) {
                live[slot.index()] = true;
            }
            if *node == Node::End {
                let mut body = survey(program, starts.pop().expect("each loop has a start"), id);
                for name in &mut body.names {
                    name.is_live_after_loop = live[name.slot.index()];
                    live[name.slot.index()] = name.is_live_after_round();
                }
                open.push(body);
            } else if let Node::For(..) = node {
                let mut body = open.pop().expect("each loop has an end");
                for name in &mut body.names {
                    name.is_live_before_round = live[name.slot.index()];
                    // There may be no round at all.
                    live[name.slot.index()] |= name.is_live_after_loop;
                }
                loops.insert(id, body);
            }
        }
        Self { unread, loops }
    }

    pub(super) fn is_unread(&self, statement: NodeId, slot: SlotId) -> bool {
        self.unread.contains(&(statement, slot))
    }

    pub(super) fn loop_at(&self, start: NodeId) -> &Loop {
        &self.loops[&start]
    }
}

/// The name that a node looks up. Other reads use the node of the assignment.
fn read_name(node: &Node) -> Option<SlotId> {
    match *node {
        Node::Input(slot) | Node::Read(slot) | Node::Update(_, slot, _) => Some(slot),
        _ => None,
    }
}

/// The start of each loop, in the order of their ends.
fn loop_starts(program: &Program) -> Vec<NodeId> {
    let (mut starts, mut open) = (vec![], vec![]);
    for (id, node) in program.numbered_nodes() {
        match node {
            Node::For(..) => open.push(id),
            Node::End => starts.extend(open.pop()),
            _ => {}
        }
    }
    starts
}

/// What the body of a loop mentions, with no regard to what comes after it.
fn survey(program: &Program, start: NodeId, end: NodeId) -> Loop {
    let (mut names, mut captured) = (Vec::<LoopName>::new(), vec![]);
    let mut positions = HashMap::default();
    // The names that are surely assigned by now, for each loop that is open. An inner one may have no round.
    let mut assigned: Vec<HashSet<SlotId>> = vec![];
    for node in &program.nodes()[start.index()..end.index()] {
        if !assigned.is_empty() {
            captured.extend(node.operands().iter().filter(|&&operand| operand < start));
        }
        for slot in read_name(node).into_iter().chain(node.bound_names()) {
            let position = *positions.entry(slot).or_insert(names.len());
            if position == names.len() {
                names.push(LoopName {
                    slot,
                    is_read_first: false,
                    is_live_after_loop: false,
                    is_live_before_round: false,
                });
            }
            let is_assigned = assigned.iter().any(|names| names.contains(&slot));
            names[position].is_read_first |= read_name(node) == Some(slot) && !is_assigned;
        }
        match node {
            Node::For(..) => assigned.push(HashSet::default()),
            Node::End => drop(assigned.pop()),
            _ => {}
        }
        assigned.last_mut().expect("the loop itself is open").extend(node.bound_names());
    }
    captured.sort_unstable();
    captured.dedup();
    Loop { end, names, captured }
}
