//! What fuses, and when a stored loop serves. `f` is `exp((a + b)*s)`, and `w` is foreign.

use surestep_pointwise::{Builder, Number};
use surestep_runtime::{Foreign, Runtime, State};

use crate::{compile, filled};

fn f(step: &Builder) -> Number<'_> {
    ((step.read("a") + step.read("b")) * step.read("s")).exp()
}

#[test]
fn nine_streams_through_one_store() {
    let runtime = Runtime::new();
    let w = Foreign::new("w", |shapes| Some(vec![shapes[0].to_vec()]), |_, _| Ok(()));
    // The passes with their stored results, what ended the first, and whether nothing had to be compiled.
    let run = |a: &[usize], b: &[usize], s: f64, write: &dyn Fn(&Builder)| {
        let (mut state, misses) = (State::new(), runtime.fusion_statistics().misses);
        state.set("a", filled(a, f64::sin));
        state.set("b", filled(b, f64::cos));
        state.set("s", s);
        let mut step = runtime.step(&state, write).unwrap();
        assert!(state.get("y").is_none());
        step.run(&mut state).unwrap();
        let passes = step.explain(&state).unwrap().passes;
        let shown: Vec<_> =
            passes.iter().map(|pass| format!("{}>{}", pass.stages[0].operations.join(" "), pass.stored)).collect();
        let ended_by = passes.first().map(|pass| pass.stages[0].ended_by);
        (shown.join(", "), ended_by, runtime.fusion_statistics().misses == misses)
    };
    let usual = |write: &dyn Fn(&Builder)| run(&[4, 8], &[4, 8], 2.0, write);
    let expect = |passes: &str, hit| (passes.to_owned(), Some("the results are wanted"), hit);
    let plain = |step: &Builder| step.assign("y", f(step));

    assert_eq!([usual(&plain), usual(&plain)], [false, true].map(|hit| expect("add multiply exp>1", hit)));
    for shape in [[4, 8], [5, 9], [6, 6]] {
        assert_eq!(run(&shape, &shape, 3.0, &plain), expect("add multiply exp>1", true));
    }
    // With no elements there is nothing to run.
    assert_eq!(run(&[0, 8], &[0, 8], 3.0, &plain), (String::new(), None, true));
    assert!(!usual(&|step| step.assign("y", ((step.read("a") + step.read("a")) * step.read("s")).exp())).2);
    // The stride of rows is an argument of a loop, but a value that is the same along a row needs other code.
    assert!(run(&[4, 8], &[1, 8], 2.0, &plain).2);
    assert!(!run(&[4, 8], &[4, 1], 2.0, &plain).2);
    for is_kept in [true, false] {
        let outcome = usual(&|step| {
            let sum = step.read("a") + step.read("b");
            step.assign("y", (sum * step.read("s")).exp());
            is_kept.then(|| step.assign("sum", sum));
        });
        assert_eq!(
            outcome,
            if is_kept { expect("add multiply exp>2", false) } else { expect("add multiply exp>1", true) }
        );
    }
    for hit in [false, true] {
        // The last pass judges the foreign result, and copies it to the output.
        let expected = ("add multiply exp>1, w>1, w>1".to_owned(), Some("a foreign operation reads a result"), hit);
        assert_eq!(usual(&|step| step.assign("y", w.call([f(step)]))), expected);
    }
    assert_eq!(
        usual(&|step| step.assign("y", (step.read("a") + step.read("b")) * step.read("s"))),
        expect("add multiply>1", false)
    );
    for hit in [false, true] {
        assert_eq!(usual(&|step| step.assign("y", f(step).log())), expect("add multiply exp log>1", hit));
    }
    let across = usual(&|step| {
        let p = step.read("a").exp();
        step.assign("q", w.call([step.read("b")]));
        step.assign("y", p.log());
    });
    assert_eq!(across.0, "w>1, exp log>2");
}

#[test]
fn hundreds_of_operations_on_many_inputs_are_one_kernel() {
    let (runtime, mut state) = (Runtime::new(), State::new());
    (0..200).for_each(|input| drop(state.set(&format!("x{input}"), filled(&[3, 5], |_| 1.0))));
    let terms: Vec<_> = (0..600).map(|term| format!("x{}", term % 200)).collect();
    let mut step = compile(&runtime, &format!("y = {}; z = -x7", terms.join(" + ")), &state, &["y", "z"]);
    step.run(&mut state).unwrap();
    assert_eq!((step.explain(&state).unwrap().kernels, state.numbers("y").unwrap()), (1, &[600.0; 15][..]));
}
