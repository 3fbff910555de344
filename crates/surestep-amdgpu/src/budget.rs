//! How many registers code needs, and what that costs in occupancy.

use crate::CompileError;
use crate::frame::RESERVED_PAIRS;
use crate::isa::Use;
use crate::lower::Code;

const VECTOR_REGISTERS: u32 = 256;
const SCALAR_REGISTERS: u32 = 102;
/// VCC, the XNACK mask and the flat scratch base, which are allocated after the numbered scalar registers.
pub(crate) const SPECIAL_SCALAR_REGISTERS: u32 = 6;
const MAX_OCCUPANCY: u32 = 8;
/// The most scalar registers that allow [`MAX_OCCUPANCY`]. Any more cost one wavefront.
const ROOMY_SCALAR_REGISTERS: u32 = 100 - SPECIAL_SCALAR_REGISTERS;
/// The wavefronts of a SIMD share 64 blocks of 8 vector registers.
const VECTOR_BLOCKS: u32 = 64;
const BLOCK: u32 = 8;

/// Registers of each file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Registers {
    /// Vector registers (VGPRs).
    pub vector: u32,
    /// Numbered scalar registers (SGPRs), so without VCC and the like.
    pub scalar: u32,
}

impl Registers {
    pub(crate) fn from_pairs([vector, scalar]: [u32; 2]) -> Self {
        Self { vector: 2 * vector, scalar: 2 * scalar }
    }

    /// How many wavefronts a SIMD can hold with these registers, from 1 to 8.
    pub fn occupancy(self) -> u32 {
        let by_scalars = MAX_OCCUPANCY - u32::from(self.scalar > ROOMY_SCALAR_REGISTERS);
        (VECTOR_BLOCKS / self.vector.div_ceil(BLOCK).max(1)).clamp(1, by_scalars)
    }

    /// For each file, the most pairs that leave the occupancy as it is.
    pub(crate) fn free_pairs(self) -> [u32; 2] {
        let vector = (VECTOR_BLOCKS / self.occupancy() * BLOCK).min(VECTOR_REGISTERS);
        let scalar = if self.occupancy() == MAX_OCCUPANCY { ROOMY_SCALAR_REGISTERS } else { SCALAR_REGISTERS };
        [vector / 2, scalar / 2]
    }

    /// What a pass needs for one element, where there is only one order.
    pub(crate) fn for_one_element(code: &Code) -> Self {
        let mut left: Vec<_> = code.mentions.iter().map(|mentions| mentions.once + mentions.per_element).collect();
        let (mut is_taken, mut live, mut peak) = (vec![false; left.len()], RESERVED_PAIRS, RESERVED_PAIRS);
        for instruction in &code.instructions {
            instruction.for_each_use(|register, usage| {
                let (file, pair) = (register.file as usize, register.pair as usize);
                if usage == Use::Take {
                    live[file] += u32::from(!std::mem::replace(&mut is_taken[pair], true));
                    peak[file] = peak[file].max(live[file]);
                } else {
                    left[pair] -= 1;
                    live[file] -= u32::from(left[pair] == 0);
                }
            });
        }
        Self::from_pairs(peak)
    }

    pub(crate) fn max(self, other: Self) -> Self {
        Self { vector: self.vector.max(other.vector), scalar: self.scalar.max(other.scalar) }
    }

    pub(crate) fn check(self) -> Result<Self, CompileError> {
        if self.vector > VECTOR_REGISTERS {
            return Err(CompileError::VectorRegisters { needed: self.vector, available: VECTOR_REGISTERS });
        }
        if self.scalar > SCALAR_REGISTERS {
            return Err(CompileError::ScalarRegisters { needed: self.scalar, available: SCALAR_REGISTERS });
        }
        Ok(self)
    }
}
