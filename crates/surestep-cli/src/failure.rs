//! The two ways that a command ends badly, and their exit statuses.

use std::process::ExitCode;

use surestep::ir::AdmissionError;
use surestep::ir::trace::Fault;
use surestep::runtime::StepError;
use surestep::runtime::device::cuda;

use crate::console::note;

/// Why a command did not finish. `?` on any error gives [`Failure::Input`].
pub(crate) enum Failure {
    /// The input was understood, and the answer is no.
    Refused(anyhow::Error),
    /// Bad usage or unreadable input.
    Input(anyhow::Error),
}

impl Failure {
    pub(crate) fn refused(error: impl Into<anyhow::Error>) -> Self {
        Self::Refused(error.into())
    }

    /// Prints the message to standard error and gives the exit status.
    pub(crate) fn report(self) -> ExitCode {
        let (label, error, status) = match self {
            Self::Refused(error) => ("refused", error, 1),
            Self::Input(error) => ("error", error, 2),
        };
        note!("{label}: {error:#}");
        ExitCode::from(status)
    }
}

impl<E: Into<anyhow::Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::Input(error.into())
    }
}

/// A profile says no to a program that was understood. Any other fault is in the input.
pub(crate) fn admission_failure(error: AdmissionError) -> Failure {
    match &error {
        AdmissionError::Profile { .. } | AdmissionError::ComplexInexact { .. } => Failure::refused(error),
        AdmissionError::Call { fault, .. } if matches!(**fault, Fault::Inexact) => Failure::refused(error),
        _ => error.into(),
    }
}

pub(crate) fn step_failure(error: StepError) -> Failure {
    match error {
        StepError::Admission(error) => admission_failure(error),
        StepError::Refused(_)
        | StepError::Index { .. }
        | StepError::Requirement { .. }
        | StepError::OverLimit { .. }
        | StepError::Allocation(_)
        | StepError::Inexact { .. }
        | StepError::Size(_)
        | StepError::Device(cuda::Error::OutOfMemory { .. } | cuda::Error::TooLarge { .. })
        | StepError::Arena(_) => Failure::refused(error),
        _ => error.into(),
    }
}
