//! What a refusal names, behind each kind of operation.

use surestep_ir::Nonfinite;
use surestep_native::Isa;
use surestep_pointwise::{Origin, Refusal};
use surestep_runtime::{Runtime, State, StepError};

use crate::{compile, filled, state};

/// `x` has this shape and holds ones, but for `value` at one element. `i` is `[5, 777, 5]`.
fn spoiled(shape: [usize; 2], [row, column]: [usize; 2], value: f64) -> State<'static> {
    let mut state = State::new();
    state.set("x", filled(&shape, |element| if element as usize == row * shape[1] + column { value } else { 1.0 }));
    state.set("i", vec![5_i32, 777, 5]);
    state
}

fn run(text: &str, state: &mut State<'_>) -> Result<(), StepError> {
    compile(&Runtime::new(), text, state, &["y"]).run(state)
}

#[track_caller]
fn refusal(text: &str, mut state: State<'_>) -> Refusal {
    match run(text, &mut state) {
        Err(StepError::Refused(refusal)) => *refusal,
        other => panic!("`{text}` gave {other:?}"),
    }
}

#[test]
fn a_nan_in_an_input_is_named_behind_any_operation() {
    let cases: [(&str, &[usize]); 15] = [
        ("y = mean(x, axis=0)", &[3]),
        ("y = std(x)", &[]),
        ("y = argmax(x, axis=1)", &[777]),
        ("y = pad(x, 2)", &[779, 5]),
        ("p = pad(x, 1, mode='edge'); y = p[2:, 1:-1] - p[1:-1, :-2]", &[776, 3]),
        ("y = roll(x, (300, -4), axis=(0, 1))", &[77, 7]),
        ("y = concatenate([x[:10], x.reshape(500, 16)[:, 8:]])", &[398, 3]),
        ("y = sliding_window_view(x, 3, axis=0)", &[775, 3, 2]),
        ("y = x[i]", &[1, 3]),
        ("y = x[0, (x > 0).astype(int64)]", &[777, 3]),
        ("y = zeros((9, 8)); y[::-4] = x[775:778]", &[0, 3]),
        ("y = zeros((9, 8)); y[i % 9] = x[i]", &[3, 3]),
        ("y = zeros((9, 8)); add.at(y, i // 1000, x[i])", &[0, 3]),
        ("y = cumsum(x, axis=0)[900:]", &[0, 3]),
        ("y = x.copy()\nfor _ in range(12):\n    y[1:-1] = 0.5*(y[2:] + y[:-2])", &[765, 3]),
    ];
    for (text, index) in cases {
        let refusal = refusal(text, spoiled([1000, 8], [777, 3], f64::NAN));
        assert_eq!((&refusal.index[..], &refusal.origin_index[..]), (index, &[777, 3][..]), "`{text}`: {refusal}");
        assert_eq!(refusal.origin, Origin::Input("x".into()), "{text}");
    }
    let message = refusal("y = mean(x, axis=0)", spoiled([1000, 8], [777, 3], f64::NAN)).to_string();
    assert!(message.starts_with("`y` is tainted at [3]: the input `x` is NaN at [777, 3]"), "{message}");
}

#[test]
fn what_is_overwritten_skipped_or_never_selected_does_not_count() {
    for text in [
        "y = x + 1; y[777] = 0",
        "y = x + 1; y[i] = 0",
        "y = x[i + 1]",
        "y = x + 1; y[isnan(y)] = 0",
        "y = nanmean(x, axis=0) + nanmax(x) + nanargmin(x, axis=0)",
        "y = cumsum(x, axis=0)[:777]",
        "y = zeros((9, 8)); y[[0, 0]] = x[777:779]",
    ] {
        run(text, &mut spoiled([1000, 8], [777, 3], f64::NAN)).unwrap_or_else(|error| panic!("`{text}`: {error}"));
    }
}

#[test]
fn a_masked_softmax_passes_unless_nothing_is_kept() {
    let text =
        "s = where(x > 0, x, -inf); e = exp(s - max(s, axis=1, keepdims=True)); y = e/sum(e, axis=1, keepdims=True)";
    let mut state = spoiled([2, 2], [1, 0], -1.0);
    run(text, &mut state).unwrap();
    assert_eq!(state.numbers("y").unwrap(), [0.5, 0.5, 0.0, 1.0]);

    let nothing_kept = refusal(text, spoiled([3, 1], [2, 0], -1.0));
    assert!(nothing_kept.value.is_nan() && nothing_kept.origin_index == [2, 0], "{nothing_kept}");
    let published = refusal("y = where(x > 0, x, -inf) - 3", spoiled([3, 1], [2, 0], -1.0));
    assert_eq!(
        (published.origin, published.index, published.allowed_by),
        (Origin::Infinity, vec![2, 0], Nonfinite::Allow)
    );
}

#[test]
fn an_operation_whose_result_is_assigned_to_a_slice_names_the_cell() {
    let refusal = refusal("x[1:-1, 1:-1] = sqrt(x[1:-1, 1:-1]); y = sum(x)", spoiled([9, 9], [4, 6], -1.0));
    assert_eq!((refusal.origin_index, refusal.place.line_and_column()), (vec![4, 6], Some((1, 17))));
}

