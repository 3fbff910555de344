//! Everything of a step that depends on the forms of its inputs: its schedules, its domain and its memory.

use surestep_cpu::{Input, Pool, Resolution};
use surestep_pointwise::{Program, Storage};

use crate::account::Evidence;
use crate::binding::{Binding, Wanted};
use crate::layout::Layout;
use crate::plan::{Schedule, admit};
use crate::run::{Context, List, Offenders, Replay, Verdict, Workspace};
use crate::value::{Elements, Form};
use crate::{Array, Runtime, Sink, State, StepError, Value};

#[derive(Debug)]
pub(crate) struct Prepared {
    binding: Binding,
    pub(crate) outputs: Vec<Form>,
    pub(crate) wary: Schedule,
    /// `None` if the inputs' domains have changed since it was worked out.
    resolution: Option<Resolution>,
    /// Made once it has been admitted, in the domain of `outputs`.
    workspace: Option<Workspace>,
    /// Planned and admitted when a run first meets a nonfinite value.
    careful: Option<Box<(Schedule, Workspace)>>,
    /// A value for each output, to be written and then swapped in.
    pub(crate) aside: Vec<Value<'static>>,
}

/// Windows on streamed arrays keep to this fraction of the memory limit.
const WINDOW_SHARE: u64 = 4;
/// A value within this fraction of it is never computed twice.
const KEPT_SHARE: u64 = 64;

/// `taken` is the memory that another schedule of the step has.
fn schedule(binding: &Binding, runtime: &Runtime, careful: bool, taken: u64) -> Result<Schedule, StepError> {
    let limit = runtime.memory_limit();
    let window_bytes = limit / WINDOW_SHARE / runtime.machine().topology().threads() as u64;
    let plan = |graph| {
        Schedule::new(graph, &runtime.plans, runtime.target(careful), window_bytes.try_into().unwrap_or(usize::MAX))
    };
    let storing = plan(binding.graph(runtime, careful)?)?;
    let inputs = binding.inputs.iter().map(|(_, form)| form.bytes() as u64);
    let own = storing.needs(runtime.machine().default_pool()).bytes();
    if storing.arena_len == 0 || inputs.chain([storing.output_bytes(), own]).fold(taken, u64::saturating_add) <= limit {
        return Ok(storing);
    }
    let recomputing =
        binding.graph(runtime, careful)?.recomputing((limit / KEPT_SHARE / 8) as usize).map(plan).transpose()?;
    Ok(recomputing.filter(|recomputing| recomputing.arena_len < storing.arena_len).unwrap_or(storing))
}

impl Prepared {
    pub(crate) fn new(
        runtime: &Runtime,
        program: &Program,
        state: &State<'_>,
        wanted: &[Wanted],
    ) -> Result<Self, StepError> {
        let binding = Binding::new(program, state, wanted, runtime.rules.profile)?;
        let wary = schedule(&binding, runtime, false, 0)?;
        let outputs = binding.published.iter().zip(&wary.graph.outputs).map(|(output, &tensor)| Form {
            layout: Layout::row_major(wary.graph.shape(tensor)),
            storage: output.storage,
            domain: None,
            is_streamed: output.sink.is_some(),
        });
        let (outputs, aside) = (outputs.collect(), wanted.iter().map(|_| Value::Number(0.0)).collect());
        Ok(Self { binding, outputs, wary, resolution: None, workspace: None, careful: None, aside })
    }

