//! The primitives that are one instruction in AVX2.

use iced_x86::Code;
use iced_x86::Code::*;
use surestep_pointwise::primitive::Primitive::*;
use surestep_pointwise::primitive::Sign::*;
use surestep_pointwise::primitive::{Primitive, Width};

use crate::x86::opcode::Opcode::{self, Fused, Immediate, Plain};
use crate::x86::opcode::{float_comparison, rounding};

/// Its code is `INVALID` at a width that has none.
#[inline(always)]
pub(super) fn opcode(primitive: Primitive, width: Width) -> Opcode {
    let integer = |codes: [Code; 4]| codes[width as usize];
    let small = |codes: [Code; 2]| codes[usize::from(width == Width::Bits16)];
    let float = |codes: [Code; 2]| codes[usize::from(width == Width::Bits64)];
    match primitive {
        Add => Plain(float([VEX_Vaddps_ymm_ymm_ymmm256, VEX_Vaddpd_ymm_ymm_ymmm256])),
        Subtract => Plain(float([VEX_Vsubps_ymm_ymm_ymmm256, VEX_Vsubpd_ymm_ymm_ymmm256])),
        Multiply => Plain(float([VEX_Vmulps_ymm_ymm_ymmm256, VEX_Vmulpd_ymm_ymm_ymmm256])),
        Divide => Plain(float([VEX_Vdivps_ymm_ymm_ymmm256, VEX_Vdivpd_ymm_ymm_ymmm256])),
        Sqrt => Plain(float([VEX_Vsqrtps_ymm_ymmm256, VEX_Vsqrtpd_ymm_ymmm256])),
        Lesser => Plain(float([VEX_Vminps_ymm_ymm_ymmm256, VEX_Vminpd_ymm_ymm_ymmm256])),
        Greater => Plain(float([VEX_Vmaxps_ymm_ymm_ymmm256, VEX_Vmaxpd_ymm_ymm_ymmm256])),
        MultiplyAdd => Fused([
            float([VEX_Vfmadd132ps_ymm_ymm_ymmm256, VEX_Vfmadd132pd_ymm_ymm_ymmm256]),
            float([VEX_Vfmadd213ps_ymm_ymm_ymmm256, VEX_Vfmadd213pd_ymm_ymm_ymmm256]),
            float([VEX_Vfmadd231ps_ymm_ymm_ymmm256, VEX_Vfmadd231pd_ymm_ymm_ymmm256]),
        ]),
        MultiplySubtract => Fused([
            float([VEX_Vfmsub132ps_ymm_ymm_ymmm256, VEX_Vfmsub132pd_ymm_ymm_ymmm256]),
            float([VEX_Vfmsub213ps_ymm_ymm_ymmm256, VEX_Vfmsub213pd_ymm_ymm_ymmm256]),
            float([VEX_Vfmsub231ps_ymm_ymm_ymmm256, VEX_Vfmsub231pd_ymm_ymm_ymmm256]),
        ]),
        NegatedMultiplyAdd => Fused([
            float([VEX_Vfnmadd132ps_ymm_ymm_ymmm256, VEX_Vfnmadd132pd_ymm_ymm_ymmm256]),
            float([VEX_Vfnmadd213ps_ymm_ymm_ymmm256, VEX_Vfnmadd213pd_ymm_ymm_ymmm256]),
            float([VEX_Vfnmadd231ps_ymm_ymm_ymmm256, VEX_Vfnmadd231pd_ymm_ymm_ymmm256]),
        ]),
        Round(direction) => {
            Immediate(float([VEX_Vroundps_ymm_ymmm256_imm8, VEX_Vroundpd_ymm_ymmm256_imm8]), rounding(direction))
        }
        Compare(predicate) => Opcode::Compare(
            float([VEX_Vcmpps_ymm_ymm_ymmm256_imm8, VEX_Vcmppd_ymm_ymm_ymmm256_imm8]),
            float_comparison(predicate),
        ),
        ToFloat => Plain(float([VEX_Vcvtdq2ps_ymm_ymmm256, INVALID])),
        ToInteger => Plain(float([VEX_Vcvttps2dq_ymm_ymmm256, INVALID])),
        And | Both => Plain(VEX_Vandpd_ymm_ymm_ymmm256),
        Or | Either => Plain(VEX_Vorpd_ymm_ymm_ymmm256),
        Xor => Plain(VEX_Vxorpd_ymm_ymm_ymmm256),
        IntegerAdd => Plain(integer([
            VEX_Vpaddb_ymm_ymm_ymmm256,
            VEX_Vpaddw_ymm_ymm_ymmm256,
            VEX_Vpaddd_ymm_ymm_ymmm256,
            VEX_Vpaddq_ymm_ymm_ymmm256,
        ])),
        IntegerSubtract => Plain(integer([
            VEX_Vpsubb_ymm_ymm_ymmm256,
            VEX_Vpsubw_ymm_ymm_ymmm256,
            VEX_Vpsubd_ymm_ymm_ymmm256,
            VEX_Vpsubq_ymm_ymm_ymmm256,
        ])),
        IntegerMultiply => Plain(integer([INVALID, VEX_Vpmullw_ymm_ymm_ymmm256, VEX_Vpmulld_ymm_ymm_ymmm256, INVALID])),
        MultiplyHigh(Signed) => Plain(VEX_Vpmulhw_ymm_ymm_ymmm256),
        MultiplyHigh(Unsigned) => Plain(VEX_Vpmulhuw_ymm_ymm_ymmm256),
        MultiplyLowHalves => Plain(VEX_Vpmuludq_ymm_ymm_ymmm256),
        SaturatingAdd(Signed) => Plain(small([VEX_Vpaddsb_ymm_ymm_ymmm256, VEX_Vpaddsw_ymm_ymm_ymmm256])),
        SaturatingAdd(Unsigned) => Plain(small([VEX_Vpaddusb_ymm_ymm_ymmm256, VEX_Vpaddusw_ymm_ymm_ymmm256])),
        SaturatingSubtract(Signed) => Plain(small([VEX_Vpsubsb_ymm_ymm_ymmm256, VEX_Vpsubsw_ymm_ymm_ymmm256])),
        SaturatingSubtract(Unsigned) => Plain(small([VEX_Vpsubusb_ymm_ymm_ymmm256, VEX_Vpsubusw_ymm_ymm_ymmm256])),
        IntegerLesser(Signed) => Plain(integer([
            VEX_Vpminsb_ymm_ymm_ymmm256,
            VEX_Vpminsw_ymm_ymm_ymmm256,
            VEX_Vpminsd_ymm_ymm_ymmm256,
            INVALID,
        ])),
        IntegerLesser(Unsigned) => Plain(integer([
            VEX_Vpminub_ymm_ymm_ymmm256,
            VEX_Vpminuw_ymm_ymm_ymmm256,
            VEX_Vpminud_ymm_ymm_ymmm256,
            INVALID,
        ])),
        IntegerGreater(Signed) => Plain(integer([
            VEX_Vpmaxsb_ymm_ymm_ymmm256,
            VEX_Vpmaxsw_ymm_ymm_ymmm256,
            VEX_Vpmaxsd_ymm_ymm_ymmm256,
            INVALID,
        ])),
        IntegerGreater(Unsigned) => Plain(integer([
            VEX_Vpmaxub_ymm_ymm_ymmm256,
            VEX_Vpmaxuw_ymm_ymm_ymmm256,
            VEX_Vpmaxud_ymm_ymm_ymmm256,
            INVALID,
        ])),
        ShiftLeft(count) => Immediate(
            integer([INVALID, VEX_Vpsllw_ymm_ymm_imm8, VEX_Vpslld_ymm_ymm_imm8, VEX_Vpsllq_ymm_ymm_imm8]),
            count,
        ),
        ShiftRight(count) => Immediate(
            integer([INVALID, VEX_Vpsrlw_ymm_ymm_imm8, VEX_Vpsrld_ymm_ymm_imm8, VEX_Vpsrlq_ymm_ymm_imm8]),
            count,
        ),
        ShiftRightSigned(count) => {
            Immediate(integer([INVALID, VEX_Vpsraw_ymm_ymm_imm8, VEX_Vpsrad_ymm_ymm_imm8, INVALID]), count)
        }
        ShiftLeftBy => Plain(integer([INVALID, INVALID, VEX_Vpsllvd_ymm_ymm_ymmm256, VEX_Vpsllvq_ymm_ymm_ymmm256])),
        ShiftRightBy(Unsigned) => {
            Plain(integer([INVALID, INVALID, VEX_Vpsrlvd_ymm_ymm_ymmm256, VEX_Vpsrlvq_ymm_ymm_ymmm256]))
        }
        ShiftRightBy(Signed) => Plain(integer([INVALID, INVALID, VEX_Vpsravd_ymm_ymm_ymmm256, INVALID])),
        _ => unreachable!("{primitive:?} is not one instruction"),
    }
}
