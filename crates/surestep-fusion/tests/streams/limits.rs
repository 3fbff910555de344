//! The store and the queue stay within their limits, and what goes is what ran least recently.

use std::sync::Arc;

use surestep_fusion::{Limits, Stream};

use crate::tokens::{Token, UNFUSABLE, call, greedy, run_chain, tensor};

/// For each chain, whether it ran without a search.
fn hits<const N: usize>(stream: &mut Stream<Token>, chains: [&[u32]; N]) -> [bool; N] {
    chains.map(|tokens| run_chain(stream, tokens).unwrap()[0].contains(": hit"))
}

#[test]
fn the_plan_that_ran_least_recently_is_evicted() {
    let mut stream = greedy(Limits { plans: 2, ..Limits::default() });
    assert_eq!(hits(&mut stream, [&[1], &[2], &[1], &[3], &[1], &[2]]), [false, false, true, false, true, false]);
    assert_eq!((stream.statistics().stored_plans, stream.statistics().evicted_plans), (2, 2));
}

#[test]
fn eviction_agrees_with_a_list_in_order_of_use() {
    for plans in 1..8 {
        let (mut stream, mut recent) = (greedy(Limits { plans, ..Limits::default() }), Vec::new());
        for token in (0..500_u32).map(|step| step * step % 101 % 9 + 1) {
            assert_eq!(hits(&mut stream, [&[token]]), [recent.contains(&token)]);
            recent.retain(|&other| other != token);
            recent.insert(0, token);
            recent.truncate(plans);
        }
    }
}

#[test]
fn evicting_a_plan_spares_those_that_share_its_prefix() {
    let mut stream = greedy(Limits { plans: 3, ..Limits::default() });
    hits(&mut stream, [&[1, 2], &[1], &[1, 2, 3], &[4]]);
    assert_eq!(hits(&mut stream, [&[1], &[1, 2, 3], &[1, 2]]), [true, true, false]);
}

#[test]
fn the_trigger_that_fired_least_recently_is_evicted() {
    let mut stream = greedy(Limits { triggers_per_plan: 2, ..Limits::default() });
    let [a, b, c] = [0, 1, 2].map(|number| [1, UNFUSABLE + number]);
    assert_eq!(hits(&mut stream, [&a, &b, &a, &c, &a, &b]), [false, false, true, false, true, false]);
    assert_eq!((stream.statistics().evicted_triggers, stream.statistics().evicted_plans), (2, 0));
}

#[test]
fn a_long_body_evicts_as_many_plans_as_it_needs_and_is_itself_kept() {
    let mut stream = greedy(Limits { stored_operations: 4, ..Limits::default() });
    assert_eq!(hits(&mut stream, [&[1], &[2], &[3; 9], &[3; 9]]), [false, false, false, true]);
    assert_eq!(stream.statistics().stored_plans, 1);
}

#[test]
fn a_plan_kept_by_the_caller_outlives_its_eviction_and_its_id_is_not_reused() {
    let mut stream = greedy(Limits { plans: 1, ..Limits::default() });
    let mut kept = Vec::new();
    for token in [1, 2, 1] {
        stream.record(call(token, &[], &[tensor(0)]), |_| {}).unwrap();
        stream.sync(|execution| kept.push(Arc::clone(execution.plan()))).unwrap();
    }
    assert_eq!(kept.iter().map(Arc::strong_count).collect::<Vec<_>>(), [1, 1, 2]);
    assert!(kept[0].body() == kept[2].body() && kept[0].id() != kept[2].id());
}

#[test]
fn a_full_queue_runs_says_so_and_is_cached() {
    let mut stream = greedy(Limits { queue: 4, ..Limits::default() });
    let runs = run_chain(&mut stream, &[1; 10]).unwrap();
    let summary: Vec<_> = runs.iter().map(|run| (run.contains(": hit"), run.contains("the queue was full"))).collect();
    assert_eq!(summary, [(false, true), (true, true), (false, false)]);
    assert_eq!(stream.statistics().full_queues, 2);
}

#[test]
fn an_operation_may_have_thousands_of_operands() {
    let mut stream = greedy(Limits::default());
    for first in [0, 1 << 40] {
        let inputs: Vec<_> = (0..3000).chain(0..3000).map(|number| tensor(first + (number << 12)).read()).collect();
        stream.record(call(1, &inputs, &[tensor(1)]), |_| {}).unwrap();
        stream.sync(|execution| assert_eq!(execution.plan().kernels()[0].inputs().len(), 3000)).unwrap();
    }
    assert_eq!((stream.statistics().misses, stream.statistics().hits), (1, 1));
}
