//! The instruction sets, and which of them this CPU has.

use std::fmt;

use crate::codegen::Target;
use crate::neon::Neon;
use crate::x86::{Avx2, Avx512, X86};

use crate::pages;

/// A way to run a plan. All give the same bits and verdicts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Isa {
    /// x86-64 with AVX-512 F, DQ, BW and VL.
    Avx512,
    /// x86-64 with AVX2, FMA and F16C.
    Avx2,
    /// AArch64.
    Neon,
    /// The reference interpreter, which runs anywhere and is far slower.
    Interpreter,
}

impl Isa {
    /// All of them, the faster first.
    pub const ALL: [Isa; 4] = [Isa::Avx512, Isa::Avx2, Isa::Neon, Isa::Interpreter];

    /// The fastest that this CPU has, or the interpreter if the system denies this process executable memory.
    ///
    /// A process can lose that right at any time, so each call asks the system, which takes some microseconds.
    pub fn best() -> Self {
        if pages::are_denied() { Self::Interpreter } else { Self::best_of_cpu() }
    }

    pub(crate) fn best_of_cpu() -> Self {
        Self::available().next().unwrap_or(Self::Interpreter)
    }

    /// Those that this CPU has, the faster first.
    pub fn available() -> impl Iterator<Item = Self> {
        Self::ALL.into_iter().filter(|isa| isa.is_available())
    }

    /// Whether this CPU has it.
    pub fn is_available(self) -> bool {
        #[cfg(target_arch = "x86_64")]
        use std::arch::is_x86_feature_detected as has;
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 => has!("avx512f") && has!("avx512dq") && has!("avx512bw") && has!("avx512vl"),
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => has!("avx2") && has!("fma") && has!("f16c"),
            Self::Neon => cfg!(all(target_arch = "aarch64", target_feature = "neon", target_endian = "little")),
            _ => self == Self::Interpreter,
        }
    }

    /// The size of a vector, unless it is the interpreter.
    #[inline]
    pub(crate) fn vector_bytes(self) -> Option<usize> {
        match self {
            Self::Avx512 => Some(X86::<Avx512>::BYTES),
            Self::Avx2 => Some(X86::<Avx2>::BYTES),
            Self::Neon => Some(Neon::BYTES),
            Self::Interpreter => None,
        }
    }

    /// How many vector registers generated code may use, unless it is the interpreter.
    pub(crate) fn vector_registers(self) -> Option<usize> {
        let [vectors, _masks] = match self {
            Self::Avx512 => X86::<Avx512>::REGISTERS,
            Self::Avx2 => X86::<Avx2>::REGISTERS,
            Self::Neon => Neon::REGISTERS,
            Self::Interpreter => return None,
        };
        Some(vectors.into())
    }

    /// Its name in lower case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Avx512 => "avx512",
            Self::Avx2 => "avx2",
            Self::Neon => "neon",
            Self::Interpreter => "interpreter",
        }
    }
}

impl fmt::Display for Isa {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}
