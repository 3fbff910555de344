//! Places buffers one at a time, each in the lowest hole that holds it.

use super::error::Obstacle;
use super::meter::Meter;
use super::occupancy::Occupancy;
use super::problem::Problem;

pub(super) struct FirstFit<'a> {
    problem: &'a Problem,
    occupancy: Occupancy,
    /// Complete after a [`place`](Self::place) that succeeds.
    pub(super) offsets: Vec<u64>,
}

impl<'a> FirstFit<'a> {
    pub(super) fn new(problem: &'a Problem) -> Self {
        Self { problem, occupancy: Occupancy::new(problem), offsets: problem.pinned_offsets() }
    }

    pub(super) fn check_pins(&mut self) -> Result<(), Obstacle> {
        let problem = self.problem;
        let Some(one) = self.first_clash(problem.pinned()) else { return Ok(()) };
        let meeting = |other: usize| {
            let time = problem.meeting(other, one, &self.offsets)?;
            Some(Obstacle::PinsOverlap { first: one.min(other), second: one.max(other), time })
        };
        Err(problem.pinned().find_map(meeting).expect("a clash is with an earlier pin"))
    }

    /// Gives the movable items these offsets, and tells whether that is a packing.
    pub(super) fn adopt(&mut self, offset: impl Fn(usize) -> u64) -> bool {
        self.problem.movable().for_each(|index| self.offsets[index as usize] = offset(index as usize));
        let mut rising = Vec::from_iter(0..self.offsets.len());
        rising.sort_unstable_by_key(|&index| self.offsets[index]);
        self.first_clash(rising).is_none()
    }

    /// The first item that meets an earlier one, with each at its present offset.
    fn first_clash(&mut self, order: impl IntoIterator<Item = usize>) -> Option<usize> {
        let Self { problem, occupancy, offsets } = self;
        occupancy.clear();
        order.into_iter().find(|&index| {
            let pieces = problem.pieces_of(&problem.items[index]);
            let clashes = occupancy.lowest_fit(pieces, 1, offsets[index]) != offsets[index];
            occupancy.insert(pieces, offsets[index]);
            clashes
        })
    }

    /// Places the movable items in this order, each looking up from an aligned offset of its own.
    /// Returns false as soon as one passes `limit` or the meter runs out.
    pub(super) fn place(
        &mut self,
        order: &[u32],
        lowest: impl Fn(usize) -> u64,
        limit: u64,
        meter: &mut Meter<'_>,
    ) -> bool {
        let Self { problem, occupancy, offsets } = self;
        occupancy.clear();
        problem.pinned().for_each(|index| occupancy.insert(problem.pieces_of(&problem.items[index]), offsets[index]));
        occupancy.work = 0;
        order.iter().map(|&index| index as usize).all(|index| {
            let item = &problem.items[index];
            let pieces = problem.pieces_of(item);
            offsets[index] = occupancy.lowest_fit(pieces, item.alignment, lowest(index));
            occupancy.insert(pieces, offsets[index]);
            meter.spend(std::mem::take(&mut occupancy.work)) && offsets[index] + item.size <= limit
        })
    }
}
