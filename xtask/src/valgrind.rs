//! The tests of the crates that have unsafe code, under memcheck.

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

/// Kernels are generated code, which valgrind must translate again when a page is reused. Workers poll, and without
/// fair scheduling one of them could keep valgrind's single lock.
const RUNNER: &str = "target.'cfg(all())'.runner = \
                      'valgrind --quiet --error-exitcode=1 --smc-check=all-non-file --fair-sched=yes'";

/// Valgrind has no AVX-512, so on x86-64 the kernels that run are those for AVX2.
pub(crate) fn run(shell: &Shell) -> Result<()> {
    cmd!(shell, "valgrind --version").read().context("valgrind is missing; Debian has it under that name")?;
    let packages = ["--package", "surestep-cpu", "--package", "surestep-native"];
    // The first run no kernel. The second looks for writable code pages, and would find valgrind's own. Valgrind
    // needs executable memory itself, keeps only the rounding of a floating-point mode, and cannot follow the stacks
    // that `loom` switches.
    let skipped = [
        "assembly::",
        "kernels_leave_nothing_behind",
        "interpreter_takes_over",
        "float_mode::",
        "default_mode",
        "model_of",
    ];
    let skipped = skipped.into_iter().flat_map(|name| ["--skip", name]);
    let tests = cmd!(shell, "cargo test --locked --no-fail-fast --config {RUNNER} {packages...} --tests");
    tests.arg("--").args(skipped).env("PROPTEST_CASES", "2").run()?;

    // The runtime's unsafe code reads `ndarray` views and runs schedules.
    let steps = || cmd!(shell, "cargo test --locked --config {RUNNER} --package surestep-runtime --test steps --");
    steps().arg("stored::ndarray").run()?;
    // These reach kernels on several threads, windows on sources and sinks, every stored type, and foreign calls. All
    // memory of a schedule starts as zeros, so only addresses can be wrong. The check for undefined values is off,
    // since it takes the optimizer's early loads from an empty `Option` in the safe planner for faults.
    let chosen = ["random::small", "random::steps_of_many_tiles", "random::the_figure", "stored::", "scenarios::"];
    let steps = steps().args(chosen).args(["--skip", "on_a_gpu"]);
    Ok(steps.env("PROPTEST_CASES", "25").env("VALGRIND_OPTS", "--undef-value-errors=no").run()?)
}
