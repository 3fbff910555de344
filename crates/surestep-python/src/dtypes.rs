//! NumPy's types of element, and Surestep's.

use numpy::{PyArrayDescr, PyArrayDescrMethods};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use surestep::ir::Storage;

/// `None` for a type that Surestep lacks, or that is not in this machine's byte order.
pub(crate) fn storage_of(dtype: &Bound<'_, PyArrayDescr>) -> Option<Storage> {
    storage_in_any_byte_order(dtype).filter(|_| dtype.is_native_byteorder() != Some(false))
}

pub(crate) fn storage_in_any_byte_order(dtype: &Bound<'_, PyArrayDescr>) -> Option<Storage> {
    Some(match (dtype.kind(), dtype.itemsize()) {
        (b'b', 1) => Storage::Bool,
        (b'i', 1) => Storage::I8,
        (b'i', 2) => Storage::I16,
        (b'i', 4) => Storage::I32,
        (b'i', 8) => Storage::I64,
        (b'u', 1) => Storage::U8,
        (b'u', 2) => Storage::U16,
        (b'u', 4) => Storage::U32,
        (b'u', 8) => Storage::U64,
        (b'f', 2) => Storage::F16,
        (b'f', 4) => Storage::F32,
        (b'f', 8) => Storage::F64,
        (b'c', 8) => Storage::Complex64,
        (b'c', 16) => Storage::Complex128,
        // The package ml_dtypes adds it to NumPy.
        (b'V', 2) if dtype.typeobj().name().is_ok_and(|name| name == Storage::Bf16.name()) => Storage::Bf16,
        _ => return None,
    })
}

/// It fails for bfloat16, unless ml_dtypes has been imported.
pub(crate) fn dtype_of(py: Python<'_>, storage: Storage) -> PyResult<&Bound<'_, PyArrayDescr>> {
    static DTYPES: [PyOnceLock<Py<PyArrayDescr>>; Storage::ALL.len()] = [const { PyOnceLock::new() }; _];
    let make = || PyArrayDescr::new(py, storage.name()).map(Bound::unbind);
    Ok(DTYPES[storage as usize].get_or_try_init(py, make)?.bind(py))
}
