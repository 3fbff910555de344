//! DLPack, by which libraries share arrays on a device.
//!
//! This is its first form, which has no version, and which every library both gives and takes.

use std::ffi::{CStr, c_void};
use std::ptr::{self, NonNull};

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyCapsule};
use pyo3::{ffi, intern};
use surestep::ir::{Layout, Shape, Storage};
use surestep::runtime::device::{self, Device};

use super::{Choice, DeviceArray};
use crate::error::step_error;

const UNUSED: &CStr = c"dltensor";
const USED: &CStr = c"used_dltensor";

const CPU: i32 = 1;
const CUDA: i32 = 2;
const PINNED_HOST: i32 = 3;
/// Set aside for experiments. No other library will take the simulator's addresses for real ones.
const EXTENSION: i32 = 12;
/// The stream that Surestep works on.
const LEGACY_DEFAULT_STREAM: i32 = 1;

#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct DataType {
    code: u8,
    bits: u8,
    lanes: u16,
}

/// A `DLManagedTensor`, with the fields of its `DLTensor` first.
#[repr(C)]
struct Tensor {
    data: *mut c_void,
    device: [i32; 2],
    rank: i32,
    dtype: DataType,
    shape: *const i64,
    /// In elements. Null stands for row-major.
    strides: *const i64,
    byte_offset: u64,
    context: *mut c_void,
    deleter: Option<unsafe extern "C" fn(*mut Tensor)>,
}

/// A tensor that has been given out, with all that it points to.
#[repr(C)]
struct Exported {
    tensor: Tensor,
    _owned: (device::DeviceArray, Vec<i64>, Vec<i64>),
}

/// A tensor that has been taken over.
struct Imported(NonNull<Tensor>);

// SAFETY: it is only deleted, which DLPack allows from any thread.
unsafe impl Send for Imported {}
// SAFETY: as above.
unsafe impl Sync for Imported {}

impl Drop for Imported {
    fn drop(&mut self) {
        // SAFETY: the tensor is this one's to delete, once.
        unsafe {
            if let Some(delete) = self.0.as_ref().deleter {
                delete(self.0.as_ptr());
            }
        }
    }
}

pub(super) fn device_of(choice: Choice) -> (i32, i32) {
    if let Choice::Cuda(ordinal) = choice { (CUDA, ordinal as i32) } else { (EXTENSION, 0) }
}

pub(super) fn is_host(kind: i32) -> bool {
    [CPU, PINNED_HOST].contains(&kind)
}

/// The kind and the number of the device that an object says it is on.
pub(super) fn location(object: &Bound<'_, PyAny>) -> PyResult<Option<(i32, i32)>> {
    object.getattr_opt(intern!(object.py(), "__dlpack_device__"))?.map(|method| method.call0()?.extract()).transpose()
}

fn data_type(storage: Storage) -> DataType {
    let code = match storage {
        Storage::Bf16 => 4,
        Storage::Bool => 6,
        _ if storage.is_complex() => 5,
        _ if storage.is_float() => 2,
        _ => u8::from(storage.is_unsigned()),
    };
    DataType { code, bits: 8 * storage.width() as u8, lanes: 1 }
}

pub(super) fn export<'py>(
    py: Python<'py>,
    DeviceArray { array, choice }: &DeviceArray,
) -> PyResult<Bound<'py, PyCapsule>> {
    unsafe extern "C" fn delete(tensor: *mut Tensor) {
        // SAFETY: it is the first field of the box made below, and its holder deletes it once.
        drop(unsafe { Box::from_raw(tensor.cast::<Exported>()) });
    }
    unsafe extern "C" fn delete_if_unused(capsule: *mut ffi::PyObject) {
        // SAFETY: a capsule that still has this name still owns its tensor.
        unsafe {
            if ffi::PyCapsule_IsValid(capsule, UNUSED.as_ptr()) == 1 {
                delete(ffi::PyCapsule_GetPointer(capsule, UNUSED.as_ptr()).cast());
            }
        }
    }
    let shape: Vec<_> = array.shape().iter().map(|&extent| extent as i64).collect();
    let strides: Vec<_> = array.strides().iter().map(|&stride| stride as i64).collect();
    let tensor = Tensor {
        data: ptr::without_provenance_mut(array.address() as usize),
        device: device_of(*choice).into(),
        rank: shape.len() as i32,
        dtype: data_type(array.storage()),
        shape: shape.as_ptr(),
        strides: strides.as_ptr(),
        byte_offset: 0,
        context: ptr::null_mut(),
        deleter: Some(delete),
    };
    let exported = Box::into_raw(Box::new(Exported { tensor, _owned: (array.clone(), shape, strides) }));
    // SAFETY: the capsule takes over the box, and its name is static.
    unsafe {
        let capsule = ffi::PyCapsule_New(exported.cast(), UNUSED.as_ptr(), Some(delete_if_unused));
        Ok(Bound::from_owned_ptr_or_err(py, capsule)?.cast_into_unchecked())
    }
}

/// The array of an object that is on this device. Its library has the default stream wait for the work that makes it.
pub(super) fn import(object: &Bound<'_, PyAny>, device: &Device) -> PyResult<device::DeviceArray> {
    let py = object.py();
    let keywords = [(intern!(py, "stream"), LEGACY_DEFAULT_STREAM)].into_py_dict(py)?;
    let capsule = object.call_method(intern!(py, "__dlpack__"), (), Some(&keywords))?;
    // SAFETY: a capsule of this name holds a valid tensor, and renaming it takes that over. Its library keeps the elements
    // until the tensor is deleted. As in NumPy, races with other threads are left to the Python program.
    unsafe {
        let pointer = NonNull::new(ffi::PyCapsule_GetPointer(capsule.as_ptr(), UNUSED.as_ptr()).cast::<Tensor>());
        let imported = Imported(pointer.ok_or_else(|| PyErr::fetch(py))?);
        ffi::PyCapsule_SetName(capsule.as_ptr(), USED.as_ptr());

        let tensor = imported.0.as_ref();
        let storage = Storage::ALL.iter().copied().find(|&storage| data_type(storage) == tensor.dtype);
        let storage =
            storage.ok_or_else(|| PyTypeError::new_err(format!("Surestep cannot compute with {:?}", tensor.dtype)))?;
        let axes = 0..tensor.rank as usize;
        let shape: Shape = axes.clone().map(|axis| *tensor.shape.add(axis) as usize).collect();
        let strides = match tensor.strides.is_null() {
            true => Layout::row_major(&shape).strides,
            false => axes.map(|axis| *tensor.strides.add(axis) as isize).collect(),
        };
        let address = tensor.data.addr() as u64 + tensor.byte_offset;
        device.borrow(address, storage, &shape, &strides, imported).map_err(|error| step_error(py, error))
    }
}
