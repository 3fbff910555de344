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

/// One of NumPy's classes of scalar. As its C interface has it, a scalar is an object's header and then its value.
struct ScalarClass {
    class: Py<PyType>,
    storage: Storage,
    allocate: ffi::allocfunc,
}

/// For each of the usual types, the commonest first.
#[inline]
fn scalar_classes(py: Python<'_>) -> PyResult<&[ScalarClass; 7]> {
    static CLASSES: PyOnceLock<[ScalarClass; 7]> = PyOnceLock::new();
    match CLASSES.get(py) {
        Some(classes) => Ok(classes),
        None => CLASSES.get_or_try_init(py, || find_scalar_classes(py)),
    }
}

#[cold]
fn find_scalar_classes(py: Python<'_>) -> PyResult<[ScalarClass; 7]> {
    use Storage::*;
    let find = |storage| {
        let class = dtype_of(py, storage)?.typeobj();
        // SAFETY: it is a type, and each has a function of this signature in that slot.
        let allocate = unsafe {
            std::mem::transmute::<*mut std::ffi::c_void, ffi::allocfunc>(ffi::PyType_GetSlot(
                class.as_type_ptr(),
                ffi::Py_tp_alloc,
            ))
        };
        PyResult::Ok(ScalarClass { class: class.unbind(), storage, allocate })
    };
    Ok([find(F64)?, find(I64)?, find(I32)?, find(F32)?, find(U8)?, find(Complex128)?, find(Bool)?])
}

#[inline(always)]
fn value_in(scalar: *mut ffi::PyObject) -> *mut u8 {
    scalar.wrapping_add(1).cast()
}

/// # Safety
/// Both have room for one element of this type.
#[inline(always)]
pub(super) unsafe fn copy_element(from: *const u8, to: *mut u8, storage: Storage) {
    // SAFETY: passed on from the caller. Each size is one move, and no call.
    unsafe {
        match storage.width() {
            8 => *to.cast::<[u8; 8]>() = *from.cast(),
            4 => *to.cast::<[u8; 4]>() = *from.cast(),
            1 => *to = *from,
            2 => *to.cast::<[u8; 2]>() = *from.cast(),
            _ => *to.cast::<[u8; 16]>() = *from.cast(),
        }
    }
}

/// # Safety
/// `address` has one element of this type.
#[inline(always)]
unsafe fn number_at(address: *const u8, storage: Storage) -> Number {
    // SAFETY: passed on from the caller. Whole words are quicker to pass on than a part of one.
    let bits = unsafe {
        match storage.width() {
            8 => [address.cast::<u64>().read_unaligned(), 0],
            4 if cfg!(target_endian = "little") => [address.cast::<u32>().read_unaligned().into(), 0],
            1 if cfg!(target_endian = "little") => [address.read().into(), 0],
            _ => {
                let mut bits = [0; 2];
                copy_element(address, bits.as_mut_ptr().cast(), storage);
                bits
            }
        }
    };
    Number { bits, storage, is_weak: false }
}

/// The NumPy scalar for an element. `None` if that is NaN or infinite, unless it `takes_all`.
///
/// # Safety
/// `address` has one element of this type.
#[inline(always)]
pub(super) unsafe fn scalar_at(
    py: Python<'_>,
    address: *const u8,
    storage: Storage,
    takes_all: bool,
) -> PyResult<Option<Bound<'_, PyAny>>> {
    // SAFETY: passed on from the caller.
    let number = unsafe { number_at(address, storage) };
    if takes_all || number.is_finite() { to_python(py, number).map(Some) } else { Ok(None) }
}

/// `None` if it is no single number, is an `int` past 64 bits, or has a type that Surestep lacks.
#[inline(always)]
pub(super) fn number_of(object: &Bound<'_, PyAny>) -> PyResult<Option<Number>> {
    if let Ok(float) = object.cast_exact::<PyFloat>() {
        return Ok(Some(Number::weak(float.value())));
    }
    if object.is_exact_instance_of::<PyInt>() {
        return Ok(small_integer(object).map(|integer| Number::weak(integer as i64)));
    }
    match scalar_classes(object.py())?.iter().find(|own| own.class.as_ptr() == object.get_type_ptr().cast()) {
        // SAFETY: it is a scalar of that type.
        Some(own) => Ok(Some(unsafe { number_at(value_in(object.as_ptr()), own.storage) })),
        None => rarer_number(object),
    }
}

fn rarer_number(object: &Bound<'_, PyAny>) -> PyResult<Option<Number>> {
    let py = object.py();
    if !is_numpy_scalar(object) {
        return Ok(other_number(object));
    }
    let storage = match storage_of(object.getattr("dtype")?.cast()?) {
        Some(Storage::Bf16) => {
            let bits: u16 = object.call_method1("view", ("uint16",))?.extract()?;
            return Ok(Some(Number { storage: Storage::Bf16, ..Number::strong(bits) }));
        }
        Some(storage) => storage,
        None => return Ok(None),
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
#[inline(always)]
pub(super) fn to_python(py: Python<'_>, mut number: Number) -> PyResult<Bound<'_, PyAny>> {
    if number.is_weak {
        return literal_to_python(py, number.literal());
    }
    // There are only two truth values.
    if let Some(own) =
        scalar_classes(py)?.iter().find(|own| own.storage == number.storage && own.storage != Storage::Bool)
    {
        // SAFETY: this is what NumPy's `PyArrayScalar_New` and `PyArrayScalar_ASSIGN` do.
        unsafe {
            let scalar = Bound::from_owned_ptr_or_err(py, (own.allocate)(own.class.as_ptr().cast(), 0))?;
            copy_element(number.bits.as_ptr().cast(), value_in(scalar.as_ptr()), own.storage);
            return Ok(scalar);
        }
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
#[inline(always)]
pub(super) fn stored_as(number: Number, storage: Storage) -> Option<Number> {
    if number.storage == storage { Some(number) } else { converted(number, storage) }
}

fn converted(number: Number, storage: Storage) -> Option<Number> {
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
