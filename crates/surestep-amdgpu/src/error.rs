//! Why a plan has no kernel.

use surestep_pointwise::Storage;
use surestep_pointwise::primitive::TooLarge;
use surestep_scheduler::ScheduleError;

/// The most instructions in one pass over one element.
pub(crate) const MAX_INSTRUCTIONS: usize = 1 << 22;

/// Why [`Kernel::compile`](crate::Kernel::compile) refused a plan. Nothing is spilled, and nothing goes to the CPU.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum CompileError {
    /// Too many numbers are live at once.
    #[error("the program needs {needed} vector registers, but gfx942 has {available}; keep fewer numbers live at once")]
    VectorRegisters {
        /// How many it needs, at two for a number.
        needed: u32,
        /// How many a lane can address.
        available: u32,
    },
    /// Too many truth values are live at once.
    #[error(
        "the program needs {needed} scalar registers, but gfx942 has {available}; keep fewer conditions live at once"
    )]
    ScalarRegisters {
        /// How many it needs, at two for a truth value.
        needed: u32,
        /// How many a wavefront can address.
        available: u32,
    },
    /// More arguments than a scalar load can reach.
    #[error("the kernel would take {needed} arguments, but gfx942 can address {available}")]
    Arguments {
        /// How many there would be.
        needed: usize,
        /// The limit.
        available: usize,
    },
    /// A parameter of a type that kernels do not take.
    #[error("`{name}` is {storage}, but a gfx942 kernel takes only float64, float32 and bool")]
    Storage {
        /// The parameter.
        name: String,
        /// Its storage.
        storage: Storage,
    },
    /// A value of a type that kernels do not compute in.
    #[error("the program computes in {0}, which a gfx942 kernel cannot")]
    Arithmetic(Storage),
    /// The code would be too long.
    #[error("the program expands to more than {MAX_INSTRUCTIONS} instructions")]
    TooLong,
    /// A stream broke the lock rules. That is a bug in this crate, caught before it became wrong code.
    #[error("internal error: {0}")]
    Schedule(#[from] ScheduleError),
}

impl From<TooLarge> for CompileError {
    fn from(_: TooLarge) -> Self {
        Self::TooLong
    }
}
