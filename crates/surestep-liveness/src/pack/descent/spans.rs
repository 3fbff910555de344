//! Sets of blocks, and the members of a set that are live in some sections, without listing overlapping pairs.

use std::ops::Range;

/// The most rows in the index, which keeps its size linear in the blocks.
const ROWS: usize = 1024;

/// A half-open range of sections.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Span {
    pub(super) start: u32,
    pub(super) end: u32,
}

impl Span {
    pub(super) fn of_section(section: usize) -> Self {
        Self { start: section as u32, end: section as u32 + 1 }
    }

    pub(super) fn sections(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub(super) fn meets(self, other: Self) -> bool {
        self.start < other.end && other.start < self.end
    }

    pub(super) fn extend(&mut self, other: Self) {
        *self = Self { start: self.start.min(other.start), end: self.end.max(other.end) };
    }
}

pub(super) struct BlockSet(Vec<u64>);

impl BlockSet {
    pub(super) fn empty(blocks: usize) -> Self {
        Self(vec![0; blocks.div_ceil(64)])
    }

    #[inline]
    pub(super) fn set(&mut self, block: usize, member: bool) {
        let word = &mut self.0[block / 64];
        *word = *word & !(1 << (block % 64)) | u64::from(member) << (block % 64);
    }
}

/// An index of blocks that are numbered in order of their starts.
pub(super) struct Spans {
    ends: Vec<u32>,
    /// How many blocks start before each section.
    started: Vec<u32>,
    /// Row `r` has the nonzero words, by first block, of the set that ends after section `r << shift`.
    words: Vec<(u32, u64)>,
    row_starts: Vec<usize>,
    shift: u32,
}

impl Spans {
    pub(super) fn new(spans: &[Span], sections: usize) -> Self {
        let shift = sections.div_ceil(ROWS).next_power_of_two().ilog2();
        let started = (0..=sections as u32).map(|section| spans.partition_point(|span| span.start < section) as u32);
        let mut by_end: Vec<_> = (0..).zip(spans).map(|(block, span)| (span.end, block)).collect();
        by_end.sort_unstable();
        let mut alive = BlockSet::empty(spans.len());
        (0..spans.len()).for_each(|block| alive.set(block, true));
        let (mut words, mut row_starts, mut by_end) = (Vec::new(), vec![0], by_end.into_iter().peekable());
        for section in (0..sections as u32).step_by(1 << shift) {
            while let Some((_, block)) = by_end.next_if(|&(end, _)| end <= section) {
                alive.set(block, false);
            }
            words.extend((0..).step_by(64).zip(alive.0.iter().copied()).filter(|&(_, word)| word != 0));
            row_starts.push(words.len());
        }
        Self { ends: spans.iter().map(|span| span.end).collect(), started: started.collect(), words, row_starts, shift }
    }

    pub(super) fn starting_in(&self, section: usize) -> Range<usize> {
        self.started[section] as usize..self.started[section + 1] as usize
    }

    /// Calls `visit` on each member of `set` that meets `span`, until it returns false. Gives the work done.
    #[inline]
    pub(super) fn scan(&self, set: &BlockSet, span: Span, mut visit: impl FnMut(usize) -> bool) -> u64 {
        let (row, started) = ((span.start >> self.shift) as usize, self.started[span.end as usize]);
        let mut work = 2;
        for &(first, alive) in &self.words[self.row_starts[row]..self.row_starts[row + 1]] {
            if first >= started {
                break;
            }
            let mut members = alive & set.0[first as usize / 64] & (u64::MAX >> (first + 64).saturating_sub(started));
            work += 1;
            while members != 0 {
                let block = (first + members.trailing_zeros()) as usize;
                members &= members - 1;
                work += 1;
                if (self.shift == 0 || self.ends[block] > span.start) && !visit(block) {
                    return work;
                }
            }
        }
        work
    }
}
