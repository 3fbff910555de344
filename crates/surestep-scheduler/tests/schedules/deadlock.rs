//! Exhaustive searches for deadlock.

use std::collections::HashSet;

use surestep_scheduler::{Cost, Dependency, Fault, LockOp, LockState, Procedure, StreamId};

use crate::notation::{Member, Op, Program, stream};
use crate::replay::verify;
use crate::rules::{self, Stack};

/// One more than can hold a lock while preemptible, and a bystander.
const STREAMS: usize = 4;
/// Further takes of one lock change nothing but its count.
const MOST_TAKES: usize = 2;

/// Every lock operation with every set of writes, and with no read or any one. Reads never wait.
fn every_op() -> Vec<Op> {
    let named =
        Dependency::ALL.into_iter().flat_map(|dependency| [LockOp::Lock(dependency), LockOp::Unlock(dependency)]);
    let mut ops = Vec::new();
    for lock in named.chain([LockOp::UnlockTop]).map(Some).chain([None]) {
        for written in 0..16 {
            let writes =
                Vec::from_iter(Dependency::ALL.into_iter().filter(|&dependency| written >> dependency as u8 & 1 == 1));
            for read in Dependency::ALL.map(Some).into_iter().chain([None]) {
                ops.push(Op { lock, reads: Vec::from_iter(read), writes: writes.clone(), ..Op::default() });
            }
        }
    }
    ops
}

fn assert_same_answers(state: &LockState, id: StreamId, stack: &Stack) {
    assert_eq!(state.top(id), stack.last().copied());
    assert_eq!(state.depth(id), stack.len() as u64);
    assert_eq!(state.is_non_preemptible(id), rules::is_non_preemptible(stack));
    assert!(Dependency::ALL.iter().all(|&dependency| state.holds(id, dependency) == stack.contains(&dependency)));
}

/// A holder has instructions left, or it would be an error. So if some holder can issue *whatever* its head is, or with
/// no holder every stream can, then no streams of any length are stuck in that state.
#[test]
fn every_reachable_lock_state_has_a_way_forward() {
    let ops = every_op();
    let mut seen = HashSet::from([LockState::new()]);
    let mut pending = vec![(LockState::new(), vec![Stack::new(); STREAMS])];
    while let Some((state, stacks)) = pending.pop() {
        let mut never_waits = [true; STREAMS];
        for (stream, stack) in stacks.iter().enumerate() {
            let id = StreamId::new(stream);
            assert_same_answers(&state, id, stack);
            for op in &ops {
                let expected = rules::fault(stack, op).map_or_else(|| Ok(rules::may_issue(&stacks, stream, op)), Err);
                assert_eq!(state.can_issue(id, op).map_err(|error| error.fault), expected, "{stacks:?} {id} {op:?}");
                never_waits[stream] &= expected != Ok(false);

                let mut next = state.clone();
                match (expected, next.record(id, op).map_err(|error| error.fault)) {
                    (Ok(true), Ok(())) => {}
                    (Ok(false), Err(Fault::Blocked { dependency, holder })) => {
                        assert!(holder != id && stacks[holder.index()].contains(&dependency) && next == state);
                        continue;
                    }
                    (expected, recorded) => {
                        assert!(expected.is_err() && expected.err() == recorded.err() && next == state);
                        continue;
                    }
                }
                let mut stacks = stacks.clone();
                rules::apply(&mut stacks[stream], op);
                assert_same_answers(&next, id, &stacks[stream]);
                let within_bounds = stacks[stream].chunk_by(|a, b| a == b).all(|takes| takes.len() <= MOST_TAKES);
                if within_bounds && seen.insert(next.clone()) {
                    pending.push((next, stacks));
                }
            }
        }
        let holders = Vec::from_iter((0..STREAMS).filter(|&stream| !stacks[stream].is_empty()));
        let moves =
            holders.iter().any(|&holder| never_waits[holder]) || (holders.is_empty() && !never_waits.contains(&false));
        assert!(moves, "deadlock in {stacks:?}");
    }
    // Without Branch, each of the other three is free or taken so often by any stream. With it, one stream holds all.
    assert_eq!(seen.len(), (1 + STREAMS * MOST_TAKES).pow(3) + STREAMS * MOST_TAKES * (1 + MOST_TAKES).pow(3));
}

#[test]
fn every_three_short_streams_finish_under_every_procedure() {
    let singles = ["i", "w!M", "w!V", "w!M!V"].map(String::from);
    let sections = ["B", "M", "V", "S"].into_iter().flat_map(|outer| {
        let inner = ["i", "w!M", "w!V", "l+B u-", "l+M u-", "l+V u-", "l+S u-"];
        inner.map(|inner| format!("l+{outer} {inner} u-"))
    });
    let streams = singles.into_iter().chain(sections).map(|text| stream(&text));
    let streams = Vec::from_iter(streams.filter(|ops| rules::first_fault(ops).is_none()));
    assert_eq!(streams.len(), 23);
    for choice in 0..streams.len().pow(3) {
        let members =
            (0..3).map(|digit| Member::Stream(streams[choice / streams.len().pow(digit) % streams.len()].clone()));
        let mut program = Program { procedure: Procedure::Sequential, cost: Cost::Nops, members: members.collect() };
        for procedure in Procedure::all(choice as u64) {
            program.procedure = procedure;
            assert_eq!(verify(&program, &program.run().unwrap()), Ok(()), "{program:?}");
        }
    }
}
