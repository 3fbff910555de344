//! Runs the program again for other outputs than its own.
//!
//! A probe that answers several questions can need more memory than the step did. Then each is asked alone.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use surestep_cpu::Buffer;
use surestep_ir::typed::{TypedProgram, ValueId};
use surestep_ir::{Nonfinite, Part, Scalar, Shape, Storage, count, unravel};
use surestep_plan::{Budget, Output, Request};

use super::{ALLOWANCE, Inquiry};
use crate::execute::{Destination, Executable, Halt};
use crate::memory::admit;
use crate::{Array, Sink, StepError};

pub(super) fn scalar(array: &Array, element: usize) -> Scalar {
    array.read().scalar(element, Part::Real)
}

pub(super) struct Answers {
    /// For each search, the first element that is true.
    pub(super) first_true: Vec<Option<usize>>,
    pub(super) arrays: Vec<Array>,
}

/// Takes truth values, and notes the first that is true.
struct FirstTrue(AtomicUsize);

impl Sink for FirstTrue {
    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        // The fold over all of them is vectorized, and nearly always finds none.
        if bytes.iter().fold(0, |any, byte| any | byte) != 0 {
            self.0.fetch_min(offset as usize + bytes.iter().take_while(|&&byte| byte == 0).count(), Relaxed);
        }
        Ok(())
    }
}

fn unchecked(value: ValueId, storage: Storage) -> Output {
    Output { is_checked: false, ..Output::checked(&[value], storage) }
}

/// The output for truth values that are searched, and never held whole.
pub(super) fn search(truths: ValueId) -> Output {
    Output { is_streamed: true, ..unchecked(truths, Storage::Bool) }
}

impl Inquiry<'_> {
    /// The first element that is true in each value. Taint is followed if the policy follows it.
    pub(super) fn first_true_of_each(
        &self,
        truths: &[ValueId],
        policy: Nonfinite,
    ) -> Result<Vec<Option<usize>>, StepError> {
        match self.probe(policy, truths, &[]) {
            Err(StepError::OverLimit { .. }) if truths.len() > 1 => {
                truths.iter().map(|&alone| Ok(self.probe(policy, &[alone], &[])?.first_true[0])).collect()
            }
            outcome => Ok(outcome?.first_true),
        }
    }

    /// The index of the first element that is true.
    pub(super) fn first_true(&self, truths: ValueId) -> Result<Option<Shape>, StepError> {
        let first = self.probe(Nonfinite::Refuse, &[truths], &[])?.first_true[0];
        Ok(first.map(|element| unravel(element, &self.program[truths].shape)))
    }

    /// A value that has one element. Taint is followed if the policy follows it.
    pub(super) fn single(&self, value: ValueId, policy: Nonfinite) -> Result<Scalar, StepError> {
        Ok(scalar(&self.probe(policy, &[], &[value])?.arrays[0], 0))
    }

    /// Whether a program on the step's inputs fails one of its checks.
    pub(super) fn fails(&self, program: &TypedProgram, nonfinite: Nonfinite) -> Result<bool, StepError> {
        let request = Request { program, outputs: &[], nonfinite, ..self.binding.request() };
        match self.execute(request, 0, &mut [])? {
            Ok(()) => Ok(false),
            Err(Halt::Failed) => Ok(true),
            Err(halt) => Err(self.binding.error_for(halt)),
        }
    }

    /// Searches some truth values, and gives all the elements of other values.
    pub(super) fn probe(
        &self,
        nonfinite: Nonfinite,
        searches: &[ValueId],
        arrays: &[ValueId],
    ) -> Result<Answers, StepError> {
        let sinks: Vec<_> = searches.iter().map(|_| FirstTrue(AtomicUsize::new(usize::MAX))).collect();
        let mut outputs: Vec<_> = searches.iter().copied().map(search).collect();
        let (mut stored, mut held) = (Vec::with_capacity(arrays.len()), 0);
        for &value in arrays {
            let own = &self.program[value];
            outputs.push(unchecked(value, own.storage));
            stored.push(Array::zeroed(self.pool, &own.shape, own.storage)?);
            held += (count(&own.shape) * own.storage.width()) as u64;
        }
        if !outputs.is_empty() {
            let mut destinations: Vec<_> = sinks.iter().map(|sink| Destination::Sink(sink)).collect();
            destinations.extend(stored.iter_mut().map(|array| Destination::Memory(array.write())));
            let request = Request {
                program: &self.program,
                outputs: &outputs,
                checks: false,
                nonfinite,
                ..self.binding.request()
            };
            self.execute(request, held, &mut destinations)?.map_err(|halt| self.binding.error_for(halt))?;
        }
        let first_true = sinks.iter().map(|sink| Some(sink.0.load(Relaxed)).filter(|&element| element != usize::MAX));
        Ok(Answers { first_true: first_true.collect(), arrays: stored })
    }

    /// Plans, admits and runs a request whose outputs take `held` bytes.
    fn execute(
        &self,
        request: Request<'_>,
        held: u64,
        outputs: &mut [Destination<'_>],
    ) -> Result<Result<(), Halt>, StepError> {
        let schedule =
            request.plan(Budget { threads: self.pool.threads(), bytes: self.budget.saturating_sub(held) })?;
        let needed = schedule.memory().total_bytes().saturating_add(held);
        if needed > self.budget {
            let limit = self.runtime.memory_limit();
            let taken = limit.saturating_sub(self.budget - ALLOWANCE);
            let buffers = [("the step", taken), ("finding out why it was refused", needed)];
            admit(buffers.into_iter().map(|(name, bytes)| (name.to_owned(), bytes)), limit)?;
        }
        let executable = Executable::new(self.runtime, schedule)?;
        let _lease = self.runtime.memory.lease(needed.saturating_sub(ALLOWANCE), 0)?;
        let words = usize::try_from((needed - held).div_ceil(8)).unwrap_or(usize::MAX);
        let mut work = Buffer::<f64>::zeroed(self.pool, words)?;
        Ok(executable.run(
            self.pool,
            &mut executable.workers(),
            bytemuck::cast_slice_mut(&mut work),
            self.inputs,
            outputs,
        ))
    }
}
