//! From a program and the kinds of its values to a step.

use surestep_native::Kernel;
use surestep_pointwise::syntax::normalize;
use surestep_pointwise::{AdmissionError, Parameter, Plan, Program, Role, Signature, Storage, Type};

use crate::{Runtime, State, Step, StepError, Value};

impl Runtime {
    /// Compiles a step that reads from a state like `state` and publishes `outputs`.
    ///
    /// Only the kinds of the values count: the step works on for other shapes, elements and scalars. An output that
    /// depends on no array is a single value.
    ///
    /// # Errors
    /// [`StepError::Admission`] for an unbound name, an unknown output or an operation outside the profile, and
    /// [`StepError::Compile`].
    pub fn compile(&self, program: &Program, state: &State, outputs: &[&str]) -> Result<Step, StepError> {
        let survey = self.admit(program, state, &[])?;
        let uniform: foldhash::HashSet<_> = survey.uniform_names().collect();
        let (mut singles, mut arrays, mut seen) = (vec![], vec![], foldhash::HashSet::default());
        for name in outputs.iter().map(|name| normalize(name)).filter(|name| seen.insert(name.clone())) {
            let storage = if survey.type_of_name(&name) == Some(Type::Boolean) { Storage::Bool } else { Storage::F64 };
            let list = if uniform.contains(&*name) { &mut singles } else { &mut arrays };
            list.push(Parameter { name: name.into_owned(), role: Role::Output, storage });
        }
        let kernel = Kernel::compile_for(&self.admit(program, state, &arrays)?, self.isa)?;
        // Single values exist even beside empty arrays, so they have a plan of their own.
        let part = (!singles.is_empty()).then(|| program.part_for(singles.iter().map(|output| output.name.as_str())));
        let singles = part.map(|part| self.admit(&part, state, &singles)).transpose()?;
        Ok(Step::new(self.clone(), kernel, singles))
    }

    fn admit(&self, program: &Program, state: &State, outputs: &[Parameter]) -> Result<Plan, AdmissionError> {
        let parameter = |(name, value): (&str, &Value)| {
            let (role, storage) = value.role_and_storage();
            Parameter { name: name.to_owned(), role, storage }
        };
        let read = program.slots().iter().filter(|slot| slot.is_input());
        let found: Option<Vec<_>> = read.map(|slot| Some(parameter((slot.name(), state.get(slot.name())?)))).collect();
        // With a name missing, admission needs all the others to suggest the nearest.
        let inputs = found.unwrap_or_else(|| {
            let mut all: Vec<_> = state.iter().map(parameter).collect();
            all.sort_by(|a, b| a.name.cmp(&b.name));
            all
        });
        Plan::admit(program, Signature::from_iter(inputs.into_iter().chain(outputs.iter().cloned())), self.rules)
    }
}
