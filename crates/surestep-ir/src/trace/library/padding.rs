//! `np.pad`, as a join of borders and the array along one axis after another.

use super::{Arguments, Entry};
use crate::trace::tensor::Tensor;
use crate::trace::{Object, Result, Tracer};

pub(super) const ENTRIES: &[Entry] =
    &[Entry::new("pad", &["array", "pad_width", "mode", "*", "constant_values"], 2, pad).exact()];

const MODES: &[&str] = &["constant", "edge", "wrap", "reflect", "symmetric"];

fn pad(tracer: &Tracer, arguments: &Arguments<'_>) -> Result<Object> {
    let mut tensor = tracer.tensor(&arguments[0])?;
    let what = "one of the supported modes: 'constant', 'edge', 'wrap', 'reflect' or 'symmetric'";
    let mode = tracer.word(arguments.get("mode"), MODES, what)?;
    if mode != "constant" && arguments.get("constant_values").is_some() {
        return Err(tracer.expected("the mode 'constant' for `constant_values`"));
    }
    let widths = pairs(tracer, &arguments[1], tensor.rank())?;
    let values = pairs(tracer, arguments.get("constant_values").unwrap_or(&false.into()), tensor.rank())?;
    for (axis, (widths, values)) in widths.iter().zip(&values).enumerate() {
        let width = |width| tracer.natural(width, "widths that are whole and not negative");
        let (before, after) = (width(&widths[0])?, width(&widths[1])?);
        if before == 0 && after == 0 {
            continue;
        }
        let [first, last] = if mode == "constant" {
            [filled(tensor, axis, before, &values[0])?, filled(tensor, axis, after, &values[1])?]
        } else if tensor.shape()[axis] == 0 {
            return Err(tracer.expected("the mode 'constant' to widen an empty axis"));
        } else {
            borders(tensor, axis, mode, before, after)
        };
        tensor = tracer.joined(axis, &[first, tensor, last]);
    }
    Ok(tracer.array(tensor))
}

/// An option for both ends of each axis, from one for all, one pair, or a pair for each.
fn pairs(tracer: &Tracer, option: &Object, rank: usize) -> Result<Vec<[Object; 2]>> {
    let malformed = || tracer.expected("a number, a pair of them, or a pair for each axis");
    let pair = |object: &Object| {
        let pair = match object {
            Object::Sequence(items) if matches!(items.len(), 1 | 2) => [&items[0], &items[items.len() - 1]],
            _ => [object; 2],
        };
        let is_single = |item: &Object| tracer.operand(item).is_ok_and(|operand| operand.shape().is_empty());
        if pair.into_iter().all(is_single) { Ok(pair.map(Object::clone)) } else { Err(malformed()) }
    };
    match option {
        Object::Sequence(rows) if rows.iter().all(|row| matches!(row, Object::Sequence(_))) => match &rows[..] {
            [row] => Ok(vec![pair(row)?; rank]),
            _ if rows.len() == rank => rows.iter().map(pair).collect(),
            _ => Err(malformed()),
        },
        _ => Ok(vec![pair(option)?; rank]),
    }
}

fn filled<'t>(tensor: Tensor<'t>, axis: usize, width: usize, value: &Object) -> Result<Tensor<'t>> {
    let mut shape = tensor.shape();
    shape[axis] = width;
    tensor.re.tracer.tensor_from(value, Some(tensor.storage()))?.broadcast_to(&shape)
}

/// The borders before and after an axis that is not empty, in a mode that takes them from the array.
fn borders<'t>(tensor: Tensor<'t>, axis: usize, mode: &str, before: usize, after: usize) -> [Tensor<'t>; 2] {
    let extent = tensor.shape()[axis];
    if mode == "edge" || extent == 1 {
        return [tensor.run(axis, 0, 1, 1).tiled(axis, before), tensor.run(axis, extent - 1, 1, 1).tiled(axis, after)];
    }
    // The padded axis repeats the array and then this, for ever in both directions.
    let mirror = match mode {
        "wrap" => tensor,
        "symmetric" => tensor.run(axis, extent - 1, -1, extent),
        _ => tensor.run(axis, extent - 2, -1, extent - 2),
    };
    let border = |width: usize, is_before: bool| {
        let mut source = mirror;
        if width > mirror.shape()[axis] {
            let period = tensor.re.tracer.joined(axis, &if is_before { [tensor, mirror] } else { [mirror, tensor] });
            source = period.tiled(axis, width.div_ceil(period.shape()[axis]));
        }
        source.run(axis, if is_before { source.shape()[axis] - width } else { 0 }, 1, width)
    };
    [border(before, true), border(after, false)]
}
