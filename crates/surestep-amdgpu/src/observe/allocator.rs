//! Assigns machine registers as the schedule is made, and tracks the pressure on them.

use surestep_scheduler::{Observer, Preview, StreamId};

use crate::Registers;
use crate::frame::RESERVED_PAIRS;
use crate::isa::{File, Home, Instruction, Operand, Register, Use};
use crate::lower::Code;

/// A virtual pair takes the lowest free machine pair at its first mention, and frees it at its last.
///
/// It passes each instruction on to `M`, which thus sees only machine registers, in previews too.
pub(crate) struct Allocator<M> {
    machine: M,
    /// For each element, an entry for each virtual pair. Shared pairs use those of the first.
    leases: Vec<Lease>,
    /// For each file, a bit for each pair in use.
    busy: [u128; 2],
    /// For each file, the most pairs that were ever in use.
    peak: [u32; 2],
    /// For each file, the most pairs that may be in use.
    budget: [u32; 2],
}

#[derive(Clone, Copy)]
struct Lease {
    pair: Option<u8>,
    mentions_left: u32,
}

impl<M> Allocator<M> {
    pub(crate) fn new(machine: M, budget: [u32; 2]) -> Self {
        let busy = RESERVED_PAIRS.map(|pairs| (1 << pairs) - 1);
        Self { machine, leases: Vec::new(), busy, peak: RESERVED_PAIRS, budget }
    }

    pub(crate) fn begin(&mut self, code: &Code, elements: u32) {
        self.leases.clear();
        let leases = code.mentions.iter().map(|mentions| Lease { pair: None, mentions_left: mentions.per_element });
        (0..elements).for_each(|_| self.leases.extend(leases.clone()));
        // Every shared pair is written by a shared instruction, and no other pair is named by one.
        for (lease, mentions) in self.leases.iter_mut().zip(&code.mentions).filter(|(_, mentions)| mentions.once > 0) {
            lease.mentions_left = mentions.once + elements * mentions.per_element;
        }
    }

    pub(crate) fn peak(&self) -> Registers {
        Registers::from_pairs(self.peak)
    }

    /// Whether some register could not be given, which spoils the schedule from there on.
    pub(crate) fn is_over_budget(&self) -> bool {
        self.peak[0] > self.budget[0] || self.peak[1] > self.budget[1]
    }

    fn take(&mut self, Register { pair, file, .. }: Register) {
        let (lease, busy) = (&mut self.leases[pair as usize], &mut self.busy[file as usize]);
        if lease.pair.is_none() {
            let lowest = busy.trailing_ones();
            if lowest < self.budget[file as usize] {
                *busy |= 1 << lowest;
                lease.pair = Some(lowest as u8);
            }
            self.peak[file as usize] = self.peak[file as usize].max(lowest + 1);
        }
    }

    fn release(&mut self, Register { pair, file, .. }: Register) {
        let lease = &mut self.leases[pair as usize];
        lease.mentions_left -= 1;
        if let Lease { pair: Some(pair), mentions_left: 0 } = *lease {
            self.busy[file as usize] &= !(1 << pair);
        }
    }

    /// Replaces virtual registers. One that has no machine register yet is left out.
    fn substitute(&self, instruction: &mut Instruction) {
        for operand in instruction.operands_mut() {
            if let Operand::Register(register, _) = operand
                && register.is_virtual()
            {
                match self.leases[register.pair as usize].pair {
                    Some(pair) => (register.pair, register.home) = (pair.into(), Home::Machine),
                    None => *operand = Operand::Integer(0),
                }
            }
        }
    }

    /// Whether the instruction would need a vector pair beyond all those used so far.
    fn raises_peak(&self, instruction: &Instruction) -> bool {
        let vector = |register: Register| {
            (register.file == File::Vector && register.is_virtual()).then(|| self.leases[register.pair as usize])
        };
        self.busy[File::Vector as usize].trailing_ones() == self.peak[File::Vector as usize]
            && instruction.results().filter_map(vector).any(|lease| lease.pair.is_none())
            && instruction.sources().filter_map(vector).all(|lease| lease.mentions_left > 1)
    }
}

impl<M: Observer<Instruction>> Observer<Instruction> for Allocator<M> {
    fn preview(&self, stream: StreamId, instruction: &Instruction, preview: &mut Preview) {
        preview.register_pressure = self.raises_peak(instruction).into();
        let mut placed = *instruction;
        self.substitute(&mut placed);
        self.machine.preview(stream, &placed, preview);
    }

    fn amend(&mut self, stream: StreamId, instruction: &mut Instruction) {
        instruction.for_each_use(|register, usage| match usage {
            Use::Take => self.take(register),
            Use::Done => self.release(register),
        });
        self.substitute(instruction);
        self.machine.amend(stream, instruction);
    }

    fn record(&mut self, stream: StreamId, instruction: &Instruction) {
        self.machine.record(stream, instruction);
    }
}
