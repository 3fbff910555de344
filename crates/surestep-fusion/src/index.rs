//! A prefix tree over operations in relative form.
//!
//! A trigger's list is numbered on from its body, so the body followed by the list is itself a path from the root.
//! One cursor therefore stands for the validators of all bodies and all triggers: it is on the tree exactly while
//! one of them is still matching.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use smallvec::SmallVec;

use crate::bindings::same;
use crate::relative::Header;
use crate::{Operand, Operation, Operations, RelativeOperation};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct NodeId(usize);

impl NodeId {
    pub(crate) const ROOT: Self = Self(0);
}

/// Where paths that end at a node keep their data.
pub(crate) trait Marks: Default {
    fn is_empty(&self) -> bool;
}

/// Inline for the usual operation. In a large store, each pointer followed is a cache miss.
type Operands<E> = SmallVec<[Operand<E>; 3]>;

struct Node<O: Operation, M> {
    header: Header<O>,
    operands: Operands<O::Element>,
    /// The child followed last, or the root for none. A repeated stream finds it without hashing.
    likely: NodeId,
    parent: NodeId,
    children: usize,
    marks: M,
}

impl<O: Operation, M: Marks> Node<O, M> {
    /// Equals no operation, since a drop has an input.
    fn vacant() -> Self {
        Self::new(NodeId::ROOT, Header { kind: None, inputs: 0, scalars: 0..0 }, Operands::new())
    }

    fn new(parent: NodeId, header: Header<O>, operands: Operands<O::Element>) -> Self {
        Self { header, operands, likely: NodeId::ROOT, parent, children: 0, marks: M::default() }
    }

    #[inline(always)]
    fn holds(&self, operation: RelativeOperation<'_, O>) -> bool {
        self.header == *operation.header && same(&self.operands, operation.operands)
    }

    fn key(&self) -> (NodeId, RelativeOperation<'_, O>) {
        (self.parent, RelativeOperation { header: &self.header, operands: &self.operands })
    }
}

pub(crate) struct Index<O: Operation, M> {
    nodes: Vec<Node<O, M>>,
    vacant: Vec<NodeId>,
    /// Every node but the root, by parent and operation. A hash only finds candidates; equality decides.
    edges: HashTable<NodeId>,
    hasher: RandomState,
}

impl<O: Operation, M: Marks> Index<O, M> {
    pub(crate) fn new() -> Self {
        Self {
            nodes: vec![Node::vacant()],
            vacant: Vec::new(),
            edges: HashTable::new(),
            hasher: RandomState::default(),
        }
    }

    #[inline]
    pub(crate) fn marks(&self, node: NodeId) -> &M {
        &self.nodes[node.0].marks
    }

    #[inline]
    pub(crate) fn marks_mut(&mut self, node: NodeId) -> &mut M {
        &mut self.nodes[node.0].marks
    }

    /// The child that was followed last, if it holds this operation.
    #[inline(always)]
    pub(crate) fn predict(&self, parent: NodeId, operation: RelativeOperation<'_, O>) -> Option<(NodeId, &M)> {
        let likely = self.nodes[parent.0].likely;
        let node = &self.nodes[likely.0];
        node.holds(operation).then_some((likely, &node.marks))
    }

    #[inline]
    pub(crate) fn follow(&mut self, parent: NodeId, operation: RelativeOperation<'_, O>) -> Option<NodeId> {
        self.predict(parent, operation).map(|(child, _)| child).or_else(|| self.look_up(parent, operation))
    }

    #[inline(never)]
    fn look_up(&mut self, parent: NodeId, operation: RelativeOperation<'_, O>) -> Option<NodeId> {
        let matches = |child: &NodeId| self.nodes[child.0].parent == parent && self.nodes[child.0].holds(operation);
        let child = *self.edges.find(self.hasher.hash_one((parent, operation)), matches)?;
        self.nodes[parent.0].likely = child;
        Some(child)
    }

    pub(crate) fn find(&mut self, path: Operations<'_, O>) -> Option<NodeId> {
        path.iter().try_fold(NodeId::ROOT, |node, operation| self.follow(node, operation))
    }

    /// The end of `path` from `start`, adding nodes as needed. The caller must mark it.
    pub(crate) fn extend(&mut self, start: NodeId, path: Operations<'_, O>) -> NodeId {
        path.iter()
            .fold(start, |node, operation| self.follow(node, operation).unwrap_or_else(|| self.add(node, operation)))
    }

    fn add(&mut self, parent: NodeId, operation: RelativeOperation<'_, O>) -> NodeId {
        let child = self.vacant.pop().unwrap_or_else(|| {
            self.nodes.push(Node::vacant());
            NodeId(self.nodes.len() - 1)
        });
        self.nodes[child.0] = Node::new(parent, operation.header.clone(), operation.operands.into());
        self.nodes[parent.0].children += 1;
        self.nodes[parent.0].likely = child;
        let hash = |node: &NodeId| self.hasher.hash_one(self.nodes[node.0].key());
        self.edges.insert_unique(hash(&child), child, hash);
        child
    }

    /// Removes the node and its ancestors, as far as nothing else needs them.
    pub(crate) fn prune(&mut self, mut id: NodeId) {
        while id != NodeId::ROOT && self.nodes[id.0].children == 0 && self.nodes[id.0].marks.is_empty() {
            let node = std::mem::replace(&mut self.nodes[id.0], Node::vacant());
            if let Ok(edge) = self.edges.find_entry(self.hasher.hash_one(node.key()), |&other| other == id) {
                edge.remove();
            }
            self.vacant.push(id);
            let parent = &mut self.nodes[node.parent.0];
            parent.children -= 1;
            if parent.likely == id {
                parent.likely = NodeId::ROOT;
            }
            id = node.parent;
        }
    }
}
