//! Conversions between real types. Each rounds at most once.

use super::range::Range;
use super::{Checked, Fault, Integer, Lane, float};
use crate::Storage;
use crate::primitive::fallback::{float_to_halves, halves_to_float};
use crate::primitive::word::{Engine, ROUNDER, Word};
use crate::primitive::{Primitive, Rounding, Sign, Width};

/// Every integer up to this is a float32.
pub(super) const EXACT_IN_FLOAT32: i128 = 1 << f32::MANTISSA_DIGITS;
/// Every integer up to this is a float64.
pub(super) const EXACT_IN_FLOAT64: i128 = 1 << f64::MANTISSA_DIGITS;
/// Below this, an integer fits in the low bits of [`ROUNDER`].
const ROUNDER_ROOM: i128 = 1 << 51;

pub(super) fn cast<E: Engine>(from: Storage, to: Storage, lane: Lane<E>) -> Checked<Lane<E>, E> {
    Checked::faultless(match lane {
        _ if from == to => lane,
        _ if to == Storage::Bool => Lane::Truth(lane.truth()),
        Lane::Float(word) if to.is_float() => Lane::Float(float::convert(to, word)),
        Lane::Float(word) => return saturate(to, word).map(Lane::Integer),
        Lane::Integer(integer) if to.is_float() => Lane::Float(round(to, integer)),
        Lane::Integer(integer) => Lane::Integer(integer.cast(to)),
        Lane::Truth(mask) if to.is_float() => Lane::Float(mask.resize(to.lane().max(Width::Bits32)).number()),
        Lane::Truth(mask) => {
            let [zero, one] = [0, 1].map(|integer| Integer::constant(mask.engine, integer));
            Lane::Integer(Integer::choose(to, mask, one, zero))
        }
    })
}

/// The nearest value of a float type.
fn round<E: Engine>(to: Storage, integer: Integer<E>) -> Word<E> {
    let magnitude = integer.range.magnitude();
    let word = if to == Storage::F64 {
        to_float64(integer)
    } else if magnitude <= EXACT_IN_FLOAT32 || to == Storage::F32 && integer.range.fits(Storage::I32) {
        to_float32(integer)
    } else if magnitude <= EXACT_IN_FLOAT64 {
        to_float64(integer)
    } else {
        to_float64(with_sticky_bit(integer))
    };
    // Eight bits fit in the digits of every float.
    if magnitude <= 256 { word } else { float::convert(to, word) }
}

/// For an integer that fits int32.
pub(super) fn to_float32<E: Engine>(integer: Integer<E>) -> Word<E> {
    integer.at(Width::Bits32).unary(Primitive::ToFloat)
}

pub(super) fn to_float64<E: Engine>(integer: Integer<E>) -> Word<E> {
    let word = integer.at(Width::Bits64);
    if word.has(Primitive::ToFloat) && integer.range.fits(Storage::I64) {
        word.unary(Primitive::ToFloat)
    } else if integer.range.magnitude() < ROUNDER_ROOM {
        word.integer_add(ROUNDER) - ROUNDER
    } else {
        halves_to_float(integer.range.sign(), word)
    }
}

/// An integer that float64 holds, and that a shorter float rounds as it would this one. Where there are too many bits,
/// the low 11 are cleared, and the next is set if any of them was.
fn with_sticky_bit<E: Engine>(integer: Integer<E>) -> Integer<E> {
    const LOW_BITS: u64 = (1 << 11) - 1;
    let word = integer.at(Width::Bits64);
    let offset = if integer.range.low < 0 { EXACT_IN_FLOAT64 as u64 } else { 0 };
    let is_small = word.integer_add(offset).integer_less(Sign::Unsigned, EXACT_IN_FLOAT64 as u64 + offset);
    let sticky = (word | (word & LOW_BITS).integer_add(LOW_BITS)) & !LOW_BITS;
    Integer::wrapped(Storage::integer(integer.range.sign(), Width::Bits64), is_small.select(word, sticky))
}

/// A float rounded toward zero, in a word of its own width. That must lie in `range`, which the word can hold.
pub(super) fn truncate<E: Engine>(float: Word<E>, range: Range) -> Word<E> {
    if float.has(Primitive::ToInteger) && range.fits(Storage::I64) {
        float.unary(Primitive::ToInteger)
    } else if range.magnitude() < ROUNDER_ROOM {
        (float.round(Rounding::TowardZero) + ROUNDER).integer_subtract(ROUNDER)
    } else {
        float_to_halves(float)
    }
}

/// A float as the nearest integer of a type, after it is rounded toward zero. NaN gives 0.
fn saturate<E: Engine>(to: Storage, float: Word<E>) -> Checked<Integer<E>, E> {
    let range = Range::of(to);
    let float = if range.fits(Storage::I32) { float } else { float::convert(Storage::F64, float) };
    let is_wide = float.width == Width::Bits64;
    let below = |bound: f64| if is_wide { bound.next_down() } else { (bound as f32).next_down().into() };
    // Both are floats, as each is zero or a power of two.
    let (least, limit) = (range.low as f64, (range.high + 1) as f64);
    // The least float above `least - 1`. A NaN becomes this bound too.
    let lowest = -below((1.0 - least).max(-below(least)));
    let clamped = float.lift(lowest).at_least(float).at_most(below(limit));
    let mut word = truncate(clamped, range);
    if (below(limit) as i128) < range.high {
        word = float.greater_equal(limit).select(range.high as u64, word);
    }
    if range.low < 0 {
        word = float.is_nan().select(0, word);
    }
    Checked { value: Integer::new(word, range).cast(to), fault: Fault::Set(!clamped.equal(float)) }
}
