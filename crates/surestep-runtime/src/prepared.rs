//! Everything of a step that depends on the forms of its inputs: its schedule, its code and its domain.

use surestep_cpu::{Input, Pool, Resolution};
use surestep_plan::{Budget, Memory, Request};

use crate::binding::Binding;
use crate::diagnose::{Inquiry, Remembered};
use crate::execute::{Destination, Executable, Halt, List, Workers};
use crate::memory::{Buffers, Need, Release, admit};
use crate::value::Elements;
use crate::{Runtime, StepError};

/// Explaining a refusal seldom needs more than this beyond what the step itself does.
const ROOM_TO_DIAGNOSE: u64 = 64 << 20;
/// Beside its program's values, a plan takes about as much memory as this many more would.
const FIXED_WEIGHT: usize = 12;

#[derive(Debug)]
pub(crate) struct Prepared {
    pub(crate) binding: Binding,
    pub(crate) executable: Executable,
    pub(crate) workers: Workers,
    /// `None` if the inputs' domains have changed since it was worked out.
    pub(crate) resolution: Option<Resolution>,
    /// If each output is handed over as an array.
    pub(crate) need: Need,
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

/// Plans a request on the inputs of `binding`, within what they and its outputs leave of the limit.
pub(crate) fn compile(runtime: &Runtime, binding: &Binding, request: Request<'_>) -> Result<Executable, StepError> {
    #[cfg(feature = "cuda")]
    if runtime.device.is_some() {
        return Err(StepError::HostOnly);
    }
    let bytes = runtime.memory_limit().saturating_sub(binding.input_bytes()).saturating_sub(binding.output_bytes());
    Executable::new(runtime, request.plan(Budget { threads: runtime.most_threads(), bytes })?)
}

impl Prepared {
    pub(crate) fn new(runtime: &Runtime, binding: Binding) -> Result<Self, StepError> {
        let executable = compile(runtime, &binding, binding.request())?;
        let work = executable.schedule.memory().total_bytes();
        let need = Need { work, arrays: binding.output_bytes(), inputs: binding.input_bytes() };
        Ok(Self { binding, workers: executable.workers(), executable, resolution: None, need })
    }

    /// A measure of its size in a cache, in which one stands for some hundreds of bytes.
    pub(crate) fn weight(&self) -> usize {
        FIXED_WEIGHT + self.binding.program.values().len()
    }

    /// The planner's rough time for a run on one thread.
    pub(crate) fn estimated_ns(&self) -> f64 {
        let kernels = self.executable.schedule.kernels();
        kernels.iter().map(|(kernel, times)| kernel.tile_ns * kernel.tiles() as f64 * *times as f64).sum()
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

    /// Sees that `buffers` hold what a run needs, and gives the pool that it runs on.
    #[inline]
    pub(crate) fn equip<'r>(
        &mut self,
        runtime: &'r Runtime,
        buffers: &mut Buffers,
        need: Need,
    ) -> Result<&'r Pool, StepError> {
        let pool = self.place(runtime)?.0;
        if !buffers.suit(need, pool) {
            self.admit(runtime.memory_limit())?;
            buffers.make(runtime, need, pool)?;
        }
        Ok(pool)
    }

    /// The thread must be in the default floating-point mode.
    #[inline]
    pub(crate) fn run(
        &mut self,
        pool: &Pool,
        work: &mut [u8],
        inputs: &[Elements<'_>],
        outputs: &mut [Destination<'_>],
    ) -> Result<(), Failure> {
        match self.executable.run(pool, &mut self.workers, work, inputs, outputs) {
            Ok(()) => Ok(()),
            Err(Halt::Failed) => Err(Failure::Element),
            Err(halt) => Err(self.binding.error_for(halt).into()),
        }
    }

    /// The results of foreign calls that a run which has just failed left in `buffers`.
    pub(crate) fn remember(&mut self, runtime: &Runtime, buffers: &mut Buffers) -> Remembered {
        if !self.executable.calls_foreign {
            return Remembered::default();
        }
        let calls_made = std::mem::take(&mut self.workers.kept_calls);
        Remembered::new(runtime, &self.binding, &self.executable.schedule, buffers.parts().0, calls_made)
    }

    /// Finds out why some element did not pass in its last run. Where memory is short, that takes the place of the
    /// step's `buffers`.
    #[cold]
    pub(crate) fn diagnose(&mut self, runtime: &Runtime, buffers: &mut Buffers, inputs: &[Elements<'_>]) -> StepError {
        let remembered = self.remember(runtime, buffers);
        let pool = match self.place(runtime) {
            Ok((pool, _)) => pool,
            Err(error) => return error,
        };
        let Need { work, arrays, inputs: input_bytes } = self.need;
        let mut free = runtime.memory.free().saturating_sub(input_bytes);
        if free < (work + arrays).saturating_add(ROOM_TO_DIAGNOSE) {
            buffers.release();
            free = runtime.memory_limit().saturating_sub(input_bytes).saturating_sub(remembered.bytes());
        }
        Inquiry::new(runtime, pool, &self.binding, inputs, free).explain(remembered)
    }
}
