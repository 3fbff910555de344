//! Admitting streams, and giving them turns.

use std::{fmt, iter};

use crate::procedure::Chooser;
use crate::stream::Stream;
use crate::tree::{Readiness, Tree};
use crate::{
    Cost, Dependency, Effects, Fault, Instruction, LockOp, LockState, NestError, Observer, Preview, Procedure,
    ScheduleError, Siblings, StreamId,
};

/// An instruction or a comment, in its place in the schedule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Issued<I> {
    /// Where it came from.
    pub stream: StreamId,
    /// The instruction, as the observers amended it.
    pub instruction: I,
}

/// Merges streams of `I`, which may borrow for `'a`, into one.
///
/// The [`Procedure`] hands out *turns*. A turn issues a stream's head and the comments behind it, and lasts for as long
/// as the stream is non-preemptible. Before a turn, any new streams are *admitted* in order, which issues their leading
/// comments.
///
/// Streams are lazy. None is read before it is admitted, and none is asked for an item until its previous one has been
/// recorded by the observers and handed to the caller.
pub struct Scheduler<'a, I> {
    tree: Tree,
    streams: Vec<Stream<'a, I>>,
    /// How many of `streams` have been admitted, or are being.
    admitted: usize,
    phase: Phase,
    locks: LockState,
    /// For each held dependency, the position in its holder of the outermost take.
    locked_at: [Option<u64>; 4],
    siblings: Siblings<'a, I>,
    failure: Option<ScheduleError>,
}

/// The stream, if any, that must be read on to its next head before a turn can be given.
#[derive(Clone, Copy, Debug)]
enum Phase {
    BetweenTurns,
    Admitting(StreamId),
    InTurn(StreamId),
}

/// The details are left in `Scheduler::failure`, which keeps the results of the inner steps small.
struct Failed;

impl<'a, I: Instruction> Scheduler<'a, I> {
    /// A scheduler with no streams yet.
    pub fn new(procedure: Procedure, cost: Cost) -> Self {
        Self {
            tree: Tree::new(Chooser::new(procedure, cost)),
            streams: Vec::new(),
            admitted: 0,
            phase: Phase::BetweenTurns,
            locks: LockState::new(),
            locked_at: [None; 4],
            siblings: Siblings { added: Vec::new() },
            failure: None,
        }
    }

    /// A scheduler whose stream 0 will start out holding `dependency`, and must release it.
    pub fn holding(procedure: Procedure, cost: Cost, dependency: Dependency) -> Self {
        Self { locks: LockState::holding(dependency), ..Self::new(procedure, cost) }
    }

