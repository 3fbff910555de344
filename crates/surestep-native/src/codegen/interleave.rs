//! Builds a loop body that takes several vectors at once, so that their latencies overlap.

use surestep_pointwise::primitive::{Dataflow, Definition, Primitive, ValueId};
use surestep_pointwise::{Parameter, Part, Role, Storage};

use super::body::Action;
use super::schedule::{Schedule, schedule};
use super::work::Work;
use super::{Address, Array, Body, Pace, Stores, Target, Virtual, can_stream};

/// Past this many instructions, a loop no longer fits the decoded-instruction cache.
const LONGEST_INTERLEAVED: usize = 4000;
/// In bytes. A page ahead reaches where the hardware's own prefetch stops.
const PREFETCH_FROM_MEMORY: u32 = 4096;
const PREFETCH_FROM_CACHE: u32 = 2048;
/// With fewer tasks than this for each array, data in the cache is better left to the hardware's prefetch.
const TASKS_TO_HIDE_PREFETCH: usize = 16;
/// A number that overflows float32 is over 2^1025 after this, so that no finite addend can bring it back.
const OVERFLOWS_WITH_FLOAT32: u64 = (1023 + 898) << 52;

pub(super) struct Interleaving {
    /// The vectors in one iteration.
    pub(super) vectors: usize,
    /// The elements in one iteration.
    pub(super) stride: usize,
    /// The most vector registers that varying values need at once.
    pub(super) pressure: usize,
    pub(super) cycles: usize,
}

