//! The function around the loop, addressing, and operand order: all that AVX2 and AVX-512 share.

use std::marker::PhantomData;

use iced_x86::Register::{AL, AX, EAX, K1, R8, R9, R10, R11, R12, R13, R14, R15, RAX, RBP, RBX, RCX, RDI, RDX, RSI};
use iced_x86::{Code, Encoder, Formatter, Instruction, IntelFormatter};
use surestep_pointwise::primitive::{Features, Primitive};
use surestep_pointwise::{Part, Storage};

use super::opcode::{Opcode, comparison};
use super::operand::{Operand, bare, formatter, in_frame, low_part, numbered, set_operand};
use crate::CompileError;
use crate::codegen::{Address, Array, Body, Class, Location, Output, Register, Shape, Target, Virtual};

pub(super) type Machine = iced_x86::Register;

const CONSTANTS: Machine = RDI;
pub(super) const FRAME: Machine = RSI;
pub(super) const ELEMENT: Machine = RDX;
const END: Machine = RCX;
pub(super) const SCRATCH: Operand = Operand::Register(EAX);
/// For the addresses of the first arrays. Others pass through `R11`.
const POINTERS: [Machine; 9] = [R8, R9, R10, RBX, RBP, R12, R13, R14, R15];
/// The pointers from here on belong to the caller.
const FIRST_SAVED: usize = 3;

/// What differs between the vector extensions.
pub(crate) trait Extension: Sized {
    const LANES: usize;
    const COPIES: usize;
    const REGISTERS: [u8; 2];
    const HAS_SCALE: bool;
    const LOAD_UNIFORM: Code;
    /// The load and the store of 4 bytes, of 8, and so on up to a vector.
    const MOVES: &[[Code; 2]];
    /// The streaming stores of half a vector and of a whole one.
    const STREAMS: [Code; 2];
    /// The loads that fill each lane from 1, 2 and 4 bytes and zeros.
    const EXTENSIONS: [Code; 3];
    const FROM_FLOAT32: Code;
    const TO_FLOAT32: Code;
    /// Copies a mask to a general register, a bit a lane.
    const MASK_BITS: Code;
    /// Clears the zero flag if a mask has a lane set.
    const TEST: Code;

    fn select(body: &mut Body<X86<Self>>, primitive: Primitive, operands: [Virtual; 3]) -> Virtual;
    /// Packs the high 16 bits of each float32 in half a vector.
    fn high_halves(body: &mut Body<X86<Self>>, packed: Virtual) -> Virtual;
    fn unzip(body: &mut Body<X86<Self>>, halves: [Virtual; 2], part: Part) -> Virtual;
    fn zip(body: &mut Body<X86<Self>>, parts: [Virtual; 2]) -> [Virtual; 2];
    fn store_mask_as_bytes(x86: &mut X86<Self>, bytes: Operand, mask: Machine);
}

pub(crate) struct X86<E> {
    encoder: Encoder,
    len: usize,
    listing: Option<(IntelFormatter, Vec<String>)>,
    arrays: Vec<Array>,
    stride: usize,
    top: usize,
    /// The end of the branch that leaves the loop.
    exit_branch: Option<usize>,
    extension: PhantomData<E>,
}

impl<E: Extension> X86<E> {
    const BYTES: u32 = 8 * E::LANES as u32;

    pub(super) fn emit(&mut self, code: Code, operands: &[Operand]) {
        let mut instruction = bare(code);
        (0..).zip(operands).for_each(|(position, &operand)| set_operand(&mut instruction, position, operand));
        self.encode(&instruction);
    }

    fn encode(&mut self, instruction: &Instruction) {
        self.len += self.encoder.encode(instruction, self.len as u64).expect("operands suit their instruction");
        if let Some((formatter, lines)) = &mut self.listing {
            let mut line = String::from("    ");
            formatter.format(instruction, &mut line);
            lines.push(line);
        }
    }

    fn list(&mut self, line: &str) {
        self.listing.iter_mut().for_each(|(_, lines)| lines.push(line.to_owned()));
    }

    /// Emits a conditional branch with 32 bits of distance, which [`finish`](Target::finish) fills in, and gives its end.
    fn branch(&mut self, opcode: u8, line: &str) -> usize {
        [0x0f, opcode, 0, 0, 0, 0].into_iter().for_each(|byte| self.encoder.write_u8(byte));
        self.list(line);
        self.len += 6;
        self.len
    }

