//! A compiled step: admits its memory, writes aside, then swaps.

use surestep_cpu::{Pool, Resolution};
use surestep_pointwise::syntax::normalize;
use surestep_pointwise::{Builder, NodeId, Parameter, Program, Role, Signature, Storage, Type};

use crate::account::Evidence;
use crate::graph::{Graph, Input};
use crate::plan::{Schedule, admit};
use crate::run::{List, Offenders, Workspace};
use crate::{Array, Explanation, Runtime, State, StepError, Value};

/// A program compiled by [`Runtime::compile`] or [`Runtime::step`], with the memory that it works in.
#[derive(Debug)]
pub struct Step {
    runtime: Runtime,
    program: Program,
    outputs: Vec<String>,
    plan: Plan,
    /// A value for each output, to be written and then swapped in.
    aside: Vec<Value<'static>>,
}

/// Everything that depends on the shapes and types of the inputs.
#[derive(Debug)]
pub(crate) struct Plan {
    pub(crate) inputs: Vec<Input>,
    pub(crate) outputs: Vec<NodeId>,
    types: Vec<Type>,
    pub(crate) wary: Schedule,
    /// Planned when a run first meets a nonfinite value.
    careful: Option<Box<Schedule>>,
    /// The memory of each schedule, once it has been admitted.
    workspaces: [Option<Workspace>; 2],
}

impl Runtime {
    /// Compiles a step that reads from a state like `state` and publishes `outputs`.
    ///
    /// The step works on for other elements and scalars. For other shapes it plans again, which finds the same kernels
    /// in the runtime's store. An output that depends on no array is a single value.
    ///
    /// # Errors
    /// For an unbound name, an unknown output, an operation outside the profile, or shapes that do not suit.
    pub fn compile(&self, program: &Program, state: &State<'_>, outputs: &[&str]) -> Result<Step, StepError> {
        let mut seen = foldhash::HashSet::default();
        let outputs: Vec<_> = outputs
            .iter()
            .map(|name| normalize(name))
            .filter(|name| seen.insert(name.clone()))
            .map(String::from)
            .collect();
        let plan = Plan::new(self, program, state, &outputs)?;
        let aside = outputs.iter().map(|_| Value::Number(0.0)).collect();
        Ok(Step { runtime: self.clone(), program: program.clone(), outputs, plan, aside })
    }

    /// Compiles a step written with Rust's operators and [`Lazy`](crate::Lazy). It publishes every name that it
    /// assigns. `write` is called once, and only records.
    ///
    /// # Errors
    /// As for [`compile`](Self::compile), and [`StepError::Program`].
    pub fn step(&self, state: &State<'_>, write: impl FnOnce(&Builder)) -> Result<Step, StepError> {
        let builder = Builder::new();
        write(&builder);
        let program = builder.finish()?;
        let assigned = program.slots().iter().filter(|slot| slot.is_assigned()).map(|slot| slot.name());
        self.compile(&program, state, &assigned.collect::<Vec<_>>())
    }
}

impl Plan {
    fn new(runtime: &Runtime, program: &Program, state: &State<'_>, outputs: &[String]) -> Result<Self, StepError> {
        let parameter = |(name, value): (&str, &Value<'_>)| {
            let role = if value.shape().is_empty() { Role::Scalar } else { Role::Input };
            Parameter { name: name.to_owned(), role, storage: value.storage() }
        };
        let read = || program.slots().iter().filter(|slot| slot.is_input());
        let found: Option<Vec<_>> =
            read().map(|slot| Some(parameter((slot.name(), state.get(slot.name())?)))).collect();
        // With a name missing, the check needs all the others to suggest the nearest.
        let given = found.unwrap_or_else(|| {
            let mut all: Vec<_> = state.iter().map(parameter).collect();
            all.sort_by(|a, b| a.name.cmp(&b.name));
            all
        });
        let signature = outputs.iter().fold(Signature::from_iter(given), |signature, name| signature.output(name));
        let types = program.check(&signature, runtime.rules.profile)?;
        let inputs: Vec<_> = read()
            .filter_map(|slot| {
                let value = state.get(slot.name())?;
                Some(Input { node: slot.first_value()?, layout: value.layout(), storage: value.storage() })
            })
            .collect();
        let outputs: Vec<_> = outputs.iter().filter_map(|name| program.slot(name)?.last_value()).collect();
        let graph = Graph::new(program, &types, &inputs, &outputs, runtime.rules, false)?;
        let wary = Schedule::new(graph, &runtime.plans, runtime.target(false))?;
        Ok(Self { inputs, outputs, types, wary, careful: None, workspaces: [None, None] })
    }

