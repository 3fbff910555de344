//! Each library with no feature, and with each feature alone.

use anyhow::Result;
use cargo_metadata::{Package, Target};
use xshell::{Shell, cmd};

/// Also fails on a dependency that the chosen feature does not use.
pub(super) fn check(shell: &Shell, packages: &[Package]) -> Result<()> {
    for package in packages.iter().filter(|package| package.targets.iter().any(Target::is_lib)) {
        let name = package.name.as_str();
        for feature in [""].into_iter().chain(package.features.keys().map(String::as_str)) {
            let selection = ["--package", name, "--no-default-features", "--features", feature];
            let lints = ["-D", "warnings", "-D", "unused_crate_dependencies"];
            cmd!(shell, "cargo rustc --quiet --locked --lib --profile check {selection...} -- {lints...}").run()?;
        }
    }
    Ok(())
}
