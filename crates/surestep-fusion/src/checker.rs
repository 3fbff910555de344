//! The policy stated plainly, with one validator for each plan and each trigger.
//!
//! A [`Stream`](crate::Stream) reaches the same decisions through a prefix index, at a cost that does not grow with
//! the store. This module shares no logic with that index, and the tests hold the two to each other. Given
//! [`Stream::plans`](crate::Stream::plans) and [`Stream::queued`](crate::Stream::queued), it also shows what a waiting
//! stream is waiting for.

use crate::{Operation, Operations, PlanId, RelativeOperation, StoredPlan, Trigger};

/// Lists of operations, found by number.
pub trait OperationStore<O: Operation> {
    /// List number `id`, if there is one.
    fn operations(&self, id: usize) -> Option<Operations<'_, O>>;
}

/// The bodies of plans.
impl<O: Operation> OperationStore<O> for [StoredPlan<'_, O>] {
    fn operations(&self, id: usize) -> Option<Operations<'_, O>> {
        self.get(id).map(|stored| stored.plan.body())
    }
}

/// The lists of one plan's triggers.
impl<O: Operation> OperationStore<O> for [Trigger<'_, O>] {
    fn operations(&self, id: usize) -> Option<Operations<'_, O>> {
        match self.get(id)? {
            Trigger::Always => None,
            Trigger::OnOperations(list) | Trigger::OnSync(list) => Some(*list),
        }
    }
}

/// How a validator stands. `Found` and `Invalidated` are final.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValidatorState {
    /// Every operation so far matches, and the list goes on.
    Validating,
    /// The whole list has matched. An empty list never does.
    Found {
        /// The length of the list.
        size: usize,
    },
    /// An operation differed, or the list had no entry for it.
    Invalidated,
}

/// Follows one list in a store.
#[derive(Clone, Copy, Debug)]
pub struct Validator {
    id: usize,
    state: ValidatorState,
}

impl Validator {
    /// A validator of list number `id`.
    pub fn new(id: usize) -> Self {
        Self { id, state: ValidatorState::Validating }
    }

    /// How it stands.
    pub fn state(self) -> ValidatorState {
        self.state
    }

    /// Compares the operation added at `position` with the list's.
    pub fn update<O: Operation>(
        &mut self,
        store: &(impl OperationStore<O> + ?Sized),
        position: usize,
        added: RelativeOperation<'_, O>,
    ) {
        if self.state != ValidatorState::Validating {
            return;
        }
        self.state = match store.operations(self.id) {
            Some(list) if list.get(position) != Some(added) => ValidatorState::Invalidated,
            Some(list) if position + 1 == list.len() => ValidatorState::Found { size: list.len() },
            Some(_) => ValidatorState::Validating,
            None => ValidatorState::Invalidated,
        };
    }
}

/// How many of the operations after a body a trigger's validator has checked, so that it checks none twice.
#[derive(Clone, Copy, Debug)]
enum Progress {
    NotStarted,
    Checked(usize),
}

/// What to do with the queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decision {
    /// Run this plan.
    Execute(PlanId),
    /// Wait: a stored body or trigger is still matching.
    Defer,
    /// Ask the fusers.
    Explore,
}

/// The policy over a fixed set of plans, for one queue that only grows.
pub struct LinearPolicy<'a, O: Operation> {
    plans: Vec<StoredPlan<'a, O>>,
    bodies: Vec<Validator>,
    triggers: Vec<Vec<(Validator, Progress)>>,
    added: usize,
}

impl<'a, O: Operation> LinearPolicy<'a, O> {
    /// Starts with an empty queue.
    pub fn new(plans: impl IntoIterator<Item = StoredPlan<'a, O>>) -> Self {
        let plans: Vec<_> = plans.into_iter().collect();
        let bodies = (0..plans.len()).map(Validator::new).collect();
        let validators = |count| (0..count).map(|id| (Validator::new(id), Progress::NotStarted)).collect();
        let triggers = plans.iter().map(|stored| validators(stored.triggers.len())).collect();
        Self { plans, bodies, triggers, added: 0 }
    }

    /// Takes the operations of `queued` that it has not seen, one at a time until a trigger fires, and decides.
    pub fn decide(&mut self, queued: Operations<'_, O>, at_sync: bool) -> Decision {
        while self.fired(false).is_none()
            && let Some(operation) = queued.get(self.added)
        {
            self.add(operation);
        }
        let whole_queue = ValidatorState::Found { size: self.added };
        let execute = |plan: usize| Decision::Execute(self.plans[plan].plan.id());
        if let Some(plan) = self.fired(false).or_else(|| self.fired(at_sync)) {
            execute(plan)
        } else if at_sync {
            self.bodies.iter().position(|body| body.state == whole_queue).map_or(Decision::Explore, execute)
        } else if self.waiting_for().next().is_some() {
            Decision::Defer
        } else {
            Decision::Explore
        }
    }

    /// The plans whose body is still matching or has just completed, or that have a trigger that may yet fire.
    pub fn waiting_for(&self) -> impl Iterator<Item = PlanId> {
        let alive = |&plan: &usize| match self.bodies[plan].state {
            ValidatorState::Validating => true,
            ValidatorState::Found { size } => {
                let rest = ValidatorState::Found { size: self.added - size };
                let may_fire = |state| state == ValidatorState::Validating || state == rest;
                size == self.added || self.triggers[plan].iter().any(|(validator, _)| may_fire(validator.state))
            }
            ValidatorState::Invalidated => false,
        };
        (0..self.plans.len()).filter(alive).map(|plan| self.plans[plan].plan.id())
    }

    fn add(&mut self, operation: RelativeOperation<'_, O>) {
        for ((body, triggers), stored) in self.bodies.iter_mut().zip(&mut self.triggers).zip(&self.plans) {
            if let ValidatorState::Found { .. } = body.state {
                for (validator, progress) in triggers {
                    let position = if let Progress::Checked(count) = *progress { count } else { 0 };
                    validator.update(stored.triggers.as_slice(), position, operation);
                    *progress = Progress::Checked(position + 1);
                }
            }
            body.update(self.plans.as_slice(), self.added, operation);
        }
        self.added += 1;
    }

    /// Of the plans with a trigger that has fired, the one whose body completed first.
    fn fired(&self, at_sync: bool) -> Option<usize> {
        let fired = (0..self.plans.len()).filter_map(|plan| {
            let ValidatorState::Found { size } = self.bodies[plan].state else { return None };
            let after = self.added - size;
            let mut triggers = self.plans[plan].triggers.iter().zip(&self.triggers[plan]);
            let fires = triggers.any(|(trigger, (validator, _))| match trigger {
                Trigger::Always => true,
                Trigger::OnOperations(_) => matches!(validator.state, ValidatorState::Found { .. }),
                Trigger::OnSync(list) if list.is_empty() => at_sync && after == 0,
                Trigger::OnSync(_) => at_sync && validator.state == ValidatorState::Found { size: after },
            });
            fires.then_some((size, plan))
        });
        fired.min().map(|(_, plan)| plan)
    }
}
