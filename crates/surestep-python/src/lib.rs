//! `surestep._native`, the extension module behind the Python package. Its manual is `docs/python.md`.

mod arrays;
mod device;
mod dtypes;
mod error;
mod evaluate;
mod frame;
mod jit;
mod runtime;

use pyo3::prelude::*;

/// The compiled part of the package. Import `surestep` instead.
#[pymodule(gil_used = true)]
mod _native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::device::{DeviceArray, DeviceProgram, describe, to_device};
    #[pymodule_export]
    use crate::error::Refused;
    #[pymodule_export]
    use crate::evaluate::{NumExpr, evaluate, re_evaluate, validate};
    #[pymodule_export]
    use crate::jit::{FallbackWarning, Jit, with_makers};
    #[pymodule_export]
    use crate::runtime::{compiled_kernels, get_num_threads, instruction_sets, set_num_threads};

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        // A bad setting should not wait for the first call to show itself.
        crate::runtime::chosen_isa()?;
        module.add("__version__", env!("CARGO_PKG_VERSION"))
    }
}
