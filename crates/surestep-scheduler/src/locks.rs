//! Who holds what, and who may issue.

use crate::dependency::{Dependency, DependencySet, LockOp};
use crate::{Effects, Fault, Instruction, ScheduleError, StreamId};

/// The locks of all streams. A [`Scheduler`](crate::Scheduler) keeps one; use it alone to write your own procedure, or
/// to check an order that came from elsewhere.
///
/// Each stream has a stack of locks, taken by rising rank and released last in, first out. The top one may be taken
/// again, and then needs one more release. For an instruction that breaks none of those rules:
///
/// - While a stream holds Branch or SCC it is *non-preemptible*: it may issue, and no other may.
/// - A lock or a write of M0 or VCC waits while another stream holds that one.
/// - A lock of Branch waits while either is held, since their holders could not go on to release them.
/// - Anything else may issue.
///
/// Streams that release what they take cannot deadlock: a non-preemptible stream never waits, failing that the holder
/// of VCC never does, failing that the holder of M0, and with nothing held no stream does.
///
/// ```
/// use surestep_scheduler::{Dependency::{Scc, Vcc}, Effects, LockState, StreamId};
///
/// let (a, b) = (StreamId::new(0), StreamId::new(1));
/// let mut locks = LockState::new();
/// locks.record(a, &Effects::lock(Vcc))?;
///
/// assert!(!locks.can_issue(b, &Effects::NONE.writes(Vcc))?);
/// assert!(locks.can_issue(b, &Effects::lock(Scc))?);
/// assert_eq!((locks.top(a), locks.depth(a)), (Some(Vcc), 1));
/// # Ok::<(), surestep_scheduler::ScheduleError>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct LockState {
    // A stack is sorted by rank and a dependency has one holder, so a count for each stands for every stack.
    holds: [Hold; 4],
    held: DependencySet,
}

/// The default value stands for a free dependency, so that equal states compare equal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
struct Hold {
    stream: StreamId,
    takes: u64,
}

impl LockState {
    /// A state in which nothing is held.
    pub fn new() -> Self {
        Self::default()
    }

    /// A state in which stream 0 holds one lock.
    pub fn holding(dependency: Dependency) -> Self {
        let mut state = Self::new();
        state.apply(StreamId::new(0), LockOp::Lock(dependency));
        state
    }

    /// Whether `stream` may issue `instruction` now.
    ///
    /// # Errors
    ///
    /// If no amount of waiting would allow it: [`Fault::BelowRank`], [`Fault::NotTop`], [`Fault::NothingToUnlock`] or
    /// [`Fault::NotHeld`].
    pub fn can_issue(&self, stream: StreamId, instruction: &impl Instruction) -> Result<bool, ScheduleError> {
        Ok(self.obstacle(stream, instruction)?.is_none())
    }

    /// Notes that `stream` issued `instruction`.
    ///
    /// # Errors
    ///
    /// Those of [`can_issue`](Self::can_issue), and [`Fault::Blocked`] where that says no. The state is then unchanged.
    pub fn record(&mut self, stream: StreamId, instruction: &impl Instruction) -> Result<(), ScheduleError> {
        if let Some(blocked) = self.obstacle(stream, instruction)? {
            return Err(ScheduleError::new(stream, None, instruction, blocked));
        }
        if let Some(op) = instruction.effects().lock_op {
            self.apply(stream, op);
        }
        Ok(())
    }

    /// The stream that holds `dependency`.
    #[inline]
    pub fn holder(&self, dependency: Dependency) -> Option<StreamId> {
        self.held.contains(dependency).then_some(self.holds[dependency as usize].stream)
    }

    /// Whether `dependency` is anywhere on the stack of `stream`.
    #[inline]
    pub fn holds(&self, stream: StreamId, dependency: Dependency) -> bool {
        self.holder(dependency) == Some(stream)
    }

    /// Whether `stream` holds Branch or SCC, so that no other may issue.
    #[inline]
    pub fn is_non_preemptible(&self, stream: StreamId) -> bool {
        self.non_preemptible() == Some(stream)
    }

    /// The lock that `stream` must release next.
    #[inline]
    pub fn top(&self, stream: StreamId) -> Option<Dependency> {
        self.held_by(stream).highest()
    }

    /// How many releases `stream` owes.
    pub fn depth(&self, stream: StreamId) -> u64 {
        self.held_by(stream).iter().map(|dependency| self.holds[dependency as usize].takes).sum()
    }

    #[inline]
    pub(crate) fn held(&self) -> DependencySet {
        self.held
    }

    #[inline]
    pub(crate) fn non_preemptible(&self) -> Option<StreamId> {
        self.holder(self.held.minus(DependencySet::PREEMPTIBLE).lowest()?)
    }

    /// Checks `effects` against the stack of `stream`, and returns what no other stream may hold when it issues.
    ///
    /// Only the stream's own stack matters, so the answer stands for as long as the instruction is its head.
    #[inline]
    pub(crate) fn awaited(&self, stream: StreamId, effects: Effects) -> Result<DependencySet, Fault> {
        let own = self.held_by(stream);
        let top = own.highest();
        let locked = match (effects.lock_op, top) {
            (Some(LockOp::Lock(dependency)), _) => DependencySet::EMPTY.with(dependency),
            (Some(_), None) => return Err(Fault::NothingToUnlock),
            (Some(LockOp::Unlock(named)), Some(top)) if named != top => return Err(Fault::NotTop { named, top }),
            _ => DependencySet::EMPTY,
        };
        let taken = locked.union(effects.writes.minus(own));
        if let (Some(dependency), Some(top)) = (taken.lowest(), top)
            && dependency < top
        {
            return Err(Fault::BelowRank { dependency, top });
        }
        if let Some(dependency) = effects.needs.minus(own.union(locked)).lowest() {
            return Err(Fault::NotHeld(dependency));
        }
        let awaited = if taken.contains(Dependency::Branch) { DependencySet::PREEMPTIBLE } else { taken };
        Ok(awaited.minus(own))
    }

    /// Carries out an operation that has been checked and may issue.
    #[inline]
    pub(crate) fn apply(&mut self, stream: StreamId, op: LockOp) {
        if let LockOp::Lock(dependency) = op {
            let hold = &mut self.holds[dependency as usize];
            *hold = Hold { stream, takes: hold.takes + 1 };
            self.held = self.held.with(dependency);
        } else if let Some(top) = self.top(stream) {
            let hold = &mut self.holds[top as usize];
            hold.takes -= 1;
            if hold.takes == 0 {
                *hold = Hold::default();
                self.held = self.held.without(top);
            }
        }
    }

    #[inline]
    fn held_by(&self, stream: StreamId) -> DependencySet {
        self.held.filter(|dependency| self.holds[dependency as usize].stream == stream)
    }

    /// The [`Fault::Blocked`] that `instruction` is waiting on, if any.
    fn obstacle(&self, stream: StreamId, instruction: &impl Instruction) -> Result<Option<Fault>, ScheduleError> {
        let awaited = self
            .awaited(stream, instruction.effects())
            .map_err(|fault| ScheduleError::new(stream, None, instruction, fault))?;
        Ok(self.held.iter().find_map(|dependency| {
            let holder = self.holds[dependency as usize].stream;
            let in_the_way = holder != stream && (awaited.contains(dependency) || !dependency.is_preemptible());
            in_the_way.then_some(Fault::Blocked { dependency, holder })
        }))
    }
}
