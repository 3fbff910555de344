//! What differs between the vector extensions.

use iced_x86::Code;
use surestep_pointwise::primitive::{Primitive, Width};

use super::X86;
use super::operand::Operand;
use crate::codegen::{Body, Picks, Virtual};

/// The first few items are those of a [`Target`](crate::codegen::Target).
pub(crate) trait Extension: Sized {
    const BYTES: usize;
    const COPIES: usize;
    const REGISTERS: [u8; 2];
    const FINEST_SHUFFLE: Width;

    /// Whether it has an optional primitive.
    fn has(primitive: Primitive, width: Width) -> bool;
    /// Appends a primitive that keeps the width, unless it is one of the shared [`sequences`](super::sequences).
    fn select(body: &mut Body<X86<Self>>, primitive: Primitive, width: Width, operands: [Virtual; 3]) -> Virtual;
    /// Appends a shuffle that moves lanes between blocks, and is no finer than [`FINEST_SHUFFLE`](Self::FINEST_SHUFFLE).
    fn shuffle(body: &mut Body<X86<Self>>, sources: [Virtual; 2], picks: &Picks) -> Virtual;
    /// Clears the zero flag if a mask has any of its first `lanes` set, and otherwise sets it.
    fn test(x86: &mut X86<Self>, mask: Operand, width: Width, lanes: usize);

    /// The encoding of an instruction that both have, given that of AVX2 and then that of AVX-512.
    #[inline(always)]
    fn either(codes: [Code; 2]) -> Code {
        codes[Self::BYTES / 64]
    }
}
