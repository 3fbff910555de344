//! Faults that users of similar tools have met, and the ways that a step can fail.

use ndarray::{Array2, s};
use surestep_native::Isa;
use surestep_pointwise::{Nonfinite, Origin};
use surestep_runtime::{Foreign, Lazy, Program, Runtime, State, StepError, View};

use crate::{compile, filled, on_threads};

/// `x` is `[[0, 1, 2], [3, 4, 5]]`.
fn example() -> State<'static> {
    let mut state = State::new();
    state.set("x", filled(&[2, 3], |index| index));
    state.set("empty", filled(&[0, 3], |index| index));
    state.set("ones", filled(&[2, 1], |_| 1.0));
    state.set("a", 10.0);
    state.set("b", 100.0);
    state
}

fn evaluate(text: &str) -> Result<Vec<f64>, StepError> {
    let mut state = example();
    compile(&Runtime::new(), &format!("{text}\ny = 1.0*y"), &state, &["y"]).run(&mut state)?;
    Ok(state.numbers("y").unwrap().to_vec())
}

#[test]
fn cases_that_have_caught_other_tools() {
    let cases: [(&str, &[f64]); 15] = [
        ("y = transpose(x + 1)*2 + transpose(x)", &[2.0, 11.0, 5.0, 14.0, 8.0, 17.0]),
        ("y = sum(x*a, axis=1)*b + a", &[3010.0, 12010.0]),
        ("y = sum(x, axis=1, keepdims=True) + 1", &[4.0, 13.0]),
        ("r = sum(x, axis=0); y = r + sum(r)", &[18.0, 20.0, 22.0]),
        ("u = x + 1; v = flip(u)*2; w = flip(v) + 1; y = max(flip(w) - u, axis=0)", &[12.0, 9.0, 6.0]),
        ("y = sum(empty, axis=0) + prod(empty) + all(empty) + any(empty)", &[2.0; 3]),
        ("y = mean(expand_dims(x, (-2, 0))*ones, axis=(-1, 0, 1))", &[2.5; 2]),
        ("y = sum(x, axis=None) + sum(max(x, axis=()), axis=(0, 1))", &[30.0]),
        ("y = transpose(expand_dims(flip(x, (0, 1)), 0), (2, 0, 1))", &[5.0, 2.0, 4.0, 1.0, 3.0, 0.0]),
        ("y = sum(expand_dims(empty, 1), axis=[0, 2])", &[0.0]),
        ("y = copysign(1, sum(-0.0*x, axis=0)) + copysign(1, mean(-0.0*x))", &[2.0; 3]),
        ("y = 1*(max(x > 3, axis=0) & ~min(x > 1, axis=0))", &[0.0, 1.0, 0.0]),
        ("y = sum(empty + 1, axis=1)", &[]),
        ("r = sum(1/x, axis=1); y = where(isfinite(r), 1, 2)", &[2.0, 1.0]),
        ("y = where(any(1/x > 0.9), a, b)", &[10.0]),
    ];
    for (text, expected) in cases {
        assert_eq!(evaluate(text).unwrap(), expected, "{text}");
    }
}

#[test]
fn subscripts_mean_what_they_do_in_numpy() {
    let cases: [(&str, &[f64]); 8] = [
        ("x[:, 1:] - x[:, :-1]", &[1.0; 4]),
        ("x[-1, ::-2]", &[5.0, 3.0]),
        ("-x[1][0]**2", &[-9.0]),
        ("(x + 1).T[..., 0]", &[1.0, 2.0, 3.0]),
        ("x[:, None, 0]*x[np.newaxis, 1, :2,]", &[0.0, 0.0, 9.0, 12.0]),
        ("x[0, 99:0:-1] + x[1, -99:2]", &[5.0, 5.0]),
        ("x[0, 2:1]", &[]),
        ("empty[::-1, 2]", &[]),
    ];
    for (text, expected) in cases {
        assert_eq!(evaluate(&format!("y = {text}")).unwrap(), expected, "{text}");
    }
    for text in ["y = x[2]", "y = x[:, -4]", "y = x[0, 0, 0]"] {
        let fault = Runtime::new().compile(&Program::parse(text).unwrap(), &example(), &["y"]);
        assert!(matches!(fault, Err(StepError::Subscript { shape, .. }) if shape == [2, 3]), "{text}");
    }
    for text in ["x[]", "x[1", "x[-]"] {
        assert_eq!(Program::parse(text).unwrap_err().place.line_and_column().map(|place| place.0), Some(1), "{text}");
    }
    for text in ["y = x[x > 0]", "y = x[::0]", "y = x[..., ...]", "y = x[0.5]", "y = x[x]"] {
        assert!(Runtime::new().compile(&Program::parse(text).unwrap(), &example(), &["y"]).is_err(), "{text}");
    }
}

