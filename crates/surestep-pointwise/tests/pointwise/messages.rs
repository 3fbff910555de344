//! What users read when something is wrong.

use insta::assert_snapshot;
use surestep_pointwise::{
    Builder, Nonfinite, Place, Plan, Profile, Program, ProgramErrorKind, Rules, RunError, Signature,
};

use crate::evaluate;

#[test]
fn faults_in_text() {
    #[rustfmt::skip]
    let texts = [
        "", "y = sqr(x)", "y = (a + \n b", "a + b)", "y = 2x", "y = a b", "a\n+ b", "y = ", "f(x) = 1",
        "a if b else c", "np.pie", "λ = hypot(x)", "a $ b", "a \u{2212} b", "import numpy as np", "sin(,)", "sin(x=)",
        "y = a\n  - b", "sin(x]", "y = [x)", "None = 1", "(,)",
    ];
    assert_snapshot!(texts.map(|text| Program::parse(text).unwrap_err().to_string()).join("\n\n"));
}

#[test]
fn faults_in_admission() {
    let x = || Signature::new().input("x");
    let cases = [
        ("y = rate*x", x().scalar("Rate"), Rules::default()),
        ("y = e**x", x(), Rules::default()),
        ("total = x", x().output("totl"), Rules::default()),
        ("y = x", x().scalar("x"), Rules::default()),
        ("y = x & (x > 0)", x(), Rules::default()),
        ("y = x^2", x(), Rules::default()),
        ("y = x > 1 & x < 2", x(), Rules::default()),
        ("y = None", x().output("y"), Rules::default()),
        ("y = sin(None)", x(), Rules::default()),
        ("y = x - x[0]", x(), Rules::default()),
        ("y = x**2 + rsqrt(x)", x(), Profile::Exact.into()),
    ];
    let message = |(text, signature, rules)| {
        Plan::admit(&Program::parse(text).unwrap(), signature, rules).unwrap_err().to_string()
    };
    assert_snapshot!(cases.map(message).join("\n\n"));
}

#[test]
fn faults_in_a_run() {
    let plan =
        Plan::admit(&Program::parse("y = x").unwrap(), Signature::new().input("x").output("y"), Rules::default())
            .unwrap();
    let faults = [
        evaluate("a = x - 1\ny = 1/(1/a)", &[("x", 1.0)], Nonfinite::Refuse).unwrap_err(),
        evaluate("y = 2*x", &[("x", f64::NAN)], Nonfinite::Outputs).unwrap_err(),
        plan.interpret(&mut []).unwrap_err(),
        plan.interpret(&mut [(&[1.0]).into(), (&[1.0]).into()]).unwrap_err(),
        plan.interpret(&mut [(&[1.0]).into(), (&mut [1.0; 2]).into()]).unwrap_err(),
    ];
    assert_snapshot!(faults.map(|fault| fault.to_string()).join("\n\n"));
}

#[test]
fn a_builder_points_to_the_rust_line() {
    let builder = Builder::new();
    let (inverse, line) = (1.0 / builder.read("x"), line!());
    builder.assign("y", inverse + 1.0);
    let plan =
        Plan::admit(&builder.finish().unwrap(), Signature::new().scalar("x").output("y"), Rules::default()).unwrap();
    let Err(RunError::Refused(refusal)) = plan.interpret(&mut [0.0.into(), (&mut [0.0]).into()]) else { panic!() };
    assert!(matches!(refusal.place, Place::Rust(place) if (place.file(), place.line()) == (file!(), line)));
}

#[test]
fn a_builder_refuses_foreign_values() {
    let (mixed, other) = (Builder::new(), Builder::new());
    mixed.assign("y", mixed.read("x") + other.read("x"));
    assert_eq!(mixed.finish().unwrap_err().kind, ProgramErrorKind::ForeignOperand);
}
