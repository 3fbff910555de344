//! Variances, weighted means and norms.

use super::reducing::Reducing;
use super::{Arguments, Entry};
use crate::trace::operand::Operand;
use crate::trace::promotion::{Category, inexact, promote, working};
use crate::trace::real::Real;
use crate::trace::tensor::Tensor;
use crate::trace::{Literal, Object, Result, Tracer};
use crate::{Coordinate, IndexMap, Op, Reduction, Scalar, Storage};

const VAR: &[&str] = &["a", "axis", "dtype", "out", "ddof", "keepdims", "*", "where", "correction"];

pub(super) const ENTRIES: &[Entry] = &[
    Entry::new("var", VAR, 1, |tracer, arguments| spread(tracer, arguments, Spread::Variance, false)).method(),
    Entry::new("std", VAR, 1, |tracer, arguments| spread(tracer, arguments, Spread::Deviation, false)).method(),
    Entry::new("nanvar", VAR, 1, |tracer, arguments| spread(tracer, arguments, Spread::Variance, true)),
    Entry::new("nanstd", VAR, 1, |tracer, arguments| spread(tracer, arguments, Spread::Deviation, true)),
    Entry::new("average", &["a", "axis", "weights", "returned", "*", "keepdims"], 1, average),
    Entry::new("linalg.norm", &["x", "ord", "axis", "keepdims"], 1, norm),
];

#[derive(PartialEq)]
enum Spread {
    Variance,
    Deviation,
}

fn squared_magnitude(Tensor { re, im }: Tensor<'_>) -> Real<'_> {
    im.map_or(re * re, |im| re * re + im * im)
}

/// Two passes, as in NumPy: the mean, and then the squared distances from it.
fn spread(tracer: &Tracer, arguments: &Arguments<'_>, spread: Spread, skips_nan: bool) -> Result<Object> {
    let mut reducing = Reducing::new(tracer, arguments)?;
    if skips_nan {
        reducing = reducing.skipping_nan();
    }
    let own = reducing.elements.storage();
    let storage = reducing.dtype.unwrap_or(inexact(own));
    if Category::of(storage) < Category::of(inexact(own)) {
        return Err(tracer.unsupported("with a `dtype` of another kind than its result"));
    }
    let wide = working(storage);
    let distances = reducing.elements.cast(wide).zip(reducing.mean(storage), |element, mean| element - mean);
    let squares = reducing.of(squared_magnitude(distances)).total(Reduction::Sum, wide.part());
    let is_given = |ddof: &&Object| **ddof != Object::from(0);
    let freedom = match ["ddof", "correction"].map(|name| arguments.get(name).filter(is_given)) {
        [Some(_), Some(_)] => return Err(tracer.expected("only one of `ddof` and `correction`")),
        [Some(ddof), None] | [None, Some(ddof)] => {
            let ddof = tracer.tensor_from(ddof, Some(Storage::F64))?.re;
            if ddof.rank() > 0 {
                return Err(tracer.expected("a single value for `ddof`"));
            }
            let freedom = reducing.count().cast(Storage::F64) - ddof;
            let is_nan_form = skips_nan && reducing.elements.isnan().is_some();
            freedom.greater(0.0).choose(freedom, if is_nan_form { f64::NAN } else { 0.0 })
        }
        [None, None] => reducing.count(),
    };
    let variance = reducing.per_element(squares, freedom).re;
    let result = Tensor::from(if spread == Spread::Deviation { variance.sqrt() } else { variance });
    Ok(reducing.finish(result.cast(reducing.dtype.unwrap_or(storage.part()))))
}

fn average(tracer: &Tracer, arguments: &Arguments<'_>) -> Result<Object> {
    let reducing = Reducing::new(tracer, arguments)?;
    let (mean, total_weight) = match arguments.get("weights") {
        Some(weights) => weighted_mean(&reducing, arguments, weights)?,
        None => {
            let mean = reducing.reduce(Reduction::Mean)?;
            (mean, Tensor::from(reducing.count()).cast(mean.storage()))
        }
    };
    if !tracer.flag(arguments.get("returned"))? {
        return Ok(reducing.finish(mean));
    }
    tracer.tuple([reducing.finish(mean), reducing.finish(total_weight.broadcast_to(&mean.shape())?)])
}

/// The mean, and the sum of the weights.
fn weighted_mean<'t>(
    reducing: &Reducing<'t>,
    arguments: &Arguments<'_>,
    weights: &Object,
) -> Result<(Tensor<'t>, Tensor<'t>)> {
    let (tracer, shape) = (reducing.tracer, reducing.elements.shape());
    let mut weights = match &arguments[0] {
        Object::Selection(selection) => tracer.tensor(&tracer.beside_mask(weights, &selection.mask)?)?,
        _ => tracer.tensor(weights)?,
    };
    if weights.shape() != shape {
        // Other weights have an axis for each that is listed, in the order of the list.
        let axes = tracer.axes(arguments.get("axis"), &shape)?;
        if reducing.keeps.is_some() || !axes.iter().map(|&axis| shape[axis]).eq(weights.shape()) {
            return Err(tracer.expected("weights with the shape of its operand, or with the extents of `axis`"));
        }
        let map: IndexMap = axes.iter().map(|&axis| Coordinate::range(0, 1, shape[axis], axis)).collect();
        let extents = (0..shape.len()).map(|axis| if axes.contains(&axis) { shape[axis] } else { 1 });
        let extents: Vec<_> = extents.collect();
        weights = weights.map(|part| part.view(&map, &extents));
    }
    let storage = promote(inexact(reducing.elements.storage()), weights.storage());
    let [elements, weights] = [reducing.elements, weights].map(|tensor| tensor.cast(working(storage)));
    let products = tracer.apply(Op::Multiply, &[elements, weights].map(Operand::Strong))?;
    let sum = |tensor| reducing.of(tensor).total(Reduction::Sum, working(storage));
    let total_weight = sum(weights);
    total_weight.truth().require(total_weight.re, "is the sum of the weights, so they have no average");
    let mean = tracer.apply(Op::Divide, &[sum(products), total_weight].map(Operand::Strong))?;
    Ok((mean.cast(storage), total_weight.cast(storage)))
}

