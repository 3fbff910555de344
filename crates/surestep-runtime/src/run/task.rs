//! One thread's share of a pass.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use smallvec::SmallVec;
use surestep_pointwise::Argument;

use super::held::{Held, take};
use super::window::Window;
use super::{Context, Halt, stage};
use crate::plan::{Home, Loop, Operand, Pass};
use crate::value::Elements;

/// What a task keeps from one stage and tile to the next.
pub(super) struct Task<'t, 'a> {
    pub(super) context: &'t Context<'t>,
    pass: &'t Pass,
    pub(super) work: &'t Loop,
    pub(super) windows: SmallVec<[Window<'a>; 4]>,
    pub(super) outboxes: SmallVec<[Window<'a>; 2]>,
    staging: &'a mut [f64],
}

impl<'t> Task<'t, '_> {
    /// Where the elements of an operand are.
    #[inline]
    pub(super) fn elements<'e>(&self, operand: &Operand, held: &'e [Held<'_>]) -> Elements<'e>
    where
        't: 'e,
    {
        match (held[operand.buffer].elements.as_slice(), &self.pass.uses[operand.buffer]) {
            (Some(elements), _) => Elements::Memory(elements),
            (None, used) => match self.context.schedule.buffers[used.buffer].home {
                Home::Source(input) => self.context.inputs[input],
                _ => unreachable!("a pass holds all that it reads, apart from sources"),
            },
        }
    }

    /// The value of an operand that has one element.
    #[inline]
    pub(super) fn single(&self, operand: &Operand, held: &[Held<'_>]) -> Result<f64, Halt> {
        let &Operand { buffer, first: position, part, .. } = operand;
        let value = self.elements(operand, held).get(position - held[buffer].start, part);
        let value = value.map_err(|error| Halt::Source { buffer, error })?;
        value.map_err(|value| Halt::Inexact { buffer, position, value: value.into() })
    }

    /// Has the operand's window, if it has one, hold `needed`. It will next be asked for what comes before `horizon`.
    #[inline]
    pub(super) fn bring(
        &mut self,
        operand: &Operand,
        held: &[Held<'_>],
        needed: &Range<usize>,
        horizon: usize,
    ) -> Result<(), Halt> {
        let (Some(window), Some(walk)) = (operand.window, &operand.walk) else { return Ok(()) };
        if self.windows[window].holds(needed) {
            return Ok(());
        }
        if self.context.halted.load(Relaxed) {
            return Err(Halt::Elsewhere);
        }
        let from = self.elements(operand, held);
        let outcome = self.windows[window].fill(from, walk, needed, horizon, self.staging);
        outcome.map_err(|error| Halt::Source { buffer: operand.buffer, error })
    }
}

/// Runs every stage on these rows, a tile at a time.
pub(super) fn run<'a>(
    context: &Context<'_>,
    (pass, work): (&Pass, &Loop),
    rows: Range<usize>,
    held: &mut [Held<'a>],
    mut scratch: &'a mut [f64],
) -> Result<(), Halt> {
    let home = |buffer: usize| context.schedule.buffers[buffer].home;
    let first_tile = pass.uses.partition_point(|used| home(used.buffer) < Home::Tile(0));
    for (held, used) in held.iter_mut().zip(&pass.uses).skip(first_tile) {
        if let Home::Tile(len) = home(used.buffer) {
            *held = Argument::from(take(&mut scratch, len)).into();
        }
    }
    let mut open = |room| Window::new(room, take(&mut scratch, room.words()));
    let windows = work.windows.iter().map(|window| open(window.room)).collect();
    let outboxes = work.outboxes.iter().map(|outbox| open(outbox.room)).collect();
    let mut task = Task { context, pass, work, windows, outboxes, staging: take(&mut scratch, work.staging_words()) };

    let tile_rows = work.tile_rows();
    for first in rows.clone().step_by(tile_rows) {
        for (held, used) in held.iter_mut().zip(&pass.uses).skip(first_tile) {
            held.start = used.writer.map_or(0, |writer| work.offset_at(writer, first));
        }
        for stage in &work.stages {
            let units = stage.unit_at(first)..stage.unit_at(rows.end.min(first + tile_rows));
            let horizon = stage.space.element_at(stage.unit_at(rows.end));
            stage::run_units(stage, &mut task, units, horizon, held, scratch)?;
        }
    }
    task.outboxes.iter().zip(&work.outboxes).try_for_each(|(window, outbox)| {
        window.flush(context.sinks[outbox.sink]).map_err(|error| Halt::Sink { sink: outbox.sink, error })
    })
}