    #[inline(always)]
    fn machine(register: Register) -> Machine {
        if register.class == Class::Mask { numbered(K1, register) } else { low_part(register, Self::BYTES) }
    }

    /// Loads `bytes` into the low end of a vector, with zeros above.
    fn load_packed(&mut self, result: Register, source: Operand, bytes: u32) {
        let result = Operand::Register(low_part(result, bytes));
        if let Some(size) = bytes.ilog2().checked_sub(2) {
            return self.emit(E::MOVES[size as usize][0], &[result, source]);
        }
        self.emit(if bytes == 1 { Code::Movzx_r32_rm8 } else { Code::Movzx_r32_rm16 }, &[SCRATCH, source]);
        self.emit(E::MOVES[0][0], &[result, SCRATCH]);
    }

    fn store_packed(&mut self, destination: Operand, value: Register, bytes: u32, streaming: bool) {
        let value = Operand::Register(low_part(value, bytes));
        match bytes.ilog2().checked_sub(2) {
            _ if streaming => self.emit(E::STREAMS[usize::from(bytes == Self::BYTES)], &[destination, value]),
            Some(size) => self.emit(E::MOVES[size as usize][1], &[destination, value]),
            None => {
                self.emit(E::MOVES[0][1], &[SCRATCH, value]);
                let (code, part) = if bytes == 1 { (Code::Mov_rm8_r8, AL) } else { (Code::Mov_rm16_r16, AX) };
                self.emit(code, &[destination, Operand::Register(part)]);
            }
        }
    }

    /// Leaves the first lane of a mask in [`SCRATCH`] and the zero flag.
    fn first_lane(&mut self, mask: Register) {
        self.emit(E::MASK_BITS, &[SCRATCH, Operand::Register(Self::machine(mask))]);
        self.emit(Code::And_EAX_imm32, &[SCRATCH, Operand::Word(1)]);
    }

    #[inline(always)]
    fn operand(&mut self, location: Location, may_broadcast: bool) -> Operand {
        match location {
            Location::Register(register) => Operand::Register(Self::machine(register)),
            Location::Memory(address) => self.memory(address, may_broadcast && E::COPIES < E::LANES),
        }
    }

    fn memory(&mut self, address: Address, broadcast: bool) -> Operand {
        match address {
            Address::Constant(offset) => Operand::Memory { base: CONSTANTS, scale: 0, offset, broadcast },
            Address::Table(offset) => Operand::Memory { base: CONSTANTS, scale: 0, offset, broadcast: false },
            Address::Uniform(offset) => Operand::Memory { base: FRAME, scale: 0, offset, broadcast },
            Address::Spill(offset) => in_frame(offset),
            Address::Elements { array, vector } | Address::Packed { array, vector } => {
                let resident = self.arrays.iter().position(|&resident| resident == array);
                if resident.is_none() {
                    self.emit(Code::Mov_r64_rm64, &[Operand::Register(R11), in_frame(8 * array.word)]);
                }
                let (mut base, scale) = (resident.map_or(R11, |i| POINTERS[i]), array.storage.width().min(8) as u8);
                // There is no scale of 16.
                if array.storage == Storage::Complex128 {
                    let halfway = Operand::Memory { base, scale, offset: 0, broadcast: false };
                    self.emit(Code::Lea_r64_m, &[Operand::Register(R11), halfway]);
                    base = R11;
                }
                Operand::Memory { base, scale, offset: u32::from(vector) * array.bytes(), broadcast: false }
            }
        }
    }

    /// Emits `code result, operands..., immediate`, adding to what `instruction` has.
    #[inline(always)]
    fn vector(&mut self, mut instruction: Instruction, result: Register, operands: &[Location], immediate: Option<u8>) {
        set_operand(&mut instruction, 0, Operand::Register(Self::machine(result)));
        for (position, &location) in (1..).zip(operands) {
            set_operand(&mut instruction, position, self.operand(location, true));
        }
        if let Some(immediate) = immediate {
            set_operand(&mut instruction, operands.len() as u32 + 1, Operand::Byte(immediate));
        }
        self.encode(&instruction);
    }
}

impl<E: Extension> Target for X86<E> {
    type Opcode = Opcode;

    const LANES: usize = E::LANES;
    const COPIES: usize = E::COPIES;
    const REGISTERS: [u8; 2] = E::REGISTERS;
    const FEATURES: Features =
        Features { scale: E::HAS_SCALE, float32: true, cheap_select: E::REGISTERS[1] > 0, calls: true };

