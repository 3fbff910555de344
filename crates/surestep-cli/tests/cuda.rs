//! `surestep emit --target ptx`, and `--device` where there is no such device. The kernels themselves are proved in
//! `surestep-runtime`, and `cargo xtask gpu` runs the command on hardware.

use assert_cmd::assert::Assert;
use assert_cmd::cargo::cargo_bin_cmd;

fn emit(target: &str, text: &str, options: &[&str]) -> Assert {
    cargo_bin_cmd!("surestep").args(["emit", "--target", target, "-e", text]).args(options).assert()
}

fn ptx(text: &str, options: &[&str]) -> String {
    String::from_utf8_lossy(&emit("ptx", text, options).success().get_output().stdout).into()
}

fn complaint(outcome: Assert, status: i32) -> String {
    String::from_utf8_lossy(&outcome.code(status).stdout("").get_output().stderr).into()
}

#[test]
fn the_file_tells_what_each_kernel_takes() {
    let file = ptx("λ = rate*x", &["--scalar", "rate"]);
    let comments =
        ["Input 1 is x: float64 [1048576]", "Output 0 is \\u{3bb}: float64", "the bits of input 0", "blocks of"];
    assert!(comments.iter().all(|comment| file.contains(comment)), "{file}");
    // PTX is ASCII, comments included.
    assert!(file.is_ascii() && file.contains("mul.rn.f64"));
}

#[test]
fn whole_steps_take_the_shapes_and_types_that_are_given() {
    let file = ptx("y = tanh(x @ w).sum(axis=1)", &["--shape", "x=64,300", "--shape", "300,20", "--type", "float32"]);
    assert!(file.contains("Output 0 is y: float32 [64]") && file.contains("fma.rn.f32"));
    assert_eq!(file.matches(".entry").count(), 2);
}

#[test]
fn bad_shapes_are_named() {
    assert!(complaint(emit("ptx", "x + y", &["--shape", "x=3", "--shape", "4"]), 2).contains("broadcast"));
    assert!(complaint(emit("ptx", "x", &["--shape", "3x4"]), 2).contains("such as 4096,2048"));
    assert!(complaint(emit("ptx", "x", &["--shape", "z=3"]), 2).contains("`z`"));
    assert!(complaint(emit("avx2", "x", &["--shape", "3"]), 2).contains("only for ptx"));
    assert!(complaint(emit("ptx", "x + 1", &["--shape", "1000000000000000"]), 1).contains("too large for a GPU"));
    assert!(!complaint(emit("ptx", "x + 1", &["--shape", "9999999999,9999999999"]), 2).contains("panicked"));
}

#[test]
fn a_device_that_is_not_there_is_bad_usage_and_nothing_runs() {
    let folder = tempfile::tempdir().unwrap();
    let run = |device| {
        cargo_bin_cmd!("surestep").current_dir(&folder).args(["run", "-e", "y = 2", "--out=y=y.npy", device]).assert()
    };
    assert!(complaint(run("--device=cuda:999"), 2).contains("CUDA"));
    assert!(complaint(run("--device=tpu"), 2).contains("cpu, cuda and cuda:N"));
    assert!(!folder.path().join("y.npy").exists());
    run("--device=cpu").success();
}
