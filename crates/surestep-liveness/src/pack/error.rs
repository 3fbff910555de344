//! The ways in which packing fails.

use thiserror::Error;

use super::Packing;
use crate::Defect;

/// Why there is no packing. Buffers are named by their index.
#[derive(Clone, Debug, PartialEq, Eq, Error)]
#[non_exhaustive]
pub enum PackError {
    /// A buffer makes no sense.
    #[error("buffer {buffer} is invalid: {defect}")]
    Invalid {
        /// The first such buffer.
        buffer: usize,
        /// What is wrong with it.
        defect: Defect,
    },
    /// There are more than 2³¹ − 1 buffers, counting each gap as two more.
    #[error("there are more than 2^31 - 1 buffers and gap edges")]
    TooMany,
    /// No packing exists, however long one searches.
    #[error("cannot fit: {0}")]
    CannotFit(Obstacle),
    /// The search ended with neither a packing within the capacity nor a proof that there is none.
    #[error("no packing within {capacity} bytes was found in time; the best needs {}", best.peak())]
    NotFound {
        /// What was asked for.
        capacity: u64,
        /// The smallest packing found, which is valid but too large.
        best: Packing,
    },
}

/// The proof that buffers cannot fit.
#[derive(Clone, Debug, PartialEq, Eq, Error)]
#[non_exhaustive]
pub enum Obstacle {
    /// Two pinned buffers need the same bytes at the same time.
    #[error("buffers {first} and {second} are pinned to the same bytes at time {time}")]
    PinsOverlap {
        /// The earlier in the list.
        first: usize,
        /// The later in the list.
        second: usize,
        /// When they meet.
        time: u64,
    },
    /// One buffer passes the capacity by itself.
    #[error("buffer {buffer} reaches to byte {end}, past the capacity of {capacity}")]
    Oversized {
        /// Which one.
        buffer: usize,
        /// Its size, plus its offset if it is pinned.
        end: u64,
        /// What was asked for.
        capacity: u64,
    },
    /// The buffers that are live together pass the capacity.
    #[error("the buffers live at time {time} need {load} bytes, {} over the capacity of {capacity}", load - capacity)]
    Overloaded {
        /// When the load is highest.
        time: u64,
        /// Their sizes, and the padding that alignment is sure to add.
        load: u64,
        /// What was asked for.
        capacity: u64,
    },
    /// The load is always within the capacity, but a complete search found that no arrangement is.
    #[error("the live bytes never pass the capacity of {capacity}, but every arrangement of them does")]
    Fragmented {
        /// What was asked for.
        capacity: u64,
    },
}
