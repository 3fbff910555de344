//! NumPy's functions, ufuncs and methods on deferred arrays.

use std::borrow::Cow;
use std::rc::Rc;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use smallvec::SmallVec;
use surestep::ir::Op;
use surestep::runtime::deferred::recorder::Function;

use super::array::Deferred;
use super::fallback::{Fallback, Writes};
use super::operators::{operator_function, record_elementwise};
use super::record::{assign, record_named};

/// Functions and methods that compute nothing: they look at an array, or only make views and copies of it.
const QUIET: &[&str] = &[
    "array2string",
    "array_repr",
    "array_str",
    "ascontiguousarray",
    "asfortranarray",
    "astype",
    "atleast_1d",
    "atleast_2d",
    "atleast_3d",
    "broadcast_arrays",
    "can_cast",
    "common_type",
    "copy",
    "copyto",
    "empty_like",
    "flatten",
    "full_like",
    "iscomplexobj",
    "isrealobj",
    "item",
    "matrix_transpose",
    "may_share_memory",
    "min_scalar_type",
    "ndim",
    "ones_like",
    "ravel",
    "reshape",
    "result_type",
    "rollaxis",
    "rot90",
    "save",
    "savetxt",
    "savez",
    "savez_compressed",
    "setflags",
    "shape",
    "shares_memory",
    "size",
    "tobytes",
    "tofile",
    "tolist",
    "view",
    "zeros_like",
];
/// SciPy's ufuncs that the language has.
const SPECIAL: &[&str] = &["erf", "erfc", "expit"];

/// What is known of a function or a ufunc.
struct Known {
    /// So that its address stays its own.
    function: Py<PyAny>,
    /// Such as `numpy.linalg.solve`.
    full_name: String,
    /// Its name in the language, if it is NumPy's own.
    name: Option<String>,
    op: Option<Op>,
    is_elementwise: bool,
}

/// A function that the language has stays in the first table if its place there is free, which spares a lock.
#[inline]
fn known(function: &Bound<'_, PyAny>, is_ufunc: bool) -> PyResult<Cow<'static, Arc<Known>>> {
    static OWN: [OnceLock<Arc<Known>>; 509] = [const { OnceLock::new() }; _];
    let place = &OWN[function.as_ptr().addr() % OWN.len()];
    if let Some(own) = place.get().filter(|own| own.function.is(function)) {
        return Ok(Cow::Borrowed(own));
    }
    let known = any_known(function, is_ufunc)?;
    if known.name.is_some() {
        place.get_or_init(|| known.clone());
    }
    Ok(Cow::Owned(known))
}

fn any_known(function: &Bound<'_, PyAny>, is_ufunc: bool) -> PyResult<Arc<Known>> {
    const MOST_KNOWN: usize = 4096;
    static KNOWN: Mutex<Option<foldhash::HashMap<usize, Arc<Known>>>> = Mutex::new(None);
    let (address, lock) = (function.as_ptr().addr(), || KNOWN.lock().unwrap_or_else(PoisonError::into_inner));
    if let Some(known) = lock().as_ref().and_then(|all| all.get(&address)) {
        return Ok(known.clone());
    }
    let (py, own_name) = (function.py(), function.getattr("__name__")?.extract::<String>()?);
    let modules = py.import("sys")?.getattr("modules")?;
    let is_in = |module: &&str| {
        modules.get_item(module).and_then(|module| module.getattr(&own_name)).is_ok_and(|own| own.is(function))
    };
    let module =
        ["numpy", "numpy.linalg", "numpy.lib.stride_tricks", "numpy.fft", "scipy.special"].into_iter().find(is_in);
    let name = match module {
        Some("numpy" | "numpy.lib.stride_tricks") => Some(own_name.clone()),
        Some("numpy.linalg") => Some(format!("linalg.{own_name}")),
        Some("scipy.special") if SPECIAL.contains(&own_name.as_str()) => Some(own_name.clone()),
        _ => None,
    };
    let known = Arc::new(Known {
        function: function.clone().unbind(),
        full_name: module.map_or_else(|| own_name.clone(), |module| format!("{module}.{own_name}")),
        op: name.as_deref().and_then(Op::named),
        name,
        is_elementwise: is_ufunc && function.getattr("signature")?.is_none() && function.getattr("nout")?.eq(1)?,
    });
    let forgotten = lock().take_if(|all| all.len() >= MOST_KNOWN);
    drop(forgotten);
    lock().get_or_insert_default().insert(address, known.clone());
    Ok(known)
}

/// `ufunc.method(*inputs, **keywords)`.
pub(super) fn call_ufunc<'py>(
    own: &Deferred,
    ufunc: &Bound<'py, PyAny>,
    method: &str,
    inputs: &[Bound<'py, PyAny>],
    keywords: Option<&Bound<'py, PyDict>>,
) -> PyResult<Bound<'py, PyAny>> {
    let (py, known, keywords) = (ufunc.py(), known(ufunc, true)?, keywords.filter(|keywords| !keywords.is_empty()));
    if let Some(name) = known.name.as_deref().filter(|_| !own.call.has_ended()) {
        let recorded = match (method, keywords) {
            ("__call__", None) if known.is_elementwise => {
                let operands: SmallVec<[_; 3]> = inputs.iter().collect();
                record_elementwise(own, Function::Named(name), known.op, &operands)?
            }
            ("__call__", _) => {
                record_named(py, &own.call, Function::Named(name), known.is_elementwise, inputs, keywords)?
            }
            _ => record_named(py, &own.call, Function::Named(&format!("{name}.{method}")), false, inputs, keywords)?,
        };
        if let Some(result) = recorded {
            return Ok(result);
        }
    }
    let name = if method == "__call__" { known.full_name.clone() } else { format!("{}.{method}", known.full_name) };
    // `at` writes even to an array that is read-only.
    let fallback =
        Fallback { name: &name, is_quiet: false, writes: if method == "at" { Writes::First } else { Writes::Unknown } };
    fallback.run(&own.call, &ufunc.getattr(method)?, inputs, keywords)
}

