//! A kernel of stages: one block for each tile, and a barrier between one stage and the next.

mod cell;
mod kept;
mod round;
mod unrolling;

use surestep_plan::grid::{Access, Cell, Operation, Scalar, Tiled};
use surestep_plan::ir::count;
use surestep_plan::{BufferId, Home, Summary};
use surestep_pointwise::primitive::{Dataflow, Pass};

use self::kept::Kept;
use self::unrolling::Unrolling;
use super::function::Function;
use super::primitive::FEATURES;
use super::{Launch, Module};
use crate::Error;

/// A cell that is ready to be written.
struct Lowered<'a> {
    cell: &'a Cell,
    stage: usize,
    /// A gather has none.
    dataflow: Option<Dataflow>,
    unrolling: Unrolling,
}

impl Lowered<'_> {
    /// What it reads beside its loads.
    fn other_reads(&self) -> impl Iterator<Item = &Access> {
        let (scalars, table) = match &self.cell.operation {
            Operation::Compute(_, scalars) => (&scalars[..], None),
            Operation::Gather(table) => (&[][..], Some(&table.first)),
        };
        let stored =
            scalars.iter().filter_map(|scalar| if let Scalar::Stored(access) = scalar { Some(access) } else { None });
        stored.chain(table)
    }

    fn buffers(&self) -> impl Iterator<Item = BufferId> {
        self.cell.loads.iter().chain(self.other_reads()).map(|access| access.walk.buffer).chain(self.written())
    }

    fn written(&self) -> impl Iterator<Item = BufferId> {
        self.cell.stores.iter().map(|(access, _)| access.walk.buffer)
    }
}

pub(super) fn write(module: &mut Module<'_>, tiled: &Tiled, summaries: &[Summary]) -> Result<Launch, Error> {
    let mut cells = Vec::new();
    for (stage, own) in tiled.stages.iter().enumerate() {
        for cell in own {
            cells.push(lower(module, cell, stage)?);
        }
    }
    let mut kept = Kept::new(&cells, module.schedule);
    let mut function = Function::new(module, cells.iter().flat_map(Lowered::written).collect());
    let shared_bytes = place_in_shared_memory(&mut function, &cells, &kept);
    let tile = function.writer.unravel(function.block, &tiled.tiles);

    for (position, lowered) in cells.iter().enumerate() {
        if position > 0 && cells[position - 1].stage != lowered.stage {
            function.writer.barrier();
        }
        function.module.has_room_for(function.writer.instructions + lowered.unrolling.instructions)?;
        let Summary { shape, operations, .. } = &summaries[lowered.stage];
        function.writer.comment(format_args!(
            "Stage {} on {shape:?}: {}",
            lowered.stage,
            operations.join(", ").escape_default()
        ));
        cell::write(&mut function, lowered, tiled, &tile, &mut kept);
    }
    function.finish(count(&tiled.tiles), tiled.threads, shared_bytes)
}

fn lower<'a>(module: &mut Module<'_>, cell: &'a Cell, stage: usize) -> Result<Lowered<'a>, Error> {
    let mut dataflow = None;
    if let Operation::Compute(formula, _) = &cell.operation {
        let lowered = formula.lower(module.pass, FEATURES);
        let lowered =
            lowered.map_err(|error| Error::TooLarge { what: "operations in one formula", limit: error.limit })?;
        module.wants_guarded_pass |= formula.passes(&lowered).contains(&Pass::Guarded);
        dataflow = Some(lowered);
    }
    Ok(Lowered { cell, stage, unrolling: Unrolling::new(cell, dataflow.as_ref()), dataflow })
}

/// Keeps the planner's overlaps, but closes the gaps that buffers in registers leave. Gives the bytes that are needed.
fn place_in_shared_memory(function: &mut Function<'_, '_>, cells: &[Lowered<'_>], kept: &Kept<'_>) -> usize {
    let mut buffers = Vec::new();
    for buffer in cells.iter().flat_map(Lowered::buffers) {
        let own = function.module.schedule.buffers()[buffer.index()];
        if let (Home::Scratch(offset), false) = (own.home, kept.is_only_in_registers(buffer)) {
            buffers.push((offset, offset + own.bytes.next_multiple_of(16), buffer));
        }
    }
    buffers.sort_unstable();
    let (mut skipped, mut reached) = (0, 0);
    for (offset, end, buffer) in buffers {
        skipped += offset.saturating_sub(reached);
        reached = reached.max(end);
        function.shared_offsets.insert(buffer, offset - skipped);
    }
    reached - skipped
}
