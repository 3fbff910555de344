//! Python's numbers and NumPy's scalars, to and from the runtime's.

use numpy::PyArrayDescrMethods;
use numpy::npyffi::{self, NpyTypes, PY_ARRAY_API};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyComplex, PyComplexMethods, PyFloat, PyInt};
use pyo3::{ffi, types::PyType};
use surestep::ir::trace::Literal;
use surestep::ir::{Complex64, Part, Scalar, Storage};
use surestep::runtime::deferred::recorder::Number;

use crate::dtypes::{dtype_of, storage_of};

/// The class of scalar for each of the usual types, the commonest first.
fn scalar_classes(py: Python<'_>) -> PyResult<&[(Py<PyType>, Storage)]> {
    use Storage::*;
    static CLASSES: PyOnceLock<Vec<(Py<PyType>, Storage)>> = PyOnceLock::new();
    let class = |storage| Ok((dtype_of(py, storage)?.typeobj().unbind(), storage));
    Ok(CLASSES.get_or_try_init(py, || {
        [F64, I64, F32, I32, Complex128, Bool].into_iter().map(class).collect::<PyResult<_>>()
    })?)
}

/// `None` if it is no single number, is an `int` past 64 bits, or has a type that Surestep lacks.
#[inline]
pub(super) fn number_of(object: &Bound<'_, PyAny>) -> PyResult<Option<Number>> {
    if let Ok(float) = object.cast_exact::<PyFloat>() {
        return Ok(Some(Number::weak(float.value())));
    }
    if object.is_exact_instance_of::<PyInt>() {
        return Ok(small_integer(object).map(|integer| Number::weak(integer as i64)));
    }
    let (py, class) = (object.py(), object.get_type_ptr());
    let storage = match scalar_classes(py)?.iter().find(|(own, _)| own.as_ptr() == class.cast()) {
        // It is a subclass of `float`.
        // SAFETY: the GIL is held, and the object is a float.
        Some((_, Storage::F64)) => return Ok(Some(Number::strong(unsafe { ffi::PyFloat_AsDouble(object.as_ptr()) }))),
        Some(&(_, storage)) => storage,
        None if is_numpy_scalar(object) => match storage_of(object.getattr("dtype")?.cast()?) {
            Some(Storage::Bf16) => {
                let bits: u16 = object.call_method1("view", ("uint16",))?.extract()?;
                return Ok(Some(Number { storage: Storage::Bf16, ..Number::strong(bits) }));
            }
            Some(storage) => storage,
            None => return Ok(None),
        },
        None => return Ok(other_number(object)),
    };
    let mut bits = [0_u64; 2];
    // SAFETY: it is a scalar of a built-in type, whose value has at most 16 bytes.
    unsafe { PY_ARRAY_API.PyArray_ScalarAsCtype(py, object.as_ptr(), bits.as_mut_ptr().cast()) };
    Ok(Some(Number { bits, storage, is_weak: false }))
}

fn other_number(object: &Bound<'_, PyAny>) -> Option<Number> {
    if let Ok(truth) = object.cast_exact::<PyBool>() {
        return Some(Number::weak(truth.is_true()));
    }
    let complex = object.cast_exact::<PyComplex>().ok()?;
    Some(Number::weak(Complex64::new(complex.real(), complex.imag())))
}

/// The value of an `int`, unless it needs more than a word.
#[inline]
pub(super) fn small_integer(integer: &Bound<'_, PyAny>) -> Option<isize> {
    let mut overflow = 0;
    // SAFETY: the GIL is held. For an `int` this cannot fail.
    let value = unsafe { ffi::PyLong_AsLongLongAndOverflow(integer.as_ptr(), &mut overflow) };
    isize::try_from(value).ok().filter(|_| overflow == 0)
}

pub(super) fn is_numpy_scalar(object: &Bound<'_, PyAny>) -> bool {
    // SAFETY: both are live objects, and the second is a type.
    unsafe {
        ffi::PyObject_TypeCheck(object.as_ptr(), npyffi::get_type_object(object.py(), NpyTypes::PyGenericArrType_Type))
            != 0
    }
}

/// A Python number if it is weak, and otherwise a NumPy scalar.
#[inline]
pub(super) fn to_python(py: Python<'_>, mut number: Number) -> PyResult<Bound<'_, PyAny>> {
    if number.is_weak {
        return literal_to_python(py, number.literal());
    }
    let dtype = dtype_of(py, number.storage)?;
    // SAFETY: the bytes are one element of that type. NumPy copies them, and borrows the type.
    unsafe {
        let scalar = PY_ARRAY_API.PyArray_Scalar(
            py,
            number.bits.as_mut_ptr().cast(),
            dtype.as_dtype_ptr(),
            std::ptr::null_mut(),
        );
        Bound::from_owned_ptr_or_err(py, scalar)
    }
}

pub(super) fn literal_to_python(py: Python<'_>, literal: Literal) -> PyResult<Bound<'_, PyAny>> {
    match literal {
        Literal::Bool(truth) => truth.into_bound_py_any(py),
        Literal::Int(integer) => integer.into_bound_py_any(py),
        Literal::Float(number) => number.into_bound_py_any(py),
        Literal::Complex(number) => Ok(PyComplex::from_doubles(py, number.re, number.im).into_any()),
    }
}

/// The element that storing a number in an array of this type gives, where there can be no doubt of it.
#[inline]
pub(super) fn stored_as(number: Number, storage: Storage) -> Option<Number> {
    if number.storage == storage {
        return Some(number);
    }
    let value = Some(number.scalar(Part::Real)).filter(|_| !number.storage.is_complex())?;
    let converted = match value.to_integer() {
        Some(integer) if storage.is_integer() => {
            let (least, greatest) = storage.limits();
            (least..=greatest).contains(&integer).then(|| Scalar::from_integer(storage, integer))?
        }
        Some(integer) if storage.part().is_float() && integer.unsigned_abs() < 1 << 24 => value.cast(storage.part()),
        None if storage.part().is_float() => value.cast(storage.part()),
        _ => return None,
    };
    let mut bits = [0; 2];
    converted.write(bytemuck::bytes_of_mut(&mut bits), Part::Real);
    Some(Number { bits, storage, is_weak: false })
}
