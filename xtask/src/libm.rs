//! Checks that no library computes with the C library, whose results differ between systems.

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::workspace;

/// The methods that `clippy.toml` lists, and `%`, which is `fmod` for floats.
const LINTS: [&str; 2] = ["-Dclippy::disallowed_methods", "-Dclippy::modulo_arithmetic"];

pub(crate) fn check(shell: &Shell) -> Result<()> {
    let packages = workspace::shipped(shell)?;
    let libraries =
        packages.iter().filter(|package| package.targets.iter().any(|target| target.is_lib() || target.is_cdylib()));
    let libraries = libraries.map(|package| format!("--package={}", package.name));
    Ok(cmd!(shell, "cargo clippy --locked --lib {libraries...} -- {LINTS...}").run()?)
}
