//! A formula's primitives as instructions, and its alarms.

use surestep_pointwise::ir::Fold;
use surestep_pointwise::nest::{Formula, Store, Term};
use surestep_pointwise::primitive::{Dataflow, Definition, Pass, Primitive, ValueId, Width};
use surestep_pointwise::{Function, Nonfinite, Operation, Part, Storage};

use super::primitive::FEATURES;
use super::writer::{Class, Condition, Register, Writer};

/// A register for each value of a dataflow that has been computed.
pub(super) struct Values<'a> {
    pub(super) dataflow: &'a Dataflow,
    registers: Vec<Option<Register>>,
}

impl<'a> Values<'a> {
    /// Computes those that are the same for all elements.
    pub(super) fn uniform(writer: &mut Writer, dataflow: &'a Dataflow, scalar: &dyn Fn(usize) -> Register) -> Self {
        let mut values = Self { dataflow, registers: vec![None; dataflow.definitions.len()] };
        values.compute(writer, true, scalar);
        values
    }

    /// Computes the others for one element.
    pub(super) fn element(&mut self, writer: &mut Writer, load: &dyn Fn(usize) -> Register) {
        self.compute(writer, false, load);
    }

    pub(super) fn get(&self, id: ValueId) -> Register {
        self.registers[id.index()].expect("a value comes after those that it uses")
    }

    fn compute(&mut self, writer: &mut Writer, are_uniform: bool, given: &dyn Fn(usize) -> Register) {
        let dataflow = self.dataflow;
        for (id, definition) in dataflow.values().filter(|(id, _)| dataflow.uniform[id.index()] == are_uniform) {
            self.registers[id.index()] = Some(match *definition {
                Definition::Word(bits) => writer.constant(Class::of(dataflow.widths[id.index()]), bits),
                Definition::Mask(is_set) => writer.constant(Class::Predicate, is_set.into()),
                Definition::Scalar(position) | Definition::Load(position, _) => given(position as usize),
                Definition::Apply(primitive, operands) => {
                    writer.primitive(primitive, dataflow.operand_width(id), operands.map(|operand| self.get(operand)))
                }
                Definition::Call(..) | Definition::Magic(..) => unreachable!("the features have no calls"),
            });
        }
    }
}

/// One operation on one or two operands, with no checks.
pub(super) struct Routine {
    operation: Operation,
    dataflow: Dataflow,
}

impl Routine {
    pub(super) fn new(operation: Operation) -> Self {
        let mut formula = Formula::new(Nonfinite::Allow);
        let [a, b] = [0, 1].map(|load| formula.push(Term::Load(load, Part::Real, operation.storage)));
        let term = formula.push(Term::Apply(operation, [a, if operation.arity() == 2 { b } else { a }, a]));
        formula.stores.push(Store { array: 0, term, storage: operation.result() });
        Self { operation, dataflow: formula.lower(Pass::Complete, FEATURES).expect("one operation is not too large") }
    }

    pub(super) fn apply(&self, writer: &mut Writer, operands: &[Register]) -> Register {
        // This has the very rule of the fold: NaN wins, and -0 is below +0.
        if self.operation == Operation::new(Function::Combine(Fold::Minimum), Storage::F32) {
            return writer.word("min.NaN.f32", &[&operands[0], &operands[1]]);
        }
        let mut values = Values::uniform(writer, &self.dataflow, &|_| unreachable!("it has no scalars"));
        values.element(writer, &|load| operands[load]);
        values.get(self.dataflow.stores[0].1)
    }
}

/// Whether one thread has raised the alarm. It tells the host once, at its end.
pub(super) struct Alarm {
    is_raised: Register,
    /// For float32 and float64: zero, and the sum of each watched value times zero. That is NaN unless all are finite.
    sums: [[Register; 2]; 2],
    can_be_raised: bool,
}

const WATCHED: [Width; 2] = [Width::Bits32, Width::Bits64];

impl Alarm {
    pub(super) fn new(writer: &mut Writer) -> Self {
        let sums = WATCHED.map(|width| [0; 2].map(|zero| writer.constant(Class::of(width), zero)));
        Self { is_raised: writer.constant(Class::Predicate, 0), sums, can_be_raised: false }
    }

    pub(super) fn raise_if(&mut self, writer: &mut Writer, condition: Condition, mask: Register) {
        self.can_be_raised = true;
        writer.write(condition, "or.pred", &[&self.is_raised, &self.is_raised, &mask]);
    }

    /// Takes the checks of the element that was last computed.
    pub(super) fn check(&mut self, writer: &mut Writer, condition: Condition, values: &Values<'_>) {
        for &mask in &values.dataflow.alarm {
            self.raise_if(writer, condition, values.get(mask));
        }
        for &watched in &values.dataflow.watched {
            let width = values.dataflow.widths[watched.index()];
            let [zero, sum] = self.sums[usize::from(width == Width::Bits64)];
            self.can_be_raised = true;
            writer.write(
                condition,
                format_args!("fma.rn.f{}", width.bits()),
                &[&sum, &values.get(watched), &zero, &sum],
            );
        }
    }

    /// Whether it has been raised, unless it cannot be.
    pub(super) fn finish(&mut self, writer: &mut Writer) -> Option<Register> {
        if !self.can_be_raised {
            return None;
        }
        for (width, [_, sum]) in WATCHED.into_iter().zip(self.sums) {
            let is_nonfinite = writer.primitive(Primitive::NonFinite, width, [sum; 3]);
            self.raise_if(writer, None, is_nonfinite);
        }
        Some(self.is_raised)
    }
}
