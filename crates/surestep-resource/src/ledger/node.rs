//! The fixed-size node of the load tree.

use std::fmt::Debug;
use std::hint::black_box;
use std::ops::{Add, Neg, Sub};
use std::{array, mem};

/// Slots in a node.
pub(super) const WIDTH: usize = 16;

/// A signed load or change of load.
pub(super) trait Amount:
    Copy + Debug + Default + Ord + Add<Output = Self> + Sub<Output = Self> + Neg<Output = Self> + Into<i128>
{
    /// `amount` must be within the limit that the type was chosen for.
    fn of(amount: u64) -> Self;

    fn minus(amount: u64) -> Self {
        -Self::of(amount)
    }
}

impl Amount for i64 {
    fn of(amount: u64) -> Self {
        amount.cast_signed()
    }
}

impl Amount for i128 {
    fn of(amount: u64) -> Self {
        amount.into()
    }
}

/// What a run of changes does to the load, counted from the load just before the run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Summary<A> {
    /// After the last change.
    pub(super) net: A,
    /// The least after any change.
    pub(super) low: A,
    /// The most after any change.
    pub(super) high: A,
}

/// What a node holds: a single change in a leaf, and a subtree above. The default changes nothing.
pub(super) trait Item: Default {
    type Amount: Amount;

    fn summary(&self) -> Summary<Self::Amount>;
}

impl<A: Amount> Item for A {
    type Amount = A;

    #[inline]
    fn summary(&self) -> Summary<A> {
        Summary { net: *self, low: *self, high: *self }
    }
}

/// Items in order of the time of their first change.
///
/// Unused slots hold `u64::MAX` and the default item, which alter no result. Loops can then run over every slot, and
/// have no exit for the processor to mispredict.
#[derive(Clone, Debug)]
#[repr(C)]
pub(super) struct Node<T> {
    pub(super) len: usize,
    pub(super) times: [u64; WIDTH],
    pub(super) items: [T; WIDTH],
}

impl<T: Item> Node<T> {
    pub(super) fn empty() -> Box<Self> {
        Box::new(Self { len: 0, times: [u64::MAX; WIDTH], items: array::from_fn(|_| T::default()) })
    }

    /// How many items start before `time`.
    #[inline]
    pub(super) fn before(&self, time: u64) -> usize {
        self.rank(|start| start < time)
    }

    /// The last item that starts at or before `time`, or else the first.
    #[inline]
    pub(super) fn slot_of(&self, time: u64) -> usize {
        self.rank(|start| start <= time).min(self.len).saturating_sub(1)
    }

    /// The partition point of the times, in two rounds of independent comparisons where a binary search takes five.
    #[inline]
    fn rank(&self, is_before: impl Fn(u64) -> bool) -> usize {
        const GROUP: usize = WIDTH.isqrt();
        const { assert!(WIDTH.is_multiple_of(GROUP)) };
        let groups = self.times.as_chunks::<GROUP>().0;
        let passed = groups[1..].iter().filter(|group| is_before(group[0])).count();
        GROUP * passed + groups[passed].iter().filter(|&&start| is_before(start)).count()
    }

    /// Reads from every cache line at once, where a search would wait for one after another.
    #[inline]
    pub(super) fn preload(&self) {
        const LINE: usize = 64;
        black_box((self.times[0], self.times[WIDTH / 2]));
        for slot in (0..WIDTH).step_by((LINE / size_of::<T>()).max(1)) {
            black_box(self.items[slot].summary().net);
        }
    }

    #[inline]
    pub(super) fn summary(&self) -> Summary<T::Amount> {
        self.items[1..].iter().map(T::summary).fold(self.items[0].summary(), |run, next| Summary {
            net: run.net + next.net,
            low: run.low.min(run.net + next.low),
            high: run.high.max(run.net + next.high),
        })
    }

    #[inline]
    pub(super) fn insert(&mut self, slot: usize, time: u64, item: T) {
        self.times[slot..].rotate_right(1);
        self.items[slot..].rotate_right(1);
        (self.times[slot], self.items[slot]) = (time, item);
        self.len += 1;
    }

    #[inline]
    pub(super) fn remove(&mut self, slot: usize) -> (u64, T) {
        let removed = (mem::replace(&mut self.times[slot], u64::MAX), mem::take(&mut self.items[slot]));
        self.times[slot..].rotate_left(1);
        self.items[slot..].rotate_left(1);
        self.len -= 1;
        removed
    }

    /// Moves the later half to a new node.
    pub(super) fn split(&mut self) -> Box<Self> {
        let mut later = Self::empty();
        self.move_tail(self.len / 2, &mut later);
        later
    }

    /// Takes every item of the `next` node if they leave room to spare, and otherwise shares the items evenly.
    pub(super) fn balance(&mut self, next: &mut Self) {
        let total = self.len + next.len;
        let keep = if total <= WIDTH * 3 / 4 { total } else { total / 2 };
        if keep < self.len {
            return self.move_tail(keep, next);
        }
        let moved = keep - self.len;
        self.swap_slots(self.len, next, moved);
        next.times.rotate_left(moved);
        next.items.rotate_left(moved);
        (self.len, next.len) = (keep, total - keep);
    }

    /// Moves all but the first `keep` items to the front of the `next` node.
    fn move_tail(&mut self, keep: usize, next: &mut Self) {
        let moved = self.len - keep;
        next.times.rotate_right(moved);
        next.items.rotate_right(moved);
        self.swap_slots(keep, next, moved);
        (self.len, next.len) = (keep, next.len + moved);
    }

    fn swap_slots(&mut self, from: usize, next: &mut Self, count: usize) {
        self.times[from..][..count].swap_with_slice(&mut next.times[..count]);
        self.items[from..][..count].swap_with_slice(&mut next.items[..count]);
    }
}

impl<A: Amount> Node<A> {
    /// Adds a change, where `slot` is how many come [`before`](Self::before) it.
    #[inline]
    pub(super) fn change(&mut self, slot: usize, time: u64, by: A) {
        if slot == self.len || self.times[slot] != time {
            self.times.copy_within(slot..WIDTH - 1, slot + 1);
            self.items.copy_within(slot..WIDTH - 1, slot + 1);
            (self.times[slot], self.items[slot]) = (time, by);
            self.len += 1;
        } else if self.items[slot] == -by {
            self.times.copy_within(slot + 1.., slot);
            self.items.copy_within(slot + 1.., slot);
            (self.times[WIDTH - 1], self.items[WIDTH - 1]) = (u64::MAX, A::default());
            self.len -= 1;
        } else {
            self.items[slot] = self.items[slot] + by;
        }
    }
}
