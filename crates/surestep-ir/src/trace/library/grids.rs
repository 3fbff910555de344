//! The coordinates of every point of a grid.

use super::ranges::Bounds;
use super::{Arguments, Entry};
use crate::trace::real::Real;
use crate::trace::{Literal, Object, Result, Tracer};
use crate::{MAX_RANK, Op, Scalar, Shape, ShapeErrorKind, Storage};

pub(super) const ENTRIES: &[Entry] = &[
    Entry::new("meshgrid", &["copy", "sparse", "indexing"], 0, meshgrid).variadic().exact(),
    Entry::new("mgrid", &[], 1, |tracer, arguments| grid(tracer, arguments, false)).variadic(),
    Entry::new("ogrid", &[], 1, |tracer, arguments| grid(tracer, arguments, true)).variadic(),
];

/// The shape of one axis of a grid, with the extent 1 along the others.
fn alone(shape: &[usize], axis: usize) -> Shape {
    (0..shape.len()).map(|other| if other == axis { shape[axis] } else { 1 }).collect()
}

fn check_rank(tracer: &Tracer, rank: usize) -> Result<()> {
    if rank > MAX_RANK { Err(tracer.shape_error(ShapeErrorKind::Rank(rank), &[])) } else { Ok(()) }
}

fn meshgrid(tracer: &Tracer, arguments: &Arguments<'_>) -> Result<Object> {
    if arguments.get("copy").is_some() && !tracer.flag(arguments.get("copy"))? {
        return Err(tracer.unsupported("with `copy=False`; leave it out, since nothing is copied until it is changed"));
    }
    let vectors = arguments.rest.iter().map(|vector| tracer.tensor(vector)).collect::<Result<Vec<_>>>()?;
    check_rank(tracer, vectors.len())?;
    let mut axes: Shape = (0..vectors.len()).collect();
    let indexing = tracer.word(arguments.get("indexing"), &["xy", "ij"], "'xy' or 'ij' as the indexing")?;
    if indexing == "xy" && axes.len() > 1 {
        axes.swap(0, 1);
    }
    let shape: Shape = axes.iter().map(|&axis| crate::count(&vectors[axis].shape())).collect();
    let is_sparse = tracer.flag(arguments.get("sparse"))?;
    let mut grids = vec![];
    for (vector, axis) in vectors.into_iter().zip(axes) {
        let line = vector.reshape(&alone(&shape, axis));
        grids.push(tracer.array(if is_sparse { line } else { line.broadcast_to(&shape)? }));
    }
    tracer.tuple(grids)
}

fn grid(tracer: &Tracer, arguments: &Arguments<'_>, is_sparse: bool) -> Result<Object> {
    let slices = match arguments.rest {
        [Object::Sequence(slices)] => &slices[..],
        [slice] => {
            let bounds = bounds_of(tracer, slice)?;
            let is_counted = matches!(bounds.step, Literal::Complex(_));
            let line =
                if is_counted { line(tracer, bounds, Storage::F64) } else { bounds.arange(tracer, bounds.storage()) };
            return Ok(tracer.array(line?));
        }
        slices => slices,
    };
    if slices.is_empty() {
        return Err(tracer.expected("slices such as `0:n`"));
    }
    check_rank(tracer, slices.len())?;
    let all = slices.iter().map(|slice| bounds_of(tracer, slice)).collect::<Result<Vec<_>>>()?;
    // NumPy makes such an axis empty in a sparse grid, and refuses it in a full one.
    let runs_away =
        |bounds: &Bounds| bounds.floats(tracer).is_ok_and(|[start, stop, step]| (stop - start) / step <= -1.0);
    if !is_sparse && all.iter().any(runs_away) {
        return Err(tracer.expected("slices whose steps lead towards their ends"));
    }
    let storage = if all.iter().all(|bounds| bounds.storage() == Storage::I64) { Storage::I64 } else { Storage::F64 };
    let lines = all.into_iter().map(|bounds| line(tracer, bounds, storage)).collect::<Result<Vec<_>>>()?;
    let shape: Shape = lines.iter().map(|line| line.shape()[0]).collect();
    let lines = lines.into_iter().enumerate().map(|(axis, line)| line.reshape(&alone(&shape, axis)));
    if is_sparse {
        return tracer.tuple(lines.map(|line| tracer.array(line)).collect::<Vec<_>>());
    }
    let layer = [&[1], &shape[..]].concat();
    Ok(tracer.array(tracer.join(0, &lines.map(|line| line.broadcast_to(&layer)).collect::<Vec<_>>())))
}

fn bounds_of(tracer: &Tracer, slice: &Object) -> Result<Bounds> {
    let given = |bound| Some(bound).filter(|&bound| bound != &Object::None);
    match slice {
        Object::Slice(bounds) if bounds[1] != Object::None => {
            Bounds::new(tracer, given(&bounds[0]), &bounds[1], given(&bounds[2]))
        }
        _ => Err(tracer.expected("slices such as `0:n`")),
    }
}

/// The coordinates along one axis. A step such as `5j` is the number of points, with both ends among them.
fn line(tracer: &Tracer, bounds: Bounds, storage: Storage) -> Result<Real<'_>> {
    if storage == Storage::I64 {
        return bounds.arange(tracer, storage);
    }
    let (count, [start, _, step]) = match bounds.step {
        Literal::Complex(step) => {
            let count = Op::Hypot.evaluate([step.re, step.im, step.re]) as usize;
            let [start, stop, _] = Bounds { step: Literal::Int(1), ..bounds }.floats(tracer)?;
            (count, [start, stop, if count > 1 { (stop - start) / (count - 1) as f64 } else { 1.0 }])
        }
        _ => (bounds.count(tracer)?, bounds.floats(tracer)?),
    };
    if !step.is_finite() {
        return Err(tracer.expected("bounds whose distance is finite"));
    }
    Ok(tracer.count(count).cast(storage) * tracer.parameter(Scalar::from(step)) + tracer.parameter(Scalar::from(start)))
}
