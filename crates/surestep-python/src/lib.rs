//! `surestep._native`, the extension module behind the Python package. Its manual is `docs/python.md`.

use pyo3::prelude::*;

/// The compiled part of the package. Import `surestep` instead.
#[pymodule(gil_used = true)]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))
}
