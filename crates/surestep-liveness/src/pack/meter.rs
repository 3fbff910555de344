//! Counts work against a limit, and reports progress.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

/// Work between looks at the clock: about a millisecond.
const TICK: u64 = 1 << 18;

/// When a [`Search`](crate::Search) gives up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    /// After this many steps, of a few nanoseconds each. The result is the same on every run and machine.
    Work(u64),
    /// After this long. The result depends on how far the machine got.
    Time(Duration),
}

/// How a [`Search`](crate::Search) stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// The smallest peak so far.
    pub peak: u64,
    /// No peak can be smaller than this.
    pub lower_bound: u64,
    /// The steps taken, as [`Limit::Work`] counts them.
    pub work: u64,
}

pub(super) type Observer<'a> = &'a mut dyn FnMut(Progress) -> ControlFlow<()>;

pub(super) struct Meter<'a> {
    pub(super) progress: Progress,
    most_work: u64,
    deadline: Option<Instant>,
    next_tick: u64,
    observer: Option<Observer<'a>>,
}

impl<'a> Meter<'a> {
    pub(super) fn unlimited() -> Self {
        Self::new(Limit::Work(u64::MAX), None)
    }

    pub(super) fn new(limit: Limit, observer: Option<Observer<'a>>) -> Self {
        let (most_work, deadline) = match limit {
            Limit::Work(work) => (work, None),
            Limit::Time(time) => (u64::MAX, Instant::now().checked_add(time)),
        };
        Self { progress: Progress { peak: 0, lower_bound: 0, work: 0 }, most_work, deadline, next_tick: 0, observer }
    }

    /// A meter for this much work of its own, with the same deadline.
    pub(super) fn side_task(&self, work: u64) -> Meter<'static> {
        Meter { deadline: self.deadline, ..Meter::new(Limit::Work(work), None) }
    }

    pub(super) fn work(&self) -> u64 {
        self.progress.work
    }

    pub(super) fn is_spent(&self) -> bool {
        self.progress.work >= self.most_work
    }

    /// Returns whether to go on.
    #[inline]
    pub(super) fn spend(&mut self, work: u64) -> bool {
        self.progress.work += work;
        if self.progress.work >= self.next_tick {
            self.tick();
        }
        !self.is_spent()
    }

    #[cold]
    fn tick(&mut self) {
        self.next_tick = self.progress.work + TICK;
        let is_stopped = self.observer.as_mut().is_some_and(|observer| observer(self.progress).is_break());
        if is_stopped || self.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            self.most_work = 0;
        }
    }
}
