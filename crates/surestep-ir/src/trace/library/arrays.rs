//! Arrays from lists and from other arrays, and their diagonals.

use super::{Arguments, Entry};
use crate::trace::alias::Step;
use crate::trace::{Object, Result, Tracer};

pub(super) const ENTRIES: &[Entry] = &[
    Entry::new("array", &["object", "dtype", "*", "copy"], 1, array).exact(),
    Entry::new("asarray", &["a", "dtype"], 1, asarray).exact(),
    Entry::new("flatten", &["a", "order"], 1, flatten).method().exact(),
    Entry::new("diagonal", &["a", "offset", "axis1", "axis2"], 1, diagonal).method().exact(),
    Entry::new("diag", &["v", "k"], 1, diag).exact(),
];

fn array(tracer: &Tracer, arguments: &Arguments<'_>) -> Result<Object> {
    if arguments.given("copy").is_some() && !tracer.flag(arguments.get("copy"))? {
        return asarray(tracer, arguments);
    }
    Ok(tracer.array(tracer.tensor_from(&arguments[0], tracer.element_type(arguments)?)?))
}

/// It shares the elements of an array that has the type already.
fn asarray(tracer: &Tracer, arguments: &Arguments<'_>) -> Result<Object> {
    let storage = tracer.element_type(arguments)?;
    match &arguments[0] {
        Object::Array(array) if !array.is_scalar() && storage.is_none_or(|it| it == tracer.storage_of(array)) => {
            Ok(arguments[0].clone())
        }
        other => Ok(tracer.array(tracer.tensor_from(other, storage)?)),
    }
}

fn flatten(tracer: &Tracer, arguments: &Arguments<'_>) -> Result<Object> {
    tracer.row_major_copy(&tracer.in_order(arguments, |array, _| tracer.ravel(array))?)
}

fn diagonal(tracer: &Tracer, arguments: &Arguments<'_>) -> Result<Object> {
    let array = tracer.as_array(&arguments[0])?;
    let (shape, map) = tracer.diagonal(&tracer.shape_of(&array), arguments)?;
    Ok(Object::Array(tracer.alias(&array, Step::Map(map, shape))?.read_only()))
}

/// A diagonal of a matrix, or the matrix with a vector on that diagonal.
fn diag(tracer: &Tracer, arguments: &Arguments<'_>) -> Result<Object> {
    let k = arguments.get("k").map_or(Ok(0), |k| tracer.integer(k, "a whole number as the diagonal"))?;
    let tensor = tracer.tensor(&arguments[0])?;
    match *tensor.shape() {
        [_, _] => tracer.call("diagonal", &[arguments[0].clone(), Object::from(k as i128)], &[]),
        [length] => {
            // Each row has the element that it needs, wherever the diagonal crosses it.
            let extent = length.saturating_add(k.unsigned_abs());
            let zeros = tracer.tensor_from(&false.into(), Some(tensor.storage()))?.broadcast_to(&[k.unsigned_abs()])?;
            let column = tracer.joined(0, &if k < 0 { [zeros, tensor] } else { [tensor, zeros] }).reshape(&[extent, 1]);
            let is_on = tracer.diagonals([extent; 2]).equal(tracer.parameter((k as i64).into()));
            Ok(tracer.array(column.map(|part| is_on.choose(part, 0.0))))
        }
        _ => Err(tracer.expected("a vector or a matrix")),
    }
}
