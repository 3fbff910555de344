//! Random programs give the interpreter's bits, verdict and account of a refusal.

use std::ops::Range;

use proptest::prelude::*;
use surestep_native::{Isa, Kernel, RegionKernel, Staging, Threads};
use surestep_pointwise::arbitrary::{Case, Column, cases, numbers, programs, seeded, stored_cases, typed_cases};
use surestep_pointwise::{AdmissionError, Builder, Nonfinite, Op, Plan, RegionPlan, Role, Signature, Storage};

use crate::fenced::Fenced;

/// Three threads that take overlapping ranges from the back, and leave some out.
struct Unruly;

impl Threads for Unruly {
    fn share(&self, parts: usize, _: f64, work: &(dyn Fn(Range<usize>) + Sync)) {
        std::thread::scope(|scope| {
            for size in [1, 3, 70] {
                scope.spawn(move || (1..parts + 2).rev().step_by(size + 1).for_each(|start| work(start..start + size)));
            }
        });
    }
}

pub(crate) fn agrees(Case { plan, columns }: &Case) {
    let mut expected = columns.clone();
    let verdict = plan.interpret(&mut expected.iter_mut().map(Column::argument).collect::<Vec<_>>());
    let mut staging = Staging::new();
    for isa in Isa::available() {
        let kernel = Kernel::compile_for(plan, isa).unwrap();
        for (aside, threaded) in [(false, false), (true, false), (false, true), (true, true)] {
            let fence = |(index, column)| Fenced::new(column, !threaded || index % 3 != usize::from(aside));
            let mut fenced: Vec<_> = columns.iter().enumerate().map(fence).collect();
            let arguments = &mut fenced.iter_mut().map(Fenced::argument).collect::<Vec<_>>();
            let found = match (aside, threaded) {
                (false, false) => kernel.run(arguments, &mut staging),
                (true, false) if columns.len() % 2 == 0 => kernel.run_piece_aside(arguments),
                (true, false) => kernel.run_aside(arguments),
                (false, true) => kernel.run_on(&Unruly, arguments, &mut staging),
                (true, true) => kernel.run_aside_on(&Unruly, arguments),
            };
            assert_eq!(found, verdict, "{isa}, aside {aside}, threaded {threaded}");
            for ((fenced, expected), parameter) in fenced.iter().zip(&expected).zip(plan.parameters()) {
                let is_scratch = aside && verdict.is_err() && parameter.role == Role::Output;
                assert!(
                    is_scratch || fenced.contents() == *expected,
                    "{} on {isa}, aside {aside}, threaded {threaded}",
                    parameter.name
                );
            }
        }
    }
}

fn one_operation(op: Op, policy: Nonfinite, operands: &[[f64; 3]]) -> Case {
    let builder = Builder::new();
    let read = |name| {
        if op.name().starts_with("bitwise") || op == Op::Not {
            builder.read(name).greater(0.0).as_number()
        } else {
            builder.read(name)
        }
    };
    builder.assign("y", builder.apply(op, &["a", "b", "c"].map(read)[..op.arity()]));
    let signature = Signature::new().input("a").input("b").input("c").output("y");
    let columns = [0, 1, 2, 0].map(|position| Column::F64(operands.iter().map(|row| row[position]).collect()));
    Case { plan: Plan::admit(&builder.finish().unwrap(), signature, policy.into()).unwrap(), columns: columns.into() }
}

