//! A load over time, as a B+ tree of its changes.
//!
//! A lease is two changes, up at its begin and down at its end, so its length costs nothing. Every subtree keeps a
//! [`Summary`] that is relative to the load before it, so a lease touches two paths, and a query opens only the subtrees
//! that its ends cut through. Changes that cancel are dropped.

use std::ops::{ControlFlow, Range};

use super::node::{Amount, Item, Node, Summary, WIDTH};

/// A node other than the root that has fewer items is evened out with a neighbour.
const FEWEST: usize = WIDTH / 4;

/// A node that has more items is split, which leaves room for both changes of the next lease.
const MOST: usize = WIDTH - 2;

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

/// From this time on, the load changes by this much.
type Change<A> = (u64, A);

impl<A: Amount> Tree<A> {
    /// Adds `amount`, which may be negative, to the load during a nonempty interval.
    pub(super) fn add(&mut self, during: Range<u64>, amount: A) {
        self.change_both([(during.start, amount), (during.end, -amount)]);
        let len = self.outline().1;
        if len > MOST {
            let mut top = Node::empty();
            top.insert(0, 0, std::mem::take(self));
            top.split_child(0);
            *self = Self { summary: top.summary(), root: Root::Branch(top) };
        } else if let (1, Root::Branch(top)) = (len, &mut self.root) {
            *self = top.remove(0).1;
        }
    }

    /// Makes two changes, given in order of time, and mends every node under the root. Tells whether the summary moved.
    fn change_both(&mut self, changes: [Change<A>; 2]) -> bool {
        let old = self.summary;
        match &mut self.root {
            Root::Empty => {
                self.root = Root::Leaf(Node::empty());
                return self.change_both(changes);
            }
            Root::Leaf(leaf) => {
                leaf.preload();
                changes.into_iter().for_each(|(time, by)| leaf.change(leaf.before(time), time, by));
                self.summary = leaf.summary();
            }
            Root::Branch(branch) => {
                branch.preload();
                let slots = [branch.slot_of(changes[0].0), branch.slot_of(changes[1].0)];
                if let Ok(subtrees) = branch.items.get_disjoint_mut(slots) {
                    Self::change_each(subtrees, changes);
                    branch.mend(slots[1]);
                    branch.mend(slots[0]);
                } else {
                    let moved = branch.items[slots[0]].change_both(changes);
                    branch.mend(slots[0]);
                    if !moved {
                        return false;
                    }
                }
                self.summary = branch.summary();
            }
        }
        self.summary != old
    }

    /// Makes one change in each of two subtrees. They are descended in step, so that their cache misses overlap.
    fn change_each([early, late]: [&mut Self; 2], changes: [Change<A>; 2]) {
        let [(begin, first), (until, second)] = changes;
        (early.summary, late.summary) = match (&mut early.root, &mut late.root) {
            (Root::Leaf(early), Root::Leaf(late)) => {
                early.preload();
                late.preload();
                let slots = [early.before(begin), late.before(until)];
                early.change(slots[0], begin, first);
                late.change(slots[1], until, second);
                (early.summary(), late.summary())
            }
            (Root::Branch(early), Root::Branch(late)) => {
                early.preload();
                late.preload();
                let slots = [early.slot_of(begin), late.slot_of(until)];
                Self::change_each([&mut early.items[slots[0]], &mut late.items[slots[1]]], changes);
                early.mend(slots[0]);
                late.mend(slots[1]);
                (early.summary(), late.summary())
            }
            _ => unreachable!("all leaves are at one depth"),
        };
    }

    /// The root's first time and length.
    #[inline]
    fn outline(&self) -> (u64, usize) {
        match &self.root {
            Root::Empty => (u64::MAX, 0),
            Root::Leaf(leaf) => (leaf.times[0], leaf.len),
            Root::Branch(branch) => (branch.times[0], branch.len),
        }
    }

    fn refresh(&mut self) {
        self.summary = match &self.root {
            Root::Empty => Summary::default(),
            Root::Leaf(leaf) => leaf.summary(),
            Root::Branch(branch) => branch.summary(),
        };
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
        let first = self.slot_of(during.start);
        let mut loads = [before; WIDTH];
        for slot in 1..WIDTH {
            loads[slot] = loads[slot - 1] + self.items[slot - 1].summary().net;
        }
        (loads[first], first..self.before(during.end))
    }
}

impl<A: Amount> Node<Tree<A>> {
    /// Brings the child at `slot` back within its bounds on length after a change. Earlier children keep their slots.
    #[inline]
    fn mend(&mut self, slot: usize) {
        let (first, len) = self.items[slot].outline();
        self.times[slot] = first;
        if len > MOST {
            self.split_child(slot);
        } else if len < FEWEST {
            self.balance_children(slot.saturating_sub(1));
        }
    }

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
            self.items[slot].refresh();
            match self.items[slot].outline() {
                (_, 0) => _ = self.remove(slot),
                (first, _) => self.times[slot] = first,
            }
        }
    }
}