/// `function(*positional, **keywords)`.
pub(super) fn call_function<'py>(
    own: &Deferred,
    function: &Bound<'py, PyAny>,
    positional: &Bound<'py, PyTuple>,
    keywords: &Bound<'py, PyDict>,
) -> PyResult<Bound<'py, PyAny>> {
    let (known, keywords) = (known(function, false)?, Some(keywords).filter(|keywords| !keywords.is_empty()));
    let positional: SmallVec<[_; 4]> = positional.iter().collect();
    if let Some(name) = known.name.as_deref().filter(|_| !own.call.has_ended())
        && let Some(result) = record_function(own, Function::Named(name), &positional, keywords)?
    {
        return Ok(result);
    }
    let is_quiet = known.name.as_deref().is_some_and(|name| QUIET.contains(&name));
    Fallback { name: &known.full_name, is_quiet, writes: Writes::Unknown }.run(
        &own.call,
        function,
        &positional,
        keywords,
    )
}

/// `object.name(*positional, **keywords)`.
pub(super) fn call_method<'py>(
    object: &Bound<'py, Deferred>,
    name: &str,
    positional: &Bound<'py, PyTuple>,
    keywords: Option<&Bound<'py, PyDict>>,
) -> PyResult<Bound<'py, PyAny>> {
    let (py, own) = (object.py(), object.get());
    let all: SmallVec<[_; 4]> = std::iter::once(object.clone().into_any()).chain(positional).collect();
    if !own.call.has_ended()
        && let Some(result) = record_function(own, Function::Method(name), &all, keywords)?
    {
        return Ok(result);
    }
    if matches!(name, "item" | "tolist") {
        own.judge(py)?;
    }
    let function = match own.is_scalar {
        true => own.class(py)?.getattr(name)?,
        false => py.get_type::<numpy::PyUntypedArray>().getattr(name)?,
    };
    let fallback = Fallback {
        name: &format!("ndarray.{name}"),
        is_quiet: own.is_scalar || QUIET.contains(&name),
        writes: Writes::Unknown,
    };
    fallback.run(&own.call, &function, &all, keywords)
}

/// Sees to the functions that the language lacks, or whose meaning depends on strides, which it does not know.
fn record_function<'py>(
    own: &Deferred,
    function: Function<&str>,
    positional: &[Bound<'py, PyAny>],
    keywords: Option<&Bound<'py, PyDict>>,
) -> PyResult<Option<Bound<'py, PyAny>>> {
    let (Function::Named(name) | Function::Method(name)) = function else { unreachable!("it has a name") };
    let Some(first) = positional.first() else { return Ok(None) };
    let (py, array) =
        (first.py(), Deferred::of(first).filter(|array| Rc::ptr_eq(&array.call, &own.call) && !array.is_scalar));
    match (name, array, positional, keywords) {
        ("ravel", Some(array), [_], None) if !array.is_row_major(py)? => {
            record_named(py, &own.call, Function::Method("flatten"), false, positional, None)
        }
        ("copyto", Some(array), [_, value], None)
            if value.getattr_opt(intern!(py, "dtype"))?.is_some_and(|dtype| {
                first.getattr(intern!(py, "dtype")).and_then(|own| own.eq(dtype)).unwrap_or(false)
            }) =>
        {
            array.resolve(py)?;
            Ok(assign(py, &own.call, array.slot, &[], value)?.then(|| py.None().into_bound(py)))
        }
        ("matrix_transpose", Some(_), [_], None) => {
            operator_function(py, "attrgetter")?.call1(("mT",))?.call1((first,)).map(Some)
        }
        _ => record_named(py, &own.call, function, false, positional, keywords),
    }
}
