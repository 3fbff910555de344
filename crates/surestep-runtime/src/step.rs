//! A compiled step: admits its memory, writes aside, then swaps.

use surestep_cpu::Resolution;
use surestep_float::with_default_mode;
use surestep_ir::{Builder, Program};

use crate::binding::{Port, Recipe, Wanted};
use crate::execute::List;
use crate::patch::Patching;
use crate::prepared::{Failure, Prepared};
use crate::state::Key;
use crate::value::Elements;
use crate::{Explanation, Output, OutputForm, Runtime, Sink, State, StepError};

/// A program compiled by [`Runtime::compile`] or [`Runtime::step`], with the memory that it works in.
#[derive(Debug)]
pub struct Step {
    runtime: Runtime,
    recipe: Recipe,
    /// How many of the outputs are streamed.
    sinks: usize,
    prepared: Prepared,
    /// A second plan, if some output only replaces a small part of its input.
    patching: Option<Box<Patching>>,
}

fn prepare(
    runtime: &Runtime,
    recipe: &Recipe,
    state: &State<'_>,
) -> Result<(Prepared, Option<Box<Patching>>), StepError> {
    with_default_mode(|| {
        let binding = recipe.bind(state, runtime.rules)?;
        let is_in_memory = recipe.wanted.iter().all(|output| !output.is_streamed);
        let patching = if is_in_memory { Patching::new(runtime, &binding)? } else { None };
        Ok((Prepared::new(runtime, binding)?, patching))
    })
}

impl Runtime {
    /// Compiles a step that reads from a state like `state` and publishes `outputs`, which are names or [`Output`]s.
    /// Of several with one name, the first counts.
    ///
    /// The step works on for other elements and scalars. For other shapes or types it plans again, and
    /// so it does for another value of a number that a shape, a slice or a `range` depends on. That finds the same
    /// kernels in the runtime's store. Each output has the shape and type that NumPy would give it.
    ///
    /// # Errors
    /// For an unbound name, an unknown output, an operation outside the profile, or shapes or types that do not suit.
    pub fn compile<'o>(
        &self,
        program: &Program,
        state: &State<'_>,
        outputs: &[impl Into<Output<'o>> + Copy],
    ) -> Result<Step, StepError> {
        let (mut seen, mut wanted) = (foldhash::HashSet::default(), vec![]);
        for Output { name, narrowed, is_streamed } in outputs.iter().map(|&output| output.into()) {
            let key = Key::new(name);
            if seen.insert(key.name.clone()) {
                wanted.push(Wanted { key, narrowed, is_streamed });
            }
        }
        Step::new(self, Recipe { program: program.clone(), wanted, publishes_changes: false }, state)
    }

    /// Compiles a step written with Rust's operators and [`Lazy`](crate::Lazy). It publishes every name that it
    /// assigns, or changes by a store. `write` is called once, and only records.
    ///
    /// To choose the outputs, give [`compile`](Self::compile) the program from a [`Builder`] of your own.
    ///
    /// # Errors
    /// As for [`compile`](Self::compile), and [`StepError::Program`].
    pub fn step(&self, state: &State<'_>, write: impl FnOnce(&Builder)) -> Result<Step, StepError> {
        let builder = Builder::new();
        write(&builder);
        Step::new(self, Recipe { program: builder.finish()?, wanted: vec![], publishes_changes: true }, state)
    }
}

impl Step {
    fn new(runtime: &Runtime, recipe: Recipe, state: &State<'_>) -> Result<Self, StepError> {
        let (prepared, patching) = prepare(runtime, &recipe, state)?;
        let sinks = recipe.wanted.iter().filter(|output| output.is_streamed).count();
        Ok(Self { runtime: runtime.clone(), recipe, sinks, prepared, patching })
    }

    /// Replaces every output in `state`, or leaves `state` bit for bit as it was.
    ///
    /// The replaced arrays become the next run's buffers, so repeating a step compiles, plans and allocates nothing.
    ///
    /// An assignment to a small part of a large [`Array`](crate::Array), such as `x[3] = 0` or `x[rows] += g`, costs only
    /// that part: it is computed aside, and copied in once the step has passed. The rest of the array still counts for
    /// the verdict, so it is read once after each time that you have borrowed it mutably. The cost is that of a
    /// copy for `add.at`, for more than 64 stores or an eighth of the array, for stores in a long loop, and where the step
    /// reads the array again after a store through an array of indices.
    ///
    /// # Errors
    /// [`StepError::Refused`] for a tainted value, [`StepError::Index`], [`StepError::Requirement`],
    /// [`StepError::Foreign`], [`StepError::Io`],
    /// and [`StepError::OverLimit`] or [`StepError::Allocation`] if memory is short. [`StepError::Sinks`] if an output
    /// is streamed. If the inputs have changed form, also as for [`Runtime::compile`].
    pub fn run(&mut self, state: &mut State<'_>) -> Result<(), StepError> {
        if self.patching.is_some() && self.run_in_place(state)? {
            return Ok(());
        }
        self.write_aside(state, &[])?;
        self.publish(state);
        Ok(())
    }

