//! The dependencies that the hardware does not check, and the idle slots that keep them.

use surestep_scheduler::{Observer, Preview, StreamId};

use super::{MACHINE_PAIRS, slot};
use crate::isa::{File, Instruction, Opcode, Register, Unit};

// Slots between a vector instruction that writes a scalar register and each kind of reader.
const BEFORE_VECTOR_READ: u32 = 2;
const BEFORE_DIV_FMAS: u32 = 4;
const BEFORE_MEMORY_READ: u32 = 5;
/// Slots between a transcendental instruction and an ordinary one that reads its result.
const AFTER_TRANSCENDENTAL: u32 = 1;
/// Slots until that result arrives. The hardware waits for this by itself.
const TRANSCENDENTAL_LATENCY: u32 = 3;

pub(crate) struct Hazards {
    /// The slots issued so far. It starts out past the reach of every hazard.
    now: u32,
    /// When each scalar pair was last written by a vector instruction, and each vector pair by a transcendental one.
    written: [u32; MACHINE_PAIRS],
    clause: Option<Clause>,
}

/// Memory instructions of one kind in a row. A page fault replays them all, so none may change what one of them reads.
#[derive(Clone, Copy)]
struct Clause {
    unit: Unit,
    /// For each file, a bit for each pair.
    read: [u128; 2],
    written: [u128; 2],
}

impl Clause {
    fn with(mut self, instruction: &Instruction) -> Self {
        instruction.sources().for_each(|source| self.read[source.file as usize] |= 1 << source.pair);
        instruction.results().for_each(|result| self.written[result.file as usize] |= 1 << result.pair);
        self
    }

    fn must_end_before(self, instruction: &Instruction) -> bool {
        if instruction.opcode.unit() != self.unit || self.written == [0; 2] {
            return false;
        }
        let (Self { read, written, .. }, is_store) =
            (self.with(instruction), instruction.opcode.description().results == 0);
        is_store || read.into_iter().zip(written).any(|(read, written)| read & written != 0)
    }
}

impl Hazards {
    pub(crate) fn new() -> Self {
        Self { now: BEFORE_MEMORY_READ, written: [0; MACHINE_PAIRS], clause: None }
    }

    /// The slots still missing, if each source must be `distance` slots from its noted write.
    fn shortfall(&self, instruction: &Instruction, distance: impl Fn(Register) -> u32) -> u32 {
        let ready = instruction.sources().map(|source| self.written[slot(source)] + distance(source));
        ready.max().unwrap_or(0).saturating_sub(self.now)
    }

    fn nops(&self, instruction: &Instruction, waits: bool) -> u32 {
        let unit = instruction.opcode.unit();
        let for_registers = self.shortfall(instruction, |source| match (source.file, unit) {
            (File::Scalar, _) if matches!(instruction.opcode, Opcode::DivFmas | Opcode::DivFmasF32) => BEFORE_DIV_FMAS,
            (File::Scalar, Unit::Vector | Unit::Transcendental) => BEFORE_VECTOR_READ,
            (File::Scalar, Unit::VectorMemory) => BEFORE_MEMORY_READ,
            (File::Vector, Unit::Vector) => AFTER_TRANSCENDENTAL,
            _ => 0,
        });
        let for_clause = self.clause.is_some_and(|clause| clause.must_end_before(instruction));
        // A wait fills a slot too.
        for_registers.max(for_clause.into()).saturating_sub(waits.into())
    }
}

impl Observer<Instruction> for Hazards {
    fn preview(&self, _: StreamId, instruction: &Instruction, preview: &mut Preview) {
        preview.nops = self.nops(instruction, preview.wait_strictness > 0);
        let latency = |source: Register| if source.file == File::Vector { TRANSCENDENTAL_LATENCY } else { 0 };
        preview.stall_cycles = self.shortfall(instruction, latency);
    }

    fn amend(&mut self, _: StreamId, instruction: &mut Instruction) {
        instruction.nops = self.nops(instruction, instruction.wait.is_needed()) as u8;
    }

    fn record(&mut self, _: StreamId, instruction: &Instruction) {
        let (unit, before) =
            (instruction.opcode.unit(), u32::from(instruction.nops) + u32::from(instruction.wait.is_needed()));
        // Whatever follows `s_endpgm` is reached by a branch around it.
        let takes_slot = !matches!(instruction.opcode, Opcode::End | Opcode::Label | Opcode::Marker);
        self.now += before + u32::from(takes_slot);
        if before > 0 || takes_slot {
            let open = self.clause.filter(|clause| before == 0 && clause.unit == unit);
            let clause = || open.unwrap_or(Clause { unit, read: [0; 2], written: [0; 2] }).with(instruction);
            self.clause = unit.is_memory().then(clause);
        }
        for result in instruction.results().filter(|_| unit.is_vector_arithmetic()) {
            if result.file == File::Scalar || unit == Unit::Transcendental {
                self.written[slot(result)] = self.now;
            }
        }
    }
}
