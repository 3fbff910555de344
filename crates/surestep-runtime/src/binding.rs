//! A program bound to the forms of its inputs, with a type and a shape for each value.

use surestep_ir::typed::{Kind, Label, TypedProgram, Value as TypedValue};
use surestep_ir::{
    AdmissionError, Elaborated, Function, Given, Interface, Layout, Nonfinite, Operation, Outcome, Program, Rules,
    Storage,
};
use surestep_plan::{self as plan, Home, Request};

use crate::execute::{Halt, List};
use crate::state::Key;
use crate::value::Form;
use crate::{State, StepError, Value};

/// An [`Output`](crate::Output) that a step keeps.
#[derive(Debug)]
pub(crate) struct Wanted {
    pub(crate) key: Key,
    pub(crate) narrowed: Option<Storage>,
    pub(crate) is_streamed: bool,
}

/// What a step computes, whatever its inputs are.
#[derive(Debug)]
pub(crate) struct Recipe {
    pub(crate) program: Program,
    pub(crate) wanted: Vec<Wanted>,
    /// It also publishes every name that the program assigns or changes.
    pub(crate) publishes_changes: bool,
}

/// An input or an output.
#[derive(Clone, Debug)]
pub(crate) struct Port {
    pub(crate) key: Key,
    pub(crate) form: Form,
}

#[derive(Clone, Debug)]
pub(crate) struct Binding {
    pub(crate) program: TypedProgram,
    /// Each name that the program reads.
    pub(crate) inputs: Vec<Port>,
    pub(crate) outputs: Vec<Port>,
    /// The same inputs and outputs, as the planner takes them.
    pub(crate) planned_inputs: Vec<plan::Input>,
    pub(crate) planned_outputs: Vec<plan::Output>,
    pub(crate) nonfinite: Nonfinite,
}

fn given<'a>(name: &'a str, value: &'a Value<'_>) -> Given<'a> {
    let (storage, shape, is_row_major) = (value.storage(), value.shape(), value.is_row_major());
    Given { name, storage, shape, is_row_major, is_weak: value.is_weak(), value: value.plain() }
}

impl Recipe {
    fn elaborate(&self, inputs: &[Given<'_>], rules: Rules) -> Result<Elaborated, AdmissionError> {
        let outputs: List<_> =
            self.wanted.iter().map(|output| surestep_ir::Wanted { name: &output.key.name, storage: None }).collect();
        self.program.elaborate(&Interface { inputs, outputs: &outputs, adds_changed: self.publishes_changes }, rules)
    }

    /// The same error, with a hint from among all the names that `state` has.
    #[cold]
    fn with_hint(&self, error: AdmissionError, state: &State<'_>, rules: Rules) -> AdmissionError {
        if !matches!(error, AdmissionError::Unbound { .. }) {
            return error;
        }
        let mut all: Vec<_> = state.iter().map(|(name, value)| given(name, value)).collect();
        all.sort_by_key(|input| input.name);
        self.elaborate(&all, rules).err().unwrap_or(error)
    }

    pub(crate) fn bind(&self, state: &State<'_>, rules: Rules) -> Result<Binding, StepError> {
        let (mut inputs, mut givens) = (vec![], List::new());
        for slot in self.program.slots().iter().filter(|slot| slot.is_input()) {
            if let Some(value) = state.get(slot.name()) {
                inputs.push(Port { key: Key::new(slot.name()), form: value.form() });
                givens.push(given(slot.name(), value));
            }
        }
        let Elaborated { mut program, outputs: outcomes, pinned, .. } =
            self.elaborate(&givens, rules).map_err(|error| self.with_hint(error, state, rules))?;
        for position in pinned {
            inputs[position].form.pinned = givens[position].value;
        }

        let (mut outputs, mut planned_outputs) = (vec![], vec![]);
        for (position, mut outcome) in outcomes.into_iter().enumerate() {
            let (key, wanted) = (Key::new(self.program.name(outcome.slot)), self.wanted.get(position));
            if let Some(storage) = wanted.and_then(|wanted| wanted.narrowed) {
                narrow(&mut program, &mut outcome, &key.name, storage)?;
            }
            let Outcome { parts, storage, shape, is_weak, .. } = outcome;
            let is_streamed = wanted.is_some_and(|wanted| wanted.is_streamed);
            let form = Form { is_weak, is_streamed, ..Form::in_memory(Layout::row_major(&shape), storage) };
            outputs.push(Port { key, form });
            planned_outputs.push(plan::Output { is_streamed, ..plan::Output::checked(&parts, storage) });
        }
        let planned_input = |Port { form, .. }: &Port| plan::Input {
            layout: form.layout.clone(),
            storage: form.storage,
            is_streamed: form.is_streamed,
        };
        let planned_inputs = inputs.iter().map(planned_input).collect();
        Ok(Binding { program, inputs, outputs, planned_inputs, planned_outputs, nonfinite: rules.nonfinite })
    }
}

/// Rounds an output to `storage`. The rest of the program still sees the unrounded value.
fn narrow(program: &mut TypedProgram, outcome: &mut Outcome, name: &str, storage: Storage) -> Result<(), StepError> {
    let natural = outcome.storage;
    if storage == natural || natural == Storage::Bool && storage.is_float() {
        return Ok(());
    }
    let is_possible = if natural.is_complex() { storage.is_complex() } else { storage.is_float() };
    if !is_possible {
        return Err(StepError::Storage { name: name.to_owned(), natural, storage });
    }
    let label = program.add_label(Label { name: "astype".into(), place: outcome.place.clone(), rounds: vec![] });
    let cast = Operation::new(Function::Cast(storage.part()), natural.part());
    for part in &mut outcome.parts {
        let kind = Kind::Apply(cast, [*part; 3]);
        *part = program.push(TypedValue { kind, storage: storage.part(), shape: outcome.shape.clone(), label });
    }
    (outcome.storage, outcome.is_weak) = (storage, false);
    Ok(())
}

/// The bytes of those that are in memory.
fn bytes(ports: &[Port]) -> u64 {
    ports.iter().map(|port| port.form.bytes() as u64).fold(0, u64::saturating_add)
}

impl Binding {
    /// The request for the step itself.
    pub(crate) fn request(&self) -> Request<'_> {
        Request {
            program: &self.program,
            inputs: &self.planned_inputs,
            outputs: &self.planned_outputs,
            checks: true,
            nonfinite: self.nonfinite,
        }
    }

    pub(crate) fn input_bytes(&self) -> u64 {
        bytes(&self.inputs)
    }

    pub(crate) fn output_bytes(&self) -> u64 {
        bytes(&self.outputs)
    }

    /// The error for a run that stopped. For a failed element, it is the one that says nothing of where.
    pub(crate) fn error_for(&self, halt: Halt) -> StepError {
        match halt {
            Halt::Failed => StepError::Irreproducible,
            Halt::Io(Home::Output(output), source) => {
                StepError::Io { name: self.outputs[output].key.name.clone(), source }
            }
            Halt::Io(Home::Input(input), source) => StepError::Io { name: self.inputs[input].key.name.clone(), source },
            Halt::Io(..) => unreachable!("only inputs and outputs are streamed"),
            Halt::Foreign(label, cause) => {
                StepError::Foreign { function: label.name.to_string(), cause, place: label.place }
            }
        }
    }
}
