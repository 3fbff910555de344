//! One round that is traced on placeholders, and the loop that it becomes if all rounds are like it.

use std::collections::BTreeMap;

use super::body::{Carried, Mark, Round};
use super::state::{Fate, Succession, collect_cells, moved};
use super::{Names, Repetition};
use crate::trace::cells::Cell;
use crate::trace::operand::Operand;
use crate::trace::real::Real;
use crate::trace::{CellId, Literal, Object, Result, Tracer};
use crate::typed::{Kind, ValueId};
use crate::{AdmissionError, Part, Scalar};

/// A loop of elementwise operations is unrolled if that gives at most this many, since it is then one pass over memory.
const MAX_FUSED_OPERATIONS: usize = 512;

pub(super) enum Verdict {
    /// The loop is in the program, but perhaps for its last round.
    Rolled,
    /// The names at these positions hold a number that changes. It may do as one that is known only at run time.
    Varies(Vec<usize>),
    /// The round changed a type, a shape or which names are aliases.
    Unsettled,
    /// The rounds differ, or are better unrolled.
    Unroll,
}

/// A cell that the round can reach.
struct Reached {
    id: CellId,
    /// As it was, and with placeholders for its elements.
    original: Cell,
    tried: Cell,
}

/// What a round that can be repeated did.
struct Pattern {
    rounds: usize,
    /// The placeholders that get other values. The counter is not among them.
    carried: Vec<Carried>,
    fates: BTreeMap<CellId, Fate>,
}

impl Repetition<'_, '_> {
    /// Unless it gives [`Verdict::Rolled`], the names and the cells are as they were.
    pub(super) fn try_to_roll(&mut self, names: &mut Names, varying: &[usize]) -> Result<Verdict> {
        let (tracer, place) = (self.tracer, self.tracer.place());
        let mut before = names.to_vec();
        let first_count = tracer.labelled("for", || {
            for &position in varying {
                if let Some(object) = &mut before[position] {
                    *object = tracer.weak(tracer.tensor(object)?);
                }
            }
            Ok(tracer.parameter(Scalar::from(self.range.at(self.done) as i64)))
        })?;
        let mark = Mark::new(tracer);
        let (reached, count) = (reach(tracer, &before), placeholder(first_count));
        let (counter, mut after) = (tracer.weak(count), before.clone());
        let saved = with_families(tracer, &reached);
        for cell in &reached {
            tracer.cells.borrow_mut().all[cell.id.index()] = cell.tried;
        }

        let outcome = tracer.in_round(None, || (self.body)(counter.clone(), &mut after)).map(|()| {
            // A name that the body assigns before reading it gets its value from a last round outside the loop.
            let is_plain = |object: &Object| *object == counter || !has_arrays(object);
            let needs_last_round =
                before.iter().zip(&after).any(|pair| matches!(pair, (None, Some(it)) if !is_plain(it)));
            self.pattern(&before, &after, &reached, needs_last_round)
        });
        let is_counter_needed = tracer.pins.borrow().was_needed(count.id);
        tracer.at(place);
        tracer.graph.borrow_mut().rename("for");
        let counting = Carried { placeholder: count.id, next: (count + tracer.constant(self.range.step.into())).id };
        let round = mark.take_back(tracer);
        for (id, cell) in saved {
            tracer.cells.borrow_mut().all[id.index()] = cell;
        }
        let pattern = match outcome {
            Err(error @ AdmissionError::Expansion { .. }) => return Err(error),
            // If the fault is not just that of a placeholder, the real round will have it too.
            Err(_) => return Ok(Verdict::Unroll),
            Ok(_) if is_counter_needed => return Ok(Verdict::Unroll),
            Ok(Err(verdict)) => return Ok(verdict),
            Ok(Ok(pattern)) => pattern,
        };
        if round.is_elementwise() && round.operations.saturating_mul(pattern.rounds) <= MAX_FUSED_OPERATIONS {
            return Ok(Verdict::Unroll);
        }

        let cells = tracer.labelled("for", || Ok(self.append(round, &pattern, counting, &reached)))?;
        self.done += pattern.rounds;
        for (name, (before, after)) in names.iter_mut().zip(before.iter().zip(after)) {
            *name = match (before, after) {
                (Some(before), _) => Some(moved(tracer, before, &cells)?),
                (None, Some(after)) if after == counter => Some(Object::extent(self.range.at(self.done - 1))),
                (None, after) => after.filter(|after| !has_arrays(after)),
            };
        }
        Ok(Verdict::Rolled)
    }

