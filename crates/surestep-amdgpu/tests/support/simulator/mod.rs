//! A wavefront simulator, written from the CDNA3 ISA manual.
//!
//! It faults on an unknown instruction, a register beyond the descriptor's counts, memory outside a buffer, and any use
//! of a register that a load in flight will write. It does not model wait states: LLVM judges those.

mod division;
mod float;
mod memory;
mod scalar;
mod vector;

use std::collections::VecDeque;

pub(crate) use memory::Memory;

use super::assembly::{Assembly, EXEC, Line, Operand, Registers, VCC};

const LANES: usize = 64;
/// What a register holds before it is written.
const GARBAGE: u32 = 0xdead_beef;
const MAX_STEPS: usize = 1 << 24;

pub(crate) type Fault = String;

/// How an instruction reads a source.
#[derive(Clone, Copy, PartialEq)]
enum Type {
    B32,
    B64,
    F64,
    /// The lane's bit of a pair of scalar registers.
    Bit,
}

pub(crate) struct Wavefront<'a> {
    assembly: &'a Assembly,
    memory: &'a mut Memory,
    vector: Vec<[u32; LANES]>,
    scalar: [u32; 128],
    scc: bool,
    /// The vector memory operations in flight, oldest first, with the registers that each will write.
    vector_queue: VecDeque<Option<Registers>>,
    scalar_queue: Vec<Registers>,
}

impl<'a> Wavefront<'a> {
    /// The initial state that the descriptor asks for, as LLVM's AMDGPU usage guide lays it out.
    pub(crate) fn new(
        assembly: &'a Assembly,
        memory: &'a mut Memory,
        arguments: u64,
        group: [u32; 3],
        wave: u32,
    ) -> Self {
        assert_eq!(assembly.field("float_denorm_mode_16_64"), 3, "subnormals would be flushed");
        assert_eq!(assembly.field("float_denorm_mode_32"), 3, "subnormals would be flushed");
        assert_eq!(assembly.field("float_round_mode_32"), 0, "only rounding to nearest is modelled");
        assert_eq!(assembly.field("float_round_mode_16_64"), 0, "only rounding to nearest is modelled");
        let initial: [(&str, &[u32]); 7] = [
            ("user_sgpr_dispatch_ptr", &[GARBAGE; 2]),
            ("user_sgpr_queue_ptr", &[GARBAGE; 2]),
            ("user_sgpr_kernarg_segment_ptr", &[arguments as u32, (arguments >> 32) as u32]),
            ("user_sgpr_dispatch_id", &[GARBAGE; 2]),
            ("system_sgpr_workgroup_id_x", &group[..1]),
            ("system_sgpr_workgroup_id_y", &group[1..2]),
            ("system_sgpr_workgroup_id_z", &group[2..]),
        ];
        let mut scalar = [GARBAGE; 128];
        let enabled = initial.into_iter().filter(|(field, _)| assembly.field(field) == 1).flat_map(|(_, words)| words);
        scalar.iter_mut().zip(enabled).for_each(|(register, &word)| *register = word);
        scalar[EXEC..].fill(u32::MAX);
        let mut vector = vec![[GARBAGE; LANES]; 256];
        vector[0] = std::array::from_fn(|lane| wave * LANES as u32 + lane as u32);
        Self { assembly, memory, vector, scalar, scc: false, vector_queue: VecDeque::new(), scalar_queue: Vec::new() }
    }

    /// Runs to the end, and returns the positions of the instructions executed.
    pub(crate) fn run(mut self) -> Result<Vec<usize>, Fault> {
        let (mut trace, mut position) = (Vec::new(), 0);
        while trace.len() < MAX_STEPS {
            let line = self.assembly.lines.get(position).ok_or("ran off the end")?;
            trace.push(position);
            if line.mnemonic == "s_endpgm" {
                return Ok(trace);
            }
            position = self.step(line).map_err(|fault| format!("`{}`: {fault}", line.text))?.unwrap_or(position + 1);
        }
        Err("does not end".into())
    }

