//! Runs part of one stage, block by block.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use smallvec::SmallVec;
use surestep_native::Threads;
use surestep_pointwise::{Argument, RunError, Storage};

use super::fold::all_finite;
use super::gather::gather;
use super::held::{Held, List, numbers, take};
use super::{Alarm, Context};
use crate::fuse::{NONFINITE, TAINTED};
use crate::layout::Walk;
use crate::plan::{BLOCK, LEVELS, Operand, Sink, Space, Stage};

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

fn call(stage: &Stage, threads: &impl Threads, arguments: &mut [Argument<'_>]) -> Result<(), Alarm> {
    match stage.kernel.as_ref().map(|kernel| kernel.run_aside_on(threads, arguments)) {
        Some(Err(RunError::Refused(_))) => Err(Alarm),
        Some(Err(error)) => unreachable!("a stage's arguments are planned with its kernel: {error}"),
        _ => Ok(()),
    }
}

/// Runs a [direct](Stage::is_direct) stage as one kernel call on whole arrays.
#[inline]
pub(super) fn run_whole(stage: &Stage, threads: &impl Threads, held: &mut [Held<'_>]) -> Result<(), Alarm> {
    let (len, mut arguments) = (stage.space.len(), List::new());
    if len == 0 {
        return Ok(());
    }
    for &Operand { buffer, first, ref walk, .. } in &stage.operands {
        arguments.push(match held[buffer].elements {
            _ if walk.is_none() => Argument::Scalar(held[buffer].get(first)),
            Argument::F64(all) => Argument::F64(&all[first..first + len]),
            Argument::Bool(all) => Argument::Bool(&all[first..first + len]),
            _ => unreachable!("a stage does not write what it reads"),
        });
    }
    for &buffer in stage.results.iter().flatten() {
        arguments.push(std::mem::take(&mut held[buffer]).elements);
    }
    call(stage, threads, &mut arguments)
}

/// What a kernel call needs.
struct Blocks<'s, 'a> {
    stage: &'s Stage,
    context: &'s Context<'s>,
    held: &'s [Held<'a>],
    results: &'s mut [Held<'a>],
    numbers: &'s mut [f64],
    booleans: &'s mut [bool],
    /// For each operand that repeats, the phase and length of what its block holds.
    filled: List<(usize, usize)>,
}

/// The elements as they lie in `source`, or else gathered into `block`.
#[inline]
fn fetch<'a, T: Copy>(
    (source, start): (&'a [T], usize),
    walk: &Walk,
    elements: &Range<usize>,
    (blocks, stride): (&mut &'a mut [T], usize),
    filled: &mut (usize, usize),
) -> &'a [T] {
    let (first, len) = (elements.start, elements.len());
    if walk.is_contiguous() {
        return &source[walk.position(first) - start..][..len];
    }
    let block = &mut take(blocks, stride)[..len];
    if walk.is_contiguous_over(first, len) {
        return &source[walk.position(first) - start..][..len];
    }
    let phase = walk.period().map_or(first, |period| first % period);
    if phase != filled.0 || len > filled.1 {
        gather(source, start, walk, first, block);
        *filled = (phase, len);
    }
    block
}

impl Blocks<'_, '_> {
    /// Runs the kernel on `elements`, and shows `fold` what each reduction is to take in.
    #[inline]
    fn evaluate(
        &mut self,
        elements: Range<usize>,
        mut fold: impl FnMut(usize, crate::function::Reduction, &[f64]),
    ) -> Result<(), Alarm> {
        let (stage, stride) = (self.stage, self.stage.block_stride());
        let (mut spare_numbers, mut spare_booleans) = (&mut *self.numbers, &mut *self.booleans);
        let mut arguments = List::new();
        for (operand, filled) in stage.operands.iter().zip(&mut self.filled) {
            let held = &self.held[operand.buffer];
            arguments.push(match (&operand.walk, operand.storage) {
                (None, _) => Argument::Scalar(held.get(operand.first)),
                (Some(walk), Storage::F64) => Argument::F64(fetch(
                    (numbers(&held.elements), held.start),
                    walk,
                    &elements,
                    (&mut spare_numbers, stride),
                    filled,
                )),
                (Some(walk), Storage::Bool) => Argument::Bool(fetch(
                    (held.booleans(), held.start),
                    walk,
                    &elements,
                    (&mut spare_booleans, stride),
                    filled,
                )),
            });
        }
        for (buffer, held) in stage.results.iter().zip(self.results.iter_mut()) {
            arguments.push(match buffer {
                Some(_) => held.write(elements.clone()),
                None => Argument::F64Mut(&mut take(&mut spare_numbers, stride)[..elements.len()]),
            });
        }
        call(stage, &surestep_native::OneThread, &mut arguments)?;
        for (position, &(parameter, sink)) in stage.sinks.iter().enumerate() {
            let values = numbers(&arguments[parameter]);
            match sink {
                Sink::Fold { reduction, .. } => fold(position, reduction, values),
                Sink::Judge(judged) => {
                    let Offenders { tainted, nonfinite } = &self.context.offenders[judged];
                    for (lowest, mark) in [(tainted, TAINTED), (nonfinite, NONFINITE)] {
                        values
                            .iter()
                            .position(|&value| value >= mark)
                            .map(|at| lowest.fetch_min(elements.start + at, Relaxed));
                    }
                }
            }
        }
        Ok(())
    }

