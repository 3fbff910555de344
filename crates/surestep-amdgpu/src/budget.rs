//! How many registers code can need, and so how many elements a lane can take.

use crate::CompileError;
use crate::frame::RESERVED_PAIRS;
use crate::isa::{File, Home, Register};
use crate::lower::Code;

const VECTOR_REGISTERS: u32 = 256;
const SCALAR_REGISTERS: u32 = 102;
/// VCC, the XNACK mask and the flat scratch base, which are allocated after the numbered scalar registers.
pub(crate) const SPECIAL_SCALAR_REGISTERS: u32 = 6;
const MAX_OCCUPANCY: u32 = 8;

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
        let by_scalars = MAX_OCCUPANCY - u32::from(self.scalar.saturating_add(SPECIAL_SCALAR_REGISTERS) > 100);
        (64 / self.vector.div_ceil(8).max(1)).clamp(1, by_scalars)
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

/// A bound on the registers of one pass that holds for every interleaving of its elements.
pub(crate) struct Demand {
    /// For each section, the most pairs live at once, by file: those shared, and those of one element.
    peaks: Vec<[[u32; 2]; 2]>,
}

impl Demand {
    /// Takes and frees registers at the same points as the [`Allocator`](crate::observe::Allocator).
    pub(crate) fn of(code: &Code) -> Self {
        let mut left: Vec<_> = code.mentions.iter().map(|mentions| mentions.once + mentions.per_element).collect();
        let mut taken = vec![false; left.len()];
        let mut live = [[0_u32; 2]; 2];
        let is_virtual = |register: &Register| register.home != Home::Machine;
        let place = |register: Register| (register.file as usize, usize::from(register.home == Home::Element));
        let peaks = code.sections.iter().map(|section| {
            let mut peak = live;
            for instruction in &code.instructions[section.range.clone()] {
                let mut release = |register: Register, live: &mut [[u32; 2]; 2]| {
                    let ((file, home), left) = (place(register), &mut left[register.pair as usize]);
                    *left -= 1;
                    live[file][home] -= u32::from(*left == 0);
                };
                let early = if instruction.may_overwrite_sources() { usize::MAX } else { 0 };
                let sources = || instruction.sources().filter(is_virtual);
                sources().take(early).for_each(|source| release(source, &mut live));
                for result in instruction.results().filter(is_virtual) {
                    let (file, home) = place(result);
                    live[file][home] += u32::from(!std::mem::replace(&mut taken[result.pair as usize], true));
                    peak[file][home] = peak[file][home].max(live[file][home]);
                }
                let late = sources().skip(early).chain(instruction.results().filter(is_virtual));
                late.for_each(|register| release(register, &mut live));
            }
            peak
        });
        Self { peaks: peaks.collect() }
    }

    pub(crate) fn registers(&self, elements: u32) -> Registers {
        Registers::from_pairs([File::Vector, File::Scalar].map(|file| {
            let needs = self.peaks.iter().map(|peak| peak[file as usize]).map(|[shared, own]| shared + elements * own);
            RESERVED_PAIRS[file as usize] + needs.max().unwrap_or(0)
        }))
    }
}
