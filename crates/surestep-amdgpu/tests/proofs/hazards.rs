//! LLVM's own wait and hazard passes find nothing to add or tighten, and do when something is taken away.

use super::support::assembly::{Assembly, Line};
use super::support::{llvm, mir};
use super::*;

fn assert_nothing_to_amend(kernels: impl Iterator<Item = (String, Kernel)>) {
    let (names, kernels): (Vec<_>, Vec<_>) =
        kernels.map(|(name, kernel)| (name, Assembly::parse(kernel.assembly()))).unzip();
    names.iter().zip(mir::amendments(&kernels)).for_each(|(name, amendment)| assert_eq!(amendment, None, "{name}"));
}

#[test]
fn llvm_adds_nothing_to_any_workload_under_any_procedure() {
    if llvm::is_installed() {
        assert_nothing_to_amend(workload_kernels().map(|(name, _, kernel)| (name, kernel)));
    }
}

#[test]
fn llvm_adds_nothing_to_any_operation() {
    if llvm::is_installed() {
        let kernels = operations::kernels(operations::SOURCES, arbitrary::numbers());
        assert_nothing_to_amend(kernels.map(|(name, _, kernel)| (name, kernel)));
    }
}

#[test]
fn llvm_adds_nothing_to_random_programs() {
    if llvm::is_installed() {
        assert_nothing_to_amend(random_kernels(100).into_iter().map(|(case, kernel)| (format!("{case:?}"), kernel)));
    }
}

#[test]
fn llvm_adds_nothing_when_more_is_in_flight_than_the_counter_holds() {
    if llvm::is_installed() {
        let stores: String = (0..70).map(|index| format!("out{index} = x + {index}\n")).collect();
        let kernel = compile(&Workload::from_text(&format!("{stores}out = y")).plan());
        assert!(kernel.assembly().contains("vmcnt(62)"));
        assert_nothing_to_amend([("many stores".into(), kernel)].into_iter());
    }
}

/// Each wait and each nop of one kernel is weakened in turn, which also shows that none is needless.
#[test]
fn llvm_notices_each_wait_or_nop_that_is_removed_or_weakened() {
    if llvm::is_installed() {
        let workload = Workload::from_text("out = maximum(x/y, sqrt(z))");
        assert_each_weakening_is_noticed(&workload.plan());
        assert_each_weakening_is_noticed(&workload.in_float32().plan());
    }
}

fn assert_each_weakening_is_noticed(plan: &Plan) {
    let kernel = Kernel::compile(plan, Options { procedure: Procedure::Sequential, ..Options::default() }).unwrap();
    let kernel = Assembly::parse(kernel.assembly());
    let (waits, nops) = (kernel.positions_of("s_waitcnt"), kernel.positions_of("s_nop"));
    let mut mutants: Vec<_> = waits.iter().chain(&nops).map(|&position| (position, kernel.without(position))).collect();
    for &position in waits.iter().chain(&nops) {
        let weaker = match (kernel.lines[position].modifier("vmcnt"), kernel.lines[position].text.as_str()) {
            (Some(left), _) => format!("s_waitcnt vmcnt({})", left + 1),
            (_, "s_nop 1") => "s_nop 0".into(),
            _ => continue,
        };
        let mut mutant = kernel.clone();
        mutant.lines[position] = Line::parse(&weaker);
        mutants.push((position, mutant));
    }
    assert!(waits.len() > 4 && nops.len() > 4 && mutants.len() > waits.len() + nops.len() + 4);
    let (positions, mutants): (Vec<_>, Vec<_>) = mutants.into_iter().unzip();
    for (position, amendment) in positions.into_iter().zip(mir::amendments(&mutants)) {
        assert!(amendment.is_some(), "`{}` at {position} was not missed", kernel.lines[position].text);
    }
}
