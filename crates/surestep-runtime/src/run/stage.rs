//! Runs part of one stage, block by block.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use smallvec::SmallVec;
use surestep_native::{Kernel, Threads};
use surestep_pointwise::{Argument, RunError, Slice, SliceMut};

use super::fold::all_finite;
use super::gather::gather;
use super::held::{Held, List, numbers, room_for, take};
use super::task::Task;
use super::{Halt, Offenders};
use crate::function::Reduction;
use crate::fuse::{NONFINITE, TAINTED};
use crate::layout::Walk;
use crate::plan::{BLOCK, Destination, Drain, LONG_ROW, Operand, Space, Stage, blocks_for};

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
enum Known {
    Single(f64),
    /// The phase and length of what its block holds.
    Gathered(usize, usize),
}

/// What a kernel call needs.
struct Blocks<'s, 't, 'a> {
    stage: &'s Stage,
    task: &'s mut Task<'t, 'a>,
    held: &'s [Held<'a>],
    /// The buffer of each result, and then of each drain.
    written: &'s mut [Held<'a>],
    words: &'s mut [f64],
    known: List<Known>,
    /// Where the elements end that the task goes on to in order.
    horizon: usize,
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
    fn evaluate(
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

    fn elementwise(&mut self, Range { mut start, end }: Range<usize>) -> Result<(), Halt> {
        if self.stage.is_direct() {
            return self.evaluate(start..end, |_, _, _, _| {});
        }
        // Blocks that end with rows find long rows in place, and short ones as the last block left them.
        let row = self.stage.walks().map(|(_, walk)| walk.axes[0].0).min().unwrap_or(BLOCK);
        while start < end {
            let len = if row >= LONG_ROW { (row - start % row).min(BLOCK) } else { BLOCK / row * row };
            self.evaluate(start..end.min(start + len), |_, _, _, _| {})?;
            start += len;
        }
        Ok(())
    }

    /// Each unit is at most a block, so several may share one.
    fn small_units(&mut self, units: Range<usize>, spare: &mut [f64]) -> Result<(), Halt> {
        let space @ Space { extent, inner, .. } = self.stage.space;
        let together = (BLOCK / (extent * inner)).max(1);
        for first in units.clone().step_by(together) {
            let last = units.end.min(first + together);
            self.evaluate(space.element_at(first)..space.element_at(last), |_, reduction, values, held| {
                let results = held.write_numbers(first * inner..last * inner);
                if inner == 1 {
                    return reduction.rows(values, results);
                }
                spare[..values.len()].copy_from_slice(values);
                let units = spare.chunks_mut(extent * inner).zip(results.chunks_mut(inner));
                units.for_each(|(values, results)| reduction.columns(values, results));
            })?;
        }
        Ok(())
    }

    /// One unit of several blocks, each of whole rows or of part of one.
    fn large_unit(&mut self, unit: usize, accumulators: &mut [f64]) -> Result<(), Halt> {
        let (stage, stride) = (self.stage, self.stage.block_stride());
        let (inner, elements) = (stage.space.inner, stage.space.element_at(unit)..stage.space.element_at(unit + 1));
        let (rows, room) = ((BLOCK / inner).max(1), stage.space.levels() * stride);
        if inner > BLOCK {
            // This goes down the columns, so a window is of use only if it takes the whole unit.
            self.horizon = 0;
            for operand in &stage.operands {
                if operand.window.is_some_and(|window| self.task.windows[window].capacity() >= elements.len()) {
                    self.task.bring(operand, self.held, &elements, 0)?;
                }
            }
        }
        for column in (0..inner).step_by(BLOCK) {
            let columns = BLOCK.min(inner - column);
            let (width, mut count) = (rows * columns, 0);
            for start in elements.clone().step_by(rows * inner).map(|start| start + column) {
                self.evaluate(start..elements.end.min(start + width), |drain, reduction, values, _| {
                    reduction.push(&mut accumulators[drain * room..], stride, width, count, values);
                })?;
                count += 1;
            }
            let drained = stage.drains.iter().zip(&mut self.written[stage.results.len()..]);
            for ((drain, held), levels) in drained.zip(accumulators.chunks_mut(room)) {
                let Drain::Fold { reduction, .. } = drain.1 else { continue };
                let first = unit * inner + column;
                reduction.columns(
                    reduction.collapse(levels, stride, width, count),
                    held.write_numbers(first..first + columns),
                );
            }
        }
        Ok(())
    }
}

/// `horizon` is where the task's share of the stage ends.
pub(super) fn run_units<'a>(
    stage: &Stage,
    task: &mut Task<'_, 'a>,
    units: Range<usize>,
    horizon: usize,
    held: &mut [Held<'a>],
    scratch: &mut [f64],
) -> Result<(), Halt> {
    let drained = || stage.drains.iter().map(|drain| drain.1.written().map(|written| written.0));
    let written = || stage.results.iter().map(|result| result.buffer()).chain(drained());
    // These are lent out while the rest are read.
    let mut lent = SmallVec::<[Held<'_>; 6]>::new();
    written().for_each(|buffer| lent.push(buffer.map(|buffer| std::mem::take(&mut held[buffer])).unwrap_or_default()));
    let (accumulators, words) = scratch.split_at_mut(stage.accumulators() * stage.block_stride());
    let (Space { extent, inner, .. }, is_wary) = (stage.space, task.context.schedule.is_wary());
    if !units.is_empty() && extent > 0 {
        let mut known = List::new();
        for operand in &stage.operands {
            known.push(if operand.walk.is_none() {
                Known::Single(task.single(operand, held)?)
            } else {
                Known::Gathered(0, 0)
            });
        }
        let mut blocks = Blocks { stage, task, held, written: &mut lent, words, known, horizon };
        match stage.space.has_large_units() {
            _ if !stage.reduces => blocks.elementwise(units.clone()),
            false => blocks.small_units(units.clone(), accumulators),
            true => units.clone().try_for_each(|unit| blocks.large_unit(unit, accumulators)),
        }?;
    }
    for (drain, held) in stage.drains.iter().zip(&mut lent[stage.results.len()..]) {
        let Drain::Fold { reduction, divisor, .. } = drain.1 else { continue };
        let results = held.write_numbers(units.start * inner..units.end * inner);
        if extent == 0 {
            results.fill(reduction.of_nothing());
        }
        if let Some(divisor) = divisor {
            results.iter_mut().for_each(|result| *result /= divisor);
        }
        if is_wary && !all_finite(results) {
            return Err(Halt::Alarm);
        }
    }
    for (buffer, lent) in written().zip(&mut lent) {
        buffer.into_iter().for_each(|buffer| held[buffer] = std::mem::take(lent));
    }
    Ok(())
}
