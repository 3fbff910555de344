//! Primitives that neither extension has an instruction for, but that a few at another width can do.

use iced_x86::Code::*;
use surestep_pointwise::primitive::Primitive::*;
use surestep_pointwise::primitive::Width::*;
use surestep_pointwise::primitive::{Primitive, Sign, Width};

use super::X86;
use super::extension::Extension;
use super::opcode::Opcode::Plain;
use crate::codegen::{Body, Virtual};

/// `None` for all others.
#[inline(always)]
pub(super) fn select<E: Extension>(
    body: &mut Body<X86<E>>,
    primitive: Primitive,
    width: Width,
    [a, b, _]: [Virtual; 3],
) -> Option<Virtual> {
    Some(match (primitive, width) {
        (ShiftLeft(count), Bits8) => shift_bytes(body, primitive, a, 0xff << count),
        (ShiftRight(count), Bits8) => shift_bytes(body, primitive, a, 0xff >> count),
        (ShiftRightSigned(count), Bits8) => shift_signed(body, width, a, count),
        (IntegerMultiply, Bits8) => multiply_bytes(body, a, b),
        (MultiplyHigh(sign), Bits32) => multiply_high(body, sign, a, b),
        _ => return None,
    })
}

/// Shifts pairs of bytes, and drops the bits that came from the neighbour.
fn shift_bytes<E: Extension>(body: &mut Body<X86<E>>, shift: Primitive, a: Virtual, kept: u64) -> Virtual {
    let (shifted, kept) = (body.apply(shift, Bits16, &[a]), body.constant(Bits8, kept));
    body.apply(And, Bits8, &[shifted, kept])
}

/// Shifts zeros in, and then extends the sign from where it has moved to.
pub(super) fn shift_signed<E: Extension>(body: &mut Body<X86<E>>, width: Width, a: Virtual, count: u8) -> Virtual {
    let (shifted, sign) = (body.apply(ShiftRight(count), width, &[a]), body.constant(width, width.sign_bit() >> count));
    let flipped = body.apply(Xor, width, &[shifted, sign]);
    body.apply(IntegerSubtract, width, &[flipped, sign])
}

/// Multiplies the even bytes and the odd ones apart, in lanes of 16 bits.
fn multiply_bytes<E: Extension>(body: &mut Body<X86<E>>, a: Virtual, b: Virtual) -> Virtual {
    let even = body.apply(IntegerMultiply, Bits16, &[a, b]);
    let (low_bytes, high_bytes) = (body.constant(Bits16, 0x00ff), body.constant(Bits16, 0xff00));
    let factors = [body.apply(ShiftRight(8), Bits16, &[a]), body.apply(And, Bits16, &[b, high_bytes])];
    let odd = body.apply(IntegerMultiply, Bits16, &factors);
    body.apply(XorAnd, Bits16, &[odd, even, low_bytes])
}

/// Multiplies the even lanes and the odd ones apart, in lanes of 64 bits.
fn multiply_high<E: Extension>(body: &mut Body<X86<E>>, sign: Sign, a: Virtual, b: Virtual) -> Virtual {
    let multiply = Plain(E::either(match sign {
        Sign::Signed => [VEX_Vpmuldq_ymm_ymm_ymmm256, EVEX_Vpmuldq_zmm_k1z_zmm_zmmm512b64],
        Sign::Unsigned => [VEX_Vpmuludq_ymm_ymm_ymmm256, EVEX_Vpmuludq_zmm_k1z_zmm_zmmm512b64],
    }));
    // A constant is the same in both.
    let odd_lanes = [a, b].map(|factor| match body.bits(factor) {
        Some(_) => factor,
        None => body.apply(ShiftRight(32), Bits64, &[factor]),
    });
    let (even, odd) = (multiply.on(body, &[a, b]), multiply.on(body, &odd_lanes));
    let (even, high_halves) = (body.apply(ShiftRight(32), Bits64, &[even]), body.constant(Bits64, u64::MAX << 32));
    body.apply(XorAnd, Bits64, &[even, odd, high_halves])
}