#[test]
fn axes_that_do_not_suit_are_named() {
    for (text, fault) in [
        ("y = sum(x, axis=(0, -2))", "axes [0, -2] repeat or leave out an axis for shape [2, 3]"),
        ("y = transpose(x, (0,))", "axes [0] repeat or leave out an axis for shape [2, 3]"),
        ("y = transpose(x, (1, 0, 2))", "axis 2 is out of range for shape [2, 3]"),
        ("y = max(empty, axis=0)", "`max` has no result, since it runs along an empty axis of shape [0, 3]"),
    ] {
        let message =
            Runtime::new().compile(&Program::parse(text).unwrap(), &example(), &["y"]).unwrap_err().to_string();
        assert!(message.starts_with(fault), "{message}");
    }
}

#[test]
fn what_is_not_supported_says_so_and_offers_no_other_function() {
    for (text, other) in [("y = median(x)", "`mean`"), ("y = sort(x)", "`sqrt`")] {
        let message = Program::parse(text).unwrap_err().to_string();
        assert!(message.contains("is not supported") && !message.contains(other), "{message}");
    }
}

#[test]
fn a_refusal_is_traced_back_through_kernels() {
    let Err(StepError::Refused(refusal)) = evaluate("r = min(1/(x - 5), axis=0)\ny = flip(r) + 1") else { panic!() };
    assert_eq!(
        (refusal.element, refusal.allowed_by, refusal.place.line_and_column()),
        (0, Nonfinite::Outputs, Some((1, 9)))
    );
    assert!(matches!(refusal.origin, Origin::Operation(_, operands) if operands == [1.0, 0.0]));
    assert!(
        matches!(evaluate("unread = mean(empty); y = x"), Err(StepError::Refused(refusal)) if refusal.name == "unread")
    );
}

#[test]
fn a_foreign_fault_publishes_nothing_and_takes_nothing_else_down() {
    let moody = Foreign::new(
        "moody",
        |_| Some(vec![vec![2]]),
        |operands, results| {
            let mood = operands[0].iter().next().unwrap();
            assert!(mood != 1.0, "one");
            results[0].numbers.fill(1.0 / (mood - 3.0));
            if mood == 2.0 { Err("two".into()) } else { Ok(()) }
        },
    );
    let (runtime, mut state) = (Runtime::new(), State::new());
    state.set("n", 0.0);
    state.set("mood", 0.0);
    let mut step = runtime
        .step(&state, |step| {
            step.assign("n", step.read("n") + 1.0);
            step.assign("y", moody.call([step.read("mood")]).tanh().sum(..));
        })
        .unwrap();
    for (mood, cause) in
        [(1.0, "panicked: one"), (2.0, "failed: two"), (3.0, "moody gave inf"), (f64::INFINITY, "`mood` is inf")]
    {
        state.set("mood", mood);
        let message = step.run(&mut state).unwrap_err().to_string();
        assert!(message.contains(cause) && message.contains("faults.rs"), "{message}");
    }
    state.set("mood", 4.0);
    step.run(&mut state).unwrap();
    assert_eq!(state.number("n"), Some(1.0));
}

#[test]
fn a_fault_that_does_not_come_back_still_publishes_nothing() {
    let has_run = std::sync::atomic::AtomicBool::new(false);
    let fickle = Foreign::new(
        "fickle",
        |shapes| Some(vec![shapes[0].to_vec()]),
        move |_, results| {
            if !has_run.swap(true, std::sync::atomic::Ordering::Relaxed) {
                results[0].numbers.fill(f64::NAN);
            }
            Ok(())
        },
    );
    let mut state = example();
    // In a loop, its results are not kept.
    let step = Runtime::new().step(&state, |step| {
        step.assign("y", step.read("x"));
        step.repeat(100, || step.assign("y", fickle.call([step.read("y")])));
    });
    let mut step = step.unwrap();
    assert!(matches!(step.run(&mut state), Err(StepError::Irreproducible)));
    assert!(state.get("y").is_none());
}

