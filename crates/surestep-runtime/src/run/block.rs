//! One call of a stage's kernel: its arguments, and where its results go.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use surestep_native::{Kernel, Threads};
use surestep_pointwise::{Argument, RunError, Slice, SliceMut};

use super::gather::gather;
use super::held::{Held, List, numbers, room_for, take};
use super::task::Task;
use super::{Halt, Offenders};
use crate::function::Reduction;
use crate::fuse::{NONFINITE, TAINTED};
use crate::layout::Walk;
use crate::plan::{Destination, Drain, Operand, Stage, blocks_for};

/// The kernel was given arguments that begin at element `first` of the stage.
#[cold]
fn halt_for(error: RunError, stage: &Stage, kernel: &Kernel, first: usize) -> Halt {
    match error {
        RunError::Refused(_) => Halt::Alarm,
        RunError::Inexact { name, element, value } => {
            let mut operands = stage.operands.iter().zip(kernel.plan().parameters());
            let (operand, _) = operands.find(|(_, parameter)| parameter.name == name).expect("an input has the name");
            let position = operand.walk.as_ref().map_or(operand.first, |walk| walk.position(first + element));
            Halt::Inexact { buffer: operand.buffer, position, value: value.into() }
        }
        _ => unreachable!("a stage's arguments are planned with its kernel: {error}"),
    }
}

/// Runs a [direct](Stage::is_direct) stage as one kernel call on whole arrays.
#[inline]
pub(super) fn run_whole(stage: &Stage, threads: &impl Threads, held: &mut [Held<'_>]) -> Result<(), Halt> {
    let (len, mut arguments) = (stage.space.len(), List::new());
    if len == 0 {
        return Ok(());
    }
    for &Operand { buffer, first, part, ref walk, .. } in &stage.operands {
        let Argument::Read(all) = held[buffer].elements else { unreachable!("a stage does not write what it reads") };
        arguments.push(match walk {
            None => Argument::Scalar(all.get(first, part).map_err(|value| Halt::Inexact {
                buffer,
                position: first,
                value: value.into(),
            })?),
            Some(_) => Argument::Read(all.range(first..first + len)),
        });
    }
    for buffer in stage.results.iter().filter_map(|result| result.buffer()) {
        arguments.push(std::mem::take(&mut held[buffer]).elements);
    }
    let Some(kernel) = stage.code.as_ref().map(|code| &code.kernel) else { return Ok(()) };
    kernel.run_aside_on(threads, &mut arguments).map_err(|error| halt_for(error, stage, kernel, 0))
}

/// What is known of an operand from one block to the next.
#[derive(Clone, Copy)]
pub(super) enum Known {
    Single(f64),
    /// The phase and length of what its block holds.
    Gathered(usize, usize),
}

/// What a kernel call needs.
pub(super) struct Blocks<'s, 't, 'a> {
    pub(super) stage: &'s Stage,
    pub(super) task: &'s mut Task<'t, 'a>,
    pub(super) held: &'s [Held<'a>],
    /// The buffer of each result, and then of each drain.
    pub(super) written: &'s mut [Held<'a>],
    pub(super) words: &'s mut [f64],
    pub(super) known: List<Known>,
    /// Where the elements end that the task goes on to in order.
    pub(super) horizon: usize,
}

/// The elements as they lie in `held`, or else gathered into the next of `blocks`.
#[inline]
fn fetch<'a>(
    held: &'a Held<'_>,
    walk: &Walk,
    elements: &Range<usize>,
    (blocks, stride): (&mut &'a mut [f64], usize),
    known: &mut Known,
) -> Slice<'a> {
    let (source, first, len) = (held.read(), elements.start, elements.len());
    let in_place = || {
        let position = walk.position(first) - held.start;
        source.range(position..position + len)
    };
    if walk.is_contiguous() {
        return in_place();
    }
    let block = room_for(take(blocks, stride * blocks_for(source.storage())), source.storage(), len);
    if walk.is_contiguous_over(first, len) {
        return in_place();
    }
    let phase = walk.period().map_or(first, |period| first % period);
    if !matches!(*known, Known::Gathered(from, filled) if from == phase && len <= filled) {
        gather(source, held.start, walk, first, block);
        *known = Known::Gathered(phase, len);
    }
    Slice::from_bytes(source.storage(), block)
}

