//! Passes: stages that run together on a few rows at a time, or one foreign call.

use num_integer::gcd;
use surestep_pointwise::NodeId;

use super::{Outbox, Stage, Window};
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
        Self { rows: stage.space.units(), stages: vec![stage], windows: vec![], outboxes: vec![], is_whole: false }
    }

    /// The rows that there would be if `next` joined, where it can and that saves a trip to memory.
    pub(crate) fn rows_with(
        &self,
        next: &Stage,
        is_made_here: impl Fn(usize) -> bool,
        is_whole: impl Fn(&super::Operand) -> bool,
    ) -> Option<usize> {
        let mut rows = gcd(gcd(self.rows, self.stages[0].space.outer), next.space.outer);
        let mut shared = next.operands.iter().filter(|operand| is_made_here(operand.buffer)).peekable();
        shared.peek()?;
        for operand in shared {
            let &(extent, stride) = operand.walk.as_ref()?.axes.last()?;
            rows = gcd(rows, (stride > 0 && is_whole(operand)).then_some(extent)?);
        }
        let fits = |stage: &Stage| (1..=LONGEST_ROW).contains(&(stage.space.len() / rows));
        (rows > 1 && self.stages.iter().chain([next]).all(fits)).then_some(rows)
    }

    /// How many rows each stage takes at a time.
    pub(crate) fn tile_rows(&self) -> usize {
        let longest = || self.stages.iter().map(|stage| stage.space.len() / self.rows).fold(1, usize::max);
        if self.stages.len() == 1 { self.rows.max(1) } else { (TILE / longest()).clamp(1, self.rows) }
    }

    /// The unit of a stage at which a row starts.
    #[inline]
    pub(crate) fn unit_at(&self, stage: &Stage, row: usize) -> usize {
        if self.stages.len() == 1 { row } else { row * (stage.space.units() / self.rows) }
    }

    /// Where a row starts in what a stage writes.
    #[inline]
    pub(crate) fn offset_at(&self, (stage, folded): (usize, bool), row: usize) -> usize {
        let stage = &self.stages[stage];
        if folded {
            self.unit_at(stage, row) * stage.space.inner
        } else {
            stage.space.element_at(self.unit_at(stage, row))
        }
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
