//! The primitives that change the width of lanes.

use iced_x86::Code::*;
use surestep_pointwise::primitive::Width::*;
use surestep_pointwise::primitive::{Primitive, Sign, Width};

use super::X86;
use super::extension::Extension;
use super::opcode::Opcode::{Immediate, Narrowing, Plain, Widening};
use crate::codegen::{BLOCK_BYTES, Body, Shape, Vectors, Virtual};

/// For `vcvtps2ph`.
const TO_NEAREST: u8 = 0;

fn is_in_mask_registers<E: Extension>(primitive: Primitive) -> bool {
    primitive.gives_mask() && E::REGISTERS[1] > 0
}

pub(super) fn widen<E: Extension>(
    body: &mut Body<X86<E>>,
    primitive: Primitive,
    from: Width,
    source: Virtual,
    first_lane: usize,
) -> Virtual {
    if is_in_mask_registers::<E>(primitive) {
        let shift = Immediate(VEX_Kshiftrq_kr_kr_imm8, first_lane as u8);
        return if first_lane == 0 { source } else { body.compute(shift, Shape::default(), true, &[source]) };
    }
    let to = primitive.result_width(from);
    let codes = match (primitive, from, to) {
        (Primitive::WidenFloat, Bits16, _) => [VEX_Vcvtph2ps_ymm_xmmm128, EVEX_Vcvtph2ps_zmm_k1z_ymmm256_sae],
        (Primitive::WidenFloat, ..) => [VEX_Vcvtps2pd_ymm_xmmm128, EVEX_Vcvtps2pd_zmm_k1z_ymmm256b32_sae],
        (Primitive::Widen(Sign::Unsigned, _), ..) => match (from, to) {
            (Bits8, Bits16) => [VEX_Vpmovzxbw_ymm_xmmm128, EVEX_Vpmovzxbw_zmm_k1z_ymmm256],
            (Bits8, Bits32) => [VEX_Vpmovzxbd_ymm_xmmm64, EVEX_Vpmovzxbd_zmm_k1z_xmmm128],
            (Bits8, _) => [VEX_Vpmovzxbq_ymm_xmmm32, EVEX_Vpmovzxbq_zmm_k1z_xmmm64],
            (Bits16, Bits32) => [VEX_Vpmovzxwd_ymm_xmmm128, EVEX_Vpmovzxwd_zmm_k1z_ymmm256],
            (Bits16, _) => [VEX_Vpmovzxwq_ymm_xmmm64, EVEX_Vpmovzxwq_zmm_k1z_xmmm128],
            _ => [VEX_Vpmovzxdq_ymm_xmmm128, EVEX_Vpmovzxdq_zmm_k1z_ymmm256],
        },
        (_, Bits8, Bits16) => [VEX_Vpmovsxbw_ymm_xmmm128, EVEX_Vpmovsxbw_zmm_k1z_ymmm256],
        (_, Bits8, Bits32) => [VEX_Vpmovsxbd_ymm_xmmm64, EVEX_Vpmovsxbd_zmm_k1z_xmmm128],
        (_, Bits8, _) => [VEX_Vpmovsxbq_ymm_xmmm32, EVEX_Vpmovsxbq_zmm_k1z_xmmm64],
        (_, Bits16, Bits32) => [VEX_Vpmovsxwd_ymm_xmmm128, EVEX_Vpmovsxwd_zmm_k1z_ymmm256],
        (_, Bits16, _) => [VEX_Vpmovsxwq_ymm_xmmm64, EVEX_Vpmovsxwq_zmm_k1z_xmmm128],
        _ => [VEX_Vpmovsxdq_ymm_xmmm128, EVEX_Vpmovsxdq_zmm_k1z_ymmm256],
    };
    let lanes = E::BYTES / to.bytes();
    let part = body.extract(from, source, first_lane, lanes);
    Widening(E::either(codes), (lanes * from.bytes()) as u8).on(body, &[part])
}

