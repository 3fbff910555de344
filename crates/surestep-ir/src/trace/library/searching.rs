//! `argmin` and `argmax`. Each finds the extreme, and then the least position that has it.

use super::reducing::Reducing;
use super::{Arguments, Entry};
use crate::Reduction::{self, Max, Min};
use crate::trace::operand::Operand;
use crate::trace::{Object, Result, Tracer};
use crate::{Op, Scalar, Shape, Storage};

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
    let (x, shape) = (reducing.elements, reducing.elements.shape());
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
    let mut first = is_extreme.choose(positions, nowhere).reduce(Min, &reducing.axes);
    if reducing.keeps.is_some() {
        let is_found = first.not_equal(nowhere);
        is_found.require(extreme.re.lift(f64::NAN), "is all that there is along the axis, so it has no position");
        // NumPy puts this infinity in the place of each NaN. If it is the extreme, it is everywhere.
        let filler = if reduction == Min { f64::INFINITY } else { f64::NEG_INFINITY };
        first = extreme.re.equal(filler).choose(0.0, first);
    }
    Ok(reducing.finish(first.cast(Storage::I64)))
}
