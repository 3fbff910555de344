//! A load over time, as a B+ tree of its changes.
//!
//! A lease is two changes, up at its begin and down at its end, so its length costs nothing. Every subtree keeps a
//! [`Summary`] that is relative to the load before it, so a change touches one path, and a query opens only the subtrees
//! that its ends cut through. Changes that cancel are dropped.

use std::ops::{ControlFlow, Range};

use super::node::{Amount, Item, Node, Summary, WIDTH};

/// A node other than the root that has fewer items is evened out with a neighbour.
const FEWEST: usize = WIDTH / 4;

#[derive(Clone, Debug, Default)]
pub(super) struct Tree<A> {
    summary: Summary<A>,
    root: Root<A>,
}

#[derive(Clone, Debug, Default)]
enum Root<A> {
    #[default]
    Empty,
    Leaf(Box<Node<A>>),
    Branch(Box<Node<Tree<A>>>),
}

impl<A: Amount> Item for Tree<A> {
    type Amount = A;

    #[inline]
    fn summary(&self) -> Summary<A> {
        self.summary
    }
}

impl<A: Amount> Tree<A> {
    /// Changes the load from `time` on.
    pub(super) fn change(&mut self, time: u64, by: A) {
        let len = self.change_below(time, by).1;
        if len == WIDTH {
            let mut top = Node::empty();
            top.insert(0, 0, std::mem::take(self));
            top.split_child(0);
            *self = Self { summary: top.summary(), root: Root::Branch(top) };
        } else if let (1, Root::Branch(top)) = (len, &mut self.root) {
            *self = top.remove(0).1;
        }
    }

    /// Makes the change and mends every node under the root. Gives the root's first time and length.
    fn change_below(&mut self, time: u64, by: A) -> (u64, usize) {
        match &mut self.root {
            Root::Empty => {
                self.root = Root::Leaf(Node::empty());
                return self.change_below(time, by);
            }
            Root::Leaf(leaf) => {
                let slot = leaf.before(time);
                if slot == leaf.len || leaf.times[slot] != time {
                    leaf.insert(slot, time, by);
                } else if leaf.items[slot] == -by {
                    leaf.remove(slot);
                } else {
                    leaf.items[slot] = leaf.items[slot] + by;
                }
            }
            Root::Branch(branch) => {
                let slot = branch.through(time).saturating_sub(1);
                let (first, len) = branch.items[slot].change_below(time, by);
                branch.times[slot] = first;
                if len == WIDTH {
                    branch.split_child(slot);
                } else if len < FEWEST {
                    branch.balance_children(slot.saturating_sub(1));
                }
            }
        }
        self.refresh()
    }

    /// Recomputes the summary. Gives the root's first time and length.
    #[inline(always)]
    fn refresh(&mut self) -> (u64, usize) {
        let (summary, first, len) = match &self.root {
            Root::Empty => (Summary::default(), u64::MAX, 0),
            Root::Leaf(leaf) => (leaf.summary(), leaf.times[0], leaf.len),
            Root::Branch(branch) => (branch.summary(), branch.times[0], branch.len),
        };
        self.summary = summary;
        (first, len)
    }

    /// The highest load at any time.
    pub(super) fn highest(&self) -> A {
        self.summary.high
    }

    /// The highest load during a nonempty interval.
    pub(super) fn peak(&self, during: &Range<u64>) -> A {
        let mut peak = A::default();
        self.raise_peak(A::default(), during, &mut peak);
        peak
    }

    /// Raises `peak` to the loads from this subtree's changes, given the load `before` them.
    fn raise_peak(&self, before: A, during: &Range<u64>, peak: &mut A) {
        match &self.root {
            Root::Empty => {}
            Root::Leaf(leaf) => {
                let (mut load, slots) = leaf.overlap(before, during);
                for &change in &leaf.items[slots] {
                    load = load + change;
                    *peak = load.max(*peak);
                }
            }
            Root::Branch(branch) => {
                let (before, slots) = branch.overlap(before, during);
                let open = |subtree: &Self, before: A, peak: &mut A| {
                    if before + subtree.summary.high > *peak {
                        subtree.raise_peak(before, during, peak);
                    }
                };
                match &branch.items[slots] {
                    [] => {}
                    [only] => open(only, before, peak),
                    [first, inside @ .., last] => {
                        // The subtrees inside go first, since they often show that the ends need not be opened.
                        let mut load = before + first.summary.net;
                        for subtree in inside {
                            *peak = (load + subtree.summary.high).max(*peak);
                            load = load + subtree.summary.net;
                        }
                        open(first, before, peak);
                        open(last, load, peak);
                    }
                }
            }
        }
    }

    /// Shows `visit`, in order, the start of each stretch within `during` and whether its load is over `level`.
    ///
    /// A whole subtree on one side of the level is one stretch. The time before the first change is not shown.
    pub(super) fn stretches<B>(
        &self,
        before: A,
        during: &Range<u64>,
        level: A,
        visit: &mut impl FnMut(u64, bool) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        match &self.root {
            Root::Empty => {}
            Root::Leaf(leaf) => {
                let (mut load, slots) = leaf.overlap(before, during);
                for slot in slots {
                    load = load + leaf.items[slot];
                    visit(leaf.times[slot].max(during.start), load > level)?;
                }
            }
            Root::Branch(branch) => {
                let (mut load, slots) = branch.overlap(before, during);
                for slot in slots {
                    let subtree = &branch.items[slot];
                    let Summary { net, low, high } = subtree.summary;
                    let over = load + low > level;
                    if over || load + high <= level {
                        visit(branch.times[slot].max(during.start), over)?;
                    } else {
                        subtree.stretches(load, during, level, visit)?;
                    }
                    load = load + net;
                }
            }
        }
        ControlFlow::Continue(())
    }
}

impl<T: Item> Node<T> {
    /// The slots whose loads hold at some time within `during`, and the load before the first of them.
    #[inline(always)]
    fn overlap(&self, before: T::Amount, during: &Range<u64>) -> (T::Amount, Range<usize>) {
        let first = self.through(during.start).saturating_sub(1);
        let mut loads = [before; WIDTH];
        for slot in 1..WIDTH {
            loads[slot] = loads[slot - 1] + self.items[slot - 1].summary().net;
        }
        (loads[first], first..self.before(during.end))
    }
}

impl<A: Amount> Node<Tree<A>> {
    #[cold]
    fn split_child(&mut self, slot: usize) {
        let root = match &mut self.items[slot].root {
            Root::Empty => unreachable!("only a full node is split"),
            Root::Leaf(leaf) => Root::Leaf(leaf.split()),
            Root::Branch(branch) => Root::Branch(branch.split()),
        };
        self.insert(slot + 1, 0, Tree { summary: Summary::default(), root });
        self.refresh_pair(slot);
    }

    /// Evens out the children at `slot` and after it.
    #[cold]
    fn balance_children(&mut self, slot: usize) {
        let (earlier, later) = self.items.split_at_mut(slot + 1);
        match (&mut earlier[slot].root, &mut later[0].root) {
            (Root::Leaf(leaf), Root::Leaf(next)) => leaf.balance(next),
            (Root::Branch(branch), Root::Branch(next)) => branch.balance(next),
            _ => unreachable!("a branch has two children or more, all of one height"),
        }
        self.refresh_pair(slot);
    }

    fn refresh_pair(&mut self, slot: usize) {
        for slot in [slot + 1, slot] {
            match self.items[slot].refresh() {
                (_, 0) => _ = self.remove(slot),
                (first, _) => self.times[slot] = first,
            }
        }
    }
}
