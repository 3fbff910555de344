//! The evidence that kernels are right, in the absence of hardware.

mod encoding;
mod float_mode;
mod hazards;
mod limits;
mod operations;
mod simulator;
#[path = "../support/mod.rs"]
mod support;
mod values;

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use support::launch::{self, Launch};
use support::workloads::{self, Workload};
use surestep_amdgpu::{Kernel, Options};
use surestep_pointwise::arbitrary::{self, Case, Column};
use surestep_pointwise::{Plan, Storage};
use surestep_scheduler::{Cost, Procedure, Weights};

const TYPES: &[Storage] = &[Storage::F64, Storage::F64, Storage::F32, Storage::F32, Storage::Bool];

fn compile(plan: &Plan) -> Kernel {
    Kernel::compile(plan, Options::default()).unwrap()
}

/// Every workload in both widths under every procedure, with a name for messages.
fn workload_kernels() -> impl Iterator<Item = (String, Workload, Kernel)> {
    workloads::in_both_widths().into_iter().flat_map(|workload| {
        Procedure::all(7).map(|procedure| {
            let kernel = Kernel::compile(&workload.plan(), Options { procedure, ..Options::default() }).unwrap();
            (format!("{} under {procedure}", workload.name), workload.clone(), kernel)
        })
    })
}

fn options() -> impl Strategy<Value = Options> {
    let costs = [Cost::Uniform, Cost::Nops, Cost::NopsAndWaits, Cost::Weighted(Weights::default())];
    (0..5_usize, any::<u64>(), 0..costs.len(), 1..=5_u32).prop_map(
        move |(procedure, seed, cost, max_elements_per_lane)| Options {
            procedure: Procedure::all(seed)[procedure],
            cost: costs[cost],
            max_elements_per_lane,
        },
    )
}

/// Seeded random cases and their kernels, for checks that are too slow to shrink.
fn random_kernels(count: u32) -> Vec<(Case, Kernel)> {
    let mut runner = TestRunner::new(arbitrary::seeded(count));
    let strategy = (arbitrary::typed_cases(TYPES, 30, 1..=70), options());
    let samples = (0..runner.config().cases).map(|_| strategy.new_tree(&mut runner).unwrap().current());
    samples.map(|(case, options)| (case.clone(), Kernel::compile(&case.plan, options).unwrap())).collect()
}

#[track_caller]
fn assert_matches_interpreter(name: &str, launch: &Launch<'_>, case: &Case) {
    let outcome = launch.run(case).unwrap_or_else(|fault| panic!("{name}: {fault}"));
    let expected = launch::interpret(case);
    assert_eq!(outcome.is_some(), expected.is_some(), "{name}: whether the step is published");
    let Some((outcome, expected)) = outcome.zip(expected).filter(|(outcome, expected)| outcome != expected) else {
        return;
    };
    let row = |columns: &[Column], index: usize| -> Vec<_> {
        let element = |column: &Column| match column {
            Column::Scalar(_) | Column::Integer(_) => column.clone(),
            Column::F64(values) => Column::Scalar(values[index]),
            Column::Bool(values) => Column::Bool(vec![values[index]]),
            Column::Stored(storage, bytes) => {
                Column::Stored(*storage, bytes[index * storage.width()..][..storage.width()].into())
            }
        };
        columns.iter().map(element).collect()
    };
    (0..launch::length(case))
        .for_each(|index| assert_eq!(row(&outcome, index), row(&expected, index), "{name}, element {index}"));
}
