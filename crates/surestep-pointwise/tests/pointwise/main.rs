//! The language, through the reference interpreter.

mod complex;
mod exact;
mod float_mode;
mod folds;
mod fuzz;
mod limits;
mod messages;
mod narrow;
mod regions;
mod round_trips;
mod text;
mod types;
mod verdicts;

use surestep_pointwise::{Argument, Nonfinite, Plan, Program, RunError, Signature};

/// The last assignment of `text` for one element.
fn evaluate(text: &str, inputs: &[(&str, f64)], policy: Nonfinite) -> Result<f64, RunError> {
    let program = Program::parse_with_inputs(text, inputs.iter().map(|input| input.0)).unwrap();
    let signature = inputs.iter().fold(Signature::new(), |signature, (name, _)| signature.input(name));
    let plan = Plan::admit(&program, signature.output(program.last_assigned()), policy.into()).unwrap();
    let mut result = [0.0];
    let arguments = inputs.iter().map(|(_, value)| std::slice::from_ref(value).into());
    plan.interpret(&mut arguments.chain([Argument::from(&mut result)]).collect::<Vec<_>>())?;
    Ok(result[0])
}

fn same(a: f64, b: f64) -> bool {
    a.to_bits() == b.to_bits() || a.is_nan() && b.is_nan()
}

#[track_caller]
fn check(text: &str, inputs: &[(&str, f64)], expected: f64) {
    let found = evaluate(text, inputs, Nonfinite::Allow).unwrap();
    assert!(same(found, expected), "{text} on {inputs:?} gave {found:?}, not {expected:?}");
}
