//! Why a step published nothing.

use surestep_cpu::{AllocError, ResolveError, SizeError, UnknownDomain};
use surestep_native::CompileError;
use surestep_pointwise::{AdmissionError, Refusal, RunError};

/// Why a step was not compiled, or published nothing.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StepError {
    /// The nonfinite policy refused the step.
    #[error(transparent)]
    Refused(Box<Refusal>),
    /// The program does not suit the profile or the names.
    #[error(transparent)]
    Admission(#[from] AdmissionError),
    /// The program was not compiled.
    #[error(transparent)]
    Compile(#[from] CompileError),
    /// A value is not of the kind that the step was compiled for.
    #[error(transparent)]
    Arguments(RunError),
    /// A name that the step reads is no longer in the state.
    #[error("`{0}` has no value")]
    Missing(String),
    /// Arrays of different shapes.
    #[error("`{first}` has shape {first_shape:?}, but `{other}` has shape {other_shape:?}")]
    Shapes {
        /// The first array.
        first: String,
        /// Its shape.
        first_shape: Vec<usize>,
        /// The first array that differs.
        other: String,
        /// Its shape.
        other_shape: Vec<usize>,
    },
    /// The inputs and outputs do not fit the runtime's memory limit.
    #[error("the step needs {inputs} bytes for inputs and {outputs} for outputs, but the limit is {limit}")]
    OverLimit {
        /// The bytes of the arrays that it reads.
        inputs: u64,
        /// The bytes of those that it writes.
        outputs: u64,
        /// The limit.
        limit: u64,
    },
    /// An array's size overflows.
    #[error(transparent)]
    Size(#[from] SizeError),
    /// An array could not be allocated.
    #[error(transparent)]
    Allocation(#[from] AllocError),
    /// The domain policy could not choose.
    #[error(transparent)]
    Placement(#[from] ResolveError),
    /// The chosen domain is not one of the runtime's.
    #[error(transparent)]
    UnknownDomain(#[from] UnknownDomain),
}

impl From<RunError> for StepError {
    fn from(error: RunError) -> Self {
        match error {
            RunError::Refused(refusal) => Self::Refused(refusal),
            other => Self::Arguments(other),
        }
    }
}