    /// Adds the elements of each input to `found`, as long as they have the forms that were planned for.
    #[inline]
    pub(crate) fn find_inputs<'s>(&mut self, state: &'s State<'_>, found: &mut List<Elements<'s>>) -> bool {
        for (key, form) in &mut self.binding.inputs {
            let Some(value) = state.find(key).filter(|value| value.is_shaped_as(form)) else { return false };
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
        let placed = self.binding.inputs.iter().map(|input| &input.1).filter(|form| form.domain.is_some());
        runtime.resolve(&placed.map(|form| Input::new(form.domain, form.bytes())).collect::<List<_>>())
    }

    pub(crate) fn careful_schedule(&self, runtime: &Runtime) -> Result<Schedule, StepError> {
        schedule(&self.binding, runtime, true, self.wary.needs(runtime.machine().default_pool()).bytes())
    }

    pub(crate) fn inputs(&self) -> impl Iterator<Item = (&str, &Form)> {
        self.binding.inputs.iter().map(|(key, form)| (key.name.as_str(), form))
    }

    pub(crate) fn admit(
        &self,
        (wanted, pool): (&[Wanted], &Pool),
        careful: Option<&Schedule>,
        limit: u64,
    ) -> Result<(), StepError> {
        let inputs = self.inputs().map(|(name, form)| (format!("input `{name}`"), form.bytes() as u64));
        let outputs = wanted.iter().zip(&self.outputs);
        let outputs = outputs.map(|(output, form)| (format!("output `{}`", output.key.name), form.bytes() as u64));
        let arena = self.wary.arena_len as u64 * 8;
        let own = [
            ("the arena of intermediates", arena),
            ("scratch space", self.wary.needs(pool).bytes() - arena),
            ("following a nonfinite value through the step", careful.map_or(0, |careful| careful.needs(pool).bytes())),
        ];
        admit(inputs.chain(outputs).chain(own.map(|(name, bytes)| (name.to_owned(), bytes))), limit)
    }

    /// Fills [`aside`](Self::aside) and the sinks, or tells why they must not be published.
    #[inline]
    pub(crate) fn run(
        &mut self,
        (runtime, wanted): (&Runtime, &[Wanted]),
        inputs: &[Elements<'_>],
        sinks: &[&dyn Sink],
    ) -> Result<(), StepError> {
        let pool = self.place(runtime)?.0;
        let domain = pool.domain().id();
        if self.workspace.as_ref().is_none_or(|workspace| workspace.stored.domain() != domain) {
            self.allocate((wanted, pool), runtime.memory_limit())?;
        }
        for (value, form) in self.aside.iter_mut().zip(&self.outputs).filter(|(_, form)| !form.is_streamed) {
            if !value.is_shaped_as(form) || value.domain().is_some_and(|own| own != domain) {
                renew(value, form, pool)?;
            }
        }
        let workspace = self.workspace.as_mut().expect("it was just made");
        match Context::new(&self.wary, pool, (inputs, sinks), &[]).run(&mut self.aside, workspace)? {
            Verdict::Finished => Ok(()),
            Verdict::Alarm => self.judge((runtime, wanted, pool), inputs, sinks),
        }
    }

    #[cold]
    fn allocate(&mut self, (wanted, pool): (&[Wanted], &Pool), limit: u64) -> Result<(), StepError> {
        (self.workspace, self.careful) = (None, None);
        self.admit((wanted, pool), None, limit)?;
        self.workspace = Some(Workspace::new(pool, self.wary.needs(pool))?);
        Ok(())
    }

    /// Runs the step again with a mask beside each value, since a later guard may keep the nonfinite one out.
    #[cold]
    fn judge(
        &mut self,
        (runtime, wanted, pool): (&Runtime, &[Wanted], &Pool),
        inputs: &[Elements<'_>],
        sinks: &[&dyn Sink],
    ) -> Result<(), StepError> {
        if self.careful.is_none() {
            let careful = self.careful_schedule(runtime)?;
            self.admit((wanted, pool), Some(&careful), runtime.memory_limit())?;
            let workspace = Workspace::new(pool, careful.needs(pool))?;
            self.careful = Some(Box::new((careful, workspace)));
        }
        let (schedule, workspace) = self.careful.as_deref_mut().expect("it was just made");
        let offenders: List<_> = schedule.judged.iter().map(|_| Offenders::default()).collect();
        let context = Context::new(schedule, pool, (inputs, sinks), &offenders);
        context.run(&mut self.aside, workspace)?;
        let evidence = Evidence { schedule, buffers: Replay::new(&context, &mut self.aside, workspace).into() };
        let refusal = evidence.refusal(&offenders, &self.binding.published);
        refusal.map_or(Ok(()), |refusal| Err(StepError::Refused(Box::new(refusal))))
    }
}

/// Makes `value` fit to receive an output.
#[inline(never)]
fn renew(value: &mut Value<'static>, form: &Form, pool: &Pool) -> Result<(), StepError> {
    // The old buffer goes first, so that the two never add up.
    *value = Value::Number(0.0);
    *value = match (&form.layout.shape[..], form.storage) {
        ([], Storage::F64) => Value::Number(0.0),
        ([], Storage::Bool) => Value::Boolean(false),
        ([], Storage::Complex128) => Value::Complex(0.0.into()),
        (shape, storage) => Array::zeroed(pool, shape, storage)?.into(),
    };
    Ok(())
}
