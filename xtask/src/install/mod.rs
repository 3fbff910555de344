//! Uses the crates as someone without this checkout would.

mod features;
mod origin;
mod packages;
mod wheel;

use anyhow::{Result, ensure};
use cargo_metadata::Package;
use xshell::{Shell, cmd};

use self::origin::Origin;
pub(crate) use self::packages::check_contents;
use crate::workspace;

const COMMAND: &str = "surestep-cli";

pub(crate) fn run(shell: &Shell) -> Result<()> {
    let packages = workspace::published(shell)?;
    // One folder of unoptimized builds, so that each dependency is compiled about once.
    shell.set_var("CARGO_TARGET_DIR", shell.current_dir().join("target/install"));
    shell.set_var("CARGO_INCREMENTAL", "0");
    shell.set_var("CARGO_PROFILE_DEV_OPT_LEVEL", "0");
    shell.set_var("CARGO_PROFILE_DEV_DEBUG", "false");
    check_contents(shell)?;
    features::check(shell, &packages)?;
    for make_origin in [Origin::git, Origin::packages] {
        let scratch = shell.create_temp_dir()?;
        let origin = make_origin(shell, &packages, scratch.path())?;
        let _outside = shell.push_dir(scratch.path());
        for package in &packages {
            if package.name == COMMAND {
                install(shell, &origin, package)
            } else {
                depend_on(shell, &origin, package)
            }?;
        }
        if let Origin::Git(repository) = &origin {
            wheel::check(shell, repository)?;
        }
    }
    Ok(())
}

fn install(shell: &Shell, origin: &Origin, package: &Package) -> Result<()> {
    let (root, source) = (shell.current_dir().join("installed"), origin.install_arguments(package));
    cmd!(shell, "cargo install --quiet --debug --root {root} {source...}").run()?;
    shell.write_file("buffers.csv", "id,lower,upper,size\na,0,1,8\n")?;
    let packed = cmd!(shell, "{root}/bin/surestep pack buffers.csv").read()?;
    ensure!(packed.ends_with("a,0,1,8,0"), "the installed command printed {packed:?}");
    Ok(cmd!(shell, "{root}/bin/surestep run -e 'y = sqrt(x)' x=4").run()?)
}

/// Runs the example that opens the crate's manual, in a project that depends on nothing else.
fn depend_on(shell: &Shell, origin: &Origin, package: &Package) -> Result<()> {
    let (name, dependency) = (&package.name, origin.dependency(package));
    let manual = shell.read_file(package.manifest_path.with_file_name("src/lib.rs"))?;
    let example = opening_example(&manual);
    ensure!(!example.is_empty(), "{name} does not open with an example");
    // An example may be conditional on its crate's features.
    let defaults = package.features.get("default").map_or(&[][..], Vec::as_slice);
    let features = String::from_iter(defaults.iter().map(|feature| format!("{feature} = []\n")));
    let _project = shell.push_dir(shell.create_dir(format!("uses-{name}"))?);
    shell.write_file("src/lib.rs", example)?;
    shell.write_file(
        "Cargo.toml",
        format!(
            "[package]\nname = 'uses-{name}'\nedition = '2024'\n[dependencies]\n{name} = {dependency}\n[features]\n{features}"
        ),
    )?;
    packages::check_dependencies(shell, name)?;
    Ok(cmd!(shell, "cargo test --quiet --doc --all-features").run()?)
}

/// The first code block of a crate's documentation, still as a comment.
fn opening_example(source: &str) -> String {
    const FENCE: &str = "//! ```\n";
    source.split(FENCE).nth(1).map_or_else(String::new, |code| [FENCE, code, FENCE].concat())
}

#[cfg(test)]
mod tests {
    use super::opening_example;

    #[test]
    fn only_the_first_example_is_taken() {
        let source = "//! Title\n//! ```\n//! first();\n//! ```\n//! More\n//! ```\n//! second();\n//! ```\nmod a;\n";
        assert_eq!(opening_example(source), "//! ```\n//! first();\n//! ```\n");
        assert_eq!(opening_example("//! Title\n"), "");
    }
}
