//! A complete depth-first search for a packing within a capacity.
//!
//! If any packing fits, one fits in which no block can drop, and that one can be built from the bottom up. So the search
//! takes a block at the bottom of a valley, and either places it there or rules that out. A branch fails when a
//! section's unplaced blocks no longer fit above its floor, or a block is left over a hole that nothing can fill.
//!
//! Each failure depends only on the blocks that meet some span of sections. Decisions that changed none of them are
//! undone without trying their other branch, so separate stretches of time do not multiply each other's cost.

mod guide;
mod layout;
mod spans;
mod state;
#[cfg(test)]
mod tests;

use fastrand::Rng;

use self::guide::Guide;
use self::layout::Layout;
use self::spans::Span;
use self::state::{Effect, State};
use super::meter::Meter;
use super::problem::Problem;

pub(super) enum Outcome {
    /// An offset for each item.
    Found(Vec<u64>),
    /// Every arrangement was ruled out.
    Exhausted,
    Undecided,
}

struct Decision {
    block: usize,
    mark: u64,
    effect: Effect,
    /// Once placing the block has failed, what that depended on.
    refuted: Option<Span>,
}

struct Descent<'a> {
    state: State<'a>,
    guide: Guide,
    decisions: Vec<Decision>,
    /// The blocks and offsets of the fullest partial packing, and the section at which it got stuck.
    fullest: Vec<(usize, u64)>,
    stuck: usize,
    placed: Vec<(usize, u64)>,
    /// How much of `placed` is still the same as `fullest`.
    shared: usize,
}

/// Searches afresh for each allowance of failures in turn, keeping what the earlier ones taught.
/// The capacity is at least the problem's lower bound, and `turn` is how many restarts came before.
pub(super) fn descend(
    problem: &Problem,
    capacity: u64,
    turn: u64,
    mut allowances: impl FnMut(&Meter<'_>) -> Option<u64>,
    rng: &mut Rng,
    meter: &mut Meter<'_>,
) -> Outcome {
    let layout = Layout::new(problem, capacity);
    let (decisions, fullest, placed) = Default::default();
    let (state, guide) = (State::new(&layout), Guide::new(&layout, turn));
    let mut descent = Descent { state, guide, decisions, fullest, stuck: 0, placed, shared: 0 };
    while let Some(failures) = allowances(meter).filter(|_| !meter.is_spent()) {
        descent.restart(rng);
        match descent.run(failures, meter) {
            Outcome::Undecided => {}
            decided => return decided,
        }
    }
    Outcome::Undecided
}

impl Descent<'_> {
    fn restart(&mut self, rng: &mut Rng) {
        let layout = self.state.layout;
        if !self.state.undo(0) {
            self.state = State::new(layout);
        }
        self.decisions.clear();
        self.placed.clear();
        self.shared = 0;
        self.guide.restart(layout, &self.fullest, self.stuck, rng);
        self.state.work += 8 * layout.blocks.len() as u64;
    }

    fn run(&mut self, mut failures: u64, meter: &mut Meter<'_>) -> Outcome {
        let layout = self.state.layout;
        while let Some(block) = self.guide.choose(&mut self.state) {
            let mut result = self.decide(block, None);
            loop {
                if !meter.spend(std::mem::take(&mut self.state.work)) {
                    return Outcome::Undecided;
                }
                let Err(conflict) = result else { break };
                self.learn(conflict);
                let Some(fewer) = failures.checked_sub(1) else { return Outcome::Undecided };
                failures = fewer;
                match self.back_up(conflict) {
                    Ok((block, refuted)) => result = self.decide(block, Some(refuted)),
                    Err(outcome) => return outcome,
                }
            }
        }
        let mut offsets = layout.problem.pinned_offsets();
        self.placed.iter().for_each(|&(block, offset)| offsets[layout.blocks[block].item as usize] = offset);
        Outcome::Found(offsets)
    }

    /// Places the block, or postpones it if that has been refuted.
    fn decide(&mut self, block: usize, refuted: Option<Span>) -> Result<(), Span> {
        let (span, mark) = (self.state.layout.blocks[block].span, self.state.mark());
        let mut effect = Effect { changed: span, consulted: span };
        let result = if refuted.is_some() {
            self.state.postpone(block, &mut effect)
        } else {
            self.placed.push((block, self.state.bounds[block].rest));
            self.state.place(block, &mut effect)
        };
        self.decisions.push(Decision { block, mark, effect, refuted });
        result
    }

    fn learn(&mut self, conflict: Span) {
        self.guide.blame(conflict);
        if self.placed.len() >= self.fullest.len() {
            self.fullest.truncate(self.shared);
            self.fullest.extend(&self.placed[self.shared..]);
            (self.shared, self.stuck) = (self.placed.len(), conflict.start as usize);
        }
    }

    /// Undoes decisions up to the latest placement that had a part in the conflict, and gives its block.
    fn back_up(&mut self, mut conflict: Span) -> Result<(usize, Span), Outcome> {
        let layout = self.state.layout;
        while let Some(Decision { block, mark, effect, refuted }) = self.decisions.pop() {
            if !self.state.undo(mark) {
                return Err(Outcome::Undecided);
            }
            if refuted.is_none() {
                self.placed.pop();
                self.shared = self.shared.min(self.placed.len());
            }
            if effect.changed.meets(conflict) {
                conflict.extend(effect.consulted);
                match refuted {
                    Some(other_branch) => conflict.extend(other_branch),
                    // A block that spans all its neighbours loses nothing by going beneath them.
                    None if self.state.is_closed(layout.blocks[block].span) && layout.can_sink(block) => {}
                    None => return Ok((block, conflict)),
                }
            }
        }
        Err(Outcome::Exhausted)
    }
}
