//! Lowers a packing's peak, always working on the stretch of time that sets it.

use std::collections::BinaryHeap;

use fastrand::Rng;

use super::meter::Meter;
use super::part::Part;
use super::problem::Problem;
use super::{PackError, Packing};
use crate::Buffer;

/// Stops when the peak is within `capacity`, when no packing can be, when it is optimal, or when the meter says so.
pub(super) fn improve(
    buffers: &[Buffer],
    problem: &Problem,
    packing: &mut Packing,
    capacity: Option<u64>,
    meter: &mut Meter<'_>,
) -> Result<(), PackError> {
    let mut rng = Rng::with_seed(0);
    let (stretches, (_, tallest)) = (stretches(problem), problem.tallest());
    let peak_of = |members: &[usize]| members.iter().map(|&index| packing.offsets[index] + buffers[index].size).max();
    let mut highest: BinaryHeap<_> = stretches.iter().filter_map(|members| peak_of(members)).zip(0..).collect();
    let mut parts: Vec<Option<Box<Part>>> = stretches.iter().map(|_| None).collect();
    while let Some(mut top) = highest.peek_mut() {
        let (peak, stretch): (u64, usize) = *top;
        packing.peak = peak.max(tallest);
        (meter.progress.peak, meter.progress.lower_bound) = (packing.peak, packing.lower_bound);
        let goal = capacity.unwrap_or(packing.lower_bound);
        if packing.peak <= goal || packing.lower_bound > goal || !meter.spend(0) {
            break;
        }
        let members = &stretches[stretch];
        let part = match &mut parts[stretch] {
            Some(part) => part,
            empty => {
                let own = members.iter().map(|&index| (buffers[index].clone(), packing.offsets[index]));
                let (buffers, offsets) = own.unzip();
                empty.insert(Box::new(Part::new(buffers, offsets)?))
            }
        };
        if part.lower_bound <= goal {
            part.improve(goal, capacity.is_none(), &mut rng, meter);
        }
        members.iter().zip(&part.offsets).for_each(|(&index, &offset)| packing.offsets[index] = offset);
        packing.lower_bound = packing.lower_bound.max(part.lower_bound);
        top.0 = part.peak;
    }
    Ok(())
}

/// The items that occupy something, in groups that never meet in time.
fn stretches(problem: &Problem) -> Vec<Vec<usize>> {
    let items = &problem.items;
    let mut by_start: Vec<_> = (0..items.len()).filter(|&index| items[index].start < items[index].end).collect();
    by_start.sort_by_key(|&index| items[index].start);
    let mut end = 0;
    let stretches = by_start.chunk_by(|&one, &next| {
        end = end.max(items[one].end);
        items[next].start < end
    });
    stretches.map(<[usize]>::to_vec).collect()
}
