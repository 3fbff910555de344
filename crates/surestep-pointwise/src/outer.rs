//! Calls that a program leaves to the layer above, such as reductions.

use std::any::Any;
use std::sync::Arc;

use crate::{NodeId, Type};

/// A function that is not elementwise. This crate only carries it; `surestep-runtime` gives it a meaning.
///
/// To everything here, each result is an input that no signature can bind. So a program with such a call is not
/// admitted as a [`Plan`](crate::Plan), serde refuses it, and its `Display` does not parse back.
#[derive(Clone, Debug)]
pub struct OuterFunction {
    /// Its name in messages.
    pub name: String,
    /// How many values it gives.
    pub results: usize,
    /// Their type, or `None` for that of the first operand.
    pub result_type: Option<Type>,
    /// Whether on complex operands it gives its results on the real parts and on the imaginary parts, as `sum` does.
    /// If not, it refuses complex operands.
    pub acts_on_each_part: bool,
    /// What it does, for the layer that made it.
    pub meaning: Arc<dyn Any + Send + Sync>,
}

/// One call of an [`OuterFunction`].
#[derive(Clone, Debug)]
pub struct OuterCall {
    /// What is called.
    pub function: OuterFunction,
    /// What it is given.
    pub operands: Vec<NodeId>,
    /// A [`Node::Input`](crate::Node::Input) for each result. They follow the operands, and each other.
    pub results: Vec<NodeId>,
}