    fn careful(&self, runtime: &Runtime) -> Result<Schedule, StepError> {
        let graph =
            Graph::new(&self.wary.graph.program, &self.types, &self.inputs, &self.outputs, runtime.rules, true)?;
        Schedule::new(graph, &runtime.plans, runtime.target(true))
    }

    /// Adds the value of each input to `values`, as long as they have the forms that were planned for.
    #[inline]
    fn find_inputs<'s>(&self, state: &'s State<'_>, values: &mut List<&'s Value<'s>>) -> bool {
        let names = self.wary.graph.program.slots().iter().filter(|slot| slot.is_input());
        names.zip(&self.inputs).all(|(slot, input)| {
            let value = state.get_normalized(slot.name()).filter(|value| value.has_form(&input.layout, input.storage));
            value.map(|value| values.push(value)).is_some()
        })
    }

    pub(crate) fn input_bytes(&self) -> impl Iterator<Item = (&str, u64)> {
        self.wary.named_bytes(self.inputs.iter().map(|input| input.node).zip(0..))
    }

    pub(crate) fn output_bytes(&self) -> impl Iterator<Item = (&str, u64)> {
        self.wary.named_bytes(self.outputs.iter().copied().zip(self.wary.graph.outputs.iter().copied()))
    }

    pub(crate) fn admit(&self, pool: &Pool, careful: Option<&Schedule>, limit: u64) -> Result<(), StepError> {
        let inputs = self.input_bytes().map(|(name, bytes)| (format!("input `{name}`"), bytes));
        let outputs = self.output_bytes().map(|(name, bytes)| (format!("output `{name}`"), bytes));
        let arena = self.wary.arena_len as u64 * 8;
        let own = [
            ("the arena of intermediates", arena),
            ("scratch space", self.wary.needs(pool).bytes() - arena),
            ("following a nonfinite value through the step", careful.map_or(0, |careful| careful.needs(pool).bytes())),
        ];
        admit(inputs.chain(outputs).chain(own.map(|(name, bytes)| (name.to_owned(), bytes))), limit)
    }
}

impl Step {
    /// Replaces every output in `state`, or leaves `state` bit for bit as it was.
    ///
    /// The replaced arrays become the next run's buffers, so repeating a step compiles, plans and allocates nothing.
    ///
    /// # Errors
    /// [`StepError::Refused`] for a nonfinite value, [`StepError::Foreign`], and [`StepError::OverLimit`] or
    /// [`StepError::Allocation`] if memory is short. If the inputs have changed form, also as for [`Runtime::compile`].
    pub fn run(&mut self, state: &mut State<'_>) -> Result<(), StepError> {
        self.write_aside(state)?;
        self.publish(state);
        Ok(())
    }

    /// Like [`run`](Self::run), but publishes into another state.
    ///
    /// # Errors
    /// As for [`run`](Self::run).
    pub fn run_into(&mut self, inputs: &State<'_>, outputs: &mut State<'_>) -> Result<(), StepError> {
        self.write_aside(inputs)?;
        self.publish(outputs);
        Ok(())
    }

    /// The domain that a run on `state` would use, and why.
    ///
    /// # Errors
    /// If no domain can be chosen.
    pub fn placement(&self, state: &State<'_>) -> Result<Resolution, StepError> {
        let values: List<_> = self.plan.input_bytes().filter_map(|(name, _)| state.get(name)).collect();
        Ok(place(&self.runtime, &values)?.1)
    }

    /// The kernels, memory and domain of a run on `state`. It runs nothing and allocates no array.
    ///
    /// # Errors
    /// As for [`Runtime::compile`], or if no domain can be chosen. A step that does not fit is still explained.
    pub fn explain(&mut self, state: &State<'_>) -> Result<Explanation, StepError> {
        let mut values = List::new();
        self.follow(state, &mut values)?;
        let (pool, resolution) = place(&self.runtime, &values)?;
        let careful = self.plan.wary.is_wary().then(|| self.plan.careful(&self.runtime)).transpose()?;
        Ok(Explanation::new(&self.plan, careful.as_ref(), pool, resolution, self.runtime.memory_limit()))
    }

