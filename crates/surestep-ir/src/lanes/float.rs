//! Operations on floats of every type. Those of 16 bits are computed as float32, and rounded after each operation.

use super::{Host, Lane};
use crate::primitive::word::{Engine, Word};
use crate::primitive::{Sign, Width, expand};
use crate::{Op, Operation, Storage};

pub(super) fn load<E: Engine>(storage: Storage, bits: Word<E>) -> Word<E> {
    match storage {
        Storage::F16 => bits.widen_float(),
        Storage::Bf16 => bits.resize(Sign::Unsigned, Width::Bits32) << 16,
        _ => bits,
    }
}

pub(super) fn store<E: Engine>(storage: Storage, word: Word<E>) -> Word<E> {
    match storage {
        Storage::F16 => word.narrow_float(),
        Storage::Bf16 => (word >> 16).resize(Sign::Unsigned, Width::Bits16),
        _ => word,
    }
}

pub(super) fn apply<E: Host>(op: Op, storage: Storage, operands @ [a, b, _]: [Word<E>; 3]) -> Lane<E> {
    let operation = Operation::new(op, storage);
    if operation.result() == Storage::Bool {
        return Lane::Truth(expand(op, operands).truth());
    }
    if op == Op::Nextafter && storage.lane() == Width::Bits16 {
        return Lane::Float(next_half(storage, a, b));
    }
    let word = a.engine.call(op, operands).unwrap_or_else(|| expand(op, operands));
    // Those that cannot overflow only pick an operand, change its sign or make it whole.
    Lane::Float(if operation.can_make_nonfinite() { convert(storage, word) } else { word })
}

/// The nearest value of a float type, rounded once.
pub(super) fn convert<E: Engine>(to: Storage, word: Word<E>) -> Word<E> {
    match (word.width, to) {
        (Width::Bits32, Storage::F64) => word.widen_float(),
        (Width::Bits32, Storage::F16) => word.narrow_float().widen_float(),
        (Width::Bits32, Storage::Bf16) => expand(Op::RoundBf16, [word; 3]),
        (Width::Bits64, Storage::F32) => word.narrow_float(),
        (Width::Bits64, Storage::F16) => convert(to, round_to_odd(word)),
        (Width::Bits64, Storage::Bf16) => expand(Op::RoundBf16, [word; 3]).narrow_float(),
        _ => word,
    }
}

/// A float64 as the float32 beside it whose last bit is odd, unless it is one. That makes no tie for a later rounding.
fn round_to_odd<E: Engine>(wide: Word<E>) -> Word<E> {
    let nearest = wide.narrow_float();
    let back = nearest.widen_float();
    let toward_zero = back.abs().greater(wide.abs()).select(nearest.integer_subtract(1), nearest);
    back.equal(wide).select(nearest, toward_zero | 1)
}

/// `nextafter` on the bits of a 16-bit float.
fn next_half<E: Engine>(storage: Storage, from: Word<E>, toward: Word<E>) -> Word<E> {
    let bits = store(storage, from);
    let is_outward = toward.times_sign_of(from).greater(from.abs());
    let neighbour = bits.integer_add(is_outward.select(bits.lift(1), u64::MAX));
    let least = store(storage, toward) & Width::Bits16.sign_bit() | 1;
    let moved = load(storage, from.equal(0.0).select(least, neighbour));
    (from.less(toward) | from.greater(toward)).select(moved, toward.is_nan().select(toward, from))
}
