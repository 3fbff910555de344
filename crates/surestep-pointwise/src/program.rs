//! The program: a flat list of nodes, each using only earlier ones.

use std::sync::Arc;

use crate::place::Site;
use crate::{Op, Place, Type};

/// A node's position in its program.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct NodeId(pub(crate) u32);

/// A name's position among a program's slots.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct SlotId(pub(crate) u32);

impl NodeId {
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

impl SlotId {
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Node {
    /// What the slot holds before the program runs.
    Input(SlotId),
    Number(u64),
    Boolean(bool),
    /// Operands past the arity repeat the first.
    Apply(Op, [NodeId; 3]),
    /// Later reads of the slot use this node.
    Assign(SlotId, NodeId),
}

impl Node {
    pub(crate) fn operands(&self) -> &[NodeId] {
        match self {
            Self::Apply(op, operands) => &operands[..op.arity()],
            Self::Assign(_, value) => std::slice::from_ref(value),
            _ => &[],
        }
    }
}

/// A name that a program reads or assigns.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Slot {
    pub(crate) name: Box<str>,
    pub(crate) input: Option<NodeId>,
    pub(crate) last_assignment: Option<NodeId>,
}

impl Slot {
    /// The name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether the program reads it before assigning it.
    pub fn is_input(&self) -> bool {
        self.input.is_some()
    }

    /// Whether the program assigns it.
    pub fn is_assigned(&self) -> bool {
        self.last_assignment.is_some()
    }

    pub(crate) fn last_value(&self) -> Option<NodeId> {
        self.last_assignment.or(self.input)
    }
}

/// An ordered list of assignments to named slots. Each sees the results of those before it.
///
/// Make one with [`Program::parse`] or a [`Builder`](crate::Builder). Cloning is cheap. `Display` gives text that
/// parses back to the same results and verdicts, and serde keeps it exactly. Equality ignores where it was written.
#[derive(Clone, Debug)]
pub struct Program(pub(crate) Arc<Body>);

#[derive(Debug, Default)]
pub(crate) struct Body {
    pub(crate) slots: Vec<Slot>,
    pub(crate) slot_ids: foldhash::HashMap<Box<str>, SlotId>,
    pub(crate) nodes: Vec<Node>,
    /// `None` for an input or a copy of one, whose type is known only once it is bound.
    pub(crate) types: Vec<Option<Type>>,
    pub(crate) sites: Vec<Site>,
    pub(crate) text: Option<Arc<str>>,
}

impl Program {
    /// Every name, in the order that the program first reads or assigns them.
    pub fn slots(&self) -> &[Slot] {
        &self.0.slots
    }

    /// The slot with this name.
    pub fn slot(&self, name: &str) -> Option<&Slot> {
        self.slot_id(name).map(|slot| &self.slots()[slot.index()])
    }

    /// The name that the last statement assigns.
    pub fn last_assigned(&self) -> &str {
        let last = self.slots().iter().max_by_key(|slot| slot.last_assignment.map(NodeId::index));
        last.map_or("", Slot::name)
    }

    pub(crate) fn slot_id(&self, name: &str) -> Option<SlotId> {
        self.0.slot_ids.get(&*crate::syntax::normalize(name)).copied()
    }

    pub(crate) fn name(&self, slot: SlotId) -> &str {
        self.slots()[slot.index()].name()
    }

    pub(crate) fn nodes(&self) -> &[Node] {
        &self.0.nodes
    }

    pub(crate) fn numbered_nodes(&self) -> impl DoubleEndedIterator<Item = (NodeId, &Node)> {
        self.nodes().iter().enumerate().map(|(index, node)| (NodeId(index as u32), node))
    }

    pub(crate) fn place(&self, node: NodeId) -> Place {
        self.0.sites[node.index()].place(self.0.text.as_ref())
    }

    /// Whether `operand` is a literal infinity that `op` takes as a mere bound, so that it taints nothing.
    pub(crate) fn is_infinite_bound(&self, op: Op, operand: NodeId) -> bool {
        op.takes_infinite_bounds()
            && matches!(self.nodes()[operand.index()], Node::Number(bits) if f64::from_bits(bits).is_infinite())
    }

    /// How many times each node is an operand.
    pub(crate) fn use_counts(&self) -> Vec<u32> {
        let mut counts = vec![0; self.nodes().len()];
        self.nodes().iter().flat_map(Node::operands).for_each(|operand| counts[operand.index()] += 1);
        counts
    }
}

impl PartialEq for Program {
    fn eq(&self, other: &Self) -> bool {
        self.slots() == other.slots() && self.nodes() == other.nodes()
    }
}

impl Eq for Program {}
