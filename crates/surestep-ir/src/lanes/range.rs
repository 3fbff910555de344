//! What is known of an integer's size.

use crate::Storage;
use crate::primitive::{Sign, Width};

/// The integers from `low` to `high`, both included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Range {
    pub(super) low: i128,
    pub(super) high: i128,
}

impl Range {
    pub(super) fn of(storage: Storage) -> Self {
        let (low, high) = storage.limits();
        Self { low, high }
    }

    pub(super) fn point(integer: i128) -> Self {
        Self { low: integer, high: integer }
    }

    /// The results of a function that is monotonic in each operand, and so has its extremes at the corners.
    pub(super) fn corners(self, other: Self, function: impl Fn(i128, i128) -> i128) -> Self {
        let side = |a: i128| Self::point(function(a, other.low)).union(Self::point(function(a, other.high)));
        side(self.low).union(side(self.high))
    }

    pub(super) fn union(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    /// For two ranges that overlap.
    pub(super) fn intersection(self, other: Self) -> Self {
        Self { low: self.low.max(other.low), high: self.high.min(other.high) }
    }

    pub(super) fn contains(self, integer: i128) -> bool {
        self.covers(Self::point(integer))
    }

    pub(super) fn covers(self, other: Self) -> bool {
        self.low <= other.low && other.high <= self.high
    }

    pub(super) fn fits(self, storage: Storage) -> bool {
        Self::of(storage).covers(self)
    }

    pub(super) fn only(self) -> Option<i128> {
        (self.low == self.high).then_some(self.low)
    }

    /// The greatest absolute value.
    pub(super) fn magnitude(self) -> i128 {
        self.high.max(-self.low)
    }

    pub(super) fn sign(self) -> Sign {
        if self.low < 0 { Sign::Signed } else { Sign::Unsigned }
    }

    /// The narrowest lane that holds it, when read with its [`sign`](Self::sign).
    pub(super) fn width(self) -> Width {
        Width::ALL.into_iter().find(|&width| self.fits(Storage::integer(self.sign(), width))).unwrap_or(Width::Bits64)
    }
}
