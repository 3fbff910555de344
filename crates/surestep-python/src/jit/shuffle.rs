//! Lets NumPy's `shuffle` work on a deferred array.
//!
//! It is compiled code that none of NumPy's protocols reaches. What is no `ndarray` it takes for a list: it asks whether that
//! is a `Sequence`, and swaps with `x[i], x[j] = x[j], x[i]`. On views, that would repeat some rows and lose others.

use pyo3::intern;
use pyo3::prelude::*;
use surestep::runtime::deferred::recorder::Site;

use super::call::Call;
use super::site::Here;
use crate::frame::Frame;

impl Call {
    /// `frame` is asking for an array's class. If that may be for `shuffle`, this notes the instruction that has called it.
    /// It tells whether the caller names that function, so that the array should pass for a list.
    pub(super) fn notice_shuffle(&self, frame: &Frame<'_>) -> PyResult<bool> {
        let py = frame.0.py();
        if !frame.code().getattr(intern!(py, "co_name"))?.eq("__instancecheck__")? {
            return Ok(false);
        }
        let sequence = py.import("collections.abc")?.getattr("Sequence")?;
        let is_for_sequence =
            frame.with_locals(|locals| locals.get_item("cls").is_ok_and(|class| class.is(sequence)))?;
        let Some(caller) = frame.caller().filter(|_| is_for_sequence) else { return Ok(false) };
        self.shuffling.set(Some(caller.site_id()));
        caller.code().getattr(intern!(py, "co_names"))?.contains("shuffle")
    }

    /// Whether a subscript must give a copy in place of a view.
    #[inline]
    pub(super) fn is_shuffling(&self, py: Python<'_>) -> bool {
        self.shuffling.get().is_some_and(|site| site == Here(py).id())
    }
}
