//! Runs a schedule: pass after pass, each across the threads of a pool.

mod block;
mod call;
mod fold;
mod gather;
mod halt;
mod held;
mod region;
mod replay;
mod stage;
mod task;
mod window;
mod word;

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use smallvec::SmallVec;
use surestep_cpu::Pool;
use surestep_native::Threads;

pub(crate) use held::{List, Workspace};
pub(crate) use replay::Replay;

use crate::plan::{Loop, Pass, Schedule, Use, Work};
use crate::value::Elements;
use crate::{Sink, StepError, Value};
use halt::Halt;
use held::{Held, take};

/// How a run ended, other than in an error.
pub(crate) enum Verdict {
    Finished,
    /// A wary run met a value that may refuse the step. Only a careful run can tell.
    Alarm,
}

/// The lowest elements of a judged value that are tainted, and that are themselves nonfinite.
#[derive(Debug)]
pub(crate) struct Offenders {
    pub(crate) tainted: AtomicUsize,
    pub(crate) nonfinite: AtomicUsize,
}

impl Default for Offenders {
    fn default() -> Self {
        Self { tainted: usize::MAX.into(), nonfinite: usize::MAX.into() }
    }
}

/// What all the threads of one run share.
pub(crate) struct Context<'a> {
    schedule: &'a Schedule,
    pool: &'a Pool,
    inputs: &'a [Elements<'a>],
    /// For each streamed output, in order.
    sinks: &'a [&'a dyn Sink],
    /// For each value that a careful schedule judges.
    offenders: &'a [Offenders],
    halted: AtomicBool,
}

struct InPool<'a>(&'a Pool);

impl Threads for InPool<'_> {
    fn share(&self, parts: usize, ns_per_part: f64, work: &(dyn Fn(Range<usize>) + Sync)) {
        self.0.for_each_range(parts, ns_per_part, work);
    }
}

impl<'a> Context<'a> {
    #[inline]
    pub(crate) fn new(
        schedule: &'a Schedule,
        pool: &'a Pool,
        (inputs, sinks): (&'a [Elements<'a>], &'a [&'a dyn Sink]),
        offenders: &'a [Offenders],
    ) -> Self {
        Self { schedule, pool, inputs, sinks, offenders, halted: false.into() }
    }

    /// Fills `outputs` and the sinks.
    #[inline]
    pub(crate) fn run(&self, outputs: &mut [Value<'static>], workspace: &mut Workspace) -> Result<Verdict, StepError> {
        for pass in &self.schedule.passes {
            let mut held = List::new();
            held::hold(self.schedule, pass, self.inputs, outputs, &mut workspace.stored, &mut held);
            let outcome = match &pass.work {
                Work::Call(foreign) => call::run(self.schedule, foreign, &mut held),
                Work::Loop(work) if work.is_whole => block::run_whole(&work.stages[0], &InPool(self.pool), &mut held),
                Work::Loop(work) => self.run_loop(pass, work, &mut held, &mut workspace.scratch),
            };
            if let Err(halt) = outcome {
                return halt.conclude(self.schedule, pass);
            }
        }
        Ok(Verdict::Finished)
    }

    #[inline(never)]
    fn run_loop<'h>(
        &self,
        pass: &Pass,
        work: &Loop,
        held: &mut [Held<'h>],
        mut scratch: &'h mut [f64],
    ) -> Result<(), Halt> {
        let count = work.tasks(self.pool);
        if count == 1 {
            return task::run(self, (pass, work), 0..work.rows, held, scratch);
        }
        let words = self.schedule.task_words(pass, work);
        let boundary = |task: usize| if task == count { work.rows } else { work.rows / count * task };
        let mut tasks = SmallVec::<[_; 8]>::new();
        for rows in (0..count).map(|task| boundary(task)..boundary(task + 1)) {
            let end = |used: &Use| used.writer.map(|writer| work.offset_at(writer, rows.end));
            let own: List<_> = held.iter_mut().zip(&pass.uses).map(|(held, used)| held.split_off(end(used))).collect();
            tasks.push((rows, own, take(&mut scratch, words), Ok(())));
        }
        self.pool.for_each_chunk(&mut tasks, (work.work_ns() / count as u64) as f64, |_, tasks| {
            for (rows, held, scratch, outcome) in tasks {
                *outcome = task::run(self, (pass, work), rows.clone(), held, std::mem::take(scratch));
                // The lowest inexact integer is yet to be found.
                if !matches!(outcome, Ok(()) | Err(Halt::Inexact { .. })) {
                    self.halted.store(true, Relaxed);
                }
            }
        });
        tasks.into_iter().filter_map(|task| task.3.err()).min_by_key(Halt::rank).map_or(Ok(()), Err)
    }
}