pub(super) fn narrow<E: Extension>(
    body: &mut Body<X86<E>>,
    primitive: Primitive,
    from: Width,
    sources: &[Virtual],
) -> Virtual {
    let (to, lanes) = (primitive.result_width(from), E::BYTES / from.bytes());
    let (ratio, bytes) = (from.bytes() / to.bytes(), (lanes * to.bytes()) as u8);
    match primitive {
        _ if is_in_mask_registers::<E>(primitive) => join_masks(body, sources.into(), lanes),
        Primitive::NarrowFloat => {
            let opcode = match from {
                Bits64 => {
                    Narrowing(E::either([VEX_Vcvtpd2ps_xmm_ymmm256, EVEX_Vcvtpd2ps_ymm_k1z_zmmm512b64_er]), bytes, None)
                }
                _ => {
                    let codes = [VEX_Vcvtps2ph_xmmm128_ymm_imm8, EVEX_Vcvtps2ph_ymmm256_k1z_zmm_imm8_sae];
                    Narrowing(E::either(codes), bytes, Some(TO_NEAREST))
                }
            };
            let halves = sources.iter().map(|&source| opcode.on(body, &[source])).collect();
            body.concatenate(to, halves, lanes)
        }
        Primitive::Narrow(_) if E::BYTES == 64 && sources.len() == 1 => {
            let code = match (from, to) {
                (Bits64, Bits32) => EVEX_Vpmovqd_ymmm256_k1z_zmm,
                (Bits64, Bits16) => EVEX_Vpmovqw_xmmm128_k1z_zmm,
                (Bits64, _) => EVEX_Vpmovqb_xmmm64_k1z_zmm,
                (Bits32, Bits16) => EVEX_Vpmovdw_ymmm256_k1z_zmm,
                (Bits32, _) => EVEX_Vpmovdb_xmmm128_k1z_zmm,
                _ => EVEX_Vpmovwb_ymmm256_k1z_zmm,
            };
            Narrowing(code, bytes, None).on(body, sources)
        }
        Primitive::Narrow(_) if to >= E::FINEST_SHUFFLE => {
            body.gather(to, sources.len() * lanes, |lane| (sources[lane / lanes], lane % lanes * ratio))
        }
        Primitive::Narrow(_) => {
            // Packing saturates, so the lanes must fit first.
            let kept = body.constant(from, to.ones());
            let fitting = sources.iter().map(|&source| body.apply(Primitive::And, from, &[source, kept])).collect();
            let codes = match to {
                Bits8 => [VEX_Vpackuswb_ymm_ymm_ymmm256, EVEX_Vpackuswb_zmm_k1z_zmm_zmmm512],
                _ => [VEX_Vpackusdw_ymm_ymm_ymmm256, EVEX_Vpackusdw_zmm_k1z_zmm_zmmm512b32],
            };
            pack(body, E::either(codes), fitting, ratio)
        }
        _ => pack(body, VEX_Vpacksswb_ymm_ymm_ymmm256, sources.into(), ratio),
    }
}

/// Halves lanes with `code` until they are `ratio` times narrower. That works within blocks, so each block then has a
/// chunk from that block of every source, and the chunks must be put in order.
fn pack<E: Extension>(body: &mut Body<X86<E>>, code: iced_x86::Code, mut vectors: Vectors, ratio: usize) -> Virtual {
    let (sources, blocks) = (vectors.len(), E::BYTES / BLOCK_BYTES);
    for _ in 0..ratio.ilog2() {
        vectors = vectors.chunks(2).map(|pair| Plain(code).on(body, &[pair[0], pair[pair.len() - 1]])).collect();
    }
    let chunk_width = Width::ALL[(BLOCK_BYTES / ratio).ilog2() as usize];
    body.gather(chunk_width, sources * blocks, |chunk| (vectors[0], chunk % blocks * ratio + chunk / blocks))
}

/// Puts masks of `lanes` bits each one after another.
fn join_masks<E: Extension>(body: &mut Body<X86<E>>, mut masks: Vectors, mut lanes: usize) -> Virtual {
    while masks.len() > 1 {
        let join = Plain(match lanes {
            8 => VEX_Kunpckbw_kr_kr_kr,
            16 => VEX_Kunpckwd_kr_kr_kr,
            _ => VEX_Kunpckdq_kr_kr_kr,
        });
        masks = masks.chunks(2).map(|pair| body.compute(join, Shape::default(), true, &[pair[1], pair[0]])).collect();
        lanes *= 2;
    }
    masks[0]
}
