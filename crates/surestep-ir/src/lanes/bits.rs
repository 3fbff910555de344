//! Bitwise operations and shifts on integers. None of them taints.

use super::range::Range;
use super::{Integer, meet};
use crate::primitive::Primitive;
use crate::primitive::word::Engine;
use crate::{Op, Storage};

/// `&`, `|` or `^`.
pub(super) fn combine<E: Engine>(op: Op, a: Integer<E>, b: Integer<E>) -> Integer<E> {
    let both = a.range.union(b.range);
    let ones = (both.high.max(!both.low) as u128 + 1).next_power_of_two() as i128 - 1;
    let mut range = Range { low: if both.low < 0 { !ones } else { 0 }, high: ones };
    for operand in [a.range, b.range] {
        if op == Op::And && operand.low >= 0 {
            range = Range { low: 0, high: range.high.min(operand.high) };
        }
    }
    let ([x, y], _) = meet([a, b], range);
    let word = match op {
        Op::And => x & y,
        Op::Or => x | y,
        _ => x ^ y,
    };
    Integer::new(word, range)
}

pub(super) fn invert<E: Engine>(storage: Storage, a: Integer<E>) -> Integer<E> {
    let ones = if storage.is_signed() { -1 } else { storage.limits().1 };
    let range = Range { low: ones - a.range.high, high: ones - a.range.low };
    let ([word], _) = meet([a], range);
    Integer::new(word ^ u64::MAX, range)
}

pub(super) fn shift_left<E: Engine>(storage: Storage, a: Integer<E>, count: Integer<E>) -> Integer<E> {
    let exact = a.range.corners(counts(count), |a, count| a.saturating_mul(1 << count));
    // A count that is too large gives zero, which the corners miss only where they do not fit.
    let range = if exact.fits(storage) { exact } else { Range::of(storage) };
    let ([word, by], _) = meet([a, count], range);
    let shifted = match counts(count).only() {
        Some(count) => word.shift_left(count as u8),
        None => word.binary(Primitive::ShiftLeftBy, by),
    };
    Integer::new(shifted, range)
}

pub(super) fn shift_right<E: Engine>(a: Integer<E>, count: Integer<E>) -> Integer<E> {
    let (range, sign) = (a.range.corners(counts(count), |a, count| a >> count), a.range.sign());
    if let Some(count) = counts(count).only() {
        return Integer::new(a.word.shift_right(sign, count as u8), range);
    }
    let ([word, by], _) = meet([a, count], range);
    Integer::new(word.binary(Primitive::ShiftRightBy(sign), by), range)
}

/// The counts that a shift can have. All that are negative or past 64 do what 64 does.
fn counts<E: Engine>(count: Integer<E>) -> Range {
    match count.range {
        Range { high: ..0, .. } => Range::point(64),
        Range { low: ..0, .. } => Range { low: 0, high: 64 },
        Range { low, high } => Range { low: low.min(64), high: high.min(64) },
    }
}
