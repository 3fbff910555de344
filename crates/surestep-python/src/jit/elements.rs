//! Single elements, read and written by address. A loop over them then costs no more than it does in NumPy.
//!
//! The recorder tells where an array's elements are, and that holds until it is next asked to do anything. A call
//! remembers a few such answers, and forgets them all whenever it uses the recorder for something else.

use std::cell::Cell;

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyInt, PyTuple};
use surestep::ir::Storage;

use super::array::Deferred;
use super::call::SlotId;
use super::numbers::{number_of, scalar_at, small_integer, stored_as};

const MOST_AXES: usize = 4;
const REMEMBERED: usize = 16;

#[derive(Clone, Copy)]
struct Access {
    slot: SlotId,
    /// It holds while the call's count is this.
    epoch: u64,
    first: *mut u8,
    storage: Storage,
    is_writable: bool,
    /// NaN and infinity may pass.
    takes_all: bool,
    rank: usize,
    /// The extent of each axis, and its stride in bytes.
    axes: [(usize, isize); MOST_AXES],
}

#[derive(Default)]
pub(super) struct Accesses {
    epoch: Cell<u64>,
    known: [std::cell::RefCell<Option<Access>>; REMEMBERED],
}

impl Accesses {
    #[inline]
    pub(super) fn forget_all(&self) {
        self.epoch.set(self.epoch.get() + 1);
    }

    #[inline]
    pub(super) fn forget(&self, slot: SlotId) {
        self.known[slot.index() % REMEMBERED].take();
    }
}

/// A key of one `int` for each axis.
pub(super) struct Position {
    index: [isize; MOST_AXES],
    rank: usize,
}

impl Position {
    #[inline(always)]
    pub(super) fn of(key: &Bound<'_, PyAny>) -> Option<Self> {
        let mut position = Self { index: [0; MOST_AXES], rank: 1 };
        if key.is_exact_instance_of::<PyInt>() {
            position.index[0] = small_integer(key)?;
            return Some(position);
        }
        let entries = key.cast_exact::<PyTuple>().ok()?;
        // SAFETY: it is a tuple.
        position.rank = unsafe { ffi::Py_SIZE(entries.as_ptr()) } as usize;
        for (axis, at) in position.index.get_mut(..position.rank)?.iter_mut().enumerate() {
            *at = small_integer(entries.get_borrowed_item(axis).ok()?.cast_exact::<PyInt>().ok()?.as_any())?;
        }
        Some(position)
    }

    pub(super) fn new(index: &[isize]) -> Option<Self> {
        let mut position = Self { index: [0; MOST_AXES], rank: index.len() };
        position.index.get_mut(..index.len())?.copy_from_slice(index);
        Some(position)
    }
}

/// One element, and whether it may be NaN or infinite.
struct Element {
    address: *mut u8,
    storage: Storage,
    takes_all: bool,
}

impl Deferred {
    /// `None` if it takes more than an address to read that element, or to write it.
    #[inline(always)]
    fn locate(&self, py: Python<'_>, position: &Position, is_written: bool) -> Option<Element> {
        let accesses = &self.call.accesses;
        let entry = &accesses.known[self.slot.index() % REMEMBERED];
        let holds = |access: &Access| {
            access.slot == self.slot && access.epoch == accesses.epoch.get() && (access.is_writable || !is_written)
        };
        if !entry.borrow().as_ref().is_some_and(holds) {
            *entry.borrow_mut() = Some(self.access(py, position.rank, is_written)?);
        }
        let entry = entry.borrow();
        let access = entry.as_ref().filter(|access| access.rank == position.rank)?;
        let mut address = access.first;
        for (&at, &(extent, stride)) in position.index.iter().zip(&access.axes).take(access.rank) {
            let at = if at < 0 { at + extent as isize } else { at };
            if at as usize >= extent {
                return None;
            }
            address = address.wrapping_offset(at * stride);
        }
        Some(Element { address, storage: access.storage, takes_all: access.takes_all })
    }

    #[inline(never)]
    fn access(&self, py: Python<'_>, rank: usize, is_written: bool) -> Option<Access> {
        let call = &self.call;
        if call.has_ended() || self.may_be_selection() || call.notes.habits.is_strict || call.notes.events.is_some() {
            return None;
        }
        let access = call.look(py, |state| {
            let (recorder, slots) = state.parts().ok()?;
            let handle = slots.handle(self.slot).ok().filter(|handle| handle.shape().len() == rank)?;
            let direct = recorder.direct(handle, is_written)?;
            let (mut axes, width) = ([(0, 0); MOST_AXES], handle.storage().width() as isize);
            for (axis, (&extent, &stride)) in axes.iter_mut().zip(handle.shape().iter().zip(&handle.layout().strides)) {
                *axis = (extent, stride * width);
            }
            let (slot, epoch, storage) = (self.slot, call.accesses.epoch.get(), handle.storage());
            Some(Access {
                slot,
                epoch,
                first: direct.first,
                storage,
                is_writable: is_written,
                takes_all: direct.takes_nonfinite,
                rank,
                axes,
            })
        });
        access.ok().flatten()
    }

    /// The element as a NumPy scalar, if it is in memory and passes.
    #[inline(always)]
    pub(super) fn read_element<'py>(
        &self,
        py: Python<'py>,
        position: &Position,
    ) -> PyResult<Option<Bound<'py, PyAny>>> {
        let Some(Element { address, storage, takes_all }) = self.locate(py, position, false) else { return Ok(None) };
        self.call.elements_read.set(self.call.elements_read.get().saturating_add(1));
        // SAFETY: it is one of the array's elements, and the recorder has not been used since it told where they are.
        unsafe { scalar_at(py, address, storage, takes_all) }
    }

    /// Stores a number, and tells whether it did.
    #[inline(always)]
    pub(super) fn write_element(&self, position: &Position, value: &Bound<'_, PyAny>) -> PyResult<bool> {
        let Some(number) = number_of(value)? else { return Ok(false) };
        let Some(Element { address, storage, takes_all }) = self.locate(value.py(), position, true) else {
            return Ok(false);
        };
        let Some(number) = stored_as(number, storage).filter(|number| takes_all || number.is_finite()) else {
            return Ok(false);
        };
        // SAFETY: as for a read, and the recorder has said that they may be written.
        unsafe { super::numbers::copy_element((&raw const number.bits).cast(), address, storage) };
        Ok(true)
    }
}

/// What `iter` and `reversed` give for a deferred array.
#[pyclass(module = "surestep._native")]
pub(super) struct Items {
    pub(super) array: Py<Deferred>,
    /// The positions that are left.
    pub(super) positions: std::ops::Range<usize>,
    pub(super) is_reversed: bool,
}

#[pymethods]
impl Items {
    fn __iter__(own: PyRef<'_, Self>) -> PyRef<'_, Self> {
        own
    }

    fn __next__<'py>(&mut self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        let Some(at) = (if self.is_reversed { self.positions.next_back() } else { self.positions.next() }) else {
            return Ok(None);
        };
        match self.array.get().read_element(py, &Position { index: [at as isize, 0, 0, 0], rank: 1 })? {
            Some(element) => Ok(Some(element)),
            None => self.array.bind(py).get_item(at).map(Some),
        }
    }
}
