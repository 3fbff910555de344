//! Why a GPU cannot be used, or cannot run a step.

/// Why a GPU cannot be used, or cannot run a step. Nothing ever runs on the host instead.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// NVIDIA's driver is not installed.
    #[error("no CUDA driver was found: {reason}")]
    NoDriver {
        /// What the system's loader said.
        reason: String,
    },
    /// The driver has no device with this number.
    #[error("there is no CUDA device {ordinal}; the driver has {count}")]
    NoDevice {
        /// The number that was asked for.
        ordinal: usize,
        /// How many devices there are.
        count: usize,
    },
    /// The device is older than the A100 and the RTX 30 series.
    #[error("{name} has compute capability {}.{}, but 8.0 is the least", capability.0, capability.1)]
    TooOld {
        /// Its name.
        name: String,
        /// Its compute capability.
        capability: (u32, u32),
    },
    /// The step calls a foreign function, which is code for the host.
    #[error("`{function}` is a foreign function, which cannot run on a GPU")]
    Foreign {
        /// Its name.
        function: String,
    },
    /// The step is past one of this back end's limits.
    #[error("the step is too large for a GPU: it has more than {limit} {what}")]
    TooLarge {
        /// What there is too much of.
        what: &'static str,
        /// The most that there may be.
        limit: usize,
    },
    /// The driver could not allocate.
    #[error("the GPU has no room for {bytes} more bytes")]
    OutOfMemory {
        /// How many were asked for.
        bytes: usize,
    },
    /// Some memory is too small, is not aligned, or belongs to another device.
    #[error("{0}")]
    Memory(&'static str),
    /// A call of the driver failed.
    #[error("{call} failed: {message}")]
    Driver {
        /// The call.
        call: &'static str,
        /// What the driver said.
        message: String,
    },
}

impl Error {
    pub(crate) fn check_limit(what: &'static str, count: usize, limit: usize) -> Result<(), Self> {
        if count <= limit { Ok(()) } else { Err(Self::TooLarge { what, limit }) }
    }
}
