//! NumPy arrays on the memory of a transaction, and the other way.

use std::sync::Arc;

use numpy::PyUntypedArray;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use surestep::ir::{Shape, Storage, Strides};
use surestep::runtime::deferred::recorder::{Exposed, Handle, Number, Owner, RawArray};

use super::numbers::to_python;
use crate::arrays::{Lent, array_on};

/// All that NumPy needs to know of an array but where it lies.
#[derive(Clone)]
pub(super) struct Form {
    pub(super) storage: Storage,
    pub(super) shape: Shape,
    /// In bytes.
    strides: Strides,
    pub(super) is_writable: bool,
    /// `Some` for a single value, with whether it is a Python number.
    scalar: Option<bool>,
}

/// Where the elements of an array are.
#[derive(Clone)]
pub(super) struct Location {
    pub(super) first: *mut u8,
    pub(super) owner: Option<Owner>,
}

impl From<Exposed<'_>> for Location {
    #[inline]
    fn from(exposed: Exposed<'_>) -> Self {
        Self { first: exposed.first, owner: exposed.owner.cloned() }
    }
}

impl Form {
    pub(super) fn of(handle: &Handle, is_scalar: bool) -> Self {
        let (storage, layout) = (handle.storage(), handle.layout());
        let width = (storage.width() << usize::from(handle.part().is_some())) as isize;
        let mut strides: Strides = layout.strides.iter().map(|stride| stride * width).collect();
        // A stride that never moves means nothing here, but some libraries read it.
        let mut next = width;
        for (stride, &extent) in strides.iter_mut().zip(&layout.shape).rev() {
            if extent <= 1 || layout.is_empty() {
                *stride = next;
            }
            next = *stride * extent.max(1) as isize;
        }
        let scalar = is_scalar.then_some(handle.is_weak());
        Self { storage, shape: layout.shape.clone(), strides, is_writable: handle.is_writable(), scalar }
    }

    pub(super) fn strides(&self) -> &[isize] {
        &self.strides
    }

    /// The NumPy array or scalar. `base` keeps its elements alive if they have no owner.
    ///
    /// # Safety
    /// The location is that of an array of this form, and its owner or else `base` keeps that valid.
    pub(super) unsafe fn at<'py>(
        &self,
        py: Python<'py>,
        location: Location,
        base: Option<&Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        if let Some(is_weak) = self.scalar {
            let mut bits = [0_u64; 2];
            // SAFETY: the location has one element, of at most 16 bytes.
            unsafe { bits.as_mut_ptr().cast::<u8>().copy_from_nonoverlapping(location.first, self.storage.width()) };
            return to_python(py, Number { bits, storage: self.storage, is_weak });
        }
        let base = match (base, location.owner) {
            (Some(base), _) => base.clone(),
            (None, owner) => {
                PyCapsule::new_with_value(py, owner.expect("an array has an owner or a base"), c"surestep.Owner")?
                    .into_any()
            }
        };
        // SAFETY: passed on from the caller.
        unsafe { array_on(base, location.first, self.storage, &self.shape, &self.strides, self.is_writable) }
            .map(Bound::into_any)
    }
}

pub(super) fn raw<'a>(array: &'a Lent<'_>) -> RawArray<'a> {
    RawArray { first: array.first, storage: array.storage, shape: &array.shape, strides: &array.strides }
}

pub(super) fn owner_of(array: &Bound<'_, PyUntypedArray>) -> Owner {
    Arc::new(array.clone().unbind())
}

/// Whether some of its elements are in one place, as those of a broadcast are.
pub(super) fn repeats_elements(array: &Lent<'_>) -> bool {
    let len: usize = array.shape.iter().product();
    len * array.storage.width() > array.addresses().len()
        || array.shape.iter().zip(&array.strides).any(|(&extent, &stride)| extent > 1 && stride == 0 && len > 0)
}