    #[inline(always)]
    fn select(body: &mut Body<Self>, primitive: Primitive, operands: [Virtual; 3]) -> Virtual {
        if primitive != Primitive::RoundF32 {
            return E::select(body, primitive, operands);
        }
        let packed = Self::pack(body, operands[0], false);
        body.compute(Opcode::Widening(E::FROM_FLOAT32), Shape::default(), false, &[packed])
    }

    fn pack(body: &mut Body<Self>, numbers: Virtual, high_halves: bool) -> Virtual {
        let packed = body.compute(Opcode::Narrowing(E::TO_FLOAT32), Shape::default(), false, &[numbers]);
        if high_halves { E::high_halves(body, packed) } else { packed }
    }

    fn unzip(body: &mut Body<Self>, halves: [Virtual; 2], part: Part) -> Virtual {
        E::unzip(body, halves, part)
    }

    fn zip(body: &mut Body<Self>, parts: [Virtual; 2]) -> [Virtual; 2] {
        E::zip(body, parts)
    }

    fn enter(arrays: &[Array], stride: usize, steps: usize, with_listing: bool) -> Self {
        let arrays = &arrays[..arrays.len().min(POINTERS.len())];
        let mut x86 = Self {
            encoder: Encoder::try_with_capacity(64, 10 * steps + 256).expect("64 is a valid width"),
            len: 0,
            listing: with_listing.then(|| (formatter(), vec![])),
            arrays: arrays.to_vec(),
            stride,
            top: 0,
            exit_branch: None,
            extension: PhantomData,
        };
        for (position, (array, pointer)) in arrays.iter().zip(POINTERS.map(Operand::Register)).enumerate() {
            if position >= FIRST_SAVED {
                x86.emit(Code::Push_r64, &[pointer]);
            }
            x86.emit(Code::Mov_r64_rm64, &[pointer, in_frame(8 * array.word)]);
        }
        x86
    }

    fn begin_loop(&mut self) {
        self.top = self.len;
        self.list("2:");
    }

    fn compute(&mut self, opcode: Opcode, result: Register, operands: &[Location]) {
        let in_memory = |position: usize| matches!(operands[position], Location::Memory(_));
        let mirrored = operands.len() == 2 && in_memory(0);
        // The operand that the result overwrites, then the other two with any in memory last.
        let tied_order = || {
            let tied = operands.iter().position(|&operand| operand == Location::Register(result)).unwrap_or(0);
            let (first, second) = [(1, 2), (0, 2), (0, 1)][tied];
            if in_memory(first) { [tied, second, first] } else { [tied, first, second] }
        };
        let in_order: &[Location] = if mirrored { &[operands[1], operands[0]] } else { operands };
        match opcode {
            Opcode::Plain(code) => self.vector(bare(code), result, in_order, None),
            Opcode::Immediate(code, immediate) => self.vector(bare(code), result, operands, Some(immediate)),
            Opcode::Tied(code) => self.vector(bare(code), result, &operands[1..], None),
            Opcode::Narrowing(code) => {
                let half = Operand::Register(low_part(result, Self::BYTES / 2));
                let whole = self.operand(operands[0], false);
                self.emit(code, &[half, whole]);
            }
            Opcode::Widening(code) => {
                let Location::Register(packed) = operands[0] else { unreachable!("its shape asks for a register") };
                self.emit(code, &[Self::machine(result), low_part(packed, Self::BYTES / 2)].map(Operand::Register));
            }
            Opcode::Compare(code, predicate) => {
                self.vector(bare(code), result, in_order, Some(comparison(predicate, mirrored)))
            }
            Opcode::Fused([addend_second, addend_third, addend_first]) => {
                let order = tied_order();
                let code = if order[0] == 2 {
                    addend_first
                } else if order[1] == 2 {
                    addend_second
                } else {
                    addend_third
                };
                self.vector(bare(code), result, &[operands[order[1]], operands[order[2]]], None)
            }
            Opcode::Ternary(function) => {
                let (order, mut columns) = (tied_order(), [0; 3]);
                order.into_iter().zip([0xf0, 0xcc, 0xaa]).for_each(|(position, column)| columns[position] = column);
                let code = Code::EVEX_Vpternlogq_zmm_k1z_zmm_zmmm512b64_imm8;
                self.vector(bare(code), result, &[operands[order[1]], operands[order[2]]], Some(function(columns)))
            }
            Opcode::Masked(code, zeroing) => {
                let Location::Register(mask) = operands[0] else { unreachable!("a write mask is in a register") };
                // With zeroing, a blend ignores its first source.
                let first = if zeroing {
                    Location::Register(Register { class: Class::Vector, index: 31 })
                } else {
                    operands[1]
                };
                let mut instruction = bare(code);
                instruction.set_op_mask(Self::machine(mask));
                instruction.set_zeroing_masking(zeroing);
                self.vector(instruction, result, &[first, operands[operands.len() - 1]], None);
            }
        }
    }