    /// Returns the target of a branch that is taken.
    fn step(&mut self, line: &Line) -> Result<Option<usize>, Fault> {
        line.operands.iter().filter_map(Operand::registers).try_for_each(|registers| self.check(registers))?;
        let is_taken = match line.operation() {
            "s_branch" => true,
            "s_cbranch_scc0" => !self.scc,
            "s_cbranch_scc1" => self.scc,
            "s_cbranch_vccz" => self.pair(VCC) == 0,
            "s_cbranch_vccnz" => self.pair(VCC) != 0,
            "s_cbranch_execz" => self.pair(EXEC) == 0,
            "s_cbranch_execnz" => self.pair(EXEC) != 0,
            _ => return self.execute(line).map(|()| None),
        };
        let [Operand::Name(label)] = &line.operands[..] else { return Err("no label".into()) };
        Ok(is_taken.then(|| self.assembly.labels[label]))
    }

    fn execute(&mut self, line: &Line) -> Result<(), Fault> {
        match line.operation() {
            "s_nop" => {}
            "s_waitcnt" => self.wait(line),
            name if name.starts_with("s_load_") => self.scalar_load(line)?,
            name if name.starts_with("global_") => self.global(line)?,
            name if name.starts_with("s_") => self.scalar_arithmetic(line).ok_or("unknown instruction")?,
            _ => self.vector_arithmetic(line).ok_or("unknown instruction")?,
        }
        Ok(())
    }

    fn check(&self, used: Registers) -> Result<(), Fault> {
        let declared = self.assembly.field(if used.is_vector { "next_free_vgpr" } else { "next_free_sgpr" });
        if used.numbers().end > declared && (used.is_vector || used.first < VCC) {
            return Err("register beyond the declared count".into());
        }
        let mut in_flight = self.vector_queue.iter().flatten().chain(&self.scalar_queue);
        let overlaps =
            |load: &Registers| load.is_vector == used.is_vector && load.numbers().any(|n| used.numbers().contains(&n));
        if in_flight.any(overlaps) { Err("load still in flight".into()) } else { Ok(()) }
    }

    fn wait(&mut self, line: &Line) {
        if let Some(left) = line.modifier("vmcnt") {
            self.vector_queue.drain(..self.vector_queue.len().saturating_sub(left as usize));
        }
        // Scalar loads return in any order, so only zero proves anything.
        if line.modifier("lgkmcnt") == Some(0) {
            self.scalar_queue.clear();
        }
    }

    fn pair(&self, first: usize) -> u64 {
        u64::from(self.scalar[first + 1]) << 32 | u64::from(self.scalar[first])
    }

    fn active_lanes(&self) -> impl Iterator<Item = usize> + use<> {
        let exec = self.pair(EXEC);
        (0..LANES).filter(move |lane| exec >> lane & 1 == 1)
    }

    fn word(&self, registers: Registers, index: usize, lane: usize) -> u32 {
        let number = registers.first + index;
        if registers.is_vector { self.vector[number][lane] } else { self.scalar[number] }
    }

    fn set_word(&mut self, registers: Registers, index: usize, lane: usize, word: u32) {
        let number = registers.first + index;
        *if registers.is_vector { &mut self.vector[number][lane] } else { &mut self.scalar[number] } = word;
    }

    fn read(&self, operand: &Operand, kind: Type, lane: usize) -> u64 {
        match (operand, kind) {
            (_, Type::Bit) => self.read(operand, Type::B64, lane) >> lane & 1,
            (&Operand::Registers(registers), _) => {
                assert_eq!(registers.count, if kind == Type::B32 { 1 } else { 2 }, "width of {registers:?}");
                let words =
                    (0..registers.count).map(|index| u64::from(self.word(registers, index, lane)) << (32 * index));
                let sign = |flag: bool| u64::from(flag) << (32 * registers.count - 1);
                words.sum::<u64>() & !sign(registers.absolute) ^ sign(registers.negated)
            }
            (&Operand::Integer(value), Type::B32) => u64::from(value as u32),
            // A literal is the high half of a binary64 source.
            (&Operand::Integer(value), Type::F64) if !(-16..=64).contains(&value) => (value as u64) << 32,
            (&Operand::Integer(value), _) => value as u64,
            (&Operand::Float(value), Type::B32) => (value as f32).to_bits().into(),
            (&Operand::Float(value), _) => value.to_bits(),
            (Operand::Name(name), _) => panic!("`{name}` is not a source"),
        }
    }

    fn write(&mut self, operand: &Operand, lane: usize, bits: u64) {
        let registers = operand.registers().expect("a result is a register");
        (0..registers.count).for_each(|index| self.set_word(registers, index, lane, (bits >> (32 * index)) as u32));
    }
}
