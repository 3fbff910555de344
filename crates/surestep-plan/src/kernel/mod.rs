//! Turns each group of stages into a kernel, a foreign call or a loop, and all of them into a schedule.

mod context;
mod draft;
mod forms;
pub(crate) mod summary;
mod traffic;

use std::ops::Range;

use surestep_ir::{Layout, Nonfinite};

pub(crate) use self::context::Context;
use self::context::Stored;
pub(crate) use self::draft::Draft;
use crate::arrays::{Arrays, Role};
use crate::fuse::Fusion;
use crate::graph::{Graph, Kind, Passed};
use crate::id::ValueId;
use crate::loops::Nests;
use crate::{BufferId, CallOperand, ForeignCall, Loop, Pass, PlanError, Schedule, memory};

/// Makes a kernel of a draft, given the position of the first array that it made.
pub(crate) type Finish<'f, K> = dyn FnMut(Draft<'_>, &mut Context<'_>, usize) -> K + 'f;

/// What the passes of a step and those of its loops add to.
struct Scheduler<'f, K> {
    nonfinite: Nonfinite,
    finish: &'f mut Finish<'f, K>,
    scratch: Vec<Range<usize>>,
    /// How many passes there are so far. Lifetimes count in these.
    time: usize,
    /// How many cells there are so far.
    cells: usize,
}

/// The passes of a step, whose arrays have no places yet.
pub(crate) struct Unplaced<K> {
    pub(crate) passes: Vec<Pass<K>>,
    pub(crate) arrays: Arrays,
    /// For each kernel, the positions of the arrays that it made.
    pub(crate) scratch: Vec<Range<usize>>,
}

impl<K> Unplaced<K> {
    pub(crate) fn new<'f>(graph: &Graph, fusion: &Fusion, nonfinite: Nonfinite, finish: &'f mut Finish<'f, K>) -> Self {
        let mut scheduler = Scheduler { nonfinite, finish, scratch: vec![], time: 0, cells: 0 };
        let mut arrays = Arrays::default();
        let given = arrays.add_given(graph);
        let passes = scheduler.passes(graph, fusion, &mut arrays, given);
        for pass in &passes {
            if let Pass::Foreign(ForeignCall { results, is_kept: true, .. }) = pass {
                results.iter().for_each(|&result| arrays.mark_used(result, scheduler.time - 1));
            }
        }
        Self { passes, arrays, scratch: scheduler.scratch }
    }
}

pub(crate) fn schedule(
    graph: &Graph,
    fusion: &Fusion,
    nonfinite: Nonfinite,
    scratch_limit: usize,
    threads: usize,
) -> Result<Schedule, PlanError> {
    let (mut nests, mut most_tiles) = (Nests::default(), 1);
    let Unplaced { passes, arrays, scratch } =
        Unplaced::new(graph, fusion, nonfinite, &mut |draft, context, first_array| {
            let kernel = draft.finish(context, first_array, scratch_limit, threads, &mut nests);
            most_tiles = most_tiles.max(if kernel.is_ordered { 1 } else { kernel.tiles() });
            kernel
        });
    let (buffers, memory) = memory::place(&arrays, &scratch, most_tiles.min(threads.max(1)))?;
    Ok(Schedule { passes, nests: nests.into_iter().collect(), buffers, memory })
}

impl<K> Scheduler<'_, K> {
    fn passes(
        &mut self,
        graph: &Graph,
        fusion: &Fusion,
        arrays: &mut Arrays,
        [inputs, outputs]: [Vec<BufferId>; 2],
    ) -> Vec<Pass<K>> {
        let (stored, begun_reductions) = Default::default();
        let context = &mut Context {
            graph,
            fusion,
            nonfinite: self.nonfinite,
            arrays,
            inputs,
            outputs,
            stored,
            begun_reductions,
        };
        let mut passes = Vec::with_capacity(fusion.groups.len());
        for group in fusion.groups.iter().rev() {
            passes.push(match group.call {
                Some(id) if matches!(graph[id].kind, Kind::Loop { .. }) => Pass::Loop(self.repeat(context, id)),
                Some(id) => Pass::Foreign(self.foreign_call(context, id)),
                None => {
                    let first_array = context.arrays.all.len();
                    let draft = Draft::new(context, group, self.time, &mut self.cells);
                    let kernel = (self.finish)(draft, context, first_array);
                    self.scratch.push(first_array..context.arrays.all.len());
                    Pass::Kernel(kernel)
                }
            });
            self.time += 1;
        }
        passes
    }

    fn foreign_call(&self, context: &mut Context<'_>, id: ValueId) -> ForeignCall {
        let graph = context.graph;
        let Kind::Call { call, operands: passed } = &graph[id].kind else { unreachable!("a call is made for a call") };
        let mut operands = Vec::new();
        for Passed { storage, shape, elements } in passed {
            let buffer = elements.as_ref().map(|elements| context.stored(elements.value).buffers.data);
            let layout = elements.as_ref().map_or_else(|| Layout::row_major(shape), |elements| elements.layout(shape));
            operands.push(CallOperand {
                buffer: buffer.map(|own| context.arrays.owner(own)),
                storage: *storage,
                layout,
            });
        }
        let mut results = Vec::new();
        for result in graph.results(id) {
            context.allocate(result);
            results.push(context.stored(result).buffers.data);
        }
        for buffer in operands.iter().filter_map(|operand| operand.buffer).chain(results.iter().copied()) {
            context.arrays.mark_used(buffer, self.time);
        }
        let label = graph.labels[graph[id].label].clone();
        ForeignCall { call: call.clone(), label, operands, results, is_kept: graph.keeps_results }
    }

    fn repeat(&mut self, context: &mut Context<'_>, id: ValueId) -> Loop<K> {
        let graph = context.graph;
        let Kind::Loop { body, rounds, ref inputs } = graph[id].kind else { unreachable!("a loop is made for a loop") };
        let inputs: Vec<_> = inputs.iter().map(|&input| context.stored(input).buffers.data).collect();
        let (mut outputs, mut swaps) = (Vec::new(), Vec::new());
        for ((result, output), &input) in graph.results(id).zip(&graph.bodies[body].outputs).zip(&inputs) {
            let mut buffer = input;
            if !output.is_in_place {
                buffer = context.arrays.add_row_major(Role::Whole, output.storage, &output.shape);
                swaps.push([input, buffer]);
            }
            outputs.push(buffer);
            context.stored.insert(result, Stored::plain(if rounds % 2 == 1 { buffer } else { input }));
        }
        // What one round leaves for the next is in use from the first pass to the last.
        let (lasting, start): (Vec<_>, _) = (inputs.iter().chain(&outputs).copied().collect(), self.time);
        let passes = self.passes(&graph.bodies[body], &context.fusion.bodies[body], context.arrays, [inputs, outputs]);
        for buffer in lasting {
            context.arrays.mark_used(buffer, start);
            context.arrays.mark_used(buffer, self.time);
        }
        Loop { rounds, passes, swaps }
    }
}
