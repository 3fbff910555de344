//! Types, shapes, values, errors and verdicts, compared with NumPy's.
//!
//! Each test starts a Python script from this folder, which makes seeded cases and judges the answers. It has Surestep
//! run them through [`serve`]. `SURESTEP_PYTHON` names the interpreter, `SURESTEP_SEED` gives other cases,
//! `SURESTEP_CASES` sets the number of random programs, and `SURESTEP_ONLY` keeps the programs that contain its text.

mod serve;

use std::env;
use std::io::{BufReader, BufWriter};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

const FOLDER: &str = env!("CARGO_MANIFEST_DIR");

/// An interpreter with the packages that the scripts need. Without one the test is skipped, except in CI.
fn python() -> Option<PathBuf> {
    let installed = Path::new(FOLDER).join("../../target/python/bin/python");
    let python = env::var_os("SURESTEP_PYTHON").map_or(installed, PathBuf::from);
    let probe = Command::new(&python).args(["-c", "import ml_dtypes, numpy; numpy.concat"]).output();
    if probe.is_ok_and(|output| output.status.success()) {
        return Some(python);
    }
    let reason = format!("{} does not have NumPy 2 and ml_dtypes; `cargo xtask ci` installs it", python.display());
    assert!(env::var_os("CI").is_none(), "{reason}");
    eprintln!("skipped, since {reason}");
    None
}

fn check(script: &str) {
    let Some(python) = python() else { return };
    let mut command = Command::new(python);
    command.args(["-B", script, env!("CARGO_BIN_EXE_surestep")]).current_dir(Path::new(FOLDER).join("tests/numpy"));
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    serve::serve(BufReader::new(child.stdout.take().unwrap()), BufWriter::new(child.stdin.take().unwrap()));
    assert!(child.wait().unwrap().success(), "{script} found differences from NumPy, and printed them above");
}

#[test]
fn functions_of_one_argument_and_casts_on_every_type() {
    check("unary.py");
}

#[test]
fn functions_of_several_arguments_on_every_pair_of_types() {
    check("pairs.py");
}

#[test]
fn literals_and_plain_numbers_beside_every_type() {
    check("weak.py");
}

#[test]
fn every_spelling_of_the_array_operations() {
    check("spellings.py");
}

#[test]
fn making_and_joining_with_random_options() {
    check("making.py");
}

#[test]
fn programs_as_people_write_them() {
    check("programs.py");
}

#[test]
fn random_programs_with_nans() {
    check("random_programs.py");
}

#[test]
fn random_loops_over_names_that_alias() {
    check("aliasing.py");
}

#[test]
fn files_pass_to_and_from_numpy() {
    check("file_formats.py");
}
