//! Evenly spaced numbers, and grids of them. Each is computed by NumPy's own steps, so that it has NumPy's bits.

use super::{Arguments, Entry};
use crate::trace::promotion::{inexact, working};
use crate::trace::real::Real;
use crate::trace::tensor::Tensor;
use crate::trace::{Literal, Object, Result, Tracer};
use crate::{Op, Reduction, Scalar, Shape, Storage};

pub(super) const ENTRIES: &[Entry] = &[
    Entry::new("arange", &["start", "stop", "step", "dtype"], 0, arange),
    Entry::new("linspace", &["start", "stop", "num", "endpoint", "retstep", "dtype"], 2, linspace),
];

/// The ends and the step of a range, as Python numbers.
#[derive(Clone, Copy)]
pub(super) struct Bounds {
    pub(super) start: Literal,
    pub(super) stop: Literal,
    pub(super) step: Literal,
}

impl Bounds {
    /// Reads those that are given. The start is 0 and the step is 1 unless they are.
    pub(super) fn new(tracer: &Tracer, start: Option<&Object>, stop: &Object, step: Option<&Object>) -> Result<Self> {
        let known = |object: &Object| {
            let storage = tracer.operand(object)?.storage();
            if storage.is_float() && storage != Storage::F64 {
                return Err(tracer.unsupported("with bounds narrower than float64; give `dtype=` instead"));
            }
            tracer.known(object, "single numbers as its bounds")
        };
        let (start, step) = (start.map_or(Ok(Literal::Int(0)), known)?, step.map_or(Ok(Literal::Int(1)), known)?);
        Ok(Self { start, stop: known(stop)?, step })
    }

    fn integers(self) -> Option<[i128; 3]> {
        Some([self.start.integer()?, self.stop.integer()?, self.step.integer()?])
    }

    pub(super) fn floats(self, tracer: &Tracer) -> Result<[f64; 3]> {
        let float = |bound: Literal| bound.real().filter(|it| it.is_finite());
        let floats = || Some([float(self.start)?, float(self.stop)?, float(self.step)?]);
        floats().ok_or_else(|| tracer.expected("bounds that are real and finite"))
    }

    /// The type of the range, unless one is asked for.
    pub(super) fn storage(self) -> Storage {
        if self.integers().is_some() { Storage::I64 } else { Storage::F64 }
    }

    /// How many numbers it has. A count that no array may have is refused later, with the shape.
    pub(super) fn count(self, tracer: &Tracer) -> Result<usize> {
        let [start, stop, step] = self.floats(tracer)?;
        if step == 0.0 {
            return Err(tracer.expected("a step other than zero"));
        }
        let distance = self.integers().and_then(|[start, stop, _]| stop.checked_sub(start));
        let distance = distance.map_or(stop - start, |distance| distance as f64);
        // A quotient that underflows still leaves room for the start.
        let has_start = distance != 0.0 && (distance > 0.0) == (step > 0.0);
        Ok((Op::Ceil.evaluate([distance / step; 3]) as usize).max(has_start.into()))
    }

    /// `np.arange`, which rounds the first two numbers to the type and goes on by their difference.
    pub(super) fn arange(self, tracer: &Tracer, storage: Storage) -> Result<Real<'_>> {
        if storage.is_complex() || storage == Storage::Bool {
            return Err(tracer.unsupported("in this type; use `astype`"));
        }
        let positions = tracer.count(self.count(tracer)?);
        let [start, _, step] = self.floats(tracer)?;
        if storage.is_float() {
            let sum = self.integers().and_then(|[start, _, step]| start.checked_add(step));
            return float_range(positions, [start, sum.map_or(start + step, |sum| sum as f64)], storage);
        }
        let [first, second] = match self.integers() {
            Some([start, _, step]) => [start, start.saturating_add(step)],
            None => [start as i128, (start + step) as i128],
        };
        let count = positions.shape()[0] as i128;
        let step = if count > 1 { second.saturating_sub(first) } else { 1 };
        let last = first.saturating_add(step.saturating_mul((count - 1).max(0)));
        let (least, greatest) = storage.limits();
        if !(least..=greatest).contains(&first) || !(least..=greatest).contains(&last) {
            return Err(tracer.expected("a type that holds all of its numbers"));
        }
        if (first, step) == (0, 1) {
            return Ok(positions.cast(storage));
        }
        let int64 = |number: i128| i64::try_from(number).map_err(|_| tracer.unsupported("past the range of int64"));
        int64(last).and(int64(last - first))?;
        Ok((positions * tracer.parameter(int64(step)?.into()) + tracer.parameter(int64(first)?.into())).cast(storage))
    }
}

