//! The function around the loop, addressing and encoding for AArch64.

use std::fmt;

use surestep_pointwise::primitive::{Features, Primitive};
use surestep_pointwise::{Part, Storage};

use super::select::{self, BLENDS, Form, ORR, Opcode};
use crate::CompileError;
use crate::codegen::{Address, Array, Body, Location, Output, Register, Target, Virtual};

const CONSTANTS: u32 = 0;
const FRAME: u32 = 1;
const ELEMENT: u32 = 2;
const END: u32 = 3;
/// These hold the addresses of this iteration's elements in the first arrays.
const POINTERS: std::ops::Range<u32> = 4..15;
const ADDRESS: u32 = 15;
const OFFSET: u32 = 16;
const SCRATCH: u32 = 17;
const SCRATCH_VECTOR: u32 = 31;
const BRANCH_REACH: usize = 128 << 20;

/// A load or store: its mnemonic, register prefix, bits with an unsigned offset, and bytes.
#[derive(Clone, Copy)]
struct Access(&'static str, char, u32, u32);

impl Access {
    /// Of the low end of a vector register. A load clears the rest.
    fn vector(bytes: u32, is_load: bool) -> Self {
        let size = bytes.ilog2();
        let bits = 0x3d00_0000 | (size & 3) << 30 | (size >> 2) << 23 | u32::from(is_load) << 22;
        Self(if is_load { "ldr" } else { "str" }, ['b', 'h', 's', 'd', 'q'][size as usize], bits, bytes)
    }
}

const LOAD_POINTER: Access = Access("ldr", 'x', 0xf940_0000, 8);

/// Each width of lane, with the next.
const WIDENINGS: [(&str, &str); 3] = [("8b", "8h"), ("4h", "4s"), ("2s", "2d")];

pub(crate) struct Neon {
    words: Vec<u32>,
    listing: Option<Vec<String>>,
    arrays: Vec<Array>,
    stride: u32,
    top: usize,
    exit_branch: Option<usize>,
}

macro_rules! emit {
    ($neon:expr, $bits:expr, $($text:tt)*) => { $neon.push($bits, format_args!($($text)*)) };
}

impl Neon {
    fn push(&mut self, bits: u32, text: fmt::Arguments<'_>) {
        self.words.push(bits);
        self.listing.iter_mut().for_each(|lines| lines.push(format!("    {text}")));
    }

    fn label(&mut self, label: &str) {
        self.listing.iter_mut().for_each(|lines| lines.push(label.to_owned()));
    }

    fn three(&mut self, Form(name, lanes, bits): Form, d: u32, n: u32, m: u32) {
        emit!(self, bits | m << 16 | n << 5 | d, "{name} v{d}.{lanes}, v{n}.{lanes}, v{m}.{lanes}");
    }

    fn access(&mut self, Access(name, prefix, bits, size): Access, t: u32, base: u32, offset: u32) {
        if offset / size < 4096 {
            return emit!(
                self,
                bits | (offset / size) << 10 | base << 5 | t,
                "{name} {prefix}{t}, [x{base}, #{offset}]"
            );
        }
        let (low, high) = (offset & 0xffff, offset >> 16);
        emit!(self, 0xd280_0000 | low << 5 | OFFSET, "movz x{OFFSET}, #{low}");
        emit!(self, 0xf2a0_0000 | high << 5 | OFFSET, "movk x{OFFSET}, #{high}, lsl #16");
        emit!(
            self,
            bits & !(1 << 24) | 0x0020_6800 | OFFSET << 16 | base << 5 | t,
            "{name} {prefix}{t}, [x{base}, x{OFFSET}]"
        );
    }

    fn point_at(&mut self, array: Array, d: u32) {
        let shift = array.storage.width().ilog2();
        self.access(LOAD_POINTER, d, FRAME, 8 * array.word);
        emit!(self, 0x8b00_0000 | ELEMENT << 16 | shift << 10 | d << 5 | d, "add x{d}, x{d}, x{ELEMENT}, lsl #{shift}");
    }

    /// Loads or stores the bytes at `address` as they are.
    fn transfer(&mut self, t: u32, address: Address, is_load: bool) {
        let (base, offset, bytes) = match address {
            Address::Constant(offset) | Address::Table(offset) => (CONSTANTS, offset, 16),
            Address::Uniform(offset) | Address::Spill(offset) => (FRAME, offset, 16),
            Address::Elements { array, vector } | Address::Packed { array, vector } => {
                let resident = POINTERS.zip(&self.arrays).find(|(_, resident)| **resident == array).map(|(x, _)| x);
                if resident.is_none() {
                    self.point_at(array, ADDRESS);
                }
                (resident.unwrap_or(ADDRESS), u32::from(vector) * array.bytes(), array.bytes())
            }
        };
        self.access(Access::vector(bytes, is_load), t, base, offset);
    }

    fn advance(&mut self, d: u32, by: u32) {
        emit!(self, 0x9100_0000 | by << 10 | d << 5 | d, "add x{d}, x{d}, #{by}");
    }

    /// Saves or restores the low halves of `v8` to `v15`, which belong to the caller.
    fn transfer_saved(&mut self, name: &str, bits: u32) {
        for slot in [0, 2, 4, 6] {
            let (first, second) = (8 + slot, 9 + slot);
            emit!(
                self,
                bits | slot << 15 | second << 10 | 31 << 5 | first,
                "{name} d{first}, d{second}, [sp, #{}]",
                8 * slot
            );
        }
    }
}

fn number(location: Location) -> u32 {
    match location {
        Location::Register(register) => register.index.into(),
        Location::Memory(_) => unreachable!("no NEON shape takes an operand in memory"),
    }
}

impl Target for Neon {
    type Opcode = Opcode;

    const LANES: usize = 2;
    const COPIES: usize = 2;
    const REGISTERS: [u8; 2] = [31, 0];
    const FEATURES: Features = Features { scale: false, float32: true, cheap_select: false, calls: true };

    fn select(body: &mut Body<Self>, primitive: Primitive, operands: [Virtual; 3]) -> Virtual {
        select::select(body, primitive, operands)
    }

    fn pack(body: &mut Body<Self>, numbers: Virtual, high_halves: bool) -> Virtual {
        select::pack(body, numbers, high_halves)
    }

    fn unzip(body: &mut Body<Self>, halves: [Virtual; 2], part: Part) -> Virtual {
        select::zip(body, halves, part as usize)
    }

    fn zip(body: &mut Body<Self>, parts: [Virtual; 2]) -> [Virtual; 2] {
        [0, 1].map(|lane| select::zip(body, parts, lane))
    }

    fn enter(arrays: &[Array], stride: usize, steps: usize, with_listing: bool) -> Self {
        let arrays = &arrays[..arrays.len().min(POINTERS.len())];
        let (words, listing) = (Vec::with_capacity(2 * steps + 64), with_listing.then(Vec::new));
        let mut neon =
            Self { words, listing, arrays: arrays.to_vec(), stride: stride as u32, top: 0, exit_branch: None };
        emit!(neon, 0xd101_03ff, "sub sp, sp, #64");
        neon.transfer_saved("stp", 0x6d00_0000);
        POINTERS.zip(arrays).for_each(|(x, &array)| neon.point_at(array, x));
        neon
    }

    fn begin_loop(&mut self) {
        self.top = self.words.len();
        self.label("2:");
    }

    fn compute(&mut self, opcode: Opcode, result: Register, operands: &[Location]) {
        let (d, n) = (u32::from(result.index), number(operands[0]));
        match opcode {
            Opcode::Plain(Form(name, lanes, bits)) if operands.len() == 1 => {
                emit!(self, bits | n << 5 | d, "{name} v{d}.{lanes}, v{n}.{lanes}");
            }
            Opcode::Plain(form) | Opcode::Accumulate(form) => self.three(form, d, n, number(operands[1])),
            Opcode::Shift(Form(name, lanes, bits), count) => {
                emit!(self, bits | n << 5 | d, "{name} v{d}.{lanes}, v{n}.{lanes}, #{count}");
            }
            Opcode::Convert(name, [to, from], immediate, bits) => {
                emit!(self, bits | n << 5 | d, "{name} v{d}.{to}, v{n}.{from}{immediate}");
            }
            Opcode::Blend => match (n, number(operands[1]), number(operands[2])) {
                (mask, set, clear) if mask == d => self.three(BLENDS[0], d, set, clear),
                (mask, set, clear) if set == d => self.three(BLENDS[1], d, clear, mask),
                (mask, set, _) => self.three(BLENDS[2], d, set, mask),
            },
        }
    }

    fn load(&mut self, result: Register, source: Location) {
        let d = u32::from(result.index);
        let Location::Memory(address) = source else { return self.three(ORR, d, number(source), number(source)) };
        self.transfer(d, address, true);
        let Address::Elements { array: Array { storage, .. }, .. } = address else { return };
        if storage == Storage::F32 {
            return self.compute(select::FROM_FLOAT32, result, &[Location::Register(result)]);
        }
        for (size, (narrow, wide)) in (0..).zip(WIDENINGS).skip(storage.width().ilog2() as usize) {
            emit!(self, 0x2f00_a400 | 8 << (16 + size) | d << 5 | d, "ushll v{d}.{wide}, v{d}.{narrow}, #0");
        }
    }

    /// These cores notice streaming stores by themselves.
    fn store(&mut self, address: Address, value: Register, _streaming: bool) {
        if !matches!(address, Address::Elements { .. }) {
            return self.transfer(value.index.into(), address, false);
        }
        let t = SCRATCH_VECTOR;
        self.compute(select::shift_right(63), Register { index: t as u8, ..value }, &[Location::Register(value)]);
        for (size, (narrow, wide)) in (0..3).zip(WIDENINGS).rev() {
            emit!(self, 0x0e21_2800 | size << 22 | t << 5 | t, "xtn v{t}.{narrow}, v{t}.{wide}");
        }
        self.transfer(t, address, false);
    }

    /// Left to the hardware, since no distance has been measured on these cores.
    fn prefetch(&mut self, _: Address, _: u32) {}

    fn leave_if_any(&mut self, mask: Register) {
        let mut n = mask.index.into();
        if self.stride > 1 {
            self.three(Form("umaxp", "4s", 0x6ea0_a400), SCRATCH_VECTOR, n, n);
            n = SCRATCH_VECTOR;
        }
        emit!(self, 0x9e66_0000 | n << 5 | SCRATCH, "fmov x{SCRATCH}, d{n}");
        // A conditional branch reaches only 1 MiB.
        emit!(self, 0xb400_0000 | 2 << 5 | SCRATCH, "cbz x{SCRATCH}, .+8");
        self.exit_branch = Some(self.words.len());
        emit!(self, 0x1400_0000, "b 3f");
    }

    fn finish(mut self, _streamed: bool) -> Result<Output, CompileError> {
        for (x, array) in POINTERS.zip(std::mem::take(&mut self.arrays)) {
            self.advance(x, self.stride * array.storage.width() as u32);
        }
        self.advance(ELEMENT, self.stride);
        emit!(self, 0xeb00_001f | END << 16 | ELEMENT << 5, "cmp x{ELEMENT}, x{END}");
        emit!(self, 0x5400_0042, "b.hs 3f");
        let back = self.words.len() - self.top;
        if 4 * back >= BRANCH_REACH {
            return Err(CompileError::OutOfReach { bytes: 4 * back, reach: BRANCH_REACH });
        }
        emit!(self, 0x1400_0000 | (back as u32).wrapping_neg() & 0x03ff_ffff, "b 2b");
        self.label("3:");
        if let Some(branch) = self.exit_branch {
            self.words[branch] |= (self.words.len() - branch) as u32;
        }
        emit!(self, 0xaa00_03e0 | ELEMENT << 16, "mov x0, x{ELEMENT}");
        self.transfer_saved("ldp", 0x6d40_0000);
        emit!(self, 0x9101_03ff, "add sp, sp, #64");
        emit!(self, 0xd65f_03c0, "ret");
        let code = self.words.iter().flat_map(|word| word.to_le_bytes()).collect();
        Ok(Output { code, listing: self.listing.unwrap_or_default() })
    }
}
