//! A few lines about a result that goes to no file.

use surestep::pointwise::{Complex64, bf16};
use surestep::runtime::Value;

/// How many elements are shown from each end of a long array.
const SHOWN: usize = 5;

pub(crate) fn of(value: &Value) -> String {
    let (shape, storage) = (value.shape(), value.storage());
    let (ends, facts) = if let Some(truths) = value.elements::<bool>() {
        let count = truths.iter().filter(|&&truth| truth).count();
        (ends(truths, |&truth| if truth { "True" } else { "False" }.into()), format!(", {count} true"))
    } else if let Some(numbers) = value.elements::<Complex64>() {
        let nonfinite = numbers.iter().filter(|number| !number.is_finite()).count();
        (ends(numbers, |Complex64 { re, im }| format!("({re:?}{im:+?}j)")), count_nonfinite(nonfinite))
    } else {
        let narrowed = value.elements::<f32>().map(reals).or_else(|| value.elements::<bf16>().map(reals));
        narrowed.unwrap_or_else(|| reals(value.elements::<f64>().unwrap_or_default()))
    };
    if shape.is_empty() { ends } else { format!("[{ends}]\n{storage}, shape {shape:?}{facts}") }
}

fn reals<T: Copy + std::fmt::Debug + Into<f64>>(numbers: &[T]) -> (String, String) {
    let finite = || numbers.iter().filter(|&&number| number.into().is_finite());
    let order = |a: &&T, b: &&T| (**a).into().total_cmp(&(**b).into());
    let range = finite().min_by(order).zip(finite().max_by(order));
    let range = range.map(|(low, high)| format!(", from {low:?} to {high:?}")).unwrap_or_default();
    (ends(numbers, |number| format!("{number:?}")), range + &count_nonfinite(numbers.len() - finite().count()))
}

fn count_nonfinite(count: usize) -> String {
    if count == 0 { String::new() } else { format!(", {count} nonfinite") }
}

fn ends<T>(elements: &[T], show: impl Fn(&T) -> String) -> String {
    let list = |elements: &[T]| elements.iter().map(&show).collect::<Vec<_>>().join(", ");
    match elements.len() {
        len if len <= 2 * SHOWN => list(elements),
        len => format!("{}, ..., {}", list(&elements[..SHOWN]), list(&elements[len - SHOWN..])),
    }
}
