//! From fusion plans to the passes of a step, for one set of shapes.

use foldhash::HashMap;
use surestep_fusion::{Ending, Execution, Kernel};
use surestep_pointwise::{NodeId, Part, Storage};

use crate::StepError;
use crate::function::{Function, Reduction};
use crate::fuse::{Kind, Plans, Recipe, RecipeError, Target};
use crate::graph::{Graph, Operation, Owner, Tensor, function_of};
use crate::layout::{Layout, Shape, count};

use super::{
    Buffer, Call, Destination, Drain, Home, Loop, Operand, Pass, Passed, Reduced, Schedule, Space, Stage, Work,
};

impl Schedule {
    /// The windows of one thread on streamed arrays keep to about `window_bytes`.
    pub(crate) fn new(graph: Graph, plans: &Plans, target: Target, window_bytes: usize) -> Result<Self, StepError> {
        let buffer = |tensor: &Tensor| Buffer::new(tensor.layout.len(), tensor.storage, tensor.node, tensor.owner);
        let buffers = graph.tensors.iter().map(buffer).collect();
        let masks = vec![None; if target.careful { graph.tensors.len() } else { 0 }];
        let mut planner = Planner {
            graph: &graph,
            careful: target.careful,
            buffers,
            masks,
            reductions: HashMap::default(),
            judged: vec![],
            work: vec![],
            clean: None,
        };
        let (mut hits, mut misses, mut outcome) = (0, 0, Ok(()));
        plans.fuse(&graph, target, |execution| {
            *(if execution.is_hit() { &mut hits } else { &mut misses }) += 1;
            for kernel in execution.plan().kernels() {
                let operations = kernel.operations().iter().filter_map(|&position| execution.payload(position));
                let operations: Vec<_> = operations.map(|&position| &graph.operations[position]).collect();
                match kernel.recipe() {
                    Some(Ok(recipe)) => planner.add_stage(&execution, kernel, recipe, &operations),
                    Some(Err(RecipeError::Compile(error))) => outcome = Err(StepError::Compile(error.clone())),
                    Some(Err(RecipeError::Program(error))) => outcome = Err(error.clone().into()),
                    None => planner.add_call(operations[0]),
                }
            }
        })?;
        outcome?;
        let passes = planner.passes(window_bytes);
        let Planner { buffers, masks, reductions, judged, .. } = planner;
        let (arena_len, stored_len) = (0, 0);
        let mut schedule =
            Self { graph, target, passes, buffers, masks, reductions, judged, arena_len, stored_len, hits, misses };
        schedule.place_buffers()?;
        Ok(schedule)
    }
}

struct Planner<'g> {
    graph: &'g Graph,
    careful: bool,
    buffers: Vec<Buffer>,
    masks: Vec<Option<usize>>,
    reductions: HashMap<usize, Reduced>,
    judged: Vec<NodeId>,
    /// A loop for each stage, as yet.
    work: Vec<Work>,
    /// A single zero that nothing writes: the mask of every input.
    clean: Option<usize>,
}

