//! The values of single numbers that a shape, an axis or a `range` needs now, and the inputs that this pins.

use foldhash::HashMap;

use super::real::Real;
use super::{Literal, Tracer};
use crate::typed::{Kind, ValueId};
use crate::{Scalar, Storage, Tracked};

#[derive(Debug, Default)]
pub(super) struct Pins {
    /// The values of weak inputs, by position.
    offered: HashMap<usize, Scalar>,
    /// The positions of those that were needed.
    pub(super) pinned: Vec<usize>,
    /// What each value came to, or `None` if it depends on the data.
    evaluated: HashMap<ValueId, Option<Tracked>>,
    /// For the inputs of loop bodies that are being traced, the values that they start with.
    pub(super) starts: HashMap<ValueId, ValueId>,
}

impl Pins {
    /// Whether something has needed this value.
    pub(super) fn was_needed(&self, id: ValueId) -> bool {
        self.evaluated.contains_key(&id)
    }

    /// Forgets a value that is taken out of the program. Gives what it started with, if it was a loop's input.
    pub(super) fn forget(&mut self, id: ValueId) -> Option<ValueId> {
        self.evaluated.remove(&id);
        self.starts.remove(&id)
    }
}

impl Tracer {
    /// Gives the value of the weak input at this position. If a shape, an axis, the bound of a slice or a `range`
    /// turns out to need it, the program is right only for that value, and the input is listed as
    /// [pinned](super::Trace::pinned).
    pub fn offer(&self, position: usize, value: Scalar) {
        self.pins.borrow_mut().offered.insert(position, value);
    }

    /// The value of a single number. `None` if it is tainted, or depends on an input that was not offered.
    pub(super) fn pin(&self, real: Real<'_>) -> Option<Literal> {
        let (graph, mut pins) = (self.graph.borrow(), self.pins.borrow_mut());
        let mut pending = vec![real.id];
        while let Some(&id) = pending.last() {
            let value = &graph.program[id];
            let start = pins.starts.get(&id).copied();
            let operands = match &value.kind {
                Kind::Apply(..) => value.kind.operands(),
                _ => start.as_slice(),
            };
            if let Some(&operand) = operands.iter().find(|&&operand| !pins.was_needed(operand)) {
                pending.push(operand);
                continue;
            }
            let known = match (&value.kind, start) {
                (_, Some(start)) => pins.evaluated[&start],
                (&(Kind::Constant(bits) | Kind::Parameter(bits)), _) => {
                    Some(Tracked::of(Scalar { storage: value.storage, bits }))
                }
                (&Kind::Input(position, _), _) => {
                    let offered = pins.offered.get(&position).copied().filter(|it| it.storage == value.storage);
                    if offered.is_some() && !pins.was_needed(id) {
                        pins.pinned.push(position);
                    }
                    offered.map(Tracked::of)
                }
                (&Kind::Apply(operation, operands), _) => match operands.map(|operand| pins.evaluated[&operand]) {
                    [Some(a), Some(b), Some(c)] => Some(operation.evaluate([a, b, c])),
                    _ => None,
                },
                _ => None,
            };
            pins.evaluated.insert(id, known);
            pending.pop();
        }
        let scalar = pins.evaluated[&real.id].filter(|known| !known.is_tainted)?.value;
        Some(match scalar.to_integer() {
            _ if scalar.storage == Storage::Bool => Literal::Bool(scalar.is_true()),
            Some(integer) => Literal::Int(integer),
            None => Literal::Float(scalar.to_f64()),
        })
    }
}
