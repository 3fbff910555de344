//! What a back end must implement. Every operation of the language is expanded into these, so all agree bit for bit.
//!
//! [`Plan::lower`](crate::Plan::lower) gives a [`Dataflow`]: straight-line code for one element, on words and masks of
//! four [`Width`]s. There is no control flow. Rare arguments raise an alarm instead, and the back end then runs those
//! elements again through a later [`Pass`].

mod dataflow;
mod graph;
mod simplify;

pub use dataflow::{Dataflow, Definition, ValueId};
pub(crate) use graph::Graph;
pub use surestep_ir::lanes::Magic;
pub(crate) use surestep_ir::primitive::word;
pub use surestep_ir::primitive::{Features, Predicate, Primitive, Relation, Rounding, Sign, Width};

pub use crate::lower::{Pass, TooLarge};
