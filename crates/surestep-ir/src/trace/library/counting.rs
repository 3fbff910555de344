//! `bincount` and `histogram`, which add each element's weight to its bin.

use super::reducing::Reducing;
use super::{Arguments, Entry};
use crate::trace::operand::Operand;
use crate::trace::promotion::{inexact, promote, working};
use crate::trace::real::Real;
use crate::trace::tensor::Tensor;
use crate::trace::{Object, Result, Tracer};
use crate::typed::Repeats;
use crate::{Axes, Coordinate, Op, Reduction, Scalar, Storage, count};

pub(super) const ENTRIES: &[Entry] = &[
    Entry::new("bincount", &["x", "weights", "minlength"], 1, bincount),
    Entry::new("histogram", &["a", "bins", "range", "density", "weights"], 1, histogram),
];

/// The elements that are counted, with their weights.
struct Sample<'t> {
    reducing: Reducing<'t>,
    values: Real<'t>,
    weights: Option<Tensor<'t>>,
}

impl<'t> Sample<'t> {
    fn new(tracer: &'t Tracer, arguments: &Arguments<'_>) -> Result<Self> {
        let reducing = Reducing::along(tracer, &arguments[0], &Axes::from(..))?;
        let weights = match (arguments.get("weights"), &arguments[0]) {
            (None, _) => None,
            (Some(weights), Object::Selection(it)) => Some(tracer.tensor(&tracer.beside_mask(weights, &it.mask)?)?),
            (Some(weights), _) => Some(tracer.tensor(weights)?),
        };
        if weights.is_some_and(|weights| weights.shape() != reducing.elements.shape()) {
            return Err(tracer.expected("weights with the shape of its operand"));
        }
        Ok(Self { values: reducing.elements.real()?, weights, reducing })
    }

    /// The sum of the weights in each of `bins`, as `storage`. Elements outside `keeps` have any position.
    fn totals(&self, bins: usize, positions: Real<'t>, keeps: Option<Real<'t>>, storage: Storage) -> Tensor<'t> {
        let (tracer, shape) = (self.reducing.tracer, self.values.shape());
        let one = || tracer.constant(Scalar::from(1_i64)).into();
        let mut weights = self.weights.unwrap_or_else(one).cast(storage);
        let mut positions = positions;
        if let Some(keeps) = keeps {
            // The positions have the taint of `keeps` already.
            weights = weights.map(|part| keeps.untainted().choose(part, 0.0));
            positions = keeps.choose(positions, 0.0);
        }
        let zeros = tracer.constant(Scalar::zero(storage.part())).broadcast_to(&[bins]);
        weights.map(|part| zeros.scatter(Repeats::Add, &[0], &[positions], part.broadcast_to(&shape)))
    }
}

fn bincount(tracer: &Tracer, arguments: &Arguments<'_>) -> Result<Object> {
    let sample = Sample::new(tracer, arguments)?;
    let bins = arguments.get("minlength").map_or(Ok(0), |it| tracer.integer(it, "a whole number for `minlength`"))?;
    if bins <= 0 {
        return Err(
            tracer.unsupported("without a `minlength` above every value, since its length would depend on the data")
        );
    }
    let (values, keeps) = (sample.values, sample.reducing.keeps);
    if values.storage.is_float() || (keeps.is_none() && values.rank() != 1) {
        return Err(tracer.expected("integers along one axis"));
    }
    if let Some(weights) = sample.weights {
        weights.real()?;
    }
    // The scatter refuses a value past the last bin, but would count a negative one from the end.
    let positions = values.cast(Storage::I64);
    if values.storage.is_signed() || values.storage == Storage::U64 {
        let is_natural = if values.storage.is_signed() { values } else { positions }.greater_equal(0.0);
        keeps.map_or(is_natural, |keeps| is_natural | !keeps).require(values, "has no bin");
    }
    let storage = if sample.weights.is_some() { Storage::F64 } else { Storage::I64 };
    Ok(tracer.object(sample.totals(bins as usize, positions, keeps, storage)))
}

