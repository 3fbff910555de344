//! One domain's load, in the narrowest integers that its limit allows.

use std::ops::{ControlFlow, Range};

use super::node::Amount;
use super::tree::Tree;

/// The widest limit for which sums in `i64` have room to spare.
const NARROW_LIMIT: u64 = i64::MAX as u64 / 2;

/// A load that is within the limit at every time. Every amount and level passed in is within the limit too.
#[derive(Clone, Debug)]
pub(super) struct Account(Width);

#[derive(Clone, Debug)]
enum Width {
    Narrow(Tree<i64>),
    Wide(Tree<i128>),
}

macro_rules! with_tree {
    ($width:expr, $tree:ident => $body:expr) => {
        match $width {
            Width::Narrow($tree) => $body,
            Width::Wide($tree) => $body,
        }
    };
}

impl Account {
    pub(super) fn new(limit: u64) -> Self {
        Self(if limit <= NARROW_LIMIT { Width::Narrow(Tree::default()) } else { Width::Wide(Tree::default()) })
    }

    /// Adds an amount that is known to fit, during a nonempty interval.
    pub(super) fn add(&mut self, during: Range<u64>, amount: u64) {
        with_tree!(&mut self.0, tree => tree.add(during, Amount::of(amount)));
    }

    /// Takes away an amount that was added, during a nonempty interval.
    pub(super) fn subtract(&mut self, during: Range<u64>, amount: u64) {
        with_tree!(&mut self.0, tree => tree.add(during, Amount::minus(amount)));
    }

    /// The highest load during a nonempty interval.
    pub(super) fn peak(&self, during: &Range<u64>) -> u64 {
        with_tree!(&self.0, tree => tree.peak(during) as u64)
    }

    /// The first time within `during` at which `extra` more would pass `limit`, and the load with it then.
    pub(super) fn first_over(&self, during: &Range<u64>, extra: u128, limit: u64) -> Option<(u64, u128)> {
        let at = match u128::from(limit).checked_sub(extra).map(|level| level as u64) {
            None => during.start,
            Some(level) if with_tree!(&self.0, tree => tree.highest() as u64) <= level => return None,
            Some(level) => {
                let stop = |at, over| if over { ControlFlow::Break(at) } else { ControlFlow::Continue(()) };
                self.stretches(during, level, stop)?
            }
        };
        Some((at, u128::from(self.peak(&(at..at + 1))) + extra))
    }

    /// The first time from `from` on after which the load stays at or under `level` for `duration`, which may run past
    /// the end of time.
    pub(super) fn first_gap(&self, from: u64, duration: u64, level: u64) -> u64 {
        let mut gap = Some(from);
        let found = self.stretches(&(from..u64::MAX), level, |at, over| {
            match gap {
                Some(start) if at - start >= duration => return ControlFlow::Break(start),
                _ => gap = if over { None } else { gap.or(Some(at)) },
            }
            ControlFlow::Continue(())
        });
        found.or(gap).unwrap_or(u64::MAX)
    }

    #[inline]
    fn stretches(
        &self,
        during: &Range<u64>,
        level: u64,
        mut visit: impl FnMut(u64, bool) -> ControlFlow<u64>,
    ) -> Option<u64> {
        with_tree!(&self.0, tree => tree.stretches(0, during, Amount::of(level), &mut visit).break_value())
    }
}
