//! Shapes that an operation does not take.

use super::{MAX_RANK, count};
use crate::Place;

/// An operation whose operands have shapes that it does not take.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{function}` {kind}, for shapes {shapes:?}{place}")]
pub struct ShapeError {
    /// What is wrong.
    pub kind: ShapeErrorKind,
    /// The operation's name.
    pub function: Box<str>,
    /// The shape of each operand.
    pub shapes: Vec<Vec<usize>>,
    /// Where it is.
    pub place: Place,
}

/// What is wrong in a [`ShapeError`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ShapeErrorKind {
    /// The operands before one broadcast to the first shape, and that one has the second.
    #[error("cannot broadcast {0:?} with {1:?}")]
    Broadcast(Vec<usize>, Vec<usize>),
    /// Two axes that a product takes in step have these extents.
    #[error("cannot pair an axis of extent {0} with one of extent {1}")]
    Unequal(usize, usize),
    /// Axes that the operand lacks, that are repeated, or that are not all of those to be put in order.
    #[error("cannot take the axes {0:?}")]
    Axes(Vec<isize>),
    /// Too many indices, or one that is out of range.
    #[error("is out of range")]
    Subscript,
    /// A mask whose shape is not that of the axes that it selects along.
    #[error("has a mask of the wrong shape")]
    Mask,
    /// No elements for `min` or `max`.
    #[error("runs along an empty axis")]
    Empty,
    /// A foreign function declined.
    #[error("has no result")]
    Foreign,
    /// More than [`MAX_RANK`] axes.
    #[error("has {0} axes, but the limit is {MAX_RANK}")]
    Rank(usize),
    /// More elements than memory can address.
    #[error("has the shape {0:?}, which is too large")]
    Size(Vec<usize>),
}

pub(crate) fn check_limits(shape: &[usize]) -> Result<(), ShapeErrorKind> {
    // The bytes of the widest elements, which are complex, must fit an `isize`.
    const MOST_ELEMENTS: usize = isize::MAX as usize / 16;
    if shape.len() > MAX_RANK {
        Err(ShapeErrorKind::Rank(shape.len()))
    } else if count(shape) > MOST_ELEMENTS {
        Err(ShapeErrorKind::Size(shape.to_vec()))
    } else {
        Ok(())
    }
}