    /// Like [`run`](Self::run), but publishes into another state.
    ///
    /// # Errors
    /// As for [`run`](Self::run).
    pub fn run_into(&mut self, inputs: &State<'_>, outputs: &mut State<'_>) -> Result<(), StepError> {
        self.stream(inputs, outputs, &[])
    }

    /// Like [`run_into`](Self::run_into), with a sink for each [streamed](Output::streamed) output, in order.
    ///
    /// The bits are those of a run in memory. Only values that a later kernel reads are kept whole.
    ///
    /// # Errors
    /// As for [`run`](Self::run). What the sinks have been given must then be thrown away.
    pub fn stream(
        &mut self,
        inputs: &State<'_>,
        outputs: &mut State<'_>,
        sinks: &[&dyn Sink],
    ) -> Result<(), StepError> {
        self.write_aside(inputs, sinks)?;
        self.publish(outputs);
        Ok(())
    }

    /// The outputs, in order.
    pub fn outputs(&self) -> impl ExactSizeIterator<Item = OutputForm<'_>> {
        self.prepared.binding.outputs.iter().map(|Port { key, form }| OutputForm {
            name: &key.name,
            shape: &form.layout.shape,
            storage: form.storage,
        })
    }

    /// The domain that a run on `state` would use, and why.
    ///
    /// # Errors
    /// As for [`Runtime::compile`], or if no domain can be chosen.
    pub fn placement(&mut self, state: &State<'_>) -> Result<Resolution, StepError> {
        self.follow(state, &mut List::new())?;
        Ok(self.prepared.place(&self.runtime)?.1)
    }

    /// The kernels, memory and domain of a [`run`](Self::run) on `state`. It runs nothing and allocates no array.
    ///
    /// # Errors
    /// As for [`placement`](Self::placement). A step that does not fit is still explained.
    pub fn explain(&mut self, state: &State<'_>) -> Result<Explanation, StepError> {
        with_default_mode(|| {
            self.follow(state, &mut List::new())?;
            let mut prepared = &mut self.prepared;
            if let Some(patching) = &mut self.patching
                && patching.suits(state)
                && patching.prepared.find_inputs(state, &mut List::new())
            {
                prepared = &mut patching.prepared;
            }
            let (pool, resolution) = prepared.place(&self.runtime)?;
            Explanation::new(&self.runtime, prepared, pool, resolution)
        })
    }

    /// About how many bytes a run reads from sources and writes to sinks, for showing progress.
    pub fn streamed_bytes(&self) -> u64 {
        self.prepared.executable.schedule.streamed_bytes()
    }

    /// Finds the inputs, and plans again if their forms have changed.
    #[inline]
    fn follow<'s>(&mut self, state: &'s State<'_>, inputs: &mut List<Elements<'s>>) -> Result<(), StepError> {
        if self.prepared.find_inputs(state, inputs) { Ok(()) } else { self.plan_again(state, inputs) }
    }

    #[cold]
    fn plan_again<'s>(&mut self, state: &'s State<'_>, inputs: &mut List<Elements<'s>>) -> Result<(), StepError> {
        (self.prepared, self.patching) = prepare(&self.runtime, &self.recipe, state)?;
        inputs.clear();
        self.prepared.find_inputs(state, inputs);
        Ok(())
    }

    fn write_aside(&mut self, state: &State<'_>, sinks: &[&dyn Sink]) -> Result<(), StepError> {
        if sinks.len() != self.sinks {
            return Err(StepError::Sinks { expected: self.sinks, given: sinks.len() });
        }
        let mut inputs = List::new();
        self.follow(state, &mut inputs)?;
        with_default_mode(|| match self.prepared.run(&self.runtime, &inputs, sinks) {
            Ok(()) => Ok(()),
            Err(Failure::Element) => Err(self.prepared.diagnose(&self.runtime, &inputs)),
            Err(Failure::Other(error)) => Err(error),
        })
    }

    #[inline]
    fn publish(&mut self, state: &mut State<'_>) {
        self.prepared.publish(self.prepared.aside.len(), state);
    }

    /// Tells whether the step has been published by patches. If not, it is left to the whole plan.
    #[inline(never)]
    fn run_in_place(&mut self, state: &mut State<'_>) -> Result<bool, StepError> {
        self.follow(state, &mut List::new())?;
        let Some(patching) = &mut self.patching else { return Ok(false) };
        // Only one of the two plans holds memory at a time.
        if !patching.suits(state) {
            patching.prepared.release();
            return Ok(false);
        }
        self.prepared.release();
        match with_default_mode(|| patching.run(&self.runtime, state)) {
            Ok(()) => return Ok(true),
            Err(Failure::Other(error)) => return Err(error),
            Err(Failure::Element) => patching.prepared.release(),
        }
        // Diagnosis needs no room for a copy of the array. It finds nothing if a later patch hides the one that failed.
        let mut inputs = List::new();
        self.follow(state, &mut inputs)?;
        match with_default_mode(|| self.prepared.diagnose(&self.runtime, &inputs)) {
            StepError::Irreproducible => Ok(false),
            error => Err(error),
        }
    }
}
