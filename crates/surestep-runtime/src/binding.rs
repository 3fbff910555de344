//! A program bound to the forms of its inputs, with a type and a shape for each value.

use surestep_ir::typed::{Kind, Label, TypedProgram, Value as TypedValue};
use surestep_ir::{
    AdmissionError, Elaborated, Function, Interface, Layout, Nonfinite, Operation, Outcome, Program, Rules, Scalar,
    Storage,
};
use surestep_plan::{self as plan, Home, Request};

use crate::StepError;
use crate::execute::{Halt, List};
use crate::state::Key;
use crate::value::Form;

/// An output that is asked for.
#[derive(Debug)]
pub(crate) struct Wanted {
    pub(crate) key: Key,
    /// The type of the place that it goes to.
    pub(crate) storage: Option<Storage>,
    /// As for [`Output::narrowed`](crate::Output::narrowed).
    pub(crate) narrowed: Option<Storage>,
    pub(crate) is_streamed: bool,
}

impl Wanted {
    pub(crate) fn named(key: Key) -> Self {
        Self { key, storage: None, narrowed: None, is_streamed: false }
    }
}

/// An input that is offered.
pub(crate) struct Given {
    pub(crate) port: Port,
    /// The value of a plain real number.
    pub(crate) value: Option<Scalar>,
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

/// With `adds_changed`, every name that the program assigns or changes is an output too.
pub(crate) fn elaborate(
    program: &Program,
    given: &[Given],
    wanted: &[Wanted],
    adds_changed: bool,
    rules: Rules,
) -> Result<Elaborated, AdmissionError> {
    let mut inputs = List::new();
    for &Given { port: Port { ref key, ref form }, value } in given {
        let (storage, shape, is_row_major) = (form.storage, &form.layout.shape, form.layout.as_range().is_some());
        inputs.push(surestep_ir::Given { name: &key.name, storage, shape, is_row_major, is_weak: form.is_weak, value });
    }
    let outputs: List<_> =
        wanted.iter().map(|output| surestep_ir::Wanted { name: &output.key.name, storage: output.storage }).collect();
    program.elaborate(&Interface { inputs: &inputs, outputs: &outputs, adds_changed }, rules)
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
    /// `given` has only names that the program reads. The rest is as for [`elaborate`].
    pub(crate) fn new(
        source: &Program,
        mut given: Vec<Given>,
        wanted: &[Wanted],
        adds_changed: bool,
        rules: Rules,
    ) -> Result<Self, StepError> {
        let Elaborated { mut program, outputs: outcomes, pinned, .. } =
            elaborate(source, &given, wanted, adds_changed, rules)?;
        for position in pinned {
            given[position].port.form.pinned = given[position].value;
        }
        let (mut outputs, mut planned_outputs) = (vec![], vec![]);
        for (position, mut outcome) in outcomes.into_iter().enumerate() {
            let (key, wanted) = (Key::new(source.name(outcome.slot)), wanted.get(position));
            if let Some(storage) = wanted.and_then(|wanted| wanted.narrowed) {
                narrow(&mut program, &mut outcome, &key.name, storage)?;
            }
            let Outcome { parts, storage, shape, is_weak, .. } = outcome;
            let is_streamed = wanted.is_some_and(|wanted| wanted.is_streamed);
            let form = Form { is_weak, is_streamed, ..Form::in_memory(Layout::row_major(&shape), storage) };
            outputs.push(Port { key, form });
            planned_outputs.push(plan::Output { is_streamed, ..plan::Output::checked(&parts, storage) });
        }
        let inputs = given.into_iter().map(|given| given.port).collect();
        Ok(Self::of(program, inputs, outputs, planned_outputs, rules.nonfinite))
    }

    pub(crate) fn of(
        program: TypedProgram,
        inputs: Vec<Port>,
        outputs: Vec<Port>,
        planned_outputs: Vec<plan::Output>,
        nonfinite: Nonfinite,
    ) -> Self {
        let planned_input = |Port { form, .. }: &Port| plan::Input {
            layout: form.layout.clone(),
            storage: form.storage,
            is_streamed: form.is_streamed,
        };
        let planned_inputs = inputs.iter().map(planned_input).collect();
        Self { program, inputs, outputs, planned_inputs, planned_outputs, nonfinite }
    }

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
