//! Numbers that are worked out once from a constant or uniform integer, and spare every element some work.

use super::range::Range;
use crate::Storage;
use crate::primitive::{Sign, Width};

/// A number that stands for a divisor or a factor.
///
/// The first three divide by an unsigned integer, as in Granlund and Montgomery, "Division by Invariant Integers using
/// Multiplication" (1994), figure 4.1. With `t` the high half of `n*multiplier`, the quotient is
/// `(t + (n - t >> first_shift)) >> second_shift`. A divisor of zero counts as 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Magic {
    /// The multiplier.
    Multiplier,
    /// The first shift, which is 1 unless the divisor is.
    FirstShift,
    /// The second shift.
    SecondShift,
    /// The least integer whose product with a factor does not overflow.
    LeastSafe(Sign),
    /// The greatest.
    GreatestSafe(Sign),
}

impl Magic {
    /// Its value for a divisor or a factor of this width.
    pub fn of(self, width: Width, lane: u64) -> u64 {
        let divisor = u128::from(lane.max(1));
        let log = divisor.next_power_of_two().ilog2();
        match self {
            Self::Multiplier => ((((1 << log) - divisor) << width.bits()) / divisor) as u64 + 1,
            Self::FirstShift => log.min(1).into(),
            Self::SecondShift => log.saturating_sub(1).into(),
            Self::LeastSafe(sign) => safe_factors(sign, width, lane).low as u64 & width.ones(),
            Self::GreatestSafe(sign) => safe_factors(sign, width, lane).high as u64,
        }
    }
}

fn safe_factors(sign: Sign, width: Width, lane: u64) -> Range {
    let limits = Range::of(Storage::integer(sign, width));
    match width.integer(sign, lane) {
        0 => limits,
        factor => limits.corners(Range::point(factor), |limit, factor| limit / factor).intersection(limits),
    }
}