    fn elementwise(&mut self, Range { mut start, end }: Range<usize>) -> Result<(), Alarm> {
        if self.stage.is_direct() {
            return self.evaluate(start..end, |_, _, _| {});
        }
        // Blocks that end with rows find long rows in place, and short ones as the last block left them.
        let row = self.stage.walks().map(|(_, walk)| walk.axes[0].0).min().unwrap_or(BLOCK);
        while start < end {
            let len = if row >= BLOCK / 2 { (row - start % row).min(BLOCK) } else { BLOCK / row * row };
            self.evaluate(start..end.min(start + len), |_, _, _| {})?;
            start += len;
        }
        Ok(())
    }

    /// Each unit is at most a block, so several may share one.
    fn small_units(&mut self, units: Range<usize>, folded: &mut [Held<'_>], spare: &mut [f64]) -> Result<(), Alarm> {
        let space @ Space { extent, inner, .. } = self.stage.space;
        let together = (BLOCK / (extent * inner)).max(1);
        for first in units.clone().step_by(together) {
            let last = units.end.min(first + together);
            self.evaluate(space.element_at(first)..space.element_at(last), |sink, reduction, values| {
                let results = folded[sink].write_numbers(first * inner..last * inner);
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
    fn large_unit(&mut self, unit: usize, folded: &mut [Held<'_>], accumulators: &mut [f64]) -> Result<(), Alarm> {
        let (stage, stride) = (self.stage, self.stage.block_stride());
        let (inner, elements) = (stage.space.inner, stage.space.element_at(unit)..stage.space.element_at(unit + 1));
        let rows = (BLOCK / inner).max(1);
        for column in (0..inner).step_by(BLOCK) {
            let columns = BLOCK.min(inner - column);
            let (width, mut count) = (rows * columns, 0);
            for start in elements.clone().step_by(rows * inner).map(|start| start + column) {
                self.evaluate(start..elements.end.min(start + width), |sink, reduction, values| {
                    reduction.push(&mut accumulators[sink * LEVELS * stride..], stride, width, count, values);
                })?;
                count += 1;
            }
            for ((sink, held), levels) in
                stage.sinks.iter().zip(&mut *folded).zip(accumulators.chunks_mut(LEVELS * stride))
            {
                let Sink::Fold { reduction, .. } = sink.1 else { continue };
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

pub(super) fn run_units(
    stage: &Stage,
    context: &Context<'_>,
    units: Range<usize>,
    held: &mut [Held<'_>],
    numbers: &mut [f64],
    booleans: &mut [bool],
) -> Result<(), Alarm> {
    let buffer_of = |sink: &(usize, Sink)| if let Sink::Fold { buffer, .. } = sink.1 { Some(buffer) } else { None };
    let written = || stage.results.iter().copied().chain(stage.sinks.iter().map(buffer_of));
    // These are lent out while the rest are read.
    let mut lent = SmallVec::<[Held<'_>; 6]>::new();
    written().for_each(|buffer| lent.push(buffer.map(|buffer| std::mem::take(&mut held[buffer])).unwrap_or_default()));
    let (results, folded) = lent.split_at_mut(stage.results.len());
    let (accumulators, numbers) = numbers.split_at_mut(stage.accumulators() * stage.block_stride());
    let filled = List::from_elem((0, 0), stage.operands.len());
    let mut blocks = Blocks { stage, context, held, results, numbers, booleans, filled };
    let Space { extent, inner, .. } = stage.space;
    match extent * inner {
        _ if units.is_empty() => {}
        0 => {}
        _ if !stage.reduces => blocks.elementwise(units.clone())?,
        len if len <= BLOCK || inner == 1 => blocks.small_units(units.clone(), folded, accumulators)?,
        _ => units.clone().try_for_each(|unit| blocks.large_unit(unit, folded, accumulators))?,
    }
    drop(blocks);
    for (sink, held) in stage.sinks.iter().zip(folded) {
        let Sink::Fold { reduction, divisor, .. } = sink.1 else { continue };
        let results = held.write_numbers(units.start * inner..units.end * inner);
        if extent == 0 {
            results.fill(reduction.of_nothing());
        }
        if let Some(divisor) = divisor {
            results.iter_mut().for_each(|result| *result /= divisor);
        }
        if context.is_wary && !all_finite(results) {
            return Err(Alarm);
        }
    }
    for (buffer, lent) in written().zip(&mut lent) {
        buffer.into_iter().for_each(|buffer| held[buffer] = std::mem::take(lent));
    }
    Ok(())
}
