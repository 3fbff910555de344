//! Looks into loops, by writing out a round after a shorter copy of the loop.
//!
//! A taint is followed exactly through a loop of up to [`EXACT_ROUNDS`]. In a longer one that would take a probe for each
//! round, so the trace skips back instead:
//!
//! 1. To the round since which its element has been tainted without a break. That finds the cell that went bad, in a loop
//!    that works element by element.
//! 2. If that has led [several times](SKIPS_BY_ELEMENT) to still earlier rounds, the taint is spreading, as in a stencil.
//!    It then skips to the round since which there has always been a tainted cell that was not tainted before the loop,
//!    and goes on from the first such cell. Only the values that its own depends on count.
//!
//! Each skip runs the loop once, with a counter of such rounds added.

use std::sync::Arc;

use surestep_ir::typed::{Kind, Loop, Requirement, TypedProgram, Unread, Value, ValueId};
use surestep_ir::{Nonfinite, Op, Part, Shape, Storage};

use super::draft::{Draft, ancestors};
use super::trace::Cell;
use super::{Inquiry, Scope};
use crate::StepError;

const EXACT_ROUNDS: usize = 32;
const SKIPS_BY_ELEMENT: usize = 3;

/// What a counter watches at the end of each round.
enum Watch<'a> {
    /// Whether this element of the carried value at this position is tainted.
    Element(usize, &'a [usize]),
    /// Whether any cell of the carried values at these positions is [newly tainted](newly_tainted).
    Any(&'a [usize]),
}

/// Which elements are tainted in `now`, though they were not in `before`.
fn newly_tainted(program: &mut Draft, now: ValueId, before: ValueId) -> ValueId {
    let (is_tainted, was_tainted) = (program.is_tainted(now), program.is_tainted(before));
    let was_clean = program.apply(Op::Not, &[was_tainted]);
    program.apply(Op::And, &[is_tainted, was_clean])
}

/// The position of a carried value, and then those of the others that it depends on over any number of rounds.
fn dependencies(Loop { body, carried, .. }: &Loop, position: usize) -> Vec<usize> {
    let (mut positions, mut waiting) = (vec![position], vec![carried[position]]);
    let mut is_seen = vec![false; body.values().len()];
    while let Some(id) = waiting.pop() {
        if std::mem::replace(&mut is_seen[id.index()], true) {
            continue;
        }
        waiting.extend(body[id].kind.operands());
        if let Kind::Input(other, _) = body[id].kind
            && other < carried.len()
            && other != position
        {
            positions.push(other);
            waiting.push(carried[other]);
        }
    }
    positions
}

/// Whether anything in a body, or in a loop within it, can fail under this policy.
fn has_checks(body: &TypedProgram, policy: Nonfinite) -> bool {
    let mut waiting = vec![body];
    while let Some(body) = waiting.pop() {
        if !body.requirements.is_empty() || policy == Nonfinite::Refuse && !body.unread.is_empty() {
            return true;
        }
        for value in body.values() {
            match &value.kind {
                Kind::Gather(..) | Kind::Scatter(..) => return true,
                Kind::Loop(inner, _) => waiting.push(&inner.body),
                _ => {}
            }
        }
    }
    false
}

fn shortened(whole: &Loop, count: usize) -> Arc<Loop> {
    Arc::new(Loop { first: whole.first, count, body: whole.body.clone(), carried: whole.carried.clone() })
}

impl Inquiry<'_> {
    /// A tainted element of a round that has been written out, behind this element of a loop's result. `skips` counts
    /// those that this trace has made.
    pub(super) fn behind_loop(
        &mut self,
        id: ValueId,
        position: usize,
        index: &Shape,
        skips: &mut usize,
    ) -> Result<Cell, StepError> {
        let (whole, starts) = self.loop_at(id);
        if whole.count <= EXACT_ROUNDS {
            let mut inputs = starts;
            for round in 0..whole.count {
                inputs = self.write_out(id, round, inputs).1;
            }
            return Ok((inputs[position], index.clone()));
        }
        *skips += 1;
        if *skips <= SKIPS_BY_ELEMENT {
            let round = self.first_of_streak(id, &Watch::Element(position, index))?;
            return Ok((self.round(id, round).1[position], index.clone()));
        }
        let was_tainted = self.elements(&[(starts[position], index.clone())])?[0].is_tainted;
        if was_tainted {
            return Ok((starts[position], index.clone()));
        }
        let watched = dependencies(&whole, position);
        let round = self.first_of_streak(id, &Watch::Any(&watched))?;
        let ends = self.round(id, round).1;
        for position in watched {
            let is_new = newly_tainted(&mut self.program, ends[position], starts[position]);
            if let Some(index) = self.first_true(is_new)? {
                return Ok((ends[position], index));
            }
        }
        Err(StepError::Irreproducible)
    }

    /// Writes out the first round that fails a check, in the first of the loops among `values` that has one.
    pub(super) fn first_failing_round(
        &mut self,
        values: &[ValueId],
        policy: Nonfinite,
    ) -> Result<Option<Scope>, StepError> {
        for &id in values {
            let Kind::Loop(whole, _) = &self.program[id].kind else { continue };
            if !has_checks(&whole.body, policy) || !self.fails_within(id, whole.count, policy)? {
                continue;
            }
            // A run stops at its first failure, so none of these takes longer than the step did.
            let (mut passes, mut fails) = (0, whole.count);
            while passes + 1 < fails {
                let middle = passes.midpoint(fails);
                if self.fails_within(id, middle, policy)? { fails = middle } else { passes = middle }
            }
            return Ok(Some(self.round(id, passes).0));
        }
        Ok(None)
    }

    fn fails_within(&self, id: ValueId, rounds: usize, policy: Nonfinite) -> Result<bool, StepError> {
        let ((whole, starts), mut alone) = (self.loop_at(id), Draft::default());
        let is_needed = ancestors(&self.program, &starts);
        let ids = alone.copy(&self.program, |value| is_needed[value.index()], None);
        let kind = Kind::Loop(shortened(&whole, rounds), starts.iter().map(|start| ids[start.index()]).collect());
        let label = alone.0.add_label(self.program.label_of(id).clone());
        alone.0.push(Value { kind, label, ..self.program[id].clone() });
        self.fails(&alone, policy)
    }

    /// A loop and its operands.
    fn loop_at(&self, id: ValueId) -> (Arc<Loop>, Vec<ValueId>) {
        let Kind::Loop(whole, operands) = &self.program[id].kind else { unreachable!("it is a loop") };
        (whole.clone(), operands.to_vec())
    }

    /// Adds a loop in place of the one at `id`, and gives its results.
    fn add_loop(&mut self, id: ValueId, new: Arc<Loop>, operands: &[ValueId]) -> Vec<ValueId> {
        let (mut results, carried) = (vec![], new.carried.len());
        let added = self.program.add(Kind::Loop(new, operands.into()), Storage::Bool, &[], id);
        if let Some(rounds) = self.rounds.get(&id).cloned() {
            self.rounds.insert(added, rounds);
        }
        for (position, &operand) in operands[..carried].iter().enumerate() {
            let Value { storage, shape, .. } = self.program[operand].clone();
            results.push(self.program.add(Kind::Result(position, added), storage, &shape, id));
        }
        results
    }

    /// [Writes out](Self::write_out) one round, after a loop over those before it.
    fn round(&mut self, id: ValueId, round: usize) -> (Scope, Vec<ValueId>) {
        let (whole, mut inputs) = self.loop_at(id);
        if round > 0 {
            let results = self.add_loop(id, shortened(&whole, round), &inputs);
            inputs[..results.len()].copy_from_slice(&results);
        }
        self.write_out(id, round, inputs)
    }

    /// Copies the body for a round with these inputs. It gives that copy, and the inputs of the next round.
    fn write_out(&mut self, id: ValueId, round: usize, mut inputs: Vec<ValueId>) -> (Scope, Vec<ValueId>) {
        let (whole, first_new) = (self.loop_at(id).0, self.program.values().len());
        let ids = self.program.copy(&whole.body, |_| true, Some(&inputs));
        let new = |value: ValueId| ids[value.index()];
        let values: Vec<_> = ids.iter().copied().filter(|value| value.index() >= first_new).collect();
        let rounds: Arc<[usize]> = self
            .rounds
            .get(&id)
            .into_iter()
            .flat_map(|outer| outer.iter().copied())
            .chain([whole.first + round])
            .collect();
        self.rounds.extend(values.iter().map(|&value| (value, rounds.clone())));

        let requirement =
            |own: &Requirement| Requirement { holds: new(own.holds), subject: new(own.subject), ..own.clone() };
        let requirements = whole.body.requirements.iter().map(requirement).collect();
        let unread = whole.body.unread.iter().map(|own| Unread { value: new(own.value), ..own.clone() }).collect();
        for (input, &carried) in inputs.iter_mut().zip(&whole.carried) {
            *input = new(carried);
        }
        (Scope { values, requirements, unread }, inputs)
    }

    /// The first of the rounds up to the last in all of which what is watched is true.
    fn first_of_streak(&mut self, id: ValueId, watch: &Watch<'_>) -> Result<usize, StepError> {
        let (whole, starts) = self.loop_at(id);
        // The counter is carried first. After the loop's own operands come the carried ones again, which stay as they are.
        let zero = self.program.constant(0_i64, id);
        let operands = [&[zero], &starts[..], &starts[..whole.carried.len()]].concat();
        let (mut body, mut inputs) = (Draft::default(), vec![]);
        let label = body.0.add_label(self.program.label_of(id).clone());
        for (position, &operand) in operands.iter().enumerate() {
            let kind = Kind::Input(position, Part::Real);
            inputs.push(body.0.push(Value { kind, label, ..self.program[operand].clone() }));
        }
        let (counter, (own_inputs, originals)) = (inputs[0], inputs[1..].split_at(starts.len()));
        let ids = body.copy(&whole.body, |_| true, Some(own_inputs));
        let ends: Vec<_> = whole.carried.iter().map(|carried| ids[carried.index()]).collect();

        let holds = match *watch {
            Watch::Element(position, index) => {
                let element = body.element(ends[position], index);
                body.is_tainted(element)
            }
            Watch::Any(positions) => {
                let mut holds = body.constant(false, counter);
                for &position in positions {
                    let is_new = newly_tainted(&mut body, ends[position], originals[position]);
                    let any = body.any(is_new);
                    holds = body.apply(Op::Or, &[holds, any]);
                }
                holds
            }
        };
        let (zero, one) = (body.constant(0_i64, counter), body.constant(1_i64, counter));
        let longer = body.apply(Op::Add, &[counter, one]);
        let counted = body.apply(Op::Where, &[holds, longer, zero]);

        let counting = Loop {
            first: whole.first,
            count: whole.count,
            body: body.0,
            carried: [&[counted], &ends[..]].concat().into(),
        };
        let streak = self.add_loop(id, Arc::new(counting), &operands)[0];
        match self.single(streak, Nonfinite::Refuse)?.bits as usize {
            0 => Err(StepError::Irreproducible),
            streak => Ok(whole.count - streak),
        }
    }
}
