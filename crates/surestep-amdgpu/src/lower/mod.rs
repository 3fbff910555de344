//! From primitives to instructions for one element.

mod arithmetic;
mod bits;
mod duties;
mod mask;
mod primitive;
mod word;
mod writer;

use primitive::Value;
use surestep_pointwise::Storage;
use surestep_pointwise::primitive::{Dataflow, Definition, Primitive, ValueId};
use word::{Half, Word};
pub(crate) use writer::{Code, Section};
use writer::{Known, Stage, Writer};

use crate::CompileError;
use crate::error::MAX_INSTRUCTIONS;
use crate::frame::{LANE, LAST};
use crate::isa::Opcode::*;
use crate::isa::{File, Operand, Part, Register, instruction};
use crate::launch::Place;

/// How far the code may stray from the program's own order. That saves instructions and waits, and costs registers.
#[derive(Clone, Copy)]
pub(crate) struct Lookahead {
    residents: usize,
    loads: usize,
    uniform_values: usize,
    /// Whether a choice between two constants waits, as its mask, until it is needed.
    defers_choices: bool,
}

impl Lookahead {
    /// Leaves scalar registers for three masks at full occupancy.
    pub(crate) const FAR: Self = Self { residents: 39, loads: 8, uniform_values: 8, defers_choices: true };
    pub(crate) const NEAR: Self = Self { residents: 24, loads: 4, uniform_values: 4, defers_choices: true };
    pub(crate) const LEAST: Self = Self { residents: 1, loads: 1, uniform_values: 1, defers_choices: false };
}

struct Lowering<'a> {
    dataflow: &'a Dataflow,
    places: &'a [Place],
    lookahead: Lookahead,
    writer: Writer,
    values: Vec<Option<Value>>,
    /// The element's number in the workgroup, and beside it eight times that.
    position: Register,
    /// How many uniform values this phase has made for the elements.
    uniform_values: usize,
}

pub(crate) fn lower(dataflow: &Dataflow, places: &[Place], lookahead: Lookahead) -> Result<Code, CompileError> {
    let mut writer = Writer::new(lookahead.residents);
    // A lane past the end repeats the last element. So no lane is switched off, and padding can raise no new alarm.
    let position = writer.fresh(File::Vector);
    writer.emit(instruction!(Add32, position.low(), Operand::ElementDistance, LANE));
    writer.emit(instruction!(Min32, position.low(), LAST, position.low()));
    writer.emit(instruction!(ShiftLeft32, position.high(), 3, position.low()));
    let values = vec![None; dataflow.definitions.len()];
    Lowering { dataflow, places, lookahead, writer, values, position, uniform_values: 0 }.run()
}

