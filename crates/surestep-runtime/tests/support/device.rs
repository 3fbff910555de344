//! The GPU that tests run on: the simulator, or real hardware if `SURESTEP_TEST_DEVICE` is `cuda`.

#![allow(dead_code, reason = "each test binary uses a part")]

use std::process::{Command, Stdio};
use std::{env, io::Write};

use surestep_cuda::simulator::Simulator;
use surestep_runtime::device::{Device, cuda};
use surestep_runtime::{Runtime, Value};

pub(crate) fn is_hardware() -> bool {
    env::var("SURESTEP_TEST_DEVICE").is_ok_and(|device| device == "cuda")
}

/// With `assembles`, the simulator also has `ptxas` assemble each module that it loads.
pub(crate) fn gpu(assembles: bool) -> cuda::Device {
    if is_hardware() {
        return cuda::Device::open(0).unwrap();
    }
    let Some(ptxas) = assembles.then(ptxas).flatten() else { return Simulator::new().open() };
    let assemble_both = move |ptx: &str| {
        ["sm_80", "sm_90"].into_iter().for_each(|architecture| assemble(&ptxas, architecture, ptx));
        ptx.to_owned()
    };
    Simulator::new().with_rewrite(assemble_both).open()
}

pub(crate) fn device(assembles: bool) -> Device {
    Device::new(gpu(assembles), u64::MAX).unwrap()
}

/// A copy on the host, if the value is on a device.
pub(crate) fn downloaded(value: &Value<'_>) -> Option<Value<'static>> {
    value.device_array().map(|array| Runtime::new().download(array).unwrap().into())
}

fn ptxas() -> Option<String> {
    let ptxas = env::var("PTXAS").unwrap_or("ptxas".to_owned());
    if Command::new(&ptxas).arg("--version").output().is_ok() {
        return Some(ptxas);
    }
    assert!(env::var_os("CI").is_none(), "{ptxas} is missing");
    eprintln!("nothing is assembled, since {ptxas} is missing: `cargo xtask ci` installs it, and sets PTXAS");
    None
}

/// A warning counts as a failure.
fn assemble(ptxas: &str, architecture: &str, ptx: &str) {
    let mut command = Command::new(ptxas);
    command.args([
        "--gpu-name",
        architecture,
        "--opt-level=0",
        "--warning-as-error",
        "--output-file=/dev/null",
        "/dev/stdin",
    ]);
    let mut child = command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(ptx.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "ptxas for {architecture}: {}", String::from_utf8_lossy(&output.stderr));
}