fn norm(tracer: &Tracer, arguments: &Arguments<'_>) -> Result<Object> {
    let reducing = Reducing::new(tracer, arguments)?;
    // NumPy does not know bfloat16 for a float, and converts it as it does integers.
    let own = reducing.elements.storage();
    let storage = if own == Storage::Bf16 { Storage::F64 } else { inexact(own) };
    let elements = reducing.elements.cast(working(storage));
    let order = match arguments.get("ord") {
        Some(Object::Str(name)) if &**name == "fro" && reducing.axes.len() == 2 => None,
        Some(order) => tracer.known(order, "a number or \"fro\" for `ord`").map(Literal::real)?,
        None => None,
    };
    let sum = |terms| reducing.of(terms).total(Reduction::Sum, elements.re.storage).re;
    let is_whole_array = order.is_none() && arguments.get("axis").is_none();
    if !(is_whole_array || matches!(reducing.axes.len(), 1 | 2)) {
        return Err(tracer.expected("one axis for a vector norm, or two for a matrix norm"));
    }
    let magnitudes = || tracer.apply(Op::Abs, &[Operand::Strong(elements)]).map(|magnitudes| magnitudes.re);
    let result = match order {
        None => sum(squared_magnitude(elements)).sqrt(),
        Some(order) if reducing.axes.len() == 2 => matrix_norm(&reducing.of(magnitudes()?), arguments, order)?,
        Some(2.0) => sum(squared_magnitude(elements)).sqrt(),
        Some(1.0) => sum(magnitudes()?),
        Some(0.0) => sum(elements.truth().cast(elements.re.storage)),
        Some(f64::INFINITY) => reducing.of(magnitudes()?).reduce(Reduction::Max)?.re,
        Some(f64::NEG_INFINITY) => reducing.of(magnitudes()?).reduce(Reduction::Min)?.re,
        Some(order) => {
            let order = tracer.constant(Scalar::from_f64(elements.re.storage, order));
            sum(magnitudes()?.apply(Op::Power, &[order])).apply(Op::Power, &[1.0 / order])
        }
    };
    Ok(reducing.finish(result.cast(storage.part())))
}

/// The greatest or least sum of magnitudes in a column, for ±1, or in a row, for ±inf.
fn matrix_norm<'t>(magnitudes: &Reducing<'t>, arguments: &Arguments<'_>, order: f64) -> Result<Real<'t>> {
    let tracer = magnitudes.tracer;
    if !(order.abs() == 1.0 || order.is_infinite()) || magnitudes.keeps.is_some() {
        return Err(tracer.unsupported("on a matrix with an `ord` other than \"fro\", 1, -1, inf and -inf"));
    }
    magnitudes.check_not_empty()?;
    let axes = tracer.axes(arguments.get("axis"), &magnitudes.elements.shape())?;
    let (summed, compared) = if order.is_infinite() { (axes[1], axes[0]) } else { (axes[0], axes[1]) };
    let sums = magnitudes.elements.re.reduce(Reduction::Sum, &[summed]);
    Ok(sums.reduce(if order > 0.0 { Reduction::Max } else { Reduction::Min }, &[compared]))
}
