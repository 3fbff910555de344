//! Operations as the caller records them, with concrete ids, extents and scalars.

use std::fmt::{self, Debug};
use std::hash::Hash;

/// What an operation does, without its operands: usually an enum.
///
/// The value is literal in a plan, so it holds whatever a kernel may be specialized on, such as a reduction's axes.
/// It must not hold extents or scalars, or each new value would need a new plan.
pub trait Operation: Clone + Eq + Hash + Debug {
    /// What is literal about a tensor besides its rank: its element type, and perhaps its layout class.
    type Element: Copy + Eq + Hash + Debug;
    /// A value that is bound to a slot each time a plan runs.
    type Scalar: Copy;
    /// Travels with one recorded operation and plays no part in matching: a source location, say, or a closure.
    type Payload;
    /// What a [`Fuser`](crate::Fuser) compiles a kernel to.
    type Recipe;
}

/// The caller's name for one immutable value.
///
/// Any numbering will do. A view, or a tensor updated in place, is a new value and takes a new id. An id may be used
/// again once its tensor has been released.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TensorId(pub u64);

impl fmt::Display for TensorId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "tensor {}", self.0)
    }
}

/// The highest rank that a tensor may have.
pub const MAX_RANK: usize = 32;

/// A concrete tensor.
#[derive(Clone, Copy, Debug)]
pub struct Tensor<'a, E> {
    /// Which value it is.
    pub id: TensorId,
    /// Its extents, at most [`MAX_RANK`] of them.
    pub shape: &'a [usize],
    /// Its [element type](Operation::Element).
    pub element: E,
}

impl<'a, E> Tensor<'a, E> {
    /// As an input that still has a handle afterwards.
    pub fn read(self) -> Input<'a, E> {
        Input { tensor: self, last_use: false }
    }

    /// As an input whose last handle the operation consumes. No drop follows.
    pub fn last_use(self) -> Input<'a, E> {
        Input { tensor: self, last_use: true }
    }
}

/// A tensor that an operation reads.
#[derive(Clone, Copy, Debug)]
pub struct Input<'a, E> {
    /// What is read.
    pub tensor: Tensor<'a, E>,
    /// Whether nothing can read it after this operation.
    pub last_use: bool,
}

/// One operation to [record](crate::Stream::record).
///
/// The caller has already checked that the shapes suit the operation.
pub struct Call<'a, O: Operation> {
    /// What it does.
    pub kind: O,
    /// The tensors it reads, any number of them.
    pub inputs: &'a [Input<'a, O::Element>],
    /// The tensors it makes, each with a new id.
    pub results: &'a [Tensor<'a, O::Element>],
    /// Its scalar operands. Each gets a slot of its own, whatever its value.
    pub scalars: &'a [O::Scalar],
    /// Handed back when the operation runs.
    pub payload: O::Payload,
}
