//! The plan store: plans, their triggers, their marks in the index, and eviction.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::sync::Arc;

use crate::index::{Index, Marks, NodeId};
use crate::relative::Sequence;
use crate::{Limits, Operation, Operations, Plan, PlanId};

/// What makes a plan run, once its body has been matched.
#[derive(Clone, Debug, PartialEq)]
pub enum Trigger<'a, O: Operation> {
    /// Nothing more: it runs at once.
    Always,
    /// Exactly these operations, numbered on from the body. They are only looked at, and stay queued.
    OnOperations(Operations<'a, O>),
    /// Exactly these operations, which are usually none, and then a sync or a full queue.
    OnSync(Operations<'a, O>),
}

/// A plan in the store, as [`Stream::plans`](crate::Stream::plans) shows it.
pub struct StoredPlan<'a, O: Operation> {
    /// The plan.
    pub plan: &'a Arc<Plan<O>>,
    /// Its triggers, without duplicates.
    pub triggers: Vec<Trigger<'a, O>>,
    /// How often it has run.
    pub runs: u64,
}

/// Where a plan lies in the store. Unlike a [`PlanId`], it is reused after an eviction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Slot(usize);

/// A trigger, as seen from the node where it fires.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Firing {
    pub(crate) slot: Slot,
    /// Why the search that recorded it ended, or `None` if it waits for a flush.
    pub(crate) reason: Option<&'static str>,
}

/// What ends at a node. A trigger is added only where the queue passed and none fired, so no two ever compete.
#[derive(Default)]
pub(crate) struct Ends {
    pub(crate) on_arrival: Option<Firing>,
    pub(crate) on_sync: Option<Firing>,
    pub(crate) body: Option<Slot>,
    last_fired: u64,
}

impl Ends {
    fn firing(&mut self, at_sync: bool) -> &mut Option<Firing> {
        if at_sync { &mut self.on_sync } else { &mut self.on_arrival }
    }
}

impl Marks for Ends {
    fn is_empty(&self) -> bool {
        self.body.is_none() && self.on_arrival.is_none() && self.on_sync.is_none()
    }
}

struct Entry<O: Operation> {
    plan: Arc<Plan<O>>,
    end: NodeId,
    triggers: Vec<StoredTrigger<O>>,
    runs: u64,
    last_run: u64,
}

struct StoredTrigger<O: Operation> {
    following: Sequence<O>,
    at_sync: bool,
    end: NodeId,
}

/// How much the store holds, and has evicted.
#[derive(Clone, Copy, Default)]
pub(crate) struct Tally {
    pub(crate) plans: usize,
    pub(crate) operations: usize,
    pub(crate) evicted_plans: u64,
    pub(crate) evicted_triggers: u64,
}

pub(crate) struct Store<O: Operation> {
    pub(crate) index: Index<O, Ends>,
    pub(crate) tally: Tally,
    entries: Vec<Option<Entry<O>>>,
    vacant: Vec<Slot>,
    /// Each plan's slot, by a time no later than its last run. Only eviction brings the times up to date.
    stalest: BinaryHeap<Reverse<(u64, usize)>>,
    limits: Limits,
    next_id: u64,
    /// Counts runs, to order them.
    clock: u64,
}

const OCCUPIED: &str = "a slot is in use until its plan's marks are removed";

impl<O: Operation> Store<O> {
    pub(crate) fn new(limits: Limits) -> Self {
        let (entries, vacant, stalest) = Default::default();
        Self { index: Index::new(), tally: Tally::default(), entries, vacant, stalest, limits, next_id: 0, clock: 0 }
    }

    #[inline]
    pub(crate) fn plan(&self, slot: Slot) -> &Arc<Plan<O>> {
        &self.entry(slot).plan
    }

