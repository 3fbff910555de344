//! A caller's own function as a node of a program.

use std::error::Error;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::Arc;

use super::{Layout, Shape};
use crate::{Slice, SliceMut, Storage};

/// Why a [`ForeignFunction`] failed.
pub type ForeignError = Box<dyn Error + Send + Sync>;

/// The type of an array's elements, and its shape.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ArrayType {
    /// The type of its elements.
    pub storage: Storage,
    /// Its extents.
    pub shape: Shape,
}

impl ArrayType {
    /// An array of this shape with such elements.
    pub fn new(storage: Storage, shape: &[usize]) -> Self {
        Self { storage, shape: shape.into() }
    }
}

/// One array that a [`ForeignFunction`] reads.
#[derive(Clone, Copy, Debug)]
pub struct ForeignOperand<'a> {
    /// The memory that it lies in.
    pub elements: Slice<'a>,
    /// Where its elements are.
    pub layout: &'a Layout,
}

/// One array that a [`ForeignFunction`] writes.
#[derive(Debug)]
pub struct ForeignResult<'a> {
    /// The shape that the function declared.
    pub shape: &'a [usize],
    /// The elements in row-major order. They start as zeros.
    pub elements: SliceMut<'a>,
}

/// A function on whole arrays that the language lacks. [`Call`](crate::typed::Call) tells when its results are tainted.
pub trait ForeignFunction: Send + Sync {
    /// Its name in messages.
    fn name(&self) -> &str;

    /// The type that every operand is converted to. By default, each keeps its own.
    fn operand_type(&self) -> Option<Storage> {
        None
    }

    /// The types and shapes of the results, or `None` if those of the operands do not suit.
    fn results(&self, operands: &[ArrayType]) -> Option<Vec<ArrayType>>;

    /// Fills in each result.
    ///
    /// # Errors
    /// Any error refuses the step.
    fn call(&self, operands: &[ForeignOperand<'_>], results: &mut [ForeignResult<'_>]) -> Result<(), ForeignError>;
}

/// A [`ForeignFunction`] with the number of results that a call takes. Two are equal if they share the function.
#[derive(Clone)]
pub struct ForeignRef {
    pub(crate) function: Arc<dyn ForeignFunction>,
    pub(crate) results: usize,
}

impl ForeignRef {
    /// Another function, with as many results.
    #[must_use]
    pub fn replaced_by(&self, function: Arc<dyn ForeignFunction>) -> Self {
        Self { function, results: self.results }
    }
}

impl Deref for ForeignRef {
    type Target = dyn ForeignFunction;

    fn deref(&self) -> &Self::Target {
        &*self.function
    }
}

impl PartialEq for ForeignRef {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.function, &other.function) && self.results == other.results
    }
}

impl Eq for ForeignRef {}

impl Hash for ForeignRef {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name().hash(state);
    }
}

impl fmt::Debug for ForeignRef {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}
