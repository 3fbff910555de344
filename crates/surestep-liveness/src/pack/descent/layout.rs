//! What stays fixed during a descent: the blocks, in order of their starts, and the capacity.

use super::spans::{Span, Spans};
use crate::pack::problem::{Piece, Problem, align_up};

/// A buffer that occupies something. The bytes below a gap's window count as occupied too.
pub(super) struct Block {
    pub(super) span: Span,
    /// From its offset to the top of its highest piece.
    pub(super) height: u64,
    pub(super) alignment: u64,
    /// The range of its offset, inclusive.
    pub(super) lowest: u64,
    pub(super) highest: u64,
    /// One rectangle, free to move.
    pub(super) plain: bool,
    pub(super) item: u32,
}

pub(super) struct Layout<'a> {
    pub(super) problem: &'a Problem,
    pub(super) blocks: Vec<Block>,
    pub(super) spans: Spans,
    /// No block's top may pass this.
    pub(super) roof: u64,
    /// Whether any block has gaps.
    pub(super) gapped: bool,
    /// Moving blocks up by a multiple of this keeps them aligned. `None` if there is no such distance, or a pin.
    shift: Option<u64>,
    lowest_roof: u64,
}

impl<'a> Layout<'a> {
    /// The capacity is at least the problem's lower bound.
    pub(super) fn new(problem: &'a Problem, capacity: u64) -> Self {
        let occupying = (0..).zip(&problem.items).filter(|(_, item)| item.start < item.end);
        let mut blocks: Vec<_> = occupying
            .map(|(index, item)| {
                let pieces = problem.pieces_of(item);
                Block {
                    span: Span { start: item.start, end: item.end },
                    height: pieces.iter().map(|piece| piece.high).max().unwrap_or(0),
                    alignment: item.alignment,
                    lowest: item.pinned.unwrap_or(0),
                    highest: item.pinned.unwrap_or((capacity - item.size) / problem.grain * problem.grain),
                    plain: pieces.len() == 1 && item.pinned.is_none(),
                    item: index,
                }
            })
            .collect();
        blocks.sort_by_key(|block| block.span.start);
        let spans: Vec<_> = blocks.iter().map(|block| block.span).collect();
        Self {
            problem,
            spans: Spans::new(&spans, problem.sections()),
            roof: align_up(capacity, problem.grain),
            gapped: problem.pieces.len() > blocks.len(),
            shift: problem.common_alignment().filter(|_| problem.pinned().next().is_none()),
            lowest_roof: blocks.iter().map(Block::roof).min().unwrap_or(0),
            blocks,
        }
    }

    pub(super) fn pieces(&self, block: usize) -> &'a [Piece] {
        self.problem.pieces_of(&self.problem.items[self.blocks[block].item as usize])
    }

    /// How far above `below` the offset of `above` must be, given that their spans meet. `None` if gaps keep them apart.
    #[inline]
    pub(super) fn clearance(&self, below: usize, above: usize) -> Option<u64> {
        if !self.gapped {
            return Some(self.blocks[below].height);
        }
        let others = self.pieces(above);
        let is_met = |piece: &&Piece| {
            let next = others.get(others.partition_point(|other| other.end <= piece.start));
            next.is_some_and(|other| other.start < piece.end)
        };
        self.pieces(below).iter().filter(is_met).map(|piece| piece.high).max()
    }

    /// Whether the two could trade places when one lies directly on the other.
    #[inline]
    pub(super) fn can_swap(&self, one: usize, other: usize) -> bool {
        let (one, other) = (&self.blocks[one], &self.blocks[other]);
        let is_free = |block: &Block| block.plain && block.alignment == 1;
        one.span == other.span && is_free(one) && is_free(other) && one.roof() == other.roof()
    }

    /// Whether the blocks under this one could all move up by its height, to let it go beneath them.
    pub(super) fn can_sink(&self, block: usize) -> bool {
        let block = &self.blocks[block];
        block.plain
            && block.roof() == self.lowest_roof
            && self.shift.is_some_and(|shift| block.height.is_multiple_of(shift))
    }
}

impl Block {
    /// How high its top may be. Padding may pass the capacity, so this differs between blocks.
    fn roof(&self) -> u64 {
        self.highest + self.height
    }
}
