//! Products and scans along an axis, as trees of elementwise operations on views. A planner can reduce only real values.
//!
//! Each level combines element `2i` with element `2i + 1`. So the levels are as many as the bits of the extent, and the
//! work is in proportion to the extent.

use super::arithmetic::Parts;
use crate::typed::Kind;
use crate::{Coordinate, IndexMap, Reduction, Shape};

/// Takes the earlier element and then the later one.
pub(super) type Combine<'t> = fn(Parts<'t>, Parts<'t>) -> Parts<'t>;

/// The view `[start::2][:count]` along one axis of an array.
struct EveryOther {
    map: IndexMap,
    shape: Shape,
}

impl EveryOther {
    fn new(z: Parts<'_>, axis: usize, start: usize, count: usize) -> Self {
        let mut shape = z.re.shape();
        let mut map = IndexMap::identity(&shape);
        map[axis] = Coordinate::range(start, 2, count, axis);
        shape[axis] = count;
        Self { map, shape }
    }
}

impl<'t> Parts<'t> {
    /// `prod` along one axis, which it keeps. At each level, an odd element at the end goes on as it is.
    pub(super) fn product(mut self, axis: usize) -> Self {
        if self.extent(axis) == 0 {
            let Self { re, im } = self.map(|part| part.reduce(Reduction::Sum, &[axis]));
            return Self { re: re + 1.0, im };
        }
        while let extent @ 2.. = self.extent(axis) {
            let mut level = self.pairs(axis, Self::times);
            if extent % 2 == 1 {
                let last = self.every_other(axis, extent - 1, 1);
                level = level.zip(last, |level, last| level.tracer.join(axis, &[level, last]));
            }
            self = level.computed();
        }
        self
    }

    /// The running results along one axis. Those at odd positions are the running results of the pairs, and each at an
    /// even position is the one before it, combined with its own element.
    pub(super) fn scan(self, axis: usize, combine: Combine<'t>) -> Self {
        let mut levels = vec![self];
        let mut running = self;
        while running.extent(axis) > 1 {
            running = running.pairs(axis, combine).computed();
            levels.push(running);
        }
        for &level in levels.iter().rev().skip(1) {
            let mut whole = level.with_every_other(axis, 1, running);
            if let count @ 1.. = (level.extent(axis) - 1) / 2 {
                let even = combine(running.first(axis, count), level.every_other(axis, 2, count));
                whole = whole.with_every_other(axis, 2, even);
            }
            running = whole.computed();
        }
        running
    }

    fn extent(self, axis: usize) -> usize {
        self.re.shape()[axis]
    }

    fn pairs(self, axis: usize, combine: Combine<'t>) -> Self {
        let count = self.extent(axis) / 2;
        combine(self.every_other(axis, 0, count), self.every_other(axis, 1, count))
    }

    fn first(self, axis: usize, count: usize) -> Self {
        let mut shape = self.re.shape();
        shape[axis] = count;
        self.map(|part| part.view(&IndexMap::identity(&shape), &shape))
    }

    fn every_other(self, axis: usize, start: usize, count: usize) -> Self {
        let EveryOther { map, shape } = EveryOther::new(self, axis, start, count);
        self.map(|part| part.view(&map, &shape))
    }

    fn with_every_other(self, axis: usize, start: usize, values: Self) -> Self {
        let EveryOther { map, .. } = EveryOther::new(self, axis, start, values.extent(axis));
        self.zip(values, |part, values| part.update(&map, values))
    }

    /// A level is read through two views. If it were fused into the next, the code would double with each level.
    fn computed(self) -> Self {
        self.map(|part| part.tracer.add(Kind::Materialize(part.id), part.storage, part.shape()))
    }
}
