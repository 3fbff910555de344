//! Fills the lowest stretch of the skyline with the best buffer that fits between its walls, and never looks back.
//!
//! It leaves holes that first fit would use, but its time does not grow with the number of overlapping pairs.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::occupancy::Occupancy;
use super::problem::{Problem, align_up};
use super::waiting::Waiting;

/// Sections with one floor. It is stored at its first section.
#[derive(Clone, Copy, Default)]
struct Ledge {
    floor: u64,
    /// Its end, or 0 if no ledge starts here.
    end: u32,
    previous: u32,
}

struct Skyline {
    ledges: Vec<Ledge>,
    /// Floors and starts, some of them out of date.
    lowest: BinaryHeap<Reverse<(u64, u32)>>,
}

/// Offsets for all items, preferring those that come early in `order`. Gaps count as occupied.
///
/// Once looking for holes among the pins has taken `allowance`, the remaining items go above all pins.
pub(super) fn fill(problem: &Problem, order: &[u32], allowance: u64) -> Vec<u64> {
    let mut offsets = problem.pinned_offsets();
    let mut pins = problem.pinned().next().map(|_| Occupancy::new(problem));
    if let Some(pins) = &mut pins {
        problem.pinned().for_each(|index| pins.insert(problem.pieces_of(&problem.items[index]), offsets[index]));
        pins.work = 0;
    }
    let above_pins = problem.pinned().map(|index| offsets[index] + problem.items[index].size).max().unwrap_or(0);
    let mut waiting = Waiting::new(order.iter().map(|&index| &problem.items[index as usize]));
    let mut skyline = Skyline { ledges: vec![Ledge::default(); problem.sections() + 1], lowest: BinaryHeap::new() };
    skyline.set(0, problem.sections() as u32, 0);
    let mut unplaced = order.len();
    while let Some((start, Ledge { floor, end, previous })) = skyline.take_lowest().filter(|_| unplaced > 0) {
        let Some(rank) = waiting.take_best_within(start, end) else {
            let walls = [(start > 0).then_some(previous), (end < problem.sections() as u32).then_some(end)];
            let lower = walls.into_iter().flatten().map(|wall| skyline.ledges[wall as usize].floor).min();
            skyline.set(start, end, lower.unwrap_or(floor));
            continue;
        };
        let item = &problem.items[order[rank] as usize];
        let aligned = |lowest: u64| align_up(lowest, item.alignment);
        let offset = match &mut pins {
            Some(pins) if pins.work <= allowance => {
                pins.lowest_fit(problem.pieces_of(item), item.alignment, aligned(floor))
            }
            _ => aligned(floor.max(align_up(above_pins, problem.grain))),
        };
        offsets[order[rank] as usize] = offset;
        skyline.set(start, item.start, floor);
        skyline.set(item.start, item.end, offset + align_up(item.size, problem.grain));
        skyline.set(item.end, end, floor);
        unplaced -= 1;
    }
    offsets
}

impl Skyline {
    /// Makes a ledge. Whatever is to its left must be made already.
    fn set(&mut self, start: u32, end: u32, floor: u64) {
        if start < end {
            let ledge = &mut self.ledges[start as usize];
            (ledge.floor, ledge.end) = (floor, end);
            self.ledges[end as usize].previous = start;
            self.lowest.push(Reverse((floor, start)));
        }
    }

    /// The leftmost of the lowest ledges, joined with those level with it, and its start.
    fn take_lowest(&mut self) -> Option<(u32, Ledge)> {
        loop {
            let Reverse((floor, start)) = self.lowest.pop()?;
            let mut ledge = self.ledges[start as usize];
            if ledge.end > 0 && ledge.floor == floor {
                while let next = &mut self.ledges[ledge.end as usize]
                    && next.end > 0
                    && next.floor == floor
                {
                    ledge.end = std::mem::take(&mut next.end);
                }
                return Some((start, ledge));
            }
        }
    }
}