    /// Finds the inputs, and plans again if their forms have changed.
    #[inline]
    fn follow<'s>(&mut self, state: &'s State<'_>, values: &mut List<&'s Value<'s>>) -> Result<(), StepError> {
        if !self.plan.find_inputs(state, values) {
            self.plan = Plan::new(&self.runtime, &self.program, state, &self.outputs)?;
            self.aside.fill_with(|| Value::Number(0.0));
            values.clear();
            self.plan.find_inputs(state, values);
        }
        Ok(())
    }

    fn write_aside(&mut self, state: &State<'_>) -> Result<(), StepError> {
        let mut inputs = List::new();
        self.follow(state, &mut inputs)?;
        let Self { runtime, plan, aside, .. } = self;
        let pool = place(runtime, &inputs)?.0;
        if plan.workspaces[0].as_ref().is_none_or(|workspace| workspace.domain() != pool.domain().id()) {
            plan.workspaces = [None, None];
            plan.admit(pool, None, runtime.memory_limit())?;
            plan.workspaces[0] = Some(Workspace::new(pool, plan.wary.needs(pool))?);
        }
        for (value, &tensor) in aside.iter_mut().zip(&plan.wary.graph.outputs) {
            let tensor = &plan.wary.graph.tensors[tensor];
            prepare(value, pool, &tensor.layout.shape, tensor.storage)?;
        }
        let workspace = plan.workspaces[0].as_mut().expect("it was just made");
        if plan.wary.run(pool, &inputs, aside, workspace, &[])?.is_ok() {
            Ok(())
        } else {
            judge(runtime, plan, pool, &inputs, aside)
        }
    }

    fn publish(&mut self, state: &mut State<'_>) {
        for (value, name) in self.aside.iter_mut().zip(&self.outputs) {
            match (state.get_normalized_mut(name), value) {
                (Some(Value::Array(old)), Value::Array(new)) => std::mem::swap(old, new),
                (Some(old), new) => *old = std::mem::replace(new, Value::Number(0.0)),
                (None, new) => drop(state.set(name, std::mem::replace(new, Value::Number(0.0)))),
            }
        }
    }
}

/// Runs the step again with a mask beside each value, since a later guard may keep the nonfinite one out.
#[cold]
fn judge(
    runtime: &Runtime,
    plan: &mut Plan,
    pool: &Pool,
    inputs: &[&Value<'_>],
    outputs: &mut [Value<'static>],
) -> Result<(), StepError> {
    if plan.workspaces[1].is_none() {
        let careful = plan.careful(runtime)?;
        plan.admit(pool, Some(&careful), runtime.memory_limit())?;
        plan.workspaces[1] = Some(Workspace::new(pool, careful.needs(pool))?);
        plan.careful = Some(Box::new(careful));
    }
    let (schedule, workspace) =
        plan.careful.as_deref().zip(plan.workspaces[1].as_mut()).expect("they are made together");
    let offenders: List<_> = schedule.judged.iter().map(|_| Offenders::default()).collect();
    schedule.run(pool, inputs, outputs, workspace, &offenders)?.expect("a careful run raises no alarm");
    let evidence = Evidence { schedule, inputs, outputs, stored: &workspace.stored };
    evidence.refusal(&offenders, &plan.outputs).map_or(Ok(()), |refusal| Err(StepError::Refused(Box::new(refusal))))
}

/// Makes `value` fit to receive an output.
#[inline]
fn prepare(value: &mut Value<'static>, pool: &Pool, shape: &[usize], storage: Storage) -> Result<(), StepError> {
    let fits = |array: &Array| {
        array.shape().iter().eq(shape)
            && array.storage() == storage
            && array.domain().is_none_or(|domain| domain == pool.domain().id())
    };
    if shape.is_empty() || !value.as_array().is_some_and(fits) {
        // The old buffer goes first, so that the two never add up.
        *value = if storage == Storage::Bool { false.into() } else { 0.0.into() };
        if !shape.is_empty() {
            *value = Array::zeroed(pool, shape, storage)?.into();
        }
    }
    Ok(())
}

#[inline]
fn place<'r>(runtime: &'r Runtime, inputs: &[&Value<'_>]) -> Result<(&'r Pool, Resolution), StepError> {
    let mut placements = List::new();
    inputs.iter().filter_map(|value| value.as_array()).for_each(|array| placements.push(array.placement()));
    runtime.place(&placements)
}
