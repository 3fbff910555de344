//! NumPy's types and answers, and plain numbers as inputs and results.

use surestep_ir::{Complex32, Complex64, Element, Nonfinite, Storage, bf16, f16};
use surestep_runtime::{Array, Lazy, Output, Program, Runtime, State, StepError, Value};

use crate::compile;

fn with<const N: usize>(inputs: [(&str, Value<'static>); N]) -> State<'static> {
    let mut state = State::new();
    for (name, value) in inputs {
        state.set(name, value);
    }
    state
}

fn array<T: Element, const N: usize>(elements: [T; N]) -> Value<'static> {
    elements.to_vec().into()
}

/// The elements of the result, which must be `T`s.
#[track_caller]
fn result<T: Element, const N: usize>(text: &str, inputs: [(&str, Value<'static>); N]) -> Vec<T> {
    let mut state = with(inputs);
    compile(&Runtime::new(), text, &state, &["result"]).run(&mut state).unwrap();
    let result = state.get("result").unwrap();
    result.elements().unwrap_or_else(|| panic!("`{text}` is {}", result.storage())).to_vec()
}

#[test]
fn float32_data_meet_literals_in_float32() {
    assert_eq!(result::<bool, _>("x == 0.9", [("x", array([0.9_f32]))]), [true]);
    assert_eq!(result::<bool, _>("x >= 0.7", [("x", array([0.7_f32]))]), [true]);
    assert_eq!(result::<f32, _>("where(x == -999.9, 0, x)", [("x", array([-999.9_f32, 1.0]))]), [0.0, 1.0]);
    assert_eq!(result::<bool, _>("x == fill", [("x", array([-999.9_f32])), ("fill", (-999.9).into())]), [true]);
    assert_eq!(result::<bool, _>("x.astype(float64) == 0.9", [("x", array([0.9_f32]))]), [false]);
}

#[test]
fn integers_are_exact() {
    let time = [("s", array([1_700_000_001_i64])), ("n", array([999_999_999_i64]))];
    assert_eq!(result::<i64, _>("(s*1000000000 + n) // 1000 % 1000000", time), [999_999]);
    assert_eq!(result::<bool, _>("x == 9007199254740993", [("x", array([1_i64 << 53]))]), [false]);
    assert_eq!(result::<i64, _>("sum(x)", [("x", array([1_i64 << 53, 1]))]), [(1 << 53) + 1]);
    assert_eq!(result::<i64, _>("t // 1000", [("t", array([1_700_000_000_123_456_789_i64]))]), [1_700_000_000_123_456]);
    assert_eq!(result::<bool, _>("(flags & 8) != 0", [("flags", array([8_u16, 7, 65535]))]), [true, false, true]);
    assert_eq!(result::<u64, _>("x + big", [("x", array([0_u64])), ("big", u64::MAX.into())]), [u64::MAX]);
}

#[test]
fn truth_values_add_as_or_and_multiply_as_and() {
    let truths = || [("p", array([true, true])), ("q", array([true, false])), ("x", array([5.0, 5.0]))];
    assert_eq!(result::<f64, _>("(p + q)*x", truths()), [5.0, 5.0]);
    assert_eq!(result::<bool, _>("~(p*q)", truths()), [false, true]);
}

#[test]
fn an_integer_overflow_is_refused_or_wraps() {
    let mut state = with([("x", array([1_u8, 200]))]);
    let error = compile(&Runtime::new(), "y = x + x", &state, &["y"]).run(&mut state).unwrap_err();
    assert!(matches!(&error, StepError::Refused(refusal) if refusal.index == [1]), "{error}");
    assert!(error.to_string().contains("uint8") && state.get("y").is_none(), "{error}");

    for policy in [Nonfinite::Outputs, Nonfinite::Allow] {
        compile(&Runtime::new().with_rules(policy), "y = x + x", &state, &["y"]).run(&mut state).unwrap();
        assert_eq!(state.elements("y"), Some(&[2_u8, 144][..]));
    }
    let mut state = with([("x", array([i64::MAX, 1]))]);
    let error = compile(&Runtime::new(), "y = sum(x)", &state, &["y"]).run(&mut state).unwrap_err().to_string();
    assert!(error.contains("sum") && error.contains("int64"), "{error}");
}

#[test]
fn state_keeps_its_type_from_step_to_step() {
    fn check<T: Element + PartialEq>(start: T, end: T) {
        let mut state = with([("w", array([start; 3])), ("rate", 2.into())]);
        let mut step =
            Runtime::new().step(&state, |step| step.assign("w", step.read("w") * step.read("rate"))).unwrap();
        for _ in 0..3 {
            step.run(&mut state).unwrap();
        }
        assert_eq!(state.elements("w"), Some(&[end; 3][..]));
    }
    check(0.1_f32, 0.8);
    check(f16::ONE, f16::from_f32(8.0));
    check(bf16::ONE, bf16::from_f32(8.0));
    check(3_u8, 24);
    check(-3_i32, -24);
    check(Complex32::new(0.1, 1.0), Complex32::new(0.8, 8.0));
}

#[test]
fn results_of_plain_numbers_stay_weak_and_others_keep_their_type() {
    let mut state =
        with([("w", array([1_f32, 2.0])), ("t", 0.into()), ("rate", 0.5_f32.into()), ("z", Complex32::I.into())]);
    let text = "t += 1; rate = rate/t; z = z*1j; w = w*rate; total = sum(w)";
    let mut step = compile(&Runtime::new(), text, &state, &["t", "rate", "z", "w", "total"]);
    step.run(&mut state).unwrap();
    step.run(&mut state).unwrap();
    assert!(matches!((state.get("t"), state.get("rate")), (Some(Value::Integer(2)), Some(Value::Number(0.25)))));
    assert!(matches!(state.get("z"), Some(&Value::Complex(z)) if z == -Complex64::I));
    assert_eq!((state.elements("w"), state.elements("total")), (Some(&[0.125_f32, 0.25][..]), Some(&[0.375_f32][..])));
    assert_eq!((state.number("total"), state.number("t")), (Some(0.375), Some(2.0)));

    // An array without axes is not weak.
    state.set("rate", Array::from_vec(vec![0.5], &[]).unwrap());
    step.run(&mut state).unwrap();
    assert_eq!(state.get("w").unwrap().storage(), Storage::F64);
}

#[test]
fn only_an_integer_that_a_shape_depends_on_makes_a_new_plan() {
    let (runtime, mut state) =
        (Runtime::new(), with([("x", array([1_i64, 2, 3, 4])), ("n", 1.into()), ("k", 1.into())]));
    let mut step = compile(&runtime, "y = k*x[n:]\nfor _ in range(n):\n    y = y + 1", &state, &["y"]);
    let mut run = |n: usize, k: i32| {
        let lookups = |runtime: &Runtime| runtime.fusion_statistics().hits + runtime.fusion_statistics().misses;
        let before = lookups(&runtime);
        state.set("n", n);
        state.set("k", k);
        step.run(&mut state).unwrap();
        (state.elements::<i64>("y").unwrap().to_vec(), lookups(&runtime) != before)
    };
    assert_eq!(run(1, 10), (vec![21, 31, 41], false));
    assert_eq!(run(2, 10), (vec![32, 42], true));
    assert_eq!(run(2, -1), (vec![-1, -2], false));
}

#[test]
fn a_plain_integer_that_does_not_fit_is_refused_under_every_policy() {
    let mut state = with([("x", array([1_u8, 2])), ("k", 1.into())]);
    for policy in [Nonfinite::Refuse, Nonfinite::Allow] {
        let mut step = compile(&Runtime::new().with_rules(policy), "y = x + k", &state, &["y"]);
        state.set("k", 300);
        let error = step.run(&mut state).unwrap_err();
        assert!(matches!(&error, StepError::Requirement { value, .. } if value.to_integer() == Some(300)), "{error}");
        assert!(error.to_string().starts_with("300 does not fit uint8"), "{error}");
    }
}

#[test]
fn complex64_is_computed_reduced_and_narrowed_to() {
    let z = || [("z", array([Complex32::new(3.0, 4.0), Complex32::I]))];
    assert_eq!(result::<f32, _>("abs(z)", z()), [5.0, 1.0]);
    assert_eq!(result::<Complex32, _>("sum(2j*z)", z()), [Complex32::new(-10.0, 6.0)]);
    assert_eq!(result::<Complex32, _>("x*1j", [("x", array([0.1_f32]))]), [Complex32::new(0.0, 0.1)]);

    let mut state = with([("x", array([0.1]))]);
    let narrowed = [Output::new("z").narrowed(Storage::Complex64)];
    Runtime::new().compile(&Program::parse("z = x*1j").unwrap(), &state, &narrowed).unwrap().run(&mut state).unwrap();
    assert_eq!(state.elements("z"), Some(&[Complex32::new(0.0, 0.1)][..]));
}

#[test]
fn a_step_in_rust_has_numpys_types_too() {
    let mut state = with([("x", array([0.9_f32, 0.1]))]);
    let mut step = Runtime::new().step(&state, |step| step.assign("y", (step.read("x") * 3.0).mean(..))).unwrap();
    step.run(&mut state).unwrap();
    assert_eq!(state.elements("y"), Some(&[(0.9_f32 * 3.0 + 0.1 * 3.0) / 2.0][..]));
}