    fn load(&mut self, result: Register, source: Location) {
        let operand = self.operand(source, false);
        let code = match source {
            _ if result.class == Class::Mask => Code::VEX_Kmovb_kr_km8,
            Location::Memory(Address::Constant(_) | Address::Uniform(_)) => E::LOAD_UNIFORM,
            Location::Memory(Address::Packed { array, .. }) => return self.load_packed(result, operand, array.bytes()),
            Location::Memory(Address::Elements { array, .. }) if array.lanes == 1 => {
                self.load_packed(result, operand, array.bytes());
                if array.storage == Storage::F32 {
                    self.compute(Opcode::Widening(E::FROM_FLOAT32), result, &[Location::Register(result)]);
                }
                return;
            }
            Location::Memory(Address::Elements { array, .. }) if array.storage == Storage::F32 => E::FROM_FLOAT32,
            Location::Memory(Address::Elements { array, .. }) if array.storage.width() < 8 => {
                E::EXTENSIONS[array.storage.width().ilog2() as usize]
            }
            _ => return self.load_packed(result, operand, Self::BYTES),
        };
        self.emit(code, &[Operand::Register(Self::machine(result)), operand]);
    }

    fn store(&mut self, address: Address, value: Register, streaming: bool) {
        let destination = self.memory(address, false);
        match address {
            Address::Elements { array: Array { lanes: 1, .. }, .. } => {
                self.first_lane(value);
                self.emit(Code::Mov_rm8_r8, &[destination, Operand::Register(AL)]);
            }
            Address::Elements { .. } => E::store_mask_as_bytes(self, destination, Self::machine(value)),
            Address::Packed { array, .. } => self.store_packed(destination, value, array.bytes(), streaming),
            _ if value.class == Class::Mask => {
                self.emit(Code::VEX_Kmovb_m8_kr, &[destination, Operand::Register(Self::machine(value))]);
            }
            _ => self.store_packed(destination, value, Self::BYTES, false),
        }
    }

    fn prefetch(&mut self, address: Address, ahead: u32) {
        let mut line = self.memory(address, false);
        if let Operand::Memory { offset, .. } = &mut line {
            *offset += ahead;
        }
        self.emit(Code::Prefetcht0_m8, &[line]);
    }

    fn leave_if_any(&mut self, mask: Register) {
        if self.stride == 1 {
            self.first_lane(mask);
        } else {
            self.emit(E::TEST, &[Operand::Register(Self::machine(mask)); 2]);
        }
        self.exit_branch = Some(self.branch(0x85, "    jne 3f"));
    }

    fn finish(mut self, streamed: bool) -> Result<Output, CompileError> {
        let element = Operand::Register(ELEMENT);
        self.emit(Code::Add_rm64_imm32, &[element, Operand::WidenedWord(self.stride as u32)]);
        self.emit(Code::Cmp_rm64_r64, &[element, Operand::Register(END)]);
        let exit = self.branch(0x82, "    jb 2b");
        self.list("3:");
        if streamed {
            self.emit(Code::Sfence, &[]);
        }
        self.emit(Code::Mov_rm64_r64, &[Operand::Register(RAX), element]);
        for &pointer in POINTERS[..self.arrays.len()].iter().skip(FIRST_SAVED).rev() {
            self.emit(Code::Pop_r64, &[Operand::Register(pointer)]);
        }
        self.emit(Code::VEX_Vzeroupper, &[]);
        self.emit(Code::Retnq, &[]);

        let (bytes, reach) = (exit - self.top, i32::MAX as usize);
        if bytes > reach {
            return Err(CompileError::OutOfReach { bytes, reach });
        }
        let mut code = self.encoder.take_buffer();
        for (end, destination) in self.exit_branch.map(|end| (end, exit)).into_iter().chain([(exit, self.top)]) {
            code[end - 4..end].copy_from_slice(&(destination.wrapping_sub(end) as u32).to_le_bytes());
        }
        Ok(Output { code, listing: self.listing.map_or_else(Vec::new, |(_, lines)| lines) })
    }
}
