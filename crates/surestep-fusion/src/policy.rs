//! Decides whether to execute, defer or explore, by walking the index.

use crate::index::NodeId;
use crate::store::{Firing, Slot, Store};
use crate::{Operation, Operations};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Action {
    /// A trigger fired at this node.
    Execute(Firing, NodeId),
    /// At a flush, this plan's body is the whole queue, though it has no trigger for that yet.
    ExecuteWholeQueue(Slot),
    Defer,
    Explore,
}

/// How far the queue has been matched.
#[derive(Clone, Copy)]
pub(crate) struct Cursor {
    node: NodeId,
    /// How many operations lead to `node`. No trigger fires on the way.
    matched: usize,
}

impl Cursor {
    pub(crate) const START: Self = Self { node: NodeId::ROOT, matched: 0 };

    /// The usual case of [`Self::decide`], small enough to inline: one new operation, the same as last time, on
    /// which nothing fires. If it is anything else the cursor does not move.
    #[inline(always)]
    pub(crate) fn defers_as_before<O: Operation>(&mut self, store: &Store<O>, queued: Operations<'_, O>) -> bool {
        if self.matched + 1 == queued.len()
            && let Some((node, ends)) = store.index.predict(self.node, queued.at(self.matched))
            && ends.on_arrival.is_none()
        {
            *self = Self { node, matched: self.matched + 1 };
            return true;
        }
        false
    }

    /// Matches the operations not yet matched, one at a time, until a trigger fires.
    #[inline]
    pub(crate) fn decide<O: Operation>(
        &mut self,
        store: &mut Store<O>,
        queued: Operations<'_, O>,
        flush: bool,
    ) -> Action {
        while let Some(operation) = queued.get(self.matched) {
            let Some(node) = store.index.follow(self.node, operation) else { return Action::Explore };
            if let Some(firing) = store.index.marks(node).on_arrival {
                return Action::Execute(firing, node);
            }
            *self = Self { node, matched: self.matched + 1 };
        }
        if !flush {
            return Action::Defer;
        }
        let ends = store.index.marks(self.node);
        match (ends.on_sync, ends.body) {
            (Some(firing), _) => Action::Execute(firing, self.node),
            (None, Some(slot)) => Action::ExecuteWholeQueue(slot),
            (None, None) => Action::Explore,
        }
    }
}
