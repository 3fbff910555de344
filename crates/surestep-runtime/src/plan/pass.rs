//! Passes: stages that run together on a few rows at a time, or one foreign call.

use num_integer::gcd;
use surestep_pointwise::NodeId;

use super::{Operand, Outbox, Space, Stage, Window};
use crate::Foreign;
use crate::layout::Layout;

/// About how many elements each stage takes before the next has its turn.
const TILE: usize = 8192;
/// With longer rows, a stage would push its operands out of L2 before the next read them.
const LONGEST_ROW: usize = 1 << 16;

#[derive(Debug)]
pub(crate) struct Pass {
    pub(crate) work: Work,
    /// The buffers that it uses, in the order of their homes. Once these are known, `work` names them by position here.
    pub(crate) uses: Vec<Use>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Use {
    pub(crate) buffer: usize,
    /// The stage that writes it, and whether by a reduction.
    pub(crate) writer: Option<(usize, bool)>,
}

#[derive(Debug)]
pub(crate) enum Work {
    Loop(Loop),
    Call(Call),
}

/// Each stage is cut into the same number of rows, and a row reads only the same row of an earlier stage.
#[derive(Debug)]
pub(crate) struct Loop {
    pub(crate) stages: Vec<Stage>,
    pub(crate) rows: usize,
    pub(crate) windows: Vec<Window>,
    pub(crate) outboxes: Vec<Outbox>,
    /// Whether it is one kernel call on whole arrays.
    pub(crate) is_whole: bool,
    /// Whether its last stage reduces across the rows, so that the last row may be short and no stage can follow.
    is_ragged: bool,
}

/// The stages of a loop in equal `slices`, of which `together` make a row. That has `next_units` of a joining stage.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cut {
    slices: usize,
    together: usize,
    next_units: usize,
}

#[derive(Debug)]
pub(crate) struct Call {
    pub(crate) foreign: Foreign,
    pub(crate) node: NodeId,
    pub(crate) operands: Vec<Passed>,
    pub(crate) results: Vec<Passed>,
}

#[derive(Debug)]
pub(crate) struct Passed {
    pub(crate) buffer: usize,
    pub(crate) mask: Option<usize>,
    pub(crate) layout: Layout,
    /// No kernel has looked at it.
    pub(crate) is_input: bool,
}

impl Loop {
    pub(crate) fn new(stage: Stage) -> Self {
        Self {
            rows: stage.space.units(),
            stages: vec![stage],
            windows: vec![],
            outboxes: vec![],
            is_whole: false,
            is_ragged: false,
        }
    }

    /// How `next` could join, where it can and that saves a trip to memory.
    pub(crate) fn cut_with(
        &self,
        next: &Stage,
        is_made_here: impl Fn(usize) -> bool,
        is_whole: impl Fn(&Operand) -> bool,
    ) -> Option<Cut> {
        let mut slices = gcd(self.rows, self.stages[0].space.outer);
        let mut shared = next.operands.iter().filter(|operand| is_made_here(operand.buffer)).peekable();
        shared.peek().filter(|_| !self.is_ragged)?;
        for operand in shared {
            let &(extent, stride) = operand.walk.as_ref()?.axes.last()?;
            slices = gcd(slices, (stride > 0 && is_whole(operand)).then_some(extent)?);
        }
        let Space { outer, inner, leaf, leaves, .. } = next.space;
        let cut = if outer == 1 && leaves > 1 {
            // A reduction across the slices takes as many together as make whole units of it.
            let (unit, slice) = (leaf * inner, next.space.len() / slices);
            Cut { slices, together: unit / gcd(unit, slice), next_units: slice / gcd(unit, slice) }
        } else {
            let slices = gcd(slices, outer);
            Cut { slices, together: 1, next_units: next.space.units() / slices }
        };
        let fits = |stage: &Stage| (1..=LONGEST_ROW / cut.together).contains(&(stage.space.len() / cut.slices));
        (cut.slices > cut.together && self.stages.iter().chain([next]).all(fits)).then_some(cut)
    }

    pub(crate) fn join(&mut self, next: Stage, Cut { slices, together, next_units }: Cut) {
        self.stages.iter_mut().for_each(|stage| stage.row_units = stage.space.units() / slices * together);
        (self.rows, self.is_ragged) = (slices.div_ceil(together), next.space.outer == 1);
        self.stages.push(Stage { row_units: next_units, ..next });
    }

    /// How many rows each stage takes at a time.
    pub(crate) fn tile_rows(&self) -> usize {
        let row_len = |stage: &Stage| stage.space.element_at(stage.unit_at(1));
        let longest = || self.stages.iter().map(row_len).fold(1, usize::max);
        if self.stages.len() == 1 { self.rows.max(1) } else { (TILE / longest()).clamp(1, self.rows) }
    }

    /// Where a row starts in what a stage writes.
    #[inline]
    pub(crate) fn offset_at(&self, (stage, folded): (usize, bool), row: usize) -> usize {
        let stage = &self.stages[stage];
        if folded { stage.unit_at(row) * stage.space.inner } else { stage.space.element_at(stage.unit_at(row)) }
    }

    pub(crate) fn work_ns(&self) -> u64 {
        self.stages.iter().map(Stage::work_ns).fold(0, u64::saturating_add)
    }

    /// The `f64`s in the blocks of one thread.
    pub(crate) fn block_words(&self) -> usize {
        self.stages
            .iter()
            .map(|stage| (stage.blocks() + stage.accumulators()) * stage.block_stride())
            .fold(0, usize::max)
    }
}

impl Pass {
    pub(crate) fn new(work: Work) -> Self {
        let mut uses = vec![];
        match &work {
            Work::Loop(Loop { stages, .. }) => {
                for (position, stage) in stages.iter().enumerate() {
                    uses.extend(stage.operands.iter().map(|operand| Use { buffer: operand.buffer, writer: None }));
                    uses.extend(
                        stage.written().map(|(buffer, folded)| Use { buffer, writer: Some((position, folded)) }),
                    );
                }
            }
            Work::Call(Call { operands, results, .. }) => {
                for (passed, writer) in operands
                    .iter()
                    .map(|operand| (operand, None))
                    .chain(results.iter().map(|result| (result, Some((0, false)))))
                {
                    uses.extend([passed.buffer].into_iter().chain(passed.mask).map(|buffer| Use { buffer, writer }));
                }
            }
        }
        uses.sort_unstable_by_key(|used| (used.buffer, used.writer.is_none()));
        uses.dedup_by_key(|used| used.buffer);
        Self { work, uses }
    }

    /// Sorts the uses, and has the work name each buffer by its position among them.
    pub(crate) fn renumber<K: Ord>(&mut self, key: impl Fn(usize) -> K) {
        let Self { work, uses } = self;
        let key = |buffer| (key(buffer), buffer);
        uses.sort_unstable_by_key(|used| key(used.buffer));
        let renumber = |buffer: &mut usize| *buffer = uses.partition_point(|used| key(used.buffer) < key(*buffer));
        match work {
            Work::Loop(Loop { stages, .. }) => stages.iter_mut().flat_map(Stage::buffers_mut).for_each(renumber),
            Work::Call(Call { operands, results, .. }) => {
                operands
                    .iter_mut()
                    .chain(results)
                    .flat_map(|passed| [&mut passed.buffer].into_iter().chain(&mut passed.mask))
                    .for_each(renumber);
            }
        }
    }
}
