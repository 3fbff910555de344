//! Boxes of indices.

use std::ops::Range;

use smallvec::SmallVec;
use surestep_ir::{Coordinate, IndexMap};

/// A range of indices along each axis.
pub(crate) type Bounds = SmallVec<[Range<usize>; 3]>;

/// Every index of a shape.
pub(crate) fn whole(shape: &[usize]) -> Bounds {
    shape.iter().map(|&extent| 0..extent).collect()
}

/// How many indices a box has.
pub(crate) fn volume(bounds: &[Range<usize>]) -> usize {
    bounds.iter().map(Range::len).fold(1, usize::saturating_mul)
}

/// The least box that holds both.
pub(crate) fn hull(a: &[Range<usize>], b: &[Range<usize>]) -> Bounds {
    a.iter().zip(b).map(|(a, b)| a.start.min(b.start)..a.end.max(b.end)).collect()
}

/// The indices `within` a loop that `map` takes into `target`, if there are any.
///
/// A loop over `0..10` that reads `x[i + 2]` finds `x[0..5]` at `0..3`.
pub(crate) fn preimage(map: &IndexMap, target: &[Range<usize>], within: &[Range<usize>]) -> Option<Bounds> {
    let mut bounds: Bounds = within.iter().cloned().collect();
    for (&Coordinate { start, step, axis }, range) in map.iter().zip(target) {
        let (to_first, to_last) = (range.start as isize - start as isize, range.end as isize - 1 - start as isize);
        if step == 0 {
            if to_first > 0 || to_last < 0 {
                return None;
            }
            continue;
        }
        let (nearest, furthest) = if step > 0 { (to_first, to_last) } else { (-to_last, -to_first) };
        let first = -(-nearest).div_euclid(step.abs());
        let end = furthest.div_euclid(step.abs()) + 1;
        let own = &mut bounds[axis];
        *own = own.start.max(first.max(0) as usize)..own.end.min(end.max(0) as usize);
        if own.start >= own.end {
            return None;
        }
    }
    Some(bounds)
}

/// Boxes that together have every index of a shape outside `inner`. Those of the first axis are the largest.
pub(crate) fn around(shape: &[usize], inner: &[Range<usize>]) -> Vec<Bounds> {
    let (mut boxes, mut rest) = (Vec::new(), whole(shape));
    for (axis, range) in inner.iter().enumerate() {
        for outside in [0..range.start, range.end..shape[axis]] {
            if !outside.is_empty() {
                rest[axis] = outside;
                boxes.push(rest.clone());
            }
        }
        rest[axis] = range.clone();
    }
    boxes
}
