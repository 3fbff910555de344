//! The Python package: its wheel, its tests and its benchmark.

use std::path::{Path, PathBuf};

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::python;

pub(crate) const FOLDER: &str = "crates/surestep-python";

/// Builds the wheel, installs it in a new environment, and checks its types and runs its tests there.
pub(crate) fn check(shell: &Shell, pytest_arguments: &[String]) -> Result<()> {
    let python = new_environment(shell, &shell.current_dir().join("target/wheel/environment"))?;
    install(shell, &python, "dev")?;
    let _package = shell.push_dir(FOLDER);
    cmd!(shell, "{python} -m mypy").run()?;
    cmd!(shell, "{python} -m mypy.stubtest surestep._native").run()?;
    Ok(cmd!(shell, "{python} -m pytest --quiet {pytest_arguments...}").run()?)
}

pub(crate) fn bench(shell: &Shell, arguments: &[String]) -> Result<()> {
    let python = python::environment(shell)?;
    install(shell, &python, "release")?;
    let _package = shell.push_dir(FOLDER);
    Ok(cmd!(shell, "{python} -m benches {arguments...}").run()?)
}

/// The interpreter of an empty virtual environment.
pub(crate) fn new_environment(shell: &Shell, folder: &Path) -> Result<PathBuf> {
    cmd!(shell, "python3 -m venv --clear {folder}").run()?;
    Ok(folder.join("bin/python"))
}

/// Installs what the tests need, and a wheel built with the Cargo `profile`.
fn install(shell: &Shell, python: &Path, profile: &str) -> Result<()> {
    let pip = || cmd!(shell, "{python} -m pip install --quiet --disable-pip-version-check --no-compile");
    pip().arg("--requirement").arg(format!("{FOLDER}/tests/requirements.txt")).run()?;
    let wheels = shell.create_temp_dir()?;
    let wheels = wheels.path();
    let maturin = python.with_file_name("maturin");
    cmd!(shell, "{maturin} build --locked --profile {profile} --manifest-path {FOLDER}/Cargo.toml --out {wheels}")
        .run()?;
    Ok(pip().args(["--force-reinstall", "--no-deps"]).args(shell.read_dir(wheels)?).run()?)
}
