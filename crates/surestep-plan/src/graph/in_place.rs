//! Finds the stores that can change an array where it lies.
//!
//! Each is built on a copy of its base. That copy is dropped if the base is in the graph's own memory, and nothing after
//! the store reads it. Fusion then sees to it that the earlier readers really do run earlier.

use surestep_ir::IndexMap;

use super::{Graph, Kind, Operand};
use crate::id::ValueId;

impl Graph {
    /// Whether a value has row-major memory of its own, which a store may take over.
    pub(super) fn can_be_overwritten(&self, id: ValueId) -> bool {
        match self[id].kind {
            Kind::Input(position, _) => position < self.carried,
            ref kind => kind.ends_a_pass(),
        }
    }

    pub(super) fn drop_needless_copies(&mut self) {
        if self.values.iter().all(|value| value.kind.base().is_none()) {
            return;
        }
        let ids = || (0..self.values.len()).map(ValueId::new);
        let mut last_readers: Vec<_> = ids().collect();
        for id in ids() {
            self.sources(id).for_each(|source| last_readers[source.index()] = id);
        }
        for id in ids() {
            let Some(copy) = self[id].kind.base() else { continue };
            let Kind::Apply(_, operands) = &self[copy].kind else { continue };
            let Some(original) = self.whole_value(&operands[0], &self[copy].shape) else { continue };
            if self.can_be_overwritten(original) && last_readers[original.index()] == copy {
                match &mut self.values[id.index()].kind {
                    Kind::Scatter { lookup, .. } => lookup.table.value = original,
                    Kind::Write { base, .. } => *base = Some(original),
                    _ => unreachable!("it has a base"),
                }
            }
        }
    }

    /// The value of which an operand with this shape is all, in order.
    pub(crate) fn whole_value(&self, Operand { value, map }: &Operand, shape: &[usize]) -> Option<ValueId> {
        (self[*value].shape[..] == *shape && *map == IndexMap::identity(shape)).then_some(*value)
    }

    /// In the body of a loop, drops the store of each carried value that already lies where the next round reads it.
    pub(super) fn drop_needless_outputs(&mut self) {
        for index in 0..self.values.len() {
            let Kind::Publish { output: Some(position), ref parts, .. } = self.values[index].kind else { continue };
            let Some(mut origin) = self.whole_value(&parts[0], &self.values[index].shape) else { continue };
            while let Some(base) = self[origin].kind.base() {
                origin = base;
            }
            if matches!(self[origin].kind, Kind::Input(input, _) if input == position) {
                let last = parts[0].value;
                self.outputs[position].is_in_place = true;
                self.values[last.index()].has_effects = true;
                self.values[index].kind = Kind::Constant(0);
            }
        }
    }
}
