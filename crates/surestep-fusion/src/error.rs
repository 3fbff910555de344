//! Why a stream refuses an operation or a fuser's proposal.

use crate::relative::MAX_TENSORS;
use crate::{MAX_RANK, TensorId};

/// A mistake by the caller or by one of its fusers.
///
/// A refused operation is not queued, and the stream goes on as if it had not been offered. After
/// [`Error::Proposal`] the operations stay queued, and will fail again until they are
/// [discarded](crate::Stream::discard).
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A tensor has more than [`MAX_RANK`] axes.
    #[error("{tensor} has rank {rank}, but the limit is {MAX_RANK}")]
    RankTooHigh {
        /// The tensor.
        tensor: TensorId,
        /// Its rank.
        rank: usize,
    },
    /// The queued operations would name more than 2²⁴ tensors.
    #[error("the queued operations would name more than {MAX_TENSORS} tensors")]
    TooManyTensors,
    /// A queued operation gave this id another shape or element type.
    #[error("{0} is already queued with another shape or element type; a view needs an id of its own")]
    Inconsistent(TensorId),
    /// A result has the id of an input, of another result, or of a queued tensor.
    #[error("{0} already exists, so it cannot be a result")]
    ResultExists(TensorId),
    /// A tensor is read or dropped after its queued last use or drop.
    #[error("{0} is used after its last use or drop")]
    UseAfterRelease(TensorId),
    /// A fuser proposed kernels that would not compute what was recorded.
    #[error("fuser `{fuser}` {fault}")]
    Proposal {
        /// The fuser's [name](crate::Fuser::name).
        fuser: &'static str,
        /// What is wrong.
        fault: ProposalFault,
    },
}

/// What is wrong with the groups that a fuser proposed. Numbers are positions in the queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ProposalFault {
    /// A group has no operations.
    #[error("proposed an empty group")]
    EmptyGroup,
    /// The position is a drop, or lies beyond the search.
    #[error("grouped operation {0}, which was not offered")]
    NotOffered(usize),
    /// The operation is listed twice.
    #[error("grouped operation {0} twice")]
    Repeated(usize),
    /// The operation is in no group, though a later one is.
    #[error("left out operation {0} but grouped a later one")]
    Skipped(usize),
    /// An operation would run before its input exists.
    #[error("put operation {reader} before operation {writer}, which makes its input")]
    OutOfOrder {
        /// The operation that reads the tensor.
        reader: usize,
        /// The operation that makes it.
        writer: usize,
    },
}
