//! A partial packing, the bounds that follow from it, and the trail that undoes them.

use std::collections::VecDeque;

use super::layout::Layout;
use super::spans::{BlockSet, Span};
use crate::pack::problem::align_up;

/// The bound of a placed block, and the floor of a section with nothing left to place.
pub(super) const DONE: u64 = u64::MAX;
/// The most changes that can be undone. Older ones are forgotten, so memory does not grow with overlapping pairs.
const TRAIL: usize = 900_000;

/// Where an unplaced block can go.
#[derive(Clone, Copy)]
pub(super) struct Bounds {
    /// Where it lands if it is dropped on the placed blocks. Once it is placed, its offset.
    pub(super) rest: u64,
    /// Its offset is at least this. Above `rest`, the block floats: an unplaced one has yet to go beneath it.
    pub(super) least: u64,
}

enum Change {
    Bounds(u32, Bounds),
    Floor(u32, u64),
}

/// What one decision did, in terms of sections.
#[derive(Clone, Copy)]
pub(super) struct Effect {
    /// Covers every block whose bounds changed.
    pub(super) changed: Span,
    /// Every block whose bounds were consulted meets this.
    pub(super) consulted: Span,
}

pub(super) struct State<'a> {
    pub(super) layout: &'a Layout<'a>,
    pub(super) bounds: Vec<Bounds>,
    pub(super) unplaced: BlockSet,
    floating: BlockSet,
    /// For each section, the lowest bound among its unplaced blocks.
    pub(super) floors: Vec<u64>,
    /// A block that was last seen at each section's floor.
    witnesses: Vec<u32>,
    /// For each section, the height of its unplaced blocks.
    pub(super) remaining: Vec<u64>,
    /// How many unplaced blocks cross from the section before into each section.
    pub(super) crossing: Vec<u32>,
    trail: VecDeque<Change>,
    forgotten: u64,
    scratch: Vec<usize>,
    pub(super) work: u64,
}

impl<'a> State<'a> {
    pub(super) fn new(layout: &'a Layout<'a>) -> Self {
        let (blocks, sections) = (layout.blocks.len(), layout.problem.sections());
        let mut unplaced = BlockSet::empty(blocks);
        let mut crossing = vec![0u32; sections + 1];
        for (index, block) in layout.blocks.iter().enumerate() {
            unplaced.set(index, true);
            crossing[block.span.start as usize + 1] = crossing[block.span.start as usize + 1].wrapping_add(1);
            crossing[block.span.end as usize] = crossing[block.span.end as usize].wrapping_sub(1);
        }
        (1..=sections).for_each(|section| crossing[section] = crossing[section].wrapping_add(crossing[section - 1]));
        let mut state = Self {
            layout,
            bounds: layout.blocks.iter().map(|block| Bounds { rest: block.lowest, least: block.lowest }).collect(),
            unplaced,
            floating: BlockSet::empty(blocks),
            floors: vec![0; sections],
            witnesses: vec![0; sections],
            remaining: layout.problem.loads.clone(),
            crossing,
            trail: VecDeque::new(),
            forgotten: 0,
            scratch: Vec::new(),
            work: 4 * (blocks + sections) as u64,
        };
        for section in 0..sections {
            state.floors[section] = state.find_floor(section, 0);
        }
        state
    }

    /// A point to which [`undo`](Self::undo) can return.
    pub(super) fn mark(&self) -> u64 {
        self.forgotten + self.trail.len() as u64
    }

    /// Returns false, having done nothing, if the mark is too far back.
    pub(super) fn undo(&mut self, mark: u64) -> bool {
        let Some(kept) = mark.checked_sub(self.forgotten) else { return false };
        while self.trail.len() as u64 > kept {
            match self.trail.pop_back() {
                Some(Change::Bounds(block, bounds)) => {
                    if self.bounds[block as usize].least == DONE {
                        self.count(block as usize, true);
                    }
                    self.bounds[block as usize] = bounds;
                    self.floating.set(block as usize, bounds.least > bounds.rest);
                }
                Some(Change::Floor(section, floor)) => self.floors[section as usize] = floor,
                None => {}
            }
        }
        true
    }

    /// Whether no unplaced block reaches out of the span.
    pub(super) fn is_closed(&self, span: Span) -> bool {
        self.crossing[span.start as usize] == 0 && self.crossing[span.end as usize] == 0
    }

    /// Places a block where it rests, which is no higher than the bound of any neighbour.
    /// An error is the span whose blocks no longer fit.
    pub(super) fn place(&mut self, block: usize, effect: &mut Effect) -> Result<(), Span> {
        let layout = self.layout;
        let (span, offset) = (layout.blocks[block].span, self.bounds[block].rest);
        let excess = self.trail.len().saturating_sub(TRAIL);
        self.trail.drain(..excess);
        self.forgotten += excess as u64;
        self.set(block, Bounds { rest: offset, least: DONE });
        self.count(block, false);
        let mut conflict = None;
        self.work += layout.spans.scan(&self.unplaced, span, |above| {
            let (old, other) = (self.bounds[above], &layout.blocks[above]);
            let top = layout.clearance(block, above).map_or(0, |clearance| offset + clearance);
            if old.rest < top {
                let rest = align_up(top, other.alignment);
                // It was ruled out at this offset, so directly above is the same stack in another order.
                let is_swap = old.rest == offset && old.least > offset && layout.can_swap(block, above);
                let least = old.least.max(rest + u64::from(is_swap));
                self.trail.push_back(Change::Bounds(above as u32, old));
                self.bounds[above] = Bounds { rest, least };
                self.floating.set(above, least > rest);
                effect.changed.extend(other.span);
                if least > other.highest {
                    conflict = Some(Span::of_section(span.start.max(other.span.start) as usize));
                }
            }
            conflict.is_none()
        });
        conflict.map_or(Ok(()), Err)?;
        self.lift_floating(effect)?;
        let top = if layout.gapped { 0 } else { offset + layout.blocks[block].height };
        self.raise_floors(effect.changed, |section| if span.sections().contains(&section) { top } else { 0 })
    }