#[test]
fn a_failed_allocation_publishes_nothing() {
    let mut state = State::new();
    state.set("x", View::strided(&[1.0], 0, &[1 << 55], &[0]).unwrap());
    let run = |runtime, state: &mut State| compile(&runtime, "n = 1; y = x + 1", state, &["n", "y"]).run(state);
    assert!(matches!(run(Runtime::new(), &mut state), Err(StepError::OverLimit { .. })));
    assert!(matches!(run(Runtime::new().with_memory_limit(u64::MAX), &mut state), Err(StepError::Allocation(_))));
    assert!(state.get("n").is_none());
}

#[test]
fn threads_share_a_runtime_and_read_one_array_while_each_replaces_it() {
    let (runtime, shared) = (&Runtime::new(), &Array2::from_elem((40, 50), 1.0));
    std::thread::scope(|scope| {
        for factor in (1..5).map(f64::from) {
            scope.spawn(move || {
                let mut state = State::new();
                state.set("x", shared.slice(s![..;-1, ..]).reversed_axes());
                state.set("a", factor);
                compile(runtime, "x = sum(a*x, axis=0)", &state, &["x"]).run(&mut state).unwrap();
                assert_eq!(state.numbers("x").unwrap(), [50.0 * factor; 40]);
            });
        }
    });
}

#[test]
fn memory_is_as_explained_and_stays_flat() {
    let runtime = on_threads(1);
    let text = "d = x - mean(x, axis=0); e = exp(d/sum(d*d)); y = e/sum(e, axis=1, keepdims=True)";
    let (mut state, mut outputs) = (State::new(), State::new());
    state.set("x", filled(&[2000, 100], f64::sin));
    // A kernel's first run may compile more of its loops, and steps share kernels.
    compile(&runtime, text, &state, &["y"]).run_into(&state, &mut State::new()).unwrap();
    let mut step = compile(&runtime, text, &state, &["y"]);
    let explained = step.explain(&state).unwrap();
    let first = allocation_counter::measure(|| step.run_into(&state, &mut outputs).unwrap());
    assert!(first.bytes_max.abs_diff(explained.peak_bytes - explained.input_bytes) < 1 << 15);
    step.run_into(&state, &mut outputs).unwrap();
    assert_eq!(allocation_counter::measure(|| step.run_into(&state, &mut outputs).unwrap()).count_total, 0);

    let mut round = |len: usize| {
        state.set("x", filled(&[2 + len % 7, 3], f64::sin));
        compile(&runtime, text, &state, &["y"]).run(&mut state).unwrap();
    };
    (0..10).for_each(&mut round);
    assert!(allocation_counter::measure(|| (0..10_000).for_each(round)).bytes_current < 1 << 12);
}

#[test]
fn long_sums_keep_their_accuracy() {
    for (shape, text) in [([1, 1 << 20], "sum(x)"), ([1 << 20, 2], "sum(x, axis=0)")] {
        let mut state = State::new();
        state.set("x", filled(&shape, |_| 0.1));
        compile(&Runtime::new(), text, &state, &["result"]).run(&mut state).unwrap();
        assert!(state.numbers("result").unwrap().iter().all(|sum| (sum / 104857.6 - 1.0).abs() < 4.0 * f64::EPSILON));
    }
}

#[test]
fn a_long_program_is_refused_for_its_nan() {
    let mut state = State::new();
    state.set("x", vec![1.0, f64::NAN]);
    let text = format!("y = x{}", "+x".repeat(60_000));
    let outcome = compile(&Runtime::new().with_isa(Isa::Interpreter), &text, &state, &["y"]).run(&mut state);
    assert!(matches!(outcome, Err(StepError::Refused(refusal)) if refusal.element == 1));
}

#[test]
fn equal_stages_share_a_kernel() {
    let mut state = State::new();
    state.set("x", vec![1.0, 2.0, 3.0]);
    let (text, mut kept) = ("x = x - mean(x)\n".repeat(2000), None);
    let used = allocation_counter::measure(|| kept = Some(compile(&Runtime::new(), &text, &state, &["x"])));
    assert!(used.bytes_current < 2000 * 5000, "{used:?}");
    kept.unwrap().run(&mut state).unwrap();
    assert_eq!(state.numbers("x").unwrap(), [-1.0, 0.0, 1.0]);
}
