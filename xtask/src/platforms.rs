//! Checks the build for systems on which no test runs. Nothing is linked, so only their standard libraries are needed.

use anyhow::{Context, Result};
use xshell::Shell;

use crate::toolchain;

/// Each target, and the package to check there with all that it depends on. WebAssembly stands for every CPU that has
/// only the interpreter.
const TARGETS: [(&str, &str); 3] = [
    ("aarch64-apple-darwin", "surestep-cli"),
    ("x86_64-pc-windows-msvc", "surestep-cli"),
    ("wasm32-unknown-unknown", "surestep"),
];
/// The prefix of a Rust toolchain that has these targets, for machines where rustup cannot add them.
const TOOLCHAIN: &str = "SURESTEP_PLATFORMS_TOOLCHAIN";

pub(crate) fn check(shell: &Shell) -> Result<()> {
    for (target, package) in TARGETS {
        if !toolchain::has_target(shell, TOOLCHAIN, target)? {
            toolchain::skip_for_lack_of(shell, &format!("the target {target}"))?;
            continue;
        }
        toolchain::cargo(shell, TOOLCHAIN, "check")
            .args(["--target", target, "--package", package])
            .env("RUSTFLAGS", "-D warnings")
            // Some dependencies compile a little C for the target, which a check never uses.
            .env("TARGET_CC", "true")
            .env("TARGET_AR", shell.current_dir().join("xtask/empty-archive.sh"))
            .run()
            .with_context(|| format!("the build for {target} fails"))?;
    }
    Ok(())
}