/// Even bins. The edges and the bin of each element are computed as NumPy computes them, so the counts are the same.
fn histogram(tracer: &Tracer, arguments: &Arguments<'_>) -> Result<Object> {
    let sample = Sample::new(tracer, arguments)?;
    let bins = match arguments.get("bins") {
        None => 10,
        Some(Object::Str(_)) => return Err(tracer.unsupported("with a rule for the number of bins")),
        Some(bins) if !tracer.operand(bins)?.shape().is_empty() => {
            return Err(tracer.unsupported("with edges for `bins`; give their number, and a `range`"));
        }
        Some(bins) => tracer.integer(bins, "a positive whole number of bins")?,
    };
    let bins = usize::try_from(bins).ok().filter(|&bins| bins > 0);
    let bins = bins.ok_or_else(|| tracer.expected("a positive whole number of bins"))?;
    let grid = Grid::new(&sample, arguments.get("range"), bins)?;

    let x = sample.values.cast(grid.storage);
    let (low, high) = (grid.low.cast(grid.storage), grid.high.cast(grid.storage));
    let mut is_inside = x.greater_equal(low) & x.less_equal(high);
    if let Some(keeps) = sample.reducing.keeps {
        is_inside = keeps & is_inside;
    }
    // The quotient may be a bin off within a last place of an edge, so the edges have the last word.
    let number = |bins: usize| tracer.parameter(Scalar::from(bins as f64)).cast(grid.low.storage);
    let offset = (is_inside.choose(x, low) - low).cast(grid.low.storage);
    let guess = (offset / (grid.high - grid.low) * number(bins)).apply(Op::Trunc, &[]).minimum(number(bins - 1));
    let is_below = x.less(grid.edge(guess));
    let is_above = x.greater_equal(grid.edge(guess + 1.0)) & guess.less(number(bins - 1));
    let bin = is_below.choose(guess - 1.0, is_above.choose(guess + 1.0, guess));
    // Every CPU converts floats to int32 in one instruction.
    let positions = bin.cast(if bins < i32::MAX as usize { Storage::I32 } else { Storage::I64 }).cast(Storage::I64);

    let storage = sample.weights.map_or(Storage::I64, Tensor::storage);
    let accumulator = if sample.weights.is_some() { promote(storage, Storage::F64) } else { storage };
    let counts = sample.totals(bins, positions, Some(is_inside), accumulator).cast(storage);
    let numbers = tracer.count(bins + 1).cast(grid.low.storage);
    let edges = numbers.equal(number(bins)).choose(high, grid.edge(numbers));
    let [lower, upper] =
        [0, 1].map(|first| edges.view(&[Coordinate::range(first, 1, bins, 0)].into_iter().collect(), &[bins]));
    lower.less(upper).require(upper, "is two edges at once: there are too many bins for the range");
    let counts = if tracer.flag(arguments.get("density"))? { density(counts, upper - lower)? } else { counts };
    tracer.tuple([tracer.object(counts), tracer.object(edges)])
}

fn density<'t>(counts: Tensor<'t>, widths: Real<'t>) -> Result<Tensor<'t>> {
    let counts = counts.real()?.cast(Storage::F64);
    Ok((counts / widths.cast(Storage::F64) / counts.reduce(Reduction::Sum, &[0])).into())
}

/// The edges of even bins.
struct Grid<'t> {
    /// The outer edges, in the type that `linspace` computes the others in.
    low: Real<'t>,
    high: Real<'t>,
    step: Real<'t>,
    /// The type that all are then rounded to.
    storage: Storage,
}

impl<'t> Grid<'t> {
    fn new(sample: &Sample<'t>, range: Option<&Object>, bins: usize) -> Result<Self> {
        let tracer = sample.reducing.tracer;
        let bounds = match range {
            Some(range) => tracer.items(range)?,
            None if count(&sample.values.shape()) == 0 => vec![Object::from(0), Object::from(1)],
            None => vec![
                sample.reducing.finish(sample.reducing.reduce(Reduction::Min)?),
                sample.reducing.finish(sample.reducing.reduce(Reduction::Max)?),
            ],
        };
        let [low, high] = tracer.operands(&bounds)?[..] else { return Err(tracer.expected("two numbers for `range`")) };
        let own = inexact(tracer.common_type(&[low, high]));
        if own.is_complex() || !(low.shape().is_empty() && high.shape().is_empty()) {
            return Err(tracer.expected("two numbers for `range`"));
        }
        let storage = inexact(tracer.common_type(&[low, high, Operand::from(sample.values)]));
        // Only a type that counts the bins exactly will do.
        let own = match bins {
            ..=0xFF => own,
            0x100..=0xF_FFFF => working(own),
            _ => Storage::F64,
        };
        let (low, high) = (tracer.typed(low, own)?.re, tracer.typed(high, own)?.re);
        (low.isfinite() & high.isfinite() & low.less_equal(high))
            .require(high, "does not end a finite, ascending range");
        let margin = low.equal(high).choose(low.lift(0.5), 0.0);
        let (low, high) = (low - margin, high + margin);
        let step = (high - low) / tracer.parameter(Scalar::from(bins as f64)).cast(own);
        Ok(Self { low, high, step, storage })
    }

    /// The lower edge of the bins with these numbers.
    fn edge(&self, numbers: Real<'t>) -> Real<'t> {
        (numbers * self.step + self.low).cast(self.storage)
    }
}
