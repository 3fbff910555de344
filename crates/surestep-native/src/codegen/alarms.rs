//! Gathers the reasons to leave an iteration.

use surestep_pointwise::primitive::{Dataflow, Definition, Predicate, Primitive, Relation, ValueId, Width};

use super::body::Action;
use super::tiling::Tiling;
use super::work::Task;
use super::{Body, Target, Vectors, Virtual};

const LESS: Primitive = Primitive::Compare(Predicate { relation: Relation::Less, negated: false });

/// An alarm that only tests a float against a uniform limit. Keeping the furthest of all such floats takes one
/// instruction for each, where a comparison and a union take two.
#[derive(Clone, Copy)]
pub(super) struct Bound {
    pub(super) value: ValueId,
    pub(super) limit: ValueId,
    /// [`Primitive::Greater`] for an upper limit, and [`Primitive::Lesser`] for a lower one.
    further: Primitive,
}

impl Bound {
    pub(super) fn of(dataflow: &Dataflow, task: &Task) -> Option<Self> {
        if !task.raises_alarm || task.is_result || task.user_count > 0 {
            return None;
        }
        let Definition::Apply(LESS, [low, high, _]) = dataflow.definitions[task.id.index()] else { return None };
        match [low, high].map(|id| dataflow.uniform[id.index()]) {
            [true, _] => Some(Self { value: high, limit: low, further: Primitive::Greater }),
            [_, true] => Some(Self { value: low, limit: high, further: Primitive::Lesser }),
            _ => None,
        }
    }
}

/// The float that is furthest past a limit so far, or else that limit.
struct Extreme {
    limit: Virtual,
    further: Primitive,
    width: Width,
    furthest: Virtual,
}

#[derive(Default)]
pub(super) struct Alarms {
    /// For each width, the union of the masks that raise the alarm.
    unions: [Option<Virtual>; 4],
    extremes: Vec<Extreme>,
}

impl Alarms {
    /// Each takes a register or a spill slot until the iteration ends.
    const MOST_EXTREMES: usize = 8;

    pub(super) fn add<T: Target>(&mut self, body: &mut Body<T>, width: Width, mask: Virtual) {
        let union = &mut self.unions[width as usize];
        *union = Some(union.map_or(mask, |so_far| body.apply(Primitive::Either, width, &[so_far, mask])));
    }

    /// Takes one vector of a bound's value.
    pub(super) fn add_bounded<T: Target>(
        &mut self,
        body: &mut Body<T>,
        Bound { further, .. }: Bound,
        width: Width,
        [value, limit]: [Virtual; 2],
    ) {
        let is_same = |own: &Extreme| (own.limit, own.further, own.width) == (limit, further, width);
        let position = self.extremes.iter().position(is_same).unwrap_or_else(|| {
            if self.extremes.len() == Self::MOST_EXTREMES {
                self.compare_extremes(body);
            }
            self.extremes.push(Extreme { limit, further, width, furthest: limit });
            self.extremes.len() - 1
        });
        // A NaN in the first operand is passed over, as the comparison would.
        let furthest = &mut self.extremes[position].furthest;
        *furthest = body.apply(further, width, &[value, *furthest]);
    }

    /// Takes every vector of a float that must be finite.
    pub(super) fn add_watched<T: Target>(&mut self, body: &mut Body<T>, width: Width, words: Vectors) {
        let nonfinite = any_nonfinite(body, width, words);
        self.add(body, width, nonfinite);
    }

    pub(super) fn leave_if_any<T: Target>(mut self, body: &mut Body<T>, tiling: Tiling) {
        self.compare_extremes(body);
        for (width, union) in Width::ALL.into_iter().zip(self.unions) {
            if let Some(union) = union {
                body.step(Action::LeaveIfAny { width, lanes: tiling.lanes(width) as u8 }, &[union]);
            }
        }
    }

    fn compare_extremes<T: Target>(&mut self, body: &mut Body<T>) {
        while let Some(Extreme { limit, further, width, furthest }) = self.extremes.pop() {
            let operands = if further == Primitive::Greater { [limit, furthest] } else { [furthest, limit] };
            let is_past = body.apply(LESS, width, &operands);
            self.add(body, width, is_past);
        }
    }
}

/// Tests several vectors at once. A sum of products is nonfinite if any factor is. Its terms are independent, since one
/// long chain would hold up the end of the iteration.
fn any_nonfinite<T: Target>(body: &mut Body<T>, width: Width, words: Vectors) -> Virtual {
    let sum = if width == Width::Bits64 {
        let term = |some: &[Virtual]| match *some {
            [a, b, c] => body.apply(Primitive::MultiplyAdd, width, &[a, b, c]),
            [a, b] => body.apply(Primitive::Add, width, &[a, b]),
            _ => some[0],
        };
        let terms: Vectors = words.chunks(3).map(term).collect();
        terms.into_iter().reduce(|sum, term| body.apply(Primitive::Add, width, &[sum, term])).expect("it has a vector")
    } else {
        // Everyday float32 values, such as a mask of -1e38, would overflow in a product or a sum with each other.
        let difference = |pair: &[Virtual]| match *pair {
            [a, b] => body.apply(Primitive::Subtract, width, &[a, b]),
            _ => pair[0],
        };
        let differences = words.chunks(2).map(difference).collect();
        body.by_halves(differences, |body, a, b| {
            let zero = body.constant(width, 0);
            body.apply(Primitive::MultiplyAdd, width, &[a, zero, b])
        })
    };
    body.apply(Primitive::NonFinite, width, &[sum])
}