    /// Looks at a round that has just been traced. The error is why it cannot be repeated as it is.
    fn pattern(
        &self,
        before: &Names,
        after: &Names,
        reached: &[Reached],
        needs_last_round: bool,
    ) -> std::result::Result<Pattern, Verdict> {
        let tracer = self.tracer;
        let (mut succession, mut varying) = (Succession::default(), vec![]);
        for (position, pair) in before.iter().zip(after).enumerate() {
            match pair {
                (None, _) => {}
                (Some(before), Some(after)) if succession.pair(tracer, before, after) => {}
                (Some(before), Some(after)) if can_vary(tracer, before, after) => varying.push(position),
                _ => return Err(Verdict::Unsettled),
            }
        }
        if !varying.is_empty() {
            return Err(Verdict::Varies(varying));
        }
        if !succession.is_one_to_one() {
            return Err(Verdict::Unsettled);
        }

        let cells = tracer.cells.borrow();
        let is_stored_in = |cell: &Reached| cells.all[cell.id.index()] != cell.tried;
        // Where a reshape may or may not share memory, only real rounds keep track of what is in doubt.
        let is_doubtful = |id: CellId| cells.all[id.index()].family != id || cells.is_in_doubt(id);
        let has_doubts = reached.iter().any(|cell| is_doubtful(cell.id) || is_doubtful(succession.next(cell.id)));
        if has_doubts && reached.iter().any(is_stored_in) {
            return Err(Verdict::Unroll);
        }
        let rounds = self.range.count - self.done - usize::from(needs_last_round || has_doubts);
        let (fates, mut carried) = (succession.fates(rounds), vec![]);
        for cell in reached {
            match fates[&cell.id] {
                Fate::Replaced { after } if after > rounds => return Err(Verdict::Unroll),
                // Another name may still see it as it is when the loop lets go of it.
                Fate::Replaced { .. } if is_stored_in(cell) && cell.id.index() < self.first_own_cell => {
                    return Err(Verdict::Unsettled);
                }
                _ => {}
            }
            for (placeholder, next) in cell.tried.parts().zip(cells.all[succession.next(cell.id).index()].parts()) {
                if next != placeholder {
                    carried.push(Carried { placeholder, next });
                }
            }
        }
        if rounds < 2 || carried.iter().any(|carried| tracer.pins.borrow().was_needed(carried.placeholder)) {
            return Err(Verdict::Unroll);
        }
        Ok(Pattern { rounds, carried, fates })
    }

    /// Appends the loop, and puts its results in cells. Gives the cell that takes the place of each that it reached.
    fn append(
        &self,
        round: Round,
        pattern: &Pattern,
        counting: Carried,
        reached: &[Reached],
    ) -> BTreeMap<CellId, CellId> {
        let last_values = round.append_loop(self.tracer, self.done, pattern.rounds, &pattern.carried, counting);
        let last_value = |placeholder: ValueId| last_values[&placeholder];
        let mut cells = self.tracer.cells.borrow_mut();
        let mut places = BTreeMap::new();
        for cell in reached {
            let (re, im) = (last_value(cell.tried.re), cell.tried.im.map(last_value));
            let place = match pattern.fates[&cell.id] {
                Fate::Replaced { .. } => cells.add(re, im, cell.original.may_be_permuted),
                Fate::Exchanged(other) => {
                    if (re, im) != (cells.all[other.index()].re, cells.all[other.index()].im) {
                        cells.store(other, re, im);
                    }
                    other
                }
            };
            places.insert(cell.id, place);
        }
        places
    }
}

/// A value that stands for `start` in the first round, and for whatever takes its place in the others.
fn placeholder(start: Real<'_>) -> Real<'_> {
    let placeholder = start.tracer.add(Kind::Input(usize::MAX, Part::Real), start.storage, start.shape());
    start.tracer.pins.borrow_mut().starts.insert(placeholder.id, start.id);
    placeholder
}

/// The cells that the names refer to, each with placeholders.
fn reach(tracer: &Tracer, names: &Names) -> Vec<Reached> {
    let mut ids = vec![];
    names.iter().flatten().for_each(|object| collect_cells(object, &mut ids));
    ids.sort_unstable();
    ids.dedup();
    let reached = |id: CellId| {
        let original = tracer.cells.borrow().all[id.index()];
        let (mut tried, placeholders) = (original, tracer.contents(id).map(placeholder));
        (tried.re, tried.im) = (placeholders.re.id, placeholders.im.map(|im| im.id));
        Reached { id, original, tried }
    };
    ids.into_iter().map(reached).collect()
}

/// Every cell that a round may change, as it is now.
fn with_families(tracer: &Tracer, reached: &[Reached]) -> Vec<(CellId, Cell)> {
    let ids = reached.iter().flat_map(|cell| [cell.id, cell.original.family]);
    ids.map(|id| (id, tracer.cells.borrow().all[id.index()])).collect()
}

fn has_arrays(object: &Object) -> bool {
    let mut cells = vec![];
    collect_cells(object, &mut cells);
    !cells.is_empty()
}

/// Whether a constant became another Python number of the same type.
fn can_vary(tracer: &Tracer, before: &Object, after: &Object) -> bool {
    let Object::Constant(constant) = before else { return false };
    let after = match after {
        &Object::Constant(constant) => Operand::Constant(constant),
        Object::Array(array) if array.is_weak() => Operand::Weak(tracer.contents(array.cell)),
        _ => return false,
    };
    let fits = !matches!(constant.value, Literal::Int(integer) if i64::try_from(integer).is_err());
    fits && tracer.own_type(Operand::Constant(*constant)) == tracer.own_type(after)
}
