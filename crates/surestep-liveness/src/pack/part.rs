//! A stretch of time that shares no buffer with the rest, and the attempts to lower its peak.

use fastrand::Rng;
use num_integer::Integer;

use super::descent::{Outcome, descend};
use super::error::PackError;
use super::glue::{Glued, Recipe};
use super::meter::Meter;
use super::problem::Problem;
use super::reorder::reorder;
use crate::Buffer;

/// The work of gluing and cutting into sections, for each buffer.
const SETUP_WORK: u64 = 100;
/// An attempt ends after this many restarts, or at the first restart past this much work.
const ATTEMPT_RESTARTS: u64 = 16;
const ATTEMPT_WORK: u64 = 50_000_000;
/// The smallest gain to try for is the distance to the goal, halved this many times.
const MOST_CAUTION: u32 = 6;

/// The buffers with one alignment that suits them all. Mixed alignments make a ragged skyline that is hard to search,
/// and the extra padding is often slight.
struct Coarse {
    buffers: Vec<Buffer>,
    grain: u64,
    lower_bound: u64,
}

impl Coarse {
    fn new(buffers: &[Buffer], problem: &Problem) -> Option<Self> {
        let common = problem.common_alignment().filter(|&common| common > problem.grain)?;
        let coarsen = |buffer: &Buffer| buffer.clone().aligned(buffer.pinned.map_or(common, |_| buffer.alignment));
        let buffers: Vec<_> = buffers.iter().map(coarsen).collect();
        let problem = Problem::new(&buffers).ok()?;
        Some(Self { buffers, grain: problem.grain, lower_bound: problem.lower_bound() })
    }
}

pub(super) struct Part {
    buffers: Vec<Buffer>,
    problem: Problem,
    coarse: Option<Coarse>,
    pub(super) offsets: Vec<u64>,
    pub(super) peak: u64,
    pub(super) lower_bound: u64,
    /// Divides the smallest possible peak.
    step: u64,
    /// Whether a descent sees the buffers as they are, so that its failure is a proof.
    is_exact: bool,
    /// How many times the distance to the goal is halved to give the next gain to try for.
    caution: u32,
    attempts: u64,
    restarts: u64,
}

/// 1, 1, 2, 1, 1, 2, 4, ... for 1, 2, 3, ...: restart lengths that are never far from the best fixed one.
fn luby(mut index: u64) -> u64 {
    while !(index + 1).is_power_of_two() {
        index -= (1 << index.ilog2()) - 1;
    }
    index.div_ceil(2)
}

impl Part {
    pub(super) fn new(buffers: Vec<Buffer>, offsets: Vec<u64>) -> Result<Self, PackError> {
        let problem = Problem::new(&buffers)?;
        let lengths = buffers.iter().flat_map(|buffer| {
            let alignment = if buffer.alignment == 1 { 0 } else { buffer.alignment };
            let windows = buffer.gaps.iter().flat_map(|gap| [gap.in_use.start, gap.in_use.end]);
            windows.chain([buffer.size, alignment, buffer.pinned.unwrap_or(0)])
        });
        Ok(Self {
            coarse: Coarse::new(&buffers, &problem),
            peak: problem.peak(&offsets),
            lower_bound: problem.lower_bound(),
            step: lengths.fold(0, |step, bytes| bytes.gcd(&step)),
            is_exact: problem.pieces.iter().all(|piece| piece.low == 0),
            caution: 1,
            attempts: 0,
            restarts: 0,
            buffers,
            problem,
            offsets,
        })
    }

    /// Makes one attempt towards a peak of `goal`, which is below the peak and not below the bound.
    /// With `every_gain`, most attempts try for a share of the way, since a lower peak counts even if it misses the goal.
    pub(super) fn improve(&mut self, goal: u64, every_gain: bool, rng: &mut Rng, meter: &mut Meter<'_>) {
        // A tight target prunes hardest, so the goal itself is often easier than the peaks above it.
        let (aims_at_goal, restarts) = if every_gain {
            (self.attempts.is_multiple_of(5), ATTEMPT_RESTARTS.min(2 + self.attempts / 2))
        } else {
            (self.attempts % 8 != 7, ATTEMPT_RESTARTS)
        };
        let (peak, work) = (self.peak, meter.work());
        let target = if aims_at_goal { goal } else { peak - 1 - ((peak - 1 - goal) >> self.caution) };
        self.descend(target - target % self.step, restarts, rng, meter);
        self.attempts += 1;
        if !aims_at_goal {
            self.caution = if self.peak < peak { (self.caution - 1).max(1) } else { self.caution % MOST_CAUTION + 1 };
        }
        if !self.is_exact {
            self.offer(reorder(&self.problem, &self.offsets, goal, 4 * (meter.work() - work), rng, meter));
        }
    }

    fn recipe(&self, rng: &mut Rng) -> Recipe {
        // Only a search of the buffers as they are is a proof, and on a small problem that is soon done.
        let unglued_every = if self.buffers.len() < 64 { 2 } else { 10 };
        let eager = Recipe { aloof: 0.0, stacks_first: true, guesses: true };
        if self.attempts == 0 {
            eager
        } else if (self.attempts + 1).is_multiple_of(unglued_every) {
            Recipe { aloof: 1.0, ..eager }
        } else {
            Recipe { aloof: 0.1 * rng.f32() * rng.f32(), stacks_first: rng.u32(..4) > 0, guesses: rng.bool() }
        }
    }

    fn descend(&mut self, target: u64, restarts: u64, rng: &mut Rng, meter: &mut Meter<'_>) {
        let coarse =
            self.coarse.as_ref().filter(|coarse| self.attempts.is_multiple_of(2) && coarse.lower_bound < self.peak);
        let (buffers, grain, target) = match coarse {
            Some(coarse) => (&coarse.buffers, coarse.grain, target.max(coarse.lower_bound)),
            None => (&self.buffers, self.problem.grain, target),
        };
        let glued = Glued::new(buffers, grain, self.recipe(rng), rng);
        let is_exact = self.is_exact && coarse.is_none() && glued.buffers.len() == buffers.len();
        meter.spend(SETUP_WORK * self.buffers.len() as u64);
        let Some(problem) = Problem::new(&glued.buffers).ok().filter(|problem| problem.lower_bound() <= target) else {
            return;
        };
        let (first, most_work) = (self.restarts, meter.work() + ATTEMPT_WORK);
        let failures = 20 + glued.buffers.len() as u64 / 8;
        let allowances = |meter: &Meter<'_>| {
            (self.restarts < first + restarts && meter.work() < most_work).then(|| {
                self.restarts += 1;
                failures * luby(self.restarts)
            })
        };
        match descend(&problem, target, first, allowances, rng, meter) {
            Outcome::Found(offsets) => self.offer(glued.spread(&offsets)),
            Outcome::Exhausted if is_exact => self.lower_bound = target + self.step,
            _ => {}
        }
    }

    fn offer(&mut self, offsets: Vec<u64>) {
        let peak = self.problem.peak(&offsets);
        if peak <= self.peak {
            (self.peak, self.offsets) = (peak, offsets);
        }
    }
}
