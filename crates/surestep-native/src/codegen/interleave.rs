//! Builds a loop body that takes several vectors at once, a primitive at a time, so that their latencies overlap.

use surestep_pointwise::primitive::{Dataflow, Definition, Primitive, ValueId};
use surestep_pointwise::{Parameter, Role, Storage};

use super::body::Action;
use super::{Address, Array, Body, Class, Stores, Target, Virtual, array};

/// Past this many instructions, a loop no longer fits the decoded-instruction cache.
const LONGEST_INTERLEAVED: usize = 3000;

pub(super) struct Interleaving {
    /// The vectors in one iteration.
    pub(super) vectors: usize,
    /// The most vector registers that varying values need at once.
    pub(super) pressure: usize,
    pub(super) divisions: usize,
}

pub(super) fn build<T: Target>(
    body: &mut Body<T>,
    dataflow: &Dataflow,
    parameters: &[Parameter],
    stores: Stores,
) -> Interleaving {
    let results = if stores == Stores::None { &[] } else { &dataflow.stores[..] };
    let usage = Usage::of(dataflow, results);
    let pressure = usage.pressure::<T>(dataflow);
    let vectors = choose_vectors::<T>(pressure, usage.operations(dataflow));
    let mut builder = Builder { body, dataflow, parameters, vectors, virtuals: vec![None; vectors * usage.last.len()] };

    let (mut alarm, mut divisions) = (None, 0);
    for (id, definition) in dataflow.values().filter(|(id, _)| usage.varies(dataflow, *id)) {
        builder.define(id, definition);
        divisions +=
            vectors * usize::from(matches!(definition, Definition::Apply(Primitive::Divide | Primitive::Sqrt, _)));
        // One mask gathers the alarms of all vectors as they arise, since mask registers are few.
        if usage.raises_alarm[id.index()] {
            (0..vectors).for_each(|vector| builder.gather(&mut alarm, id, vector));
        }
    }
    for (id, _) in dataflow.values().filter(|(id, _)| usage.raises_alarm[id.index()] && dataflow.uniform[id.index()]) {
        builder.gather(&mut alarm, id, 0);
    }
    if let Some(watched) = dataflow.watched {
        let nonfinite = builder.any_nonfinite(watched);
        alarm = Some(builder.either(alarm, nonfinite));
    }
    let results = builder.detach(results);
    if let Some(alarm) = alarm {
        builder.body.step(Action::LeaveIfAny, &[alarm]);
    }
    results.into_iter().for_each(|(parameter, values)| builder.store(parameter, &values, stores));
    Interleaving { vectors, pressure: pressure * vectors, divisions }
}

fn choose_vectors<T: Target>(pressure: usize, operations: usize) -> usize {
    if let Some(forced) = std::env::var("U").ok().and_then(|u| u.parse().ok()) {
        return forced;
    }
    let registers = usize::from(T::REGISTERS[Class::Vector as usize]);
    // Some spills cost less than the latency that another vector hides.
    let fits = |vectors: usize| pressure * vectors <= if vectors > 4 { registers - 4 } else { registers * 3 / 2 };
    [8, 6, 4, 3, 2]
        .into_iter()
        .find(|&vectors| fits(vectors) && vectors * operations <= LONGEST_INTERLEAVED)
        .unwrap_or(1)
}

/// Which values the loop needs, and for how long.
struct Usage {
    /// The position of each value's last use, or 0 if it has none.
    last: Vec<usize>,
    /// The masks whose union is the alarm.
    raises_alarm: Vec<bool>,
}

impl Usage {
    fn of(dataflow: &Dataflow, results: &[(u32, ValueId)]) -> Self {
        let len = dataflow.definitions.len();
        let (mut last, mut raises_alarm) = (vec![0; len], vec![false; len]);
        results.iter().map(|&(_, value)| value).chain(dataflow.watched).for_each(|value| last[value.index()] = len);
        dataflow.alarm.iter().for_each(|alarm| raises_alarm[alarm.index()] = true);
        for (id, definition) in dataflow.values().rev().filter(|(id, _)| !dataflow.uniform[id.index()]) {
            let index = id.index();
            if let Definition::Apply(Primitive::Either, _) = definition
                && raises_alarm[index]
                && last[index] == 0
            {
                raises_alarm[index] = false;
                definition.operands().iter().for_each(|operand| raises_alarm[operand.index()] = true);
            } else if raises_alarm[index] || last[index] > 0 {
                last[index] = last[index].max(index);
                definition
                    .operands()
                    .iter()
                    .for_each(|operand| last[operand.index()] = last[operand.index()].max(index));
            }
        }
        Self { last, raises_alarm }
    }

    fn varies(&self, dataflow: &Dataflow, id: ValueId) -> bool {
        self.last[id.index()] > 0 && !dataflow.uniform[id.index()]
    }

    fn operations(&self, dataflow: &Dataflow) -> usize {
        dataflow.values().filter(|(id, _)| self.varies(dataflow, *id)).count()
    }

