//! The default packing: the best of a few cheap tries.

use super::first_fit::FirstFit;
use super::improve::improve;
use super::meter::Meter;
use super::orders::{by_bulk, neighbour_counts, portfolio};
use super::problem::{MAX_BYTES, Problem, align_up};
use super::{PackError, Packing, skyline};
use crate::Buffer;

/// About what one descent costs, for each buffer and for each of its neighbours.
const SEARCH_PER_BUFFER: u64 = 300;
const SEARCH_PER_NEIGHBOUR: u64 = 2;
/// A problem for which that comes to more gets no search.
const MOST_SEARCH: u64 = 2_000_000;
/// First fit turns quadratic in an order that leaves many small holes, so it is given up past this work for each piece.
const FIRST_FIT_PER_PIECE: u64 = 3000;
/// All the orders together may use this many times as much.
const FIRST_FIT_ALLOWANCES: u64 = 3;
/// For so few buffers first fit is the cheapest try, and goes first.
const FEW: usize = 100;

struct Contest<'a> {
    problem: &'a Problem,
    first_fit: FirstFit<'a>,
    best: Packing,
    capacity: u64,
}

/// Stops early at a peak that is optimal or within `capacity`. Only the deadline of `clock` matters.
pub(super) fn quick(
    buffers: &[Buffer],
    problem: &Problem,
    capacity: Option<u64>,
    clock: &Meter<'_>,
) -> Result<Packing, PackError> {
    let best = Packing { offsets: Vec::new(), peak: u64::MAX, lower_bound: problem.lower_bound() };
    let mut contest = Contest { problem, first_fit: FirstFit::new(problem), best, capacity: capacity.unwrap_or(0) };
    contest.first_fit.check_pins().map_err(PackError::CannotFit)?;
    if buffers.iter().any(|buffer| buffer.hint.is_some()) {
        contest.follow_hints(buffers, clock);
    }
    let neighbours = neighbour_counts(problem);
    let search = neighbours.iter().map(|&count| SEARCH_PER_BUFFER + SEARCH_PER_NEIGHBOUR * u64::from(count)).sum();
    let mut orders = portfolio(problem, buffers, &neighbours);
    if buffers.len() <= FEW
        && let Some(order) = orders.next()
    {
        contest.try_order(&order, |_| 0, clock.side_task(contest.allowance()));
    }
    contest.try_skyline(0.01);
    if search <= MOST_SEARCH && !contest.is_won() {
        let goal = Some(contest.best.lower_bound);
        improve(buffers, problem, &mut contest.best, goal, &mut clock.side_task(search))?;
    }
    contest.try_skyline(0.4);
    let mut left = FIRST_FIT_ALLOWANCES * contest.allowance();
    while left > 0
        && !contest.is_won()
        && let Some(order) = orders.next()
    {
        left = left.saturating_sub(contest.try_order(&order, |_| 0, clock.side_task(left.min(contest.allowance()))));
    }
    Ok(contest.best)
}

impl Contest<'_> {
    fn is_won(&self) -> bool {
        self.best.peak <= self.capacity.max(self.best.lower_bound) && self.best.peak < u64::MAX
    }

    fn allowance(&self) -> u64 {
        FIRST_FIT_PER_PIECE * self.problem.pieces.len() as u64
    }

    fn try_skyline(&mut self, by_size: f32) {
        if !self.is_won() {
            let offsets = skyline::fill(self.problem, &by_bulk(self.problem, by_size), self.allowance());
            self.best.lower_to(self.problem, &offsets);
        }
    }

    /// Gives the work that it took.
    fn try_order(&mut self, order: &[u32], lowest: impl Fn(usize) -> u64, mut meter: Meter<'_>) -> u64 {
        if self.first_fit.place(order, lowest, self.best.peak.min(MAX_BYTES), &mut meter) {
            self.best.lower_to(self.problem, &self.first_fit.offsets);
        }
        meter.work()
    }

    /// Tries the hinted offsets as they are, and then lets each buffer drop. Those without a hint fill in afterwards.
    fn follow_hints(&mut self, buffers: &[Buffer], clock: &Meter<'_>) {
        let hint = |index: usize| buffers[index].hint.filter(|&hint| hint <= MAX_BYTES);
        let mut order: Vec<_> = self.problem.movable().collect();
        order.sort_by_key(|&index| hint(index as usize).unwrap_or(!buffers[index as usize].size));
        let is_complete = order.iter().all(|&index| hint(index as usize).is_some());
        let as_hinted = |index: usize| align_up(hint(index).unwrap_or(0), buffers[index].alignment);
        if is_complete && self.first_fit.adopt(as_hinted) {
            self.best.lower_to(self.problem, &self.first_fit.offsets);
        } else {
            self.try_order(&order, as_hinted, clock.side_task(self.allowance()));
        }
        if !self.is_won() {
            self.try_order(&order, |_| 0, clock.side_task(self.allowance()));
        }
    }
}

impl Packing {
    fn lower_to(&mut self, problem: &Problem, offsets: &[u64]) {
        let peak = problem.peak(offsets);
        if peak < self.peak {
            self.peak = peak;
            offsets.clone_into(&mut self.offsets);
        }
    }
}
