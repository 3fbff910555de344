//! From random text and complex programs to results.

use ndarray::{ArrayD, IxDyn};
use proptest::prelude::*;
use surestep_native::Isa;
use surestep_pointwise::arbitrary::{complex_programs, numbers, seeded, texts};
use surestep_pointwise::{Complex64, Interpreter, Nonfinite, Plan, Program, Signature, Slice};
use surestep_runtime::{Array, Runtime, State, StepError};

use crate::bytes_of;

fn array<T: surestep_pointwise::Element>(shape: &[usize], element: impl Fn(usize) -> T) -> Array {
    Array::from_vec((0..shape.iter().product()).map(element).collect(), shape).unwrap()
}

/// The elements of any value, as pairs of parts.
fn parts(state: &State<'_>, name: &str) -> ArrayD<[f64; 2]> {
    let value = state.get(name).unwrap();
    let (storage, bytes) = (value.storage(), bytes_of(value).unwrap());
    let elements = Slice::from_bytes(storage, &bytes);
    let part =
        |element, position| storage.parts().get(position).map_or(0.0, |&part| elements.scalar(element, part).to_f64());
    ArrayD::from_shape_vec(
        value.shape(),
        (0..elements.len()).map(|element| [part(element, 0), part(element, 1)]).collect(),
    )
    .unwrap()
}

/// Debug text tells the zeros apart, and takes all NaNs as one.
fn outcome(runtime: &Runtime, program: &Program, rows: usize) -> Result<String, String> {
    let mut state = State::new();
    state.set("x", array(&[rows, 3], |at| at as f64 * 0.25 - 1.0));
    state.set("y", array(&[3], |at| at as f64 + 0.5));
    state.set("z", array(&[rows, 1], |at| Complex64::new(at as f64, -2.0)));
    state.set("b", array(&[3], |at| at == 1));
    state.set("_1", array(&[1, 1, 3], |at| at as f32));
    state.set("λ", 0.75);
    let name = program.last_assigned();
    let run = runtime.compile(program, &state, &[name]).and_then(|mut step| step.run(&mut state));
    run.map(|()| format!("{:#?}", parts(&state, name))).map_err(|error| error.to_string())
}

fn policies() -> impl Strategy<Value = Nonfinite> {
    prop::sample::select(&[Nonfinite::Refuse, Nonfinite::Outputs, Nonfinite::Allow][..])
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn any_text_gives_the_interpreters_result_or_message(text in texts(), rows in 0..20_usize, policy in policies()) {
        if let Ok(program) = Program::parse(&text) {
            let runtime = Runtime::new().with_rules(policy);
            let expected = outcome(&runtime.clone().with_isa(Isa::Interpreter), &program, rows);
            prop_assert_eq!(outcome(&runtime, &program, rows), expected);
        }
    }

    /// Each input has an axis of its own.
    #[test]
    fn complex_steps_broadcast_and_refuse_as_single_elements_do(
        program in complex_programs(6),
        data in prop::array::uniform32(prop_oneof![12 => -3.0..3.0, 1 => numbers()]),
        policy in policies(),
    ) {
        let mut state = State::new();
        state.set("z", array(&[2, 1, 1], |at| Complex64::new(data[at], data[2 + at])));
        state.set("w", array(&[1, 9, 1], |at| Complex64::new(data[4 + at], data[13 + at])));
        state.set("x", array(&[1, 1, 3], |at| data[22 + at]));

        let mut step = Runtime::new().with_rules(policy).compile(&program, &state, &["y"]).unwrap();
        let is_complex = step.outputs().all(|y| y.storage.is_complex());
        let outputs = if is_complex { &["y.real", "y.imag"][..] } else { &["y"] };
        let inputs = ["z.real", "z.imag", "w.real", "w.imag", "x"].into_iter().fold(Signature::new(), Signature::input);
        let signature = outputs.iter().fold(inputs, |signature, name| signature.output(name));
        let plan = Plan::admit(&program, signature, policy.into()).unwrap();
        let (mut interpreter, mut passes) = (Interpreter::new(&plan), true);
        let expected = ArrayD::from_shape_fn(IxDyn(&[2, 9, 3]), |at| {
            passes &= interpreter.evaluate(|input| data[[at[0], 2 + at[0], 4 + at[1], 13 + at[1], 22 + at[2]][input.parameter]].into());
            [0, 1].map(|part| interpreter.results().nth(part).map_or(0.0, |result| result.1.to_f64()))
        });

        match step.run(&mut state) {
            Ok(()) => {
                prop_assert!(passes, "{}", program);
                let found = parts(&state, "y");
                let found = found.broadcast(expected.shape()).unwrap();
                prop_assert_eq!(format!("{:?}", Vec::from_iter(found)), format!("{:?}", Vec::from_iter(&expected)), "{}", program);
            }
            Err(error) => prop_assert!(!passes && matches!(error, StepError::Refused(_)), "{}{}", program, error),
        }
    }
}

#[test]
fn the_free_functions_parse_as_a_program_does() {
    let text = "y = sum(pi*x)";
    assert_eq!(surestep_runtime::parse(text), Program::parse(text));
    assert_eq!(surestep_runtime::parse_with_inputs(text, ["pi"]), Program::parse("y = sum(`pi`*x)"));
}

#[test]
fn any_string_names_an_input_or_an_output() {
    let (runtime, mut state) = (Runtime::new(), State::new());
    state.set("layer.0.weight", vec![1.0, 2.0]);
    runtime
        .step(&state, |step| step.assign("m²/s", step.read("layer.0.weight") * 2.0))
        .unwrap()
        .run(&mut state)
        .unwrap();
    assert_eq!((state.numbers("m²/s"), state.numbers("m2/s")), (Some(&[2.0, 4.0][..]), None));

    let program = Program::parse("`` = `layer.0.weight` + 1").unwrap();
    runtime.compile(&program, &state, &[""]).unwrap().run(&mut state).unwrap();
    assert_eq!(state.numbers(""), Some(&[2.0, 3.0][..]));
    let refused = runtime.share(&program, ["layer.0.weight", ""]).unwrap().call((&[f64::NAN], &mut [0.0]));
    assert!(refused.unwrap_err().to_string().contains("`layer.0.weight`"));
}
