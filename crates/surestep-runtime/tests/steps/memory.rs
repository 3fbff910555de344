//! One limit for all the steps of a runtime.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::Duration;

use surestep_pointwise::{Builder, Program};
use surestep_runtime::{Foreign, ForeignError, Runtime, SharedStep, State, StepError};

const LEN: usize = 100_000;
const ARRAY: u64 = 8 * LEN as u64;

/// `y = x + 1`, by way of a foreign function that calls `inside`. It takes three arrays: `x`, the result and `y`.
fn around(runtime: &Runtime, inside: impl Fn() -> Result<(), ForeignError> + Send + Sync + 'static) -> SharedStep {
    let copy = Foreign::new(
        "copy",
        |shapes| Some(vec![shapes[0].to_vec()]),
        move |operands, results| {
            results[0].numbers.copy_from_slice(operands[0].as_slice().unwrap());
            inside()
        },
    );
    let builder = Builder::new();
    builder.assign("y", copy.call([builder.read("x")]) + 1.0);
    runtime.share(&builder.finish().unwrap(), ["x", "y"]).unwrap()
}

fn call(step: &SharedStep) -> Result<(), StepError> {
    let mut y = vec![0.0; LEN];
    step.call((&vec![1.0; LEN], &mut y))?;
    assert!(y.iter().all(|&y| y == 2.0));
    Ok(())
}

#[test]
fn steps_that_fit_only_alone_take_turns() {
    let runtime = Runtime::new().with_memory_limit(4 * ARRAY);
    let (running, most) = (Arc::new(AtomicU64::new(0)), Arc::new(AtomicU64::new(0)));
    let (own_running, own_most) = (running.clone(), most.clone());
    let step = around(&runtime, move || {
        own_most.fetch_max(own_running.fetch_add(1, SeqCst) + 1, SeqCst);
        std::thread::sleep(Duration::from_millis(2));
        own_running.fetch_sub(1, SeqCst);
        Ok(())
    });
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| (0..5).for_each(|_| call(&step).unwrap()));
        }
    });
    assert_eq!(most.load(SeqCst), 1);
    drop(step);
    assert_eq!(runtime.memory_in_use(), 0);
}

#[test]
fn kept_buffers_count_and_are_given_up_for_another_step() {
    let (runtime, mut state) = (Runtime::new().with_memory_limit(7 * ARRAY / 2), State::new());
    state.set("x", vec![1.0; LEN]);
    let mut steps: Vec<_> =
        (0..6).map(|_| runtime.compile(&Program::parse("x += 1").unwrap(), &state, &["x"]).unwrap()).collect();
    for step in 0..12 {
        steps[step % 6].run(&mut state).unwrap();
        assert!((ARRAY..3 * ARRAY).contains(&runtime.memory_in_use()));
    }
    assert_eq!(state.numbers("x"), Some(&[13.0; LEN][..]));
}

#[test]
fn a_nested_step_runs_if_both_fit_and_is_refused_if_not() {
    for (arrays, fits) in [(6, true), (4, false)] {
        let runtime = Runtime::new().with_memory_limit(arrays * ARRAY);
        let inner = around(&runtime, || Ok(()));
        let outer = around(&runtime, move || Ok(call(&inner)?));
        std::thread::scope(|scope| {
            for _ in 0..3 {
                scope.spawn(|| match call(&outer) {
                    Ok(()) => assert!(fits),
                    Err(StepError::Foreign { cause, .. }) => {
                        assert!(matches!(cause.downcast_ref(), Some(StepError::MemoryHeld { .. })));
                    }
                    Err(other) => panic!("{other}"),
                });
            }
        });
        assert_eq!(call(&outer).is_ok(), fits);
    }
}
