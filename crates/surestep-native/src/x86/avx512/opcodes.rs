//! The primitives that are one instruction in AVX-512.

use iced_x86::Code;
use iced_x86::Code::*;
use surestep_pointwise::primitive::Primitive::*;
use surestep_pointwise::primitive::Sign::*;
use surestep_pointwise::primitive::{Primitive, Width};

use crate::x86::opcode::Opcode::{self, Fused, Immediate, Masked, Plain, Ternary};
use crate::x86::opcode::{float_comparison, integer_comparison, rounding};

/// Either NaN and either infinity, for `vfpclasspd`.
const NONFINITE: u8 = 0x99;

/// Its code is `INVALID` at a width that has none.
#[inline(always)]
pub(super) fn opcode(primitive: Primitive, width: Width) -> Opcode {
    let integer = |codes: [Code; 4]| codes[width as usize];
    let small = |codes: [Code; 2]| codes[usize::from(width == Width::Bits16)];
    let float = |codes: [Code; 2]| codes[usize::from(width == Width::Bits64)];
    match primitive {
        Add => Plain(float([EVEX_Vaddps_zmm_k1z_zmm_zmmm512b32_er, EVEX_Vaddpd_zmm_k1z_zmm_zmmm512b64_er])),
        Subtract => Plain(float([EVEX_Vsubps_zmm_k1z_zmm_zmmm512b32_er, EVEX_Vsubpd_zmm_k1z_zmm_zmmm512b64_er])),
        Multiply => Plain(float([EVEX_Vmulps_zmm_k1z_zmm_zmmm512b32_er, EVEX_Vmulpd_zmm_k1z_zmm_zmmm512b64_er])),
        Divide => Plain(float([EVEX_Vdivps_zmm_k1z_zmm_zmmm512b32_er, EVEX_Vdivpd_zmm_k1z_zmm_zmmm512b64_er])),
        Sqrt => Plain(float([EVEX_Vsqrtps_zmm_k1z_zmmm512b32_er, EVEX_Vsqrtpd_zmm_k1z_zmmm512b64_er])),
        Lesser => Plain(float([EVEX_Vminps_zmm_k1z_zmm_zmmm512b32_sae, EVEX_Vminpd_zmm_k1z_zmm_zmmm512b64_sae])),
        Greater => Plain(float([EVEX_Vmaxps_zmm_k1z_zmm_zmmm512b32_sae, EVEX_Vmaxpd_zmm_k1z_zmm_zmmm512b64_sae])),
        MultiplyAdd => Fused([
            float([EVEX_Vfmadd132ps_zmm_k1z_zmm_zmmm512b32_er, EVEX_Vfmadd132pd_zmm_k1z_zmm_zmmm512b64_er]),
            float([EVEX_Vfmadd213ps_zmm_k1z_zmm_zmmm512b32_er, EVEX_Vfmadd213pd_zmm_k1z_zmm_zmmm512b64_er]),
            float([EVEX_Vfmadd231ps_zmm_k1z_zmm_zmmm512b32_er, EVEX_Vfmadd231pd_zmm_k1z_zmm_zmmm512b64_er]),
        ]),
        MultiplySubtract => Fused([
            float([EVEX_Vfmsub132ps_zmm_k1z_zmm_zmmm512b32_er, EVEX_Vfmsub132pd_zmm_k1z_zmm_zmmm512b64_er]),
            float([EVEX_Vfmsub213ps_zmm_k1z_zmm_zmmm512b32_er, EVEX_Vfmsub213pd_zmm_k1z_zmm_zmmm512b64_er]),
            float([EVEX_Vfmsub231ps_zmm_k1z_zmm_zmmm512b32_er, EVEX_Vfmsub231pd_zmm_k1z_zmm_zmmm512b64_er]),
        ]),
        NegatedMultiplyAdd => Fused([
            float([EVEX_Vfnmadd132ps_zmm_k1z_zmm_zmmm512b32_er, EVEX_Vfnmadd132pd_zmm_k1z_zmm_zmmm512b64_er]),
            float([EVEX_Vfnmadd213ps_zmm_k1z_zmm_zmmm512b32_er, EVEX_Vfnmadd213pd_zmm_k1z_zmm_zmmm512b64_er]),
            float([EVEX_Vfnmadd231ps_zmm_k1z_zmm_zmmm512b32_er, EVEX_Vfnmadd231pd_zmm_k1z_zmm_zmmm512b64_er]),
        ]),
        Round(direction) => Immediate(
            float([EVEX_Vrndscaleps_zmm_k1z_zmmm512b32_imm8_sae, EVEX_Vrndscalepd_zmm_k1z_zmmm512b64_imm8_sae]),
            rounding(direction),
        ),
        Compare(predicate) => Opcode::Compare(
            float([EVEX_Vcmpps_kr_k1_zmm_zmmm512b32_imm8_sae, EVEX_Vcmppd_kr_k1_zmm_zmmm512b64_imm8_sae]),
            float_comparison(predicate),
        ),
        Scale => Plain(float([EVEX_Vscalefps_zmm_k1z_zmm_zmmm512b32_er, EVEX_Vscalefpd_zmm_k1z_zmm_zmmm512b64_er])),
        NonFinite => {
            Immediate(float([EVEX_Vfpclassps_kr_k1_zmmm512b32_imm8, EVEX_Vfpclasspd_kr_k1_zmmm512b64_imm8]), NONFINITE)
        }
        ToFloat => Plain(float([EVEX_Vcvtdq2ps_zmm_k1z_zmmm512b32_er, EVEX_Vcvtqq2pd_zmm_k1z_zmmm512b64_er])),
        ToInteger => Plain(float([EVEX_Vcvttps2dq_zmm_k1z_zmmm512b32_sae, EVEX_Vcvttpd2qq_zmm_k1z_zmmm512b64_sae])),
        And => Plain(EVEX_Vandpd_zmm_k1z_zmm_zmmm512b64),
        Or => Plain(EVEX_Vorpd_zmm_k1z_zmm_zmmm512b64),
        Xor => Plain(EVEX_Vxorpd_zmm_k1z_zmm_zmmm512b64),
        Blend => Ternary(|[a, b, c]| a & b | !a & c),
        XorAnd => Ternary(|[a, b, c]| a ^ (b & c)),
        IntegerAdd => Plain(integer([
            EVEX_Vpaddb_zmm_k1z_zmm_zmmm512,
            EVEX_Vpaddw_zmm_k1z_zmm_zmmm512,
            EVEX_Vpaddd_zmm_k1z_zmm_zmmm512b32,
            EVEX_Vpaddq_zmm_k1z_zmm_zmmm512b64,
        ])),
        IntegerSubtract => Plain(integer([
            EVEX_Vpsubb_zmm_k1z_zmm_zmmm512,
            EVEX_Vpsubw_zmm_k1z_zmm_zmmm512,
            EVEX_Vpsubd_zmm_k1z_zmm_zmmm512b32,
            EVEX_Vpsubq_zmm_k1z_zmm_zmmm512b64,
        ])),
        IntegerMultiply => Plain(integer([
            INVALID,
            EVEX_Vpmullw_zmm_k1z_zmm_zmmm512,
            EVEX_Vpmulld_zmm_k1z_zmm_zmmm512b32,
            EVEX_Vpmullq_zmm_k1z_zmm_zmmm512b64,
        ])),
        MultiplyHigh(Signed) => Plain(EVEX_Vpmulhw_zmm_k1z_zmm_zmmm512),
        MultiplyHigh(Unsigned) => Plain(EVEX_Vpmulhuw_zmm_k1z_zmm_zmmm512),
        MultiplyLowHalves => Plain(EVEX_Vpmuludq_zmm_k1z_zmm_zmmm512b64),
        SaturatingAdd(Signed) => Plain(small([EVEX_Vpaddsb_zmm_k1z_zmm_zmmm512, EVEX_Vpaddsw_zmm_k1z_zmm_zmmm512])),
        SaturatingAdd(Unsigned) => Plain(small([EVEX_Vpaddusb_zmm_k1z_zmm_zmmm512, EVEX_Vpaddusw_zmm_k1z_zmm_zmmm512])),
        SaturatingSubtract(Signed) => {
            Plain(small([EVEX_Vpsubsb_zmm_k1z_zmm_zmmm512, EVEX_Vpsubsw_zmm_k1z_zmm_zmmm512]))
        }
        SaturatingSubtract(Unsigned) => {
            Plain(small([EVEX_Vpsubusb_zmm_k1z_zmm_zmmm512, EVEX_Vpsubusw_zmm_k1z_zmm_zmmm512]))
        }
        IntegerLesser(Signed) => Plain(integer([
            EVEX_Vpminsb_zmm_k1z_zmm_zmmm512,
            EVEX_Vpminsw_zmm_k1z_zmm_zmmm512,
            EVEX_Vpminsd_zmm_k1z_zmm_zmmm512b32,
            EVEX_Vpminsq_zmm_k1z_zmm_zmmm512b64,
        ])),
        IntegerLesser(Unsigned) => Plain(integer([
            EVEX_Vpminub_zmm_k1z_zmm_zmmm512,
            EVEX_Vpminuw_zmm_k1z_zmm_zmmm512,
            EVEX_Vpminud_zmm_k1z_zmm_zmmm512b32,
            EVEX_Vpminuq_zmm_k1z_zmm_zmmm512b64,
        ])),
        IntegerGreater(Signed) => Plain(integer([
            EVEX_Vpmaxsb_zmm_k1z_zmm_zmmm512,
            EVEX_Vpmaxsw_zmm_k1z_zmm_zmmm512,
            EVEX_Vpmaxsd_zmm_k1z_zmm_zmmm512b32,
            EVEX_Vpmaxsq_zmm_k1z_zmm_zmmm512b64,
        ])),
        IntegerGreater(Unsigned) => Plain(integer([
            EVEX_Vpmaxub_zmm_k1z_zmm_zmmm512,
            EVEX_Vpmaxuw_zmm_k1z_zmm_zmmm512,
            EVEX_Vpmaxud_zmm_k1z_zmm_zmmm512b32,
            EVEX_Vpmaxuq_zmm_k1z_zmm_zmmm512b64,
        ])),
        ShiftLeft(count) => Immediate(
            integer([
                INVALID,
                EVEX_Vpsllw_zmm_k1z_zmmm512_imm8,
                EVEX_Vpslld_zmm_k1z_zmmm512b32_imm8,
                EVEX_Vpsllq_zmm_k1z_zmmm512b64_imm8,
            ]),
            count,
        ),
        ShiftRight(count) => Immediate(
            integer([
                INVALID,
                EVEX_Vpsrlw_zmm_k1z_zmmm512_imm8,
                EVEX_Vpsrld_zmm_k1z_zmmm512b32_imm8,
                EVEX_Vpsrlq_zmm_k1z_zmmm512b64_imm8,
            ]),
            count,
        ),
        ShiftRightSigned(count) => Immediate(
            integer([
                INVALID,
                EVEX_Vpsraw_zmm_k1z_zmmm512_imm8,
                EVEX_Vpsrad_zmm_k1z_zmmm512b32_imm8,
                EVEX_Vpsraq_zmm_k1z_zmmm512b64_imm8,
            ]),
            count,
        ),
        ShiftLeftBy => Plain(integer([
            INVALID,
            EVEX_Vpsllvw_zmm_k1z_zmm_zmmm512,
            EVEX_Vpsllvd_zmm_k1z_zmm_zmmm512b32,
            EVEX_Vpsllvq_zmm_k1z_zmm_zmmm512b64,
        ])),
        ShiftRightBy(Unsigned) => Plain(integer([
            INVALID,
            EVEX_Vpsrlvw_zmm_k1z_zmm_zmmm512,
            EVEX_Vpsrlvd_zmm_k1z_zmm_zmmm512b32,
            EVEX_Vpsrlvq_zmm_k1z_zmm_zmmm512b64,
        ])),
        ShiftRightBy(Signed) => Plain(integer([
            INVALID,
            EVEX_Vpsravw_zmm_k1z_zmm_zmmm512,
            EVEX_Vpsravd_zmm_k1z_zmm_zmmm512b32,
            EVEX_Vpsravq_zmm_k1z_zmm_zmmm512b64,
        ])),
        IntegerCompare(Signed, predicate) => Opcode::Compare(
            integer([
                EVEX_Vpcmpb_kr_k1_zmm_zmmm512_imm8,
                EVEX_Vpcmpw_kr_k1_zmm_zmmm512_imm8,
                EVEX_Vpcmpd_kr_k1_zmm_zmmm512b32_imm8,
                EVEX_Vpcmpq_kr_k1_zmm_zmmm512b64_imm8,
            ]),
            integer_comparison(predicate),
        ),
        IntegerCompare(Unsigned, predicate) => Opcode::Compare(
            integer([
                EVEX_Vpcmpub_kr_k1_zmm_zmmm512_imm8,
                EVEX_Vpcmpuw_kr_k1_zmm_zmmm512_imm8,
                EVEX_Vpcmpud_kr_k1_zmm_zmmm512b32_imm8,
                EVEX_Vpcmpuq_kr_k1_zmm_zmmm512b64_imm8,
            ]),
            integer_comparison(predicate),
        ),
        TestBit => Plain(integer([
            EVEX_Vptestmb_kr_k1_zmm_zmmm512,
            EVEX_Vptestmw_kr_k1_zmm_zmmm512,
            EVEX_Vptestmd_kr_k1_zmm_zmmm512b32,
            EVEX_Vptestmq_kr_k1_zmm_zmmm512b64,
        ])),
        Select => Masked(
            integer([
                EVEX_Vpblendmb_zmm_k1z_zmm_zmmm512,
                EVEX_Vpblendmw_zmm_k1z_zmm_zmmm512,
                EVEX_Vpblendmd_zmm_k1z_zmm_zmmm512b32,
                EVEX_Vpblendmq_zmm_k1z_zmm_zmmm512b64,
            ]),
            false,
        ),
        _ => unreachable!("{primitive:?} is not one instruction"),
    }
}