pub(super) fn build<T: Target>(
    body: &mut Body<T>,
    dataflow: &Dataflow,
    parameters: &[Parameter],
    stores: Stores,
    pace: Pace,
) -> Interleaving {
    let results = if stores == Stores::None { &[] } else { &dataflow.stores[..] };
    let tested = dataflow.watched.iter().chain(&dataflow.narrowed).copied();
    let work = Work::of(dataflow, results.iter().map(|&(_, value)| value).chain(tested));
    let (groups, width) = if pace == Pace::Interleaved { groups_and_width(&work) } else { (1, 1) };
    let (vectors, lanes) = (groups * width, if pace == Pace::Element { 1 } else { T::LANES });
    // One mask register gathers the alarm, and constants and loads pass through a few vector registers.
    let registers = [usize::from(T::REGISTERS[0]) - 3, usize::from(T::REGISTERS[1]).saturating_sub(1)];
    let Schedule { order, pressure, cycles } = schedule(&work, groups, width, registers);
    let virtuals = vec![None; vectors * dataflow.definitions.len()];
    let mut builder = Builder { body, dataflow, parameters, vectors, lanes, virtuals };

    let mut alarm = None;
    let is_read = |parameter: &Parameter| parameter.role.is_read() || stores.logs();
    let is_busy =
        work.tasks.len() >= TASKS_TO_HIDE_PREFETCH * parameters.iter().filter(|p| p.role != Role::Scalar).count();
    let (lines, ahead) = match stores {
        _ if pace != Pace::Interleaved => (vec![], 0),
        Stores::Plain | Stores::Logged => (builder.lines(|_| is_busy), PREFETCH_FROM_CACHE),
        Stores::Fetching => (builder.lines(|_| true), PREFETCH_FROM_MEMORY),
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
    if let Some(nonfinite) = builder.any_nonfinite() {
        alarm = Some(builder.either(alarm, nonfinite));
    }
    let results = builder.detach(results);
    if let Some(alarm) = alarm {
        builder.body.step(Action::LeaveIfAny, &[alarm]);
    }
    results.chunk_by(|a, b| a.0 == b.0).for_each(|parts| builder.store(parts, stores));
    let loads = dataflow.definitions.iter().filter(|definition| matches!(definition, Definition::Load(..))).count();
    Interleaving { vectors, stride: vectors * lanes, pressure: pressure + loads.min(2) * vectors, cycles }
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
    lanes: usize,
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
            Definition::Load(parameter, part) => {
                let array = self.array(parameter as usize, parameter as usize);
                let value = self.load(array, vector as u8, part);
                return *self.virtuals[first + vector].insert(value);
            }
            Definition::Word(bits) => self.body.constant(bits, false),
            Definition::Mask(set) => self.body.constant(u64::from(set).wrapping_neg(), true),
            Definition::Scalar(parameter) if T::COPIES == 1 => {
                self.body.value(false, Some(Address::Uniform(8 * parameter)))
            }
            uniform => self.body.uniform(id, uniform.is_mask()),
        };
        self.virtuals[first..first + self.vectors].fill(Some(shared));
        shared
    }

    fn load(&mut self, array: Array, vector: u8, part: Part) -> Virtual {
        if array.storage != Storage::Complex128 {
            return self.body.value(false, Some(Address::Elements { array, vector }));
        }
        let halves =
            [0, 1].map(|half| self.body.value(false, Some(Address::Packed { array, vector: 2 * vector + half })));
        if self.lanes == 1 { halves[part as usize] } else { T::unzip(self.body, halves, part) }
    }

    fn define(&mut self, id: ValueId, primitive: Primitive, vector: usize) -> Virtual {
        let Definition::Apply(_, operands) = self.dataflow.definitions[id.index()] else {
            unreachable!("a task is a primitive")
        };
        let operands = operands.map(|operand| self.get(operand, vector));
        let value = T::select(self.body, primitive, operands);
        *self.virtuals[id.index() * self.vectors + vector].insert(value)
    }

    fn array(&mut self, word: usize, parameter: usize) -> Array {
        let array = Array { word: word as u32, storage: self.parameters[parameter].storage, lanes: self.lanes as u8 };
        // Targets keep only the first few addresses in registers.
        if self.body.arrays.len() < 16 && !self.body.arrays.contains(&array) {
            self.body.arrays.push(array);
        }
        array
    }

    /// One address in each cache line that an iteration touches in the chosen arrays.
    fn lines(&mut self, chosen: impl Fn(&Parameter) -> bool) -> Vec<Address> {
        let is_chosen = |(_, p): &(usize, &Parameter)| p.role != Role::Scalar && chosen(p);
        let chosen = self.parameters.iter().enumerate().filter(is_chosen);
        let arrays: Vec<_> = chosen.map(|(index, _)| self.array(index, index)).collect();
        let lines = (0..self.vectors as u8).flat_map(|vector| {
            let accesses = move |&array: &Array| {
                (vector * array.accesses()..(vector + 1) * array.accesses())
                    .filter(move |&access| (u32::from(access) * array.bytes()).is_multiple_of(64))
                    .map(move |vector| Address::Packed { array, vector })
            };
            arrays.iter().flat_map(accesses)
        });
        lines.collect()
    }

    fn either(&mut self, so_far: Option<Virtual>, mask: Virtual) -> Virtual {
        so_far.map_or(mask, |so_far| self.body.apply(Primitive::Either, &[so_far, mask]))
    }

    /// Tests all vectors at once. A sum of products is nonfinite if any factor is.
    fn any_nonfinite(&mut self) -> Option<Virtual> {
        let mut sum = self.dataflow.watched.and_then(|watched| {
            let words: Vec<_> = (0..self.vectors).map(|vector| self.get(watched, vector)).collect();
            // Independent terms, since one long chain would hold up the end of the iteration.
            let term = |some: &[Virtual]| match *some {
                [a, b, c] => self.body.apply(Primitive::MultiplyAdd, &[a, b, c]),
                [a, b] => self.body.apply(Primitive::Add, &[a, b]),
                _ => some[0],
            };
            let terms: Vec<_> = words.chunks(3).map(term).collect();
            terms.into_iter().reduce(|sum, term| self.body.apply(Primitive::Add, &[sum, term]))
        });
        for &narrowed in &self.dataflow.narrowed {
            for vector in 0..self.vectors {
                let (word, factor) = (self.get(narrowed, vector), self.body.constant(OVERFLOWS_WITH_FLOAT32, false));
                sum = Some(match sum {
                    Some(sum) => self.body.apply(Primitive::MultiplyAdd, &[word, factor, sum]),
                    None => self.body.apply(Primitive::Multiply, &[word, factor]),
                });
            }
        }
        Some(self.body.apply(Primitive::NonFinite, &[sum?]))
    }

    /// The results, with those that are mere loads of an updated array copied before any store can change them.
    fn detach(&mut self, results: &[(u32, ValueId)]) -> Vec<(usize, Vec<Virtual>)> {
        let vectors = self.vectors;
        let mut detached = |id: ValueId, vector| {
            let value = self.get(id, vector);
            match self.dataflow.definitions[id.index()] {
                Definition::Load(from, _) if self.parameters[from as usize].role == Role::Update => {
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

    /// `parts` has the vectors of one parameter: once, or if it is complex for each part.
    fn store(&mut self, parts: &[(usize, Vec<Virtual>)], stores: Stores) {
        let (parameter, first) = (parts[0].0, &parts[0].1);
        let array = self.array(parameter, parameter);
        let can_stream = can_stream(array.storage) && self.lanes > 1;
        for vector in (0..self.vectors as u8 * array.accesses()).filter(|_| stores.logs()) {
            let old = self.body.value(false, Some(Address::Packed { array, vector }));
            let address = Address::Packed { array: self.array(self.parameters.len() + parameter, parameter), vector };
            self.body.step(Action::Store { address, streaming: can_stream && stores.streams() }, &[old]);
        }
        let streaming = can_stream && stores == Stores::Streaming;
        for (vector, &value) in (0..).zip(first) {
            let (address, value) = match array.storage {
                Storage::Bool => (Address::Elements { array, vector }, value),
                Storage::F64 => (Address::Packed { array, vector }, value),
                Storage::Complex128 => {
                    let both = [value, parts[1].1[usize::from(vector)]];
                    let [low, high] = if self.lanes == 1 { both } else { T::zip(self.body, both) };
                    self.body.step(
                        Action::Store { address: Address::Packed { array, vector: 2 * vector }, streaming },
                        &[low],
                    );
                    (Address::Packed { array, vector: 2 * vector + 1 }, high)
                }
                narrow => (Address::Packed { array, vector }, T::pack(self.body, value, narrow == Storage::Bf16)),
            };
            self.body.step(Action::Store { address, streaming }, &[value]);
        }
    }
}
