//! Running sums, products and extremes.

use super::reducing::accumulated;
use super::{Arguments, Entry};
use crate::Reduction::{self, Max, Min, Prod, Sum};
use crate::trace::promotion::working;
use crate::trace::real::Real;
use crate::trace::tensor::Tensor;
use crate::trace::{Object, Result, Tracer, complex};
use crate::{Fold, Storage, count};

const CUMSUM: &[&str] = &["a", "axis", "dtype", "out"];
const UFUNC: &[&str] = &["array", "axis", "dtype", "out"];

pub(super) const ENTRIES: &[Entry] = &[
    Entry::new("cumsum", CUMSUM, 1, |tracer, arguments| cumulative(tracer, arguments, Sum, false)).method(),
    Entry::new("cumprod", CUMSUM, 1, |tracer, arguments| cumulative(tracer, arguments, Prod, false)).method(),
    Entry::new("nancumsum", CUMSUM, 1, |tracer, arguments| cumulative(tracer, arguments, Sum, true)),
    Entry::new("nancumprod", CUMSUM, 1, |tracer, arguments| cumulative(tracer, arguments, Prod, true)),
    Entry::new("add.accumulate", UFUNC, 1, |tracer, arguments| accumulate(tracer, arguments, Sum)),
    Entry::new("multiply.accumulate", UFUNC, 1, |tracer, arguments| accumulate(tracer, arguments, Prod)),
    Entry::new("minimum.accumulate", UFUNC, 1, |tracer, arguments| accumulate(tracer, arguments, Min)),
    Entry::new("maximum.accumulate", UFUNC, 1, |tracer, arguments| accumulate(tracer, arguments, Max)),
    Entry::new("logical_and.accumulate", UFUNC, 1, |tracer, arguments| logical(tracer, arguments, Min)),
    Entry::new("logical_or.accumulate", UFUNC, 1, |tracer, arguments| logical(tracer, arguments, Max)),
];

/// With no axis, it runs through all of the elements.
fn cumulative(tracer: &Tracer, arguments: &Arguments<'_>, reduction: Reduction, skips_nan: bool) -> Result<Object> {
    let mut elements = tracer.tensor(&arguments[0])?;
    if let Some(is_nan) = elements.isnan().filter(|_| skips_nan) {
        let re = is_nan.choose(if reduction == Sum { 0.0 } else { 1.0 }, elements.re);
        elements = Tensor { re, im: elements.im.map(|im| is_nan.choose(0.0, im)) };
    }
    if arguments.get("axis").is_none() || elements.rank() == 0 {
        elements = elements.reshape(&[count(&elements.shape())]);
    }
    scan(tracer, arguments, elements, reduction)
}

fn accumulate(tracer: &Tracer, arguments: &Arguments<'_>, reduction: Reduction) -> Result<Object> {
    scan(tracer, arguments, tracer.tensor(&arguments[0])?, reduction)
}

fn logical(tracer: &Tracer, arguments: &Arguments<'_>, reduction: Reduction) -> Result<Object> {
    scan(tracer, arguments, tracer.tensor(&arguments[0])?.truth().into(), reduction)
}

fn scan<'t>(
    tracer: &'t Tracer,
    arguments: &Arguments<'_>,
    elements: Tensor<'t>,
    reduction: Reduction,
) -> Result<Object> {
    if arguments.given("axis") == Some(&Object::None) && elements.rank() > 1 {
        return Err(tracer.expected("a whole number as the axis"));
    }
    let axis = tracer.axis(arguments.get("axis").unwrap_or(&Object::from(0)), &elements.shape())?;
    let usual = if matches!(reduction, Sum | Prod) { accumulated(elements.storage()) } else { elements.storage() };
    let storage = tracer.dtype(arguments.get("dtype"))?.unwrap_or(usual);
    let elements = elements.cast(storage);
    if storage.is_complex() {
        return Ok(tracer.object(complex::scan(reduction, elements, axis)));
    }
    Ok(tracer.object(running(elements.re, reduction, axis)))
}

fn running(elements: Real<'_>, reduction: Reduction, axis: usize) -> Real<'_> {
    let storage = elements.storage;
    let (fold, is_reversed) = match reduction {
        Sum if storage != Storage::Bool => (Fold::Add, false),
        Prod if storage != Storage::Bool => (Fold::Multiply, false),
        _ => (Fold::Minimum, matches!(reduction, Sum | Max)),
    };
    elements
        .cast(if storage == Storage::Bool { Storage::U8 } else { working(storage) })
        .scan(fold, is_reversed, axis)
        .cast(storage)
}
