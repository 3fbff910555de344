//! Development tasks, run as `cargo xtask TASK`.

#![forbid(unsafe_code)]

mod ci;
mod layers;

use anyhow::Result;
use clap::Parser;
use xshell::Shell;

/// Development tasks for the Surestep workspace.
#[derive(Parser)]
enum Task {
    /// Run every check that a change must pass.
    Ci,
    /// Check crate dependencies against the layer table.
    Layers,
}

fn main() -> Result<()> {
    let shell = Shell::new()?;
    shell.change_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/.."));
    match Task::parse() {
        Task::Ci => ci::run(&shell),
        Task::Layers => layers::check(&shell),
    }
}
