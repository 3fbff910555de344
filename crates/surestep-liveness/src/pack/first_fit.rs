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
        let Self { problem, occupancy, offsets } = self;
        for second in problem.pinned() {
            let pieces = problem.pieces_of(&problem.items[second]);
            if occupancy.lowest_fit(pieces, 1, offsets[second]) != offsets[second] {
                let meeting = |first| Some((first, problem.meeting(first, second, offsets)?));
                if let Some((first, time)) = problem.pinned().take_while(|&first| first < second).find_map(meeting) {
                    return Err(Obstacle::PinsOverlap { first, second, time });
                }
            }
            occupancy.insert(pieces, offsets[second]);
        }
        Ok(())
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
        order.iter().map(|&index| index as usize).all(|index| {
            let item = &problem.items[index];
            let pieces = problem.pieces_of(item);
            offsets[index] = occupancy.lowest_fit(pieces, item.alignment, lowest(index));
            occupancy.insert(pieces, offsets[index]);
            meter.spend(std::mem::take(&mut occupancy.work)) && offsets[index] + item.size <= limit
        })
    }
}
