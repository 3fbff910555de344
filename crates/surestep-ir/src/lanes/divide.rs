//! Integer division. No vector unit has it, so a divisor that is known or uniform becomes a multiplier, and others go
//! through floats. Division by zero gives 0, as in NumPy.

use super::arithmetic::Outcome;
use super::cast::{EXACT_IN_FLOAT32, EXACT_IN_FLOAT64, to_float32, to_float64, truncate};
use super::range::Range;
use super::{Checked, Fault, Host, Integer, Magic, bits, meet};
use crate::primitive::word::{Engine, Word, power_of_two};
use crate::primitive::{Primitive, Rounding, Sign, Width};
use crate::{Op, Storage};

pub(super) fn floor_divide<E: Host>(storage: Storage, a: Integer<E>, b: Integer<E>) -> Outcome<E> {
    let mut outcome = unless_by_zero(storage, quotient(storage, a, b), b);
    let least = storage.limits().0;
    if a.range.contains(least) && b.range.contains(-1) {
        outcome.fault = outcome.fault.or(Fault::Set(a.equal(least) & b.equal(-1)));
    }
    outcome
}

pub(super) fn remainder<E: Host>(storage: Storage, a: Integer<E>, b: Integer<E>) -> Outcome<E> {
    if let Some(divisor) = b.range.only().filter(|&divisor| is_power_of_two(divisor)) {
        return Checked::faultless(bits::combine(Op::And, a, a.lift(divisor - 1)));
    }
    let range = Range { low: (b.range.low + 1).min(0), high: (b.range.high - 1).max(0) };
    let ([dividend, divisor, quotient], _) = meet([a, b, quotient(storage, a, b)], range);
    unless_by_zero(storage, Integer::new(dividend.integer_subtract(quotient.integer_multiply(divisor)), range), b)
}

/// The remainder with the sign of `a`.
pub(super) fn fmod<E: Host>(storage: Storage, a: Integer<E>, b: Integer<E>) -> Outcome<E> {
    let floored = remainder(storage, a, b);
    if a.range.union(b.range).low >= 0 {
        return floored;
    }
    let ([dividend, divisor, rest], _) = meet([a, b, floored.value], a.range);
    let was_wrapped = (dividend ^ divisor).has_bit(rest.width.sign_bit()) & !rest.integer_equal(0);
    let word = was_wrapped.select(rest.integer_subtract(divisor), rest);
    Checked { value: Integer::new(word, a.range.union(Range::point(0))), ..floored }
}

/// `1/a` rounded toward zero.
pub(super) fn reciprocal<E: Engine>(storage: Storage, a: Integer<E>) -> Outcome<E> {
    let is_unit = if a.range.low < 0 { a.equal(1) | a.equal(-1) } else { a.equal(1) };
    Checked { value: Integer::choose(storage, is_unit, a, a.lift(0)), fault: Fault::Set(a.equal(0)) }
}

fn unless_by_zero<E: Engine>(storage: Storage, value: Integer<E>, divisor: Integer<E>) -> Outcome<E> {
    if !divisor.range.contains(0) {
        return Checked::faultless(value);
    }
    let is_zero = divisor.equal(0);
    Checked { value: Integer::choose(storage, is_zero, value.lift(0), value), fault: Fault::Set(is_zero) }
}

fn is_power_of_two(integer: i128) -> bool {
    integer > 0 && integer.count_ones() == 1
}

/// `a // b`, wrapped. Where `b` is zero it means nothing, and may lie outside its range.
fn quotient<E: Host>(storage: Storage, a: Integer<E>, b: Integer<E>) -> Integer<E> {
    if let Some(divisor) = b.range.only().filter(|&divisor| is_power_of_two(divisor)) {
        return bits::shift_right(a, a.lift(divisor.ilog2().into()));
    }
    let magnitude = a.range.magnitude();
    let exact = match (a.range.low, b.range.low) {
        (_, 1..) => a.range.corners(b.range, i128::div_euclid),
        (0.., 0..) => Range { low: 0, high: magnitude },
        _ => Range { low: -magnitude, high: magnitude },
    };
    let range = exact.intersection(Range::of(storage));
    let operands = a.range.union(b.range);
    // Bytes have few multiplications and shifts of their own.
    let width = operands.union(range).width().max(Width::Bits16);

    let (engine, largest) = (a.word.engine, operands.magnitude());
    let has_multiplier = b.range.only().is_some()
        || engine.features().has(Primitive::ShiftRightBy(Sign::Unsigned), width)
            && engine.magic(Magic::Multiplier, b.word).is_some();
    let word =
        if has_multiplier || largest >= EXACT_IN_FLOAT64 { by_magnitudes(a, b, width) } else { by_floats(a, b, exact) };
    Integer::new(word.resize(range.sign(), word.width.min(width).min(storage.lane())), range)
}