fn float_range(positions: Real<'_>, first_two: [f64; 2], storage: Storage) -> Result<Real<'_>> {
    let (tracer, wide) = (positions.tracer, working(storage));
    let round = |storage, number| Scalar::from_f64(storage, number).to_f64();
    let [first, second] = first_two.map(|number| round(storage, number));
    let step = round(wide, second - first);
    if !step.is_finite() {
        return Err(tracer.expected("a type that holds all of its numbers"));
    }
    let number = |number| tracer.parameter(Scalar::from_f64(wide, number));
    let mut numbers = positions.cast(wide) * number(step) + number(first);
    // The formula may miss either of the two that NumPy sets itself: the sign of a zero, or a last place.
    for (position, wanted) in [(0.0, first), (1.0, second)] {
        if round(wide, position * step + first).to_bits() != wanted.to_bits() {
            numbers = positions.equal(position).choose(number(wanted), numbers);
        }
    }
    Ok(numbers.cast(storage))
}

fn arange(tracer: &Tracer, arguments: &Arguments<'_>) -> Result<Object> {
    let bounds = match (arguments.get("start"), arguments.get("stop")) {
        (start, Some(stop)) => Bounds::new(tracer, start, stop, arguments.get("step"))?,
        (Some(stop), None) => Bounds::new(tracer, None, stop, arguments.get("step"))?,
        (None, None) => return Err(tracer.expected("a number to stop at")),
    };
    Ok(tracer.array(bounds.arange(tracer, tracer.element_type(arguments)?.unwrap_or(bounds.storage()))?))
}

fn linspace(tracer: &Tracer, arguments: &Arguments<'_>) -> Result<Object> {
    let count =
        arguments.get("num").map_or(Ok(50), |num| tracer.natural(num, "a count that is whole and not negative"))?;
    let has_endpoint = arguments.get("endpoint").is_none() || tracer.flag(arguments.get("endpoint"))?;
    let intervals = count.saturating_sub(has_endpoint.into());
    let ends = [tracer.operand(&arguments[0])?, tracer.operand(&arguments[1])?];
    let storage = inexact(tracer.common_type(&ends));
    let (start, stop) = (tracer.typed(ends[0], storage)?.real()?, tracer.typed(ends[1], storage)?.real()?);

    let distance = stop - start;
    let positions = tracer.count(count).with_trailing_axes(distance.rank());
    let (indices, divisor) = (positions.cast(storage), tracer.parameter((intervals as f64).into()).cast(storage));
    let step = distance / divisor;
    let [first, last] = ends.map(|end| end.constant().and_then(|end| end.value.real()));
    let mut numbers = if intervals == 0 {
        indices * distance
    } else if first.zip(last).is_some_and(|(first, last)| (last - first) / intervals as f64 != 0.0) {
        indices * step
    } else {
        // Where a step underflows to zero, NumPy divides first.
        let is_lost = step.equal(0.0).reduce(Reduction::Any, &(0..step.rank()).collect::<Shape>()).untainted();
        indices / is_lost.choose(divisor, 1.0) * is_lost.choose(distance, step)
    } + start;
    if has_endpoint && count > 1 {
        numbers = positions.equal(tracer.parameter((intervals as i64).into())).choose(stop, numbers);
    }

    let wanted = tracer.element_type(arguments)?.unwrap_or(storage);
    if wanted.is_integer() {
        numbers = numbers.apply(Op::Floor, &[]);
    }
    let numbers = tracer.array(Tensor::from(numbers).cast(wanted));
    if !tracer.flag(arguments.get("retstep"))? {
        return Ok(numbers);
    }
    tracer.tuple([numbers, if intervals == 0 { f64::NAN.into() } else { tracer.object(step) }])
}
