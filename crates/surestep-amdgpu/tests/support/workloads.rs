//! The project's workloads, with seeded data.

use std::collections::BTreeMap;

use serde::Deserialize;
use surestep_pointwise::arbitrary::{Case, Column};
use surestep_pointwise::{Plan, Program, Role, Rules, Signature, Storage, Type};

#[derive(Clone, Deserialize)]
pub(crate) struct Workload {
    pub(crate) name: String,
    pub(crate) program: String,
    /// The range of each array.
    pub(crate) inputs: BTreeMap<String, [f64; 2]>,
    pub(crate) scalars: BTreeMap<String, f64>,
    pub(crate) outputs: Vec<String>,
}

pub(crate) fn all() -> Vec<Workload> {
    serde_json::from_str(include_str!("../../../../xtask/python/workloads.json")).unwrap()
}

pub(crate) fn named(name: &str) -> Workload {
    all().into_iter().find(|workload| workload.name == name).unwrap()
}

impl Workload {
    /// A program whose inputs are arrays from 0.5 to 2, unless their names start with `s`, and whose outputs are all
    /// the names that start with `out`.
    pub(crate) fn from_text(text: &str) -> Self {
        let program = Program::parse(text).unwrap();
        let inputs = program.slots().iter().filter(|slot| slot.is_input()).map(|slot| slot.name().to_owned());
        let (scalars, arrays): (Vec<_>, Vec<_>) = inputs.partition(|name| name.starts_with('s'));
        let outputs = program.slots().iter().map(|slot| slot.name().to_owned()).filter(|name| name.starts_with("out"));
        Self {
            name: text.chars().take(60).collect(),
            program: text.into(),
            inputs: arrays.into_iter().map(|name| (name, [0.5, 2.0])).collect(),
            scalars: scalars.into_iter().zip(1..).map(|(name, index)| (name, 1.0 + 0.1 / f64::from(index))).collect(),
            outputs: outputs.collect(),
        }
    }

    pub(crate) fn plan(&self) -> Plan {
        let program = Program::parse(&self.program).unwrap();
        let given = self.inputs.keys().fold(Signature::new(), |signature, name| signature.input(name));
        let given = self.scalars.keys().fold(given, |signature, name| signature.scalar(name));
        let types = Plan::admit(&program, given.clone(), Rules::default()).unwrap();
        let signature = self.outputs.iter().fold(given, |signature, name| {
            let is_boolean = types.type_of_name(name) == Some(Type::Boolean);
            signature.with(name, Role::Output, if is_boolean { Storage::Bool } else { Storage::F64 })
        });
        Plan::admit(&program, signature, Rules::default()).unwrap()
    }

    pub(crate) fn case(&self, len: usize) -> Case {
        let (plan, mut random) = (self.plan(), fastrand::Rng::with_seed(len as u64));
        let columns = plan.parameters().iter().map(|parameter| match (parameter.role, parameter.storage) {
            (Role::Scalar, _) => Column::Scalar(self.scalars[&parameter.name]),
            (Role::Input, _) => {
                let [low, high] = self.inputs[&parameter.name];
                Column::F64((0..len).map(|_| low + (high - low) * random.f64()).collect())
            }
            (_, Storage::Bool) => Column::Bool(vec![false; len]),
            _ => Column::F64(vec![0.0; len]),
        });
        Case { columns: columns.collect(), plan }
    }
}

/// Sets one element of the first array.
pub(crate) fn with_element(mut case: Case, element: usize, value: f64) -> Case {
    let Column::F64(values) = &mut case.columns[0] else { panic!("the first parameter is not an array") };
    values[element] = value;
    case
}
