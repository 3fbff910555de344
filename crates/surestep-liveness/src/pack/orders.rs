//! The orders in which first fit is tried. No one of them suits every model.

use std::cmp::Reverse;

use super::problem::Problem;
use crate::Buffer;

/// What an order may go by.
struct Traits {
    size: u64,
    start: u64,
    duration: u64,
    /// How many other buffers are live at some time when it is.
    neighbours: u64,
}

/// The largest key goes first.
type Key = fn(&Traits) -> (u128, u64);

const KEYS: [Key; 7] = [
    |item| (item.size.into(), 0),
    |item| (item.neighbours.into(), item.size),
    |item| (u128::from(item.size) * u128::from(item.duration), 0),
    |item| (u128::from(item.size) * u128::from(item.neighbours), item.size),
    |item| (item.duration.into(), 0),
    |item| ((!item.start).into(), item.size),
    |_| (0, 0),
];

pub(super) fn portfolio(problem: &Problem, buffers: &[Buffer], neighbours: &[u32]) -> impl Iterator<Item = Vec<u32>> {
    KEYS.into_iter().map(move |key| {
        let mut order: Vec<_> = problem.movable().collect();
        order.sort_by_cached_key(|&index| {
            let Buffer { size, live, .. } = &buffers[index as usize];
            let neighbours = neighbours[index as usize].into();
            Reverse(key(&Traits { size: *size, start: live.start, duration: live.end - live.start, neighbours }))
        });
        order
    })
}

/// Close to log₂, and the same on every machine.
pub(super) fn doublings(value: u64) -> f32 {
    (value as f32).to_bits() as f32 / (1 << 23) as f32 - 127.0
}

/// By falling length × size^`by_size`.
pub(super) fn by_bulk(problem: &Problem, by_size: f32) -> Vec<u32> {
    let mut order: Vec<_> = problem.movable().collect();
    order.sort_by_cached_key(|&index| {
        let item = &problem.items[index as usize];
        Reverse((doublings((item.end - item.start).into()) + by_size * doublings(item.size)).to_bits())
    });
    order
}

pub(super) fn neighbour_counts(problem: &Problem) -> Vec<u32> {
    // How many items start before each section, and how many are over by it.
    let mut counts = vec![(0u32, 0u32); problem.sections() + 1];
    for item in problem.items.iter().filter(|item| item.start < item.end) {
        counts[item.start as usize + 1].0 += 1;
        counts[item.end as usize].1 += 1;
    }
    for section in 1..counts.len() {
        counts[section] = (counts[section].0 + counts[section - 1].0, counts[section].1 + counts[section - 1].1);
    }
    let others = |start: u32, end: u32| (counts[end as usize].0 - counts[start as usize].1).saturating_sub(1);
    problem.items.iter().map(|item| others(item.start, item.end)).collect()
}
