//! Arrays of one value, and of ones beside a diagonal. None of them takes memory until something stores into it.

use super::{Arguments, Entry};
use crate::trace::real::Real;
use crate::trace::{Fault, Object, Result, Tracer};
use crate::{Profile, Storage};

const PLAIN: &[&str] = &["shape", "dtype"];
const LIKE: &[&str] = &["a", "dtype", "*", "shape"];
const DIAGONAL: &[&str] = &["N", "M", "k", "dtype"];

pub(super) const ENTRIES: &[Entry] = &[
    Entry::new("zeros", PLAIN, 1, |tracer, arguments| plain(tracer, arguments, false)).exact(),
    Entry::new("empty", PLAIN, 1, |tracer, arguments| plain(tracer, arguments, false)).exact(),
    Entry::new("ones", PLAIN, 1, |tracer, arguments| plain(tracer, arguments, true)).exact(),
    Entry::new("full", &["shape", "fill_value", "dtype"], 2, full).exact(),
    Entry::new("zeros_like", LIKE, 1, |tracer, arguments| like(tracer, arguments, &false.into())).exact(),
    Entry::new("empty_like", LIKE, 1, |tracer, arguments| like(tracer, arguments, &false.into())).exact(),
    Entry::new("ones_like", LIKE, 1, |tracer, arguments| like(tracer, arguments, &true.into())).exact(),
    Entry::new("full_like", &["a", "fill_value", "dtype", "*", "shape"], 2, |tracer, arguments| {
        like(tracer, arguments, &arguments[1])
    })
    .exact(),
    Entry::new("fill", &["a", "value"], 2, fill).method().exact(),
    Entry::new("eye", DIAGONAL, 1, |tracer, arguments| diagonal(tracer, arguments, |offsets, k| offsets.equal(k)))
        .exact(),
    Entry::new("tri", DIAGONAL, 1, |tracer, arguments| diagonal(tracer, arguments, |offsets, k| offsets.less_equal(k)))
        .exact(),
    Entry::new("identity", &["n", "dtype"], 1, identity).exact(),
    Entry::new("tril", &["m", "k"], 1, |tracer, arguments| {
        triangle(tracer, arguments, |offsets, k| offsets.less_equal(k))
    })
    .exact(),
    Entry::new("triu", &["m", "k"], 1, |tracer, arguments| {
        triangle(tracer, arguments, |offsets, k| offsets.greater_equal(k))
    })
    .exact(),
];

impl Tracer {
    /// The `dtype=` of a function that makes an array. The `exact` profile has only float64.
    pub(super) fn element_type(&self, arguments: &Arguments<'_>) -> Result<Option<Storage>> {
        match self.dtype(arguments.get("dtype"))? {
            Some(storage) if storage != Storage::F64 && self.profile == Profile::Exact => {
                Err(self.error(Fault::Inexact))
            }
            storage => Ok(storage),
        }
    }

    /// For each element of a matrix, its diagonal. The main one is 0, and those above it are positive.
    pub(super) fn diagonals(&self, [rows, columns]: [usize; 2]) -> Real<'_> {
        self.count(columns) - self.count_along(rows, 0, 2)
    }
}

fn filled(tracer: &Tracer, shape: &[usize], value: &Object, storage: Option<Storage>) -> Result<Object> {
    Ok(tracer.array(tracer.tensor_from(value, storage)?.broadcast_to(shape)?))
}

fn plain(tracer: &Tracer, arguments: &Arguments<'_>, is_one: bool) -> Result<Object> {
    let storage = tracer.element_type(arguments)?.unwrap_or(Storage::F64);
    filled(tracer, &tracer.extents(&arguments[0])?, &is_one.into(), Some(storage))
}

fn full(tracer: &Tracer, arguments: &Arguments<'_>) -> Result<Object> {
    filled(tracer, &tracer.extents(&arguments[0])?, &arguments[1], tracer.element_type(arguments)?)
}

fn like(tracer: &Tracer, arguments: &Arguments<'_>, value: &Object) -> Result<Object> {
    let model = tracer.tensor(&arguments[0])?;
    let storage = tracer.element_type(arguments)?.unwrap_or(model.storage());
    let shape = arguments.get("shape").map_or(Ok(model.shape()), |shape| tracer.extents(shape))?;
    filled(tracer, &shape, value, Some(storage))
}

fn fill(tracer: &Tracer, arguments: &Arguments<'_>) -> Result<Object> {
    if !tracer.operand(&arguments[1])?.shape().is_empty() {
        return Err(tracer.expected("a single number"));
    }
    tracer.set_item(&arguments[0], &Object::Ellipsis, &arguments[1]).map(|()| Object::None)
}

/// Which elements of a matrix to keep, by the diagonal of each and the one that `k` names.
type Keep = for<'t> fn(Real<'t>, Real<'t>) -> Real<'t>;

fn kept<'t>(tracer: &'t Tracer, shape: [usize; 2], k: Option<&Object>, keep: Keep) -> Result<Real<'t>> {
    let k = k.map_or(Ok(0), |k| tracer.integer(k, "a whole number as the diagonal"))?;
    Ok(keep(tracer.diagonals(shape), tracer.parameter((k as i64).into())))
}

fn diagonal(tracer: &Tracer, arguments: &Arguments<'_>, keep: Keep) -> Result<Object> {
    let extent = |object| tracer.natural(object, "extents that are whole and not negative");
    let shape = [extent(&arguments[0])?, extent(arguments.get("M").unwrap_or(&arguments[0]))?];
    let storage = tracer.element_type(arguments)?.unwrap_or(Storage::F64);
    Ok(tracer.array(tracer.typed(kept(tracer, shape, arguments.get("k"), keep)?.into(), storage)?))
}

fn identity(tracer: &Tracer, arguments: &Arguments<'_>) -> Result<Object> {
    tracer.call("eye", &[arguments[0].clone()], &[("dtype", arguments.get("dtype").cloned().unwrap_or(Object::None))])
}

fn triangle(tracer: &Tracer, arguments: &Arguments<'_>, keep: Keep) -> Result<Object> {
    let matrix = tracer.tensor(&arguments[0])?;
    let shape = match *matrix.shape() {
        [] => return Err(tracer.expected("an array with an axis")),
        [extent] => [extent; 2],
        [.., rows, columns] => [rows, columns],
    };
    let is_kept = kept(tracer, shape, arguments.get("k"), keep)?;
    Ok(tracer.array(matrix.map(|part| is_kept.choose(part, 0.0))))
}
