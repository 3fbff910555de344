//! The order in which part of one stage goes through its blocks.

use std::ops::Range;

use smallvec::SmallVec;

use super::Halt;
use super::block::{Blocks, Known};
use super::fold::all_finite;
use super::held::{Held, List};
use super::task::Task;
use crate::function::Reduction;
use crate::plan::{BLOCK, Drain, LONG_ROW, Space, Stage};

impl Blocks<'_, '_, '_> {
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
        // As in NumPy, a sum starts from +0, so negative zeros do not add up to one.
        match divisor {
            Some(divisor) => results.iter_mut().for_each(|result| *result = (*result + 0.0) / divisor),
            None if reduction == Reduction::Sum => results.iter_mut().for_each(|result| *result += 0.0),
            None => {}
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
