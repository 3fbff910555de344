//! The project's workloads, with seeded data.

use std::collections::BTreeMap;

use serde::Deserialize;
use surestep_pointwise::arbitrary::{Case, Column};
use surestep_pointwise::{Part, Plan, Program, Role, Rules, Scalar, Signature, Storage};

#[derive(Clone, Deserialize)]
pub(crate) struct Workload {
    pub(crate) name: String,
    pub(crate) program: String,
    /// The range of each array.
    pub(crate) inputs: BTreeMap<String, [f64; 2]>,
    pub(crate) scalars: BTreeMap<String, f64>,
    pub(crate) outputs: Vec<String>,
    /// Otherwise its arrays are float64.
    #[serde(skip)]
    pub(crate) is_float32: bool,
}

pub(crate) fn all() -> Vec<Workload> {
    serde_json::from_str(include_str!("../../../../xtask/python/workloads.json")).unwrap()
}

pub(crate) fn in_both_widths() -> Vec<Workload> {
    all().into_iter().flat_map(|workload| [workload.clone(), workload.in_float32()]).collect()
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
            is_float32: false,
        }
    }

    pub(crate) fn in_float32(self) -> Self {
        Self { name: format!("{} in float32", self.name), is_float32: true, ..self }
    }

    pub(crate) fn storage(&self) -> Storage {
        if self.is_float32 { Storage::F32 } else { Storage::F64 }
    }

    /// An output is stored as bool if it can be, and otherwise as the inputs are.
    pub(crate) fn plan(&self) -> Plan {
        let program = Program::parse(&self.program).unwrap();
        let given = self.inputs.keys().fold(Signature::new(), |all, name| all.with(name, Role::Input, self.storage()));
        let given = self.scalars.keys().fold(given, |signature, name| signature.scalar(name));
        let signature = self.outputs.iter().fold(given.clone(), |signature, name| {
            let as_bool =
                Plan::admit(&program, given.clone().with(name, Role::Output, Storage::Bool), Rules::default());
            signature.with(name, Role::Output, if as_bool.is_ok() { Storage::Bool } else { self.storage() })
        });
        Plan::admit(&program, signature, Rules::default()).unwrap()
    }

    pub(crate) fn case(&self, len: usize) -> Case {
        let (plan, mut random) = (self.plan(), fastrand::Rng::with_seed(len as u64));
        let columns = plan.parameters().iter().map(|parameter| match (parameter.role, parameter.storage) {
            (Role::Scalar, _) => Column::Scalar(self.scalars[&parameter.name]),
            (Role::Input, storage) => {
                let [low, high] = self.inputs[&parameter.name];
                column(storage, (0..len).map(|_| low + (high - low) * random.f64()))
            }
            (_, Storage::Bool) => Column::Bool(vec![false; len]),
            (_, storage) => column(storage, vec![0.0; len]),
        });
        Case { columns: columns.collect(), plan }
    }
}

/// An array of float64 or float32.
pub(crate) fn column(storage: Storage, values: impl IntoIterator<Item = f64>) -> Column {
    match storage {
        Storage::F64 => Column::F64(values.into_iter().collect()),
        _ => Column::Stored(storage, values.into_iter().flat_map(|value| (value as f32).to_le_bytes()).collect()),
    }
}

/// Sets one element of the first array.
pub(crate) fn with_element(mut case: Case, element: usize, value: f64) -> Case {
    match &mut case.columns[0] {
        Column::F64(values) => values[element] = value,
        Column::Stored(Storage::F32, bytes) => {
            // A subnormal stays one.
            let value = if value.is_subnormal() { f32::from_bits(1).into() } else { value };
            Scalar::from_f64(Storage::F32, value).write(&mut bytes[4 * element..][..4], Part::Real);
        }
        _ => panic!("the first parameter is not an array of floats"),
    }
    case
}