impl Planner<'_> {
    fn add_buffer(&mut self, len: usize, node: NodeId) -> usize {
        self.buffers.push(Buffer::new(len, Storage::F64, node, Owner::Step));
        self.buffers.len() - 1
    }

    fn add_mask(&mut self, tensor: usize) -> Option<usize> {
        let Buffer { len, node, .. } = self.buffers[tensor];
        let mask = self.careful.then(|| self.add_buffer(len, node))?;
        self.masks[tensor] = Some(mask);
        Some(mask)
    }

    fn add_operand(&mut self, tensor: usize, space: &[usize], operands: &mut Vec<Operand>) {
        let Tensor { layout, base, node, .. } = &self.graph.tensors[tensor];
        let part = self.graph.tensors[*base].part;
        let operand = |buffer, storage, layout: &Layout, single: bool| Operand {
            buffer,
            storage,
            part,
            first: layout.offset,
            walk: (!single).then(|| layout.walk(space)),
            window: None,
            is_level: false,
        };
        let single = layout.len() == 1;
        operands.push(operand(*base, self.graph.tensors[*base].storage, layout, single));
        match self.masks.get(*base) {
            Some(&Some(mask)) => operands.push(operand(mask, Storage::F64, layout, single)),
            Some(None) => {
                let clean = self.clean.unwrap_or_else(|| self.add_buffer(1, *node));
                self.clean = Some(clean);
                operands.push(operand(clean, Storage::F64, &Layout::row_major(&[]), single));
            }
            None => {}
        }
    }

    fn add_stage(
        &mut self,
        execution: &Execution<'_, Kind>,
        kernel: &Kernel<Kind>,
        recipe: &Recipe,
        operations: &[&Operation],
    ) {
        let (graph, first) = (self.graph, operations[0]);
        let shape = graph.shape(if matches!(first.kind, Kind::Judge | Kind::Reduce(..)) {
            first.inputs[0]
        } else {
            first.results.start
        });
        let (mut operands, mut results, mut drains, mut space) = (vec![], vec![], vec![], None);
        for input in kernel.inputs() {
            self.add_operand(execution.id(input.tensor()).0 as usize, shape, &mut operands);
        }
        let (mut drained, mut joined, mut feeds) = (vec![], vec![], recipe.feeds.iter().copied());
        let mut feed = || feeds.next().expect("a recipe has a feed for each drain");
        for &&Operation { kind, ref inputs, results: ref made, node } in operations {
            let buffer = made.start;
            match kind {
                Kind::Reduce(reduction, axes) => {
                    let reducing = *space.insert(Space::reducing(shape, axes, self.buffers[buffer].len));
                    let divisor = (reduction == Reduction::Mean).then(|| graph.reduced_count(node, buffer) as f64);
                    drains.push((feed(), Drain::Fold { reduction, buffer, divisor }));
                    if let Some(mask) = self.add_mask(buffer) {
                        drains.push((feed(), Drain::Fold { reduction: Reduction::Any, buffer: mask, divisor: None }));
                        self.reductions
                            .insert(mask, Reduced { operand: inputs[0], space: reducing, partial_masks: None });
                    }
                    drained.push(buffer);
                }
                Kind::Emit => {
                    match self.buffers[buffer].home {
                        Home::Sink(_) => drains.push((feed(), Drain::Emit { buffer, outbox: 0 })),
                        _ => joined.push((feed(), buffer)),
                    }
                    drained.push(buffer);
                }
                Kind::Judge if self.careful => {
                    drains.push((feed(), Drain::Judge(self.judged.len())));
                    self.judged.push(node);
                }
                _ => {}
            }
        }
        for tensor in kernel.outputs().iter().map(|&output| execution.id(output).0 as usize) {
            if drained.binary_search(&tensor).is_err() {
                results.extend([tensor].into_iter().chain(self.add_mask(tensor)).map(Destination::Buffer));
            }
        }
        let parameters = recipe.kernel.iter().flat_map(|code| code.kernel.plan().parameters());
        results.extend(parameters.skip(operands.len() + results.len()).map(|rest| Destination::Block(rest.storage)));
        joined
            .into_iter()
            .for_each(|(parameter, buffer)| results[parameter - operands.len()] = Destination::Buffer(buffer));
        self.push_stage(Stage {
            code: recipe.kernel.clone(),
            by_rows: None,
            is_far: false,
            row_units: 1,
            shape: shape.into(),
            reduces: space.is_some(),
            space: space.unwrap_or(Space::new(count(shape), 1, 1)),
            operands,
            results,
            drains,
            nodes: operations.iter().map(|operation| operation.node).collect(),
            ending: match execution.ending(kernel) {
                Ending::Fuser(reason) => reason,
                Ending::Sync => "the results are wanted",
                Ending::QueueFull => "the queue was full",
            },
        });
    }

    /// A long reduction leaves partial results, which further stages reduce.
    fn push_stage(&mut self, mut stage: Stage) {
        let Space { outer, leaves, inner, .. } = stage.space;
        let shape = Shape::from_slice(&[outer, leaves, inner]);
        let (mut operands, mut drains) = (vec![], vec![]);
        for (_, drain) in stage.drains.iter_mut().filter(|_| leaves > 1) {
            let Drain::Fold { reduction, buffer, .. } = *drain else { continue };
            let partial = self.add_buffer(count(&shape), self.buffers[buffer].node);
            if let Some(reduced) = self.reductions.get_mut(&buffer) {
                reduced.partial_masks.get_or_insert(partial);
            }
            let last = std::mem::replace(drain, Drain::Fold { reduction, buffer: partial, divisor: None });
            drains.push((operands.len(), last));
            let walk = Some(Layout::row_major(&shape).walk(&shape));
            operands.push(Operand {
                buffer: partial,
                storage: Storage::F64,
                part: Part::Real,
                first: 0,
                walk,
                window: None,
                is_level: false,
            });
        }
        let ending = stage.ending;
        self.work.push(Work::Loop(Loop::new(stage)));
        if !drains.is_empty() {
            let space = Space::new(outer, leaves, inner);
            self.push_stage(Stage {
                code: None,
                by_rows: None,
                is_far: false,
                row_units: 1,
                shape,
                space,
                reduces: true,
                operands,
                results: vec![],
                drains,
                nodes: vec![],
                ending,
            });
        }
    }

    /// A view needs no work.
    fn add_call(&mut self, Operation { inputs, results, node, .. }: &Operation) {
        let graph = self.graph;
        let Some(Function::Foreign(foreign)) = graph.program.outer_call(*node).and_then(function_of) else { return };
        results.clone().for_each(|result| _ = self.add_mask(result));
        let pass = |tensor: usize| {
            let (buffer, layout) = (graph.tensors[tensor].base, graph.tensors[tensor].layout.clone());
            let is_input = graph.tensors[buffer].is_input();
            Passed { buffer, mask: self.masks.get(buffer).copied().flatten(), layout, is_input }
        };
        let (operands, results) = (inputs.iter().copied().map(pass).collect(), results.clone().map(pass).collect());
        self.work.push(Work::Call(Call { foreign: foreign.clone(), node: *node, operands, results }));
    }

    fn passes(&mut self, window_bytes: usize) -> Vec<Pass> {
        let mut passes: Vec<Work> = vec![];
        if self.careful {
            self.drop_unread_masks();
        }
        let mut made_in = vec![None; self.buffers.len()];
        for work in std::mem::take(&mut self.work) {
            let mut next = match work {
                Work::Loop(next) => next,
                Work::Call(call) => {
                    call.results.iter().for_each(|result| made_in[result.buffer] = Some(passes.len()));
                    passes.push(Work::Call(call));
                    continue;
                }
            };
            let stage = &next.stages[0];
            let is_whole = |operand: &Operand| {
                operand.walk.as_ref().is_some_and(|walk| walk.is_row_major_over(self.buffers[operand.buffer].len))
            };
            // It waits for nothing after the pass that makes the last of its operands.
            let latest = stage.operands.iter().filter_map(|operand| made_in[operand.buffer]).max();
            let cut = match latest.map(|latest| &passes[latest]) {
                Some(Work::Loop(earlier)) => earlier.cut_with(stage, |buffer| made_in[buffer] == latest, is_whole),
                _ => None,
            };
            let position = latest.filter(|_| cut.is_some()).unwrap_or(passes.len());
            stage.written().for_each(|(buffer, _)| made_in[buffer] = Some(position));
            match (passes.get_mut(position), cut) {
                (Some(Work::Loop(earlier)), Some(cut)) => earlier.join(next.stages.remove(0), cut),
                _ => passes.push(Work::Loop(next)),
            }
        }
        for work in &mut passes {
            if let Work::Loop(work) = work {
                work.open_windows(&self.buffers, window_bytes);
                work.stages.iter_mut().for_each(Stage::find_level_operands);
            }
        }
        passes.into_iter().map(Pass::new).collect()
    }

    /// So that judging a step of one kernel takes no memory.
    fn drop_unread_masks(&mut self) {
        let mut read = vec![false; self.buffers.len()];
        for work in self.work.iter_mut().rev() {
            match work {
                Work::Call(call) => {
                    call.operands.iter().filter_map(|operand| operand.mask).for_each(|mask| read[mask] = true)
                }
                Work::Loop(Loop { stages, .. }) => {
                    let Stage { operands, results, .. } = &mut stages[0];
                    operands.iter().for_each(|operand| read[operand.buffer] = true);
                    let is_unread = |mask: usize| mask >= self.masks.len() && !read[mask];
                    let unread = results.iter_mut().filter(|result| result.buffer().is_some_and(is_unread));
                    unread.for_each(|result| *result = Destination::Block(Storage::F64));
                }
            }
        }
    }
}
