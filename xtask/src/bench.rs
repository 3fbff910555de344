//! Benchmarks against peers that the workspace does not depend on.

use anyhow::Result;
use clap::Subcommand;
use xshell::{Shell, cmd};

#[derive(Subcommand)]
pub(crate) enum Benchmark {
    /// Time matching against cached plans beside burn-fusion. The first run compiles burn, which takes minutes.
    Fusion,
    /// Time steps with reductions and broadcasting beside ndarray and JAX.
    Steps,
    /// Time the workloads beside NumPy, numexpr, Numba, JAX and gcc, and write the table and chart in docs/performance.
    Peers {
        /// Passed on to xtask/python/compare.py. With any, the docs are left alone.
        #[arg(allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
}

pub(crate) fn run(shell: &Shell, benchmark: Benchmark) -> Result<()> {
    match benchmark {
        Benchmark::Fusion => cmd!(shell, "cargo run --release --manifest-path benches/burn/Cargo.toml").run()?,
        Benchmark::Steps => {
            let python = crate::python::environment(shell)?;
            cmd!(shell, "cargo bench --package surestep-runtime --bench peers").run()?;
            cmd!(shell, "cargo build --release --package surestep-cli").run()?;
            cmd!(shell, "{python} xtask/python/steps.py target/release/surestep").run()?;
        }
        Benchmark::Peers { arguments } => {
            let python = crate::python::environment(shell)?;
            cmd!(shell, "cargo build --release --package surestep-cli").run()?;
            let docs = if arguments.is_empty() { &["--docs", "docs/performance"][..] } else { &[] };
            cmd!(shell, "{python} xtask/python/compare.py target/release/surestep {docs...} {arguments...}").run()?;
        }
    }
    Ok(())
}