impl Blocks<'_, '_, '_> {
    /// Runs the kernel on `elements`, and shows `fold` what each reduction is to take in, with its buffer.
    #[inline]
    pub(super) fn evaluate(
        &mut self,
        elements: Range<usize>,
        mut fold: impl FnMut(usize, Reduction, &[f64], &mut Held<'_>),
    ) -> Result<(), Halt> {
        let (stage, stride, mut blocks) = (self.stage, self.stage.block_stride(), &mut *self.words);
        if !self.task.windows.is_empty() {
            stage
                .operands
                .iter()
                .try_for_each(|operand| self.task.bring(operand, self.held, &elements, self.horizon))?;
        }
        let by_rows = stage.by_rows.as_ref().filter(|(row, _)| elements.start % row + elements.len() <= *row);
        let (by_rows, mut arguments) = (by_rows.map(|(_, kernel)| &**kernel), List::new());
        for (operand, known) in stage.operands.iter().zip(&mut self.known) {
            arguments.push(match (*known, operand.window, &operand.walk) {
                (Known::Single(value), ..) => Argument::Scalar(value),
                (_, Some(window), _) => Argument::Read(self.task.windows[window].read(elements.clone())),
                (.., walk) => {
                    let (held, walk) = (&self.held[operand.buffer], walk.as_ref().expect("it is not single"));
                    if operand.is_level && by_rows.is_some() {
                        // Its block keeps its place, since later ones may be reused.
                        take(&mut blocks, stride);
                        Argument::Scalar(numbers(&held.elements)[walk.position(elements.start) - held.start])
                    } else {
                        Argument::Read(fetch(held, walk, &elements, (&mut blocks, stride), known))
                    }
                }
            });
        }
        let (results, drained) = self.written.split_at_mut(stage.results.len());
        for (result, held) in stage.results.iter().zip(results) {
            arguments.push(Argument::Write(match *result {
                Destination::Buffer(_) => held.write(elements.clone()),
                Destination::Block(storage) => SliceMut::from_bytes(
                    storage,
                    room_for(take(&mut blocks, stride * blocks_for(storage)), storage, elements.len()),
                ),
            }));
        }
        if let Some(kernel) = by_rows.or(stage.code.as_ref().map(|code| &code.kernel)) {
            let outcome =
                if stage.is_far { kernel.run_piece_aside(&mut arguments) } else { kernel.run_aside(&mut arguments) };
            outcome.map_err(|error| halt_for(error, stage, kernel, elements.start))?;
        }
        for (position, (&(parameter, drain), held)) in stage.drains.iter().zip(drained).enumerate() {
            let values = &arguments[parameter];
            match drain {
                Drain::Fold { reduction, .. } => fold(position, reduction, numbers(values), held),
                Drain::Judge(judged) => {
                    let Offenders { tainted, nonfinite } = &self.task.context.offenders[judged];
                    for (lowest, mark) in [(tainted, TAINTED), (nonfinite, NONFINITE)] {
                        let first = numbers(values).iter().position(|&value| value >= mark);
                        first.map(|at| lowest.fetch_min(elements.start + at, Relaxed));
                    }
                }
                Drain::Emit { outbox, .. } => {
                    let sink = self.task.work.outboxes[outbox].sink;
                    let room = self.task.outboxes[outbox].append(elements.clone(), self.task.context.sinks[sink]);
                    let room = room.map_err(|error| Halt::Sink { sink, error })?;
                    room.copy_from_slice(values.as_slice().map_or(&[], Slice::bytes));
                }
            }
        }
        Ok(())
    }
}
