//! gfx942 instructions and their text.

mod opcode;
mod operand;

use std::fmt;

use opcode::Condition;
pub(crate) use opcode::{Opcode, Unit};
pub(crate) use operand::{File, Home, Label, Operand, Part, Register, Sign};
use surestep_scheduler::{Dependency, Effects, LockOp};

const MAX_OPERANDS: usize = 5;

/// Makes an [`Instruction`] from an opcode and anything that converts to operands.
macro_rules! instruction {
    ($opcode:expr $(, $operand:expr)*) => {
        $crate::isa::Instruction::new($opcode, &[$($crate::isa::Operand::from($operand)),*])
    };
}
pub(crate) use instruction;

/// An instruction, with the wait and the idle slots that go in front of it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Instruction {
    pub(crate) opcode: Opcode,
    operands: [Operand; MAX_OPERANDS],
    len: u8,
    effects: Effects,
    pub(crate) wait: Wait,
    pub(crate) nops: u8,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Wait {
    /// How many vector memory operations may stay in flight.
    pub(crate) vector: Option<u8>,
    /// Whether all scalar loads must have returned.
    pub(crate) scalar: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Use {
    /// It is about to be written, so it needs a machine register.
    Take,
    /// One mention of it is over.
    Done,
}

impl Wait {
    pub(crate) fn is_needed(self) -> bool {
        self != Self::default()
    }
}

impl Instruction {
    pub(crate) fn new(opcode: Opcode, given: &[Operand]) -> Self {
        let mut operands = [Operand::Integer(0); MAX_OPERANDS];
        operands[..given.len()].copy_from_slice(given);
        let (len, wait) = (given.len() as u8, Wait::default());
        Self { opcode, operands, len, effects: Effects::NONE, wait, nops: 0 }.with_lock_op(None)
    }

    pub(crate) fn lock(self, dependency: Dependency) -> Self {
        self.with_lock_op(Some(LockOp::Lock(dependency)))
    }

    pub(crate) fn unlock(self, dependency: Dependency) -> Self {
        self.with_lock_op(Some(LockOp::Unlock(dependency)))
    }

    /// The effects come from the opcode and the operands, so the scheduler reports a forgotten lock.
    fn with_lock_op(self, lock_op: Option<LockOp>) -> Self {
        let description = self.opcode.description();
        let mut effects = match description.condition {
            Condition::Ignores => Effects::new(lock_op),
            Condition::Reads => Effects::new(lock_op).reads(Dependency::Scc),
            Condition::Writes => Effects::new(lock_op).writes(Dependency::Scc),
            Condition::Updates => Effects::new(lock_op).reads(Dependency::Scc).writes(Dependency::Scc),
        };
        if self.results().any(|register| register == Register::VCC) {
            effects = effects.writes(Dependency::Vcc);
        }
        if self.sources().any(|register| register == Register::VCC) {
            effects = effects.reads(Dependency::Vcc);
        }
        Self {
            effects: if matches!(self.opcode, Opcode::BranchIf | Opcode::End | Opcode::Label) {
                effects.branches()
            } else {
                effects
            },
            ..self
        }
    }

    /// Visits the virtual registers in the order that an allocator must follow. A result may take the register of a
    /// source, but not that of a load, since a page fault replays it.
    pub(crate) fn for_each_use(&self, mut visit: impl FnMut(Register, Use)) {
        let description = self.opcode.description();
        let (results, sources) = self.operands().split_at(description.results);
        let (early, late) = sources.split_at(if description.unit.is_memory() { 0 } else { sources.len() });
        for (operands, usage) in [(early, Use::Done), (results, Use::Take), (late, Use::Done), (results, Use::Done)] {
            registers(operands).filter(Register::is_virtual).for_each(|register| visit(register, usage));
        }
    }

    pub(crate) fn operands(&self) -> &[Operand] {
        &self.operands[..self.len.into()]
    }

    pub(crate) fn operands_mut(&mut self) -> &mut [Operand] {
        &mut self.operands[..self.len.into()]
    }

    pub(crate) fn registers(&self) -> impl Iterator<Item = Register> {
        registers(self.operands())
    }

    pub(crate) fn results(&self) -> impl Iterator<Item = Register> {
        registers(&self.operands()[..self.opcode.description().results])
    }

    pub(crate) fn sources(&self) -> impl Iterator<Item = Register> {
        registers(&self.operands()[self.opcode.description().results..])
    }
}

fn registers(operands: &[Operand]) -> impl Iterator<Item = Register> {
    operands.iter().filter_map(|operand| operand.register())
}

impl surestep_scheduler::Instruction for Instruction {
    fn effects(&self) -> Effects {
        self.effects
    }
}

impl fmt::Display for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.wait.vector, self.wait.scalar) {
            (Some(left), true) => writeln!(f, "\ts_waitcnt vmcnt({left}) lgkmcnt(0)")?,
            (Some(left), false) => writeln!(f, "\ts_waitcnt vmcnt({left})")?,
            (None, true) => f.write_str("\ts_waitcnt lgkmcnt(0)\n")?,
            (None, false) => {}
        }
        if let Some(extra) = self.nops.checked_sub(1) {
            writeln!(f, "\ts_nop {extra}")?;
        }
        let shown = match (self.opcode, self.operands()) {
            (Opcode::Label, [label]) => return write!(f, "{label}:"),
            (Opcode::DivFmas | Opcode::DivFmasF32, [shown @ .., _implicit_vcc]) => shown,
            (_, shown) => shown,
        };
        f.write_str("\t")?;
        f.write_str(self.opcode.description().mnemonic)?;
        shown.iter().enumerate().try_for_each(|(position, operand)| {
            f.write_str(if position == 0 { " " } else { ", " })?;
            operand.fmt(f)
        })
    }
}
