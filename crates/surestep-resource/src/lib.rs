//! Decides whether leases on memory and bandwidth fit the hardware, and says why when they do not.
//!
//! ```
//! use surestep_resource::{Budget, Domain, DomainId, Endpoint, EndpointId, Fact, Graph, Lease, Schedule};
//!
//! let (gpu, hbm) = (EndpointId(0), DomainId(0));
//! let graph = Graph {
//!     endpoints: vec![Endpoint::new(gpu, "gpu0", "gfx942").with_domain(hbm)],
//!     domains: vec![Domain::memory(hbm, "hbm0", Fact::established(1024, "datasheet"))],
//!     links: vec![],
//! };
//! let leases = vec![Lease::memory("weights", gpu, hbm, 512, 0..9), Lease::memory("x", gpu, hbm, 384, 2..5)];
//! let admitted = Schedule { graph, placements: vec![], leases }.admit(Budget::DEFAULT)?;
//! assert_eq!((admitted.usage()[0].peak, admitted.usage()[0].headroom), (896, Some(128)));
//!
//! let mut schedule = admitted.into_schedule();
//! schedule.leases.push(Lease::memory("y", gpu, hbm, 256, 4..6));
//! assert_eq!(
//!     schedule.admit(Budget::DEFAULT).unwrap_err().to_string(),
//!     "capacity exceeded: domain 0 (\"hbm0\") needs 1152 bytes at time 4, 128 over its limit of 1024; \
//!      live then: \"weights\" (512), \"x\" (384), \"y\" (256)",
//! );
//! # Ok::<(), surestep_resource::Rejected>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | Describe hardware | A [`Graph`] of [`Endpoint`]s, [`Domain`]s and [`Link`]s, whose limits are [`Fact`]s |
//! | Check a whole plan | [`Schedule::admit`], or [`Schedule::check`] to keep the schedule |
//! | Learn why it failed | [`AdmissionError`], and [`Schedule::loads`] for the load over time |
//! | Ask whether two roles can talk | [`Admitted::route`] |
//! | Reserve and release as a system runs | [`Ledger`] |
//!
//! # What fitting means
//!
//! Time is any `u64` scale of your choice, and intervals are half-open: a lease that ends at 5 does not meet one that
//! begins at 5. A domain's load is the exact sum of its live leases, whichever endpoints hold them, and it may equal the
//! limit. It is only a sum, so an allocator that aligns or fragments should lease the size of its arena.
//!
//! # Serde
//!
//! The model types serialize under their field names, with a `kind` for a [`Domain`] or a [`Fact`], so they need a
//! self-describing format such as JSON. Every field is required and an unknown one is an error.

#![forbid(unsafe_code)]

mod admission;
mod budget;
mod error;
mod id;
mod index;
mod leases;
mod ledger;
mod load;
mod model;
mod name;
mod positions;
mod repeats;
mod route;
mod tagged;
mod violation;

pub use crate::admission::{Admitted, Usage};
pub use crate::budget::{Budget, OverBudget};
pub use crate::error::{AdmissionError, Excess, Overload, Rejected};
pub use crate::id::{DomainId, EndpointId, LinkId, RoleId};
pub use crate::ledger::{Fit, Ledger, LedgerError};
pub use crate::load::Step;
pub use crate::model::{Domain, Endpoint, Fact, Graph, Lease, Link, Placement, Schedule, Unit};
pub use crate::name::Name;
pub use crate::route::{Route, RouteError};
pub use crate::violation::{Entry, Rule, Violation};