    pub(crate) fn plans(&self) -> impl Iterator<Item = StoredPlan<'_, O>> {
        self.entries.iter().flatten().map(|entry| {
            let triggers = entry.triggers.iter().map(|trigger| match trigger.following.view() {
                following if trigger.at_sync => Trigger::OnSync(following),
                following if following.is_empty() => Trigger::Always,
                following => Trigger::OnOperations(following),
            });
            StoredPlan { plan: &entry.plan, triggers: triggers.collect(), runs: entry.runs }
        })
    }

    /// The plan with this body, which `compile` makes if there is none. Follow with [`Self::add_trigger`].
    pub(crate) fn find_or_insert(&mut self, body: Operations<'_, O>, compile: impl FnOnce(PlanId) -> Plan<O>) -> Slot {
        if let Some(slot) = self.index.find(body).and_then(|end| self.index.marks(end).body) {
            return slot;
        }
        let plan = Arc::new(compile(PlanId(self.next_id)));
        self.next_id += 1;
        let slot = self.vacant.pop().unwrap_or_else(|| {
            self.entries.push(None);
            Slot(self.entries.len() - 1)
        });
        let end = self.index.extend(NodeId::ROOT, body);
        self.index.marks_mut(end).body = Some(slot);
        self.entries[slot.0] = Some(Entry { plan, end, triggers: Vec::new(), runs: 0, last_run: self.clock });
        self.stalest.push(Reverse((self.clock, slot.0)));
        self.tally.plans += 1;
        self.tally.operations += body.len();
        slot
    }

    /// Gives a plan that is about to run a trigger, and says where it fires.
    ///
    /// Only this evicts, and never that plan or trigger. Matching starts afresh after every run, so no cursor is left
    /// on a node that has gone.
    pub(crate) fn add_trigger(&mut self, firing: Firing, following: Operations<'_, O>) -> NodeId {
        let (slot, at_sync) = (firing.slot, firing.reason.is_none());
        let end = self.index.extend(self.entry(slot).end, following);
        let displaced = self.index.marks_mut(end).firing(at_sync).replace(firing);
        debug_assert!(displaced.is_none(), "it would have fired");
        self.entry_mut(slot).triggers.push(StoredTrigger { following: following.into(), at_sync, end });
        self.tally.operations += following.len();
        self.evict_around(slot, (end, at_sync));
        end
    }

    /// Notes that the plan runs because of a trigger at `node`.
    #[inline]
    pub(crate) fn touch(&mut self, slot: Slot, node: NodeId) {
        self.clock += 1;
        let now = self.clock;
        self.index.marks_mut(node).last_fired = now;
        let entry = self.entry_mut(slot);
        entry.runs += 1;
        entry.last_run = now;
    }

    fn evict_around(&mut self, slot: Slot, trigger: (NodeId, bool)) {
        if self.entry(slot).triggers.len() > self.limits.triggers_per_plan {
            self.evict_stalest_trigger(slot, trigger);
        }
        while self.tally.plans > self.limits.plans || self.tally.operations > self.limits.stored_operations {
            if !self.evict_stalest_plan(slot) && !self.evict_stalest_trigger(slot, trigger) {
                break;
            }
        }
    }

    fn evict_stalest_plan(&mut self, keep: Slot) -> bool {
        let Some(index) = self.pop_stalest(keep) else { return false };
        let entry = self.entries[index].take().expect(OCCUPIED);
        for trigger in &entry.triggers {
            self.unmark(trigger);
        }
        self.index.marks_mut(entry.end).body = None;
        self.index.prune(entry.end);
        self.vacant.push(Slot(index));
        self.tally.plans -= 1;
        self.tally.operations -= entry.plan.body().len();
        self.tally.evicted_plans += 1;
        true
    }

    /// Takes the plan that ran least recently off the heap, unless `keep` is the only one.
    fn pop_stalest(&mut self, keep: Slot) -> Option<usize> {
        while self.stalest.len() > 1 {
            let mut top = self.stalest.peek_mut()?;
            let Reverse((noted, index)) = *top;
            let last_run = self.entries[index].as_ref().expect(OCCUPIED).last_run;
            // The kept plan is about to run.
            let last_run = if index == keep.0 { self.clock + 1 } else { last_run };
            if noted == last_run {
                return Some(PeekMut::pop(top).0.1);
            }
            *top = Reverse((last_run, index));
        }
        None
    }

    fn evict_stalest_trigger(&mut self, slot: Slot, keep: (NodeId, bool)) -> bool {
        let triggers = self.entry(slot).triggers.iter().enumerate();
        let others = triggers.filter(|(_, trigger)| (trigger.end, trigger.at_sync) != keep);
        let ages = others.map(|(index, trigger)| (self.index.marks(trigger.end).last_fired, index));
        let Some((_, index)) = ages.min() else { return false };
        let trigger = self.entry_mut(slot).triggers.remove(index);
        self.unmark(&trigger);
        self.tally.evicted_triggers += 1;
        true
    }

    fn unmark(&mut self, trigger: &StoredTrigger<O>) {
        *self.index.marks_mut(trigger.end).firing(trigger.at_sync) = None;
        self.index.prune(trigger.end);
        self.tally.operations -= trigger.following.view().len();
    }

    #[inline]
    fn entry(&self, slot: Slot) -> &Entry<O> {
        self.entries[slot.0].as_ref().expect(OCCUPIED)
    }

    #[inline]
    fn entry_mut(&mut self, slot: Slot) -> &mut Entry<O> {
        self.entries[slot.0].as_mut().expect(OCCUPIED)
    }
}
