//! Why a pass stopped early, and what that means for the step.

use std::io;

use surestep_pointwise::Inexact;

use super::Verdict;
use crate::StepError;
use crate::plan::{Home, Pass, Schedule};

/// A `buffer` here is a position among the uses of the pass.
#[derive(Debug)]
pub(super) enum Halt {
    Alarm,
    Inexact {
        buffer: usize,
        position: usize,
        value: Box<Inexact>,
    },
    Source {
        buffer: usize,
        error: io::Error,
    },
    Sink {
        sink: usize,
        error: io::Error,
    },
    Foreign(Box<StepError>),
    /// Another task of the pass has halted.
    Elsewhere,
}

impl Halt {
    /// Of the halts of several tasks, the first with the lowest rank counts.
    pub(super) fn rank(&self) -> u8 {
        match self {
            Self::Source { .. } | Self::Sink { .. } | Self::Foreign(_) => 0,
            // It may have cut short an earlier task. A careful run will find any inexact integer.
            Self::Alarm => 1,
            Self::Inexact { .. } => 2,
            Self::Elsewhere => 3,
        }
    }

    #[cold]
    pub(super) fn conclude(self, schedule: &Schedule, pass: &Pass) -> Result<Verdict, StepError> {
        let name = |buffer: usize| schedule.name_of(schedule.buffers[buffer].node).to_owned();
        Err(match self {
            Self::Alarm | Self::Elsewhere => return Ok(Verdict::Alarm),
            Self::Foreign(error) => *error,
            Self::Source { buffer, error } => StepError::Io { name: name(pass.uses[buffer].buffer), source: error },
            Self::Sink { sink, error } => {
                let buffer = schedule.buffers.iter().position(|buffer| buffer.home == Home::Sink(sink));
                StepError::Io { name: buffer.map(name).unwrap_or_default(), source: error }
            }
            Self::Inexact { buffer, position, value } => {
                let input = pass.uses[buffer].buffer;
                let element = schedule.graph.tensors[input].layout.element_at(position);
                StepError::Integer { name: name(input), element, value: *value }
            }
        })
    }
}
