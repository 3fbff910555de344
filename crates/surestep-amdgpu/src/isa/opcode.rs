//! The instructions in use, each in one encoding.

use surestep_pointwise::primitive::Width;

/// The part of the processor that runs an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unit {
    Vector,
    /// The part of the vector unit that approximates reciprocals.
    Transcendental,
    Scalar,
    VectorMemory,
    ScalarMemory,
    Control,
}

impl Unit {
    pub(crate) fn is_vector_arithmetic(self) -> bool {
        matches!(self, Self::Vector | Self::Transcendental)
    }

    pub(crate) fn is_memory(self) -> bool {
        matches!(self, Self::VectorMemory | Self::ScalarMemory)
    }
}

/// What an instruction does with the scalar condition code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Condition {
    Ignores,
    Reads,
    Writes,
    Updates,
}

pub(crate) struct Description {
    pub(crate) mnemonic: &'static str,
    pub(crate) unit: Unit,
    /// How many of the leading operands are written.
    pub(crate) results: usize,
    pub(crate) condition: Condition,
}

macro_rules! opcodes {
    ($($name:ident $mnemonic:literal $unit:ident $results:literal $condition:ident,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Opcode { $($name),* }

        const DESCRIPTIONS: &[Description] = &[$(
            Description { mnemonic: $mnemonic, unit: Unit::$unit, results: $results, condition: Condition::$condition }
        ),*];
    };
}

// In the `_e32` encoding the first source may be anything, and the second is a vector register. In the others any
// source may be a register or an inline constant, and only one scalar register may be read.
opcodes! {
    AddF64 "v_add_f64" Vector 1 Ignores,
    MulF64 "v_mul_f64" Vector 1 Ignores,
    FmaF64 "v_fma_f64" Vector 1 Ignores,
    LdexpF64 "v_ldexp_f64" Vector 1 Ignores,
    DivScale "v_div_scale_f64" Vector 2 Ignores,
    DivFmas "v_div_fmas_f64" Vector 1 Ignores,
    DivFixup "v_div_fixup_f64" Vector 1 Ignores,
    Rcp "v_rcp_f64_e32" Transcendental 1 Ignores,
    Rsq "v_rsq_f64_e32" Transcendental 1 Ignores,
    RoundEven "v_rndne_f64_e64" Vector 1 Ignores,
    Floor "v_floor_f64_e64" Vector 1 Ignores,
    Ceil "v_ceil_f64_e64" Vector 1 Ignores,
    Trunc "v_trunc_f64_e64" Vector 1 Ignores,
    ToI32 "v_cvt_i32_f64_e64" Vector 1 Ignores,
    LessF64 "v_cmp_lt_f64_e64" Vector 1 Ignores,
    LessEqualF64 "v_cmp_le_f64_e64" Vector 1 Ignores,
    EqualF64 "v_cmp_eq_f64_e64" Vector 1 Ignores,
    Class "v_cmp_class_f64_e64" Vector 1 Ignores,

    AddF32 "v_add_f32_e64" Vector 1 Ignores,
    MulF32 "v_mul_f32_e64" Vector 1 Ignores,
    FmaF32 "v_fma_f32" Vector 1 Ignores,
    LdexpF32 "v_ldexp_f32" Vector 1 Ignores,
    DivScaleF32 "v_div_scale_f32" Vector 2 Ignores,
    DivFmasF32 "v_div_fmas_f32" Vector 1 Ignores,
    DivFixupF32 "v_div_fixup_f32" Vector 1 Ignores,
    RcpF32 "v_rcp_f32_e32" Transcendental 1 Ignores,
    RoundEvenF32 "v_rndne_f32_e64" Vector 1 Ignores,
    FloorF32 "v_floor_f32_e64" Vector 1 Ignores,
    CeilF32 "v_ceil_f32_e64" Vector 1 Ignores,
    TruncF32 "v_trunc_f32_e64" Vector 1 Ignores,
    F32ToI32 "v_cvt_i32_f32_e64" Vector 1 Ignores,
    LessF32 "v_cmp_lt_f32_e64" Vector 1 Ignores,
    LessEqualF32 "v_cmp_le_f32_e64" Vector 1 Ignores,
    EqualF32 "v_cmp_eq_f32_e64" Vector 1 Ignores,
    ClassF32 "v_cmp_class_f32_e64" Vector 1 Ignores,
    SqrtF32 "v_sqrt_f32_e32" Transcendental 1 Ignores,
    F32ToF64 "v_cvt_f64_f32_e64" Vector 1 Ignores,
    F64ToF32 "v_cvt_f32_f64_e64" Vector 1 Ignores,
    I32ToF32 "v_cvt_f32_i32_e64" Vector 1 Ignores,

    LessSigned32 "v_cmp_lt_i32_e64" Vector 1 Ignores,
    LessSigned64 "v_cmp_lt_i64_e64" Vector 1 Ignores,
    NotEqual32 "v_cmp_ne_u32_e64" Vector 1 Ignores,
    Select32 "v_cndmask_b32_e64" Vector 1 Ignores,
    Move32 "v_mov_b32_e32" Vector 1 Ignores,
    Move64 "v_mov_b64_e32" Vector 1 Ignores,
    And32 "v_and_b32_e32" Vector 1 Ignores,
    Or32 "v_or_b32_e32" Vector 1 Ignores,
    Xor32 "v_xor_b32_e32" Vector 1 Ignores,
    Blend32 "v_bfi_b32" Vector 1 Ignores,
    Add32 "v_add_u32_e32" Vector 1 Ignores,
    Sub32 "v_sub_u32_e32" Vector 1 Ignores,
    Min32 "v_min_u32_e32" Vector 1 Ignores,
    ShiftLeft32 "v_lshlrev_b32_e32" Vector 1 Ignores,
    ShiftRight32 "v_lshrrev_b32_e32" Vector 1 Ignores,
    ShiftLeft64 "v_lshlrev_b64" Vector 1 Ignores,
    ShiftRight64 "v_lshrrev_b64" Vector 1 Ignores,
    ShiftRightSigned32 "v_ashrrev_i32_e32" Vector 1 Ignores,
    ShiftRightSigned64 "v_ashrrev_i64" Vector 1 Ignores,
    MulLow32 "v_mul_lo_u32" Vector 1 Ignores,
    MulHigh32 "v_mul_hi_u32" Vector 1 Ignores,
    ShiftAdd64 "v_lshl_add_u64" Vector 1 Ignores,

    ScalarMove32 "s_mov_b32" Scalar 1 Ignores,
    ScalarMove64 "s_mov_b64" Scalar 1 Ignores,
    ScalarAnd "s_and_b64" Scalar 1 Writes,
    ScalarAndNot "s_andn2_b64" Scalar 1 Writes,
    ScalarOr "s_or_b64" Scalar 1 Writes,
    ScalarOrNot "s_orn2_b64" Scalar 1 Writes,
    ScalarNot "s_not_b64" Scalar 1 Writes,
    ScalarAdd "s_add_u32" Scalar 1 Writes,
    ScalarAddCarry "s_addc_u32" Scalar 1 Updates,
    ScalarMul "s_mul_i32" Scalar 1 Ignores,
    ScalarMulHigh "s_mul_hi_u32" Scalar 1 Ignores,
    ScalarShiftLeft32 "s_lshl_b32" Scalar 1 Writes,
    ScalarShiftLeft64 "s_lshl_b64" Scalar 1 Writes,
    ScalarNotEqual32 "s_cmp_lg_u32" Scalar 0 Writes,
    ScalarNotEqual64 "s_cmp_lg_u64" Scalar 0 Writes,
    ScalarSelect "s_cselect_b32" Scalar 1 Reads,

    LoadArgument "s_load_dwordx2" ScalarMemory 1 Ignores,
    Load64 "global_load_dwordx2" VectorMemory 1 Ignores,
    Load32 "global_load_dword" VectorMemory 1 Ignores,
    Load8 "global_load_ubyte" VectorMemory 1 Ignores,
    Store64 "global_store_dwordx2" VectorMemory 0 Ignores,
    Store32 "global_store_dword" VectorMemory 0 Ignores,
    Store8 "global_store_byte" VectorMemory 0 Ignores,

    BranchIf "s_cbranch_scc1" Control 0 Reads,
    End "s_endpgm" Control 0 Ignores,
    Label "label" Control 0 Ignores,
    // Only carries a lock operation.
    Marker "marker" Control 0 Ignores,
}

impl Opcode {
    pub(crate) fn description(self) -> &'static Description {
        &DESCRIPTIONS[self as usize]
    }

    /// For floats of this width: a binary64 instruction itself, or its twin for binary32.
    pub(crate) fn at(self, width: Width) -> Self {
        match self {
            _ if width == Width::Bits64 => self,
            Self::AddF64 => Self::AddF32,
            Self::MulF64 => Self::MulF32,
            Self::FmaF64 => Self::FmaF32,
            Self::LdexpF64 => Self::LdexpF32,
            Self::DivScale => Self::DivScaleF32,
            Self::DivFmas => Self::DivFmasF32,
            Self::DivFixup => Self::DivFixupF32,
            Self::Rcp => Self::RcpF32,
            Self::RoundEven => Self::RoundEvenF32,
            Self::Floor => Self::FloorF32,
            Self::Ceil => Self::CeilF32,
            Self::Trunc => Self::TruncF32,
            Self::ToI32 => Self::F32ToI32,
            Self::LessF64 => Self::LessF32,
            Self::LessEqualF64 => Self::LessEqualF32,
            Self::EqualF64 => Self::EqualF32,
            Self::Class => Self::ClassF32,
            _ => self,
        }
    }

    pub(crate) fn unit(self) -> Unit {
        self.description().unit
    }
}
