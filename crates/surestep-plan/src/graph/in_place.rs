//! Finds the stores that can change an array where it lies.
//!
//! Each is built on a copy of its base. That copy is dropped if the base is in the graph's own memory, and nothing after
//! the store reads it. Fusion then sees to it that the earlier readers really do run earlier.

use surestep_ir::IndexMap;

use super::{Check, Graph, Kind, Operand};
use crate::id::ValueId;

impl Graph {
    /// Whether a value has row-major memory of its own, which a store may take over.
    pub(super) fn can_be_overwritten(&self, id: ValueId) -> bool {
        match self[id].kind {
            Kind::Input(position, _) => position < self.carried,
            Kind::Result(maker) if matches!(self[maker].kind, Kind::Call { .. }) => !self.keeps_results,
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

    /// The value that first had the memory of this one.
    fn origin(&self, mut id: ValueId) -> ValueId {
        while let Some(base) = self[id].kind.base() {
            id = base;
        }
        id
    }

    /// Has each product, gather or result of stores that is published as it is built in its output, and then only checked.
    pub(super) fn build_in_outputs(&mut self) {
        for index in 0..self.values.len() {
            let Kind::Publish { output: Some(position), ref parts, check, .. } = self.values[index].kind else {
                continue;
            };
            let Some(last) = self.whole_value(&parts[0], &self.values[index].shape) else { continue };
            let origin = self.origin(last);
            if parts.len() > 1
                || self.outputs[position].is_streamed
                || !(self[last].kind.has_no_formula() || matches!(self[last].kind, Kind::Write { .. }))
                || matches!(self[origin].kind, Kind::Result(_))
                || self.built_in_outputs.contains_key(&origin)
            {
                continue;
            }
            let parts = parts.clone();
            self.built_in_outputs.insert(origin, position);
            self.values[last.index()].has_effects = true;
            self.values[index].kind = match check {
                Check::Nothing => Kind::Constant(0),
                _ => Kind::Publish { output: None, parts, check, can_be_read: false },
            };
        }
    }

    /// In the body of a loop, drops the store of each carried value that already lies where the next round reads it.
    pub(super) fn drop_needless_outputs(&mut self) {
        for index in 0..self.values.len() {
            let Kind::Publish { output: Some(position), ref parts, .. } = self.values[index].kind else { continue };
            let Some(last) = self.whole_value(&parts[0], &self.values[index].shape) else { continue };
            if matches!(self[self.origin(last)].kind, Kind::Input(input, _) if input == position) {
                self.outputs[position].is_in_place = true;
                self.values[last.index()].has_effects = true;
                self.values[index].kind = Kind::Constant(0);
            }
        }
    }
}
