//! Writes nests by hand.

use surestep_pointwise::nest::{Access, Effect, Formula, Locality, Nest, Step, Store, Stream, StreamId, Term, TermId};
use surestep_pointwise::{Function, Nonfinite, Operation, Part, Scalar, Storage};

/// A nest under construction. It casts each operand to the type that is needed.
pub(crate) struct Draft {
    pub(crate) nest: Nest,
}

impl Draft {
    pub(crate) fn new(policy: Nonfinite) -> Self {
        let formula = Formula::new(policy);
        Self { nest: Nest { formula, scalars: 0, streams: vec![], loads: vec![], stores: vec![] } }
    }

    pub(crate) fn stream(&mut self, storage: Storage, step: Step, locality: Locality) -> StreamId {
        self.nest.streams.push(Stream { storage, step, locality });
        StreamId(self.nest.streams.len() as u32 - 1)
    }

    pub(crate) fn load(&mut self, stream: StreamId, offset: i8) -> TermId {
        let (position, storage) = (self.nest.loads.len() as u32, self.nest.streams[stream.index()].storage);
        self.nest.loads.push(Access { stream, offset });
        self.nest.formula.push(Term::Load(position, Part::Real, storage))
    }

    /// Loads from a new contiguous stream.
    pub(crate) fn input(&mut self, storage: Storage) -> TermId {
        let stream = self.stream(storage, Step::Fixed(1), Locality::Near);
        self.load(stream, 0)
    }

    pub(crate) fn scalar(&mut self, storage: Storage) -> TermId {
        self.nest.scalars += 1;
        self.nest.formula.push(Term::Scalar(self.nest.scalars as u32 - 1, storage))
    }

    pub(crate) fn number(&mut self, value: f64) -> TermId {
        self.constant(value.into())
    }

    pub(crate) fn constant(&mut self, value: Scalar) -> TermId {
        self.nest.formula.push(Term::Constant(value))
    }

    pub(crate) fn storage(&self, term: TermId) -> Storage {
        self.nest.formula[term].storage()
    }

    pub(crate) fn cast(&mut self, term: TermId, to: Storage) -> TermId {
        let from = self.storage(term);
        if from == to { term } else { self.apply(Function::Cast(to), from, &[term]) }
    }

    pub(crate) fn apply(&mut self, function: impl Into<Function>, storage: Storage, operands: &[TermId]) -> TermId {
        let operation = Operation::new(function, storage);
        let cast = |(position, &operand)| self.cast(operand, operation.operand_storage(position));
        let operands: Vec<_> = operands.iter().enumerate().map(cast).collect();
        let operands = [0, 1, 2].map(|position| *operands.get(position).unwrap_or(&operands[0]));
        self.nest.formula.push(Term::Apply(operation, operands))
    }

    /// Gives what is stored.
    pub(crate) fn store(&mut self, stream: StreamId, offset: i8, effect: Effect, value: TermId) -> TermId {
        let storage = self.nest.streams[stream.index()].storage;
        let term = self.cast(value, storage);
        self.nest.formula.stores.push(Store { array: self.nest.stores.len() as u32, term, storage });
        self.nest.stores.push((Access { stream, offset }, effect));
        term
    }

    /// Stores to a new contiguous stream, and judges the value.
    pub(crate) fn output(&mut self, value: TermId) {
        let stream = self.stream(self.storage(value), Step::Fixed(1), Locality::Near);
        self.store(stream, 0, Effect::Store, value);
        self.judge(value);
    }

    /// Holds a term to the policy.
    pub(crate) fn judge(&mut self, term: TermId) {
        if self.nest.formula.nonfinite != Nonfinite::Allow {
            self.nest.formula.judged.push(term);
        }
    }
}