    /// Rules out that a block, or one just like it, lies where it rests. Errors are as for [`place`](Self::place).
    pub(super) fn postpone(&mut self, block: usize, effect: &mut Effect) -> Result<(), Span> {
        let layout = self.layout;
        let (this, rest) = (&layout.blocks[block], self.bounds[block].rest);
        let mut alike = std::mem::take(&mut self.scratch);
        alike.clear();
        self.work += layout.spans.scan(&self.unplaced, Span::of_section(this.span.start as usize), |other| {
            let is_twin = layout.can_swap(block, other) && layout.blocks[other].height == this.height;
            if other == block || (is_twin && self.bounds[other].least == rest) {
                alike.push(other);
            }
            true
        });
        alike.iter().for_each(|&other| self.set(other, Bounds { rest, least: rest + 1 }));
        self.scratch = alike;
        self.lift_floating(effect)?;
        self.raise_floors(effect.changed, |_| 0)
    }

    fn set(&mut self, block: usize, bounds: Bounds) {
        self.trail.push_back(Change::Bounds(block as u32, std::mem::replace(&mut self.bounds[block], bounds)));
        self.floating.set(block, bounds.least > bounds.rest && bounds.least != DONE);
    }

    /// Adds a block to the unplaced ones, or takes it out.
    fn count(&mut self, block: usize, unplaced: bool) {
        self.unplaced.set(block, unplaced);
        for piece in self.layout.pieces(block) {
            let change = if unplaced { piece.high - piece.low } else { piece.low.wrapping_sub(piece.high) };
            self.remaining[piece.sections()].iter_mut().for_each(|height| *height = height.wrapping_add(change));
        }
        let sections = self.layout.blocks[block].span.sections();
        self.work += 16 + sections.len() as u64 / 4;
        let change = if unplaced { 1 } else { u32::MAX };
        self.crossing[sections][1..].iter_mut().for_each(|count| *count = count.wrapping_add(change));
    }

    /// A floating block would drop unless a neighbour is in the hole beneath it, so it is above the lowest such one.
    fn lift_floating(&mut self, effect: &mut Effect) -> Result<(), Span> {
        let layout = self.layout;
        let mut lifted = true;
        while std::mem::take(&mut lifted) {
            self.scratch.clear();
            self.work += layout.spans.scan(&self.floating, effect.changed, |block| {
                self.scratch.push(block);
                true
            });
            for position in 0..self.scratch.len() {
                let block = self.scratch[position];
                let (this, old) = (&layout.blocks[block], self.bounds[block]);
                let mut least = DONE;
                self.work += layout.spans.scan(&self.unplaced, this.span, |below| {
                    let offset = self.bounds[below].least;
                    if offset < old.rest + this.height && below != block {
                        least = least.min(layout.clearance(below, block).map_or(DONE, |clearance| offset + clearance));
                    }
                    least > old.least
                });
                if least > this.highest {
                    return Err(this.span);
                }
                if least > old.least {
                    self.set(block, Bounds { least: align_up(least, this.alignment), ..old });
                    effect.changed.extend(this.span);
                    effect.consulted.extend(this.span);
                    lifted = true;
                }
            }
        }
        Ok(())
    }

    /// Brings the floors up to date, and checks that what remains fits between each and the roof.
    fn raise_floors(&mut self, span: Span, at_least: impl Fn(usize) -> u64) -> Result<(), Span> {
        self.work += span.sections().len() as u64;
        for section in span.sections() {
            let old = self.floors[section];
            if self.bounds[self.witnesses[section] as usize].least == old {
                continue;
            }
            let floor = self.find_floor(section, old.max(at_least(section)));
            if floor != old {
                self.trail.push_back(Change::Floor(section as u32, old));
                self.floors[section] = floor;
                if floor != DONE && floor + self.remaining[section] > self.layout.roof {
                    return Err(Span::of_section(section));
                }
            }
        }
        Ok(())
    }

    #[inline]
    fn find_floor(&mut self, section: usize, at_least: u64) -> u64 {
        let layout = self.layout;
        self.work += 2;
        let (mut floor, mut witness) = (DONE, self.witnesses[section] as usize);
        let mut consider = |block: usize| {
            if self.bounds[block].least < floor {
                (floor, witness) = (self.bounds[block].least, block);
            }
            floor > at_least
        };
        // If the lowest block of the section before goes on, only one that starts here can be lower.
        let goes_on = |&before: &usize| {
            let lowest = self.witnesses[before] as usize;
            layout.blocks[lowest].span.end as usize > section && self.bounds[lowest].least == self.floors[before]
        };
        if let Some(before) = section.checked_sub(1).filter(goes_on) {
            consider(self.witnesses[before] as usize);
            layout.spans.starting_in(section).all(consider);
        } else {
            self.work += layout.spans.scan(&self.unplaced, Span::of_section(section), consider);
        }
        self.witnesses[section] = witness as u32;
        floor
    }
}
