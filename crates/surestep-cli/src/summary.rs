//! A few lines about a result that goes to no file.

use std::cmp::Ordering;

use surestep::pointwise::{Element, ElementVisitor, Part, Scalar, Slice, Storage};
use surestep::runtime::Value;

/// How many elements are shown from each end of a long array.
const SHOWN: usize = 5;

struct Elements<'v, 'a>(&'v Value<'a>);

impl<'v> ElementVisitor for Elements<'v, '_> {
    type Output = Slice<'v>;

    fn visit<T: Element>(self) -> Slice<'v> {
        Slice::new::<T>(self.0.elements().unwrap_or_default())
    }
}

pub(crate) fn of(value: &Value) -> String {
    let (shape, storage) = (value.shape(), value.storage());
    let elements = storage.visit(Elements(value));
    let ends = ends(elements);
    if shape.is_empty() { ends } else { format!("[{ends}]\n{storage}, shape {shape:?}{}", facts(elements)) }
}

fn show(elements: Slice<'_>, position: usize) -> String {
    let real = elements.scalar(position, Part::Real);
    if !elements.storage().is_complex() {
        return real.to_string();
    }
    let imaginary = elements.scalar(position, Part::Imaginary).to_string();
    format!("({real}{}{imaginary}j)", if imaginary.starts_with('-') { "" } else { "+" })
}

fn ends(elements: Slice<'_>) -> String {
    let list = |range: std::ops::Range<usize>| range.map(|at| show(elements, at)).collect::<Vec<_>>().join(", ");
    match elements.len() {
        len if len <= 2 * SHOWN => list(0..len),
        len => format!("{}, ..., {}", list(0..SHOWN), list(len - SHOWN..len)),
    }
}

fn order(a: &Scalar, b: &Scalar) -> Ordering {
    if a.storage.is_float() { a.to_f64().total_cmp(&b.to_f64()) } else { a.to_integer().cmp(&b.to_integer()) }
}

fn facts(elements: Slice<'_>) -> String {
    let storage = elements.storage();
    if storage == Storage::Bool {
        return format!(", {} true", elements.bytes().iter().filter(|&&byte| byte != 0).count());
    }
    let (mut range, mut nonfinite) = (None, 0_usize);
    for position in 0..elements.len() {
        if !storage.parts().iter().all(|&part| elements.scalar(position, part).is_finite()) {
            nonfinite += 1;
        } else if !storage.is_complex() {
            let number = elements.scalar(position, Part::Real);
            let (low, high) = range.unwrap_or((number, number));
            range = Some((std::cmp::min_by(low, number, order), std::cmp::max_by(high, number, order)));
        }
    }
    let range = range.map(|(low, high)| format!(", from {low} to {high}")).unwrap_or_default();
    if nonfinite == 0 { range } else { format!("{range}, {nonfinite} nonfinite") }
}