/// For operands that are floats exactly. Then a rounded quotient is never a whole number that the exact one is not.
fn by_floats<E: Host>(a: Integer<E>, b: Integer<E>, range: Range) -> Word<E> {
    let largest = a.range.union(b.range).magnitude();
    let [x, y] = [a, b].map(if largest < EXACT_IN_FLOAT32 { to_float32 } else { to_float64 });
    let quotient = if y.engine.is_uniform(y.value) && largest < EXACT_IN_FLOAT32 / 8 {
        // Half a step up, the quotient is too far from a whole number for two roundings to reach it.
        let reciprocal = 1.0 / y;
        x.mul_add(reciprocal, reciprocal.abs() * 0.5)
    } else {
        x / y
    };
    truncate(if range.low < 0 { quotient.round(Rounding::Down) } else { quotient }, range)
}

/// A floored quotient from an unsigned one. Where it is negative, `~(a // b)` is `~a // b` for a positive `b`.
fn by_magnitudes<E: Host>(a: Integer<E>, b: Integer<E>, width: Width) -> Word<E> {
    let (dividend, divisor) = (a.at(width), b.at(width));
    if a.range.union(b.range).low >= 0 {
        return unsigned_quotient(dividend, divisor, a.range.high as u128);
    }
    // Both are negated where the divisor is negative.
    let flip = if b.range.low < 0 { divisor.sign_fill() } else { divisor.lift(0) };
    let [turned, divisor] = [dividend, divisor].map(|word| (word ^ flip).integer_subtract(flip));
    // The least value is its own negation, but must then count as positive.
    let negative = (turned & (dividend ^ flip)).sign_fill();
    unsigned_quotient(turned ^ negative, divisor, a.range.magnitude() as u128) ^ negative
}

fn unsigned_quotient<E: Host>(n: Word<E>, divisor: Word<E>, largest_n: u128) -> Word<E> {
    if let Some(divisor) = divisor.known() {
        return by_constant(n, divisor.max(1), largest_n);
    }
    let magic = |magic| n.engine.magic(magic, divisor);
    let (Some(multiplier), Some(first), Some(second)) =
        (magic(Magic::Multiplier), magic(Magic::FirstShift), magic(Magic::SecondShift))
    else {
        return by_long_division(n, divisor);
    };
    let shift = |word: Word<E>, count| word.binary(Primitive::ShiftRightBy(Sign::Unsigned), count);
    let high = n.multiply_high(Sign::Unsigned, multiplier);
    shift(high.integer_add(shift(n.integer_subtract(high), first)), second)
}

fn by_constant<E: Engine>(n: Word<E>, divisor: u64, largest_n: u128) -> Word<E> {
    let (width, log) = (n.width, divisor.ilog2() as u8);
    if divisor.is_power_of_two() {
        return n.shift_right(Sign::Unsigned, log);
    }
    // A multiplier that is rounded up serves while its excess, times the dividend, stays below one step.
    for shift in 0..=log {
        let scale = 1_u128 << (width.bits() + shift);
        let multiplier = scale.div_ceil(divisor.into());
        if (multiplier * u128::from(divisor) - scale) * largest_n < scale {
            return n.multiply_high(Sign::Unsigned, multiplier as u64).shift_right(Sign::Unsigned, shift);
        }
    }
    let high = n.multiply_high(Sign::Unsigned, Magic::Multiplier.of(width, divisor));
    high.integer_add(n.integer_subtract(high) >> 1).shift_right(Sign::Unsigned, log)
}

/// For 64 bits. A slightly small reciprocal gives the top 48 bits of the quotient, and then all but at most 1 of the
/// rest.
fn by_long_division<E: Engine>(n: Word<E>, divisor: Word<E>) -> Word<E> {
    let float = |word: Word<E>| to_float64(Integer::wrapped(Storage::U64, word));
    let reciprocal = (1.0 - power_of_two(-50)) / float(divisor);
    let first = truncate(float(n) * reciprocal, Range::of(Storage::U64));
    let rest = n.integer_subtract(first.integer_multiply(divisor));
    let second = truncate(float(rest) * reciprocal, Range::of(Storage::U32));
    let rest = rest.integer_subtract(second.integer_multiply(divisor));
    let quotient = first.integer_add(second);
    rest.integer_less(Sign::Unsigned, divisor).select(quotient, quotient.integer_add(1))
}
