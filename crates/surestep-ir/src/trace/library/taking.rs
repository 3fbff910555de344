//! Indexing as functions.

use super::{Arguments, Entry};
use crate::trace::index::Indices;
use crate::trace::operand::Operand;
use crate::trace::real::Real;
use crate::trace::{Array, Object, Result, Tracer};
use crate::typed::Repeats;
use crate::{Op, Scalar, Shape, Storage, count};

pub(super) const ENTRIES: &[Entry] = &[
    Entry::new("take", &["a", "indices", "axis", "out", "mode"], 2, take).method().exact(),
    Entry::new("take_along_axis", &["arr", "indices", "axis"], 2, take_along_axis),
    Entry::new("put_along_axis", &["arr", "indices", "values", "axis"], 4, put_along_axis),
    Entry::new("fill_diagonal", &["a", "val"], 2, fill_diagonal),
    Entry::new("add.at", &["a", "indices", "b"], 3, |tracer, arguments| {
        tracer.add_at(&arguments[0], &arguments[1], tracer.operand(&arguments[2])?).map(|()| Object::None)
    }),
    Entry::new("subtract.at", &["a", "indices", "b"], 3, subtract_at),
];

fn positions<'t>(tracer: &'t Tracer, object: &Object) -> Result<Real<'t>> {
    let is_empty_list = matches!(object, Object::Sequence(items) if items.is_empty());
    let tensor = tracer.tensor_from(object, is_empty_list.then_some(Storage::I64))?;
    tracer.positions(tensor).ok_or_else(|| tracer.expected("integers as the indices"))
}

fn take(tracer: &Tracer, arguments: &Arguments<'_>) -> Result<Object> {
    let source = tracer.tensor(&arguments[0])?;
    let (source, axis) = match arguments.get("axis") {
        Some(axis) => (source, tracer.axis(axis, &source.shape())?),
        None => (source.reshape(&[count(&source.shape())]), 0),
    };
    let (given, shape) = (positions(tracer, &arguments[1])?, source.shape());
    let extent = |less: i64| tracer.parameter(Scalar::from(shape[axis] as i64 - less));
    let positions = match arguments.get("mode").unwrap_or(&"raise".into()) {
        Object::Str(mode) if &**mode == "raise" => given,
        Object::Str(mode) if &**mode == "wrap" => given.apply(Op::Remainder, &[extent(0)]),
        Object::Str(mode) if &**mode == "clip" => given.clip(0.0, extent(1)),
        _ => return Err(tracer.expected("\"raise\", \"wrap\" or \"clip\" for `mode`")),
    };
    Ok(tracer.object(tracer.indices(&shape, [axis][..].into(), &[positions], axis)?.gather(source)))
}

/// The array, flattened if the axis is `None`, and an index for each of its axes.
fn along_axis<'t>(tracer: &'t Tracer, arguments: &Arguments<'_>, array: Array) -> Result<(Array, Indices<'t>)> {
    let (array, axis) = match arguments.given("axis").unwrap_or(&Object::from(-1)) {
        Object::None => (tracer.reshape(&array, &[count(&tracer.shape_of(&array))])?, 0),
        axis => (array.clone(), tracer.axis(axis, &tracer.shape_of(&array))?),
    };
    let (given, shape) = (positions(tracer, &arguments[1])?, tracer.shape_of(&array));
    if given.rank() != shape.len() {
        return Err(tracer.expected("indices with as many axes as the array"));
    }
    let axes: Shape = (0..shape.len()).collect();
    let along =
        |&other: &usize| if other == axis { given } else { tracer.count_along(shape[other], other, shape.len()) };
    let positions: Vec<_> = axes.iter().map(along).collect();
    Ok((array, tracer.indices(&shape, axes, &positions, 0)?))
}

fn take_along_axis(tracer: &Tracer, arguments: &Arguments<'_>) -> Result<Object> {
    let (array, indices) = along_axis(tracer, arguments, tracer.as_array(&arguments[0])?)?;
    Ok(tracer.object(indices.gather(tracer.read(&array)?)))
}

fn put_along_axis(tracer: &Tracer, arguments: &Arguments<'_>) -> Result<Object> {
    if arguments.get("axis").is_none() {
        return Err(tracer.unsupported("with `axis=None`"));
    }
    let (array, indices) = along_axis(tracer, arguments, tracer.target(&arguments[0])?.clone())?;
    let values = tracer.stored(&arguments[2], tracer.storage_of(&array))?;
    tracer.write(&array, indices.scatter(Repeats::Replace, tracer.read(&array)?, values)?)?;
    Ok(Object::None)
}

fn fill_diagonal(tracer: &Tracer, arguments: &Arguments<'_>) -> Result<Object> {
    let array = tracer.target(&arguments[0])?;
    let shape = tracer.shape_of(array);
    let len = shape.iter().copied().min().unwrap_or(0);
    if shape.len() < 2 || shape.len() > 2 && shape.iter().any(|&extent| extent != len) {
        return Err(tracer.expected("a matrix, or an array with more axes that all have one length"));
    }
    let values = tracer.stored(&arguments[1], tracer.storage_of(array))?;
    if ![&[][..], &[1], &[len]].contains(&&values.shape()[..]) {
        return Err(tracer.unsupported("with values that would be repeated or cut short"));
    }
    let positions = vec![tracer.count(len); shape.len()];
    let indices = tracer.indices(&shape, (0..shape.len()).collect(), &positions, 0)?;
    tracer.write(array, indices.scatter(Repeats::Replace, tracer.read(array)?, values)?)?;
    Ok(Object::None)
}

fn subtract_at(tracer: &Tracer, arguments: &Arguments<'_>) -> Result<Object> {
    let storage = tracer.storage_of(tracer.target(&arguments[0])?);
    if storage.is_unsigned() || storage == Storage::Bool {
        return Err(tracer.unsupported("on an array without signs"));
    }
    let operands = tracer.operands([&arguments[0], &arguments[2]])?;
    let values = tracer.typed(operands[1], tracer.common_type(&operands))?;
    let negated = Operand::Strong(values.map(|part| -part));
    tracer.add_at(&arguments[0], &arguments[1], negated).map(|()| Object::None)
}
