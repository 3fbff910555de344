//! Local search over the order of first fit. Unlike a descent, it can put a buffer beneath a gap's window.

use fastrand::Rng;

use super::first_fit::FirstFit;
use super::meter::Meter;
use super::problem::Problem;

/// Starts from the order that rebuilds `offsets`, and keeps moving the buffers that stick out to earlier places.
/// Gives the best offsets seen in about this much `work`.
pub(super) fn reorder(
    problem: &Problem,
    offsets: &[u64],
    goal: u64,
    work: u64,
    rng: &mut Rng,
    meter: &mut Meter<'_>,
) -> Vec<u64> {
    let (mut best, mut best_peak) = (offsets.to_vec(), problem.peak(offsets));
    let mut order: Vec<_> = problem.movable().collect();
    order.sort_by_key(|&index| offsets[index as usize]);
    let mut ranks = vec![0; offsets.len()];
    let mut first_fit = FirstFit::new(problem);
    first_fit.offsets.copy_from_slice(offsets);
    let (until, mut peak) = (meter.work() + work, best_peak);
    while best_peak > goal {
        let bar = peak - 1 - ((peak - 1 - goal) >> rng.u32(..6));
        for (position, &index) in (0u32..).zip(&order) {
            let sticks_out = first_fit.offsets[index as usize] + problem.items[index as usize].size > bar;
            let is_moved = sticks_out || rng.u32(..order.len() as u32) == 0;
            ranks[index as usize] = if is_moved { 2 * rng.u32(..=position) } else { 2 * position + 1 };
        }
        order.sort_by_key(|&index| ranks[index as usize]);
        if !first_fit.place(&order, |_| 0, u64::MAX, meter) {
            break;
        }
        peak = problem.peak(&first_fit.offsets);
        if peak <= best_peak {
            best.copy_from_slice(&first_fit.offsets);
            best_peak = peak;
        }
        if !meter.spend(64 + 16 * order.len() as u64) || meter.work() >= until {
            break;
        }
    }
    best
}
