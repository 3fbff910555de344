//! The part of an array that one tile needs.

use std::ops::Range;

use smallvec::SmallVec;
use surestep_ir::{Coordinate, IndexMap, Shape};

/// The indices along one axis that a tile needs. If the tile has the places `t` along the kernel's axis, these are
/// from `low + step*t` to `high + step*t` for all of them.
///
/// In `y = f[1:] - f[:-1]`, a tile `64..128` of `y` needs `64..129` of `f`: a step of 1, with `low` 0 and `high` 1.
///
/// Behind padding or a concatenation, some of those indices lie outside the array. They are left out tile by tile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Span {
    /// The kernel's axis. Zero if the step is.
    pub(crate) axis: usize,
    /// Zero if all tiles need the same.
    pub(crate) step: isize,
    pub(crate) low: isize,
    pub(crate) high: isize,
}

/// A [`Span`] for each axis of an array.
pub(crate) type Region = SmallVec<[Span; 3]>;

/// Some of a kernel's axes, a bit each.
pub(crate) type AxisSet = u64;

impl Span {
    pub(crate) fn whole(extent: usize) -> Self {
        Self { axis: 0, step: 0, low: 0, high: extent as isize - 1 }
    }

    /// Just the tile's own places along the kernel's `axis`.
    pub(crate) fn tiled(axis: usize) -> Self {
        Self { axis, step: 1, low: 0, high: 0 }
    }

    /// The kernel's axis that it moves with, if any.
    pub(crate) fn axes(self) -> AxisSet {
        AxisSet::from(self.step != 0) << self.axis
    }

    /// How many more indices than its own a tile needs.
    pub(crate) fn halo(self) -> usize {
        (self.high - self.low) as usize
    }

    /// How many indices a tile of these lengths needs.
    pub(crate) fn len(self, tile: &[usize]) -> usize {
        (self.high - self.low + 1 + self.reach(tile).abs()) as usize
    }

    /// The lowest index for a tile of these lengths at place zero.
    pub(crate) fn first(self, tile: &[usize]) -> isize {
        self.low + self.reach(tile).min(0)
    }

    fn reach(self, tile: &[usize]) -> isize {
        if self.step == 0 { 0 } else { self.step * (tile[self.axis] as isize - 1) }
    }

    /// The same indices for a kernel of these extents whose `uncut` axes have one tile.
    pub(crate) fn without(self, uncut: AxisSet, extents: &[usize]) -> Self {
        if self.axes() & uncut == 0 {
            return self;
        }
        let low = self.first(extents);
        Self { axis: 0, step: 0, low, high: low + self.len(extents) as isize - 1 }
    }

    /// Without the indices outside `range`, if all tiles need the same.
    pub(crate) fn within(self, range: &Range<usize>) -> Self {
        if self.step != 0 {
            return self;
        }
        Self { low: self.low.max(range.start as isize), high: self.high.min(range.end as isize - 1), ..self }
    }

    /// The least span that holds both, if they move together.
    pub(crate) fn hull(self, other: Self) -> Option<Self> {
        let hull = Self { low: self.low.min(other.low), high: self.high.max(other.high), ..self };
        ((self.axis, self.step) == (other.axis, other.step)).then_some(hull)
    }

    /// Whether the tiles of a kernel of these extents have each of `extent` indices exactly once between them.
    pub(crate) fn partitions(self, extent: usize, extents: &[usize]) -> bool {
        let has_all = self.first(extents) <= 0 && self.first(extents) + self.len(extents) as isize >= extent as isize;
        has_all && (self.step == 0 || self.step.abs() == 1 && self.halo() == 0)
    }
}

/// The region of a source that a loop over `region` reads through `map`.
pub(crate) fn through(region: &[Span], map: &IndexMap) -> Region {
    let span = |&Coordinate { start, step, axis }: &Coordinate| {
        let start = start as isize;
        if step == 0 {
            return Span { axis: 0, step: 0, low: start, high: start };
        }
        let outer = region[axis];
        let (a, b) = (start + step * outer.low, start + step * outer.high);
        let (low, high) = if step > 0 { (a, b) } else { (b, a) };
        Span { axis: outer.axis, step: step * outer.step, low, high }
    };
    map.iter().map(span).collect()
}

/// [`Span::without`] on each axis.
pub(crate) fn without(region: &[Span], uncut: AxisSet, extents: &[usize]) -> Region {
    region.iter().map(|span| span.without(uncut, extents)).collect()
}

/// [`Span::within`] on each axis.
pub(crate) fn within(region: &[Span], bounds: &[Range<usize>]) -> Region {
    region.iter().zip(bounds).map(|(span, range)| span.within(range)).collect()
}

/// [`Span::len`] on each axis.
pub(crate) fn shape(region: &[Span], tile: &[usize]) -> Shape {
    region.iter().map(|span| span.len(tile)).collect()
}
