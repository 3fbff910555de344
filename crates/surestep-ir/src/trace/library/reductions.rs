//! Sums, products, extremes and their `nan` forms.

use super::reducing::Reducing;
use super::{Arguments, Entry};
use crate::Reduction::{self, *};
use crate::trace::operand::Operand;
use crate::trace::{Literal, Object, Result, Tracer};
use crate::{Coordinate, IndexMap, Op, Shape, ShapeErrorKind};

const SUM: &[&str] = &["a", "axis", "dtype", "out", "keepdims", "initial", "where"];
const MEAN: &[&str] = &["a", "axis", "dtype", "out", "keepdims", "*", "where"];
const MIN: &[&str] = &["a", "axis", "out", "keepdims", "initial", "where"];
const ANY: &[&str] = &["a", "axis", "out", "keepdims", "*", "where"];
const UFUNC: &[&str] = &["array", "axis", "dtype", "out", "keepdims", "initial", "where"];

macro_rules! entry {
    ($name:literal, $parameters:expr, $function:ident, $reduction:expr) => {
        Entry::new($name, $parameters, 1, |tracer, arguments| $function(tracer, arguments, $reduction))
    };
}

pub(super) const ENTRIES: &[Entry] = &[
    entry!("sum", SUM, plain, Sum).method(),
    entry!("prod", SUM, plain, Prod).method(),
    entry!("mean", MEAN, plain, Mean).method(),
    entry!("min", MIN, extreme, Min).method(),
    entry!("max", MIN, extreme, Max).method(),
    entry!("any", ANY, plain, Any).method(),
    entry!("all", ANY, plain, All).method(),
    entry!("nansum", SUM, skipping_nan, Sum),
    entry!("nanprod", SUM, skipping_nan, Prod),
    entry!("nanmean", MEAN, skipping_nan, Mean),
    entry!("nanmin", MIN, nan_extreme, Min),
    entry!("nanmax", MIN, nan_extreme, Max),
    entry!("add.reduce", UFUNC, along_first_axis, Sum),
    entry!("multiply.reduce", UFUNC, along_first_axis, Prod),
    entry!("minimum.reduce", UFUNC, along_first_axis, Min),
    entry!("maximum.reduce", UFUNC, along_first_axis, Max),
    entry!("logical_or.reduce", UFUNC, along_first_axis, Any),
    entry!("logical_and.reduce", UFUNC, along_first_axis, All),
    Entry::new("count_nonzero", &["a", "axis", "*", "keepdims"], 1, count_nonzero),
    Entry::new("ptp", &["a", "axis", "out", "keepdims"], 1, ptp),
    Entry::new("trace", &["a", "offset", "axis1", "axis2", "dtype", "out"], 1, trace).method(),
];

fn plain(tracer: &Tracer, arguments: &Arguments<'_>, reduction: Reduction) -> Result<Object> {
    // As single operations, `prod(x.shape)` and the like have a value that a shape or a slice can use.
    let is_integer = |item: &Object| matches!(item, Object::Constant(it) if matches!(it.value, Literal::Int(_)));
    if let ([Object::Sequence(items)], Sum | Prod | Min | Max) = (arguments.rest, reduction)
        && let Some((first, others)) = items.split_first()
        && arguments.values.iter().flatten().count() == 1
        && items.iter().all(is_integer)
    {
        let combine = |result, item: &Object| tracer.ufunc(combiner(reduction), &[result, item.clone()]);
        return others.iter().try_fold(tracer.object(tracer.tensor(first)?), combine);
    }
    with_initial(&Reducing::new(tracer, arguments)?, arguments, reduction)
}

fn skipping_nan(tracer: &Tracer, arguments: &Arguments<'_>, reduction: Reduction) -> Result<Object> {
    with_initial(&Reducing::new(tracer, arguments)?.skipping_nan(), arguments, reduction)
}

fn extreme(tracer: &Tracer, arguments: &Arguments<'_>, reduction: Reduction) -> Result<Object> {
    match tracer.python_extreme(combiner(reduction), arguments)? {
        Some(result) => Ok(result),
        None => plain(tracer, arguments, reduction),
    }
}

/// A ufunc's `reduce`, whose axis is 0 unless it is given.
fn along_first_axis(tracer: &Tracer, arguments: &Arguments<'_>, reduction: Reduction) -> Result<Object> {
    let list = if arguments.given("axis").is_some() { tracer.axis_list(arguments.get("axis"))? } else { Some(vec![0]) };
    let mut reducing = Reducing::with_axes(tracer, arguments, list)?;
    if let (Min | Max, Some(storage)) = (reduction, reducing.dtype) {
        reducing.elements = reducing.elements.cast(storage);
    }
    with_initial(&reducing, arguments, reduction)
}