impl Lowering<'_> {
    fn run(mut self) -> Result<Code, CompileError> {
        let dataflow = self.dataflow;
        let mut stores = dataflow.stores.clone();
        stores.sort_by_key(|&(_, value)| value);
        let mut stores = stores.into_iter().peekable();
        let mut loads = dataflow.values().filter_map(|(id, definition)| match *definition {
            Definition::Load(parameter, _) => Some((id, parameter)),
            _ => None,
        });
        self.load_ahead(&mut loads);
        for ((id, definition), duties) in dataflow.values().zip(duties::assign(dataflow)) {
            let is_stored = stores.peek().is_some_and(|&(_, stored)| stored == id);
            if !duties.any() || !duties.watched && !is_stored && self.can_defer(id, definition) {
                continue;
            }
            if matches!(definition, Definition::Load(..)) && self.values[id.index()].is_none() {
                self.end_phase();
                self.load_ahead(&mut loads);
            }
            let is_uniform = dataflow.uniform[id.index()];
            let is_hoisted = is_uniform && duties.feeds_elements && matches!(definition, Definition::Apply(..));
            if is_hoisted && self.uniform_values == self.lookahead.uniform_values {
                self.end_phase();
            }
            self.begin_step(if is_uniform { Stage::Uniform } else { Stage::Body })?;
            self.uniform_values += usize::from(is_hoisted);
            let value = self.value(id);
            if duties.alarms || duties.watched {
                let mask = if duties.alarms { value.mask() } else { self.writer.is_nonfinite(value.word()) };
                self.writer.raise_alarm(mask);
            }
            while let Some((parameter, _)) = stores.next_if(|&(_, stored)| stored == id) {
                self.begin_step(Stage::Body)?;
                self.store(self.places[parameter as usize], value);
            }
        }
        Ok(self.writer.finish())
    }

    fn begin_step(&mut self, stage: Stage) -> Result<(), CompileError> {
        if self.writer.is_phase_full() {
            self.end_phase();
        }
        self.writer.stage = stage;
        if self.writer.len() > MAX_INSTRUCTIONS { Err(CompileError::TooLong) } else { Ok(()) }
    }

    fn end_phase(&mut self) {
        self.writer.end_phase();
        self.uniform_values = 0;
    }

    /// The table look-ups of the rare pass begin with many such choices, which would all be live at once.
    fn can_defer(&self, id: ValueId, definition: &Definition) -> bool {
        let Definition::Apply(Primitive::Select, [_, sides @ ..]) = definition else { return false };
        let is_constant = |side: &ValueId| matches!(self.dataflow.definitions[side.index()], Definition::Word(_));
        self.lookahead.defers_choices && !self.dataflow.uniform[id.index()] && sides.iter().all(is_constant)
    }

    fn value(&mut self, id: ValueId) -> Value {
        let value = self.values[id.index()].unwrap_or_else(|| self.define(&self.dataflow.definitions[id.index()]));
        *self.values[id.index()].insert(value)
    }

    fn define(&mut self, definition: &Definition) -> Value {
        match *definition {
            Definition::Word(bits) => Word::constant(bits).into(),
            Definition::Mask(set) => self.writer.constant_mask(set).into(),
            Definition::Scalar(parameter) => {
                Word::from(Part::HALVES.map(|part| Half::Scalar(self.places[parameter as usize].read, part))).into()
            }
            Definition::Apply(primitive, operands) => {
                let operands = operands.map(|id| self.value(id));
                self.writer.apply(primitive, operands)
            }
            Definition::Load(..) | Definition::Call(..) => unreachable!("loads go ahead, and calls were not asked for"),
        }
    }

    fn load_ahead(&mut self, loads: impl Iterator<Item = (ValueId, u32)>) {
        self.writer.stage = Stage::Loads;
        for (id, parameter) in loads.take(self.lookahead.loads) {
            let Place { read, storage, .. } = self.places[parameter as usize];
            let (array, result) = (self.writer.resident(Known::Array(read, storage)), self.writer.fresh(File::Vector));
            let word = match storage {
                Storage::F64 => {
                    self.writer.emit(instruction!(Load64, result, self.position.high(), array));
                    Word::from(result)
                }
                Storage::Bool => {
                    self.writer.emit(instruction!(Load8, result.low(), self.position.low(), array));
                    Word::from([Half::Register(result.low()), Half::Constant(0)])
                }
                _ => unreachable!("the layout refuses other storages"),
            };
            self.values[id.index()] = Some(word.into());
        }
    }

    fn store(&mut self, Place { written, storage, .. }: Place, value: Value) {
        let writer = &mut self.writer;
        let array = writer.resident(Known::Array(written, storage));
        let store = match value {
            Value::Word(word) => {
                let bits = writer.plain(word);
                instruction!(Store64, self.position.high(), writer.in_vector(bits, Part::Whole), array)
            }
            Value::Mask(mask) => {
                let [byte, _] = writer.select(mask, Word::constant(1), Word::constant(0)).halves;
                instruction!(Store8, self.position.low(), writer.half(byte), array)
            }
        };
        writer.emit(store);
    }
}
