//! Runs sections through the scheduler and the observers, and prints the result.

use std::fmt::Write;

use surestep_scheduler::Scheduler;

use crate::isa::{Home, Instruction, Opcode, Operand};
use crate::lower::{Code, Section};
use crate::observe::{Allocator, Hazards, Waits};
use crate::{CompileError, Options, Registers, WORKGROUP_SIZE};

/// Once it [is over budget](Self::is_over_budget), it takes no more instructions.
pub(crate) struct Listing<'a> {
    scheduler: Scheduler<'a, Instruction>,
    observer: Allocator<(Waits, Hazards)>,
    text: String,
}

impl<'a> Listing<'a> {
    pub(crate) fn new(options: Options, budget: [u32; 2], header: String) -> Self {
        let observer = Allocator::new((Waits::new(), Hazards::new()), budget);
        Self { scheduler: Scheduler::new(options.procedure, options.cost), observer, text: header }
    }

    /// Appends instructions that name only machine registers.
    pub(crate) fn frame(
        &mut self,
        code: impl IntoIterator<Item = Instruction, IntoIter: 'a>,
    ) -> Result<(), CompileError> {
        self.scheduler.add_stream(code);
        self.drain()
    }

    /// Appends a pass with a stream for each element. `opening` goes behind its first argument loads, in their latency.
    pub(crate) fn pass(
        &mut self,
        code: &'a Code,
        elements: u32,
        opening: Vec<Instruction>,
    ) -> Result<(), CompileError> {
        self.observer.begin(code, elements);
        let mut sections = code.sections.iter();
        sections.by_ref().take(1).try_for_each(|section| self.section(code, section, elements))?;
        self.frame(opening)?;
        sections.try_for_each(|section| self.section(code, section, elements))
    }

    fn section(&mut self, code: &'a Code, section: &Section, elements: u32) -> Result<(), CompileError> {
        if section.range.is_empty() || self.is_over_budget() {
            return Ok(());
        }
        for element in 0..if section.per_element { elements } else { 1 } {
            let first_pair = element * code.mentions.len() as u32;
            self.scheduler.add_stream(code.instructions[section.range.clone()].iter().copied().map(move |mut copy| {
                copy.operands_mut().iter_mut().for_each(|operand| match operand {
                    Operand::Register(register, _) if register.home == Home::Element => register.pair += first_pair,
                    Operand::ElementDistance => *operand = (element * WORKGROUP_SIZE).into(),
                    _ => {}
                });
                copy
            }));
        }
        self.drain()
    }

    fn drain(&mut self) -> Result<(), CompileError> {
        while !self.is_over_budget()
            && let Some(issued) = self.scheduler.step(&mut self.observer)?
        {
            if issued.instruction.opcode != Opcode::Marker {
                writeln!(self.text, "{}", issued.instruction).expect("a string takes any text");
            }
        }
        Ok(())
    }

    pub(crate) fn is_over_budget(&self) -> bool {
        self.observer.is_over_budget()
    }

    pub(crate) fn finish(self) -> (String, Registers) {
        (self.text, self.observer.peak())
    }
}