/// The operation that a reduction repeats.
fn combiner(reduction: Reduction) -> Op {
    match reduction {
        Sum | Mean => Op::Add,
        Prod => Op::Multiply,
        Min | All => Op::Minimum,
        Max | Any => Op::Maximum,
    }
}

fn with_initial(reducing: &Reducing<'_>, arguments: &Arguments<'_>, reduction: Reduction) -> Result<Object> {
    let tracer = reducing.tracer;
    let Some(initial) = arguments.get("initial") else { return Ok(reducing.finish(reducing.reduce(reduction)?)) };
    let result = match reduction {
        // With nothing to choose from, only the shape is wanted. A sum has that.
        Min | Max if reducing.extent() == 0 => {
            let shape = reducing.reduce(Sum)?.shape();
            tracer.tensor_from(initial, Some(reducing.elements.storage()))?.broadcast_to(&shape)?
        }
        Min | Max => reducing.extreme(reduction),
        _ => reducing.reduce(reduction)?,
    };
    let initial = tracer.tensor_from(initial, Some(result.storage()))?;
    if initial.rank() > 0 {
        return Err(tracer.expected("a single value for `initial`"));
    }
    Ok(reducing.finish(tracer.apply(combiner(reduction), &[initial, result].map(Operand::Strong))?))
}

/// It is NaN where every element is.
fn nan_extreme(tracer: &Tracer, arguments: &Arguments<'_>, reduction: Reduction) -> Result<Object> {
    let all = Reducing::new(tracer, arguments)?;
    if all.elements.isnan().is_none() || arguments.get("initial").is_some() {
        return with_initial(&all.skipping_nan(), arguments, reduction);
    }
    all.check_not_empty()?;
    all.require_any();
    let numbers = all.skipping_nan();
    let extreme = numbers.extreme(reduction);
    Ok(numbers.finish(numbers.has_any().map_or(extreme, |has_any| extreme.map(|part| has_any.choose(part, f64::NAN)))))
}

fn count_nonzero(tracer: &Tracer, arguments: &Arguments<'_>) -> Result<Object> {
    let reducing = Reducing::new(tracer, arguments)?;
    let count = reducing.of(reducing.elements.truth()).reduce(Sum)?;
    // For the whole array NumPy gives a Python `int`.
    if arguments.get("axis").is_none() && !tracer.flag(arguments.get("keepdims"))? {
        return Ok(tracer.weak(count.reshape(&[])));
    }
    Ok(reducing.finish(count))
}

fn ptp(tracer: &Tracer, arguments: &Arguments<'_>) -> Result<Object> {
    let reducing = Reducing::new(tracer, arguments)?;
    let extremes = [reducing.reduce(Max)?, reducing.reduce(Min)?];
    Ok(reducing.finish(tracer.apply(Op::Subtract, &extremes.map(Operand::Strong))?))
}

fn trace(tracer: &Tracer, arguments: &Arguments<'_>) -> Result<Object> {
    let matrices = tracer.tensor(&arguments[0])?;
    let (shape, map) = tracer.diagonal(&matrices.shape(), arguments)?;
    let diagonals = tracer.array(matrices.map(|part| part.view(&map, &shape)));
    let mut reducing = Reducing::along(tracer, &diagonals, &(-1).into())?;
    reducing.dtype = tracer.dtype(arguments.get("dtype"))?;
    Ok(reducing.finish(reducing.reduce(Sum)?))
}

impl Tracer {
    /// The view that `offset`, `axis1` and `axis2` ask for, with each diagonal along a new last axis.
    pub(super) fn diagonal(&self, source: &[usize], arguments: &Arguments<'_>) -> Result<(Shape, IndexMap)> {
        let axis = |name, default: i128| self.axis(arguments.get(name).unwrap_or(&default.into()), source);
        let (rows, columns) = (axis("axis1", 0)?, axis("axis2", 1)?);
        if rows == columns {
            return Err(self.shape_error(ShapeErrorKind::Axes(vec![rows as isize; 2]), &[source]));
        }
        let offset = arguments.get("offset").map_or(Ok(0), |it| self.integer(it, "a whole number as the offset"))?;
        let (first_row, first_column) = (offset.min(0).unsigned_abs(), offset.max(0).unsigned_abs());
        let length = source[rows].saturating_sub(first_row).min(source[columns].saturating_sub(first_column));
        let (mut shape, mut map) = (Shape::new(), IndexMap::identity(source));
        for axis in (0..source.len()).filter(|&axis| axis != rows && axis != columns) {
            map[axis] = Coordinate::range(0, 1, source[axis], shape.len());
            shape.push(source[axis]);
        }
        let along = |first: usize| Coordinate::range(if length == 0 { 0 } else { first }, 1, length, shape.len());
        (map[rows], map[columns]) = (along(first_row), along(first_column));
        shape.push(length);
        Ok((shape, map))
    }
}