/// Back ends without a scale instruction apply the power of two in another way.
#[test]
fn on_exponentials_from_underflow_to_overflow() {
    let operands: Vec<_> = (-7500..7150).map(|tenths| [f64::from(tenths) * 0.1; 3]).collect();
    for op in [Op::Exp, Op::Sigmoid, Op::Expm1] {
        agrees(&one_operation(op, Nonfinite::Allow, &operands));
    }
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn on_short_arrays(case in prop_oneof![cases(60, 0..=20), cases(60, 0..=130), cases(60, 128..=260)]) {
        agrees(&case);
    }

    #[test]
    fn on_every_storage(case in prop_oneof![stored_cases(40, 0..=12), stored_cases(40, 0..=260)]) {
        agrees(&case);
    }

    /// Without a wide type, an iteration takes many more elements.
    #[test]
    fn on_narrow_types(case in prop_oneof![
        typed_cases(&[Storage::F32, Storage::Bool], 20, 0..=300),
        typed_cases(&[Storage::U8, Storage::I8, Storage::I16, Storage::U16, Storage::Bool], 12, 0..=300),
    ]) {
        agrees(&case);
    }

    #[test]
    fn on_state_regions(program in programs(30), words in proptest::collection::vec(numbers(), 80), offset in 0..8_usize) {
        let region = RegionPlan::admit(&program, Nonfinite::Refuse.into(), 16, 8 * 80);
        // A region holds only numbers.
        prop_assume!(!matches!(region, Err(AdmissionError::NotBoolean { .. })));
        let region = region.unwrap();
        let before = [&[0; 8][..offset], bytemuck::cast_slice(&words)].concat();
        let mut expected = before.clone();
        let verdict = region.interpret(&mut expected[offset..]);
        prop_assert!(verdict.is_ok() || expected == before);
        for isa in Isa::available() {
            let mut memory = before.clone();
            prop_assert_eq!(&RegionKernel::compile_for(&region, isa).unwrap().run(&mut memory[offset..]), &verdict);
            prop_assert_eq!(&memory, &expected);
        }
    }
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn on_programs_that_spill(case in prop_oneof![cases(1500, 1..=140), stored_cases(1500, 1..=140)]) {
        agrees(&case);
    }

    #[test]
    fn on_long_arrays(case in prop_oneof![cases(25, 10_000..=30_000), stored_cases(25, 10_000..=30_000)]) {
        agrees(&case);
    }
}

proptest! {
    #![proptest_config(seeded(2))]

    #[test]
    fn for_literal_powers(x in proptest::collection::vec(prop_oneof![numbers(), 0.0..9.0], 600)) {
        for exponent in [1.0, 5.0, 12.0, 63.0, -2.0, -7.0, 1.5, 2.5, 7.5, -0.5, -3.5, 2.4, -0.3] {
            let plan = crate::plan(&format!("x**{exponent}"), &[], Nonfinite::Allow.into());
            let mut expected = vec![0.0; x.len()];
            plan.interpret(&mut [(&x).into(), (&mut expected).into()]).unwrap();
            for (isa, len) in Isa::available().flat_map(|isa| [(isa, 1), (isa, x.len())]) {
                let (kernel, mut found) = (Kernel::compile_for(&plan, isa).unwrap(), vec![7.0; x.len()]);
                for (x, y) in x.chunks(len).zip(found.chunks_mut(len)) {
                    kernel.run_aside(&mut [x.into(), y.into()]).unwrap();
                }
                prop_assert!(Column::F64(found) == Column::F64(expected.clone()), "x**{} on {}", exponent, isa);
            }
        }
    }

    #[test]
    fn for_each_operation(rows in proptest::collection::vec([numbers(), numbers(), numbers()], 1500)) {
        // Shifts take only integers, which the tests of nests cover.
        for &op in Op::ALL.iter().filter(|op| !matches!(op, Op::LeftShift | Op::RightShift)) {
            agrees(&one_operation(op, Nonfinite::Allow, &rows));
            // Alone, each row meets the first pass, and gets a verdict of its own.
            for policy in [Nonfinite::Refuse, Nonfinite::Outputs, Nonfinite::Allow] {
                let plan = one_operation(op, policy, &[]).plan;
                let kernels: Vec<_> = Isa::available().map(|isa| Kernel::compile_for(&plan, isa).unwrap()).collect();
                for row in &rows {
                    let columns = || [row[0], row[1], row[2], 7.0].map(|value| Column::F64(vec![value]));
                    let mut expected = columns();
                    let verdict = plan.interpret(&mut expected.each_mut().map(Column::argument));
                    for kernel in &kernels {
                        let mut found = columns();
                        prop_assert_eq!(&kernel.run_aside(&mut found.each_mut().map(Column::argument)), &verdict);
                        prop_assert_eq!(&found, &expected, "{} on {}", op, kernel.isa());
                    }
                }
            }
        }
    }
}