    /// The most computed values in vector registers at once, for one vector of elements.
    fn pressure<T: Target>(&self, dataflow: &Dataflow) -> usize {
        let mut ending = vec![0_u32; self.last.len() + 1];
        let (mut live, mut most) = (0, 1);
        for (id, definition) in dataflow.values() {
            if self.varies(dataflow, id) && (!definition.is_mask() || T::REGISTERS[Class::Mask as usize] == 0) {
                live += 1;
                ending[self.last[id.index()]] += 1;
            }
            live -= ending[id.index()];
            most = most.max(live);
        }
        most as usize
    }
}

struct Builder<'a, T: Target> {
    body: &'a mut Body<T>,
    dataflow: &'a Dataflow,
    parameters: &'a [Parameter],
    vectors: usize,
    /// For each value, its virtual register in each vector.
    virtuals: Vec<Option<Virtual>>,
}

impl<T: Target> Builder<'_, T> {
    fn get(&mut self, id: ValueId, vector: usize) -> Virtual {
        let first = id.index() * self.vectors;
        if let Some(known) = self.virtuals[first + vector] {
            return known;
        }
        let shared = match self.dataflow.definitions[id.index()] {
            Definition::Word(bits) => self.body.constant(bits, false),
            Definition::Mask(set) => self.body.constant(u64::from(set).wrapping_neg(), true),
            uniform => self.body.uniform(id, uniform.is_mask()),
        };
        self.virtuals[first..first + self.vectors].fill(Some(shared));
        shared
    }

    fn define(&mut self, id: ValueId, definition: &Definition) {
        for vector in 0..self.vectors {
            let value = match *definition {
                Definition::Apply(primitive, operands) => {
                    let operands = operands.map(|operand| self.get(operand, vector));
                    T::select(self.body, primitive, operands)
                }
                Definition::Load(parameter) => {
                    let address = self.elements(parameter as usize, parameter as usize, vector);
                    self.body.value(false, Some(address))
                }
                _ => unreachable!("only loads and primitives vary"),
            };
            self.virtuals[id.index() * self.vectors + vector] = Some(value);
        }
    }

    fn elements(&mut self, word: usize, parameter: usize, vector: usize) -> Address {
        let array: Array = array(word, self.parameters[parameter].storage);
        // Targets keep only the first few addresses in registers.
        if self.body.arrays.len() < 16 && !self.body.arrays.contains(&array) {
            self.body.arrays.push(array);
        }
        Address::Elements { array, vector: vector as u8 }
    }

    fn either(&mut self, so_far: Option<Virtual>, mask: Virtual) -> Virtual {
        so_far.map_or(mask, |so_far| self.body.apply(Primitive::Either, &[so_far, mask]))
    }

    fn gather(&mut self, alarm: &mut Option<Virtual>, id: ValueId, vector: usize) {
        let mask = self.get(id, vector);
        *alarm = Some(self.either(*alarm, mask));
    }

    /// Tests all vectors at once. A sum of products is nonfinite if any factor is.
    fn any_nonfinite(&mut self, watched: ValueId) -> Virtual {
        let words: Vec<_> = (0..self.vectors).map(|vector| self.get(watched, vector)).collect();
        let sum = words[1..].chunks(2).fold(words[0], |sum, more| match *more {
            [a, b] => self.body.apply(Primitive::MultiplyAdd, &[a, b, sum]),
            _ => self.body.apply(Primitive::Add, &[more[0], sum]),
        });
        self.body.apply(Primitive::NonFinite, &[sum])
    }

    /// The results, with those that are mere loads of an updated array copied before any store can change them.
    fn detach(&mut self, results: &[(u32, ValueId)]) -> Vec<(usize, Vec<Virtual>)> {
        let vectors = self.vectors;
        let mut detached = |id: ValueId, vector| {
            let value = self.get(id, vector);
            match self.dataflow.definitions[id.index()] {
                Definition::Load(from) if self.parameters[from as usize].role == Role::Update => {
                    self.body.apply(Primitive::Or, &[value, value])
                }
                _ => value,
            }
        };
        results
            .iter()
            .map(|&(parameter, id)| (parameter as usize, (0..vectors).map(|v| detached(id, v)).collect()))
            .collect()
    }

    fn store(&mut self, parameter: usize, values: &[Virtual], stores: Stores) {
        let is_number = self.parameters[parameter].storage == Storage::F64;
        for vector in (0..self.vectors).filter(|_| stores == Stores::Logged) {
            let address = self.elements(parameter, parameter, vector);
            let mut old = self.body.value(false, Some(address));
            if !is_number {
                let one = self.body.constant(1, false);
                old = self.body.apply(Primitive::TestBit, &[old, one]);
            }
            let address = self.elements(self.parameters.len() + parameter, parameter, vector);
            self.body.step(Action::Store { address, streaming: false }, &[old]);
        }
        for (vector, &value) in values.iter().enumerate() {
            let address = self.elements(parameter, parameter, vector);
            self.body.step(Action::Store { address, streaming: is_number && stores == Stores::Streaming }, &[value]);
        }
    }
}
