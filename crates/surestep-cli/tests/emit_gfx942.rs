//! `surestep emit --target gfx942`. The kernels themselves are proved in `surestep-amdgpu`.

use assert_cmd::assert::Assert;
use assert_cmd::cargo::cargo_bin_cmd;

fn emit(text: &str, options: &[&str]) -> Assert {
    cargo_bin_cmd!("surestep").args(["emit", "--target", "gfx942", "-e", text]).args(options).assert()
}

fn assembly(text: &str, options: &[&str]) -> String {
    String::from_utf8_lossy(&emit(text, options).success().get_output().stdout).into()
}

fn complaint(text: &str, options: &[&str], status: i32) -> String {
    String::from_utf8_lossy(&emit(text, options).code(status).stdout("").get_output().stderr).into()
}

#[test]
fn the_file_gives_the_launch_geometry_and_names_every_argument() {
    let file = assembly("p = p - rate*λ; big = p > 1", &["--scalar", "rate", "--out", "p", "--out", "big"]);
    assert!(file.starts_with("; Launch geometry: workgroups of 256"));
    let names: Vec<_> = file.lines().filter_map(|line| line.trim().strip_prefix("- .name: ")).collect();
    assert_eq!(names, ["surestep", "in.p", "scalar.rate", "\"in.λ\"", "out.p", "out.big", "count", "status"]);
    assert!(file.contains("global_store_byte"));
}

#[test]
fn float32_is_computed_as_such_and_an_integer_array_is_refused() {
    let file = assembly("sqrt(x)/a", &["--type", "float32", "--scalar", "a"]);
    assert!(file.contains("v_sqrt_f32") && file.contains("v_div_fixup_f32") && file.contains("global_store_dword "));
    assert!(complaint("x*0.5", &["--type", "x=int32"], 1).contains("`x` is int32"));
}

#[test]
fn the_procedure_and_the_seed_decide_the_order() {
    let under = |procedure, seed| assembly("exp(x)/y", &["--procedure", procedure, "--seed", seed]);
    assert_eq!(under("priority", "1"), assembly("exp(x)/y", &[]));
    assert_eq!(under("random", "1"), under("random", "1"));
    let mut others = vec![under("random", "2")];
    others.extend(["sequential", "round-robin", "priority", "cooperative"].map(|procedure| under(procedure, "1")));
    assert!(!others.contains(&under("random", "1")));
    assert!(complaint("x", &["--procedure", "fastest"], 2).contains("round-robin"));
}

#[test]
fn only_a_policy_that_can_refuse_raises_the_status() {
    let raises = |policy| assembly("x/y", &["--nonfinite", policy]).contains(".Lrefuse");
    assert_eq!(["refuse", "outputs", "allow"].map(raises), [true, true, false]);
}

#[test]
fn a_program_that_does_not_fit_the_registers_is_refused() {
    let values: String = (0..200).map(|index| format!("a{index} = x + {index}\n")).collect();
    let uses: String = (0..200).map(|index| format!("*a{index}")).collect();
    let message = complaint(&format!("{values}y = x{uses}"), &[], 1);
    assert!(message.starts_with("refused: the program needs") && message.contains("vector registers"), "{message}");
}

#[test]
fn a_name_cannot_add_a_line_to_any_assembly() {
    let program = "y = 2*`x\\u{a}ret\\u{d}ret \"*/;`";
    for target in ["gfx942", "ptx", "avx2", "neon"] {
        let lines = |text| {
            let done = cargo_bin_cmd!("surestep").args(["emit", "--target", target, "-e", text]).assert().success();
            done.get_output().stdout.split(|byte| matches!(byte, b'\n' | b'\r')).count()
        };
        assert_eq!(lines(program), lines("y = 2*x"), "{target}");
    }
}
