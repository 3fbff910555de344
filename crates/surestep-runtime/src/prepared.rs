//! Everything of a step that depends on the forms of its inputs: its schedule, its domain and its memory.

use surestep_cpu::{Input, Pool, Resolution};
use surestep_ir::{Nonfinite, Storage};
use surestep_plan::{Budget, Memory};

use crate::admission::admit;
use crate::binding::{Binding, Port};
use crate::diagnose::Inquiry;
use crate::execute::{Destination, Executable, Halt, List, Workspace};
use crate::value::{Elements, Form};
use crate::{Array, Runtime, Sink, State, StepError, Value};

/// Explaining a refusal seldom needs more than this beyond what the step itself does.
const ROOM_TO_DIAGNOSE: u64 = 64 << 20;

#[derive(Debug)]
pub(crate) struct Prepared {
    pub(crate) binding: Binding,
    pub(crate) executable: Executable,
    /// `None` if the inputs' domains have changed since it was worked out.
    resolution: Option<Resolution>,
    /// Made once it has been admitted, in the domain of the outputs.
    workspace: Option<Workspace>,
    /// A value for each output, to be written and then swapped in.
    pub(crate) aside: Vec<Value<'static>>,
}

/// Why a run's outputs must not be published.
pub(crate) enum Failure {
    /// Some element does not pass. [`Prepared::diagnose`] finds it.
    Element,
    Other(StepError),
}

impl From<StepError> for Failure {
    fn from(error: StepError) -> Self {
        Self::Other(error)
    }
}

impl Prepared {
    pub(crate) fn new(runtime: &Runtime, binding: Binding) -> Result<Self, StepError> {
        let bytes = runtime.memory_limit().saturating_sub(binding.input_bytes()).saturating_sub(binding.output_bytes());
        let schedule = binding.request().plan(Budget { threads: runtime.most_threads(), bytes })?;
        let executable = Executable::new(runtime, schedule)?;
        let aside = binding.outputs.iter().map(|_| Value::Number(0.0)).collect();
        Ok(Self { binding, executable, resolution: None, workspace: None, aside })
    }

