//! Takes a round back out of the program, and makes it the body of a loop.

use std::sync::Arc;

use foldhash::HashMap;

use crate::trace::Tracer;
use crate::typed::{Kind, LabelId, Loop, Requirement, TypedProgram, Unread, Value, ValueId};
use crate::{Function, Operation, Part, Shape, Storage};

/// How long the program was before a round.
pub(super) struct Mark {
    values: usize,
    requirements: usize,
    unread: usize,
    operations: usize,
}

/// What was traced since a [`Mark`]. Its values keep the ids that they had, and may use earlier ones.
pub(super) struct Round {
    first: usize,
    values: Vec<(ValueId, Value)>,
    /// For each placeholder, the earlier value that it starts with.
    starts: HashMap<ValueId, ValueId>,
    requirements: Vec<Requirement>,
    unread: Vec<Unread>,
    pub(super) operations: usize,
}

/// A placeholder, and the value that it has in the next round.
#[derive(Clone, Copy)]
pub(super) struct Carried {
    pub(super) placeholder: ValueId,
    pub(super) next: ValueId,
}

impl Mark {
    pub(super) fn new(tracer: &Tracer) -> Self {
        let graph = tracer.graph.borrow();
        Self {
            values: graph.program.values().len(),
            requirements: graph.program.requirements.len(),
            unread: graph.program.unread.len(),
            operations: graph.operations,
        }
    }

    pub(super) fn take_back(self, tracer: &Tracer) -> Round {
        let (mut graph, mut pins) = (tracer.graph.borrow_mut(), tracer.pins.borrow_mut());
        let values = graph.program.split_off(self.values);
        Round {
            first: self.values,
            starts: values.iter().filter_map(|&(id, _)| Some((id, pins.forget(id)?))).collect(),
            values,
            requirements: graph.program.requirements.split_off(self.requirements),
            unread: graph.program.unread.split_off(self.unread),
            operations: std::mem::replace(&mut graph.operations, self.operations) - self.operations,
        }
    }
}

impl Round {
    pub(super) fn is_elementwise(&self) -> bool {
        let is_elementwise =
            |kind: &Kind| matches!(kind, Kind::Input(..) | Kind::Constant(_) | Kind::Parameter(_) | Kind::Apply(..));
        self.values.iter().all(|(_, value)| is_elementwise(&value.kind))
    }

    /// Appends a loop of `count` such rounds, which follow `first` others. Gives each placeholder's last value.
    pub(super) fn append_loop(
        mut self,
        tracer: &Tracer,
        first: usize,
        count: usize,
        carried: &[Carried],
        counting: Carried,
    ) -> HashMap<ValueId, ValueId> {
        let mut carried = carried.to_vec();
        let mut is_used = self.used_values(&carried);
        if is_used[counting.placeholder.index() - self.first] {
            carried.push(counting);
            is_used = self.used_values(&carried);
        }
        let graph = tracer.graph.borrow();
        let mut cut = Cut::new(&graph.program, &self.starts);
        for &Carried { placeholder, .. } in &carried {
            let input = cut.input(self.starts[&placeholder]);
            cut.ids.insert(placeholder, input);
        }
        for ((id, value), is_used) in self.values.drain(..).zip(is_used) {
            if is_used && !self.starts.contains_key(&id) {
                cut.copy(id, value);
            }
        }
        for Requirement { holds, subject, fault } in self.requirements {
            let requirement = Requirement { holds: cut.id(holds), subject: cut.id(subject), fault };
            cut.body.requirements.push(requirement);
        }
        for Unread { name, value } in self.unread {
            let unread = Unread { name, value: cut.id(value) };
            cut.body.unread.push(unread);
        }
        let next = carried.iter().map(|carried| cut.id(carried.next)).collect();
        let Cut { body, operands, .. } = cut;
        drop(graph);

        let mut last_values = self.starts;
        if !body.values().is_empty() {
            tracer.graph.borrow_mut().operations += self.operations;
            let kind = Kind::Loop(Arc::new(Loop { first, count, body, carried: next }), operands.into());
            let whole = tracer.add(kind, Storage::F64, Shape::new());
            for (position, Carried { placeholder, .. }) in carried.iter().enumerate() {
                let start = tracer.real(last_values[placeholder]);
                last_values.insert(
                    *placeholder,
                    tracer.add(Kind::Result(position, whole.id), start.storage, start.shape()).id,
                );
            }
        }
        last_values
    }

    /// For each of its values, whether the next round or a check needs it.
    fn used_values(&self, carried: &[Carried]) -> Vec<bool> {
        let mut is_used = vec![false; self.values.len()];
        let mark = |is_used: &mut [bool], id: ValueId| {
            if let Some(position) = id.index().checked_sub(self.first) {
                is_used[position] = true;
            }
        };
        let required = self.requirements.iter().flat_map(|requirement| [requirement.holds, requirement.subject]);
        let judged = self.unread.iter().map(|unread| unread.value);
        for id in carried.iter().map(|carried| carried.next).chain(required).chain(judged) {
            mark(&mut is_used, id);
        }
        for (position, (_, value)) in self.values.iter().enumerate().rev() {
            // An index must be in range even if nothing reads the element, and an inner loop has checks of its own.
            is_used[position] |= matches!(value.kind, Kind::Gather(..) | Kind::Scatter(..) | Kind::Loop(..));
            if is_used[position] {
                value.kind.operands().iter().for_each(|&operand| mark(&mut is_used, operand));
            }
        }
        is_used
    }
}

/// A body that is being copied out of the program.
struct Cut<'a> {
    outer: &'a TypedProgram,
    starts: &'a HashMap<ValueId, ValueId>,
    body: TypedProgram,
    /// The values of the outer program that its inputs start with.
    operands: Vec<ValueId>,
    ids: HashMap<ValueId, ValueId>,
    labels: HashMap<LabelId, LabelId>,
}

impl<'a> Cut<'a> {
    fn new(outer: &'a TypedProgram, starts: &'a HashMap<ValueId, ValueId>) -> Self {
        let (ids, labels) = Default::default();
        Self { outer, starts, body: TypedProgram::default(), operands: vec![], ids, labels }
    }

    /// The body's id for a value. One that is the same in every round becomes an input, unless it is a constant.
    fn id(&mut self, id: ValueId) -> ValueId {
        if let Some(&known) = self.ids.get(&id) {
            return known;
        }
        if let Some(&start) = self.starts.get(&id) {
            return self.id(start);
        }
        match self.outer[id].kind {
            Kind::Constant(_) | Kind::Parameter(_) | Kind::Count => self.copy(id, self.outer[id].clone()),
            Kind::Apply(Operation { function: Function::Deliberate, .. }, _) => self.copy(id, self.outer[id].clone()),
            _ => {
                let input = self.input(id);
                *self.ids.entry(id).or_insert(input)
            }
        }
    }

    fn input(&mut self, start: ValueId) -> ValueId {
        let Value { storage, ref shape, label, .. } = self.outer[start];
        let kind = Kind::Input(self.operands.len(), Part::Real);
        self.operands.push(start);
        self.push(Value { kind, storage, shape: shape.clone(), label })
    }

    fn copy(&mut self, id: ValueId, mut value: Value) -> ValueId {
        for operand in value.kind.operands_mut() {
            *operand = self.id(*operand);
        }
        let copy = self.push(value);
        *self.ids.entry(id).or_insert(copy)
    }

    fn push(&mut self, value: Value) -> ValueId {
        let label =
            self.labels.entry(value.label).or_insert_with(|| self.body.add_label(self.outer[value.label].clone()));
        self.body.push(Value { label: *label, ..value })
    }
}
