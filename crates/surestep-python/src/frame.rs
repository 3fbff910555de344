//! The Python code that has called into this module.

use pyo3::prelude::*;
use pyo3::types::PyDict;
use pyo3::{ffi, intern};

/// The flag of a function's code, as opposed to that of a module or a class.
const CO_OPTIMIZED: u32 = 1;

pub(crate) struct Frame<'py>(pub(crate) Bound<'py, PyAny>);

impl<'py> Frame<'py> {
    /// There is none if C code has called, as at the start of a thread.
    pub(crate) fn current(py: Python<'py>) -> Option<Self> {
        // SAFETY: the GIL is held, and the result is null or a borrowed reference.
        unsafe { Bound::from_borrowed_ptr_or_opt(py, ffi::PyEval_GetFrame().cast()) }.map(Self)
    }

    pub(crate) fn file_and_line(&self) -> PyResult<(Bound<'py, PyAny>, Bound<'py, PyAny>)> {
        let mut file = self.0.getattr("f_code")?.getattr("co_filename")?;
        // cloudpickle sends a script's function to a worker under this name, but keeps the script's in its globals.
        if file.eq("<dynamic-code>")? {
            file = self.globals()?.get_item("__file__").unwrap_or(file);
        }
        Ok((file, self.0.getattr("f_lineno")?))
    }

    pub(crate) fn globals(&self) -> PyResult<Bound<'py, PyAny>> {
        self.0.getattr(intern!(self.0.py(), "f_globals"))
    }

    /// Whether it runs a function, and not the body of a module or a class.
    pub(crate) fn is_function(&self) -> PyResult<bool> {
        let py = self.0.py();
        Ok(self.0.getattr(intern!(py, "f_code"))?.getattr(intern!(py, "co_flags"))?.extract::<u32>()? & CO_OPTIMIZED
            != 0)
    }

    /// Lends the mapping of its local variables.
    pub(crate) fn with_locals<R>(&self, read: impl FnOnce(&Bound<'py, PyAny>) -> R) -> PyResult<R> {
        let py = self.0.py();
        let locals = self.0.getattr(intern!(py, "f_locals"))?;
        let result = read(&locals);
        // Before Python 3.13 a function's frame keeps this snapshot, which would hold arrays that it later deletes. A
        // third reference is the function's own, from `locals()`.
        if let Ok(snapshot) = locals.cast_exact::<PyDict>()
            // SAFETY: the object is alive.
            && unsafe { ffi::Py_REFCNT(snapshot.as_ptr()) } == 2
            && self.is_function()?
        {
            snapshot.clear();
        }
        Ok(result)
    }
}
