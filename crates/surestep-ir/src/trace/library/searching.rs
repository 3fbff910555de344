//! `argmin` and `argmax`. Each finds the extreme, and then the least position that has it.

use super::reducing::Reducing;
use super::{Arguments, Entry};
use crate::Reduction::{self, Max, Min};
use crate::trace::operand::Operand;
use crate::trace::real::Real;
use crate::trace::tensor::Tensor;
use crate::trace::{Object, Result, Tracer};
use crate::{BLOCK, Fold, Function, Op, Scalar, Shape, Storage};

/// With this many blocks, a second look at one of them costs little.
const FEWEST_BLOCKS: usize = 64;
/// Smaller blocks have nearly as many extremes as elements.
const SMALLEST_BLOCK: usize = 32;

const PARAMETERS: &[&str] = &["a", "axis", "out", "*", "keepdims"];

pub(super) const ENTRIES: &[Entry] = &[
    Entry::new("argmin", PARAMETERS, 1, |tracer, arguments| position(tracer, arguments, Min, false)).method(),
    Entry::new("argmax", PARAMETERS, 1, |tracer, arguments| position(tracer, arguments, Max, false)).method(),
    Entry::new("nanargmin", PARAMETERS, 1, |tracer, arguments| position(tracer, arguments, Min, true)),
    Entry::new("nanargmax", PARAMETERS, 1, |tracer, arguments| position(tracer, arguments, Max, true)),
];

fn position(tracer: &Tracer, arguments: &Arguments<'_>, reduction: Reduction, skips_nan: bool) -> Result<Object> {
    if matches!(arguments[0], Object::Selection(_)) {
        return Err(tracer.unknown_length());
    }
    if matches!(arguments.get("axis"), Some(Object::Sequence(_))) {
        return Err(tracer.expected("a whole number as the axis"));
    }
    let all = Reducing::new(tracer, arguments)?;
    all.check_not_empty()?;
    let reducing = if skips_nan { all.skipping_nan() } else { all };
    let Found { extreme, mut position, is_found } = search(&reducing, reduction)?;
    if reducing.keeps.is_some() {
        is_found.require(extreme.re.lift(f64::NAN), "is all that there is along the axis, so it has no position");
        // NumPy puts this infinity in the place of each NaN. If it is the extreme, it is everywhere.
        let filler = if reduction == Min { f64::INFINITY } else { f64::NEG_INFINITY };
        position = extreme.re.equal(filler).choose(0.0, position);
    }
    Ok(reducing.finish(position))
}

/// Each keeps the reduced axes, with extent 1.
struct Found<'t> {
    extreme: Tensor<'t>,
    /// An int64 that counts through the reduced axes.
    position: Real<'t>,
    /// It is false where all elements are skipped.
    is_found: Real<'t>,
}

/// A long axis is cut into blocks. One trip through memory finds the extreme of each, and then only the first block that
/// has the best of those is searched.
fn search<'t>(reducing: &Reducing<'t>, reduction: Reduction) -> Result<Found<'t>> {
    let (tracer, shape) = (reducing.tracer, reducing.elements.shape());
    let Some(&axis) = reducing.axes.first() else { return search_directly(reducing, reduction) };
    let (len, per_slice) = ((shape[axis] / FEWEST_BLOCKS).min(BLOCK), reducing.extent() / shape[axis]);
    if len * per_slice < SMALLEST_BLOCK || shape.contains(&0) {
        return search_directly(reducing, reduction);
    }
    let blocks = search_directly(&summarize_blocks(reducing, reduction, len), reduction)?;
    let number = |number: usize| tracer.parameter(Scalar::from(number as i64));
    let multiply_add = |a: Real<'t>, b: usize, c: Real<'t>| {
        a.apply(Function::Combine(Fold::Multiply), &[number(b)]).apply(Function::Combine(Fold::Add), &[c])
    };

    // The last block may be short. Its last slice is then repeated, which changes no first position.
    let along = |other: usize, extent: usize| tracer.count_along(extent, other, shape.len());
    let mut positions: Vec<_> = (0..shape.len()).map(|other| along(other, shape[other])).collect();
    positions[axis] = multiply_add(blocks.position, len, along(axis, len)).minimum(number(shape[axis] - 1));
    let indices = tracer.indices(&shape, (0..shape.len()).collect(), &positions, 0)?;
    let mut chosen = reducing.of(indices.gather(reducing.elements));
    if reducing.keeps.is_some() {
        chosen.keeps = None;
        chosen = chosen.skipping_nan();
    }
    let within = search_directly(&chosen, reduction)?;
    Ok(Found { position: multiply_add(blocks.position, len * per_slice, within.position), ..blocks })
}

/// The extreme of each block of `len` slices along the first reduced axis. One is skipped if all its elements are.
fn summarize_blocks<'t>(reducing: &Reducing<'t>, reduction: Reduction, len: usize) -> Reducing<'t> {
    let (tracer, shape, axis) = (reducing.tracer, reducing.elements.shape(), reducing.axes[0]);
    let (mut extremes, mut keeps) = (Vec::new(), Vec::new());
    let whole_blocks = shape[axis] / len;
    for (start, blocks, len) in [(0, whole_blocks, len), (whole_blocks * len, 1, shape[axis] % len)] {
        if len == 0 {
            continue;
        }
        let (mut split, mut result) = (shape.clone(), shape.clone());
        split[axis] = len;
        split.insert(axis, blocks);
        reducing.axes.iter().for_each(|&reduced| result[reduced] = 1);
        result[axis] = blocks;
        let cut = |tensor: Tensor<'t>| tensor.run(axis, start, 1, blocks * len).reshape(&split);
        let mut own = reducing.of(cut(reducing.elements));
        own.keeps = reducing.keeps.map(|keeps| cut(keeps.into()).re);
        own.axes.iter_mut().for_each(|reduced| *reduced += 1);
        extremes.push(own.extreme(reduction).reshape(&result));
        keeps.extend(own.has_any().map(|has_any| has_any.reshape(&result)));
    }
    let mut summary = reducing.of(tracer.join_tensors(axis, &extremes));
    summary.keeps = reducing.keeps.map(|_| tracer.join(axis, &keeps));
    summary
}

fn search_directly<'t>(reducing: &Reducing<'t>, reduction: Reduction) -> Result<Found<'t>> {
    let (tracer, x, shape) = (reducing.tracer, reducing.elements, reducing.elements.shape());
    let extreme = reducing.extreme(reduction);
    let compare = |op, other| tracer.apply(op, &[x, other].map(Operand::Strong)).map(|truths| truths.re);
    let is_equal = compare(Op::Equal, extreme)?;
    let is_extreme = match reducing.keeps {
        Some(is_number) => is_number & is_equal,
        // A NaN is the extreme of any run that has one. Unlike `isnan`, `!=` keeps its taint.
        None if x.re.storage.is_float() => is_equal | compare(Op::NotEqual, x)?,
        None => is_equal,
    };

    // Positions are narrow where they can be, so that a vector holds more of them.
    let storage = if reducing.extent() < i32::MAX as usize { Storage::I32 } else { Storage::I64 };
    let extents: Shape =
        (0..shape.len()).map(|axis| if reducing.axes.contains(&axis) { shape[axis] } else { 1 }).collect();
    let positions = tracer.count(reducing.extent()).reshape(&extents).cast(storage);
    let nowhere = tracer.constant(Scalar::from_integer(storage, storage.limits().1));
    let first = is_extreme.choose(positions, nowhere).reduce(Min, &reducing.axes);
    Ok(Found { extreme, position: first.cast(Storage::I64), is_found: first.not_equal(nowhere) })
}
