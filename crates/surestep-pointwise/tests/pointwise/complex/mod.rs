//! Complex numbers.

mod language;
mod random;
mod values;
mod verdicts;

use surestep_pointwise::ir::{Given, Interface, Storage, Wanted};
use surestep_pointwise::{AdmissionError, Argument, Complex64, Nonfinite, Plan, Program, Rules, RunError, Signature};

fn c(re: f64, im: f64) -> Complex64 {
    Complex64::new(re, im)
}

/// `z` and `w` are complex, and `x` is real. A real result comes out twice.
fn admit(program: &Program, rules: Rules) -> Result<Plan, AdmissionError> {
    let inputs = ["z.real", "z.imag", "w.real", "w.imag", "x"].into_iter().fold(Signature::new(), Signature::scalar);
    let name = program.last_assigned();
    let given = [("z", Storage::Complex128), ("w", Storage::Complex128), ("x", Storage::F64)];
    let given = given.map(|(name, storage)| Given {
        name,
        storage,
        shape: &[],
        is_row_major: true,
        is_weak: true,
        value: None,
    });
    let interface = Interface { inputs: &given, outputs: &[Wanted { name, storage: None }], adds_changed: false };
    let is_complex = program.elaborate(&interface, rules)?.outputs[0].storage.is_complex();
    let suffixes = if is_complex { [".real", ".imag"] } else { [""; 2] };
    let signature = suffixes.iter().fold(inputs, |signature, suffix| signature.output(&format!("{name}{suffix}")));
    Plan::admit(program, signature, rules)
}

/// `x` is the real part of `w`.
fn run(plan: &Plan, z: Complex64, w: Complex64) -> Result<Complex64, RunError> {
    let (mut re, mut im) = ([0.0], [0.0]);
    let inputs = [z.re, z.im, w.re, w.im, w.re].map(Argument::from);
    plan.interpret(&mut inputs.into_iter().chain([(&mut re).into(), (&mut im).into()]).collect::<Vec<_>>())?;
    Ok(c(re[0], im[0]))
}

fn evaluate(text: &str, z: Complex64, w: Complex64, policy: Nonfinite) -> Result<Complex64, RunError> {
    run(&admit(&Program::parse(text).unwrap(), policy.into()).unwrap(), z, w)
}

/// A finite result must also pass the strictest policy, if the inputs are finite.
#[track_caller]
fn check(text: &str, z: Complex64, w: Complex64, expected: Complex64) {
    let is_finite = [z, w, expected].iter().all(|value| value.is_finite());
    let found = evaluate(text, z, w, if is_finite { Nonfinite::Refuse } else { Nonfinite::Allow }).unwrap();
    let same = crate::same(found.re, expected.re) && crate::same(found.im, expected.im);
    assert!(same, "{text} on {z:?} and {w:?} gave {found:?}, not {expected:?}");
}
