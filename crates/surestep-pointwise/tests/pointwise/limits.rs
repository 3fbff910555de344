//! Programs at and past the stated limits, on a small stack.

use surestep_pointwise::{Builder, MAX_NESTING, MAX_OPERATIONS, MAX_TEXT_BYTES, Program, ProgramErrorKind};

use crate::check;

fn on_a_small_stack(work: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(128 << 10).spawn(work).unwrap().join().unwrap();
}

#[test]
fn the_deepest_program_is_written_stored_and_dropped() {
    on_a_small_stack(|| {
        let builder = Builder::new();
        builder.assign("y", (0..200_000).fold(builder.read("x"), |value, _| 1.0 - value));
        let program = builder.finish().unwrap();
        check(&program.to_string(), &[("x", 0.25)], 0.25);
        assert!(serde_json::from_str::<Program>(&serde_json::to_string(&program).unwrap()).unwrap() == program);
    });
}

#[test]
fn text_at_the_limits_runs() {
    on_a_small_stack(|| {
        check(&format!("{}x{}", "(".repeat(MAX_NESTING), ")".repeat(MAX_NESTING)), &[("x", 2.0)], 2.0);
        check(&vec!["x"; MAX_OPERATIONS].join("+"), &[("x", 1.0)], MAX_OPERATIONS as f64);
    });
}

#[test]
fn text_past_the_limits_is_refused_in_a_few_lines() {
    on_a_small_stack(|| {
        let cases = [
            ("(".repeat(1_000_000), ProgramErrorKind::TooDeep),
            ("-".repeat(1_000_000), ProgramErrorKind::TooDeep),
            ("x**".repeat(1_000_000), ProgramErrorKind::TooDeep),
            ("x+".repeat(1_000_000), ProgramErrorKind::TooManyOperations),
            (format!("sin({})", "x,".repeat(1_000_000)), ProgramErrorKind::TooManyArguments),
            (" ".repeat(MAX_TEXT_BYTES + 1), ProgramErrorKind::TooLong),
        ];
        for (text, kind) in cases {
            let error = Program::parse(&text).unwrap_err();
            assert_eq!(error.kind, kind);
            assert!(error.to_string().len() < 1000, "{kind}");
        }
    });
}

#[test]
fn temporaries_stay_short_beside_a_long_name() {
    let program = Program::parse(&format!("{} = _1; y = 0 < -x < 1", "_".repeat(1000))).unwrap();
    assert!(program.to_string().ends_with("\n__4 = -x\ny = (0 < __4) & (__4 < 1)\n"), "{program}");
}
