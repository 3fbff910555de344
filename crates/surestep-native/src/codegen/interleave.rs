//! Builds a loop body that takes several vectors at once, so that their latencies overlap.

use surestep_pointwise::primitive::{Dataflow, Definition, Primitive, ValueId};
use surestep_pointwise::{Parameter, Role, Storage};

use super::body::Action;
use super::schedule::{Schedule, schedule};
use super::work::Work;
use super::{Address, Array, Body, Stores, Target, Virtual, array};

/// Past this many instructions, a loop no longer fits the decoded-instruction cache.
const LONGEST_INTERLEAVED: usize = 4000;
/// In bytes. A page ahead reaches where the hardware's own prefetch stops.
const PREFETCH_FROM_MEMORY: u32 = 4096;
const PREFETCH_FROM_CACHE: u32 = 2048;
/// With fewer tasks than this for each array, data in the cache is better left to the hardware's prefetch.
const TASKS_TO_HIDE_PREFETCH: usize = 16;

pub(super) struct Interleaving {
    /// The vectors in one iteration.
    pub(super) vectors: usize,
    /// The most vector registers that varying values need at once.
    pub(super) pressure: usize,
    pub(super) cycles: usize,
}

pub(super) fn build<T: Target>(
    body: &mut Body<T>,
    dataflow: &Dataflow,
    parameters: &[Parameter],
    stores: Stores,
) -> Interleaving {
    let results = if stores == Stores::None { &[] } else { &dataflow.stores[..] };
    let work = Work::of(dataflow, results.iter().map(|&(_, value)| value).chain(dataflow.watched));
    let (groups, width) = groups_and_width(&work);
    let vectors = groups * width;
    // One mask register gathers the alarm, and constants and loads pass through a few vector registers.
    let registers = [usize::from(T::REGISTERS[0]) - 3, usize::from(T::REGISTERS[1]).saturating_sub(1)];
    let Schedule { order, pressure, cycles } = schedule(&work, groups, width, registers);
    let virtuals = vec![None; vectors * dataflow.definitions.len()];
    let mut builder = Builder { body, dataflow, parameters, vectors, virtuals };

    let mut alarm = None;
    let is_read = |parameter: &Parameter| parameter.role.is_read() || stores.logs();
    let is_busy =
        work.tasks.len() >= TASKS_TO_HIDE_PREFETCH * parameters.iter().filter(|p| p.role != Role::Scalar).count();
    let (lines, ahead) = match stores {
        Stores::Plain | Stores::Logged => (builder.lines(|_| is_busy), PREFETCH_FROM_CACHE),
        _ => (builder.lines(is_read), PREFETCH_FROM_MEMORY),
    };
    let (total, mut lines) = ((lines.len(), order.len()), lines.into_iter().enumerate().peekable());
    for (position, (task, group)) in order.into_iter().enumerate() {
        // Spread out, so that the requests do not queue.
        while let Some((_, line)) = lines.next_if(|&(index, _)| index * total.1 < (position + 1) * total.0) {
            builder.body.step(Action::Prefetch(line, ahead), &[]);
        }
        let task = &work.tasks[task as usize];
        for vector in (0..width).map(|offset| usize::from(group) * width + offset) {
            let value = builder.define(task.id, task.primitive, vector);
            alarm = if task.raises_alarm { Some(builder.either(alarm, value)) } else { alarm };
        }
    }
    for &id in &work.uniform_alarms {
        let mask = builder.get(id, 0);
        alarm = Some(builder.either(alarm, mask));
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
    let loads = dataflow.definitions.iter().filter(|definition| matches!(definition, Definition::Load(_))).count();
    Interleaving { vectors, pressure: pressure + loads.min(2) * vectors, cycles }
}

/// Eight vectors keep two multipliers with a latency of four busy, even if that spills. Four do for code that is full of
/// masks, which spill badly, and for plain arithmetic that has independent chains of its own.
fn groups_and_width(work: &Work) -> (usize, usize) {
    let count = |wanted: fn(Primitive) -> bool| work.tasks.iter().filter(|task| wanted(task.primitive)).count();
    let (len, masks, fused) = (work.tasks.len(), count(Primitive::gives_mask), count(|p| p == Primitive::MultiplyAdd));
    let widest = if 6 * masks > len || 8 * fused < len && 3 * work.longest_chain() < len { 2 } else { 4 };
    let fitting =
        [4, 2, 1].into_iter().find(|&width| width <= widest && 2 * width * work.tasks.len() <= LONGEST_INTERLEAVED);
    fitting.map_or((1, 1), |width| (2, width))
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
            Definition::Load(parameter) => {
                let address = self.elements(parameter as usize, parameter as usize, vector);
                return *self.virtuals[first + vector].insert(self.body.value(false, Some(address)));
            }
            Definition::Word(bits) => self.body.constant(bits, false),
            Definition::Mask(set) => self.body.constant(u64::from(set).wrapping_neg(), true),
            uniform => self.body.uniform(id, uniform.is_mask()),
        };
        self.virtuals[first..first + self.vectors].fill(Some(shared));
        shared
    }

    fn define(&mut self, id: ValueId, primitive: Primitive, vector: usize) -> Virtual {
        let Definition::Apply(_, operands) = self.dataflow.definitions[id.index()] else {
            unreachable!("a task is a primitive")
        };
        let operands = operands.map(|operand| self.get(operand, vector));
        let value = T::select(self.body, primitive, operands);
        *self.virtuals[id.index() * self.vectors + vector].insert(value)
    }

    fn elements(&mut self, word: usize, parameter: usize, vector: usize) -> Address {
        let array: Array = array(word, self.parameters[parameter].storage);
        // Targets keep only the first few addresses in registers.
        if self.body.arrays.len() < 16 && !self.body.arrays.contains(&array) {
            self.body.arrays.push(array);
        }
        Address::Elements { array, vector: vector as u8 }
    }

    /// One address in each cache line that an iteration touches in the chosen arrays of numbers.
    fn lines(&mut self, chosen: impl Fn(&Parameter) -> bool) -> Vec<Address> {
        let is_chosen = |p: &Parameter| p.role != Role::Scalar && p.storage == Storage::F64 && chosen(p);
        let arrays: Vec<_> = (0..self.parameters.len()).filter(|&index| is_chosen(&self.parameters[index])).collect();
        let lines =
            (0..self.vectors).step_by(8 / T::LANES).flat_map(|vector| arrays.iter().map(move |&index| (index, vector)));
        lines.map(|(index, vector)| self.elements(index, index, vector)).collect()
    }

    fn either(&mut self, so_far: Option<Virtual>, mask: Virtual) -> Virtual {
        so_far.map_or(mask, |so_far| self.body.apply(Primitive::Either, &[so_far, mask]))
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
        for vector in (0..self.vectors).filter(|_| stores.logs()) {
            let address = self.elements(parameter, parameter, vector);
            let mut old = self.body.value(false, Some(address));
            if !is_number {
                let one = self.body.constant(1, false);
                old = self.body.apply(Primitive::TestBit, &[old, one]);
            }
            let address = self.elements(self.parameters.len() + parameter, parameter, vector);
            self.body.step(Action::Store { address, streaming: is_number && stores.streams() }, &[old]);
        }
        for (vector, &value) in values.iter().enumerate() {
            let address = self.elements(parameter, parameter, vector);
            self.body.step(Action::Store { address, streaming: is_number && stores == Stores::Streaming }, &[value]);
        }
    }
}
