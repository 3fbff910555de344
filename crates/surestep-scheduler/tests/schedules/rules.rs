//! The lock rules in their plainest form: a real stack for each stream, and one question after another.

use surestep_scheduler::Dependency::{self, Branch, M0, Scc, Vcc};
use surestep_scheduler::{Fault, Instruction, LockOp};

use crate::notation::Op;

pub(crate) type Stack = Vec<Dependency>;

pub(crate) fn is_comment(op: &Op) -> bool {
    op.is_comment() && op.lock.is_none() && op.reads.is_empty() && op.writes.is_empty()
}

pub(crate) fn is_non_preemptible(stack: &Stack) -> bool {
    stack.contains(&Branch) || stack.contains(&Scc)
}

/// What `op` locks, for good or on the spot.
fn takes(stack: &Stack, op: &Op) -> Vec<Dependency> {
    let mut taken: Vec<_> =
        op.writes.iter().copied().filter(|write| *write != Branch && !stack.contains(write)).collect();
    if let Some(LockOp::Lock(dependency)) = op.lock {
        taken.push(dependency);
    }
    taken
}

/// Why a stream with this stack may never issue `op`.
pub(crate) fn fault(stack: &Stack, op: &Op) -> Option<Fault> {
    match (op.lock, stack.last()) {
        (Some(LockOp::Unlock(_) | LockOp::UnlockTop), None) => return Some(Fault::NothingToUnlock),
        (Some(LockOp::Unlock(named)), Some(&top)) if named != top => return Some(Fault::NotTop { named, top }),
        _ => {}
    }
    if let Some(&top) = stack.last()
        && let Some(dependency) = takes(stack, op).into_iter().filter(|&taken| taken < top).min()
    {
        return Some(Fault::BelowRank { dependency, top });
    }
    let needs = op.reads.iter().chain(op.writes.iter().filter(|&&write| write == Branch));
    let missing = needs.filter(|&need| !stack.contains(need) && op.lock != Some(LockOp::Lock(*need)));
    missing.min().map(|&need| Fault::NotHeld(need))
}

/// Whether `stream` may issue an `op` that has no fault.
pub(crate) fn may_issue(stacks: &[Stack], stream: usize, op: &Op) -> bool {
    if is_non_preemptible(&stacks[stream]) {
        return true;
    }
    if stacks.iter().any(is_non_preemptible) {
        return false;
    }
    let holder = |dependency| stacks.iter().position(|stack| stack.contains(&dependency));
    takes(&stacks[stream], op).into_iter().all(|dependency| match holder(dependency) {
        Some(holder) => holder == stream,
        None => dependency != Branch || (holder(M0).is_none() && holder(Vcc).is_none()),
    })
}

pub(crate) fn apply(stack: &mut Stack, op: &Op) {
    match op.lock {
        Some(LockOp::Lock(dependency)) => stack.push(dependency),
        Some(_) => drop(stack.pop()),
        None => {}
    }
}

/// The first fault of a whole stream, with the position of the instruction to blame.
pub(crate) fn first_fault(ops: &[Op]) -> Option<(u64, Fault)> {
    let (mut stack, mut taken_at) = (Stack::new(), Vec::new());
    for (position, op) in (0..).zip(ops) {
        if let Some(fault) = fault(&stack, op) {
            return Some((position, fault));
        }
        apply(&mut stack, op);
        taken_at.resize(stack.len(), position);
    }
    let top = stack.last()?;
    Some((taken_at[stack.iter().position(|held| held == top)?], Fault::EndedHolding(*top)))
}
