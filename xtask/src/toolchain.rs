//! Cargo for a target that rustup may be unable to add, and what to do without it.

use anyhow::{Result, ensure};
use xshell::{Cmd, Shell, cmd};

/// `cargo SUBCOMMAND`, from the toolchain whose prefix is in the environment `variable`, or else from the usual one.
pub(crate) fn cargo<'a>(shell: &'a Shell, variable: &str, subcommand: &str) -> Cmd<'a> {
    match shell.var(variable) {
        Ok(prefix) => {
            cmd!(shell, "{prefix}/bin/cargo {subcommand} --locked --ignore-rust-version --target-dir target/cross")
                .env("RUSTC", format!("{prefix}/bin/rustc"))
        }
        Err(_) => cmd!(shell, "cargo {subcommand} --locked"),
    }
}

/// Whether the toolchain that [`cargo`] uses has the standard library for a target.
pub(crate) fn has_target(shell: &Shell, variable: &str, target: &str) -> Result<bool> {
    let rustc = shell.var(variable).map_or_else(|_| "rustc".to_owned(), |prefix| format!("{prefix}/bin/rustc"));
    let folder = cmd!(shell, "{rustc} --print target-libdir --target {target}").quiet().read()?;
    Ok(shell.path_exists(folder))
}

/// Says that a check is left out because its tool is missing. In CI that is an error.
pub(crate) fn skip_for_lack_of(shell: &Shell, tool: &str) -> Result<()> {
    ensure!(shell.var_os("CI").is_none(), "{tool} is missing; .ci/run installs it");
    eprintln!("SKIPPED: the checks that need {tool}, which .ci/run installs");
    Ok(())
}
