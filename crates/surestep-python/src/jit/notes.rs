//! Where a call asked for values and left work to NumPy, for a warning or for `explain`.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::ffi::CString;
use std::sync::{Arc, Mutex, PoisonError};

use pyo3::create_exception;
use pyo3::exceptions::{PyNotImplementedError, PyUserWarning};
use pyo3::prelude::*;
use surestep::ir::Place;

use super::site::{is_users, place_of};
use crate::frame::Frame;

create_exception!(
    surestep,
    FallbackWarning,
    PyUserWarning,
    "A jitted function has left some work to NumPy or another library, whose bits may differ between machines."
);

/// What all the calls of one jitted function share.
pub(super) struct Habits {
    pub(super) is_strict: bool,
    /// The top package of its module.
    pub(super) package: String,
    /// The functions that it has warned of.
    pub(super) warned: Mutex<BTreeSet<String>>,
}

/// The same thing that happened at one place, some number of times.
pub(super) struct Event {
    /// The function that was left to NumPy, or `None` for a request for a value.
    pub(super) function: Option<String>,
    pub(super) place: Place,
    pub(super) times: u64,
}

pub(super) struct Notes {
    pub(super) habits: Arc<Habits>,
    /// `None` unless the call is being explained.
    pub(super) events: Option<RefCell<Vec<Event>>>,
}

impl Notes {
    #[inline]
    pub(super) fn asked(&self, py: Python<'_>) {
        if self.events.is_some() {
            self.add(py, None);
        }
    }

    /// Notes that NumPy has done a function's work. That is an error if the function is strict.
    pub(super) fn left_to_numpy(&self, py: Python<'_>, function: &str) -> PyResult<()> {
        if self.habits.is_strict {
            return Err(PyNotImplementedError::new_err(format!(
                "Surestep cannot do this call of {function}, and strict=True forbids leaving it to NumPy"
            )));
        }
        self.add(py, Some(function));
        let mut warned = self.habits.warned.lock().unwrap_or_else(PoisonError::into_inner);
        if warned.contains(function) {
            return Ok(());
        }
        warned.insert(function.to_owned());
        drop(warned);
        let message = format!("{function} is left to NumPy, so its bits may differ between machines");
        let depth = self.frames(py).take_while(|frame| !is_users(frame, &self.habits.package)).count();
        let level = if self.frames(py).nth(depth).is_some() { depth + 1 } else { 1 };
        PyErr::warn(py, &py.get_type::<FallbackWarning>(), &CString::new(message.replace('\0', ""))?, level as i32)
    }

    /// The library function that the user's code has called, if one is running.
    pub(super) fn library_function(&self, py: Python<'_>) -> Option<String> {
        let outermost = self.frames(py).take_while(|frame| !is_users(frame, &self.habits.package)).last()?;
        let module: String = outermost.globals().ok()?.get_item("__name__").ok()?.extract().ok()?;
        let public: Vec<_> = module.split('.').take_while(|part| !part.starts_with('_')).collect();
        // These only look at arrays.
        if matches!(public[..], [] | ["numpy", "testing", ..]) {
            return None;
        }
        // Between the two there may be decorators, whose own names say nothing.
        let inner = self.frames(py).take_while(|frame| !is_users(frame, &self.habits.package));
        let names = inner.filter_map(|frame| frame.code().getattr("co_name").ok()?.extract::<String>().ok());
        let name =
            names.filter(|name| !name.starts_with(['_', '<']) && !name.contains("wrap") && name != "inner").last()?;
        Some(format!("{}'s {name}", public[0]))
    }

    fn frames<'py>(&self, py: Python<'py>) -> impl Iterator<Item = Frame<'py>> {
        std::iter::successors(Frame::current(py), Frame::caller)
    }

    #[cold]
    fn add(&self, py: Python<'_>, function: Option<&str>) {
        let Some(events) = &self.events else { return };
        let user = self.frames(py).find(|frame| is_users(frame, &self.habits.package));
        let (place, mut events) = (user.as_ref().map_or(Place::Unknown, place_of), events.borrow_mut());
        match events.iter_mut().find(|event| event.function.as_deref() == function && event.place == place) {
            Some(event) => event.times += 1,
            None => events.push(Event { function: function.map(str::to_owned), place, times: 1 }),
        }
    }
}
