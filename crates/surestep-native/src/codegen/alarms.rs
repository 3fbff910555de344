//! Gathers the reasons to leave an iteration.

use surestep_pointwise::primitive::{Dataflow, Definition, Predicate, Primitive, Relation, ValueId, Width};

use super::accumulator::Accumulator;
use super::body::Action;
use super::tiling::Tiling;
use super::work::{Task, Work};
use super::{Body, Target, Virtual};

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
        if !task.raises_alarm || task.is_stored || task.is_watched || task.user_count > 0 {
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
    watches: [Watch; 4],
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

    /// Takes one vector of a float that must be finite.
    pub(super) fn add_watched<T: Target>(&mut self, body: &mut Body<T>, width: Width, word: Virtual) {
        self.watches[width as usize].add(body, width, word);
    }

    /// Leaves the function if there is any alarm, apart from those that can wait in `postponed`.
    pub(super) fn finish<T: Target>(mut self, body: &mut Body<T>, tiling: Tiling, postponed: Postponed) {
        self.compare_extremes(body);
        for width in Width::ALL {
            let sum = self.watches[width as usize].finish(body, width);
            if let Some(accumulator) = postponed.0[width as usize] {
                let watch = Watch { sum: Some(accumulator.read(body)), unpaired: sum };
                let mut total = watch.finish(body, width).expect("it has a sum");
                if let Some(union) = self.unions[width as usize] {
                    let nan = body.constant(width, u64::MAX);
                    total = body.apply(Primitive::Select, width, &[union, nan, total]);
                }
                accumulator.write(body, total);
                continue;
            }
            if let Some(sum) = sum {
                let nonfinite = body.apply(Primitive::NonFinite, width, &[sum]);
                self.add(body, width, nonfinite);
            }
            if let Some(union) = self.unions[width as usize] {
                leave_if_any(body, tiling, width, union);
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

fn leave_if_any<T: Target>(body: &mut Body<T>, tiling: Tiling, width: Width, mask: Virtual) {
    body.step(Action::LeaveIfAny { width, lanes: tiling.lanes(width) as u8 }, &[mask]);
}

/// Alarms that wait until a loop has ended, since a test and a branch in each iteration cost a short formula a fifth of its
/// time. Each width of float has a sum, which any alarm makes nonfinite for good.
#[derive(Clone, Copy, Default)]
pub(super) struct Postponed([Option<Accumulator>; 4]);

impl Postponed {
    /// The sums get registers until `most_reserved` of those are taken in all.
    pub(super) fn new<T: Target>(body: &mut Body<T>, dataflow: &Dataflow, work: &Work, most_reserved: usize) -> Self {
        let mut postponed = Self::default();
        for width in [Width::Bits32, Width::Bits64] {
            let raises_alarm = work.tasks.iter().any(|task| task.raises_alarm && task.width == width);
            if raises_alarm || dataflow.watched.iter().any(|id| dataflow.widths[id.index()] == width) {
                postponed.0[width as usize] = Some(Accumulator::new(body, most_reserved));
            }
        }
        postponed
    }

    fn sums(self) -> impl Iterator<Item = (Width, Accumulator)> {
        Width::ALL.into_iter().zip(self.0).filter_map(|(width, sum)| Some((width, sum?)))
    }

    pub(super) fn begin_loop<T: Target>(self, body: &mut Body<T>) {
        for (width, sum) in self.sums() {
            let zero = body.constant(width, 0);
            sum.write(body, zero);
        }
    }

    pub(super) fn end_loop<T: Target>(self, body: &mut Body<T>, tiling: Tiling) {
        for (width, sum) in self.sums() {
            let total = sum.read(body);
            let nonfinite = body.apply(Primitive::NonFinite, width, &[total]);
            leave_if_any(body, tiling, width, nonfinite);
        }
    }
}

/// Floats that must be finite. They are merged two at a time into a sum, which is nonfinite if any of them is.
#[derive(Clone, Copy, Default)]
struct Watch {
    sum: Option<Virtual>,
    unpaired: Option<Virtual>,
}

impl Watch {
    fn add<T: Target>(&mut self, body: &mut Body<T>, width: Width, word: Virtual) {
        match self.unpaired.take() {
            Some(other) => self.merge(body, width, other, Some(word)),
            // The first float64 can be the sum itself.
            None if width == Width::Bits64 && self.sum.is_none() => self.sum = Some(word),
            None => self.unpaired = Some(word),
        }
    }

    fn merge<T: Target>(&mut self, body: &mut Body<T>, width: Width, a: Virtual, b: Option<Virtual>) {
        if let (Width::Bits64, Some(sum)) = (width, self.sum) {
            self.sum = Some(match b {
                Some(b) => body.apply(Primitive::MultiplyAdd, width, &[a, b, sum]),
                None => body.apply(Primitive::Add, width, &[a, sum]),
            });
            return;
        }
        // Everyday float32 values, such as a mask of -1e38, would overflow in a product or a sum with each other.
        let difference = b.map_or(a, |b| body.apply(Primitive::Subtract, width, &[a, b]));
        self.sum = Some(self.sum.map_or(difference, |sum| {
            let zero = body.constant(width, 0);
            body.apply(Primitive::MultiplyAdd, width, &[difference, zero, sum])
        }));
    }

    /// The sum, if any float was watched.
    fn finish<T: Target>(mut self, body: &mut Body<T>, width: Width) -> Option<Virtual> {
        if let Some(last) = self.unpaired {
            self.merge(body, width, last, None);
        }
        self.sum
    }
}
