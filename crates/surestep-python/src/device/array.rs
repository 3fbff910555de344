//! An array on a device, and the ways to get one there and back.

use std::slice;

use numpy::PyArrayDescr;
use pyo3::exceptions::{PyBufferError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyTuple};
use surestep::ir::{Element, ElementVisitor, Layout, Nonfinite, Slice};
use surestep::runtime::device::{self, Device};
use surestep::runtime::{Array, StepError, View};

use super::{Choice, dlpack};
use crate::arrays::{Lent, array_on};
use crate::dtypes::dtype_of;
use crate::error::step_error;
use crate::runtime::runtime;

/// An array on a GPU, which Surestep never changes.
///
/// `cupy.from_dlpack` and `torch.from_dlpack` take it without a copy, and `np.asarray` copies it to the host.
#[pyclass(frozen, module = "surestep")]
pub(crate) struct DeviceArray {
    pub(super) array: device::DeviceArray,
    pub(super) choice: Choice,
}

/// Keeps the memory of a NumPy array that was downloaded.
#[pyclass(frozen, module = "surestep._native")]
struct Download(#[expect(dead_code, reason = "it is only kept")] Array);

#[pymethods]
impl DeviceArray {
    #[getter]
    fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, self.array.shape())
    }

    #[getter]
    fn dtype<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArrayDescr>> {
        dtype_of(py, self.array.storage()).cloned()
    }

    #[getter]
    fn device(&self) -> String {
        self.choice.name()
    }

    #[pyo3(signature = (dtype=None, copy=None))]
    fn __array__<'py>(
        &self,
        py: Python<'py>,
        dtype: Option<Bound<'py, PyAny>>,
        copy: Option<bool>,
    ) -> PyResult<Bound<'py, PyAny>> {
        if copy == Some(false) {
            return Err(PyValueError::new_err("an array on a device has to be copied to the host"));
        }
        let (host, storage) = (runtime(py, Nonfinite::Allow, None)?, self.array.storage());
        let copy = py.detach(|| host.download(&self.array)).and_then(|copy| storage.visit(InRows(copy)));
        let (copy, first) = copy.map_err(|error| step_error(py, error))?;
        let strides = Layout::row_major(copy.shape()).strides;
        let strides: Vec<_> = strides.iter().map(|stride| stride * storage.width() as isize).collect();
        // SAFETY: the copy has this shape and these strides, and its elements do not move with it.
        let array = unsafe {
            array_on(Bound::new(py, Download(copy))?.into_any(), first, storage, self.array.shape(), &strides, true)
        }?;
        dtype.map_or_else(|| Ok(array.clone().into_any()), |dtype| array.call_method1("astype", (dtype,)))
    }

    fn __float__(&self, py: Python<'_>) -> PyResult<f64> {
        self.__array__(py, None, None)?.extract()
    }

    fn __bool__(&self, py: Python<'_>) -> PyResult<bool> {
        self.__array__(py, None, None)?.is_truthy()
    }

    /// All work on the array has ended, so no `stream` has to wait.
    #[pyo3(signature = (*, stream=None, max_version=None, dl_device=None, copy=None))]
    fn __dlpack__<'py>(
        &self,
        py: Python<'py>,
        stream: Option<Bound<'py, PyAny>>,
        max_version: Option<(u32, u32)>,
        dl_device: Option<(i32, i32)>,
        copy: Option<bool>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        _ = (stream, max_version);
        if copy == Some(true) || dl_device.is_some_and(|wanted| wanted != self.__dlpack_device__()) {
            return Err(PyBufferError::new_err("this array is only shared where it lies; `np.asarray` copies it"));
        }
        dlpack::export(py, self)
    }

    fn __dlpack_device__(&self) -> (i32, i32) {
        dlpack::device_of(self.choice)
    }

    fn __repr__(&self) -> String {
        format!("<surestep.DeviceArray of {} {:?} on {}>", self.array.storage(), self.array.shape(), self.choice.name())
    }
}

/// `array` on a GPU. One of CuPy's, PyTorch's or JAX's that is there already is shared, and one on the host is copied.
#[pyfunction]
#[pyo3(signature = (array, device="cuda"))]
pub(crate) fn to_device(array: &Bound<'_, PyAny>, device: &str) -> PyResult<DeviceArray> {
    let choice = Choice::named(device)?;
    Ok(DeviceArray { array: on_device(array, choice)?, choice })
}

pub(super) fn on_device(object: &Bound<'_, PyAny>, choice: Choice) -> PyResult<device::DeviceArray> {
    if let Some(own) = object.cast::<DeviceArray>().ok().filter(|own| own.get().choice == choice) {
        return Ok(own.get().array.clone());
    }
    let (py, device) = (object.py(), choice.open(object.py())?);
    match dlpack::location(object)? {
        Some(place) if place == dlpack::device_of(choice) => dlpack::import(object, &device),
        Some((kind, number)) if !dlpack::is_host(kind) => Err(PyTypeError::new_err(format!(
            "an array is on DLPack's device {:?}, not on {}",
            (kind, number),
            choice.name()
        ))),
        _ => {
            let lent = Lent::converted(object)?;
            lent.storage.visit(Upload(&lent, &device)).map_err(|error| step_error(py, error))
        }
    }
}

/// Gives an array in row-major order, with the address of its first element.
struct InRows(Array);

impl ElementVisitor for InRows {
    type Output = Result<(Array, *mut u8), StepError>;

    fn visit<T: Element>(self) -> Self::Output {
        let mut array = self.0;
        if array.elements::<T>().is_none() {
            array = Array::from_vec(array.view::<T>().expect("this is its type").iter().collect(), array.shape())?;
        }
        let first = array.elements_mut::<T>().expect("it is row-major").as_mut_ptr().cast();
        Ok((array, first))
    }
}

struct Upload<'a>(&'a Lent<'a>, &'a Device);

impl ElementVisitor for Upload<'_> {
    type Output = Result<device::DeviceArray, StepError>;

    fn visit<T: Element>(self) -> Self::Output {
        let Self(lent, device) = self;
        let (addresses, width) = (lent.addresses(), T::STORAGE.width());
        // SAFETY: NumPy vouches for one allocation from the lowest element to the highest, and the GIL is held.
        let bytes = unsafe { slice::from_raw_parts(lent.first.with_addr(addresses.start), addresses.len()) };
        let offset = (lent.first.addr() - addresses.start) / width;
        let elements = Slice::from_bytes(T::STORAGE, bytes).typed::<T>();
        // A byte of a NumPy array of truth values can be anything.
        let normalized: Vec<_> = bytes.iter().filter(|_| elements.is_none()).map(|&byte| byte != 0).collect();
        match elements {
            Some(elements) => device.upload(View::strided(elements, offset, &lent.shape, &lent.strides)?),
            None => device.upload(View::strided(&normalized, offset, &lent.shape, &lent.strides)?),
        }
    }
}
