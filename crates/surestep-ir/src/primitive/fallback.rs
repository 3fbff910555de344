//! The [optional](Primitive::is_optional) primitives in terms of others.

use super::word::{Engine, ROUNDER, Word, power_of_two};
use super::{Predicate, Primitive, Relation, Rounding, Sign, Width};

const LOW_HALF: u64 = u32::MAX as u64;
/// Bits put into the mantissa of this count as an integer.
const UNITS: f64 = power_of_two(52);

/// The result of an optional primitive, for an engine that lacks it. That may use other optional ones, but never in a
/// circle.
///
/// # Panics
/// If the primitive is not optional at the operands' width.
pub fn fallback<E: Engine>(primitive: Primitive, a: Word<E>, b: Word<E>) -> E::Value {
    use Primitive::*;
    let word = match (primitive, a.width) {
        (IntegerCompare(sign, predicate), _) => return compare(sign, predicate, a, b),
        (Scale, _) => a.scale(b),
        (IntegerLesser(sign), _) => a.integer_less(sign, b).select(a, b),
        (IntegerGreater(sign), _) => a.integer_less(sign, b).select(b, a),
        (_, Width::Bits8) => in_wider_lanes(primitive, Width::Bits16, a, b),
        (_, Width::Bits16) => in_wider_lanes(primitive, Width::Bits32, a, b),
        (MultiplyHigh(Sign::Signed), _) => {
            a.multiply_high(Sign::Unsigned, b).integer_subtract(a.sign_fill() & b).integer_subtract(b.sign_fill() & a)
        }
        (MultiplyHigh(Sign::Unsigned), Width::Bits32) => {
            let [a, b] = [a, b].map(|word| word.resize(Sign::Unsigned, Width::Bits64));
            (a.binary(MultiplyLowHalves, b) >> 32).resize(Sign::Unsigned, Width::Bits32)
        }
        (MultiplyHigh(Sign::Unsigned), _) => {
            let product = |a: Word<E>, b: Word<E>| a.binary(MultiplyLowHalves, b);
            let first = product(a >> 32, b).integer_add(product(a, b) >> 32);
            let second = product(a, b >> 32).integer_add(first & LOW_HALF);
            product(a >> 32, b >> 32).integer_add(first >> 32).integer_add(second >> 32)
        }
        (IntegerMultiply, _) => {
            let crossed = (a >> 32).binary(MultiplyLowHalves, b).integer_add(a.binary(MultiplyLowHalves, b >> 32));
            a.binary(MultiplyLowHalves, b).integer_add(crossed << 32)
        }
        (ShiftRightSigned(count), width) => {
            let moved_sign = width.sign_bit() >> count;
            ((a >> count) ^ moved_sign).integer_subtract(moved_sign)
        }
        (ShiftRightBy(Sign::Signed), _) => (a ^ a.sign_fill()).binary(ShiftRightBy(Sign::Unsigned), b) ^ a.sign_fill(),
        (ToFloat, _) => halves_to_float(Sign::Signed, a),
        (ToInteger, _) => float_to_halves(a),
        _ => panic!("{primitive:?} is not optional at {:?}", a.width),
    };
    word.value
}

fn compare<E: Engine>(sign: Sign, Predicate { relation, negated }: Predicate, a: Word<E>, b: Word<E>) -> E::Value {
    let flip = a.width.sign_bit();
    let mask = match relation {
        _ if negated => !a.integer_compare(sign, relation, b),
        Relation::LessEqual => !b.integer_less(sign, a),
        Relation::Equal => a.integer_equal(b),
        Relation::Less => (a ^ flip).integer_less(Sign::Signed, b ^ flip),
    };
    mask.value
}

fn in_wider_lanes<E: Engine>(primitive: Primitive, wide: Width, a: Word<E>, b: Word<E>) -> Word<E> {
    use Primitive::*;
    let narrow = a.width;
    let saturate = |sign: Sign, exact: Word<E>| {
        let (least, greatest) = narrow.limits(sign);
        exact.binary(IntegerGreater(Sign::Signed), least as u64).binary(IntegerLesser(Sign::Signed), greatest as u64)
    };
    let result = match primitive {
        MultiplyHigh(sign) => a.resize(sign, wide).integer_multiply(b.resize(sign, wide)) >> narrow.bits(),
        SaturatingAdd(sign) => saturate(sign, a.resize(sign, wide).integer_add(b.resize(sign, wide))),
        SaturatingSubtract(sign) => saturate(sign, a.resize(sign, wide).integer_subtract(b.resize(sign, wide))),
        ShiftRightSigned(_) | ShiftRightBy(Sign::Signed) => {
            a.resize(Sign::Signed, wide).binary(primitive, b.resize(Sign::Unsigned, wide))
        }
        _ => a.resize(Sign::Unsigned, wide).binary(primitive, b.resize(Sign::Unsigned, wide)),
    };
    result.resize(Sign::Unsigned, narrow)
}

/// A 64-bit integer as the nearest float64. Each half becomes a float exactly, so only their sum rounds.
pub(crate) fn halves_to_float<E: Engine>(sign: Sign, integer: Word<E>) -> Word<E> {
    let biased = f64::from_bits(power_of_two(84).to_bits() | u64::from(sign == Sign::Signed) << 31);
    (((integer >> 32) ^ biased) - (biased + UNITS)) + (integer & LOW_HALF | UNITS)
}

/// A float64 from -2^63 to below 2^64 as a 64-bit integer, rounded toward zero.
pub(crate) fn float_to_halves<E: Engine>(float: Word<E>) -> Word<E> {
    let whole = float.round(Rounding::TowardZero);
    let high = (whole * power_of_two(-32)).round(Rounding::Down);
    let low = whole.minus_product(high, power_of_two(32));
    ((high + ROUNDER) << 32) | ((low + UNITS) & LOW_HALF)
}
