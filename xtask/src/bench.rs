//! Benchmarks against peers that the workspace does not depend on.

use anyhow::Result;
use clap::Subcommand;
use xshell::{Shell, cmd};

#[derive(Subcommand)]
pub(crate) enum Benchmark {
    /// Time matching against cached plans beside burn-fusion. The first run compiles burn, which takes minutes.
    Fusion,
}

pub(crate) fn run(shell: &Shell, benchmark: Benchmark) -> Result<()> {
    match benchmark {
        Benchmark::Fusion => cmd!(shell, "cargo run --release --manifest-path benches/burn/Cargo.toml").run()?,
    }
    Ok(())
}
