//! Arrays of other types than `f64`, and `ndarray` arrays in any layout.

use ndarray::{Array2, Array3, ShapeBuilder, s};
use surestep_pointwise::{Complex64, Element, Nonfinite, Origin, Profile, Rules, Storage, bf16, f16};
use surestep_runtime::{Array, Foreign, Lazy, Output, Program, Runtime, State, StepError, View};

use crate::{Tape, compile, on_threads};

#[test]
fn every_type_is_cast_in_place_gathered_reduced_and_passed_on() {
    fn check<T: Element>(make: impl Fn(u8) -> T) {
        let double = Foreign::new(
            "double",
            |shapes| Some(vec![shapes[0].to_vec()]),
            |operands, results| {
                results[0].numbers.iter_mut().zip(operands[0].iter()).for_each(|(to, from)| *to = 2.0 * from);
                Ok(())
            },
        );
        let small = |index: usize| (index * 7 % if T::STORAGE == Storage::Bool { 2 } else { 101 }) as u8;
        let run = |x: Array| {
            let mut state = State::new();
            state.set("x", x);
            let step = Runtime::new().step(&state, |step| {
                let (stored, x) = (step.read("x"), step.read("x").astype(Storage::F64));
                let corner = x.slice(0, 3..4).slice(1, 2..3);
                step.assign(
                    "y",
                    x + x.transpose() * x.flip(1) + x.sum(0) + stored.max(..) + corner + double.call([stored]),
                );
            });
            step.unwrap().run(&mut state).unwrap();
            state.numbers("y").unwrap().to_vec()
        };
        let stored = Array::from_vec((0..150 * 150).map(small).map(make).collect(), &[150, 150]).unwrap();
        let plain = Array::from_vec((0..150 * 150).map(small).map(f64::from).collect(), &[150, 150]).unwrap();
        assert!(run(stored) == run(plain), "{}", T::STORAGE);
    }
    check(f32::from);
    check(f16::from);
    check(bf16::from);
    check(|small| small != 0);
    check(|small| small as i8);
    check(i16::from);
    check(i32::from);
    check(i64::from);
    check(u8::from);
    check(u16::from);
    check(u32::from);
    check(u64::from);
}

#[test]
fn the_exact_profile_refuses_an_inexact_integer_with_its_index() {
    let mut integers = vec![1_i64 << 60; 600_000];
    (integers[70_001], integers[500_000]) = ((1 << 53) + 1, i64::MAX);
    for (text, threads, nonfinite) in
        [("y = x + 1", 1, Nonfinite::Refuse), ("y = -x", 2, Nonfinite::Allow), ("y = x/(x - x)", 2, Nonfinite::Refuse)]
    {
        let (mut state, rules) = (State::new(), Rules { profile: Profile::Exact, nonfinite });
        state.set("x", View::new(&integers, &[6000, 100]).unwrap());
        let fault = compile(&on_threads(threads).with_rules(rules), text, &state, &["y"]).run(&mut state).unwrap_err();
        let expected = "9007199254740993 has no exact binary64 value, at [700, 1]";
        assert!(fault.to_string().starts_with(expected), "{text}: {fault}");
    }
}

#[test]
fn narrowing_rounds_once_and_only_what_is_stored() {
    // Rounding to float32 first would make a tie of this.
    let above_tie = 1.0 + 2_f64.powi(-8) + 2_f64.powi(-40);
    let (runtime, mut state) = (Runtime::new(), State::new());
    state.set("x", vec![above_tie, 0.1]);
    let program = Program::parse("a = x; b = x + 0; s = sum(x); rest = b - x; big = b > 1").unwrap();
    let narrowed = |name| Output::new(name).narrowed(if name == "a" { Storage::Bf16 } else { Storage::F32 });
    let mut step = runtime.compile(&program, &state, &["a", "b", "s", "rest", "big"].map(narrowed)).unwrap();
    step.run(&mut state).unwrap();
    assert_eq!(state.elements::<bf16>("a").unwrap()[0].to_f64(), 1.0 + 2_f64.powi(-7));
    assert_eq!(state.elements("b"), Some(&[above_tie as f32, 0.1][..]));
    assert_eq!(state.elements("s"), Some(&[(above_tie + 0.1) as f32][..]));
    assert_eq!(state.elements("rest"), Some(&[0_f32; 2][..]));
    assert_eq!(state.elements("big"), Some(&[true, false][..]));

    state.set("x", vec![2e38, 2e38]);
    let Err(StepError::Refused(refusal)) = step.run(&mut state) else { panic!("the sum overflows float32") };
    assert!(matches!((&*refusal.name, &refusal.origin), ("s", Origin::Typed(_, sum)) if sum == &[4e38.into()]));
    assert_eq!(state.elements("rest"), Some(&[0_f32; 2][..]));

    let fault = runtime.compile(&Program::parse("z = 1j*x").unwrap(), &state, &[narrowed("z")]).unwrap_err();
    assert_eq!(fault.to_string(), "`z` is complex128, so it cannot be stored as float32");
}