    /// Adds the elements of each input to `found`, as long as they have the forms that were planned for.
    #[inline]
    pub(crate) fn find_inputs<'s>(&mut self, state: &'s State<'_>, found: &mut List<Elements<'s>>) -> bool {
        for Port { key, form } in &mut self.binding.inputs {
            let Some(value) = state.find(key).filter(|value| value.has_form(form)) else { return false };
            if value.domain() != form.domain {
                (form.domain, self.resolution) = (value.domain(), None);
            }
            found.push(value.read());
        }
        true
    }

    /// The domain for the inputs last found.
    #[inline]
    pub(crate) fn place<'r>(&mut self, runtime: &'r Runtime) -> Result<(&'r Pool, Resolution), StepError> {
        let resolution = match self.resolution {
            Some(known) => known,
            None => *self.resolution.insert(self.resolve(runtime)?),
        };
        Ok((runtime.machine().pool(resolution.domain)?, resolution))
    }

    #[inline(never)]
    fn resolve(&self, runtime: &Runtime) -> Result<Resolution, StepError> {
        let forms = self.binding.inputs.iter().map(|input| &input.form);
        let placed = forms.filter(|form| form.domain.is_some() && !form.layout.shape.is_empty());
        runtime.resolve(&placed.map(|form| Input::new(form.domain, form.bytes())).collect::<List<_>>())
    }

    pub(crate) fn memory(&self) -> Memory {
        self.executable.schedule.memory()
    }

    pub(crate) fn admit(&self, limit: u64) -> Result<(), StepError> {
        let mut buffers = vec![];
        for (role, ports) in [("input", &self.binding.inputs), ("output", &self.binding.outputs)] {
            buffers.extend(ports.iter().map(|port| (format!("{role} `{}`", port.key.name), port.form.bytes() as u64)));
        }
        let memory = self.memory();
        buffers.push(("the arena of intermediates".to_owned(), memory.arena_bytes));
        buffers.push(("scratch space".to_owned(), memory.total_bytes() - memory.arena_bytes));
        admit(buffers.into_iter(), limit)
    }

    /// Fills [`aside`](Self::aside) and the sinks.
    #[inline]
    pub(crate) fn run(
        &mut self,
        runtime: &Runtime,
        inputs: &[Elements<'_>],
        sinks: &[&dyn Sink],
    ) -> Result<(), Failure> {
        let pool = self.place(runtime)?.0;
        let domain = pool.domain().id();
        if self.workspace.as_ref().is_none_or(|workspace| workspace.domain() != domain) {
            self.allocate(pool, runtime.memory_limit())?;
        }
        let (mut destinations, mut sinks) = (List::new(), sinks.iter());
        for (value, Port { form, .. }) in self.aside.iter_mut().zip(&self.binding.outputs) {
            if form.is_streamed {
                destinations.push(Destination::Sink(*sinks.next().expect("the sinks have been counted")));
                continue;
            }
            if !value.has_form(form) || value.domain().is_some_and(|own| own != domain) {
                renew(value, form, pool)?;
            }
            destinations.push(Destination::Memory(value.write()));
        }
        let workspace = self.workspace.as_mut().expect("it was just made");
        match self.executable.run(pool, workspace, inputs, &mut destinations) {
            Ok(()) => Ok(()),
            Err(Halt::Failed) => Err(Failure::Element),
            Err(halt) => Err(self.binding.error_for(halt).into()),
        }
    }

    /// Swaps the first `count` outputs of a run that has passed into `state`, apart from streamed ones.
    #[inline]
    pub(crate) fn publish(&mut self, count: usize, state: &mut State<'_>) {
        let is_checked = self.binding.nonfinite != Nonfinite::Allow;
        for (value, Port { key, form }) in self.aside[..count].iter_mut().zip(&mut self.binding.outputs) {
            if form.is_streamed {
                continue;
            }
            if let Value::Array(array) = value {
                array.set_known_finite(is_checked);
            }
            match (state.find_mut(key), value) {
                (Some(Value::Array(old)), Value::Array(new)) => std::mem::swap(old, new),
                (Some(old), new) => *old = std::mem::replace(new, Value::Number(0.0)),
                (None, new) => drop(state.set(&key.name, std::mem::replace(new, Value::Number(0.0)))),
            }
        }
    }

    #[cold]
    fn allocate(&mut self, pool: &Pool, limit: u64) -> Result<(), StepError> {
        self.workspace = None;
        self.admit(limit)?;
        self.workspace = Some(self.executable.workspace(pool)?);
        Ok(())
    }

    /// Frees its buffers. The next run makes them again.
    pub(crate) fn release(&mut self) {
        self.workspace = None;
        self.aside.fill_with(|| Value::Number(0.0));
    }

    /// Finds out why some element does not pass.
    #[cold]
    pub(crate) fn diagnose(&mut self, runtime: &Runtime, inputs: &[Elements<'_>]) -> StepError {
        let pool = match self.place(runtime) {
            Ok((pool, _)) => pool,
            Err(error) => return error,
        };
        let own = self.memory().total_bytes().saturating_add(self.binding.output_bytes());
        let mut free = runtime.memory_limit().saturating_sub(self.binding.input_bytes());
        if free.saturating_sub(own) < own.saturating_add(ROOM_TO_DIAGNOSE) {
            self.release();
        } else {
            free -= own;
        }
        Inquiry::new(runtime, pool, &self.binding, inputs, free).explain()
    }
}

/// Makes `value` fit to receive an output.
#[inline(never)]
fn renew(value: &mut Value<'static>, form: &Form, pool: &Pool) -> Result<(), StepError> {
    // The old buffer goes first, so that the two never add up.
    *value = Value::Number(0.0);
    *value = match form.storage {
        Storage::F64 if form.is_weak => Value::Number(0.0),
        Storage::I64 if form.is_weak => Value::Integer(0),
        Storage::Bool if form.is_weak => Value::Boolean(false),
        Storage::Complex128 if form.is_weak => Value::Complex(0.0.into()),
        storage => Array::zeroed(pool, &form.layout.shape, storage)?.into(),
    };
    Ok(())
}