    /// The name of its procedure.
    pub fn name(&self) -> &'static str {
        self.procedure().name()
    }

    /// The procedure that it was built from.
    pub fn procedure(&self) -> Procedure {
        self.tree.root().procedure
    }

    /// The cost that it was built from.
    pub fn cost(&self) -> Cost {
        self.tree.root().cost
    }

    /// The locks held after the last instruction issued, those of nested schedulers included.
    pub fn lock_state(&self) -> &LockState {
        &self.locks
    }

    /// Appends a stream, before a run or between its steps.
    pub fn add_stream(&mut self, instructions: impl IntoIterator<Item = I, IntoIter: 'a>) -> StreamId {
        self.streams.push(Stream::from_instructions(instructions));
        self.tree.add_stream(None)
    }

    /// Appends a stream that can append others. `generator` is called for each item until it returns `None`.
    ///
    /// ```
    /// use surestep_scheduler::{Cost, Effects, Procedure, Scheduler};
    ///
    /// // A prologue of two instructions, and then two streams that depend on it.
    /// let mut prologue = [Effects::NONE; 2].into_iter();
    /// let mut scheduler = Scheduler::new(Procedure::RoundRobin, Cost::Uniform);
    /// scheduler.add_generator(move |siblings| {
    ///     prologue.next().or_else(|| {
    ///         siblings.add_stream([Effects::NONE; 2]);
    ///         siblings.add_stream([Effects::NONE; 2]);
    ///         None
    ///     })
    /// });
    ///
    /// let order: Result<Vec<_>, _> = scheduler.run(&mut ()).map(|step| step.map(|it| it.stream.index())).collect();
    /// assert_eq!(order?, [0, 0, 1, 2, 1, 2]);
    /// # Ok::<(), surestep_scheduler::ScheduleError>(())
    /// ```
    pub fn add_generator(&mut self, generator: impl FnMut(&mut Siblings<'a, I>) -> Option<I> + 'a) -> StreamId {
        self.streams.push(Stream::new(generator));
        self.tree.add_stream(None)
    }

    /// Appends a whole scheduler as one stream, whose head is whatever its own procedure would issue next.
    ///
    /// The two share one lock state, in which each inner stream has its own stack. The inner streams are renumbered to
    /// follow those already here: inner stream `n` becomes the returned number plus `n`.
    ///
    /// ```
    /// use surestep_scheduler::{Cost, Effects, Procedure, Scheduler};
    ///
    /// let mut body = Scheduler::new(Procedure::RoundRobin, Cost::Uniform);
    /// body.add_stream([Effects::NONE; 2]);
    /// body.add_stream([Effects::NONE; 2]);
    ///
    /// let mut kernel = Scheduler::new(Procedure::Sequential, Cost::Uniform);
    /// kernel.add_stream([Effects::NONE; 2]);
    /// kernel.add_scheduler(body)?;
    /// kernel.add_stream([Effects::NONE]);
    ///
    /// let order: Result<Vec<_>, _> = kernel.run(&mut ()).map(|step| step.map(|it| it.stream.index())).collect();
    /// assert_eq!(order?, [0, 0, 1, 2, 1, 2, 3]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If `inner` has started, starts out holding a lock, or is already [`MAX_NESTING`](crate::MAX_NESTING) deep.
    pub fn add_scheduler(&mut self, inner: Self) -> Result<StreamId, NestError> {
        if inner.admitted > 0 || inner.failure.is_some() {
            return Err(NestError::Started);
        }
        if let Some(dependency) = inner.locks.held().lowest() {
            return Err(NestError::Holding(dependency));
        }
        let first = StreamId::new(self.streams.len());
        self.tree.graft(inner.tree)?;
        self.streams.extend(inner.streams);
        Ok(first)
    }

    /// Issues one instruction or comment, or returns `None` if every stream has ended. More streams may still be added
    /// after that.
    ///
    /// # Errors
    ///
    /// A misuse is reported as soon as its instruction becomes the head of its stream, and a leaked lock as soon as the
    /// stream ends. Every later call returns the same error, so that a partial schedule cannot pass for a whole one.
    #[inline]
    pub fn step(&mut self, observer: &mut (impl Observer<I> + ?Sized)) -> Result<Option<Issued<I>>, ScheduleError> {
        if self.failure.is_none()
            && let Ok(issued) = self.try_step(observer)
        {
            return Ok(issued);
        }
        self.failure.clone().map_or(Ok(None), Err)
    }

    /// Repeats [`step`](Self::step) up to the end or the first error. Dropping the iterator only pauses the run.
    pub fn run(
        &mut self,
        observer: &mut (impl Observer<I> + ?Sized),
    ) -> impl Iterator<Item = Result<Issued<I>, ScheduleError>> {
        let mut failed = false;
        iter::from_fn(move || {
            if failed {
                return None;
            }
            let step = self.step(observer);
            failed = step.is_err();
            step.transpose()
        })
    }

    #[inline]
    fn try_step(&mut self, observer: &mut (impl Observer<I> + ?Sized)) -> Result<Option<Issued<I>>, Failed> {
        let stream = loop {
            if let Phase::Admitting(stream) | Phase::InTurn(stream) = self.phase {
                if let Some(comment) = self.read(stream)? {
                    return Ok(Some(Issued { stream, instruction: comment }));
                }
                if matches!(self.phase, Phase::InTurn(_)) && self.locks.is_non_preemptible(stream) {
                    break stream;
                }
            }
            if self.admitted < self.streams.len() {
                self.phase = Phase::Admitting(StreamId::new(self.admitted));
                self.admitted += 1;
                continue;
            }
            self.phase = Phase::BetweenTurns;
            match self.choose(observer) {
                Some(stream) => {
                    self.tree.advance(stream);
                    self.phase = Phase::InTurn(stream);
                    break stream;
                }
                // Some holder is always ready, so only a stream 0 that was never added can still hold a lock.
                None => return self.check_released(StreamId::new(0)).map(|()| None),
            }
        };
        self.issue(stream, observer)
    }

    /// Reads one item. A comment is returned; an instruction is checked, and becomes the stream's head.
    #[inline]
    fn read(&mut self, id: StreamId) -> Result<Option<I>, Failed> {
        self.streams[id.index()].pull(&mut self.siblings);
        if !self.siblings.added.is_empty() {
            self.adopt_siblings(id);
        }
        let stream = &mut self.streams[id.index()];
        let Some(head) = &stream.head else {
            self.tree.set_readiness(id, Readiness::NEVER);
            return self.check_released(id).map(|()| None);
        };
        let effects = head.effects();
        let readiness = if effects != Effects::NONE {
            match self.locks.awaited(id, effects) {
                Ok(awaited) => Readiness::unless_held(awaited),
                Err(fault) => {
                    let error = ScheduleError::new(id, stream.position(), head, fault);
                    return Err(self.fail(error));
                }
            }
        } else if head.is_comment() {
            return Ok(stream.head.take());
        } else {
            Readiness::ALWAYS
        };
        self.tree.set_readiness(id, readiness);
        Ok(None)
    }

    #[inline]
    fn choose(&self, observer: &(impl Observer<I> + ?Sized)) -> Option<StreamId> {
        // Between turns, only a lock held from the start makes a stream non-preemptible.
        if let Some(stream) = self.locks.non_preemptible() {
            return (!self.streams.is_empty()).then_some(stream);
        }
        self.tree.choose(self.locks.held(), &|stream| {
            let mut preview = Preview::default();
            if let Some(head) = &self.streams[stream.index()].head {
                observer.preview(stream, head, &mut preview);
            }
            preview
        })
    }

    #[inline]
    fn issue(&mut self, id: StreamId, observer: &mut (impl Observer<I> + ?Sized)) -> Result<Option<Issued<I>>, Failed> {
        let stream = &mut self.streams[id.index()];
        let mut instruction = stream.head.take().expect("a stream without a head is not ready and holds no lock");
        let (effects, position) = (instruction.effects(), stream.position());
        observer.amend(id, &mut instruction);
        if instruction.effects() != effects {
            return Err(self.fail(ScheduleError::new(id, position, &instruction, Fault::EffectsAmended)));
        }
        observer.record(id, &instruction);
        if let Some(op) = effects.lock_op {
            if let LockOp::Lock(dependency) = op
                && self.locks.holder(dependency).is_none()
            {
                self.locked_at[dependency as usize] = position;
            }
            self.locks.apply(id, op);
        }
        Ok(Some(Issued { stream: id, instruction }))
    }

    fn adopt_siblings(&mut self, of: StreamId) {
        for stream in self.siblings.added.drain(..) {
            self.streams.push(stream);
            self.tree.add_stream(Some(of));
        }
    }

    fn check_released(&mut self, stream: StreamId) -> Result<(), Failed> {
        let Some(leaked) = self.locks.top(stream) else { return Ok(()) };
        let position = self.locked_at[leaked as usize];
        Err(self.fail(ScheduleError { stream, position, instruction: None, fault: Fault::EndedHolding(leaked) }))
    }

    #[cold]
    fn fail(&mut self, error: ScheduleError) -> Failed {
        self.failure = Some(error);
        Failed
    }
}

impl<I> fmt::Debug for Scheduler<'_, I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scheduler")
            .field("procedure", &self.tree.root().procedure)
            .field("cost", &self.tree.root().cost)
            .field("streams", &self.streams.len())
            .field("locks", &self.locks)
            .field("failure", &self.failure)
            .finish_non_exhaustive()
    }
}
