//! Finds out the values and taints of the elements that a trace comes to.
//!
//! A trace through a long chain of reductions or stencils would need a probe for each link, and each probe runs the chain
//! up to there. So after the first few, a probe also keeps all of the values that the trace may come to next, twice as
//! many each time, as far as memory allows.

use surestep_ir::typed::{Kind, TypedProgram, ValueId};
use surestep_ir::{Nonfinite, Shape, Tracked, count, ravel, unravel};

use super::Inquiry;
use super::draft::ancestors;
use super::probe::{Answers, scalar};
use super::trace::is_move;
use crate::{Array, StepError};

/// A short trace needs no more than this many probes, which keep nothing.
const PLAIN_PROBES: u32 = 3;
/// More than this is slower to fill than to do without.
const MOST_KEPT_BYTES: u64 = 64 << 20;

/// All the elements of a value, in row-major order.
struct Contents {
    values: Array,
    taints: Array,
}

impl Contents {
    fn get(&self, element: usize) -> Tracked {
        Tracked { value: scalar(&self.values, element), is_tainted: scalar(&self.taints, element).is_true() }
    }
}

#[derive(Default)]
pub(super) struct Kept {
    values: foldhash::HashMap<ValueId, Contents>,
    probes: u32,
}

impl Inquiry<'_> {
    /// The index of the first tainted element of a value, within the block of this shape that begins at `start`.
    pub(super) fn first_tainted(
        &mut self,
        value: ValueId,
        start: &[usize],
        shape: &[usize],
    ) -> Result<Option<Shape>, StepError> {
        let index =
            |element| -> Shape { unravel(element, shape).iter().zip(start).map(|(at, start)| start + at).collect() };
        if let Some(contents) = self.kept.values.get(&value) {
            let whole = &self.program[value].shape;
            return Ok((0..count(shape)).map(index).find(|index| contents.get(ravel(index, whole)).is_tainted));
        }
        if count(shape) == 0 {
            return Ok(None);
        }
        let block = self.program.block(value, start, shape);
        let taints = self.program.is_tainted(block);
        let first = match self.probe_and_keep(&[value], &[taints], vec![]) {
            Err(StepError::OverLimit { .. }) => self.probe(Nonfinite::Refuse, &[taints], &[])?.first_true[0],
            outcome => outcome?.first_true[0],
        };
        Ok(first.map(index))
    }

    /// The same among all of its elements.
    pub(super) fn first_tainted_of_all(&mut self, value: ValueId) -> Result<Option<Shape>, StepError> {
        let shape = self.program[value].shape.clone();
        self.first_tainted(value, &vec![0; shape.len()], &shape)
    }

    /// The element at an index of each value, with its taint.
    pub(super) fn elements(&mut self, wanted: &[(ValueId, Shape)]) -> Result<Vec<Tracked>, StepError> {
        let kept = |(value, index): &(ValueId, Shape)| {
            Some(self.kept.values.get(value)?.get(ravel(index, &self.program[*value].shape)))
        };
        if let Some(all) = wanted.iter().map(kept).collect() {
            return Ok(all);
        }
        let mut asked = vec![];
        for (value, index) in wanted {
            let element = self.program.element(*value, index);
            asked.extend([element, self.program.is_tainted(element)]);
        }
        let roots: Vec<_> = wanted.iter().map(|&(value, _)| value).collect();
        let answers: Vec<_> = match self.probe_and_keep(&roots, &[], asked.clone()) {
            Err(StepError::OverLimit { .. }) => {
                let policies = [Nonfinite::Allow, Nonfinite::Refuse].into_iter().cycle();
                asked
                    .iter()
                    .zip(policies)
                    .map(|(&value, policy)| self.single(value, policy))
                    .collect::<Result<_, _>>()?
            }
            outcome => outcome?.arrays.iter().map(|array| scalar(array, 0)).collect(),
        };
        Ok(answers.chunks(2).map(|pair| Tracked { value: pair[0], is_tainted: pair[1].is_true() }).collect())
    }

    /// A probe that also keeps the values just behind `roots`, in place of those kept so far.
    fn probe_and_keep(
        &mut self,
        roots: &[ValueId],
        searches: &[ValueId],
        mut arrays: Vec<ValueId>,
    ) -> Result<Answers, StepError> {
        self.kept.values.clear();
        self.kept.probes += 1;
        let (asked, mut room, mut kept) = (arrays.len(), (self.budget / 4).min(MOST_KEPT_BYTES), vec![]);
        if let Some(doublings) = self.kept.probes.checked_sub(PLAIN_PROBES) {
            for link in links_behind(&self.program, roots).into_iter().take(4 << doublings.min(24)) {
                let own = &self.program[link];
                if let Some(left) = room.checked_sub(count(&own.shape).saturating_mul(own.storage.width() + 1) as u64) {
                    arrays.extend([link, self.program.is_tainted(link)]);
                    kept.push(link);
                    room = left;
                }
            }
        }
        let mut answers = self.probe(Nonfinite::Refuse, searches, &arrays)?;
        let mut rest = answers.arrays.split_off(asked).into_iter();
        for link in kept {
            let (values, taints) = rest.next().zip(rest.next()).expect("both were asked for");
            self.kept.values.insert(link, Contents { values, taints });
        }
        Ok(answers)
    }
}

/// The values behind `roots` that a trace may ask about, the latest first: the operands of what is not elementwise, and
/// the results of what does not merely move elements.
fn links_behind(program: &TypedProgram, roots: &[ValueId]) -> Vec<ValueId> {
    let (is_ancestor, mut is_link) = (ancestors(program, roots), vec![false; program.values().len()]);
    let mut links = vec![];
    for (id, value) in program.numbered_values().rev().filter(|(id, _)| is_ancestor[id.index()]) {
        let is_asked = match value.kind {
            Kind::Apply(..) | Kind::Input(..) => is_link[id.index()],
            Kind::Constant(_) | Kind::Parameter(_) | Kind::Count | Kind::Call(..) | Kind::Loop(..) => false,
            ref kind => is_link[id.index()] || !is_move(kind),
        };
        if is_asked || roots.contains(&id) {
            links.push(id);
        }
        if !matches!(value.kind, Kind::Apply(..) | Kind::Result(..)) {
            // Behind a move, a trace asks only about the last operand that is not one.
            let is_skipped = |operand: ValueId| {
                is_move(&value.kind)
                    && (is_move(&program[operand].kind) || matches!(program[operand].kind, Kind::Input(..)))
            };
            for &operand in value.kind.operands().iter().filter(|&&operand| !is_skipped(operand)) {
                is_link[operand.index()] = true;
            }
        }
    }
    links
}
