//! What a kernel promises beyond its results.

use surestep_native::{CompileError, Isa, Kernel, Staging};
use surestep_pointwise::arbitrary::{Case, Column};
use surestep_pointwise::primitive::{Features, Pass};
use surestep_pointwise::{MAX_NESTING, Nonfinite, Plan, Program, Rules, RunError, Signature};

use crate::agreement::agrees;
use crate::plan;

fn agrees_on_ramps(plan: Plan, len: usize) {
    let ramp = |column| Column::F64((0..len).map(|row| 0.5 + (row + column) as f64 / 64.0).collect());
    agrees(&Case { columns: (0..plan.parameters().len()).map(ramp).collect(), plan });
}

#[test]
fn the_emulated_cpu_is_the_one_meant() {
    match std::env::var("SURESTEP_EXPECTED_ISA") {
        Ok(expected) => assert_eq!(Isa::best().name(), expected),
        Err(_) => assert!(Isa::best().is_available()),
    }
}

#[test]
fn an_instruction_set_that_the_cpu_lacks_is_an_error() {
    let missing = Isa::ALL.into_iter().find(|isa| !isa.is_available()).unwrap();
    let outcome = Kernel::compile_for(&plan("x", &[], Rules::default()), missing);
    assert!(matches!(outcome, Err(CompileError::Unavailable(isa)) if isa == missing));
}

#[test]
fn two_thousand_inputs() {
    let terms: Vec<_> = (0..2000).map(|i| format!("x{i}")).collect();
    agrees_on_ramps(plan(&terms.join(" + "), &[], Rules::default()), 140);
}

#[test]
fn many_values_stay_live_across_a_sine() {
    for live in [40, 5000] {
        let values: String = (0..live).map(|i| format!("v{i} = x*{i}.5\n")).collect();
        let uses: String = (0..live).map(|i| format!("y = y*0.5 + v{i}\n")).collect();
        agrees_on_ramps(plan(&format!("{values}y = sin(x)\n{uses}"), &[], Rules::default()), 140);
    }
}

#[test]
fn programs_at_the_limits_compile_and_run() {
    let levels = MAX_NESTING / 2 - 1;
    agrees_on_ramps(plan(&format!("{}x{}", "x*0.25 + (".repeat(levels), ")".repeat(levels)), &[], Rules::default()), 9);
    agrees_on_ramps(plan(&"x = x*0.999 + 0.25\n".repeat(80_000), &[], Rules::default()), 3);
}

#[test]
fn rare_arguments_in_a_vast_program_go_to_the_interpreter() {
    let plan = plan(&format!("y = 0\n{}", "y = (x + y) % 3\n".repeat(8000)), &[], Rules::default());
    assert!(plan.lower(Pass::Complete, Features::default()).is_err());
    agrees(&Case { plan, columns: vec![Column::F64(vec![1e300, 2.0]), Column::F64(vec![0.0; 2])] });
}

#[test]
fn arrays_larger_than_the_cache_are_all_or_nothing() {
    const LEN: usize = 1_200_003;
    let program = Program::parse("y = 1/x; z = x + 1").unwrap();
    let plan = Plan::admit(&program, Signature::new().input("x").output("y").output("z"), Rules::default()).unwrap();
    for (isa, skew) in Isa::available().flat_map(|isa| [(isa, 0), (isa, 1)]) {
        let (kernel, mut staging) = (Kernel::compile_for(&plan, isa).unwrap(), Staging::new());
        let mut x: Vec<_> = (1..=LEN).map(|i| i as f64).collect();
        let mut outputs = vec![7.0; 2 * LEN + 16];
        let (y, z) = outputs[1..].split_at_mut(LEN.next_multiple_of(8) + skew);
        let (y, z) = (&mut y[..LEN], &mut z[..LEN]);

        x[LEN - 2] = 0.0;
        let outcome = kernel.run(&mut [(&x).into(), (&mut *y).into(), (&mut *z).into()], &mut staging);
        assert!(matches!(outcome, Err(RunError::Refused(refusal)) if refusal.element == LEN - 2));
        assert!(y.iter().chain(&*z).all(|&value| value == 7.0));

        // A product of these overflows in the first pass, which sends them on a detour.
        x[LEN - 2] = 1.0;
        x[5000..5100].fill(1e300);
        kernel.run_aside(&mut [(&x).into(), (&mut *y).into(), (&mut *z).into()]).unwrap();
        assert!((0..LEN).all(|i| (y[i], z[i]) == (1.0 / x[i], x[i] + 1.0)));
        assert!(staging.bytes() <= 16 * LEN + 8192);
    }
}

#[test]
fn arrays_can_change_places() {
    let program = Program::parse("t = a; a = b; b = t").unwrap();
    agrees_on_ramps(
        Plan::admit(&program, Signature::new().update("a").update("b"), Nonfinite::Allow.into()).unwrap(),
        200,
    );
}

#[test]
fn threads_share_a_kernel_with_their_own_scalars() {
    let kernel = Kernel::compile(&plan("x*(a + 1)", &["a"], Rules::default())).unwrap();
    std::thread::scope(|scope| {
        for a in (0..8).map(f64::from) {
            let kernel = &kernel;
            scope.spawn(move || {
                for _ in 0..200 {
                    let mut y = [0.0; 100];
                    kernel.run_aside(&mut [(&[2.0; 100]).into(), a.into(), (&mut y).into()]).unwrap();
                    assert_eq!(y, [2.0 * (a + 1.0); 100]);
                }
            });
        }
    });
}
