//! The order in which values are computed.
//!
//! A dataflow begins with the loads of all its inputs. Here each waits for its first reader, so that a program may have
//! more inputs than there are registers.

use surestep_pointwise::primitive::{Dataflow, Definition, Primitive, ValueId};

use super::duties::Duties;

/// The most steps after a load that wait with it. Two make a bool of a byte.
const MAX_WAITING_STEPS: u8 = 2;

struct Order<'a> {
    dataflow: &'a Dataflow,
    /// For each value that still waits, how many steps it is from its load.
    waiting: Vec<Option<u8>>,
    values: Vec<ValueId>,
}

/// The values that have duties, each after its operands.
pub(super) fn of(dataflow: &Dataflow, duties: &[Duties]) -> Vec<ValueId> {
    let mut order = Order { dataflow, waiting: vec![None; duties.len()], values: Vec::with_capacity(duties.len()) };
    for (id, definition) in dataflow.values().filter(|(id, _)| duties[id.index()].any()) {
        order.waiting[id.index()] = order.steps_from_load(definition).filter(|&steps| steps <= MAX_WAITING_STEPS);
        if order.waiting[id.index()].is_none() {
            order.push(id);
        }
    }
    for (id, _) in dataflow.values() {
        if order.waiting[id.index()].take().is_some() {
            order.push(id);
        }
    }
    order.values
}

impl Order<'_> {
    /// `None` unless it is a waiting load, or a test of one.
    fn steps_from_load(&self, definition: &Definition) -> Option<u8> {
        match *definition {
            Definition::Load(..) => Some(0),
            Definition::Apply(Primitive::IntegerCompare(..) | Primitive::NonFinite | Primitive::Not, [a, b, _]) => {
                self.waiting[a.index()].max(self.waiting[b.index()]).map(|steps| steps + 1)
            }
            _ => None,
        }
    }

    fn push(&mut self, id: ValueId) {
        for &operand in self.dataflow.definitions[id.index()].operands() {
            if self.waiting[operand.index()].take().is_some() {
                self.push(operand);
            }
        }
        self.values.push(id);
    }
}
