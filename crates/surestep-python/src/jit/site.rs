//! The Python instruction that is running.

use std::sync::{Arc, Mutex, PoisonError};

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBytes, PyString};
use pyo3::{ffi, intern};
use surestep::ir::Place;
use surestep::runtime::deferred::recorder::{Owner, Site};

use crate::frame::Frame;

/// It looks at the frame only when it is asked, which a view never does.
#[derive(Clone, Copy)]
pub(super) struct Here<'py>(pub(super) Python<'py>);

impl Site for Here<'_> {
    #[inline]
    fn id(&self) -> [usize; 2] {
        Frame::current(self.0).map_or([0; 2], |frame| frame.site_id())
    }

    fn describe(&self) -> (Place, Option<Owner>) {
        let Some(frame) = Frame::current(self.0) else { return (Place::Unknown, None) };
        (place_of(&frame), Some(Arc::new(frame.code().unbind())))
    }
}

pub(super) fn place_of(frame: &Frame<'_>) -> Place {
    let place = || -> PyResult<_> {
        let (file, line) = frame.file_and_line()?;
        Ok(Place::File { path: file.extract::<&str>()?.into(), line: line.extract()? })
    };
    place().unwrap_or(Place::Unknown)
}

/// What is known of the code of a function.
struct Origin {
    /// So that its address stays its own.
    _code: Py<PyAny>,
    /// The package that it is part of, if it is installed as a library's is.
    library: Option<Arc<str>>,
    is_function: bool,
}

/// Whether a frame runs a function of the user's: one that is in no library, or in that of the jitted function.
///
/// A library's functions need real arrays, since they may hand them to compiled code.
pub(super) fn is_users(frame: &Frame<'_>, own_package: &str) -> bool {
    const MOST_KNOWN: usize = 4096;
    static KNOWN: Mutex<Option<foldhash::HashMap<usize, Origin>>> = Mutex::new(None);
    let judge = |origin: &Origin| match origin.library.as_deref() {
        Some("numpy" | "scipy" | "surestep") => false,
        library => origin.is_function && library.is_none_or(|library| library == own_package),
    };
    let (code, lock) = (frame.code(), || KNOWN.lock().unwrap_or_else(PoisonError::into_inner));
    if let Some(origin) = lock().as_ref().and_then(|known| known.get(&code.as_ptr().addr())) {
        return judge(origin);
    }
    let Ok(origin) = origin_of(frame) else { return false };
    let (is_users, forgotten) = (judge(&origin), lock().take_if(|known| known.len() >= MOST_KNOWN));
    drop(forgotten);
    lock().get_or_insert_default().insert(code.as_ptr().addr(), origin);
    is_users
}

fn origin_of(frame: &Frame<'_>) -> PyResult<Origin> {
    let (code, py) = (frame.code(), frame.code().py());
    let file = code.getattr(intern!(py, "co_filename"))?;
    let name = frame.globals()?.get_item("__name__").and_then(|name| name.extract::<String>()).unwrap_or_default();
    let package = name.split('.').next().unwrap_or_default();
    let is_installed = ["site-packages", "dist-packages"].iter().any(|folder| file.contains(folder).unwrap_or(false))
        || ["numpy", "scipy", "surestep"].contains(&package)
        || py.import("sys")?.getattr("stdlib_module_names")?.contains(package)?;
    let library = (is_installed && package != "__main__").then(|| package.into());
    Ok(Origin { library, is_function: frame.is_function()?, _code: code.unbind() })
}

impl<'py> Frame<'py> {
    #[inline]
    pub(super) fn code(&self) -> Bound<'py, PyAny> {
        // SAFETY: this is a frame, and the result is a new reference that is never null.
        unsafe { Bound::from_owned_ptr(self.0.py(), ffi::PyFrame_GetCode(self.0.as_ptr().cast()).cast()) }
    }

    /// Tells its present instruction from any other.
    #[inline]
    pub(super) fn site_id(&self) -> [usize; 2] {
        [self.code().as_ptr().addr(), self.instruction().unwrap_or(0)]
    }

    #[inline]
    fn instruction(&self) -> PyResult<usize> {
        self.0.getattr(intern!(self.0.py(), "f_lasti"))?.extract()
    }

    /// Whether its present instruction looks up an attribute with this name. Compiled code has no frame of its own, so this
    /// tells a look-up by the user's function from one by a compiled function that it has called.
    pub(super) fn is_loading(&self, name: &Bound<'py, PyString>) -> PyResult<bool> {
        /// `EXTENDED_ARG`, `LOAD_ATTR`, and `LOAD_METHOD` where there is one.
        static OPCODES: PyOnceLock<[Option<u8>; 3]> = PyOnceLock::new();
        let (py, code, at) = (self.0.py(), self.code(), self.instruction()?);
        let &[extension, attribute, method] = OPCODES.get_or_try_init(py, || {
            let all = py.import("opcode")?.getattr("opmap")?;
            PyResult::Ok(
                ["EXTENDED_ARG", "LOAD_ATTR", "LOAD_METHOD"].map(|name| all.get_item(name).ok()?.extract().ok()),
            )
        })?;
        let bytes = code.getattr(intern!(py, "co_code"))?.cast_into::<PyBytes>()?;
        let mut instructions = bytes.as_bytes().get(..at + 2).unwrap_or_default().rchunks_exact(2);
        let Some(load) = instructions.next().filter(|load| [attribute, method].contains(&Some(load[0]))) else {
            return Ok(false);
        };
        let mut argument = usize::from(load[1]);
        for (prefix, shift) in instructions.take_while(|prefix| Some(prefix[0]) == extension).zip([8, 16, 24]) {
            argument |= usize::from(prefix[1]) << shift;
        }
        // From Python 3.12, the lowest bit tells whether it is for a call.
        let position = if method.is_some() { argument } else { argument >> 1 };
        Ok(code
            .getattr(intern!(py, "co_names"))?
            .get_item(position)
            .is_ok_and(|loaded| loaded.eq(name).unwrap_or(false)))
    }

    /// The frame that called it.
    pub(super) fn caller(&self) -> Option<Self> {
        self.0.getattr(intern!(self.0.py(), "f_back")).ok().filter(|frame| !frame.is_none()).map(Self)
    }
}
