//! The simulator runs LLVM's kernels rightly, and faults on broken ones.

use super::support::{llvm, llvm_ir};
use super::values::{hard_operands, spoiled};
use super::*;

fn assert_runs_llvm(name: &str, cases: &[Case], elements: u32) {
    let (plan, kernel) = (&cases[0].plan, compile(&cases[0].plan));
    let text = llvm::compile(&llvm_ir::kernel("peer", plan, kernel.arguments(), elements));
    cases
        .iter()
        .for_each(|case| assert_matches_interpreter(name, &Launch::of_peer(&text, kernel.arguments(), case), case));
}

#[test]
fn llvm_s_kernels_for_the_workloads_match_the_interpreter() {
    if !llvm::is_installed() {
        return;
    }
    for (workload, elements) in workloads::all().iter().zip([1, 2].into_iter().cycle()) {
        let cases: Vec<_> = spoiled(workload, 300).collect();
        assert_runs_llvm(&workload.name, &cases, elements);
    }
}

#[test]
fn llvm_s_division_and_square_root_round_correctly() {
    if llvm::is_installed() {
        for case in hard_operands("out1 = x/y; out2 = sqrt(x)") {
            assert_runs_llvm("LLVM", &[case], 1);
        }
    }
}

fn fault_after(damage: impl FnOnce(&mut Launch<'_>)) -> String {
    let case = workloads::named("ndvi_masked").case(70);
    let kernel = compile(&case.plan);
    let mut launch = Launch::of(&kernel, &case);
    damage(&mut launch);
    launch.run(&case).unwrap_err()
}

#[test]
fn a_load_in_flight_cannot_be_read() {
    for counter in ["vmcnt", "lgkmcnt"] {
        let fault = fault_after(|launch| {
            let wait = launch.assembly.lines.iter().position(|line| line.modifier(counter).is_some()).unwrap();
            launch.assembly = launch.assembly.without(wait);
        });
        assert!(fault.ends_with("load still in flight"), "{fault}");
    }
}

#[test]
fn a_register_beyond_the_declared_count_cannot_be_used() {
    for field in ["next_free_vgpr", "next_free_sgpr"] {
        let fault = fault_after(|launch| *launch.assembly.descriptor.get_mut(field).unwrap() /= 2);
        assert!(fault.ends_with("beyond the declared count"), "{fault}");
    }
}

#[test]
fn memory_past_an_array_cannot_be_read() {
    let fault = fault_after(|launch| {
        launch.assembly = launch.assembly.without(launch.assembly.positions_of("v_min_u32_e32")[0]);
    });
    assert!(fault.contains("no access"), "{fault}");
}
