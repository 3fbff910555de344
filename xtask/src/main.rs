//! Development tasks, run as `cargo xtask TASK`.

#![forbid(unsafe_code)]

mod bench;
mod ci;
mod layers;

use anyhow::Result;
use clap::Parser;
use xshell::Shell;

/// Development tasks for the Surestep workspace.
#[derive(Parser)]
enum Task {
    /// Time a part of Surestep beside its peers.
    #[command(subcommand)]
    Bench(bench::Benchmark),
    /// Run every check that a change must pass.
    Ci,
    /// Check crate dependencies against the layer table.
    Layers,
}

fn main() -> Result<()> {
    let shell = Shell::new()?;
    shell.change_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/.."));
    match Task::parse() {
        Task::Bench(benchmark) => bench::run(&shell, benchmark),
        Task::Ci => ci::run(&shell),
        Task::Layers => layers::check(&shell),
    }
}
