//! Runs a schedule: pass after pass, each across the threads of a pool.

mod call;
mod fold;
mod gather;
mod held;
mod stage;

use std::ops::Range;

use smallvec::SmallVec;
use surestep_cpu::Pool;
use surestep_native::Threads;
use surestep_pointwise::Argument;

pub(crate) use held::{Held, List, Workspace};
pub(crate) use stage::Offenders;

use crate::plan::{Home, Loop, Pass, Schedule, Use, Work};
use crate::{StepError, Value};
use held::take;

/// A wary run met a value that may refuse the step. Only a careful run can tell.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Alarm;

struct Context<'a> {
    is_wary: bool,
    offenders: &'a [Offenders],
}

struct InPool<'a>(&'a Pool);

impl Threads for InPool<'_> {
    fn share(&self, parts: usize, ns_per_part: f64, work: &(dyn Fn(Range<usize>) + Sync)) {
        self.0.for_each_range(parts, ns_per_part, work);
    }
}

impl Schedule {
    /// Fills `outputs`. A careful schedule needs `offenders` for each judged value.
    pub(crate) fn run(
        &self,
        pool: &Pool,
        inputs: &[&Value<'_>],
        outputs: &mut [Value<'static>],
        Workspace { stored, numbers, booleans }: &mut Workspace,
        offenders: &[Offenders],
    ) -> Result<Result<(), Alarm>, StepError> {
        let context = Context { is_wary: self.is_wary(), offenders };
        for pass in &self.passes {
            let mut held = List::new();
            held::hold(self, pass, inputs, outputs, stored, &mut held);
            let outcome = match &pass.work {
                Work::Call(foreign) => call::run(self, foreign, &mut held)?,
                Work::Loop(rows) => match &rows.stages[..] {
                    [stage] if stage.is_direct() => stage::run_whole(stage, &InPool(pool), &mut held),
                    _ => self.run_loop(pass, rows, &context, pool, &mut held, (numbers, booleans)),
                },
            };
            if outcome.is_err() {
                return Ok(outcome);
            }
        }
        Ok(Ok(()))
    }

    fn run_loop<'a>(
        &self,
        pass: &Pass,
        work: &Loop,
        context: &Context<'_>,
        pool: &Pool,
        held: &mut [Held<'a>],
        (mut numbers, mut booleans): (&'a mut [f64], &'a mut [bool]),
    ) -> Result<(), Alarm> {
        let count = work.tasks(pool);
        if count == 1 {
            return self.run_rows(pass, work, context, 0..work.rows, held, (numbers, booleans));
        }
        let (block_numbers, block_booleans) = work.block_space();
        let boundary = |task: usize| if task == count { work.rows } else { work.rows / count * task };
        let mut tasks = SmallVec::<[_; 8]>::new();
        for rows in (0..count).map(|task| boundary(task)..boundary(task + 1)) {
            let end = |used: &Use| used.writer.map(|writer| work.offset_at(writer, rows.end));
            let own: List<_> = held.iter_mut().zip(&pass.uses).map(|(held, used)| held.split_off(end(used))).collect();
            let scratch =
                (take(&mut numbers, block_numbers + self.tile_space(pass)), take(&mut booleans, block_booleans));
            tasks.push((rows, own, Some(scratch), Ok(())));
        }
        pool.for_each_chunk(&mut tasks, (work.work_ns() / count as u64) as f64, |_, tasks| {
            for (rows, held, scratch, outcome) in tasks {
                *outcome = self.run_rows(pass, work, context, rows.clone(), held, scratch.take().unwrap_or_default());
            }
        });
        tasks.iter().try_for_each(|task| task.3)
    }

    fn run_rows<'a>(
        &self,
        pass: &Pass,
        work: &Loop,
        context: &Context<'_>,
        rows: Range<usize>,
        held: &mut [Held<'a>],
        (mut numbers, booleans): (&'a mut [f64], &'a mut [bool]),
    ) -> Result<(), Alarm> {
        let first_tile = pass.uses.partition_point(|used| self.buffers[used.buffer].home < Home::Tile(0));
        for (held, used) in held.iter_mut().zip(&pass.uses) {
            if let Home::Tile(len) = self.buffers[used.buffer].home {
                *held = Argument::F64Mut(take(&mut numbers, len)).into();
            }
        }
        let tile_rows = work.tile_rows();
        for first in rows.clone().step_by(tile_rows) {
            for (held, used) in held.iter_mut().zip(&pass.uses).skip(first_tile) {
                held.start = used.writer.map_or(0, |writer| work.offset_at(writer, first));
            }
            for stage in &work.stages {
                let units = work.unit_at(stage, first)..work.unit_at(stage, rows.end.min(first + tile_rows));
                stage::run_units(stage, context, units, held, numbers, booleans)?;
            }
        }
        Ok(())
    }
}
