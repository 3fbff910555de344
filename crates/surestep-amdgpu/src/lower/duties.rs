//! What must be done with each value as soon as it is known, so that none stays in a register just to be checked.

use surestep_pointwise::primitive::{Dataflow, Definition, Primitive};

#[derive(Clone, Copy, Default)]
pub(super) struct Duties {
    /// A store or another value needs it.
    is_read: bool,
    /// It is a mask that raises the alarm.
    pub(super) alarms: bool,
    /// It is a word that raises the alarm if nonfinite.
    pub(super) watched: bool,
    /// Code that runs for each element reads it.
    pub(super) feeds_elements: bool,
}

impl Duties {
    pub(super) fn any(self) -> bool {
        self.is_read || self.alarms || self.watched
    }
}

/// The duties of each value. The alarm is a union, so its terms are raised one by one and the union is never formed.
pub(super) fn assign(dataflow: &Dataflow) -> Vec<Duties> {
    let mut duties = vec![Duties::default(); dataflow.definitions.len()];
    for (_, value) in &dataflow.stores {
        duties[value.index()] = Duties { is_read: true, feeds_elements: true, ..Duties::default() };
    }
    dataflow.alarm.iter().chain(&dataflow.uniform_alarm).for_each(|mask| duties[mask.index()].alarms = true);
    dataflow.watched.iter().for_each(|word| duties[word.index()].watched = true);
    for (id, definition) in dataflow.values().rev() {
        let only_alarms = duties[id.index()].alarms && !duties[id.index()].is_read;
        match definition {
            Definition::Apply(Primitive::Either, [a, b, _]) if only_alarms => {
                (duties[id.index()].alarms, duties[a.index()].alarms, duties[b.index()].alarms) = (false, true, true);
            }
            Definition::Apply(Primitive::ResizeMask(_), [mask, ..]) if only_alarms => {
                (duties[id.index()].alarms, duties[mask.index()].alarms) = (false, true);
            }
            Definition::Apply(Primitive::NonFinite, [word, ..]) if only_alarms => {
                (duties[id.index()].alarms, duties[word.index()].watched) = (false, true);
            }
            _ => definition.operands().iter().for_each(|operand| {
                duties[operand.index()].is_read = true;
                duties[operand.index()].feeds_elements |= !dataflow.uniform[id.index()];
            }),
        }
    }
    duties
}
