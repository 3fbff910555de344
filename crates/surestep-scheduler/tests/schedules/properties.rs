//! Generated programs, fed to the replay checker.

use std::collections::HashMap;

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::RngSeed;
use surestep_scheduler::{Cost, Dependency, LockOp, Procedure};

use crate::notation::{Member, Op, Program, schedule};
use crate::replay::verify;
use crate::rules::{self, Stack};

fn op() -> impl Strategy<Value = Op> {
    let dependency = || select(&Dependency::ALL);
    let dependencies = || prop_oneof![3 => Just(Vec::new()), 1 => subsequence(&Dependency::ALL, 1..=2)];
    let lock = prop_oneof![
        4 => Just(None),
        4 => dependency().prop_map(|dependency| Some(LockOp::Lock(dependency))),
        1 => dependency().prop_map(|dependency| Some(LockOp::Unlock(dependency))),
        3 => Just(Some(LockOp::UnlockTop)),
    ];
    (prop::bool::weighted(0.3), any::<u16>(), lock, dependencies(), dependencies(), 0..4u32).prop_map(
        |(comment, serial, lock, reads, writes, nops)| Op {
            name: format!("{}{serial}", if comment { '#' } else { 'i' }),
            lock,
            reads,
            writes,
            nops,
        },
    )
}

/// Leaves out the instructions at fault, and releases what remains.
fn repaired(mut ops: Vec<Op>) -> Vec<Op> {
    let mut stack = Stack::new();
    ops.retain(|op| rules::fault(&stack, op).is_none().then(|| rules::apply(&mut stack, op)).is_some());
    ops.extend(stack.iter().map(|_| Op::parse("release-")));
    ops
}

fn sound_stream() -> impl Strategy<Value = Vec<Op>> + Clone {
    prop::collection::vec(op(), 0..16).prop_map(repaired).boxed()
}

fn mostly_sound_stream() -> impl Strategy<Value = Vec<Op>> {
    prop_oneof![4 => sound_stream(), 1 => prop::collection::vec(op(), 0..4)]
}

fn scheduler_of(members: impl Strategy<Value = Vec<Member>>) -> impl Strategy<Value = Program> {
    let cost = prop_oneof![1 => Just(Cost::Uniform), 3 => Just(Cost::Nops)];
    (0..5usize, any::<u64>(), cost, members).prop_map(|(index, seed, cost, members)| Program {
        procedure: Procedure::all(seed)[index],
        cost,
        members,
    })
}

fn nested(stream: impl Strategy<Value = Vec<Op>> + 'static) -> impl Strategy<Value = Program> {
    let member = stream
        .prop_map(Member::Stream)
        .prop_recursive(3, 12, 3, |inner| scheduler_of(prop::collection::vec(inner, 0..4)).prop_map(Member::Nested));
    scheduler_of(prop::collection::vec(member, 0..5))
}

fn assert_every_procedure_replays(mut program: Program, seed: u64) {
    for procedure in Procedure::all(seed) {
        program.procedure = procedure;
        assert_eq!(verify(&program, &program.run().unwrap()), Ok(()), "under {procedure}");
    }
}

fn config(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(9), failure_persistence: None, ..ProptestConfig::default() }
}

proptest! {
    #![proptest_config(config(500))]

    #[test]
    fn flat_programs_replay(
        program in scheduler_of(prop::collection::vec(sound_stream().prop_map(Member::Stream), 0..7)),
        seed: u64,
    ) {
        assert_every_procedure_replays(program, seed);
    }

    #[test]
    fn nested_programs_replay(program in nested(sound_stream()), seed: u64) {
        assert_every_procedure_replays(program, seed);
    }

    #[test]
    fn a_run_fails_exactly_when_a_stream_is_at_fault(program in nested(mostly_sound_stream())) {
        let streams = program.streams();
        match program.run() {
            Ok(_) => prop_assert!(streams.iter().all(|ops| rules::first_fault(ops).is_none())),
            Err(error) => {
                let (ops, position) = (streams[error.stream.index()], error.position.unwrap());
                prop_assert_eq!(rules::first_fault(ops), Some((position, error.fault)));
                prop_assert!(error.instruction.is_none_or(|text| text == ops[position as usize].name));
            }
        }
    }
}

proptest! {
    #![proptest_config(config(3))]

    #[test]
    fn programs_of_many_streams_replay(
        members in prop::collection::vec(sound_stream().prop_map(Member::Stream), 130..200),
        seed: u64,
    ) {
        assert_every_procedure_replays(Program { procedure: Procedure::Sequential, cost: Cost::Nops, members }, seed);
    }
}

#[test]
fn random_is_uniform_among_the_streams_that_may_issue() {
    let mut successors = HashMap::<String, u32>::new();
    for seed in 0..15_000 {
        let order = schedule(Procedure::Random { seed }, "a1+V a2- | b1!V | c1 | d1 | e1!V");
        if let Some(rest) = order.strip_prefix("a1 ") {
            *successors.entry(rest[..2].into()).or_default() += 1;
        }
    }
    // A fifth of the runs start with a1, and a third of those go on with each: 1,000, with a deviation of 31.
    assert_eq!(successors.len(), 3);
    assert!(["a2", "c1", "d1"].iter().all(|name| successors[*name].abs_diff(1000) < 120), "{successors:?}");
}

#[test]
fn a_seed_fixes_the_order() {
    let order = |seed| schedule(Procedure::Random { seed }, "a1 a2 a3 | b1 b2 b3 | c1 c2 c3");
    insta::assert_snapshot!(order(1), @"b1 b2 a1 c1 a2 c2 c3 b3 a3");
    assert_ne!(order(1), order(2));
}
