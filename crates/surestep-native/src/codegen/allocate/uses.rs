//! When each value is used.

use super::{Allocator, NEVER};
use crate::codegen::Target;
use crate::codegen::body::Action;

impl<T: Target> Allocator<'_, T> {
    /// For each step, when each operand is next used after it. Leaves each value's first use in its state.
    pub(super) fn find_uses(&mut self) -> Vec<[u32; 4]> {
        let mut next_uses = vec![[NEVER; 4]; self.steps.len()];
        for (position, (step, next)) in self.steps.iter().zip(&mut next_uses).enumerate().rev() {
            if self.is_unused(step.action) {
                continue;
            }
            step.operands().iter().zip(next).for_each(|(operand, next)| *next = self.states[operand.index()].next_use);
            for operand in step.operands() {
                let state = &mut self.states[operand.index()];
                (state.next_use, state.uses) = (position as u32, state.uses + 1);
            }
        }
        next_uses
    }

    /// Whether it computes what no later step uses, as a transposition may.
    pub(super) fn is_unused(&self, action: Action<T::Opcode>) -> bool {
        matches!(action, Action::Compute(_, _, result) if self.states[result.index()].uses == 0)
    }
}
