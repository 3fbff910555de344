//! The engine that records primitives.

use std::cell::{Cell, RefCell};
use std::mem;

use surestep_ir::lanes::Host;
use surestep_ir::primitive::fallback;

use super::{Lanes, Word};
use crate::primitive::word::{self, Engine, Mask};
use crate::primitive::{Definition, Features, Graph, Magic, Primitive, ValueId, Width};
use crate::{Op, Operation, Storage};

pub(super) struct Recorder {
    graph: RefCell<Graph>,
    features: Features,
    takes_rare_arguments: bool,
    rare_lanes: Cell<ValueId>,
    no_lanes: ValueId,
}

impl Recorder {
    pub(super) fn new(takes_rare_arguments: bool, features: Features, terms: usize) -> Self {
        let mut graph = Graph::new(features, 2 * terms + 96);
        let no_lanes = graph.add(Definition::Mask(false), Width::Bits64);
        Self { graph: RefCell::new(graph), features, takes_rare_arguments, rare_lanes: Cell::new(no_lanes), no_lanes }
    }

    pub(super) fn word(&self, definition: Definition, width: Width) -> Word<'_> {
        word::Word { engine: self, value: self.graph.borrow_mut().add(definition, width), width }
    }

    fn mask(&self, value: ValueId) -> Lanes<'_> {
        Mask { engine: self, value, width: self.graph.borrow().widths[value.index()] }
    }

    pub(super) fn no_lanes(&self) -> Lanes<'_> {
        Mask { engine: self, value: self.no_lanes, width: Width::Bits64 }
    }

    pub(super) fn is_clear(&self, mask: Lanes<'_>) -> bool {
        self.known(mask.value) == Some(0)
    }

    /// The lanes that expansions have left to a later pass since the last call.
    pub(super) fn take_rare_lanes(&self) -> Lanes<'_> {
        self.mask(self.rare_lanes.replace(self.no_lanes))
    }

    pub(super) fn len(&self) -> usize {
        self.graph.borrow().definitions.len()
    }

    /// Each value's definition, its width, and whether it is uniform.
    pub(super) fn take_values(&self) -> (Vec<Definition>, Vec<Width>, Vec<bool>) {
        let graph = &mut *self.graph.borrow_mut();
        (mem::take(&mut graph.definitions), mem::take(&mut graph.widths), mem::take(&mut graph.uniform))
    }

    /// Whether a value is constant, or is uniform and the back end takes calls.
    fn is_on_host(&self, value: ValueId) -> bool {
        if self.features.calls { self.is_uniform(value) } else { self.known(value).is_some() }
    }
}

impl<'r> Engine for &'r Recorder {
    type Value = ValueId;

    #[inline(never)]
    fn constant(self, width: Width, bits: u64) -> ValueId {
        self.word(Definition::Word(bits), width).value
    }

    #[inline(never)]
    fn apply(self, primitive: Primitive, width: Width, operands: [ValueId; 3]) -> ValueId {
        if let Some(value) = self.graph.borrow_mut().apply(primitive, width, operands) {
            return value;
        }
        let [a, b, _] = operands.map(|value| word::Word { engine: self, value, width });
        fallback(primitive, a, b)
    }

    fn rarely<const N: usize>(
        self,
        when: Lanes<'r>,
        usual: [Word<'r>; N],
        special: impl FnOnce() -> [Word<'r>; N],
    ) -> [Word<'r>; N] {
        if self.takes_rare_arguments {
            let special = special();
            return std::array::from_fn(|i| when.select(special[i], usual[i]));
        }
        self.rare_lanes.set((self.mask(self.rare_lanes.get()) | when).value);
        usual
    }

    fn features(self) -> Features {
        self.features
    }

    fn known(self, value: ValueId) -> Option<u64> {
        self.graph.borrow().constant(value)
    }
}

impl<'r> Host for &'r Recorder {
    fn is_uniform(self, value: ValueId) -> bool {
        self.graph.borrow().uniform[value.index()]
    }

    fn call(self, op: Op, operands: [Word<'r>; 3]) -> Option<Word<'r>> {
        let (width, operands) = (operands[0].width, operands.map(|word| word.value));
        let operation = Operation::new(op, if width == Width::Bits64 { Storage::F64 } else { Storage::F32 });
        let is_on_host = operands.iter().all(|&operand| self.is_on_host(operand));
        is_on_host.then(|| self.word(Definition::Call(operation, operands), width))
    }

    fn magic(self, magic: Magic, integer: Word<'r>) -> Option<Word<'r>> {
        self.is_on_host(integer.value).then(|| self.word(Definition::Magic(magic, integer.value), integer.width))
    }
}
