//! Records primitives, folding constants and sharing repeats.

use std::collections::hash_map::Entry;

use super::{Definition, Features, Primitive, ValueId, Width};

pub(crate) struct Graph {
    pub(crate) definitions: Vec<Definition>,
    pub(crate) widths: Vec<Width>,
    pub(crate) uniform: Vec<bool>,
    features: Features,
    known: foldhash::HashMap<Key, ValueId>,
}

/// A value that hashes as one word, since lookups are most of the cost of lowering.
#[derive(PartialEq, Eq)]
struct Key(Definition, Width);

impl std::hash::Hash for Key {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        let pack = |[a, b, c]: [ValueId; 3]| u64::from(a.0) ^ u64::from(b.0) << 21 ^ u64::from(c.0) << 42;
        state.write_u64(match self.0 {
            Definition::Word(bits) => bits,
            Definition::Mask(set) => set.into(),
            Definition::Scalar(index) | Definition::Load(index, _) | Definition::Magic(_, ValueId(index)) => {
                index.into()
            }
            Definition::Apply(_, operands) | Definition::Call(_, operands) => pack(operands),
        });
    }
}

impl Graph {
    pub(crate) fn new(features: Features, capacity: usize) -> Self {
        Self {
            definitions: Vec::with_capacity(capacity),
            widths: Vec::with_capacity(capacity),
            uniform: Vec::with_capacity(capacity),
            features,
            known: foldhash::HashMap::with_capacity_and_hasher(capacity, Default::default()),
        }
    }

    /// The value with this definition, whose result has this width.
    pub(crate) fn add(&mut self, definition: Definition, width: Width) -> ValueId {
        let operands = definition.operands();
        if self.are_constant(operands) {
            let bits_of = |operand| self.constant(operand).unwrap_or(0);
            let bits = definition.evaluate_unguarded(self.widths[operands[0].index()], |_| 0, bits_of);
            let constant = if definition.is_mask() { Definition::Mask(bits != 0) } else { Definition::Word(bits) };
            return self.add(constant, width);
        }
        match self.known.entry(Key(definition, width)) {
            Entry::Occupied(entry) => *entry.get(),
            Entry::Vacant(entry) => {
                let varies = matches!(definition, Definition::Load(..));
                self.uniform.push(!varies && operands.iter().all(|operand| self.uniform[operand.index()]));
                self.definitions.push(definition);
                self.widths.push(width);
                *entry.insert(ValueId(self.definitions.len() as u32 - 1))
            }
        }
    }

    /// A primitive on operands of this width, unless that would take one that the back end lacks.
    pub(crate) fn apply(
        &mut self,
        primitive: Primitive,
        width: Width,
        [mut a, mut b, c]: [ValueId; 3],
    ) -> Option<ValueId> {
        // Constants go second, so that rewrites find them.
        let rank = |value: ValueId| (self.constant(value).is_some(), value);
        if primitive.commutes() && rank(a) > rank(b) {
            (a, b) = (b, a);
        }
        let operands = [[a, a, a], [a, b, a], [a, b, c]][primitive.arity() - 1];
        debug_assert!(operands.iter().all(|operand| self.widths[operand.index()] == width), "{primitive:?}");
        if let Some(simpler) = self.simplify(primitive, width, operands) {
            return Some(simpler);
        }
        let is_possible = self.features.has(primitive, width) || self.are_constant(&operands);
        is_possible.then(|| self.add(Definition::Apply(primitive, operands), primitive.result_width(width)))
    }

    pub(crate) fn constant(&self, value: ValueId) -> Option<u64> {
        match self.definitions[value.index()] {
            Definition::Word(bits) => Some(bits),
            Definition::Mask(set) => Some(u64::from(set) * self.widths[value.index()].ones()),
            _ => None,
        }
    }

    fn are_constant(&self, operands: &[ValueId]) -> bool {
        !operands.is_empty() && operands.iter().all(|&operand| self.constant(operand).is_some())
    }
}
