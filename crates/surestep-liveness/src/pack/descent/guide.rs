//! Which block to try next. Nothing here affects what is proved, only how soon.

use fastrand::Rng;

use super::layout::Layout;
use super::spans::Span;
use super::state::{DONE, State};
use crate::pack::orders::doublings;

/// Scores are in doublings of a block's length. This is for each end that meets a wall, and each top level with one.
const SNUG: f32 = 1.4;
/// The most that chance adds.
const NOISE: f32 = 0.7;
/// For going where it was in the deepest partial packing so far.
const REMEMBERED: f32 = 16.0;
/// What a doubling of height is worth, at each restart in turn.
const BY_SIZE: [f32; 5] = [0.4, 0.01, 1.0, 0.15, 0.7];
/// How much of a section's blame is left after a restart.
const DECAY: f32 = 0.7;

pub(super) struct Guide {
    priorities: Vec<f32>,
    remembered: Vec<u64>,
    /// How often each section has overflowed lately.
    blame: Vec<f32>,
    /// The section from which to look for a valley.
    focus: usize,
    /// Counts restarts, earlier descents' too, so that each begins with other priorities.
    turn: u64,
}

impl Guide {
    pub(super) fn new(layout: &Layout<'_>, turn: u64) -> Self {
        let (blocks, loads) = (layout.blocks.len(), &layout.problem.loads);
        let focus = (0..loads.len()).max_by_key(|&section| loads[section]).unwrap_or(0);
        Self {
            priorities: vec![0.0; blocks],
            remembered: vec![DONE; blocks],
            blame: vec![0.0; loads.len()],
            focus,
            turn,
        }
    }

    /// Draws new priorities, and remembers the `placed` offsets except around the section where they got stuck.
    pub(super) fn restart(&mut self, layout: &Layout<'_>, placed: &[(usize, u64)], stuck: usize, rng: &mut Rng) {
        let problem = layout.problem;
        let by_size = BY_SIZE[self.turn as usize % BY_SIZE.len()];
        let noise = if placed.is_empty() { 0.0 } else { rng.f32() * NOISE };
        let by_time = self.turn > 0 && rng.bool();
        self.turn += 1;
        for (priority, block) in self.priorities.iter_mut().zip(&layout.blocks) {
            let sections = block.span.sections();
            let length = if by_time { problem.times[sections.end - 1] - problem.times[sections.start] } else { 0 };
            let length = length.saturating_add(sections.len() as u64);
            *priority = doublings(length) + by_size * doublings(block.height) + noise * rng.f32();
        }
        let reach = rng.u32(..=problem.sections() as u32 / 3);
        let forgotten = Span { start: (stuck as u32).saturating_sub(reach), end: stuck as u32 + reach + 1 };
        self.remembered.fill(DONE);
        for &(block, offset) in placed.iter().filter(|&&(block, _)| !layout.blocks[block].span.meets(forgotten)) {
            self.remembered[block] = offset;
        }
        self.blame.iter_mut().for_each(|blame| *blame *= DECAY);
    }

    pub(super) fn blame(&mut self, conflict: Span) {
        if conflict.sections().len() == 1 {
            self.focus = conflict.start as usize;
            self.blame[self.focus] += 1.0;
        }
    }

    /// A block that rests no higher than any neighbour's bound, or `None` if all are placed.
    pub(super) fn choose(&mut self, state: &mut State<'_>) -> Option<usize> {
        let layout = state.layout;
        let valley = self.valley(state)?;
        let (floors, walls) = (&state.floors, valley.sections());
        let floor = floors[walls.start];
        let tightest = self.tightest(state, valley, floor);
        self.focus = tightest;
        let (mut best, mut best_score) = (None, f32::MIN);
        state.work += layout.spans.scan(&state.unplaced, Span::of_section(tightest), |block| {
            if state.bounds[block].least == floor {
                let (span, top) = (layout.blocks[block].span, floor + layout.blocks[block].height);
                let snug = |meets_wall: bool, wall: usize| {
                    if meets_wall { 1.0 + f32::from(floors.get(wall) == Some(&top)) } else { 0.0 }
                };
                let fit = snug(span.start == valley.start, walls.start.wrapping_sub(1))
                    + snug(span.end == valley.end, walls.end);
                let mut score = self.priorities[block] + SNUG * fit;
                if self.remembered[block] == floor {
                    score += REMEMBERED;
                }
                if span == valley && state.is_closed(span) && layout.can_sink(block) {
                    score = f32::MAX;
                }
                if score > best_score {
                    (best, best_score) = (Some(block), score);
                }
            }
            best_score < f32::MAX
        });
        best
    }

    /// Walks downhill from the focus to a run of sections with one floor, from which no block reaches a lower one.
    fn valley(&mut self, state: &mut State<'_>) -> Option<Span> {
        let (floors, crossing) = (&state.floors, &state.crossing);
        self.focus = (self.focus..floors.len()).chain((0..self.focus).rev()).find(|&section| {
            state.work += 1;
            floors[section] != DONE
        })?;
        let mut section = self.focus;
        loop {
            let (floor, mut start, mut end) = (floors[section], section, section + 1);
            while crossing[start] > 0 && floors[start - 1] == floor {
                start -= 1;
            }
            while crossing[end] > 0 && floors[end] == floor {
                end += 1;
            }
            state.work += 2 + (end - start) as u64;
            let left = if crossing[start] > 0 { floors[start - 1] } else { DONE };
            let right = if crossing[end] > 0 { floors[end] } else { DONE };
            if left.min(right) > floor {
                return Some(Span { start: start as u32, end: end as u32 });
            }
            section = if left < right { start - 1 } else { end };
        }
    }

    /// The section with the least room to spare for its blame.
    fn tightest(&self, state: &State<'_>, valley: Span, floor: u64) -> usize {
        let room = state.layout.roof - floor;
        let margin = state.layout.roof as f32 * 0.01;
        let (mut tightest, mut least_spare, mut its_blame) = (valley.start as usize, f32::MAX, 1.0);
        for section in valley.sections() {
            let spare = room.saturating_sub(state.remaining[section]) as i64 as f32 + margin;
            let blame = self.blame[section] + 0.1;
            if spare * its_blame < least_spare * blame {
                (tightest, least_spare, its_blame) = (section, spare, blame);
            }
        }
        tightest
    }
}
