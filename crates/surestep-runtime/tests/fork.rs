//! Steps in a forked child.

#![cfg(unix)]

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;

use surestep_fork::testing::in_child;
use surestep_runtime::{Program, Runtime, State};

/// Compiles and runs a step with a kernel of its own for each `length`.
fn check(runtime: &Runtime, length: usize) {
    let program = Program::parse(&format!("y = x\n{}total = sum(y)", "y = y + x\n".repeat(length))).unwrap();
    let mut state = State::new();
    state.set("x", vec![1.0; 1000]);
    runtime.compile(&program, &state, &["total"]).unwrap().run(&mut state).unwrap();
    assert_eq!(state.number("total"), Some(1000.0 * (length + 1) as f64));
}

#[test]
fn a_child_forked_while_another_thread_compiles_can_compile() {
    let (runtime, is_over) = (Runtime::new(), AtomicBool::new(false));
    let outcome = thread::scope(|scope| {
        scope.spawn(|| {
            for length in (500..1000).cycle().take_while(|_| !is_over.load(SeqCst)) {
                check(&runtime, length);
            }
        });
        let outcome = scope.spawn(|| (0..30).for_each(|length| in_child(|| check(&runtime, length)))).join();
        is_over.store(true, SeqCst);
        outcome
    });
    assert!(outcome.is_ok());
}
