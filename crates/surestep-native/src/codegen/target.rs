//! What an instruction set adds to the shared loop builder.

use surestep_pointwise::primitive::{Features, Primitive};
use surestep_pointwise::{Part, Storage};

use super::{Body, Virtual};
use crate::CompileError;

/// A register file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    Vector,
    Mask,
}

/// The register numbered `index` among those of its class that the allocator may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Register {
    pub(crate) class: Class,
    pub(crate) index: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Array {
    /// The word of the frame that holds its address.
    pub(crate) word: u32,
    pub(crate) storage: Storage,
    /// The elements that one access takes: a vector, or one.
    pub(crate) lanes: u8,
}

impl Array {
    /// The bytes that one access takes.
    pub(crate) fn bytes(self) -> u32 {
        u32::from(self.lanes) * self.storage.width().min(8) as u32
    }

    /// The accesses that one vector of elements takes.
    pub(crate) fn accesses(self) -> u8 {
        if self.storage == Storage::Complex128 { 2 } else { 1 }
    }
}

/// Offsets are in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Address {
    /// [`Target::COPIES`] equal words among the constants.
    Constant(u32),
    /// [`Target::COPIES`] equal words in the frame.
    Uniform(u32),
    /// A whole register among the constants.
    Table(u32),
    /// A whole register in the frame.
    Spill(u32),
    /// One of this iteration's vectors of an array, with an element in each lane. A load widens them as the dataflow
    /// expects. Only a mask is stored so, as bytes of 0 or 1.
    Elements { array: Array, vector: u8 },
    /// The same bytes as they are, at the low end of a register. Of a complex array, `vector` counts accesses.
    Packed { array: Array, vector: u8 },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Location {
    Register(Register),
    Memory(Address),
}

#[derive(Debug)]
pub(crate) struct Output {
    pub(crate) code: Vec<u8>,
    /// The same as assembly, a line each, if that was asked for.
    pub(crate) listing: Vec<String>,
}

/// An assembler for one instruction set.
pub(crate) trait Target: Sized {
    type Opcode: Copy;

    /// The words in a vector.
    const LANES: usize;
    /// How many times a constant must be repeated in memory to be loaded as a vector.
    const COPIES: usize;
    /// The registers of each [`Class`]. Without mask registers, a mask is a vector of all ones or zeros in each lane.
    const REGISTERS: [u8; 2];
    const FEATURES: Features;

    /// Appends the instructions for a primitive, and gives its result.
    fn select(body: &mut Body<Self>, primitive: Primitive, operands: [Virtual; 3]) -> Virtual;
    /// Appends instructions that round numbers to float32, and pack those or their high halves for a store.
    fn pack(body: &mut Body<Self>, numbers: Virtual, high_halves: bool) -> Virtual;
    /// Appends instructions that take one part of each complex number in two vectors.
    fn unzip(body: &mut Body<Self>, halves: [Virtual; 2], part: Part) -> Virtual;
    /// Appends instructions that make two vectors of complex numbers from their parts.
    fn zip(body: &mut Body<Self>, parts: [Virtual; 2]) -> [Virtual; 2];

    /// Starts the function. With a `stride` of one, only the first lane counts.
    fn enter(arrays: &[Array], stride: usize, steps: usize, with_listing: bool) -> Self;
    /// Marks the top of the loop.
    fn begin_loop(&mut self);
    /// If the opcode is tied, `result` is one of its tied operands.
    fn compute(&mut self, opcode: Self::Opcode, result: Register, operands: &[Location]);
    fn load(&mut self, result: Register, source: Location);
    fn store(&mut self, address: Address, value: Register, streaming: bool);
    /// Asks for the cache line `ahead` bytes past `address`, which need not exist.
    fn prefetch(&mut self, address: Address, ahead: u32);
    /// Returns from the function if any lane of the mask is set. A loop does this at most once.
    fn leave_if_any(&mut self, mask: Register);
    /// Ends the loop and the function.
    fn finish(self, streamed: bool) -> Result<Output, CompileError>;
}
