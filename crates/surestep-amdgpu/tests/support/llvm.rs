//! Debian's LLVM 19 as an outside judge.

use std::io::{Seek, Write};
use std::process::Command;

pub(crate) const LLC: &[&str] = &["llc-19", "-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx942", "-O3"];
const OPT: &[&str] = &["opt-19", "-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx942", "-O3", "-S"];

/// Whether to go on with a test that needs the tools.
pub(crate) fn is_installed() -> bool {
    let missing =
        ["llc-19", "ld.lld-19"].into_iter().find(|tool| Command::new(tool).arg("--version").output().is_err());
    if let Some(tool) = missing {
        assert!(std::env::var_os("CI").is_none(), "{tool} is missing");
        eprintln!("skipped, since {tool} is missing: install llvm-19 and lld-19");
    }
    missing.is_none()
}

/// Runs a tool from standard input to standard output. A warning counts as a failure.
pub(crate) fn run(command: &[&str], input: impl AsRef<[u8]>) -> Vec<u8> {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(input.as_ref()).and_then(|()| file.rewind()).unwrap();
    let output = Command::new(command[0]).args(&command[1..]).stdin(file).output().unwrap();
    assert!(
        output.status.success() && output.stderr.is_empty(),
        "{}: {}",
        command[0],
        String::from_utf8_lossy(&output.stderr)
    );
    output.stdout
}

pub(crate) fn text(command: &[&str], input: impl AsRef<[u8]>) -> String {
    String::from_utf8(run(command, input)).unwrap()
}

/// Assembles and links a code object.
pub(crate) fn link(assembly: &str) -> Vec<u8> {
    let object = run(&["llvm-mc-19", "-triple=amdgcn-amd-amdhsa", "-mcpu=gfx942", "-filetype=obj"], assembly);
    run(&["ld.lld-19", "-shared", "/dev/stdin", "-o", "-"], object)
}

pub(crate) fn optimize(ir: &str) -> String {
    text(OPT, ir)
}

pub(crate) fn compile(ir: &str) -> String {
    text(LLC, optimize(ir))
}

/// The number after `label`, in a tool's output.
pub(crate) fn figure(output: &str, label: &str) -> u32 {
    output.split_once(label).and_then(|(_, rest)| rest.split_whitespace().next()?.parse().ok()).expect(label)
}
