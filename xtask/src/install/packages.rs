//! What each package holds, and what it brings with it.

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use crate::workspace;

const REQUIRED_FILES: [&str; 3] = ["LICENSE-APACHE", "LICENSE-MIT", "README.md"];

/// What the command, the tests and the benchmarks use, and a library's user should not have to compile.
const NOT_FOR_LIBRARIES: [&str; 12] = [
    "anyhow",
    "clap",
    "criterion",
    "csv",
    "indicatif",
    "insta",
    "ndarray",
    "npyz",
    "plotters",
    "proptest",
    "rayon",
    "serde_json",
];

pub(crate) fn check_contents(shell: &Shell) -> Result<()> {
    for package in workspace::published(shell)? {
        let name = package.name.as_str();
        let files = cmd!(shell, "cargo package --quiet --allow-dirty --list --package {name}").read()?;
        for required in REQUIRED_FILES {
            ensure!(files.lines().any(|file| file == required), "the package of {name} lacks {required}");
        }
    }
    Ok(())
}

/// Checks the project in the current folder, which depends only on the library `name`.
pub(super) fn check_dependencies(shell: &Shell, name: &str) -> Result<()> {
    let tree = cmd!(shell, "cargo tree --quiet --edges no-dev --prefix none").read()?;
    for dependency in tree.lines().filter_map(|line| line.split(' ').next()) {
        ensure!(!NOT_FOR_LIBRARIES.contains(&dependency), "{name} pulls in {dependency}");
    }
    Ok(())
}
