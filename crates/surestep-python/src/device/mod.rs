//! `device="cuda"`: arrays on a GPU, and programs that run there.
//!
//! `evaluate` has a program as text already. For `jit`, `_device.py` writes one by running the function on stand-ins.

mod array;
mod dlpack;
mod program;

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use surestep::cuda::simulator::Simulator;
use surestep::runtime::device::Device;

pub(crate) use self::array::{DeviceArray, to_device};
pub(crate) use self::program::{DeviceProgram, describe};
use crate::error::step_error;

/// Which device is meant.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Choice {
    Cuda(usize),
    /// The PTX interpreter, for tests on a machine without a GPU.
    Simulator,
}

impl Choice {
    pub(crate) fn named(name: &str) -> PyResult<Self> {
        let numbered = name.strip_prefix("cuda:").and_then(|number| number.parse().ok());
        let unknown = || PyValueError::new_err(format!("device must be 'cuda', 'cuda:N' or 'simulator', not {name:?}"));
        match name {
            "cuda" => Ok(Self::Cuda(0)),
            "simulator" => Ok(Self::Simulator),
            _ => numbered.map(Self::Cuda).ok_or_else(unknown),
        }
    }

    fn name(self) -> String {
        if let Self::Cuda(ordinal) = self { format!("cuda:{ordinal}") } else { "simulator".into() }
    }

    /// The process has one of each, opened when it is first wanted. As for the runtime, the lock is taken only with the GIL.
    fn open(self, py: Python<'_>) -> PyResult<Device> {
        static OPEN: Mutex<BTreeMap<Choice, Device>> = Mutex::new(BTreeMap::new());
        let mut open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
        let outcome = match (open.get(&self), self) {
            (Some(device), _) => return Ok(device.clone()),
            (None, Self::Cuda(ordinal)) => Device::cuda(ordinal),
            (None, Self::Simulator) => Device::new(Simulator::new().open(), u64::MAX),
        };
        let outcome = outcome.inspect(|device| drop(open.insert(self, device.clone())));
        drop(open);
        outcome.map_err(|error| step_error(py, error))
    }
}
