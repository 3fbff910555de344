//! Integer powers, by squaring from the exponent's highest bit down. Every step is a lower power of the base, so one
//! overflows only if the result does.

use super::arithmetic::{Outcome, multiply, square};
use super::range::Range;
use super::{Checked, Fault, Host, Integer};
use crate::Storage;
use crate::primitive::Sign;

/// A negative exponent counts as the large one with the same bits.
pub(super) fn power<E: Host>(storage: Storage, base: Integer<E>, exponent: Integer<E>) -> Outcome<E> {
    let width = storage.lane();
    let exponent = exponent.cast(Storage::integer(Sign::Unsigned, width));
    let bits = i128::BITS - exponent.range.high.leading_zeros();
    // From here on, every base but -1, 0 and 1 overflows.
    let usual_bits = width.bits().ilog2();
    if bits <= usual_bits || exponent.range.only().is_some() {
        return by_squaring(storage, base, exponent, bits);
    }
    let usual = by_squaring(storage, base, exponent, usual_bits);
    let is_large = exponent.word.lift(u64::from(width.bits()) - 1).integer_less(Sign::Unsigned, exponent.word);
    let word = usual.value.at(width).unless(is_large, || by_squaring(storage, base, exponent, bits).value.at(width));
    let trivial = Range { low: -1, high: 1 }.intersection(Range::of(storage));
    let above_least = base.at(width).integer_subtract(trivial.low as u64);
    let grows = above_least.lift((trivial.high - trivial.low) as u64).integer_less(Sign::Unsigned, above_least);
    Checked { value: Integer::wrapped(storage, word), fault: usual.fault.or(Fault::Set(is_large & grows)) }
}

/// Takes only the low `bits` of the exponent.
fn by_squaring<E: Host>(storage: Storage, base: Integer<E>, exponent: Integer<E>, bits: u32) -> Outcome<E> {
    let one = base.lift(1);
    let mut result = Checked::faultless(one);
    for bit in (0..bits).rev() {
        let factor = match exponent.range.only() {
            Some(exponent) if exponent >> bit & 1 == 1 => base,
            Some(_) => one,
            None => Integer::choose(storage, exponent.word.has_bit(1 << bit), base, one),
        };
        let squared = square(storage, result.value);
        let product = multiply(storage, squared.value, factor);
        result = Checked { value: product.value, fault: result.fault.or(squared.fault).or(product.fault) };
    }
    result
}
