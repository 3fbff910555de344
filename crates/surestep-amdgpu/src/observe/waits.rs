//! Counted waits. Vector memory operations finish in order, and scalar loads in any order.

use surestep_scheduler::{Observer, Preview, StreamId};

use super::{MACHINE_PAIRS, slot};
use crate::isa::{File, Instruction, Opcode, Unit, Wait};

/// The counter has six bits, and all ones means no wait.
const MAX_LEFT_IN_FLIGHT: u32 = 62;

pub(crate) struct Waits {
    /// For each pair, the number in its file's queue of the last load into it. Numbers start at 1.
    loaded_by: [u32; MACHINE_PAIRS],
    /// For each file, its queue.
    queues: [Queue; 2],
}

#[derive(Clone, Copy, Default)]
struct Queue {
    issued: u32,
    last_load: u32,
    /// All operations up to this number are known to have finished.
    finished: u32,
}

impl Waits {
    pub(crate) fn new() -> Self {
        Self { loaded_by: [0; MACHINE_PAIRS], queues: Default::default() }
    }

    /// The wait that the instruction needs, and how many operations that makes finish.
    fn needed(&self, instruction: &Instruction) -> (Wait, u32) {
        // No load crosses a branch, so what is known here holds on every path.
        let joins = matches!(instruction.opcode, Opcode::BranchIf | Opcode::Label);
        let mut awaited = self.queues.map(|queue| if joins { queue.last_load } else { 0 });
        for register in instruction.registers() {
            awaited[register.file as usize] = awaited[register.file as usize].max(self.loaded_by[slot(register)]);
        }
        let ([vector, scalar], [vector_awaited, scalar_awaited]) = (self.queues, awaited);
        let left = (vector_awaited > vector.finished).then(|| (vector.issued - vector_awaited).min(MAX_LEFT_IN_FLIGHT));
        let wait = Wait { vector: left.map(|left| left as u8), scalar: scalar_awaited > scalar.finished };
        let scalar_strictness = if wait.scalar { scalar.issued - scalar.finished } else { 0 };
        (wait, left.map_or(0, |left| vector.issued - left - vector.finished) + scalar_strictness)
    }
}

impl Observer<Instruction> for Waits {
    fn preview(&self, _: StreamId, instruction: &Instruction, preview: &mut Preview) {
        preview.wait_strictness = self.needed(instruction).1;
    }

    fn amend(&mut self, _: StreamId, instruction: &mut Instruction) {
        instruction.wait = self.needed(instruction).0;
    }

    fn record(&mut self, _: StreamId, instruction: &Instruction) {
        let [vector, scalar] = &mut self.queues;
        if let Some(left) = instruction.wait.vector {
            vector.finished = vector.issued - u32::from(left);
        }
        if instruction.wait.scalar {
            scalar.finished = scalar.issued;
        }
        let queue = match instruction.opcode.unit() {
            Unit::VectorMemory => &mut self.queues[File::Vector as usize],
            Unit::ScalarMemory => &mut self.queues[File::Scalar as usize],
            _ => return,
        };
        queue.issued += 1;
        for result in instruction.results() {
            (self.loaded_by[slot(result)], queue.last_load) = (queue.issued, queue.issued);
        }
    }
}
