//! Shuffles across the two halves of an AVX2 vector.

use iced_x86::Code::*;
use surestep_pointwise::primitive::Width;

use super::Avx2;
use crate::codegen::{Body, Picks, Virtual};
use crate::x86::X86;
use crate::x86::opcode::Opcode::Immediate;
use crate::x86::shuffle::{indices, permute};

pub(super) fn shuffle(body: &mut Body<X86<Avx2>>, [a, b]: [Virtual; 2], picks: &Picks) -> Virtual {
    if picks.width == Width::Bits64 {
        if let Some(done) = in_one_step(body, [a, b], picks) {
            return done;
        }
    } else if picks.has_one_source() {
        return reorder(body, a, picks);
    }
    let (lanes, is_from_b) = (picks.lanes, |from: usize| from >= picks.lanes);
    let stays = |source: bool| picks.picked().all(|(lane, from)| is_from_b(from) != source || from % lanes == lane);
    // The lanes of a source that are wanted, a bit each.
    let wanted = |source: bool| {
        picks.picked().fold(0, |bits, (_, from)| bits | u8::from(is_from_b(from) == source) << (from % lanes))
    };
    let blend = |bits| match picks.width {
        Width::Bits64 => Immediate(VEX_Vblendpd_ymm_ymm_ymmm256_imm8, bits),
        _ => Immediate(VEX_Vblendps_ymm_ymm_ymmm256_imm8, bits),
    };
    // If no position is wanted from both, they can be blended first.
    if wanted(false) & wanted(true) == 0 && !stays(false) && !stays(true) {
        let blended = blend(wanted(true)).on(body, &[a, b]);
        return reorder(body, blended, picks);
    }
    let a = if stays(false) { a } else { reorder(body, a, picks) };
    let b = if stays(true) { b } else { reorder(body, b, picks) };
    blend(picks.picked().fold(0, |bits, (lane, from)| bits | u8::from(is_from_b(from)) << lane)).on(body, &[a, b])
}

/// Takes every pick from one source, whichever it names.
fn reorder(body: &mut Body<X86<Avx2>>, source: Virtual, picks: &Picks) -> Virtual {
    if picks.width == Width::Bits64 {
        let order = picks.picked().fold(0, |bits, (lane, from)| bits | (from % 4) << (2 * lane));
        return Immediate(VEX_Vpermpd_ymm_ymmm256_imm8, order as u8).on(body, &[source]);
    }
    let indices = indices(body, picks);
    permute(body, source, indices)
}

/// The shuffles of 64-bit lanes that are one instruction.
fn in_one_step(body: &mut Body<X86<Avx2>>, [a, b]: [Virtual; 2], picks: &Picks) -> Option<Virtual> {
    let bits = |field: fn(usize, usize) -> usize| picks.picked().fold(0, |bits, (lane, from)| bits | field(lane, from));
    // Even lanes from `a` and odd ones from `b`, each within its half.
    if picks.picked().all(|(lane, from)| from / 4 == lane % 2 && from % 4 / 2 == lane / 2) {
        let odd = bits(|lane, from| (from % 2) << lane);
        return Some(Immediate(VEX_Vshufpd_ymm_ymm_ymmm256_imm8, odd as u8).on(body, &[a, b]));
    }
    let halves = bits(|lane, from| (from / 2) << (lane / 2 * 4));
    if picks.picked().all(|(lane, from)| from == 2 * (halves >> (lane / 2 * 4) & 3) + lane % 2) {
        return Some(Immediate(VEX_Vperm2f128_ymm_ymm_ymmm256_imm8, halves as u8).on(body, &[a, b]));
    }
    picks.has_one_source().then(|| reorder(body, a, picks))
}