#[test]
fn complex_arrays_broadcast_reduce_and_stream() {
    let z = Array2::from_shape_fn((70, 90), |(row, column)| Complex64::new(row as f64 - 9.0, column as f64 + 1.0));
    let (a, real) = (Complex64::new(2.0, -3.0), Array2::from_shape_fn((90, 1), |(row, _)| row as f64));
    let w = z.t().mapv(|z| a * z.conj()) + real.mapv(Complex64::from);
    let program = Program::parse("w = a*conj(transpose(z)) + x; total = sum(w); power = real(z*conj(z))").unwrap();

    let (tape, sink) = (Tape::of(z.as_slice().unwrap()), Tape::default());
    for is_streamed in [false, true] {
        let (mut inputs, mut outputs) = (State::new(), State::new());
        inputs.set("z", if is_streamed { tape.value(Storage::Complex128, z.shape(), false) } else { z.view().into() });
        inputs.set("a", a);
        inputs.set("x", real.view());
        let first = if is_streamed { Output::new("w").streamed() } else { "w".into() };
        let mut step = Runtime::new().compile(&program, &inputs, &[first, "total".into(), "power".into()]).unwrap();
        step.stream(&inputs, &mut outputs, &[&sink as _][..is_streamed.into()]).unwrap();
        let found = outputs.elements("w").map_or_else(|| sink.elements::<Complex64>(), <[_]>::to_vec);
        assert!(found.iter().eq(&w));
        assert_eq!(outputs.elements("total"), Some(&[w.sum()][..]));
        assert!(outputs.numbers("power").unwrap().iter().copied().eq(z.iter().map(Complex64::norm_sqr)));
    }
}

#[test]
fn a_complex_fault_points_at_the_users_operation() {
    let mut state = State::new();
    state.set("z", vec![Complex64::ONE, Complex64::ZERO]);
    let mut run = |text: &str| Runtime::new().compile(&Program::parse(text).unwrap(), &state, &["y"])?.run(&mut state);
    assert!(run("y = floor(z)").unwrap_err().to_string().starts_with("`floor` does not take complex values"));
    let Err(StepError::Refused(refusal)) = run("y = 1 + 2/z") else { panic!() };
    assert_eq!((refusal.element, refusal.place.line_and_column()), (1, Some((1, 9))));
    run("y = where(z == 0, 1j, 2/z)").unwrap();
    assert_eq!(state.elements("y"), Some(&[Complex64::from(2.0), Complex64::I][..]));
}

#[test]
fn ndarray_views_with_gaps_are_read_while_the_gaps_are_borrowed() {
    let mut all = Array3::from_shape_fn((9, 400, 50), |(a, b, c)| (a * 20_000 + b * 50 + c) as f32);
    let (even, mut odd) = all.multi_slice_mut((s![..;-1, ..;2, 3..], s![.., 1..;2, ..]));
    for view in [even.view(), even.slice(s![.., .., ..;-3]), even.view().permuted_axes([2, 0, 1])] {
        let mut state = State::new();
        state.set("x", view);
        compile(&Runtime::new(), "y = x + 1; t = transpose(x)", &state, &["y", "t"]).run(&mut state).unwrap();
        odd.fill(f32::NAN);
        assert!(state.elements::<f32>("y").unwrap().iter().copied().eq(view.iter().map(|&x| x + 1.0)));
        assert!(state.elements::<f32>("t").unwrap().iter().eq(view.t()));
    }
}

#[test]
fn ndarray_arrays_go_in_and_out_where_they_lie() {
    let by_columns = Array2::from_shape_fn((30, 20).f(), |(row, column)| (row * 20 + column) as f64);
    let with_room =
        Array2::from_shape_fn((40, 20), |(row, column)| (row * 20 + column) as f64).slice_move(s![..30, ..]);
    for x in [by_columns, with_room] {
        let (first, expected, mut state) = (x.as_ptr(), (&x + 3.0).into_dyn(), State::new());
        state.set("x", x);
        assert_eq!(state.get("x").unwrap().view::<f64>().unwrap().to_ndarray().as_ptr(), first);
        let mut step = compile(&Runtime::new(), "x += 1", &state, &["x"]);
        (0..3).for_each(|_| step.run(&mut state).unwrap());
        let first = state.numbers("x").unwrap().as_ptr();
        let x = state.remove("x").unwrap().into_array().unwrap().into_ndarray::<f64>().unwrap();
        assert_eq!((x.as_ptr(), &x), (first, &expected));
    }
}
