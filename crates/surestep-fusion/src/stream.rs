//! The stream, which ties the queue, the policy, the search and the store together.

use crate::index::NodeId;
use crate::policy::{Action, Cursor};
use crate::queue::Queue;
use crate::search::Search;
use crate::store::{Firing, Store};
use crate::usage::UsageCheck;
use crate::{Call, Ending, Error, Execution, Fuser, Limits, Operation, Operations, Statistics, StoredPlan, TensorId};

/// A queue of recorded operations, and the plans found for it so far.
///
/// Each call that can make plans run takes a closure, `run`, and calls it for each in order. What running means is
/// up to the caller, and so is keeping track of failures: the stream goes on to the next plan regardless. To abandon
/// the remaining work, or after `run` or a fuser has panicked, call [`discard`](Self::discard).
///
/// Work that has been seen before calls no fuser and allocates nothing.
pub struct Stream<O: Operation> {
    queue: Queue<O>,
    cursor: Cursor,
    store: Store<O>,
    search: Search<O>,
    usage: UsageCheck,
    queue_limit: usize,
    statistics: Statistics,
}

/// When a dropped tensor may be freed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use = "after `Release::Now` no plan will release the tensor"]
pub enum Release {
    /// Now: no queued operation names it.
    Now,
    /// When a plan lists it as [released](crate::Plan::released), which may already have happened.
    ByPlan,
}

impl<O: Operation> Default for Stream<O> {
    fn default() -> Self {
        Self::new(Limits::default())
    }
}

impl<O: Operation> Stream<O> {
    /// A stream with no plans and no fusers.
    pub fn new(limits: Limits) -> Self {
        Self {
            queue: Queue::new(),
            cursor: Cursor::START,
            store: Store::new(limits),
            search: Search::new(),
            usage: UsageCheck::default(),
            queue_limit: limits.queue,
            statistics: Statistics::default(),
        }
    }

    /// Adds a fuser for future searches.
    #[must_use]
    pub fn with_fuser(mut self, fuser: impl Fuser<O> + 'static) -> Self {
        self.search.add(Box::new(fuser));
        self
    }

    /// Queues an operation, and runs the plans that this decides.
    ///
    /// # Errors
    ///
    /// If a tensor is past a limit or contradicts what is queued, or a fuser's proposal is faulty. See [`Error`].
    #[inline(always)]
    pub fn record(&mut self, call: Call<'_, O>, run: impl FnMut(Execution<'_, O>)) -> Result<(), Error> {
        self.queue.push(call)?;
        self.after_push(run)
    }

    /// Records that a tensor's last handle is gone. A result dropped in time never reaches memory.
    ///
    /// The drop is an operation in the queue only if a queued operation names the tensor, so that unrelated drops do
    /// not multiply plans.
    ///
    /// # Errors
    ///
    /// If the tensor's last use or drop is already queued, or a fuser's proposal is faulty.
    #[inline]
    pub fn drop_tensor(&mut self, id: TensorId, run: impl FnMut(Execution<'_, O>)) -> Result<Release, Error> {
        if !self.queue.push_drop(id) {
            return Ok(Release::Now);
        }
        self.after_push(run).map(|()| Release::ByPlan)
    }

    /// Runs everything that is queued.
    ///
    /// # Errors
    ///
    /// [`Error::Proposal`] if a fuser's proposal is faulty.
    #[inline]
    pub fn sync(&mut self, run: impl FnMut(Execution<'_, O>)) -> Result<(), Error> {
        self.settle(true, run)
    }

    /// Forgets the queued operations without running them. Stored plans stay.
    ///
    /// `release` is called with each tensor whose last use or drop was queued, since no plan will now release it.
    pub fn discard(&mut self, mut release: impl FnMut(TensorId)) {
        self.restart();
        let (operands, bindings) = (&mut self.queue.sequence.operands, &self.queue.bindings);
        // One operation may name a tensor at its last use twice.
        operands.retain(|operand| operand.is_last_use());
        operands.sort_unstable_by_key(|operand| operand.tensor().index());
        operands.dedup();
        operands.iter().for_each(|operand| release(bindings.tensors[operand.tensor().index()].id));
        self.queue.clear();
    }

    /// The operations that have not run yet.
    pub fn queued(&self) -> Operations<'_, O> {
        self.queue.operations()
    }

    /// The stored plans, in no particular order.
    pub fn plans(&self) -> impl Iterator<Item = StoredPlan<'_, O>> {
        self.store.plans()
    }

    /// What the stream has done, and what it holds.
    pub fn statistics(&self) -> Statistics {
        let tally = self.store.tally;
        Statistics {
            offers: self.search.offers,
            stored_plans: tally.plans,
            stored_operations: tally.operations,
            evicted_plans: tally.evicted_plans,
            evicted_triggers: tally.evicted_triggers,
            ..self.statistics
        }
    }

    #[inline(always)]
    fn after_push(&mut self, run: impl FnMut(Execution<'_, O>)) -> Result<(), Error> {
        if self.queue.len() < self.queue_limit && self.cursor.defers_as_before(&self.store, self.queue.operations()) {
            return Ok(());
        }
        self.settle(false, run)
    }

    /// Runs plans until the queue is empty or has to wait.
    #[inline(never)]
    fn settle(&mut self, at_sync: bool, mut run: impl FnMut(Execution<'_, O>)) -> Result<(), Error> {
        while self.queue.len() > 0 {
            let flush = at_sync || self.queue.len() >= self.queue_limit;
            let action = self.cursor.decide(&mut self.store, self.queue.operations(), flush);
            let (firing, node) = match action {
                Action::Defer => break,
                Action::Execute(firing, node) => (firing, node),
                Action::ExecuteWholeQueue(slot) => {
                    let firing = Firing { slot, reason: None };
                    (firing, self.store.add_trigger(firing, self.queue.operations().slice(0..0)))
                }
                Action::Explore => match self.explore(flush)? {
                    Some(found) => found,
                    None => break,
                },
            };
            self.restart();
            self.store.touch(firing.slot, node);
            let (plan, hit) = (self.store.plan(firing.slot), !matches!(action, Action::Explore));
            let ending = firing.reason.map_or(if at_sync { Ending::Sync } else { Ending::QueueFull }, Ending::Fuser);
            self.statistics.count(plan, hit, ending);
            run(Execution::new(plan, &mut self.queue, hit, ending));
            self.queue.consume(plan.body().len());
        }
        Ok(())
    }

    #[cold]
    #[inline(never)]
    fn explore(&mut self, flush: bool) -> Result<Option<(Firing, NodeId)>, Error> {
        if let Err(error) = self.usage.catch_up(&self.queue) {
            // Only the newest operation can be at fault: every other one was checked or matched when it came.
            self.queue.truncate(self.queue.len() - 1);
            self.usage.restart();
            return Err(error);
        }
        let queued = self.queue.operations();
        let Some(outcome) = self.search.advance(queued, flush)? else { return Ok(None) };
        let body = queued.slice(0..outcome.body);
        let slot = self.store.find_or_insert(body, |id| self.search.compile(id, body, &outcome));
        let firing = Firing { slot, reason: outcome.reason };
        Ok(Some((firing, self.store.add_trigger(firing, queued.slice(outcome.body..outcome.seen)))))
    }

    #[inline]
    fn restart(&mut self) {
        self.cursor = Cursor::START;
        self.search.restart();
        self.usage.restart();
    }
}
