//! The helper scripts, and the environment that they run in.

use std::path::PathBuf;

use anyhow::Result;
use xshell::{Shell, cmd};

const COEFFICIENTS: &str = "crates/surestep-ir/src/math/coefficients.rs";

/// The interpreter of a virtual environment under `target`, with the scripts' requirements installed.
pub(crate) fn environment(shell: &Shell) -> Result<PathBuf> {
    install(shell, "target/python", "xtask/python/requirements.txt")
}

/// The same with the strongest peers, which take some gigabytes and need an older NumPy. Later commands of the shell find
/// Intel's vector math there.
pub(crate) fn peer_environment(shell: &Shell) -> Result<PathBuf> {
    let python = install(shell, "target/peers", "xtask/python/peer-requirements.txt")?;
    shell.set_var("LD_LIBRARY_PATH", shell.current_dir().join("target/peers/lib"));
    Ok(python)
}

fn install(shell: &Shell, folder: &str, requirements: &str) -> Result<PathBuf> {
    let folder = shell.current_dir().join(folder);
    let python = folder.join("bin/python");
    if !python.exists() {
        cmd!(shell, "python3 -m venv {folder}").run()?;
    }
    cmd!(shell, "{python} -m pip install --quiet --disable-pip-version-check -r {requirements}").run()?;
    Ok(python)
}

/// Lints and type-checks every script, and checks that the committed constants are what the generator derives.
pub(crate) fn check(shell: &Shell) -> Result<()> {
    let python = environment(shell)?;
    cmd!(shell, "{python} -m ruff check").run()?;
    cmd!(shell, "{python} -m ruff format --check").run()?;
    cmd!(shell, "{python} -m mypy xtask/python").run()?;
    // The Python package has its types checked with its wheel.
    cmd!(shell, "{python} -m mypy crates --exclude surestep-python").run()?;
    anyhow::ensure!(derive(shell)? == shell.read_file(COEFFICIENTS)?, "run `cargo xtask coefficients`");
    Ok(())
}

pub(crate) fn write_coefficients(shell: &Shell) -> Result<()> {
    Ok(shell.write_file(COEFFICIENTS, derive(shell)?)?)
}

fn derive(shell: &Shell) -> Result<String> {
    let python = environment(shell)?;
    let source = cmd!(shell, "{python} xtask/python/coefficients.py").read()?;
    Ok(cmd!(shell, "rustfmt --edition 2024").stdin(source).read()? + "\n")
}
