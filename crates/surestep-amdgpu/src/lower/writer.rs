//! Collects the instructions of one pass, in phases.
//!
//! A phase is a stretch of the program whose constants, scalars and pointers fit the scalar registers together. What
//! all elements share is moved to the front of it, so the streams of the elements never wait for each other.

use std::ops::Range;

use surestep_pointwise::Storage;
use surestep_scheduler::Dependency::Scc;

use super::word::Half;
use crate::frame::{ARGUMENTS, FIRST, FIRST_BYTE};
use crate::isa::Opcode::*;
use crate::isa::{File, Home, Instruction, Part, Register, instruction};

/// One pass over one element, on virtual registers.
#[derive(Default)]
pub(crate) struct Code {
    pub(crate) instructions: Vec<Instruction>,
    pub(crate) sections: Vec<Section>,
    /// For each virtual pair, how many operands name it.
    pub(crate) mentions: Vec<Mentions>,
}

/// Instructions that run once, or once for each element. A section ends before the next begins.
pub(crate) struct Section {
    pub(crate) range: Range<usize>,
    pub(crate) per_element: bool,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Mentions {
    pub(crate) once: u32,
    pub(crate) per_element: u32,
}

/// The sections of a phase, in order. Uniform work comes after the loads, to fill their latency.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stage {
    Arguments,
    Addresses,
    Loads,
    Uniform,
    Body,
}

impl Stage {
    const ALL: [Self; 5] = [Self::Arguments, Self::Addresses, Self::Loads, Self::Uniform, Self::Body];

    pub(super) fn home(self) -> Home {
        if matches!(self, Self::Loads | Self::Body) { Home::Element } else { Home::Shared }
    }
}

/// What a scalar register can be given again at any time.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Known {
    Word(u64),
    Half(u32),
    /// The argument at this offset.
    Scalar(u32),
    /// The workgroup's part of the array whose pointer is at this offset.
    Array(u32, Storage),
}

struct Resident {
    known: Known,
    register: Register,
    last_phase: u32,
}

pub(super) struct Writer {
    code: Code,
    staged: [Vec<Instruction>; Stage::ALL.len()],
    pub(super) stage: Stage,
    phase: u32,
    residents: Vec<Resident>,
    capacity: usize,
    /// How many residents this phase has used.
    used: usize,
    /// For each virtual pair, what its halves hold so far.
    pub(super) contents: Vec<[Option<Half>; 2]>,
}

impl Writer {
    /// A writer that keeps about `capacity` [`Known`] values in registers.
    pub(super) fn new(capacity: usize) -> Self {
        Self {
            code: Code::default(),
            staged: Default::default(),
            stage: Stage::Loads,
            phase: 0,
            residents: Vec::with_capacity(capacity),
            capacity,
            used: 0,
            contents: Vec::new(),
        }
    }

    pub(super) fn fresh(&mut self, file: File) -> Register {
        self.contents.push([None; 2]);
        self.code.mentions.push(Mentions::default());
        Register { pair: self.contents.len() as u32 - 1, file, home: self.stage.home(), part: Part::Whole }
    }

    pub(super) fn emit(&mut self, instruction: Instruction) {
        for register in instruction.registers().filter(Register::is_virtual) {
            let Mentions { once, per_element } = &mut self.code.mentions[register.pair as usize];
            *if self.stage.home() == Home::Element { per_element } else { once } += 1;
        }
        for result in instruction.results().filter(Register::is_virtual) {
            for part in Part::HALVES.into_iter().filter(|&part| result.part == part || result.part == Part::Whole) {
                self.contents[result.pair as usize][part as usize] = Some(Half::Register(result.part(part)));
            }
        }
        self.staged[self.stage as usize].push(instruction);
    }

    pub(super) fn during<T>(&mut self, stage: Stage, write: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.stage, stage);
        let result = write(self);
        self.stage = outer;
        result
    }

    /// A scalar register that holds `known` all through this phase.
    pub(super) fn resident(&mut self, known: Known) -> Register {
        if let Some(resident) = self.residents.iter_mut().find(|resident| resident.known == known) {
            self.used += usize::from(resident.last_phase != self.phase);
            resident.last_phase = self.phase;
            return resident.register;
        }
        let register = self.during(Stage::Uniform, |writer| writer.produce(known));
        self.used += 1;
        self.residents.push(Resident { known, register, last_phase: self.phase });
        while self.residents.len() > self.capacity.max(self.used) {
            let stalest = (0..self.residents.len()).min_by_key(|&index| self.residents[index].last_phase);
            self.residents.remove(stalest.unwrap_or(0));
        }
        register
    }

    fn produce(&mut self, known: Known) -> Register {
        let register = self.fresh(File::Scalar);
        match known {
            Known::Half(bits) => {
                self.emit(instruction!(ScalarMove32, register.low(), bits));
                return register.low();
            }
            Known::Word(bits) => {
                self.emit(instruction!(ScalarMove32, register.low(), bits as u32));
                self.emit(instruction!(ScalarMove32, register.high(), (bits >> 32) as u32));
            }
            Known::Scalar(offset) | Known::Array(offset, _) => {
                self.during(Stage::Arguments, |writer| {
                    writer.emit(instruction!(LoadArgument, register, ARGUMENTS, offset))
                });
            }
        }
        if let Known::Array(_, storage) = known {
            self.during(Stage::Addresses, |writer| {
                let start = writer.first_byte(storage);
                writer.emit(instruction!(ScalarAdd, register.low(), register.low(), start.low()).lock(Scc));
                writer.emit(instruction!(ScalarAddCarry, register.high(), register.high(), start.high()).unlock(Scc));
            });
        }
        register
    }

    /// The offset of the workgroup's first element in an array.
    fn first_byte(&mut self, storage: Storage) -> Register {
        match storage {
            Storage::F64 => FIRST_BYTE,
            Storage::F32 => {
                let start = self.fresh(File::Scalar);
                self.emit(instruction!(ScalarShiftLeft64, start, FIRST, 2));
                start
            }
            _ => FIRST,
        }
    }

    pub(super) fn is_phase_full(&self) -> bool {
        self.used >= self.capacity
    }

    pub(super) fn len(&self) -> usize {
        self.code.instructions.len() + self.staged.iter().map(Vec::len).sum::<usize>()
    }

    pub(super) fn end_phase(&mut self) {
        for (stage, staged) in Stage::ALL.into_iter().zip(&mut self.staged) {
            let start = self.code.instructions.len();
            self.code.instructions.append(staged);
            let range = start..self.code.instructions.len();
            self.code.sections.push(Section { range, per_element: stage.home() == Home::Element });
        }
        (self.phase, self.used) = (self.phase + 1, 0);
    }

    pub(super) fn finish(mut self) -> Code {
        self.end_phase();
        self.code
    }
}
