//! The program so far. Equal values are made only once.

use std::hash::BuildHasher;

use foldhash::HashMap;

use crate::typed::{Kind, Label, LabelId, TypedProgram, Value, ValueId};
use crate::{AdmissionError, Function, MAX_OPERATIONS, Operation, Place, Shape, Storage};

/// An operation brings at most three constants or inputs and a cast of each. Only casts of casts can pass this.
const MAX_VALUES: usize = 8 * MAX_OPERATIONS;

#[derive(Debug)]
pub(super) struct Graph {
    pub(super) program: TypedProgram,
    /// The latest value with each hash. An entry may be stale, so it is checked against the program.
    by_hash: HashMap<u64, ValueId>,
    /// The name and place of the present call, and their label once a value has needed it.
    pub(super) name: &'static str,
    pub(super) place: Place,
    label: Option<LabelId>,
    /// As in a [`Label`].
    pub(super) rounds: Vec<Option<usize>>,
    /// The values that count against [`MAX_OPERATIONS`].
    pub(super) operations: usize,
    pub(super) has_deliberate_infinity: bool,
    /// The first fault in the present call that could not be returned.
    pub(super) first_error: Option<Box<AdmissionError>>,
}

impl Graph {
    pub(super) fn new() -> Self {
        // Enough for a small step, which would otherwise spend much of its time growing these.
        const USUAL_VALUES: usize = 28;
        Self {
            program: TypedProgram::with_capacity(USUAL_VALUES),
            by_hash: HashMap::with_capacity_and_hasher(USUAL_VALUES, Default::default()),
            name: "",
            place: Place::Unknown,
            label: None,
            rounds: vec![],
            operations: 0,
            has_deliberate_infinity: false,
            first_error: None,
        }
    }

    pub(super) fn move_to(&mut self, place: Place) {
        (self.place, self.label) = (place, None);
    }

    pub(super) fn rename(&mut self, name: &'static str) {
        (self.name, self.label) = (name, None);
    }

    /// Labels the rest of the present call with a name that the user chose.
    pub(super) fn label_as(&mut self, name: &str) -> LabelId {
        let label = Label { name: name.into(), place: self.place.clone(), rounds: self.rounds.clone() };
        *self.label.insert(self.program.add_label(label))
    }

    /// The label of the present call.
    pub(super) fn label(&mut self) -> LabelId {
        match self.label {
            Some(label) => label,
            None => self.label_as(self.name),
        }
    }

    pub(super) fn is_too_large(&self) -> bool {
        self.operations > MAX_OPERATIONS || self.program.values().len() > MAX_VALUES
    }

    /// The value of this kind, type and shape, which is appended unless there is one already.
    pub(super) fn add(&mut self, kind: Kind, storage: Storage, shape: Shape) -> ValueId {
        // Parameters that happen to be equal now may differ for other shapes, and a foreign function may have effects.
        if matches!(kind, Kind::Input(..) | Kind::Parameter(_) | Kind::Call(..) | Kind::Loop(..)) {
            return self.push(kind, storage, shape);
        }
        let hash = self.by_hash.hasher().hash_one((&kind, storage, &shape));
        if let Some(&id) = self.by_hash.get(&hash)
            && let Some(known) = self.program.values().get(id.index())
            && (&known.kind, known.storage, &known.shape) == (&kind, storage, &shape)
        {
            return id;
        }
        let id = self.push(kind, storage, shape);
        self.by_hash.insert(hash, id);
        id
    }

    fn push(&mut self, kind: Kind, storage: Storage, shape: Shape) -> ValueId {
        match kind {
            Kind::Input(..) | Kind::Constant(_) | Kind::Parameter(_) | Kind::Result(..) => {}
            Kind::Apply(Operation { function: Function::Cast(_), .. }, _) => {}
            Kind::Apply(Operation { function: Function::Deliberate, .. }, _) => self.has_deliberate_infinity = true,
            // The time that a join takes later grows with its operands.
            Kind::Join(_, ref operands) => self.operations += operands.len(),
            _ => self.operations += 1,
        }
        let label = self.label();
        self.program.push(Value { kind, storage, shape, label })
    }
}
