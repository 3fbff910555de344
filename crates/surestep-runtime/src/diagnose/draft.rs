//! Adds the values that a question needs to a program.

use std::ops::Deref;

use surestep_ir::typed::{Kind, LabelId, TypedProgram, Value, ValueId};
use surestep_ir::{Coordinate, Function, IndexMap, Op, Operation, Reduction, Scalar, Shape, Storage, broadcast};

/// A program that grows. Each method appends some values, and gives the last. They take the label of their first operand.
#[derive(Default)]
pub(super) struct Draft(pub(super) TypedProgram);

impl Deref for Draft {
    type Target = TypedProgram;

    fn deref(&self) -> &TypedProgram {
        &self.0
    }
}

impl Draft {
    pub(super) fn add(&mut self, kind: Kind, storage: Storage, shape: &[usize], like: ValueId) -> ValueId {
        let label = self.0[like].label;
        self.0.push(Value { kind, storage, shape: shape.into(), label })
    }

    pub(super) fn constant(&mut self, value: impl Into<Scalar>, like: ValueId) -> ValueId {
        let Scalar { storage, bits } = value.into();
        // Another position in another refusal then finds the same code.
        let kind = if storage == Storage::Bool { Kind::Constant(bits) } else { Kind::Parameter(bits) };
        self.add(kind, storage, &[], like)
    }

    /// The last operand has the type that the function works on.
    pub(super) fn apply(&mut self, function: impl Into<Function>, operands: &[ValueId]) -> ValueId {
        let program = &mut self.0;
        let operation = Operation::new(function, program[operands[operands.len() - 1]].storage);
        let mut shape = Shape::new();
        for &operand in operands {
            shape = broadcast(&shape, &program[operand].shape).expect("the operands broadcast");
        }
        let all = std::array::from_fn(|position| *operands.get(position).unwrap_or(&operands[0]));
        self.add(Kind::Apply(operation, all), operation.result(), &shape, operands[0])
    }

    pub(super) fn compare(&mut self, value: ValueId, op: Op, number: i64) -> ValueId {
        let number = self.constant(number, value);
        self.apply(op, &[value, number])
    }

    pub(super) fn is_tainted(&mut self, value: ValueId) -> ValueId {
        self.apply(Function::IsTainted, &[value])
    }

    pub(super) fn is_nonfinite(&mut self, value: ValueId) -> ValueId {
        if !self.0[value].storage.is_float() {
            return self.constant(false, value);
        }
        let is_finite = self.apply(Op::IsFinite, &[value]);
        self.apply(Op::Not, &[is_finite])
    }

    /// Whether any of these truth values is true, without axes.
    pub(super) fn any(&mut self, truths: ValueId) -> ValueId {
        let rank = self.0[truths].shape.len();
        if rank == 0 {
            return truths;
        }
        let kind = Kind::Reduce(Reduction::Any, (0..rank).collect(), truths);
        let any = self.add(kind, Storage::Bool, &vec![1; rank], truths);
        self.element(any, &vec![0; rank])
    }

    pub(super) fn view(&mut self, value: ValueId, map: IndexMap, shape: &[usize]) -> ValueId {
        let storage = self.0[value].storage;
        self.add(Kind::View(map, value), storage, shape, value)
    }

    /// One element, without axes.
    pub(super) fn element(&mut self, value: ValueId, index: &[usize]) -> ValueId {
        self.view(value, index.iter().map(|&position| Coordinate::fixed(position)).collect(), &[])
    }

    /// The block of this shape that begins at `start`.
    pub(super) fn block(&mut self, value: ValueId, start: &[usize], shape: &[usize]) -> ValueId {
        let map = (0..shape.len()).map(|axis| Coordinate::range(start[axis], 1, shape[axis], axis)).collect();
        self.view(value, map, shape)
    }

    /// Its elements in the opposite order. It has at least one.
    pub(super) fn reversed(&mut self, value: ValueId) -> ValueId {
        let shape = self.0[value].shape.clone();
        let map = shape.iter().enumerate().map(|(axis, &extent)| Coordinate::range(extent - 1, -1, extent, axis));
        self.view(value, map.collect(), &shape)
    }

    /// Copies the values of `source` that are `wanted`, with `inputs` in place of its own if there are any. It gives the
    /// new id of each value, which means nothing for one that is not wanted.
    pub(super) fn copy(
        &mut self,
        source: &TypedProgram,
        wanted: impl Fn(ValueId) -> bool,
        inputs: Option<&[ValueId]>,
    ) -> Vec<ValueId> {
        let program = &mut self.0;
        let (mut ids, mut labels) = (Vec::<ValueId>::new(), foldhash::HashMap::<LabelId, LabelId>::default());
        for (id, value) in source.numbered_values() {
            ids.push(match (&value.kind, inputs) {
                (&Kind::Input(position, _), Some(inputs)) => inputs[position],
                _ if !wanted(id) => ValueId::default(),
                _ => {
                    let label =
                        *labels.entry(value.label).or_insert_with(|| program.add_label(source[value.label].clone()));
                    let mut copy = Value { label, ..value.clone() };
                    for operand in copy.kind.operands_mut() {
                        *operand = ids[operand.index()];
                    }
                    program.push(copy)
                }
            });
        }
        ids
    }
}

/// For each value, whether it is one of the `roots` or one of them is computed from it.
pub(super) fn ancestors(program: &TypedProgram, roots: &[ValueId]) -> Vec<bool> {
    let (mut is_ancestor, mut waiting) = (vec![false; program.values().len()], roots.to_vec());
    while let Some(id) = waiting.pop() {
        if !std::mem::replace(&mut is_ancestor[id.index()], true) {
            waiting.extend(program[id].kind.operands());
        }
    }
    is_ancestor
}
