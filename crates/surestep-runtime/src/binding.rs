//! A program bound to the forms of its inputs and outputs, as a real program with a type for each node.

use smallvec::smallvec;
use surestep_pointwise::{Parameter, Part, Profile, Program, Role, Signature, SplitProgram, Storage, Type};

use crate::graph::{Graph, Input, Published};
use crate::state::Key;
use crate::value::Form;
use crate::{Runtime, State, StepError, Value};

/// An [`Output`](crate::Output) that a step keeps.
#[derive(Debug)]
pub(crate) struct Wanted {
    pub(crate) key: Key,
    pub(crate) narrowed: Option<Storage>,
    /// The position of its sink, if it is streamed.
    pub(crate) sink: Option<usize>,
}

#[derive(Debug)]
pub(crate) struct Binding {
    /// Each name that the program reads.
    pub(crate) inputs: Vec<(Key, Form)>,
    pub(crate) published: Vec<Published>,
    program: Program,
    parts: Vec<Input>,
    types: Vec<Type>,
}

fn parameter(name: String, form: &Form) -> Parameter {
    let role = if form.layout.shape.is_empty() { Role::Scalar } else { Role::Input };
    // Only the type matters to the check.
    Parameter { name, role, storage: if form.storage == Storage::Bool { Storage::Bool } else { Storage::F64 } }
}

/// The error for a program that reads a name which `state` lacks. The check needs all others to suggest the nearest.
#[cold]
fn unbound(program: &Program, state: &State<'_>) -> StepError {
    let mut all: Vec<_> = state.iter().map(|(name, value)| parameter(name.to_owned(), &value.form())).collect();
    all.sort_by(|a, b| a.name.cmp(&b.name));
    program.check(&Signature::from_iter(all), Profile::Portable).expect_err("a name has no value").into()
}

impl Binding {
    pub(crate) fn new(
        program: &Program,
        state: &State<'_>,
        wanted: &[Wanted],
        profile: Profile,
    ) -> Result<Self, StepError> {
        let read = program.slots().iter().filter(|slot| slot.is_input());
        let inputs: Option<Vec<_>> =
            read.map(|slot| Some((Key::new(slot.name()), state.get(slot.name())?.form()))).collect();
        let inputs = inputs.ok_or_else(|| unbound(program, state))?;
        let split = program.split_complex(|name| state.get(name).map(Value::storage) == Some(Storage::Complex128))?;
        let real = split.as_ref().map_or(program, SplitProgram::program);
        let slots = |name: &str, is_complex: bool| -> smallvec::SmallVec<[String; 2]> {
            if is_complex { SplitProgram::part_names(name).into() } else { smallvec![name.to_owned()] }
        };
        let output_slots = |Wanted { key, .. }: &Wanted| {
            slots(&key.name, split.as_ref().is_some_and(|split| split.ends_complex(&key.name)))
        };

        let (mut parameters, mut parts) = (vec![], vec![]);
        for (position, (key, form)) in inputs.iter().enumerate() {
            for (part, name) in Part::BOTH.into_iter().zip(slots(&key.name, form.storage == Storage::Complex128)) {
                let Some(node) = real.slot(&name).and_then(|slot| slot.first_value()) else { continue };
                parts.push(Input { node, position, part });
                parameters.push(parameter(name, form));
            }
        }
        let written = wanted.iter().flat_map(output_slots);
        parameters.extend(written.map(|name| Parameter { name, role: Role::Output, storage: Storage::F64 }));
        let signature = Signature::from_iter(parameters);
        let mut types = real.check(&signature, profile)?;

        let last_value = |program: &Program, name: &str| program.slot(name).and_then(|slot| slot.last_value());
        let storage_of = |output: &Wanted| {
            let natural = match &output_slots(output)[..] {
                [name] if last_value(real, name).is_some_and(|node| types[node.index()] == Type::Boolean) => {
                    Storage::Bool
                }
                [_] => Storage::F64,
                _ => Storage::Complex128,
            };
            match (natural, output.narrowed) {
                (_, None) | (Storage::Bool, Some(Storage::F64 | Storage::F32 | Storage::Bf16)) => Ok(natural),
                (Storage::F64, Some(storage @ (Storage::F64 | Storage::F32 | Storage::Bf16))) => Ok(storage),
                (_, Some(storage)) => Err(StepError::Storage { name: output.key.name.clone(), natural, storage }),
            }
        };
        let storages = wanted.iter().map(storage_of).collect::<Result<Vec<_>, _>>()?;
        let named = wanted.iter().map(|output| output.key.name.as_str()).zip(storages.iter().copied());
        let narrowed: Vec<_> = named.filter(|named| matches!(named.1, Storage::F32 | Storage::Bf16)).collect();
        // Nodes keep their ids, and the new ones are numbers.
        let program = real.narrowed(&narrowed)?;
        types.resize(program.nodes().len(), Type::Number);
        let published = wanted.iter().zip(storages).map(|(output, storage)| {
            let parts = output_slots(output).iter().filter_map(|name| last_value(&program, name)).collect();
            Published { parts, storage, sink: output.sink }
        });
        Ok(Self { inputs, published: published.collect(), program, parts, types })
    }

    pub(crate) fn graph(&self, runtime: &Runtime, careful: bool) -> Result<Graph, StepError> {
        let inputs = self.parts.iter().map(|input| (*input, &self.inputs[input.position].1));
        Graph::new(&self.program, &self.types, inputs, &self.published, runtime.rules, careful)
    }
}
