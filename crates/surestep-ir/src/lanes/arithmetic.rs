//! Integer sums and products, and where they overflow.

use super::range::Range;
use super::{Checked, Fault, Host, Integer, Magic, meet};
use crate::Storage;
use crate::primitive::word::{Engine, Word, power_of_two};
use crate::primitive::{Primitive, Sign, Width};

pub(super) type Outcome<E> = Checked<Integer<E>, E>;

/// A primitive whose exact results lie in `range`. `fault` is given the operands and the wrapped result.
fn checked<E: Engine>(
    primitive: Primitive,
    storage: Storage,
    operands: [Integer<E>; 2],
    range: Range,
    fault: impl FnOnce(Word<E>, Word<E>, Word<E>) -> Fault<E>,
) -> Outcome<E> {
    if range.fits(storage) {
        let ([a, b], _) = meet(operands, range);
        return Checked::faultless(Integer::new(a.binary(primitive, b), range));
    }
    let [a, b] = operands.map(|operand| operand.at(storage.lane()));
    let wrapped = a.binary(primitive, b);
    Checked { value: Integer::wrapped(storage, wrapped), fault: fault(a, b, wrapped) }
}

pub(super) fn add<E: Engine>(storage: Storage, a: Integer<E>, b: Integer<E>) -> Outcome<E> {
    let (range, sign) = (a.range.corners(b.range, |a, b| a + b), storage.sign());
    checked(Primitive::IntegerAdd, storage, [a, b], range, |x, y, sum| {
        if can_saturate(x, Primitive::SaturatingAdd(sign)) {
            Fault::Nonzero(x.binary(Primitive::SaturatingAdd(sign), y) ^ sum)
        } else if b.range.low >= 0 {
            Fault::Set(sum.integer_less(sign, x))
        } else if a.range.low >= 0 {
            Fault::Set(sum.integer_less(sign, y))
        } else if b.range.high <= 0 {
            Fault::Set(x.integer_less(sign, sum))
        } else {
            Fault::Negative((x ^ sum) & (y ^ sum))
        }
    })
}

pub(super) fn subtract<E: Engine>(storage: Storage, a: Integer<E>, b: Integer<E>) -> Outcome<E> {
    let (range, sign) = (a.range.corners(b.range, |a, b| a - b), storage.sign());
    let saturating = Primitive::SaturatingSubtract(sign);
    checked(Primitive::IntegerSubtract, storage, [a, b], range, |x, y, difference| {
        if a.range.only() == Some(0) {
            if sign == Sign::Signed { Fault::Negative(y & difference) } else { Fault::Nonzero(y) }
        } else if can_saturate(x, saturating) {
            Fault::Nonzero(if sign == Sign::Signed {
                x.binary(saturating, y) ^ difference
            } else {
                y.binary(saturating, x)
            })
        } else if sign == Sign::Unsigned {
            Fault::Set(x.integer_less(sign, y))
        } else if b.range.low >= 0 {
            Fault::Set(x.integer_less(sign, difference))
        } else {
            Fault::Negative((x ^ y) & (x ^ difference))
        }
    })
}

fn can_saturate<E: Engine>(word: Word<E>, primitive: Primitive) -> bool {
    word.width <= Width::Bits16 && word.has(primitive)
}

pub(super) fn abs<E: Engine>(storage: Storage, a: Integer<E>) -> Outcome<E> {
    if a.range.low >= 0 {
        return Checked::faultless(a);
    }
    let range = Range { low: 0, high: a.range.magnitude() };
    // Read without a sign, even the magnitude of the least value is right.
    let magnitude = a.word.binary(Primitive::IntegerGreater(Sign::Signed), a.word.integer_negate());
    if range.fits(storage) {
        Checked::faultless(Integer::new(magnitude, range))
    } else {
        Checked { value: Integer::wrapped(storage, magnitude), fault: Fault::Negative(magnitude) }
    }
}

pub(super) fn multiply<E: Host>(storage: Storage, a: Integer<E>, b: Integer<E>) -> Outcome<E> {
    let (range, sign) = (a.range.corners(b.range, i128::saturating_mul), storage.sign());
    let by_bounds = |word: Word<E>, factor: Word<E>| {
        let bound = |magic| word.engine.magic(magic, factor);
        Some(outside(word, bound(Magic::LeastSafe(sign))?, bound(Magic::GreatestSafe(sign))?))
    };
    checked(Primitive::IntegerMultiply, storage, [a, b], range, |x, y, product| {
        by_bounds(x, y).or_else(|| by_bounds(y, x)).unwrap_or_else(|| product_fault(sign, x, y, product))
    })
}

pub(super) fn square<E: Engine>(storage: Storage, a: Integer<E>) -> Outcome<E> {
    let range = Range { low: 0, high: a.range.magnitude().saturating_pow(2) };
    checked(Primitive::IntegerMultiply, storage, [a, a], range, |x, _, _| {
        let root = x.lift(storage.limits().1.isqrt() as u64);
        outside(x, if storage.is_signed() { root.integer_negate() } else { x.lift(0) }, root)
    })
}

fn outside<E: Engine>(word: Word<E>, low: Word<E>, high: Word<E>) -> Fault<E> {
    // Moves `low` to the least signed value, so that one comparison tests both ends.
    let shift = word.lift(word.width.sign_bit()).integer_subtract(low);
    Fault::Set(high.integer_add(shift).integer_less(Sign::Signed, word.integer_add(shift)))
}

fn product_fault<E: Engine>(sign: Sign, a: Word<E>, b: Word<E>, wrapped: Word<E>) -> Fault<E> {
    match sign {
        Sign::Unsigned => Fault::Nonzero(a.multiply_high(sign, b)),
        Sign::Signed if a.width == Width::Bits64 && a.has(Primitive::ToFloat) => {
            // Wrapping moves a product by at least 2^64, and rounding by a tiny share of it.
            let [a, b, wrapped] = [a, b, wrapped].map(|word| word.unary(Primitive::ToFloat));
            Fault::Set(a.mul_sub(b, wrapped).abs().greater(power_of_two(62)))
        }
        Sign::Signed => Fault::Nonzero(a.multiply_high(sign, b) ^ wrapped.sign_fill()),
    }
}