#[test]
fn a_long_loop_names_the_cell_and_the_round() {
    // Each cell counts down by itself, and the lower of the two that go bad does so later.
    let mut state = spoiled([4, 5], [0, 0], 1.0);
    state.set(
        "x",
        filled(&[4, 5], |element| {
            if element == 7.0 {
                1800.5
            } else if element == 18.0 {
                50.5
            } else {
                2e5
            }
        }),
    );
    let found = refusal("y = x\nfor _ in range(2000):\n    y = y - 1 + 0*sqrt(y)", state);
    assert_eq!((found.index, found.origin_index, found.rounds), (vec![1, 2], vec![1, 2], vec![1801]));

    // The taint spreads from one cell to all. The NaN in the corner is never read, and never published.
    let text = "u = ones((12, 12)); u[0, 0] = nan
for k in range(2000):
    u[1:-1, 1:-1] = 0.25*(u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2]) + 0*log(x[1:-1, 1:-1]*2000 - k)
y = u[1:-1, 1:-1]";
    let found = refusal(text, spoiled([12, 12], [9, 8], 0.5));
    assert_eq!((found.index, found.origin_index, found.rounds), (vec![0, 0], vec![9, 8], vec![1000]));

    let text = "y = x\nfor _ in range(2000):\n    y = 0.5*(roll(y, 1, axis=0) + roll(y, 1, axis=1))";
    let found = refusal(text, spoiled([12, 12], [9, 8], f64::NAN));
    assert_eq!((found.origin, found.origin_index, found.rounds), (Origin::Input("x".into()), vec![9, 8], vec![]));
}

#[test]
fn nested_loops_name_each_round() {
    let text = "y = x\nfor _ in range(100):\n    for _ in range(70):\n        y = y - 0.0001220703125 + 0*sqrt(y)";
    let found = refusal(text, spoiled([3, 3], [2, 1], 0.5));
    // It is first negative after 4097 subtractions.
    assert_eq!((found.origin_index, found.rounds), (vec![2, 1], vec![4097 / 70, 4097 % 70]));
}

#[test]
fn an_assignment_that_nothing_reads_is_judged_in_every_round() {
    let found = refusal(
        "y = x\nfor _ in range(5000):\n    y = y + 1\n    unread = 1/(y - 6000)",
        spoiled([3, 3], [2, 1], 2000.0),
    );
    assert_eq!(
        (&*found.name, found.index, found.rounds, found.allowed_by),
        ("unread", vec![2, 1], vec![3999], Nonfinite::Outputs)
    );
}

#[test]
fn an_index_out_of_range_is_refused_under_every_policy() {
    for policy in [Nonfinite::Refuse, Nonfinite::Outputs, Nonfinite::Allow] {
        for (text, expected) in [
            ("y = x[i]", "index 777 is out of range for axis 0 of extent 100, at [1]\n"),
            ("y = x[i][0]", "index 777 is out of range for axis 0 of extent 100, at [1]\n"),
            ("y = x + 0; y[:, -i] = 1", "index -777 is out of range for axis 1 of extent 8, at [1]\n"),
            (
                "y = x[:3]\nfor _ in range(1000):\n    y = y + x[i % 50]\n    i = i + 1\n    y = y + x[i // 10]",
                "index 100 is out of range for axis 0 of extent 100, at [1] in round 222\n",
            ),
        ] {
            let mut state = spoiled([100, 8], [5, 3], f64::NAN);
            let error = compile(&Runtime::new().with_rules(policy), text, &state, &["y"]).run(&mut state).unwrap_err();
            assert!(
                matches!(error, StepError::Index { .. }) && error.to_string().starts_with(expected),
                "`{text}`: {error}"
            );
            assert!(state.get("y").is_none());
        }
    }
}

#[test]
fn a_negative_bin_does_not_count_from_the_end() {
    let mut state = State::new();
    state.set("b", vec![0_i64, 3, -1, 2]);
    let error = run("y = bincount(b, minlength=4)", &mut state).unwrap_err();
    assert!(matches!(&error, StepError::Requirement { position, .. } if position[..] == [2]), "{error}");
    run("y = zeros(4); add.at(y, b, 1)", &mut state).unwrap();
    assert_eq!(state.numbers("y").unwrap(), [1.0, 0.0, 1.0, 2.0]);
}

/// Long rows test their alarms only after the loop, and these take one, four and eight vectors at a time on AVX2.
#[test]
fn one_bad_element_anywhere_in_a_long_row_is_found() {
    const LEN: usize = 301;
    let term = |k: usize| format!("z*({k}.5 + x*(0.{k}3 + x*(0.{k}7 + x*0.{k}9)))");
    let many_chains = format!("y = ({})/z", Vec::from_iter((1..10).map(term)).join(" + "));
    for text in [&many_chains, "y = 2*x + z", "y = tanh(x)*z"] {
        let run = |runtime: &Runtime, x: &[f64]| {
            let mut state = state(runtime, &[("x", x), ("z", &[0.75; LEN])]);
            compile(runtime, text, &state, &["y"]).run(&mut state).map(|()| state.numbers("y").unwrap().to_vec())
        };
        let (runtime, clean) = (Runtime::new(), Vec::from_iter((0..LEN).map(|at| at as f64 / 100.0)));
        let interpreter = Runtime::new().with_isa(Isa::Interpreter);
        assert_eq!(run(&runtime, &clean).unwrap(), run(&interpreter, &clean).unwrap());
        for position in 0..LEN {
            let mut x = clean.clone();
            x[position] = f64::INFINITY;
            assert!(matches!(run(&runtime, &x), Err(StepError::Refused(refusal)) if refusal.element == position));
        }
    }
}
