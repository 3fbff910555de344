//! A refused operation leaves the stream as it was.

use std::panic::{AssertUnwindSafe, catch_unwind};

use surestep_fusion::{Call, Error, Limits, MAX_RANK, Release, Stream, Tensor, TensorId};

use crate::tokens::{Token, UNFUSABLE, call, greedy, run_chain, tensor};

/// Makes the mistake in the middle of the chain `0 -> 1 -> 2`, first while searching and then while matching.
#[track_caller]
fn check(mistake: impl Fn(&mut Stream<Token>) -> Option<Error>, message: &str) {
    let (mut stream, mut clean) = (greedy(Limits::default()), greedy(Limits::default()));
    for _ in 0..2 {
        stream.record(call(1, &[tensor(0).last_use()], &[tensor(1)]), |_| {}).unwrap();
        assert_eq!(mistake(&mut stream).unwrap().to_string(), message);
        stream.record(call(2, &[tensor(1).last_use()], &[tensor(2)]), |_| {}).unwrap();
        let mut runs = Vec::new();
        stream.sync(|execution| runs.push(execution.to_string())).unwrap();
        assert_eq!(runs, run_chain(&mut clean, &[1, 2]).unwrap());
    }
}

fn refusal(stream: &mut Stream<Token>, input: Tensor<'_, u8>, result: Tensor<'_, u8>) -> Option<Error> {
    stream.record(Call { scalars: &[7], ..call(2, &[tensor(9).read(), input.read()], &[result]) }, |_| {}).err()
}

#[test]
fn a_rank_past_the_limit() {
    let result = Tensor { shape: &[1; MAX_RANK + 1], ..tensor(5) };
    check(|stream| refusal(stream, tensor(1), result), "tensor 5 has rank 33, but the limit is 32");
    let highest = Tensor { shape: &[1; MAX_RANK], ..tensor(5) };
    assert_eq!(refusal(&mut greedy(Limits::default()), tensor(1), highest), None);
}

#[test]
fn one_id_with_two_shapes_or_element_types() {
    let message = "tensor 1 is already queued with another shape or element type; a view needs an id of its own";
    for input in [Tensor { shape: &[5], ..tensor(1) }, Tensor { shape: &[4, 1], ..tensor(1) }] {
        check(|stream| refusal(stream, input, tensor(5)), message);
    }
    check(|stream| refusal(stream, Tensor { element: 1, ..tensor(1) }, tensor(5)), message);
}

#[test]
fn a_result_that_exists() {
    check(|stream| refusal(stream, tensor(5), tensor(1)), "tensor 1 already exists, so it cannot be a result");
    check(|stream| refusal(stream, tensor(5), tensor(5)), "tensor 5 already exists, so it cannot be a result");
}

#[test]
fn a_read_or_drop_after_the_last_use() {
    let message = "tensor 0 is used after its last use or drop";
    check(|stream| refusal(stream, tensor(0), tensor(5)), message);
    check(|stream| stream.drop_tensor(TensorId(0), |_| {}).err(), message);
}

#[test]
fn discarding_releases_what_the_queue_would_have() {
    let mut stream = greedy(Limits::default());
    let inputs = [tensor(0).last_use(), tensor(0).last_use(), tensor(1).read(), tensor(2).read()];
    stream.record(call(1, &inputs, &[tensor(3)]), |_| {}).unwrap();
    assert_eq!(stream.drop_tensor(TensorId(2), |_| {}), Ok(Release::ByPlan));
    assert_eq!(stream.drop_tensor(TensorId(8), |_| {}), Ok(Release::Now));
    let mut released = Vec::new();
    stream.discard(|id| released.push(id.0));
    assert_eq!(released, [0, 2]);
    assert_eq!(run_chain(&mut stream, &[1]), run_chain(&mut greedy(Limits::default()), &[1]));
}

#[test]
fn the_stream_works_on_after_a_kernel_panics() {
    let mut stream = greedy(Limits::default());
    stream.record(call(1, &[tensor(0).last_use()], &[tensor(1)]), |_| {}).unwrap();
    let failing = || stream.record(call(UNFUSABLE, &[tensor(1).last_use()], &[tensor(2)]), |_| panic!("the kernel"));
    assert!(catch_unwind(AssertUnwindSafe(failing)).is_err());
    stream.discard(|_| {});
    let runs = run_chain(&mut stream, &[1, UNFUSABLE]).unwrap();
    assert!(runs.len() == 2 && runs[0].starts_with("plan 0: hit"), "{runs:?}");
}
