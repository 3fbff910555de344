//! Works out when tensors are live, turns that into leases, and packs them into one arena.
//!
//! ```
//! use surestep_liveness::{Tensor, Trace};
//!
//! let mut trace = Trace::new();
//! let x = trace.input(Tensor::new("x", 4096).external());
//! let [a, b, c] = ["a", "b", "c"].map(|name| trace.temporary(Tensor::new(name, 4096).aligned(64)));
//! let y = trace.output(Tensor::new("y", 8).external());
//! trace.operation([x], [a]);
//! trace.operation([a], [b]);
//! trace.operation([b, x], [c]);
//! trace.operation([c], [y]);
//!
//! let liveness = trace.analyze()?;
//! let packing = liveness.pack()?;
//! assert_eq!((packing.peak(), packing.is_optimal()), (8192, true));
//! assert_eq!(liveness.offset(&packing, a), liveness.offset(&packing, c));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | Find lifetimes from reads and writes | [`Trace`], then [`Liveness`] |
//! | Ask whether they fit a device | [`Liveness::leases`] or [`Lifetime::lease`], then [`resource`] |
//! | Get good offsets quickly | [`pack`], on any list of [`Buffer`]s |
//! | Meet a capacity, or get the smallest arena | [`Search`] |
//!
//! The crate sees tensors and positions, never what an operation computes.

#![forbid(unsafe_code)]

// The unit tests share their checker with the integration tests, which name the crate.
#[cfg(test)]
extern crate self as surestep_liveness;

mod analysis;
mod buffer;
mod lifetime;
mod liveness;
mod pack;
mod trace;

pub use surestep_resource as resource;

pub use crate::analysis::{Hazard, LivenessError};
pub use crate::buffer::{Buffer, Defect, Gap};
pub use crate::lifetime::Lifetime;
pub use crate::liveness::Liveness;
pub use crate::pack::{Limit, Obstacle, PackError, Packing, Progress, Search, pack};
pub use crate::trace::{Operation, Tensor, TensorId, Trace};
